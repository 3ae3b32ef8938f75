#include "Routine.h"
#include <cmath>

namespace DensityPlugin {

std::vector<double> Operands::computeUniforms(const Input& input) const {
    std::vector<double> values;
    ScalarRoutine routine(uniforms, *this, values);
    routine.run([&](const Node& node) {
        const auto& [name, value] = globals[node.index];
        return input.isLive() && !name.empty() ? input.getGlobal(name) : value;
    });
    for (size_t k = 0; k < uniforms.outputs.size(); k++)
        values.push_back(routine.getOutput(k));
    return values;
}

double ScalarRoutine::evaluate(const Node& node, const Lattice* lattice) const {
    Vec3 a;
    for (int k = 0; k < MOST_ARGUMENTS && node.arguments[k] != NO_NODE; k++)
        a[k] = results[node.arguments[k]];
    switch (node.op) {
    case Op::Constant:
        return node.number;
    case Op::Uniform:
        return uniforms[node.index];
    case Op::Cell:
        return a[0] > 0 ? std::min(std::floor(a[0]), node.number) : 0;
    case Op::Lookup:
        return operands.tables[node.index + static_cast<size_t>(node.number * a[0])];
    case Op::NearestImage:
        return lattice->nearestImage(a)[node.index];
    default:
        return compute(node.op, a[0], a[1], a[2]);
    }
}

} // namespace DensityPlugin
