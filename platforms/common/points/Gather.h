#pragma once

#include "CellOffsets.h"
#include "geometry/Input.h"
#include "geometry/PointSet.h"

namespace DensityPlugin {

/** Memory that gather sets to zero on its way. */
struct Cleared {
    Buffer* buffer = nullptr;
    int64_t bytes = 0;
};

/** Brings the positions of a batch of frames, or of the live Context, into one array on the device. See gather.cc. */
class Gather {
public:
    explicit Gather(Device& device) : device(device) {}

    void setPoints(const PointSet& points);
    /** How many frames make a batch that fills the device, if each also needs `work` elements of other arrays. */
    static int getBatchSize(const Input& input, int64_t work);

    /**
     * Calls `enqueue`, which runs gather and more, with the Context's current cell offsets if `needsOffsets`.
     * A caller that will wait for the device anyway lets them be checked while the device works, and `enqueue` is
     * called again if they had changed.
     */
    void withOffsets(const Input& input, bool needsOffsets, bool willWait, const std::function<void()>& enqueue);
    void run(const Input& input, int64_t firstFrame, int numFrames, Cleared first = {}, Cleared second = {});

    /** Of the last run. */
    int getNumFrames() const { return numFrames; }
    int getNumParts() const { return numParts; }
    int getNumPositions() const { return numPositions; }
    int getGeometryStride() const { return geometryStride; }
    /** Whether any basis has vectors that are not at right angles. */
    bool isSkewed() const { return skewed; }

private:
    void uploadGeometries(const Input& input, int64_t firstFrame);
    Arguments describeContext();

    Device& device;
    Buffer isUsed{device}, input{device}, probes{device}, nothing{device};
    CellOffsets cellOffsets{device};
    std::optional<Lattice> uploadedLattice;
    bool usesOffsets = false;
    int numFrames = 0, numParts = 0, numPositions = 0, geometryStride = 0;
    bool skewed = false;

public:
    Buffer positions{device}, geometries{device}, partBounds{device};
};

inline Position toPosition(const Vec3& v) {
    return {v[0], v[1], v[2]};
}

} // namespace DensityPlugin
