#include "host/HostResults.h"
#include "openmmdensity/Interrupt.h"
#include "packed/PackedKernel.h"
#include "pairs/Batches.h"
#include "runtime/DeviceKernel.h"

namespace DensityPlugin {

namespace {

/** A range for the host passes through a buffer of this many entries. */
constexpr int64_t ENTRIES_PER_PIECE = 1 << 22;
constexpr int RECTANGLE_ENTRIES_PER_LANE = 16;

KernelName inPacked(const char* function, DataType type, const std::string& defines = "") {
    return {"packed.cc", function, defineOutputType(type) + defines};
}

} // namespace

class CommonPackedKernel : public DeviceKernel<CalcPackedKernel> {
public:
    using DeviceKernel::DeviceKernel;

    void setPoints(std::shared_ptr<const PointSet> set) override;
    void computeDistances(const Input& input, const PackedRange& range, Results& results) override;
    void computeRectangle(const Input& input, const PackedRange& range, const std::vector<int64_t>& shape,
                          Results& results) override;
    void quantizeDistances(const Input& input, const std::vector<std::array<int, 2>>& pairs, double resolution,
                           uint16_t* steps) override;
    void computeTripletSums(const void* values, int numValues, const PackedRange& range, Results& results) override;

private:
    /** Gives a packed range, which write(start, count, memory) makes in one piece or in several. */
    void produce(const ArraySpec& spec, const PackedRange& range, Results& results,
                 const std::function<void(int64_t start, int64_t count, Memory& memory)>& write);

    PairSearch points{*device, false};
    Buffer operands{*device}, piece{*device};
};

const KernelRegistration<CommonPackedKernel> registration;

void CommonPackedKernel::setPoints(std::shared_ptr<const PointSet> set) {
    const DeviceScope scope(*device);
    points.setPoints(*set);
}

void CommonPackedKernel::produce(const ArraySpec& spec, const PackedRange& range, Results& results,
                                 const std::function<void(int64_t start, int64_t count, Memory& memory)>& write) {
    if (results.wantsDeviceArrays()) {
        ResultArray array(*device, piece, results, spec, Remedy::range);
        if (*range.count > 0)
            write(range.start, *range.count, array.get());
        array.deliver();
        return;
    }
    auto* data = static_cast<char*>(allocateOnHost(results, spec, Remedy::range));
    const int size = sizeOf(range.type);
    piece.fit<char>(std::min(ENTRIES_PER_PIECE, *range.count) * size);
    for (int64_t done = 0; done < *range.count; done += ENTRIES_PER_PIECE) {
        InterruptScope::check();
        const int64_t count = std::min(ENTRIES_PER_PIECE, *range.count - done);
        write(range.start + done, count, piece.get());
        device->download(piece.get(), 0, data + done * size, count * size);
    }
}

void CommonPackedKernel::computeDistances(const Input& input, const PackedRange& range, Results& results) {
    const DeviceScope scope(*device);
    const double noCutoff = std::numeric_limits<double>::infinity();
    const bool isFromPoints = range.type == DataType::Float32;
    points.gather.queue(input, Use::Unwrapped, [&] {
        if (isFromPoints)
            points.placeForTiles(input, 0, 1, noCutoff, 0);
        else
            points.gatherOnly(input, 0, 1, 0);
    });
    device->finish();
    points.requireFinite(input, 0, 1, 0);
    const int n = points.getNumParticles();
    const KernelName name = inPacked("writeDistances", range.type,
                                     points.getDefines() + defineIf(isFromPoints, "FROM_POINTS") +
                                         defineIf(input.getLattice(0).getNumPeriodic() > 0, "PERIODIC"));
    produce({"distances", range.type, {*range.count}}, range, results,
            [&](int64_t start, int64_t count, Memory& memory) {
                const auto firstRow = static_cast<int>(indexToPair(start, n)[0]);
                const auto endRow = static_cast<int>(indexToPair(start + count - 1, n)[0]) + 1;
                const int64_t numBlocks =
                    divideUp(endRow - firstRow, DISTANCE_ROWS) * (divideUp(n - firstRow, DISTANCE_COLUMNS) + 1);
                device->launch(name, numBlocks * BLOCK, BLOCK, points.gather.positions, points.atoms, points.points,
                               points.metrics, n, points.gather.geometries, firstRow, endRow, start, count, memory);
            });
}

void CommonPackedKernel::computeRectangle(const Input& input, const PackedRange& range,
                                          const std::vector<int64_t>& shape, Results& results) {
    const DeviceScope scope(*device);
    points.gather.queue(input, Use::Unwrapped, [&] { points.gatherOnly(input, 0, 1, 0); });
    device->finish();
    points.requireFinite(input, 0, 1, 0);
    const KernelName name =
        inPacked("writeRectangle", range.type, defineIf(input.getLattice(0).getNumPeriodic() > 0, "PERIODIC"));
    produce({"distances", range.type, shape}, range, results, [&](int64_t start, int64_t count, Memory& memory) {
        const int runLength = device->getLanes() * RECTANGLE_ENTRIES_PER_LANE;
        const int64_t threads = divideUp(count, int64_t{runLength}) * device->getLanes();
        device->launch(name, threads, BLOCK, points.gather.positions, points.atoms, points.getFirstSource(),
                       points.getNumSources(), points.gather.geometries, runLength, start, count, memory);
    });
}

void CommonPackedKernel::quantizeDistances(const Input& input, const std::vector<std::array<int, 2>>& pairs,
                                           double resolution, uint16_t* steps) {
    const DeviceScope scope(*device);
    const auto numPairs = static_cast<int64_t>(pairs.size());
    operands.assign(pairs);
    const auto countFrames = [&](int64_t) { return Gather::getBatchSize(input, numPairs); };
    const auto queue = [&](const Batch& batch) {
        const int64_t count = batch.size * numPairs;
        points.gatherOnly(input, batch.first, batch.size, batch.slot);
        device->launch(inPacked("quantizeDistances", DataType::Float64), count, BLOCK, points.gather.positions,
                       points.gather.getNumPositions(), batch.size, operands, static_cast<int>(numPairs), resolution,
                       piece.fit<uint16_t>(count));
    };
    const auto collect = [&](const Batch& batch) {
        device->download(piece.get(), 0, steps + batch.first * numPairs, batch.size * numPairs * sizeof(uint16_t));
    };
    forEachBatch(*device, points, input, 0, input.getNumFrames(), {Use::Unwrapped, false, countFrames, queue, collect});
}

void CommonPackedKernel::computeTripletSums(const void* values, int numValues, const PackedRange& range,
                                            Results& results) {
    const DeviceScope scope(*device);
    const int64_t bytes = int64_t{numValues} * sizeOf(range.type);
    device->upload(operands.fit<char>(bytes).get(), 0, values, bytes);
    produce({"sums", range.type, {*range.count}}, range, results, [&](int64_t start, int64_t count, Memory& memory) {
        const int64_t threads = divideUp(count, int64_t{device->getLanes()} * TRIPLETS_PER_LANE) * device->getLanes();
        device->launch(inPacked("writeTripletSums", range.type), threads, BLOCK, operands, numValues, start, count,
                       memory);
    });
}

} // namespace DensityPlugin
