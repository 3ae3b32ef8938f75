#pragma once

#include "HostEntries.h"
#include "HostGather.h"
#include <atomic>

namespace DensityPlugin {

/** One system of a batch, or one frame of a stack, while a thread lists it. Atoms have their indices in the frame. */
class HostSystem {
public:
    const std::vector<Vec3>& getPositions() const { return *positions; }
    const Lattice& getLattice() const { return *lattice; }
    const std::vector<int>& getParticles() const { return *particles; }
    /** They ascend. If they equal the particles, both are one object. */
    const std::vector<int>& getSources() const { return *sources; }

    /** Sets the length of the row of getParticles()[member]. */
    void setLength(int member, int64_t length) const { getOffset(member)[1] = length; }
    /** Where that row has its offset. The next number is at first its length, and in the end the next row's offset. */
    int64_t* getOffset(int member) const { return offsets + (rows == nullptr ? member : rows[member]); }

private:
    friend class HostList;

    const std::vector<Vec3>* positions = nullptr;
    const Lattice* lattice = nullptr;
    const std::vector<int>*particles = nullptr, *sources = nullptr;
    int64_t* offsets = nullptr;
    const int* rows = nullptr;
    /** What the pointers point to, if it is not shared with other systems. */
    std::vector<Vec3> ownPositions;
    std::vector<int> ownParticles, ownSources;
};

/** A list in host memory while it is made: first every row gets its length, and then its entries. */
class HostList {
public:
    /** Calls a task with each number below a count, perhaps on several threads. */
    using ForEach = std::function<void(int64_t count, const std::function<void(int64_t)>& task)>;

    /** The arguments must outlive it. `positions` is scratch. */
    HostList(const Input& input, const NeighborSettings& settings, const HostGather& gatherer,
             std::vector<Vec3>& positions, const NeighborFields& fields, Results& results);

    /** The atoms of the frame that all systems share, which must be gathered first. A stack has none. */
    int64_t countSharedAtoms() const { return isStack ? 0 : gatherer.countAtoms(); }
    /** Gathers a range of those. Safe across threads. */
    void gatherSharedAtoms(int64_t begin, int64_t end) { gatherer.gatherRange(input, 0, begin, end, positions); }

    int64_t getNumSystems() const { return input.getNumSystems(); }
    int64_t countRows(int64_t number) const;
    /** The particles and the sources of a system, together. */
    int64_t countPoints(int64_t number) const;
    /** Points `system` to the one of this number. Safe across threads. */
    void open(int64_t number, HostSystem& system) const;
    /** The judge of a system's pairs. Fails, naming the system, if the cutoff reaches too many images. */
    PairJudge makeJudge(int64_t number) const;
    /** Fails, after counting only a sample of its rows, if one system's rows clearly cannot fit in memory. */
    void refuseHopeless(int64_t numRows, double mostEntries, const std::function<int64_t(int64_t row)>& countRow) const;
    /** Notes that some rows have this many entries, and fails if those so far cannot fit. Safe across threads. */
    void addEntries(int64_t count);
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
    const Input& input;
    const HostGather& gatherer;
    std::vector<Vec3>& positions;
    Results& results;
    std::optional<SystemPoints> ragged;
    bool isStack, hasOneSet;
    int64_t numRows;
    double entryBytes;
    int64_t *offsets = nullptr, *frameOffsets = nullptr;
    std::atomic<int64_t> numCounted = 0;
    /** The entries that are known to fit. */
    std::atomic<double> affordable = 0;
};

} // namespace DensityPlugin
