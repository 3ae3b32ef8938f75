#include "openmmdensity/Interrupt.h"

namespace DensityPlugin {

namespace {
thread_local InterruptScope* innermost = nullptr;
}

InterruptScope::InterruptScope(std::function<void()> poll) : poll(std::move(poll)), outer(innermost) {
    innermost = this;
}

InterruptScope::~InterruptScope() {
    innermost = outer;
}

void InterruptScope::check() {
    if (innermost != nullptr)
        innermost->poll();
}

} // namespace DensityPlugin
