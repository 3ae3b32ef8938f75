#include "Derivatives.h"
#include <algorithm>
#include <cmath>
#include <set>

namespace DensityPlugin {

namespace {

/** Knows which nodes change with the positions or with some leaves. */
class Activity {
public:
    Activity(Graph& graph, const std::vector<Value>& leaves) : graph(graph) {
        for (const Value& leaf : leaves)
            wanted.insert(leaf.id);
    }

    bool isActive(int id) {
        while (static_cast<int>(flags.size()) <= id)
            flags.push_back(decide(static_cast<int>(flags.size())));
        return id != NO_NODE && flags[id];
    }

private:
    bool decide(int id) const {
        const Node node = graph[id];
        const Op op = node.op;
        if (op == Op::Coordinate || op == Op::Separation || op == Op::SquaredDistance || wanted.count(id) != 0)
            return true;
        if (op == Op::Step || op == Op::Floor || op == Op::Ceil || op == Op::Cell || op == Op::Lookup ||
            (op == Op::Subtract && node.arguments[0] == node.arguments[1]))
            return false;
        return std::any_of(node.arguments + (op == Op::Select ? 1 : 0), node.arguments + MOST_ARGUMENTS,
                           [&](int argument) { return argument != NO_NODE && flags[argument]; });
    }

    Graph& graph;
    std::set<int> wanted;
    std::vector<bool> flags;
};

/** The derivative of a smooth function y of a and b with respect to argument k. */
Value findPartial(Op op, int k, Value a, Value b, Value y) {
    // clang-format off
    switch (op) {
    case Op::Add: return 1;
    case Op::Subtract: return k == 0 ? 1 : -1;
    case Op::Negate: return -1;
    case Op::Multiply: return k == 0 ? b : a;
    case Op::Divide: return k == 0 ? 1 / b : -(y * (1 / b));
    case Op::Abs: return 2 * apply(Op::Step, a) - 1;
    case Op::Sqrt: return 0.5 * (1 / y);
    case Op::Pow: return k == 0 ? b * apply(Op::Pow, a, b - 1) : apply(Op::Chain, y, apply(Op::Log, a));
    case Op::Exp: return y;
    case Op::Log: return 1 / a;
    case Op::Sin: return apply(Op::Cos, a);
    case Op::Cos: return -apply(Op::Sin, a);
    case Op::Tan: return 1 + y * y;
    case Op::Asin: return 1 / apply(Op::Sqrt, 1 - a * a);
    case Op::Acos: return -(1 / apply(Op::Sqrt, 1 - a * a));
    case Op::Atan: return 1 / (1 + a * a);
    case Op::Atan2: return apply(Op::Chain, k == 0 ? b : -a, 1 / (a * a + b * b));
    case Op::Sinh: return apply(Op::Cosh, a);
    case Op::Cosh: return apply(Op::Sinh, a);
    case Op::Tanh: return 1 - y * y;
    case Op::Erf: return M_2_SQRTPI * apply(Op::Exp, -(a * a));
    case Op::Erfc: return -M_2_SQRTPI * apply(Op::Exp, -(a * a));
    default: return std::nan("");
    }
    // clang-format on
}

/** The derivatives of a result with respect to the nodes below it, while they are handed down. */
class Sweep {
public:
    Sweep(Graph& graph, Activity& activity) : graph(graph), activity(activity) {}

    /**
     * A guarded adjoint stays 0 if it is, even through a function that has no slope. That is what keeps the branch that
     * select() did not take out of the force.
     */
    void add(Value node, Value amount, bool isGuarded) {
        if (amount.is(0) || !activity.isActive(node.id))
            return;
        Adjoint& adjoint = pending[node.id];
        adjoint = {adjoint.value + amount, adjoint.isGuarded || isGuarded};
    }

    /** Hands down the adjoints of the nodes that `isOpen`, last first, until only others are left. */
    void run(const std::function<bool(int)>& isOpen) {
        for (auto next = pending.begin(); next != pending.end();) {
            const auto [id, adjoint] = *next;
            if (isOpen(id)) {
                pending.erase(next);
                handDown(id, adjoint);
            }
            next = pending.upper_bound(id);
        }
    }

    Value get(Value node) const { return pending.count(node.id) != 0 ? pending.at(node.id).value : 0; }

    /** The nodes that have an adjoint and pass a test, with that adjoint, first first. */
    std::vector<std::pair<int, Value>> list(const std::function<bool(int)>& test) const {
        std::vector<std::pair<int, Value>> found;
        for (auto entry = pending.rbegin(); entry != pending.rend(); ++entry)
            if (test(entry->first))
                found.emplace_back(entry->first, entry->second.value);
        return found;
    }

private:
    struct Adjoint {
        Value value;
        bool isGuarded = false;
    };

    void handDown(int id, const Adjoint& adjoint) {
        const Node node = graph[id];
        const auto argument = [&](int k) { return graph.getValue(node.arguments[k]); };
        const auto branch = [&](Value condition, Value ifTrue, Value ifFalse) {
            add(ifTrue, apply(Op::Select, condition, adjoint.value, 0), true);
            add(ifFalse, apply(Op::Select, condition, 0, adjoint.value), true);
        };
        const Value a = argument(0), b = argument(1);
        if (node.op == Op::Select)
            return branch(a, b, argument(2));
        if (node.op == Op::Min || node.op == Op::Max)
            return branch(apply(Op::Step, a - b), node.op == Op::Min ? b : a, node.op == Op::Min ? a : b);
        if (node.op == Op::NearestImage)
            return add(argument(node.index), adjoint.value, adjoint.isGuarded);
        for (int k = 0; k < 2; k++) {
            if (!activity.isActive(node.arguments[k]))
                continue;
            const Value partial = findPartial(node.op, k, a, b, graph.getValue(id));
            const Value product = apply(adjoint.isGuarded ? Op::Chain : Op::Multiply, adjoint.value, partial);
            add(argument(k), partial.is(-1) ? -adjoint.value : product, adjoint.isGuarded);
        }
    }

