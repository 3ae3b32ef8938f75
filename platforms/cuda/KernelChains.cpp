#include "KernelChains.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

/** Making a graph takes as long as tens of launches. */
constexpr int USES_BEFORE_GRAPH = 3;
constexpr size_t MOST_KNOWN_CHAINS = 32;

bool haveSameShape(const Launch& a, const Launch& b) {
    return a.function == b.function && a.numBlocks == b.numBlocks && a.blockSize == b.blockSize &&
           a.distance == b.distance;
}

} // namespace

CUDA_KERNEL_NODE_PARAMS KernelChains::describe(Launch& launch) {
    pointers.clear();
    for (const size_t start : launch.starts)
        pointers.push_back(&launch.words[start]);
    CUDA_KERNEL_NODE_PARAMS node{};
    node.func = launch.function;
    node.gridDimX = launch.numBlocks;
    node.blockDimX = launch.blockSize;
    node.gridDimY = node.gridDimZ = node.blockDimY = node.blockDimZ = 1;
    node.kernelParams = pointers.data();
    return node;
}

KernelChains::Known& KernelChains::find(const std::vector<Launch>& chain) {
    for (Known& known : knownChains)
        if (std::equal(chain.begin(), chain.end(), known.chain.begin(), known.chain.end(), haveSameShape))
            return known;
    if (knownChains.size() == MOST_KNOWN_CHAINS)
        knownChains.pop_front();
    Known& known = knownChains.emplace_back();
    known.chain = chain;
    for (Launch& launch : known.chain)
        launch.owners.clear();
    return known;
}

void KernelChains::makeGraph(Known& known) {
    CUgraph graph = nullptr;
    check(cuGraphCreate(&graph, 0), "create a graph");
    known.graph = ownIn(context, graph, cuGraphDestroy);
    known.nodes.assign(known.chain.size(), nullptr);
    for (size_t k = 0; k < known.chain.size(); k++) {
        const CUDA_KERNEL_NODE_PARAMS node = describe(known.chain[k]);
        const size_t distance = std::min(k, known.chain[k].distance);
        const bool waits = distance > 0;
        check(cuGraphAddKernelNode(&known.nodes[k], graph, waits ? &known.nodes[k - distance] : nullptr, waits ? 1 : 0,
                                   &node),
              "create a graph");
    }
    CUgraphExec executable = nullptr;
    check(cuGraphInstantiateWithFlags(&executable, graph, 0), "create a graph");
    known.executable = ownIn(context, executable, cuGraphExecDestroy);
}

void KernelChains::launch(std::vector<Launch>& chain, CUstream stream) {
    Known* known = chain.size() > 1 ? &find(chain) : nullptr;
    if (known == nullptr || (!known->executable && ++known->numUses <= USES_BEFORE_GRAPH)) {
        for (Launch& launch : chain)
            check(cuLaunchKernel(launch.function, launch.numBlocks, 1, 1, launch.blockSize, 1, 1, 0, stream,
                                 describe(launch).kernelParams, nullptr),
                  "launch a kernel");
        return;
    }
    if (!known->executable) {
        for (size_t k = 0; k < chain.size(); k++)
            known->chain[k].words = chain[k].words;
        makeGraph(*known);
    }
    for (size_t k = 0; k < chain.size(); k++) {
        if (known->chain[k].words != chain[k].words) {
            const CUDA_KERNEL_NODE_PARAMS node = describe(chain[k]);
            check(cuGraphExecKernelNodeSetParams(known->executable.get(), known->nodes[k], &node), "update a graph");
            known->chain[k].words = chain[k].words;
        }
    }
    check(cuGraphLaunch(known->executable.get(), stream), "launch a graph");
}

} // namespace DensityPlugin
