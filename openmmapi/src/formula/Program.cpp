#include "Program.h"
#include <algorithm>
#include <set>

namespace DensityPlugin {

namespace {

/** Cuts a Graph into steps. A node has a slot for each side whose atoms need it, if it is a sum or a pair reads it. */
class Scheduler {
public:
    Scheduler(Translator& translator, bool hasOneSet, int numStages)
        : translator(translator), graph(translator.graph), hasOneSet(hasOneSet), numStages(numStages) {}

    /** The steps that give each side's results, after those of earlier calls. */
    std::vector<Step> schedule(const std::map<Side, std::vector<Value>>& results, Step::Yield yield) {
        Passes passes;
        for (const auto& [side, values] : results)
            for (const Value& value : values)
                require(side, graph.getId(value), passes);
        // A pass needs only sums of earlier stages, so going back through the map meets all that are added.
        for (auto pass = passes.rbegin(); pass != passes.rend(); ++pass)
            for (const auto& [side, id] : listShared(pass->first, pass->second))
                require(side, id, passes);

        steps.clear();
        for (const auto& [pass, sums] : passes)
            addPass(pass, sums);
        for (const auto& [side, values] : results) {
            if (yield == Step::Yield::Values && isSum(graph[graph.getId(values[0])].op))
                steps.back().yield = yield;
            else if (yield == Step::Yield::Values || !std::all_of(values.begin(), values.end(), isZero))
                addStep(side, {}, values, yield, 0);
        }
        return steps;
    }

    int numSlots = 0;

private:
    /** The stage, the rows and the columns of a pass over pairs. */
    using Pass = std::tuple<int, Side, Side>;
    using Passes = std::map<Pass, std::set<int>>;

    static bool isZero(Value value) { return value.is(0); }
    Side findOwner(Side side) const { return hasOneSet ? Side::Particles : side; }

    /** Notes the sums that an atom's value is made of, unless they are known. */
    void require(Side side, int root, Passes& passes) const {
        for (const int id : graph.listBelow({root}, [&](int each) { return isSum(graph[each].op); })) {
            const Node node = graph[id];
            if (isSum(node.op) && slots.count({side, id}) == 0)
                passes[{node.index, side, node.op == Op::SumOverSources ? Side::Sources : Side::Particles}].insert(id);
        }
    }

    std::vector<int> listTerms(const std::set<int>& sums) const {
        std::vector<int> terms(sums.size());
        std::transform(sums.begin(), sums.end(), terms.begin(), [&](int id) { return graph[id].arguments[0]; });
        return terms;
    }

    /** The values of atoms that the terms of a pass read. */
    std::set<std::pair<Side, int>> listShared(const Pass& pass, const std::set<int>& sums) const {
        const auto isShared = [&](int id) { return graph[id].op == Op::Own || graph[id].op == Op::Other; };
        std::set<std::pair<Side, int>> shared;
        for (const int id : graph.listBelow(listTerms(sums), isShared))
            if (const Node node = graph[id]; isShared(id))
                shared.emplace(findOwner(node.op == Op::Own ? std::get<1>(pass) : std::get<2>(pass)),
                               node.arguments[0]);
        return shared;
    }

    void addPass(const Pass& pass, const std::set<int>& sums) {
        const auto [stage, rows, columns] = pass;
        std::map<Side, std::vector<int>> missing;
        for (const auto& [side, id] : listShared(pass, sums))
            if (slots.count({side, id}) == 0)
                missing[side].push_back(id);
        for (const auto& [side, ids] : missing)
            store(side, {}, ids, ids, stage);
        store(rows, columns, {sums.begin(), sums.end()}, listTerms(sums), stage);
    }

    /** Adds a step whose outputs become the slots of some nodes. */
    void store(Side rows, std::optional<Side> columns, const std::vector<int>& nodes, const std::vector<int>& outputs,
               int stage) {
        std::vector<Value> values(outputs.size());
        std::transform(outputs.begin(), outputs.end(), values.begin(), [&](int id) { return graph.getValue(id); });
        addStep(rows, columns, values, Step::Yield::Slots, stage);
        for (size_t k = 0; k < nodes.size(); k++)
            slots[{rows, nodes[k]}] = steps.back().firstSlot + static_cast<int>(k);
    }

    void addStep(Side rows, std::optional<Side> columns, const std::vector<Value>& outputs, Step::Yield yield,
                 int stage) {
        const auto findSlot = [&](int id) {
            const Node node = graph[id];
            Node leaf = {node.op == Op::Other ? Op::Other : Op::Own};
            const Side side = findOwner(node.op == Op::Other ? *columns : rows);
            leaf.index = slots.at({side, isSum(node.op) ? id : node.arguments[0]});
            return leaf;
        };
        const std::string place = translator.quoteStage(stage > numStages ? 2 * numStages + 1 - stage : stage);
        steps.push_back({rows, columns, translator.makeRoutine(outputs, findSlot), numSlots, yield, place});
        constexpr int ALIGNMENT = Program::SLOT_ALIGNMENT;
        numSlots += (steps.back().countOutputs() + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }

    Translator& translator;
    Graph& graph;
    bool hasOneSet;
    int numStages;
    std::map<std::pair<Side, int>, int> slots;
    std::vector<Step> steps;
};

} // namespace

Program::Program(Translator& translator, Value value, bool hasOneSet,
                 const std::optional<std::vector<std::string>>& derivatives) {
    Scheduler scheduler(translator, hasOneSet, translator.graph.getStage(value));
    forward = scheduler.schedule({{Side::Particles, {value}}}, Step::Yield::Values);
    if (derivatives) {
        std::vector<Value> globals;
        for (const std::string& name : *derivatives)
            globals.push_back(translator.getGlobal(name));
        backward =
            scheduler.schedule(deriveGradient(translator.graph, value, globals, hasOneSet), Step::Yield::Gradient);
    }
    numSlots = scheduler.numSlots;
    operands = translator.finish();
}

bool Program::reads(Op leaf, std::optional<Side> rows) const {
    return std::any_of(forward.begin(), forward.end(), [&](const Step& step) {
        const std::vector<Node>& code = step.routine.code;
        return rows.value_or(step.rows) == step.rows &&
               std::any_of(code.begin(), code.end(), [&](const Node& node) { return node.op == leaf; });
    });
}

bool Program::hasPairs() const {
    return std::any_of(forward.begin(), forward.end(), [](const Step& step) { return step.columns.has_value(); });
}

} // namespace DensityPlugin
