#pragma once

#include "KernelChains.h"
#include "openmm/cuda/CudaContext.h"
#include "openmm/cuda/CudaQueue.h"

namespace DensityPlugin {

/** Orders the plugin's work on OpenMM's stream and on a stream beside it. See Device::queueTogether and queueBeside. */
class CudaQueue {
public:
    CudaQueue(CUcontext context, const OpenMM::ComputeQueue& main) : context(context), main(main), chains(context) {}

    void add(Launch launch);
    /** The stream on which other work follows all kernels added so far. */
    CUstream getStream();
    std::shared_ptr<std::vector<Launch>> record(const std::function<void()>& queue);
    void repeat(std::vector<Launch>& chain) { chains.launch(chain, getStream()); }
    void together(const std::function<void()>& queue);
    void beside(int numInLine, const std::function<void()>& queue);
    void stayInLine() { numUntilSide = NEVER; }
    bool isBeside() const { return numUntilSide == 0; }

private:
    static constexpr int NEVER = -1;

    void makeSideStream();
    /** Makes the stream that is due wait for the other one, if that was used last. */
    CUstream switchStreams();

    CUcontext context;
    const OpenMM::ComputeQueue& main;
    KernelChains chains;
    std::vector<Launch> held;
    /** How often the stream has been asked for, which is how all work but kernels reaches it. */
    int64_t numFlushes = 0;
    bool isHolding = false;
    /** The kernels still to go to OpenMM's stream before work moves to the side. */
    int numUntilSide = NEVER;
    bool sideWasLast = false, mustFork = false;
    std::shared_ptr<CUstream_st> side;
    Event handover;
};

} // namespace DensityPlugin
