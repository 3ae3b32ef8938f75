#pragma once

#include "openmm/Vec3.h"
#include "openmmdensity/Results.h"
#include <array>
#include <optional>

namespace DensityPlugin {

/** Three box vectors in nm. */
using Box = std::array<OpenMM::Vec3, 3>;

/**
 * Floats in a GPU's memory, indexed by frame or system, then row, then column. The call that reads them first waits
 * for the default stream of that GPU's primary context, so their producer must be ordered before that stream.
 */
struct DeviceTensor {
    const void* data = nullptr;
    /** Float32 or Float64. */
    DataType type = DataType::Float64;
    /** The ordinal of the GPU. */
    int device = 0;
    /** The extent of the first index. */
    int64_t count = 1;
    /** In elements. */
    std::array<int64_t, 3> strides = {0, 0, 0};
};

/**
 * A view of coordinates in nm, which it does not own: one frame, a stack of frames of the same atoms, or a ragged batch
 * of systems that lie end to end in one frame.
 */
struct Frames {
    Frames() = default;
    /** One frame. */
    explicit Frames(const std::vector<OpenMM::Vec3>& positions, std::vector<Box> boxes = {});

    /** numFrames x numAtoms x dimensions numbers, row-major. */
    const void* data = nullptr;
    /** Float32 or Float64. */
    DataType type = DataType::Float64;
    int64_t numFrames = 1;
    /** Whether results have a leading axis of frames even if there is only one. */
    bool isStack = false;
    int64_t numAtoms = 0;
    /** 3, or 2 for points in the plane z = 0. */
    int dimensions = 3;
    /** None (nothing is periodic), one for all frames or systems, or one for each. */
    std::vector<Box> boxes;
    /** Which box vectors are periodic. The others are ignored. */
    std::array<bool, 3> periodic = {true, true, true};
    /** The number that error messages give the first frame. */
    int64_t firstFrame = 0;
    /** For a ragged batch, the first atom of each system and then numAtoms. No pair joins two systems. */
    std::vector<int64_t> systems;
    /** If it is not empty, this takes the place of `periodic`, with an entry for each frame or system. */
    std::vector<std::array<bool, 3>> periodicBySystem;
    /** These take the place of `data` and `type`, and of `boxes`, on a platform that runs on the same GPU. */
    std::optional<DeviceTensor> devicePositions, deviceBoxes;
};

} // namespace DensityPlugin
