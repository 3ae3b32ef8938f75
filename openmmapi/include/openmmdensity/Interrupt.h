#pragma once

#include <functional>

namespace DensityPlugin {

/** While one exists, long calls on its thread run `poll` between slices of their work. It stops them by throwing. */
class InterruptScope {
public:
    explicit InterruptScope(std::function<void()> poll);
    ~InterruptScope();
    InterruptScope(const InterruptScope&) = delete;
    InterruptScope& operator=(const InterruptScope&) = delete;

    /** Runs the innermost scope's function, if this thread has one. */
    static void check();

private:
    std::function<void()> poll;
    InterruptScope* outer;
};

} // namespace DensityPlugin
