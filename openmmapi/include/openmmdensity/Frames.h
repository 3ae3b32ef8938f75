#pragma once

#include "openmm/Vec3.h"
#include "openmmdensity/Results.h"
#include <array>

namespace DensityPlugin {

/** Three box vectors in nm. */
using Box = std::array<OpenMM::Vec3, 3>;

/** A view of one or more frames of coordinates in host memory, in nm. It does not own them. */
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
    /** None (nothing is periodic), one for all frames, or one for each. */
    std::vector<Box> boxes;
    /** Which box vectors are periodic. The others are ignored. */
    std::array<bool, 3> periodic = {true, true, true};
    /** The number that error messages give the first frame. */
    int64_t firstFrame = 0;
};

} // namespace DensityPlugin
