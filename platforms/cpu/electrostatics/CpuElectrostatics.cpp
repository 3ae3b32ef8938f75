#include "CpuMultigrid.h"
#include "host/electrostatics/HostElectrostaticsKernel.h"
#include "runtime/CpuResources.h"
#include "support/KernelRegistry.h"

namespace DensityPlugin {

class CpuElectrostaticsKernel : public HostElectrostaticsKernel, CpuResources<ElectrostaticsLoops> {
public:
    CpuElectrostaticsKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : HostElectrostaticsKernel(platform, context), CpuResources(context) {}

    double iterate() override { return solver.iterate(); }

private:
    int getSolverBytes() const override { return CpuMultigrid::BYTES_PER_NODE; }
    void prepareSolver() override { solver.setEquations(grid, edges.data(), screening.data()); }
    double startSolver() override { return solver.start(sources.data(), potential.data()); }

    void runTasks(int64_t count, double nanoseconds, const std::function<void(int64_t)>& task) const override {
        workers.forEach(count, nanoseconds, [&](int64_t index, int) { task(index); });
    }

    ChargeArrays getCharges() const {
        return {charges.x[0].data(), charges.x[1].data(), charges.x[2].data(), charges.values.data(), charges.count};
    }

    double sumScreened(const Poisson::Place& point) const override {
        return loops.sumScreened(getCharges(), point.data(), medium.kappa, medium.boundaryRadius);
    }

    /** At this stride, interpolation errs by about a thousandth of a boundary value. */
    double getBoundaryStride(double clearance) const override { return std::max(1.0, clearance / 6); }

    double sumFar(int index, std::vector<int>& near) const override {
        const Poisson::Place point = {charges.x[0][index], charges.x[1][index], charges.x[2][index]};
        int numNear = 0;
        near.resize(charges.count);
        const double sum = loops.sumFar(getCharges(), point.data(), grid.spacing[0], NEAR_STEPS, near.data(), numNear);
        near.resize(numNear);
        return sum;
    }

    void multiplyGaussian(float across, float first, float stride, int count, float* values) const override {
        loops.multiplyGaussian(across, first, stride, medium.exponent, medium.largestArgument, count, values);
    }

    CpuMultigrid solver{loops, workers};
};

const KernelRegistration<CpuElectrostaticsKernel> electrostaticsRegistration;

} // namespace DensityPlugin
