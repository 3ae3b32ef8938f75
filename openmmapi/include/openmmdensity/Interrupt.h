#pragma once

// How a program hears from a call that is under way.

#include <functional>
#include <string>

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

/** Gets the text of a warning, on the thread whose call caused it. It may throw, and the call then fails. */
using WarningHandler = void (*)(const std::string& message);

/**
 * Chooses who hears of settings that give plausible numbers but are seldom meant, in all threads.
 *
 * @param handler  nullptr restores the default, which prints to the standard error stream
 * @return the handler before this one
 */
WarningHandler setWarningHandler(WarningHandler handler);

} // namespace DensityPlugin
