#pragma once

#include "geometry/Input.h"
#include "geometry/PointSet.h"
#include "openmm/KernelImpl.h"
#include "openmmdensity/PackedIndex.h"

namespace DensityPlugin {

/** Calculations on pairs and triplets that are chosen by index, and not by distance. Ranges arrive with a count. */
class CalcPackedKernel : public OpenMM::KernelImpl {
public:
    static std::string Name() { return "DensityPluginCalcPacked"; }
    explicit CalcPackedKernel(const OpenMM::Platform& platform) : KernelImpl(Name(), platform) {}

    virtual void setPoints(std::shared_ptr<const PointSet> points) = 0;
    /** Gives "distances" between the particles of a single frame, which are also the sources. */
    virtual void computeDistances(const Input& input, const PackedRange& range, Results& results) = 0;
    /** Gives "distances", of this shape, for a range of the row-major rectangle of particles by sources. */
    virtual void computeRectangle(const Input& input, const PackedRange& range, const std::vector<int64_t>& shape,
                                  Results& results) = 0;
    /** Writes the distance between each pair of atoms as floor(r / resolution + 1/2), at most 256, for every frame. */
    virtual void quantizeDistances(const Input& input, const std::vector<std::array<int, 2>>& pairs, double resolution,
                                   uint16_t* steps) = 0;
    /** Gives "sums". It needs no points. */
    virtual void computeTripletSums(const void* values, int numValues, const PackedRange& range, Results& results) = 0;
};

} // namespace DensityPlugin
