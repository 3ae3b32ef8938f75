#pragma once

#include "Operations.h"
#include <cstdint>
#include <functional>
#include <map>
#include <tuple>
#include <vector>

namespace DensityPlugin {

class Graph;

/** What a value may differ between. */
enum class Scope { Uniform, Atom, Pair };

/** A node of a Graph, or a number that becomes one when it meets such a node. Arithmetic on Values adds nodes. */
struct Value {
    Value(double number = 0) : number(number) {} // NOLINT(google-explicit-constructor)
    Value(Graph& graph, int id) : graph(&graph), id(id) {}

    bool is(double other) const { return graph == nullptr && number == other; }

    Graph* graph = nullptr;
    int id = NO_NODE;
    double number = 0;
};

/**
 * Expressions in which equal parts are one node. A node's arguments have lower numbers than itself.
 *
 * Signs are moved outwards, so that a function of a pair and that of the reversed pair share what is even or odd.
 */
class Graph {
public:
    Graph() = default;
    Graph(const Graph&) = delete;
    Graph& operator=(const Graph&) = delete;
    ~Graph() = default;

    /** Adds a node as it is, unless there is one like it. */
    Value add(Op op, std::initializer_list<Value> arguments = {}, int index = 0, double number = 0);
    /** The sum of a term over an atom's pairs. By default it comes in the first stage that has all that it needs. */
    Value addSum(Op op, Value term, int stage = 0);

    int size() const { return static_cast<int>(nodes.size()); }
    int getId(Value value);
    /** A Constant is given as its number. */
    Value getValue(int id);
    Node operator[](int id) const { return nodes[id].node; }
    Scope getScope(Value value) const { return value.graph != nullptr ? nodes[value.id].scope : Scope::Uniform; }
    /** The last stage of the sums that a value depends on, or 0. */
    int getStage(Value value) const { return value.graph != nullptr ? nodes[value.id].stage : 0; }

    /** The nodes that the roots depend on, each after its arguments. It does not look below those that `isLeaf`. */
    std::vector<int> listBelow(const std::vector<int>& roots, const std::function<bool(int)>& isLeaf) const;
    /** A term as the pair's column sees it: with the separation reversed, and Own and Other exchanged. */
    Value reverse(Value term);

private:
    struct Entry {
        Node node;
        Scope scope;
        int stage;
    };

    std::vector<Entry> nodes;
    std::map<std::tuple<Op, int, int, int, int, uint64_t>, int> ids;
    std::map<int, Value> reversed;
};

inline bool isSum(Op op) {
    return op == Op::SumOverSources || op == Op::SumOverParticles;
}

/** An operation from Add on, simplified where that changes no more than rounding. */
Value apply(Op op, Value a, Value b = 0, Value c = 0);
/** Own or Other. */
Value seenFrom(Op side, Value value);

inline Value operator+(Value a, Value b) {
    return apply(Op::Add, a, b);
}
inline Value operator-(Value a, Value b) {
    return apply(Op::Subtract, a, b);
}
inline Value operator*(Value a, Value b) {
    return apply(Op::Multiply, a, b);
}
inline Value operator/(Value a, Value b) {
    return apply(Op::Divide, a, b);
}
inline Value operator-(Value a) {
    return apply(Op::Negate, a);
}

} // namespace DensityPlugin
