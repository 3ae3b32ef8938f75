#pragma once

#include "HostBatch.h"
#include "HostEntries.h"
#include <atomic>

namespace DensityPlugin {

/** A system while a thread lists it. Its sources ascend. */
class HostSystem : public OpenSystem {
public:
    /** Sets the length of the row of getParticles()[member]. */
    void setLength(int member, int64_t length) const { getOffset(member)[1] = length; }
    /** Where that row has its offset. The next number is at first its length, and in the end the next row's offset. */
    int64_t* getOffset(int member) const { return offsets + (rows == nullptr ? member : rows[member]); }

private:
    friend class HostList;

    int64_t* offsets = nullptr;
    const int* rows = nullptr;
};

/** A list in host memory while it is made: first every row gets its length, and then its entries. */
class HostList : public HostBatch {
public:
    /** Calls a task with each number below a count, perhaps on several threads. */
    using ForEach = std::function<void(int64_t count, const std::function<void(int64_t)>& task)>;

    /** The arguments must outlive it. `positions` is scratch. */
    HostList(const Input& input, const NeighborSettings& settings, const HostGather& gatherer,
             std::vector<Vec3>& positions, const NeighborFields& fields, Results& results);

    /** Points `system` to the one of this number. Safe across threads. */
    void open(int64_t number, HostSystem& system) const;
    /** The judge of a system's pairs. Fails, naming the system, if the cutoff reaches too many images. */
    PairJudge makeJudge(int64_t number) const;
    /** Fails, after looking at only a sample of its rows, if one system's rows clearly cannot fit in memory. */
    void refuseHopeless(int64_t numRows, double mostEntries, const RowEstimator& estimateRow) const;
    /** Notes that some rows have this many entries, and fails if those so far cannot fit. Safe across threads. */
    void addEntries(int64_t count);
    int64_t getNumCounted() const { return numCounted; }
    /** The size of the entries so far. */
    double getCountedBytes() const { return static_cast<double>(numCounted) * entryBytes; }
    /** Turns the lengths into offsets, and allocates the other arrays. */
    HostEntries allocateEntries(const ForEach& forEach);
    /** After that, the entry that a system's offsets count from. */
    int64_t getFirstEntry(int64_t number) const { return isStack ? frameOffsets[number] : 0; }
    const Lattice& getLattice(int64_t number) const { return input.getLattice(number); }
    int getDimensions() const { return input.getDimensions(); }
    /** The size of an entry in all its arrays together. */
    double getEntryBytes() const { return entryBytes; }

    const NeighborSettings& settings;
    const NeighborFields& fields;

private:
    Results& results;
    int64_t numRows;
    double entryBytes;
    int64_t *offsets = nullptr, *frameOffsets = nullptr;
    std::atomic<int64_t> numCounted = 0;
    /** The entries that are known to fit. */
    std::atomic<double> affordable = 0;
};

} // namespace DensityPlugin
