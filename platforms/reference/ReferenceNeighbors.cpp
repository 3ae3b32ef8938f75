#include "host/HostEntries.h"
#include "host/HostNeighborsKernel.h"
#include "host/HostResults.h"
#include "neighbors/NeighborPairs.h"
#include "openmmdensity/Interrupt.h"
#include "support/KernelRegistry.h"

namespace DensityPlugin {

class ReferenceNeighborsKernel : public HostNeighborsKernel {
public:
    using HostNeighborsKernel::HostNeighborsKernel;

    void computeNeighbors(const Input& input, const NeighborFields& fields, Results& results) override;
};

const KernelRegistration<ReferenceNeighborsKernel> registration;

void ReferenceNeighborsKernel::computeNeighbors(const Input& input, const NeighborFields& fields, Results& results) {
    std::vector<Vec3> positions;
    gatherer.gather(input, 0, positions);
    const PairJudge judge(*settings, input.getLattice(0));
    const auto numRows = static_cast<int64_t>(settings->points.particles.size());
    const auto forEachEntry = [&](int64_t row, auto&& visit) {
        InterruptScope::check();
        const int i = settings->points.particles[row];
        for (const int j : settings->points.sources)
            judge.forEachImage(i, j, positions[i], positions[j],
                               [&](const Vec3& shift, const Vec3& vector) { visit(j, shift, vector); });
    };
    const auto countRow = [&](int64_t row) {
        int64_t length = 0;
        forEachEntry(row, [&](int, const Vec3&, const Vec3&) { length++; });
        return length;
    };

    refuseHopelessList(*settings, judge.getNumImages(), fields, input.getDimensions(), countRow);
    const ArraySpec spec = {"offsets", DataType::Int64, {numRows + 1}};
    auto* offsets = static_cast<int64_t*>(allocateOnHost(results, spec, Remedy::neighbors));
    offsets[0] = 0;
    for (int64_t row = 0; row < numRows; row++)
        offsets[row + 1] = offsets[row] + countRow(row);

    const HostEntries entries(results, offsets[numRows], fields, input.getDimensions());
    int64_t entry = 0;
    for (int64_t row = 0; row < numRows; row++)
        forEachEntry(row,
                     [&](int j, const Vec3& shift, const Vec3& vector) { entries.write(entry++, j, shift, vector); });
}

} // namespace DensityPlugin
