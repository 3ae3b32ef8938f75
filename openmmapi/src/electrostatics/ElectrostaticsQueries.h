#pragma once

#include "ElectrostaticsKernel.h"
#include "support/Queries.h"

namespace DensityPlugin {

/** Places the grid of each frame, runs the solves and arranges the results. See Electrostatics for those. */
class ElectrostaticsQueries {
public:
    explicit ElectrostaticsQueries(OpenMM::ContextImpl& context) : kernel(context) {}

    void configure(const std::shared_ptr<const ElectrostaticsModel>& model, const Sites& sites, const Input& input);
    void computeEnergy(const Input& input, Results& results);
    void computeSites(const Input& input, Results& results);
    void computePotentialMap(const Input& input, const Grid& map, Results& results);
    void computeMaps(const Input& input, const Grid& map, Results& results);
    void computeDepths(const Input& input, const std::vector<Vec3>& points, Results& results);

private:
    void requireDielectric(const char* what) const;
    /** The grid that reaches the padding beyond the solute, and covers the map if there is one. */
    PlacedGrid placeGrid(const Input& frame, const SoluteFrame& solute, const Grid* map = nullptr) const;
    void solve(const Input& frame, const Poisson::Site& site);
    /** Both in the order of the settings' sites. */
    void solveSites(const Input& frame, Vec3* places, Poisson::SiteValues* values);

    LazyKernel<CalcElectrostaticsKernel> kernel;
    std::shared_ptr<const ElectrostaticsSettings> settings;
    Sites request;
};

} // namespace DensityPlugin
