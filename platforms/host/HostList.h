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
    /** Once the entries are allocated: where that row starts among those of the whole list, and its length. */
    int64_t getStart(int member) const { return firstEntry + getOffset(member)[0]; }
    int64_t getLength(int member) const { return getOffset(member)[1] - getOffset(member)[0]; }
    int64_t* getOffset(int member) const { return offsets + (rows == nullptr ? member : rows[member]); }

private:
    friend class HostList;

    const std::vector<Vec3>* positions = nullptr;
    const Lattice* lattice = nullptr;
    const std::vector<int>*particles = nullptr, *sources = nullptr;
    int64_t* offsets = nullptr;
    const int* rows = nullptr;
    int64_t firstEntry = 0;
    /** What the pointers point to, if it is not shared with other systems. */
    std::vector<Vec3> ownPositions;
    std::vector<int> ownParticles, ownSources;
};

/** A list in host memory while it is made: first every row gets its length, and then its entries. */
class HostList {
public:
    /** The arguments must outlive it. `positions` is scratch. */
    HostList(const Input& input, const NeighborSettings& settings, const HostGather& gatherer,
             std::vector<Vec3>& positions, const NeighborFields& fields, Results& results);

    int64_t getNumSystems() const { return input.getNumSystems(); }
    int64_t countRows(int64_t number) const;
    /** Points `system` to the one of this number. Safe across threads. */
    void open(int64_t number, HostSystem& system) const;
    /** The judge of a system's pairs. Fails, naming the system, if the cutoff reaches too many images. */
    PairJudge makeJudge(int64_t number) const;
    /** Fails, after counting only a sample of its rows, if one system's rows clearly cannot fit in memory. */
    void refuseHopeless(int64_t numRows, double mostEntries, const std::function<int64_t(int64_t row)>& countRow) const;
    /** Notes that some rows have this many entries, and fails if the systems so far cannot fit. Safe across threads. */
    void addEntries(int64_t count);
    /** Turns the lengths into offsets, and allocates the other arrays. Systems must then be opened again. */
    HostEntries allocateEntries();
    /** The same as open() for the system that is open already, when that is all that has changed. */
    void reopen(int64_t number, HostSystem& system) const;

    const NeighborSettings& settings;
    const NeighborFields& fields;

private:
    const Input& input;
    const HostGather& gatherer;
    const std::vector<Vec3>& positions;
    Results& results;
    std::optional<SystemPoints> ragged;
    bool isStack, hasOneSet;
    int64_t numRows;
    int64_t *offsets = nullptr, *frameOffsets = nullptr;
    std::atomic<int64_t> numCounted = 0;
    /** The entries that are known to fit. */
    std::atomic<double> affordable = 0;
};

} // namespace DensityPlugin
