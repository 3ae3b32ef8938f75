#pragma once

// OpenMM tells a Force nothing about a Context that only holds it inside a CustomCVForce or an ATMForce, nor that
// positions are set or a checkpoint is made, nor whether the minimizer is the one who asks for forces. The plugin
// learns these by standing in front of the factory for two of OpenMM's own kernels. The kernels that do the work remain
// OpenMM's.

#include "openmm/kernels.h"
#include "support/KernelRegistry.h"
#include "support/OpenMMVersions.h"

namespace DensityPlugin {

/** Gives a new Context an observer for each of the plugin's Forces that lies inside another. */
void prepareContext(OpenMM::ContextImpl& context);
/** Takes over an UpdateStateDataKernel, and returns one that keeps running averages true to the Context's state. */
OpenMM::KernelImpl* watchState(OpenMM::KernelImpl* state, OpenMM::ContextImpl& context);
/** Whether that kernel has been given positions. */
bool wasGivenPositions(const OpenMM::ContextImpl& context);

/** Whether this thread is inside OpenMM's minimizer, which takes an infinite energy as a sign to try otherwise. */
bool isMinimizing();
/** The energy to give the minimizer when a bias has no force for this atom. Should it give up, its error names that. */
double rejectMinimizerTrial(int atom);
/** Takes over a MinimizeKernel, and returns one during whose work isMinimizing() holds. */
OpenMM::KernelImpl* watchMinimizer(OpenMM::KernelImpl* minimizer);

inline void noteNothing(OpenMM::ContextImpl& /*context*/) {}

/**
 * A constant of this type puts the hooks in its plugin library's table. `Factory` is OpenMM's for that platform.
 * `noteContext` sees every new Context before its Forces are initialized, and so before its inner Contexts exist.
 * `MinimizerFactory` is for a platform that inherits its minimizer.
 */
template <class Factory, void (*noteContext)(OpenMM::ContextImpl&) = noteNothing, class MinimizerFactory = Factory>
struct ContextHooks {
    ContextHooks() {
        getOwnKernels()[OpenMM::UpdateStateDataKernel::Name()] = [](const OpenMM::Platform& platform,
                                                                    OpenMM::ContextImpl& context) {
            noteContext(context);
            prepareContext(context);
            return watchState(Factory().createKernelImpl(OpenMM::UpdateStateDataKernel::Name(), platform, context),
                              context);
        };
#ifdef DENSITY_HAS_MINIMIZE_KERNEL
        getOwnKernels()[OpenMM::MinimizeKernel::Name()] = [](const OpenMM::Platform& platform,
                                                             OpenMM::ContextImpl& context) {
            return watchMinimizer(
                MinimizerFactory().createKernelImpl(OpenMM::MinimizeKernel::Name(), platform, context));
        };
#endif
    }
};

} // namespace DensityPlugin
