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

    /**
     * Calls `enqueue`, which runs gather and more, with the Context's current cell offsets if `needsOffsets`.
     * A caller that will wait for the device anyway lets them be checked while the device works, and `enqueue` is
     * called again if they had changed.
     */
    void withOffsets(const Input& input, bool needsOffsets, bool willWait, const std::function<void()>& enqueue);
    /** Gathers some consecutive frames of a stack, or systems of a ragged batch. */
    void run(const Input& input, int64_t firstSystem, int numSystems, Cleared first = {}, Cleared second = {});
    /** Gathers one system and calls `enqueue`, which can look at the positions first. Within it run() only clears. */
    void withOneRun(const Input& input, int64_t system, const std::function<void()>& enqueue);
    void clear(Cleared first, Cleared second = {});

    /** Of the last run. */
    int getNumSystems() const { return numSystems; }
    int getNumParts() const { return spans.back().firstPart; }
    /** The atoms and probes of one frame. */
    int getNumPositions() const { return numPositions; }
    int getGeometryStride() const { return boxes.getStride(); }
    bool isSkewed() const { return boxes.isSkewed(); }

private:
    /** Fills `spans`, and returns the number of positions in the batch. */
    int64_t cutIntoParts(const Input& input, int64_t firstSystem);
    Arguments describeContext();
    /** Uploads the batch, or borrows it if it is on the device. */
    Arguments describeFrames(const Input& source, int64_t firstSystem);
    Arguments describeCleared(Cleared first, Cleared second);

    Device& device;
    Buffer isUsed{device}, input{device}, probes{device}, nothing{device};
    /** The batches of a longer input take turns in these, so that one is uploaded while the last is worked on. */
    std::array<Buffer, 2> batches = {Buffer(device), Buffer(device)};
    size_t turn = 0;
    std::shared_ptr<Memory> borrowed;
    CellOffsets cellOffsets{device};
    bool usesOffsets = false, isHeld = false;
    int numSystems = 0, numPositions = 0;

public:
    Boxes boxes{device};
    Buffer& geometries = boxes.geometries;
    Table<AtomSpan> spans{device};
    Buffer positions{device}, partBounds{device};
};

} // namespace DensityPlugin
