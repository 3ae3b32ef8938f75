#include "DeviceStatistics.h"
#include "support/Memory.h"

namespace DensityPlugin {

namespace {

constexpr int MOST_LOCAL_BINS = 2048;
/** A subwarp takes up to this many rows before its block adds up its histogram, if that leaves enough blocks. */
constexpr int64_t MOST_ROWS_PER_SUBWARP = 4, ENOUGH_BLOCKS = 4000;

class CommonRdfKernel : public DeviceStatistics<CalcRdfKernel> {
public:
    using DeviceStatistics::DeviceStatistics;

    void countPairs(const Input& input, bool byFrame, std::vector<int64_t>& result) override {
        const DeviceScope scope(*device);
        const auto bytes = static_cast<int64_t>(result.size() * sizeof(int64_t));
        requireDeviceMemory(*device, static_cast<double>(bytes), "every frame's histogram", Remedy::frames);
        const Cleared cleared = {&counts.fit<char>(bytes), bytes};
        search(
            input, 0, input.getNumSystems(), [&](const Batch& batch) { return batch.first == 0 ? cleared : Cleared{}; },
            [&](const Batch& batch) { countBatch(batch, byFrame); });
        device->download(counts.get(), 0, result.data(), bytes);
    }

private:
    void uploadSettings() override { thresholds.assign(settings->thresholds); }

    void countBatch(const Batch& batch, bool byFrame) {
        const int numBins = settings->getNumBins();
        const int bits = points.chooseSubwarpBits(points.getNumRows());
        const int64_t numSubwarps = TILE_BLOCK >> bits;
        const auto rowsPerChunk =
            static_cast<int>(numSubwarps * std::clamp<int64_t>(points.getNumRows() / (numSubwarps * ENOUGH_BLOCKS), 1,
                                                               MOST_ROWS_PER_SUBWARP));
        const bool fitsLocally =
            numBins <= MOST_LOCAL_BINS && int64_t{rowsPerChunk} * points.getNumSources() <= int64_t{UINT32_MAX};
        const std::string defines =
            points.getDefines() + defineIf(fitsLocally, "LOCAL_BINS", std::to_string(MOST_LOCAL_BINS));
        std::vector<int> firsts(batch.size + 1);
        for (int k = 0; k < batch.size; k++)
            firsts[k + 1] = firsts[k] + static_cast<int>(divideUp(points.countRows(batch.first + k), rowsPerChunk));
        firstChunks.update(std::move(firsts));
        points.launchSubwarps({"rdf.cc", "countDistances", defines}, firstChunks.back() * numSubwarps, bits,
                              Arguments(points.layouts, firstChunks, batch.size, rowsPerChunk, settings->cutoff,
                                        numBins, thresholds, batch.first, byFrame ? numBins : 0, counts));
    }

    Buffer thresholds{*device}, counts{*device};
    Table<int> firstChunks{*device};
};

const KernelRegistration<CommonRdfKernel> rdfRegistration;

} // namespace

} // namespace DensityPlugin
