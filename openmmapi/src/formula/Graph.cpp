#include "Graph.h"
#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

namespace DensityPlugin {

namespace {

/** Whole powers up to this are multiplied out. */
constexpr double LARGEST_WHOLE_POWER = 1024;

bool isOp(Value value, Op op) {
    return value.graph != nullptr && (*value.graph)[value.id].op == op;
}

Value getArgument(Value value, int k = 0) {
    return value.graph->getValue((*value.graph)[value.id].arguments[k]);
}

Value raise(Value base, int power) {
    if (power <= 1)
        return power < 0 ? 1 / raise(base, -power) : power == 0 ? 1 : base;
    const Value even = raise(base * base, power / 2);
    return power % 2 == 0 ? even : even * base;
}

/** The square of r or of a multiple of it, for which no root need be taken. */
std::optional<Value> squareDistance(Value value) {
    if (isOp(value, Op::Sqrt) && isOp(getArgument(value), Op::SquaredDistance))
        return getArgument(value);
    for (int k = 0; k < 2 && isOp(value, Op::Multiply); k++) {
        const Value factor = getArgument(value, 1 - k);
        if (value.graph->getScope(factor) == Scope::Uniform && isOp(getArgument(value, k), Op::Sqrt))
            if (const std::optional<Value> square = squareDistance(getArgument(value, k)))
                return *square * (factor * factor);
    }
    return {};
}

std::optional<Value> simplifyProduct(Graph& graph, Op op, Value a, Value b) {
    if (isOp(a, Op::Negate))
        return -apply(op, -a, b);
    if (isOp(b, Op::Negate))
        return -apply(op, a, -b);
    if (op == Op::Divide) {
        const bool dividesByUniform = graph.getScope(b) == Scope::Uniform && graph.getScope(a) != Scope::Uniform;
        return dividesByUniform ? std::optional(a * (1 / b)) : std::nullopt;
    }
    if (a.is(1) || b.is(1))
        return a.is(1) ? b : a;
    if (op == Op::Chain && (a.is(0) || b.is(0)))
        return 0;
    if (op == Op::Chain && (a.graph == nullptr || b.graph == nullptr))
        return a * b;
    return a.id == b.id ? squareDistance(a) : std::nullopt;
}

std::optional<Value> simplify(Graph& graph, Op op, Value a, Value b, Value c) {
    switch (op) {
    case Op::Negate:
        return isOp(a, Op::Negate) ? std::optional(getArgument(a)) : std::nullopt;
    case Op::Add:
    case Op::Subtract: {
        const Op opposite = op == Op::Add ? Op::Subtract : Op::Add;
        if (a.is(0) || b.is(0))
            return b.is(0) ? a : op == Op::Add ? b : -b;
        if (isOp(b, Op::Negate))
            return apply(opposite, a, -b);
        return isOp(a, Op::Negate) ? std::optional(-apply(opposite, -a, b)) : std::nullopt;
    }
    case Op::Multiply:
    case Op::Divide:
    case Op::Chain:
        return simplifyProduct(graph, op, a, b);
    case Op::Pow:
        if (b.graph == nullptr && b.number == std::floor(b.number) && std::abs(b.number) <= LARGEST_WHOLE_POWER)
            return raise(a, static_cast<int>(b.number));
        return b.is(0.5) ? std::optional(apply(Op::Sqrt, a)) : std::nullopt;
    case Op::Select:
        return a.graph == nullptr ? std::optional(a.is(0) ? c : b) : std::nullopt;
    default:
        return {};
    }
}

} // namespace

Value Graph::add(Op op, std::initializer_list<Value> arguments, int index, double number) {
    Entry entry = {{op}, Scope::Uniform, 0};
    Node& node = entry.node;
    node.index = index;
    node.number = number;
    int count = 0;
    for (const Value& argument : arguments) {
        node.arguments[count++] = getId(argument);
        entry.scope = std::max(entry.scope, getScope(argument));
        entry.stage = std::max(entry.stage, getStage(argument));
    }
    if ((op == Op::Add || op == Op::Multiply || op == Op::Chain) && node.arguments[0] > node.arguments[1])
        std::swap(node.arguments[0], node.arguments[1]);
    if (op == Op::Separation || op == Op::SquaredDistance || op == Op::Own || op == Op::Other)
        entry.scope = Scope::Pair;
    else if (op == Op::Parameter || op == Op::Coordinate || op == Op::Input || op == Op::NearestImage || isSum(op))
        entry.scope = Scope::Atom;
    if (isSum(op))
        entry.stage = index;

    uint64_t bits = 0;
    std::memcpy(&bits, &number, sizeof(bits));
    const auto [place, isNew] =
        ids.try_emplace({op, node.arguments[0], node.arguments[1], node.arguments[2], index, bits}, size());
    if (isNew)
        nodes.push_back(entry);
    return {*this, place->second};
}

Value Graph::addSum(Op op, Value term, int stage) {
    return term.is(0) ? term : add(op, {term}, std::max(stage, getStage(term) + 1));
}

int Graph::getId(Value value) {
    return value.graph != nullptr ? value.id : add(Op::Constant, {}, 0, value.number).id;
}

Value Graph::getValue(int id) {
    if (id == NO_NODE)
        return 0;
    return nodes[id].node.op == Op::Constant ? Value(nodes[id].node.number) : Value(*this, id);
}

std::vector<int> Graph::listBelow(const std::vector<int>& roots, const std::function<bool(int)>& isLeaf) const {
    std::vector<int> list;
    std::vector<bool> isSeen(nodes.size());
    // Each node on the way down, with how many of its arguments have been visited.
    std::vector<std::pair<int, int>> path;
    const auto visit = [&](int id) {
        if (id != NO_NODE && !isSeen[id]) {
            isSeen[id] = true;
            path.emplace_back(id, isLeaf(id) ? MOST_ARGUMENTS : 0);
        }
    };
    for (const int root : roots)
        for (visit(root); !path.empty();) {
            auto& [id, numVisited] = path.back();
            if (numVisited < MOST_ARGUMENTS) {
                visit(nodes[id].node.arguments[numVisited++]);
            } else {
                list.push_back(id);
                path.pop_back();
            }
        }
    return list;
}

Value Graph::reverse(Value term) {
    const auto find = [&](int id) { return reversed.count(id) != 0 ? reversed[id] : getValue(id); };
    const auto isDone = [&](int id) { return nodes[id].scope != Scope::Pair || reversed.count(id) != 0; };
    for (const int id : listBelow({getId(term)}, isDone)) {
        if (isDone(id))
            continue;
        const Node node = nodes[id].node;
        const Value a = find(node.arguments[0]);
        if (node.op == Op::Separation || node.op == Op::SquaredDistance)
            reversed[id] = node.op == Op::Separation ? -getValue(id) : getValue(id);
        else if (node.op == Op::Own || node.op == Op::Other)
            reversed[id] = seenFrom(node.op == Op::Own ? Op::Other : Op::Own, a);
        else if (node.op == Op::Cell || node.op == Op::Lookup)
            reversed[id] = add(node.op, {a}, node.index, node.number);
        else
            reversed[id] = apply(node.op, a, find(node.arguments[1]), find(node.arguments[2]));
    }
    return find(getId(term));
}

Value apply(Op op, Value a, Value b, Value c) {
    Graph* graph = a.graph != nullptr ? a.graph : b.graph != nullptr ? b.graph : c.graph;
    if (graph == nullptr)
        return compute(op, a.number, b.number, c.number);
    if (const std::optional<Value> simpler = simplify(*graph, op, a, b, c))
        return *simpler;
    const int count = countArguments(op);
    return count == 1 ? graph->add(op, {a}) : count == 2 ? graph->add(op, {a, b}) : graph->add(op, {a, b, c});
}

Value seenFrom(Op side, Value value) {
    const bool isUniform = value.graph == nullptr || value.graph->getScope(value) == Scope::Uniform;
    return isUniform ? value : value.graph->add(side, {value});
}

} // namespace DensityPlugin
