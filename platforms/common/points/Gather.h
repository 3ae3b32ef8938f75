#pragma once

#include "Boxes.h"
#include "CellOffsets.h"
#include "geometry/PointSet.h"

namespace DensityPlugin {

/** Memory that gather sets to zero on its way. */
struct Cleared {
    Buffer* buffer = nullptr;
    int64_t bytes = 0;
};

/** What a consumer needs of a live Context's positions. */
enum class Use {
    /** Those of getState. */
    Unwrapped,
    /** In a periodic box any image of an atom will do, so OpenMM's wrapping can stay. */
    AnyImage
};

/** All that gather's arguments depend on for a live Context. */
struct LiveRun {
    /** Changes with each run and each new set of points. */
    int64_t number = -1;
    Box box;
    bool isPeriodic = false;
    int offsetSize = 0;

    bool operator==(const LiveRun& other) const {
        return number == other.number && box == other.box && isPeriodic == other.isPeriodic &&
               offsetSize == other.offsetSize;
    }
};

/** Brings the positions of a batch of systems, or of the live Context, into one array on the device. See gather.cc. */
class Gather {
public:
    explicit Gather(Device& device) : device(device) {}

    void setPoints(const PointSet& points);
    /** How many frames make a batch that fills the device, if each also needs `work` elements of other arrays. */
    static int getBatchSize(const Input& input, int64_t work);
    /** How many systems, from this one on, make such a batch. The Input may be ragged. */
    static int countBatch(const Input& input, int64_t firstSystem);
    /** Fails if this many systems are too large for one batch. */
    static void requireBatch(const Input& input, int64_t numSystems);

    /** Calls `enqueue`, which runs gather and more. Gather then gives a live Context's positions as getState does. */
    void queue(const Input& input, Use use, const std::function<void()>& enqueue);
    /** Gathers some consecutive frames of a stack, or systems of a ragged batch. */
    void run(const Input& input, int64_t firstSystem, int numSystems, Cleared first = {}, Cleared second = {});
    /** Gathers one system and calls `enqueue`, which can look at the positions first. Within it run() only clears. */
    void withOneRun(const Input& input, int64_t system, const std::function<void()>& enqueue);
    /** The same for a live Context that another Gather has just read, with all of this one's atoms. */
    void withRunOf(Gather& other, const Input& input, const std::function<void()>& enqueue);
    void clear(Cleared first, Cleared second = {});

    /** Within queue(), for RepeatedKernels. */
    LiveRun describeLiveRun(const Input& input) const;
    int64_t getRunNumber() const { return runNumber; }

    /** Of the last run. */
    int getNumSystems() const { return numSystems; }
    int getNumParts() const { return spans.back().firstPart; }
    /** The atoms and probes of one frame. */
    int getNumPositions() const { return numPositions; }
    /** Those of the whole batch. */
    int64_t countBatchPositions() const { return numBatchPositions; }
    int getGeometryStride() const { return boxes.getStride(); }
    bool isSkewed() const { return boxes.isSkewed(); }

private:
    /** Fills `spans`, and returns the number of positions in the batch. */
    int64_t cutIntoParts(const Input& input, int64_t firstSystem);
    /** Uploads the batch, or borrows it if it is on the device. */
    Arguments describeFrames(const Input& source, int64_t firstSystem);
    Arguments describeCleared(Cleared first, Cleared second);

    Device& device;
    Buffer isUsed{device}, input{device}, probes{device}, nothing{device};
    /** The batches of a longer input take turns in these, so that one is uploaded while the last is worked on. */
    std::array<Buffer, 2> batches = {Buffer(device), Buffer(device)};
    size_t turn = 0;
    std::shared_ptr<Memory> borrowed;
    int64_t runNumber = 0;
    CellOffsets cellOffsets{device};
    bool usesOffsets = false, isHeld = false;
    int numSystems = 0, numPositions = 0;
    int64_t numBatchPositions = 0;
    /** The range of the atoms in use. */
    int firstUsed = 0, endUsed = 0;

public:
    Boxes boxes{device};
    Buffer& geometries = boxes.geometries;
    Table<AtomSpan> spans{device};
    Buffer positions{device}, partBounds{device};
};

} // namespace DensityPlugin
