#include "ContextHooks.h"
#include "ForceTraps.h"
#include "forces/Bias.h"
#include "forces/SelectionForceImpl.h"
#include "openmm/Integrator.h"
#include "support/Errors.h"
#include <utility>

namespace DensityPlugin {

namespace {

/** One call of the minimizer. Its Context, inner Contexts and fallback on the CPU all run on the caller's thread. */
class Minimization {
public:
    explicit Minimization(std::optional<int>& badAtom) : badAtom(badAtom), enclosing(std::exchange(current, this)) {}
    ~Minimization() { current = enclosing; }
    Minimization(const Minimization&) = delete;
    Minimization& operator=(const Minimization&) = delete;

    static inline thread_local const Minimization* current = nullptr;
    /** The last atom for which a bias had no force. */
    std::optional<int>& badAtom;

private:
    const Minimization* enclosing;
};

#ifdef DENSITY_HAS_MINIMIZE_KERNEL
class WatchedMinimizer : public OpenMM::MinimizeKernel {
public:
    explicit WatchedMinimizer(OpenMM::KernelImpl* minimizer)
        : MinimizeKernel(minimizer->getName(), minimizer->getPlatform()), kernel(minimizer) {}

    void initialize(const OpenMM::System& system) override { kernel.getAs<MinimizeKernel>().initialize(system); }

    void execute(OpenMM::ContextImpl& context, double tolerance, int maxIterations,
                 OpenMM::MinimizationReporter* reporter) override {
        std::optional<int> badAtom;
        try {
            const Minimization minimization(badAtom);
            kernel.getAs<MinimizeKernel>().execute(context, tolerance, maxIterations, reporter);
        } catch (const OpenMM::OpenMMException& error) {
            if (!badAtom)
                throw;
            fail(error.what(), " In the minimizer, ", BadForce(*badAtom).what());
        }
        // A minimizer that never found a finite energy may just return. The bias now raises its own error.
        if (badAtom)
            context.calcForcesAndEnergy(true, false, context.getIntegrator().getIntegrationForceGroups());
    }

private:
    OpenMM::Kernel kernel;
};
#endif

} // namespace

void prepareContext(OpenMM::ContextImpl& context) {
    // The minimizer's copy of the Context is never queried, and has had its warnings.
    if (isMinimizing())
        return;
    for (const PlacedForce& placed : listForces(context.getSystem())) {
        warnOfTraps(placed, context.getSystem());
        // The Context initializes these after its own, and deletes them.
        if (placed.isNested())
            context.getForceImpls().push_back(SelectionForceImpl::createObserver(*placed.force).release());
    }
}

bool isMinimizing() {
    return Minimization::current != nullptr;
}

double rejectMinimizerTrial(int atom) {
    Minimization::current->badAtom = atom;
    return std::numeric_limits<double>::infinity();
}

#ifdef DENSITY_HAS_MINIMIZE_KERNEL
OpenMM::KernelImpl* watchMinimizer(OpenMM::KernelImpl* minimizer) {
    return new WatchedMinimizer(minimizer);
}
#endif

} // namespace DensityPlugin
