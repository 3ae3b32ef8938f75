#include "ContextHooks.h"
#include "ForceLookup.h"
#include "bias/Bias.h"
#include "forces/SelectionForceImpl.h"
#include "openmm/CustomCVForce.h"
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

void requireEnergyIfVariable(const PlacedForce& placed) {
    const auto* variables = dynamic_cast<const OpenMM::CustomCVForce*>(placed.containers.back());
    const auto* density = dynamic_cast<const DensityForce*>(placed.force);
    if (variables != nullptr && (density == nullptr || density->getEnergyFunction().empty()))
        fail("the collective variable '", variables->getCollectiveVariableName(placed.indices.back()),
             "' would always be 0, because a variable is the energy of its Force and this ", getTypeName(*placed.force),
             " has no energy function; use a DensityForce with setEnergyFunction(\"rho\") for the summed density");
}

} // namespace

void prepareContext(OpenMM::ContextImpl& context) {
    const std::vector<PlacedForce> forces = listForces(context.getSystem());
    if (!forces.empty())
        InnerContexts::note(context);
    std::shared_ptr<InnerContexts> inner;
    for (const PlacedForce& placed : forces) {
        if (!placed.isNested())
            continue;
        requireEnergyIfVariable(placed);
        inner = inner ? inner : InnerContexts::collect();
        // The Context initializes these after its own, and deletes them.
        context.getForceImpls().push_back(SelectionForceImpl::createObserver(*placed.force, inner).release());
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
