// The nearest rows to each query. A task compares a group of queries with a slice of the rows, a cache full at a
// time, and merges its best into the result. Keys are distinct, so the order of merging does not matter.

#include "SearchLoops.h"
#include "host/HostSearchKernel.h"
#include "openmmdensity/Interrupt.h"
#include "runtime/CpuResources.h"
#include "support/KernelRegistry.h"
#include <mutex>

namespace DensityPlugin {

namespace {

constexpr int64_t QUERIES_PER_GROUP = 32;
constexpr int64_t BYTES_PER_BLOCK = 16384;
constexpr int64_t MOST_ROWS_PER_BLOCK = 1024;
constexpr int64_t TASKS_PER_THREAD = 8;

/** The k smallest of the keys that it is offered. */
class Smallest {
public:
    explicit Smallest(size_t k) : k(k) {}

    void offer(uint64_t key) {
        if (key >= bound)
            return;
        keys.push_back(key);
        if (keys.size() == 2 * k)
            prune();
    }

    const std::vector<uint64_t>& sort() {
        if (keys.size() > k)
            prune();
        std::sort(keys.begin(), keys.end());
        return keys;
    }

private:
    void prune() {
        std::nth_element(keys.begin(), keys.begin() + static_cast<ptrdiff_t>(k), keys.end());
        bound = keys[k];
        keys.resize(k);
    }

    size_t k;
    uint64_t bound = UINT64_MAX;
    std::vector<uint64_t> keys;
};

} // namespace

class CpuSearchKernel : public HostSearchKernel, CpuResources<SearchLoops> {
public:
    CpuSearchKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : HostSearchKernel(platform, context), CpuResources(context) {}

    void search(const uint8_t* queries, int64_t numQueries, int k, uint64_t* keys) override;
};

const KernelRegistration<CpuSearchKernel> registration;

void CpuSearchKernel::search(const uint8_t* queries, int64_t numQueries, int k, uint64_t* keys) {
    const auto numRows = static_cast<int64_t>(rows.size()) / length;
    const int64_t blockSize = std::clamp<int64_t>(BYTES_PER_BLOCK / length, 1, MOST_ROWS_PER_BLOCK);
    const int64_t numGroups = (numQueries + QUERIES_PER_GROUP - 1) / QUERIES_PER_GROUP;
    const double work = static_cast<double>(numQueries) * static_cast<double>(numRows * (length + 64)) / 32;
    const int64_t numSlices =
        std::clamp<int64_t>(TASKS_PER_THREAD * workers.size() / numGroups, 1, numRows / std::max<int64_t>(k, 256) + 1);
    std::fill_n(keys, numQueries * k, UINT64_MAX);
    std::mutex resultLock;

    workers.forEach(numGroups * numSlices, work, [&](int64_t task, int) {
        const int64_t firstQuery = task / numSlices * QUERIES_PER_GROUP;
        const int64_t groupSize = std::min(QUERIES_PER_GROUP, numQueries - firstQuery);
        const int64_t slice = task % numSlices;
        const int64_t end = numRows * (slice + 1) / numSlices;
        std::vector<Smallest> best(groupSize, Smallest(k));
        uint32_t distances[MOST_ROWS_PER_BLOCK];
        for (int64_t first = numRows * slice / numSlices, block = 1; first < end; first += blockSize, block++) {
            const auto size = static_cast<int>(std::min(blockSize, end - first));
            for (int64_t query = 0; query < groupSize; query++) {
                loops.compareRows(queries + (firstQuery + query) * length, &rows[first * length],
                                  static_cast<int>(length), size, distances);
                for (int row = 0; row < size; row++)
                    best[query].offer(uint64_t{distances[row]} << 32 | (first + row));
            }
            if (block % 64 == 0)
                InterruptScope::check();
        }
        std::vector<uint64_t> merged;
        for (int64_t query = 0; query < groupSize; query++) {
            const std::vector<uint64_t>& own = best[query].sort();
            uint64_t* result = keys + (firstQuery + query) * k;
            merged.resize(own.size() + k);
            const std::lock_guard<std::mutex> lock(resultLock);
            std::merge(own.begin(), own.end(), result, result + k, merged.begin());
            std::copy_n(merged.begin(), k, result);
        }
    });
}

} // namespace DensityPlugin