    Graph& graph;
    Activity& activity;
    std::map<int, Adjoint, std::greater<>> pending;
};

bool isOperation(const Graph& graph, int id) {
    return graph[id].op > Op::SumOverParticles;
}

/** The way back through the stages of a formula. */
class Gradient {
public:
    Gradient(Graph& graph, Value value, const std::vector<Value>& globals, bool hasOneSet)
        : graph(graph), activity(graph, globals), numStages(graph.getStage(value)),
          sources(hasOneSet ? Side::Particles : Side::Sources) {
        for (const Side side : {Side::Particles, sources})
            sides.try_emplace(side, Atoms{Sweep(graph, activity), {}});
        sides.at(Side::Particles).sweep.add(value, graph.add(Op::Input), true);
        for (int stage = numStages; stage >= 0; stage--)
            goBack(stage);
    }

    std::map<Side, std::vector<Value>> collect(const std::vector<Value>& globals) {
        std::map<Side, std::vector<Value>> results;
        for (const auto& [side, atoms] : sides) {
            for (int axis = 0; axis < 3; axis++)
                results[side].push_back(atoms.force[axis] - atoms.sweep.get(graph.add(Op::Coordinate, {}, axis)));
            for (const Value& global : globals)
                results[side].push_back(atoms.sweep.get(global));
        }
        return results;
    }

private:
    struct Atoms {
        Sweep sweep;
        std::array<Value, 3> force;
    };
    /** Terms of sums, each with the adjoint of its sum. */
    using Terms = std::vector<std::pair<Value, Value>>;

    void goBack(int stage) {
        std::map<Side, Terms> terms;
        const auto isInStage = [&](int id) { return graph.getStage(graph.getValue(id)) == stage; };
        for (auto& [side, atoms] : sides) {
            atoms.sweep.run([&](int id) { return isInStage(id) && isOperation(graph, id); });
            // A sum of 0 pulls on nothing, even if what follows has no slope there.
            for (const auto& [id, adjoint] :
                 atoms.sweep.list([&](int n) { return isInStage(n) && isSum(graph[n].op); }))
                terms[side].emplace_back(graph.getValue(graph[id].arguments[0]),
                                         apply(Op::Select, graph.getValue(id), adjoint, apply(Op::Finite, adjoint)));
        }
        const int stageBack = 2 * numStages + 1 - stage;
        gather(sources, Op::SumOverSources, terms[sources], terms[sources], stageBack);
        if (sources == Side::Particles)
            return;
        gather(Side::Particles, Op::SumOverSources, terms[Side::Particles], {}, stageBack);
        gather(Side::Sources, Op::SumOverParticles, {}, terms[Side::Particles], stageBack);
    }

    /** Gives some rows what they get from the terms of their `own` sums, and from those of their columns' sums. */
    void gather(Side rows, Op sum, const Terms& own, const Terms& others, int stage) {
        Sweep pair(graph, activity);
        for (const auto& [term, adjoint] : own)
            pair.add(term, seenFrom(Op::Own, adjoint), false);
        for (const auto& [term, adjoint] : others)
            pair.add(graph.reverse(term), seenFrom(Op::Other, adjoint), false);
        const auto isOfPair = [&](int id) { return graph.getScope(graph.getValue(id)) == Scope::Pair; };
        pair.run([&](int id) { return isOfPair(id) && isOperation(graph, id); });

        Atoms& atoms = sides.at(rows);
        // Coincident atoms have no direction to be pulled in.
        const Value square = graph.add(Op::SquaredDistance);
        const Value radial = pair.get(square).is(0) ? 0 : apply(Op::Select, square, 2 * pair.get(square), 0);
        for (int axis = 0; axis < 3; axis++) {
            const Value separation = graph.add(Op::Separation, {}, axis);
            const Value pull = pair.get(separation) + (radial.is(0) ? 0 : radial * separation);
            atoms.force[axis] = atoms.force[axis] + graph.addSum(sum, pull, stage);
        }
        for (const auto& [id, adjoint] : pair.list([&](int n) { return graph[n].op == Op::Own; }))
            atoms.sweep.add(graph.getValue(graph[id].arguments[0]), graph.addSum(sum, adjoint, stage), true);
        // Each term must count once towards the derivative with respect to a global parameter.
        const double share = others.empty() ? 1 : 0.5;
        for (const auto& [id, adjoint] : pair.list([&](int n) { return !own.empty() && !isOfPair(n); }))
            atoms.sweep.add(graph.getValue(id), share * graph.addSum(sum, adjoint, stage), true);
    }

    Graph& graph;
    Activity activity;
    int numStages;
    Side sources;
    std::map<Side, Atoms> sides;
};

} // namespace

std::vector<Value> differentiate(Graph& graph, Value value, const std::vector<Value>& leaves) {
    Activity activity(graph, leaves);
    Sweep sweep(graph, activity);
    sweep.add(value, 1, true);
    sweep.run([&](int id) { return isOperation(graph, id); });
    std::vector<Value> derivatives(leaves.size());
    std::transform(leaves.begin(), leaves.end(), derivatives.begin(), [&](Value leaf) { return sweep.get(leaf); });
    return derivatives;
}

std::map<Side, std::vector<Value>> deriveGradient(Graph& graph, Value value, const std::vector<Value>& globals,
                                                  bool hasOneSet) {
    return Gradient(graph, value, globals, hasOneSet).collect(globals);
}

} // namespace DensityPlugin
