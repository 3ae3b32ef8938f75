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

    /** The particles and the sources are the same. */
    virtual void setPoints(std::shared_ptr<const PointSet> points) = 0;
    /** Gives "distances" for a single frame. */
    virtual void computeDistances(const Input& input, const PackedRange& range, Results& results) = 0;
    /** Writes the distance between each pair of atoms as floor(r / resolution + 1/2), at most 256, for every frame. */
    virtual void quantizeDistances(const Input& input, const std::vector<std::array<int, 2>>& pairs, double resolution,
                                   uint16_t* steps) = 0;
    /** Gives "sums". It needs no points. */
    virtual void computeTripletSums(const void* values, int numValues, const PackedRange& range, Results& results) = 0;
};

} // namespace DensityPlugin
