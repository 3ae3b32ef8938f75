#pragma once

#include "InstructionSets.h"
#include "Workers.h"

namespace DensityPlugin {

/** What a kernel runs on: the Context's threads, and its table of inner loops for one instruction set. */
template <class Table>
struct CpuResources {
    explicit CpuResources(OpenMM::ContextImpl& context) : workers(context) {}

    const Table& loops = chooseLoops<Table>();
    Workers workers;
};

} // namespace DensityPlugin
