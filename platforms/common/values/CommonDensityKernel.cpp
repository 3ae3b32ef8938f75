#include "CommonDensityKernel.h"
#include "host/HostResults.h"
#include "pairs/Batches.h"

namespace DensityPlugin {

namespace {

/** Kernels write up to this many values straight to the host. More go faster by a transfer. */
constexpr int64_t MOST_MAPPED_VALUES = 1 << 18;

const KernelRegistration<CommonDensityKernel> registration;

} // namespace

void CommonDensityKernel::configure(std::shared_ptr<const DensitySettings> settings) {
    const DeviceScope scope(*device);
    sums.configure(std::move(settings));
}

void CommonDensityKernel::writeValues(Memory& values, int64_t firstValue, int slot) {
    const std::optional<SystemPoints>& systems = sums.points.getSystems();
    sums.finish({"values.cc", "writeValues", ""},
                Arguments(values, firstValue, systems && !systems->rows.empty(), sums.points.resultRows,
                          sums.getSettings().refusesBadValues(), sums.points.getFaults(slot)));
}

void CommonDensityKernel::computeValues(const Input& input, Results& results) {
    const DeviceScope scope(*device);
    sums.followSystems(input);
    const int64_t rowsPerFrame = sums.points.getNumParticles();
    const ArraySpec spec = {"values", DataType::Float64, input.stackShape({rowsPerFrame})};
    // The rows of a ragged batch may be in any order, so they reach the host all at once.
    std::optional<ResultArray> onDevice;
    double* values = nullptr;
    if (results.wantsDeviceArrays() || input.isRagged())
        onDevice.emplace(*device, largeResult, results, spec, Remedy::frames);
    else
        values = static_cast<double*>(allocateOnHost(results, spec, Remedy::frames));
    const bool isMapped = !onDevice && rowsPerFrame <= MOST_MAPPED_VALUES;
    if (isMapped && input.getNumSystems() == 1)
        return device->copyOnHost(values, computeMapped(input), rowsPerFrame * sizeof(double));

    const std::optional<SystemPoints>& ragged = sums.points.getSystems();
    const auto findFirstRow = [&](const Batch& batch) {
        return ragged ? ragged->firstParticles[batch.first] : batch.first * rowsPerFrame;
    };
    const auto queue = [&](const Batch& batch) {
        Buffer& buffer = isMapped ? mappedValues.at(batch.slot) : largeResult;
        Memory& destination = onDevice ? onDevice->get() : buffer.fit<double>(batch.size * rowsPerFrame).get();
        sums.sum(input, batch.first, batch.size, batch.slot, true);
        writeValues(destination, onDevice ? findFirstRow(batch) : 0, batch.slot);
        if (isMapped)
            device->expectCopy(batch.size * rowsPerFrame * sizeof(double));
    };
    const auto collect = [&](const Batch& batch) {
        const int64_t count = batch.size * rowsPerFrame;
        if (isMapped)
            device->copyOnHost(values + findFirstRow(batch), mappedValues.at(batch.slot).read<double>(count),
                               count * sizeof(double));
        else if (!onDevice)
            device->download(largeResult.get(), 0, values + findFirstRow(batch), count * sizeof(double));
    };
    const auto countSystems = [&](int64_t first) { return sums.getBatchSize(input, first); };
    forEachBatch(*device, sums.points, input, 0, input.getNumSystems(),
                 {Use::Unwrapped, isMapped || onDevice, countSystems, queue, collect});
    if (onDevice)
        onDevice->deliver();
}

const double* CommonDensityKernel::computeMapped(const Input& input) {
    const int numRows = sums.points.getNumParticles();
    Buffer& mapped = mappedValues[0].fit<double>(numRows);
    sums.followGlobals(input);
    sums.points.gather.queue(input, Use::Unwrapped, [&] {
        if (!mappingKernels.repeat(input))
            mappingKernels.record(input, [&] {
                sums.sum(input, 0, 1, 0, true);
                writeValues(mapped.get(), 0, 0);
            });
        device->mark(0);
    });
    device->expectCopy(numRows * sizeof(double));
    device->waitForMark(0);
    sums.points.requireFinite(input, 0, 1, 0);
    return mapped.read<double>(numRows);
}

void CommonDensityKernel::waitForStartedValues() {
    if (startedValues.valid())
        startedValues.wait();
}

std::shared_future<std::vector<double>> CommonDensityKernel::startValues(const Input& input) {
    if (!device->allowsOtherThreads())
        return CalcDensityKernel::startValues(input);
    waitForStartedValues();
    const DeviceScope scope(*device);
    const int numRows = sums.points.getNumParticles();
    Buffer& mapped = mappedValues[FUTURE_SLOT].fit<double>(numRows);
    device->queueBeside(1, [&] {
        sums.points.gather.queue(input, Use::Unwrapped, [&] { sums.sum(input, 0, 1, FUTURE_SLOT, false); });
        writeValues(mapped.get(), 0, FUTURE_SLOT);
        device->mark(FUTURE_SLOT);
    });
    startedValues = std::async(std::launch::deferred, [this, input, numRows, &mapped] {
        device->waitForMark(FUTURE_SLOT);
        sums.points.requireFinite(input, 0, 1, FUTURE_SLOT);
        const auto* values = mapped.read<double>(numRows);
        return std::vector<double>(values, values + numRows);
    });
    return startedValues;
}

void CommonDensityKernel::addSample(const Input& input, const Averaging& averaging, bool isFirst) {
    const DeviceScope scope(*device);
    averages.addSample(input, averaging, isFirst);
}

std::vector<SampleSums> CommonDensityKernel::getSampleSums() {
    const DeviceScope scope(*device);
    return averages.getSums();
}

void CommonDensityKernel::setSampleSums(const std::vector<SampleSums>& values) {
    const DeviceScope scope(*device);
    averages.setSums(values);
}

void CommonDensityKernel::setBias(std::shared_ptr<const Bias> definition) {
    const DeviceScope scope(*device);
    if (!bias)
        bias.emplace(*device, sums, *definition);
    bias->configure(std::move(definition));
}

double CommonDensityKernel::addBias(const Input& input, const BiasRequest& request) {
    const DeviceScope scope(*device);
    bias->begin(input, request);
    return 0;
}

} // namespace DensityPlugin
