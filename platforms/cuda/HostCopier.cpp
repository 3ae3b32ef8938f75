#include "HostCopier.h"
#include <chrono>

namespace DensityPlugin {

namespace {

constexpr std::chrono::microseconds TIME_AWAKE(700);

/** One turn of a busy wait. It leaves the core to its other hardware thread, and now and then to any other thread. */
void relax(int& numTurns) {
    constexpr int TURNS_PER_YIELD = 256;
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
    if (++numTurns % TURNS_PER_YIELD == 0)
        std::this_thread::yield();
}

} // namespace

HostCopier::~HostCopier() {
    {
        const std::lock_guard<std::mutex> lock(mutex);
        isClosing = true;
    }
    alarm.notify_all();
    for (std::thread& helper : helpers)
        helper.join();
}

void HostCopier::wake() {
    while (static_cast<int>(helpers.size()) < numHelpers)
        helpers.emplace_back([this] { help(); });
    {
        const std::lock_guard<std::mutex> lock(mutex);
        numWakings++;
    }
    alarm.notify_all();
}

bool HostCopier::doPiece() {
    for (int64_t piece = numTaken; piece < numAdmitted;) {
        if (numTaken.compare_exchange_weak(piece, piece + 1)) {
            (*currentTask)(piece - firstPiece);
            numDone++;
            return true;
        }
    }
    return false;
}

void HostCopier::help() {
    using Clock = std::chrono::steady_clock;
    while (!isClosing) {
        const int64_t lastWaking = numWakings;
        int numTurns = 0;
        for (auto lastWork = Clock::now(); Clock::now() - lastWork < TIME_AWAKE && !isClosing; relax(numTurns))
            while (doPiece())
                lastWork = Clock::now();
        std::unique_lock<std::mutex> lock(mutex);
        alarm.wait(lock, [&] { return isClosing || numWakings != lastWaking; });
    }
}

void HostCopier::run(int64_t numPieces, const std::function<void(int64_t)>& admit,
                     const std::function<void(int64_t)>& task) {
    currentTask = &task;
    firstPiece = numAdmitted;
    for (int64_t piece = 0; piece < numPieces; piece++) {
        admit(piece);
        numAdmitted++;
    }
    for (int numTurns = 0; numDone < numAdmitted;)
        if (!doPiece())
            relax(numTurns);
}

} // namespace DensityPlugin
