#include "Translator.h"
#include "support/Require.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

namespace {

template <class List>
auto findByName(const List& list, const std::string& name) {
    const auto found = std::find_if(list.begin(), list.end(), [&](const auto& entry) { return entry.first == name; });
    return found == list.end() ? nullptr : &found->second;
}

} // namespace

Translator::Translator(const Parameters* parameters, int numAtoms) : parameters(parameters) {
    operands.numAtoms = numAtoms;
    if (parameters == nullptr)
        return;
    for (const auto& [name, value] : parameters->globalParameters)
        if (!std::isfinite(value))
            fail("the parameter '", name, "' must be finite, got ", value);
    for (const auto& [name, values] : parameters->perParticleParameters) {
        requireLength("the per-particle parameter '" + name + "'", values.size(), numAtoms);
        requireFinite(name, values);
    }
}

Value Translator::addPerAtom(const std::vector<double>& values) {
    operands.perAtom.insert(operands.perAtom.end(), values.begin(), values.end());
    return graph.add(Op::Parameter, {}, numPerAtom++);
}

Value Translator::addGlobal(const std::string& name, double value) {
    operands.globals.emplace_back(name, value);
    return graph.add(Op::Global, {}, static_cast<int>(operands.globals.size()) - 1);
}

void Translator::setWeights(const std::vector<double>& weights, double unit) {
    weight = seenFrom(Op::Other, addPerAtom(weights));
    weightUnit = addGlobal("", unit);
}

std::optional<Value> Translator::findParameter(const std::string& name) {
    if (parameters == nullptr)
        return {};
    if (const auto used = usedParameters.find(name); used != usedParameters.end())
        return used->second;
    if (const double* value = findByName(parameters->globalParameters, name))
        return usedParameters[name] = addGlobal(name, *value);
    if (const std::vector<double>* values = findByName(parameters->perParticleParameters, name))
        return usedParameters[name] = addPerAtom(*values);
    return {};
}

Value Translator::getGlobal(const std::string& name) {
    const std::optional<Value> value = findParameter(name);
    return value ? *value : addGlobal(name, 0);
}

const TableFunction* Translator::findTable(const std::string& name) {
    const Parameters::Function* function =
        parameters != nullptr ? findByName(parameters->tabulatedFunctions, name) : nullptr;
    return function != nullptr ? &usedTables.try_emplace(name, name, **function, operands.tables).first->second
                               : nullptr;
}

Routine Translator::listOperations(const std::vector<int>& roots,
                                   const std::function<std::optional<Node>(int)>& findLeaf) {
    Routine routine;
    std::map<int, int> lines;
    for (const int id : graph.listBelow(roots, [&](int each) { return findLeaf(each).has_value(); })) {
        const std::optional<Node> leaf = findLeaf(id);
        Node node = leaf.value_or(graph[id]);
        for (int& argument : node.arguments)
            argument = argument == NO_NODE ? NO_NODE : lines.at(argument);
        lines[id] = static_cast<int>(routine.code.size());
        routine.code.push_back(node);
    }
    for (const int root : roots)
        routine.outputs.push_back(lines.at(root));
    return routine;
}

Routine Translator::makeRoutine(const std::vector<Value>& outputs, const std::function<Node(int)>& findSlot) {
    std::vector<int> roots(outputs.size());
    std::transform(outputs.begin(), outputs.end(), roots.begin(), [&](Value value) { return graph.getId(value); });
    return listOperations(roots, [&](int id) -> std::optional<Node> {
        const Op op = graph[id].op;
        if (isSum(op) || op == Op::Own || op == Op::Other)
            return findSlot(id);
        if (op == Op::Constant || graph.getScope(graph.getValue(id)) != Scope::Uniform)
            return {};
        Node node = {Op::Uniform};
        node.index = static_cast<int>(std::find(uniforms.begin(), uniforms.end(), id) - uniforms.begin());
        if (node.index == static_cast<int>(uniforms.size()))
            uniforms.push_back(id);
        return node;
    });
}

Operands Translator::finish() {
    operands.uniforms = listOperations(uniforms, [](int) { return std::nullopt; });
    return std::move(operands);
}

} // namespace DensityPlugin
