#pragma once

#include "FormulaLoops.h"
#include "host/HostSteps.h"

namespace DensityPlugin {

/**
 * A Step as the loops take it, and the layout of a thread's workspace: the waiting pairs, a vector for each number that
 * is the same everywhere, and then a block for each value that is needed at one time.
 */
class VectorRoutine {
public:
    /** The most entries that can wait. */
    static constexpr int CAPACITY = 4096;

    /** The frame must outlive it. */
    VectorRoutine(const Step& source, const StepFrame& frame);
    VectorRoutine(const VectorRoutine&) = delete;
    VectorRoutine& operator=(const VectorRoutine&) = delete;
    ~VectorRoutine() = default;

    /** Lays out a workspace, whose start it returns, and the entries in it. */
    double* prepare(std::vector<double>& workspace, Entries& entries) const;

    VectorStep step{};
    /** Whether it reads the components of separations, and the slots of columns. */
    bool readsVectors = false, readsColumns = false;

private:
    std::vector<VectorLine> lines;
    std::vector<double> constants;
    PlainLattice lattice;
    int size = 0;
};

} // namespace DensityPlugin
