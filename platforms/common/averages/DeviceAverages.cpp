#include "DeviceAverages.h"
#include "support/Errors.h"

namespace DensityPlugin {

void DeviceAverages::addSample(const Input& input, const Averaging& averaging, bool isFirst) {
    // The simulation may move the atoms as soon as gather has read them.
    device.queueBeside(1, [&] {
        sums.points.gather.queue(input, sums.getUse(), [&] { sums.sum(input, 0, 1, 0, false); });
        sums.finish({"averages.cc", "addSample", ""},
                    Arguments(sampleSums.fit<SampleSums>(sums.points.getNumParticles()), badAtom, averaging.alpha,
                              averaging.beta, isFirst));
    });
}

std::vector<SampleSums> DeviceAverages::getSums() {
    std::vector<SampleSums> result(sums.points.getNumParticles());
    if (result.empty())
        return result;
    int atom = 0;
    device.download(badAtom.get(), 0, &atom, sizeof(atom));
    if (atom != NO_ATOM)
        fail("the position of particle ", atom, " was not finite in one of the samples; call resetAverages");
    device.download(sampleSums.get(), 0, result.data(), result.size() * sizeof(SampleSums));
    return result;
}

void DeviceAverages::setSums(const std::vector<SampleSums>& values) {
    sampleSums.assign(values);
    badAtom.assign(std::vector<int>{NO_ATOM});
}

} // namespace DensityPlugin
