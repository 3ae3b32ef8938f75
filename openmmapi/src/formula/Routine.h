#pragma once

#include "Operations.h"
#include "geometry/Input.h"

namespace DensityPlugin {

/** Operations in the order of their evaluation, and which of them are its outputs. */
struct Routine {
    std::vector<Node> code;
    std::vector<int> outputs;
};

/** What the leaves of some Routines read. */
struct Operands {
    /** The Uniforms, for a live Context's current global parameters, or else for the values in `globals`. */
    std::vector<double> computeUniforms(const Input& input) const;

    /** One without a name is no parameter of the Context. */
    std::vector<std::pair<std::string, double>> globals;
    /** It reads the Globals, and has an output for each Uniform. */
    Routine uniforms;
    std::vector<double> tables;
    /** The per-particle parameters one after another, each with a value for every atom. */
    std::vector<double> perAtom;
    int numAtoms = 0;
};

/** Evaluates a Routine in double, one operation after another. */
class ScalarRoutine {
public:
    /** The arguments must outlive it. */
    ScalarRoutine(const Routine& routine, const Operands& operands, const std::vector<double>& uniforms)
        : routine(routine), operands(operands), uniforms(uniforms), results(routine.code.size()) {}

    /** read(node) gives the leaves that differ between atoms or pairs. A Routine with a NearestImage needs the box. */
    template <class Read>
    void run(Read&& read, const Lattice* lattice = nullptr) {
        for (size_t k = 0; k < results.size(); k++) {
            const Node& node = routine.code[k];
            const bool isRead = node.op != Op::Constant && node.op != Op::Uniform && node.op <= Op::Other;
            results[k] = isRead ? read(node) : evaluate(node, lattice);
        }
    }
    double getOutput(size_t k) const { return results[routine.outputs[k]]; }

private:
    double evaluate(const Node& node, const Lattice* lattice) const;

    const Routine& routine;
    const Operands& operands;
    const std::vector<double>& uniforms;
    std::vector<double> results;
};

} // namespace DensityPlugin
