#include "CudaQueue.h"
#include <utility>

namespace DensityPlugin {

void CudaQueue::makeSideStream() {
    // These kernels are short and depend on each other, so they go first wherever there is room.
    int least = 0;
    int greatest = 0;
    CUstream stream = nullptr;
    handover = makeEvent(context);
    check(cuCtxGetStreamPriorityRange(&least, &greatest), "query the GPU");
    check(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, greatest), "create a stream");
    side = ownIn(context, stream, cuStreamDestroy);
}

CUstream CudaQueue::switchStreams() {
    CUstream inLine = static_cast<OpenMM::CudaQueue&>(*main).getStream();
    CUstream due = isBeside() ? side.get() : inLine;
    if (isBeside() ? std::exchange(mustFork, false) : sideWasLast) {
        check(cuEventRecord(handover.get(), isBeside() ? inLine : side.get()), "record an event");
        check(cuStreamWaitEvent(due, handover.get(), 0), "wait for an event");
    }
    sideWasLast = isBeside();
    return due;
}

CUstream CudaQueue::getStream() {
    numFlushes++;
    std::vector<Launch> chain = std::exchange(held, {});
    CUstream stream = switchStreams();
    chains.launch(chain, stream);
    // Its room serves the next chain.
    chain.clear();
    held = std::move(chain);
    return stream;
}

void CudaQueue::add(Launch launch) {
    held.push_back(std::move(launch));
    if (!isHolding || numUntilSide == 1)
        getStream();
    if (numUntilSide > 0)
        numUntilSide--;
}

std::shared_ptr<std::vector<Launch>> CudaQueue::record(const std::function<void()>& queue) {
    const int64_t flushesBefore = numFlushes;
    const auto first = static_cast<std::ptrdiff_t>(held.size());
    queue();
    return numFlushes == flushesBefore ? std::make_shared<std::vector<Launch>>(held.begin() + first, held.end())
                                       : nullptr;
}

void CudaQueue::together(const std::function<void()>& queue) {
    if (isHolding)
        return queue();
    isHolding = true;
    try {
        queue();
    } catch (...) {
        isHolding = false;
        held.clear();
        throw;
    }
    isHolding = false;
    getStream();
}

void CudaQueue::beside(int numInLine, const std::function<void()>& queue) {
    if (!side)
        makeSideStream();
    numUntilSide = numInLine;
    mustFork = true;
    try {
        together(queue);
    } catch (...) {
        numUntilSide = NEVER;
        throw;
    }
    numUntilSide = NEVER;
}

} // namespace DensityPlugin
