#include "InnerContexts.h"
#include "forces/SelectionForceImpl.h"
#include <utility>

namespace DensityPlugin {

namespace {
thread_local std::weak_ptr<InnerContexts> innermost;
}

std::shared_ptr<InnerContexts> InnerContexts::collect() {
    auto inner = std::make_shared<InnerContexts>();
    inner->enclosing = std::exchange(innermost, inner);
    return inner;
}

void InnerContexts::note(OpenMM::ContextImpl& context) {
    if (const auto inner = innermost.lock())
        inner->contexts.push_back(&context);
}

void InnerContexts::finish(const OpenMM::System& outer) {
    innermost = enclosing;
    for (OpenMM::ContextImpl* context : std::exchange(contexts, {})) {
        note(*context);
        for (OpenMM::ForceImpl* impl : context->getForceImpls()) {
            const auto* copy = dynamic_cast<const SelectionForce*>(&impl->getOwner());
            // A System that is not periodic settles nothing, since it may itself lie inside one that is.
            if (copy != nullptr && !copy->isPeriodicityChosen() && copy->isPeriodicIn(outer))
                dynamic_cast<SelectionForceImpl&>(*impl).updateFrom(*copyAsIn(*copy, outer));
        }
    }
}

} // namespace DensityPlugin
