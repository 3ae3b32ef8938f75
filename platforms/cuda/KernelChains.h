#pragma once

#include "Driver.h"
#include <deque>

namespace DensityPlugin {

/** A kernel with its arguments, ready to be launched. */
struct Launch {
    CUfunction function;
    unsigned int numBlocks, blockSize;
    /** The arguments, each starting at one of `starts`. */
    std::vector<uint64_t> words;
    std::vector<size_t> starts;
    /** Keeps the memory that the arguments point to. */
    std::vector<std::shared_ptr<void>> owners;
    /** How far back in its chain the kernel is that it waits for, or 0 if it waits for none of them. */
    size_t distance = 1;
};

/**
 * Launches chains of kernels. One that keeps coming becomes a graph, which costs the host about as much as a single
 * kernel. That matters because a simulation's step is often limited by the host. Only in a graph do the branches
 * of a chain run beside each other.
 */
class KernelChains {
public:
    explicit KernelChains(CUcontext context) : context(context) {}

    void launch(std::vector<Launch>& chain, CUstream stream);

private:
    struct Known {
        std::vector<Launch> chain;
        int numUses = 0;
        std::shared_ptr<CUgraph_st> graph;
        std::shared_ptr<CUgraphExec_st> executable;
        std::vector<CUgraphNode> nodes;
    };

    Known& find(const std::vector<Launch>& chain);
    void makeGraph(Known& known);
    /** The result is valid until the next call. */
    CUDA_KERNEL_NODE_PARAMS describe(Launch& launch);

    CUcontext context;
    std::deque<Known> knownChains;
    std::vector<void*> pointers;
};

} // namespace DensityPlugin
