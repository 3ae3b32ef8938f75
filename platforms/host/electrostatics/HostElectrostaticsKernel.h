#pragma once

#include "HostSurface.h"
#include "NodeArray.h"
#include "electrostatics/ElectrostaticsKernel.h"
#include "host/HostGather.h"

namespace DensityPlugin {

/** All but the solver, in plain loops. The CPU platform gives them threads, and replaces the innermost. */
class HostElectrostaticsKernel : public CalcElectrostaticsKernel {
public:
    HostElectrostaticsKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : CalcElectrostaticsKernel(platform), gather(context) {}

    void configure(std::shared_ptr<const ElectrostaticsSettings> newSettings) override;
    void sumCoulomb(const Input& input, Vec3* places, Poisson::SiteValues* sums) override;
    SoluteFrame loadFrame(const Input& frame) override;
    std::vector<Vec3> copyAtoms() override;
    void findDepths(const Vec3& origin, const std::vector<Poisson::Place>& points, float* depths) override;
    void buildMaps(const PlacedGrid& placed, bool willSolve) override;
    void copyMap(MapKind kind, float* values) override;
    double startSolve(const Poisson::Site& site) override;
    void findShares(Poisson::EnergyShare* shares) override;
    double sumFluxErrors() override;
    void sampleSites(const std::vector<Vec3>& places, Poisson::SiteValues* values) override;
    void sampleGrid(const PlacedGrid& map, double* values) override;

protected:
    /** The charges of a solve that are not zero, with their places in nm from the origin. */
    struct Charges {
        std::array<std::vector<float>, 3> x;
        std::vector<float> values;
        int count = 0;
    };

    /** `nanoseconds` is what all tasks together may take. */
    virtual void runTasks(int64_t count, double nanoseconds, const std::function<void(int64_t)>& task) const;
    /** The sum of q exp(-kappa (r - boundaryRadius)) / r over the charges. */
    virtual double sumScreened(const Poisson::Place& point) const;
    /** How many steps apart the boundary is computed, if no charge is within `clearance` steps of it. */
    virtual double getBoundaryStride(double /*clearance*/) const { return 1; }
    /** Sums q coupleFar between one of the charges and any that are far from it, and lists those that it leaves. */
    virtual double sumFar(int index, std::vector<int>& near) const;
    /** Multiplies values[k] by 1 - g at the squared ratio `across` + (first + k step)^2. */
    virtual void multiplyGaussian(float across, float first, float step, int count, float* values) const;

    /** The solver's bytes for each node. */
    virtual int getSolverBytes() const = 0;
    /** Called when `edges` and `screening` are new. */
    virtual void prepareSolver() = 0;
    /** `potential` has the boundary values and zeros, and `sources` the right-hand side, which this may overwrite. */
    virtual double startSolver() = 0;

    Poisson::Medium medium{};
    Poisson::NodeGrid grid{};
    /** Over the grid. `edges` holds those along x, then y, then z. The solver keeps `potential` up to date. */
    Poisson::NodeArray edges, screening, sources, potential;
    Charges charges;

private:
    void placeAtoms(const Vec3& origin);
    Poisson::TaskRunner getRunner(double nanoseconds) const;
    void findMolecularEdges(int i);
    void findGaussianEdges(int i, int axis);
    /** Writes the potential on the lower or upper face across an axis. */
    void setBoundary(int axis, int side);
    /** The place of one of `atoms` in steps. */
    std::array<double, 3> locate(int atom) const;

    HostGather gather;
    std::shared_ptr<const ElectrostaticsSettings> settings;
    std::vector<Vec3> positions;
    std::vector<Poisson::SoluteAtom> atoms;
    /** Which of `atoms` the `charges` are. */
    std::vector<int> charged;
    Poisson::NodeArray cover, nearness;
    double step = 0;
};

} // namespace DensityPlugin
