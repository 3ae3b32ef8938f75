#pragma once

#include "ElectrostaticsKernel.h"
#include "Spacing.h"
#include "geometry/Assembly.h"
#include "support/Queries.h"

namespace DensityPlugin {

/** Places the grid of each frame, runs the solves and arranges the results. See Electrostatics for those. */
class ElectrostaticsQueries {
public:
    explicit ElectrostaticsQueries(OpenMM::ContextImpl& context) : context(context), kernel(context) {}

    void configure(const std::shared_ptr<const ElectrostaticsModel>& model, const Sites& sites, const Input& input);
    /** For a periodic Context: its positions with the solute's molecules in one image, or none if there is only one. */
    std::vector<Vec3> assembleSolute(const Lattice& lattice);
    void computeEnergy(const Input& input, const std::vector<int>* part, Results& results);
    void computeSites(const Input& input, Results& results);
    void computePotentialMap(const Input& input, const Grid& map, Results& results);
    void computeMaps(const Input& input, const Grid& map, Results& results);
    void computeDepths(const Input& input, const std::vector<Vec3>& points, Results& results);

private:
    using SharedSettings = std::shared_ptr<const ElectrostaticsSettings>;

    /** A label for each atom, or none if they are not known. */
    std::vector<int> labelMolecules(const ElectrostaticsModel& model, const Input& input) const;
    /** Gives the kernel these settings, unless it has them. */
    void use(const SharedSettings& wanted);
    void requireDielectric(const char* what) const;
    PlacedGrid placeGrid(const Input& frame, const SoluteFrame& solute, double step, const Grid* map = nullptr) const;
    void solve(const Input& frame, const Poisson::Site& site);
    /** `solutes` are the whole one, and perhaps a part and the rest. `bounds` receives the frame's. */
    Solvation solvate(const Input& frame, const std::vector<SharedSettings>& solutes, double spacing,
                      SoluteFrame& bounds);
    void requireBuried(const Input& frame, const SharedSettings& solute);
    /** Both in the order of the settings' sites. */
    void solveSites(const Input& frame, Vec3* places, Poisson::SiteValues* values);

    OpenMM::ContextImpl& context;
    LazyKernel<CalcElectrostaticsKernel> kernel;
    /** Those of the query, and those that the kernel has. */
    SharedSettings settings, loaded;
    /** Of a live Context's solute, and of the molecules that sites follow. */
    std::optional<Assembly> assembly;
    Sites request;
};

} // namespace DensityPlugin
