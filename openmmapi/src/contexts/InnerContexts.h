#pragma once

#include "openmm/internal/ContextImpl.h"
#include <memory>

namespace DensityPlugin {

/**
 * The Contexts in which a CustomCVForce or an ATMForce evaluates copies of the plugin's Forces.
 *
 * Their Systems lack the other Forces, and so cannot tell whether the simulation is periodic. Nor does OpenMM say that
 * a Context is an inner one: they are known only as those that a thread makes while it initializes the outer Context.
 */
class InnerContexts {
public:
    /** Begins to collect this thread's new Contexts. If the outer one fails, finish() never comes, and none is touched.
     */
    static std::shared_ptr<InnerContexts> collect();
    /** Sees each new Context that has one of the plugin's Forces. */
    static void note(OpenMM::ContextImpl& context);

    /** Ends the collection, and lets the copies follow the outer System. */
    void finish(const OpenMM::System& outer);

private:
    std::vector<OpenMM::ContextImpl*> contexts;
    std::weak_ptr<InnerContexts> enclosing;
};

} // namespace DensityPlugin
