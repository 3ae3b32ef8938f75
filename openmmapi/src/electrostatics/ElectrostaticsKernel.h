#pragma once

#include "ElectrostaticsSettings.h"
#include "geometry/Input.h"
#include "openmm/KernelImpl.h"

namespace DensityPlugin {

constexpr const char* GRID_REMEDY =
    "use a wider spacing or less padding, and check that the solute is in one piece and its lengths are in nm";

/** The box around the centres of a solute's atoms, and the places of the settings' sites. */
struct SoluteFrame {
    Vec3 low, high;
    std::vector<Vec3> sites;
};

/** The grid of one frame. */
struct PlacedGrid {
    Poisson::NodeGrid nodes;
    Vec3 origin, spacing;
};

/** One of the arrays that a kernel holds for the grid, padded as its NodeGrid says. */
enum class MapKind { EdgesX, EdgesY, EdgesZ, Cover, Nearness };

/** The steps of a calculation, which ElectrostaticsQueries takes in the order given here. */
class CalcElectrostaticsKernel : public OpenMM::KernelImpl {
public:
    static std::string Name() { return "DensityPluginCalcElectrostatics"; }
    explicit CalcElectrostaticsKernel(const OpenMM::Platform& platform) : KernelImpl(Name(), platform) {}

    virtual void configure(std::shared_ptr<const ElectrostaticsSettings> settings) = 0;

    /** Without a dielectric: for each frame and site, its place and the sum of addCoulombTerms. */
    virtual void sumCoulomb(const Input& input, Vec3* places, Poisson::SiteValues* sums) = 0;

    /** Takes the positions of a single frame. */
    virtual SoluteFrame loadFrame(const Input& frame) = 0;
    /** The positions that it took for the settings' atoms. */
    virtual std::vector<Vec3> copyAtoms() = 0;
    /** Writes the depth of points, which are relative to `origin`. Nothing but loadFrame() can follow it. */
    virtual void findDepths(const Vec3& origin, const std::vector<std::array<float, 3>>& points, float* depths) = 0;
    /** Lays the dielectric on a grid. Fails if that, and a solve if there will be one, would not fit in memory. */
    virtual void buildMaps(const PlacedGrid& grid, bool willSolve) = 0;
    /** Only for maps that were built for no solve. */
    virtual void copyMap(MapKind kind, float* values) = 0;

    /** Starts a solve with the charges that count at this site. Returns the squared norm of the residual. */
    virtual double startSolve(const Poisson::Site& site) = 0;
    /** Takes one step of conjugate gradients, and returns the same. */
    virtual double iterate() = 0;

    /** One for each of the settings' atoms. */
    virtual void findShares(Poisson::EnergyShare* shares) = 0;
    /** The sum of findFluxError over the interior nodes. */
    virtual double sumFluxErrors() = 0;
    /** `places` are in steps from the grid's origin. */
    virtual void sampleSites(const std::vector<Vec3>& places, Poisson::SiteValues* values) = 0;
    /** The potential on another grid, which has no padding and whose origin and spacing are in steps of this one. */
    virtual void sampleGrid(const PlacedGrid& map, double* values) = 0;
};

/** The depth of a single point is exact this far from the surface, in nm. */
constexpr float DEPTH_RANGE = 0.05F;

/** What a message calls a grid. */
inline std::string describeGrid(const Poisson::NodeGrid& grid) {
    return "a grid of " + std::to_string(grid.shape[0]) + " x " + std::to_string(grid.shape[1]) + " x " +
           std::to_string(grid.shape[2]) + " points";
}

} // namespace DensityPlugin
