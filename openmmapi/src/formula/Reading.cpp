// The meaning of the names and calls in a text.

#include "Translator.h"
#include "support/Errors.h"
#include <algorithm>

namespace DensityPlugin {

using Lepton::ExpressionTreeNode;
using Lepton::Operation;

namespace {

/** OpenMM's functions of one argument that are no operations of their own. */
std::optional<Value> callDerived(const std::string& name, Value x) {
    if (name == "sec" || name == "csc" || name == "cot")
        return 1 / apply(name == "sec" ? Op::Cos : name == "csc" ? Op::Sin : Op::Tan, x);
    if (name == "square" || name == "cube" || name == "recip")
        return apply(Op::Pow, x, name == "square" ? 2 : name == "cube" ? 3 : -1);
    return name == "delta" ? std::optional(apply(Op::Select, x, 0, 1)) : std::nullopt;
}

std::optional<Op> findFunction(const std::string& name) {
    for (int k = static_cast<int>(Op::Select); k <= static_cast<int>(Op::Erfc); k++)
        if (name == getFunctionName(static_cast<Op>(k)))
            return static_cast<Op>(k);
    return {};
}

} // namespace

class Translator::Reading {
public:
    Reading(Translator& owner, const std::string& text, Language language, const std::string& role)
        : owner(owner), graph(owner.graph), language(language), role(role), statements(parseStatements(text, role)),
          states(statements.size()) {
        for (size_t k = 1; k < statements.size(); k++)
            definitions[statements[k].name].push_back(k);
    }

    Value readAll() {
        owner.places.try_emplace(0, statements[0].quote());
        const Term term = convert(statements[0].tree);
        if (language == Language::Term)
            return sum(term).value;
        requireNoPair(term);
        return term.value;
    }

private:
    /** A value, and the name in the present statement that makes it differ between atoms or pairs. */
    struct Term {
        Value value;
        std::string name;
    };

    struct State {
        bool isBegun = false;
        std::optional<Value> value;
    };

    template <class... Parts>
    [[noreturn]] void failAt(const std::string& name, const Parts&... parts) const {
        fail(role, " is not valid in ", statements[current].quote(name), ": ", parts...);
    }

    bool isFormula() const { return language == Language::Formula || language == Language::Term; }
    Scope getScope(const Term& term) const { return graph.getScope(term.value); }

    void requireNoPair(const Term& term) const {
        if (getScope(term) == Scope::Pair)
            failAt(term.name, "'", term.name, "' belongs to a pair, and has no value outside a sum");
    }

    /** What to do about an atom's value in a sum. */
    static std::string suggestSides(const std::string& name) {
        if (name == "sum" || name == "periodicdistance")
            return "give it a name, as in n=" + name + "(...), and write n1 for the particle's or n2 for the source's";
        return "write " + name + "1 for the particle's or " + name + "2 for the source's";
    }

    /** The name that the result of an operation has. */
    std::string join(const std::vector<Term>& terms) const {
        const auto find = [&](Scope scope) {
            return std::find_if(terms.begin(), terms.end(), [&](const Term& term) { return getScope(term) == scope; });
        };
        const auto pair = find(Scope::Pair), atom = find(Scope::Atom);
        if (pair != terms.end() && atom != terms.end())
            failAt(pair->name, "'", pair->name, "' belongs to a pair, and has no value outside a sum, while '",
                   atom->name, "' belongs to an atom; within a sum, ", suggestSides(atom->name));
        return pair != terms.end() ? pair->name : atom != terms.end() ? atom->name : "";
    }

    Term sum(const Term& term) {
        if (getScope(term) == Scope::Atom)
            failAt(term.name, "'", term.name, "' belongs to an atom, and a sum has two; ", suggestSides(term.name));
        const Value value = graph.addSum(Op::SumOverSources, term.value * owner.weight.value_or(1));
        owner.places[graph.getStage(value)] = statements[current].quote("sum");
        return {value * owner.weightUnit, "sum"};
    }

    Term periodicDistance(const std::vector<Term>& terms) {
        std::for_each(terms.begin(), terms.end(), [&](const Term& term) { requireNoPair(term); });
        const auto along = [&](int axis) { return terms[axis + 3].value - terms[axis].value; };
        Value square = 0;
        for (int axis = 0; axis < 3; axis++)
            square = square + apply(Op::Pow, graph.add(Op::NearestImage, {along(0), along(1), along(2)}, axis), 2);
        return {apply(Op::Sqrt, square), "periodicdistance"};
    }

    Term call(const std::string& name, const std::vector<Term>& terms) {
        const auto requireCount = [&](size_t count) {
            if (terms.size() != count)
                failAt(name, "'", name, "' takes ", count, count == 1 ? " argument" : " arguments", ", got ",
                       terms.size());
        };
        if (isFormula() && (name == "sum" || name == "periodicdistance")) {
            requireCount(name == "sum" ? 1 : 6);
            return name == "sum" ? sum(terms[0]) : periodicDistance(terms);
        }
        const std::string joined = join(terms);
        std::vector<Value> a(terms.size());
        std::transform(terms.begin(), terms.end(), a.begin(), [](const Term& term) { return term.value; });
        if (const TableFunction* table = owner.findTable(name)) {
            requireCount(table->countArguments());
            return {table->call(graph, a), joined};
        }
        a.resize(std::max<size_t>(a.size(), MOST_ARGUMENTS));
        if (const std::optional<Op> op = findFunction(name)) {
            requireCount(countArguments(*op));
            return {apply(*op, a[0], a[1], a[2]), joined};
        }
        if (const std::optional<Value> value = callDerived(name, a[0])) {
            requireCount(1);
            return {*value, joined};
        }
        if (owner.parameters != nullptr)
            failAt(name, "unknown function '", name, "'; there is no tabulated function of that name");
        return {owner.getGlobal(name) + a[0] + a[1] + a[2], joined};
    }

    std::optional<Value> findVariable(const std::string& name) {
        if (name == (language == Language::Energy ? "rho" : language == Language::Total ? "total" : ""))
            return graph.add(Op::Input);
        if (isFormula() && name == "r")
            return apply(Op::Sqrt, graph.add(Op::SquaredDistance));
        const bool isAxis = isFormula() && name.back() >= 'x' && name.back() <= 'z';
        if (isAxis && (name.size() == 1 || (name.size() == 2 && name[0] == 'd')))
            return graph.add(name.size() == 1 ? Op::Coordinate : Op::Separation, {}, name.back() - 'x');
        return {};
    }

    Value define(size_t index) {
        State& state = states[index];
        if (state.isBegun && !state.value)
            failAt(statements[index].name, "the definition of '", statements[index].name, "' is circular");
        if (!state.value) {
            state.isBegun = true;
            const size_t user = std::exchange(current, index);
            state.value = convert(statements[index].tree).value;
            current = user;
        }
        return *state.value;
    }

    /** As in OpenMM, the next definition hides all else. An earlier one serves if there is nothing else. */
    std::optional<Value> findName(const std::string& name) {
        const std::vector<size_t>& places = definitions[name];
        if (const auto next = std::upper_bound(places.begin(), places.end(), current); next != places.end())
            return define(*next);
        const std::optional<Value> variable = findVariable(name), parameter = owner.findParameter(name);
        if (variable && parameter)
            failAt(name, "'", name, "' is both a variable and a parameter; give the parameter another name");
        if (parameter && language == Language::Total && graph.getScope(*parameter) == Scope::Atom)
            failAt(name, "'", name, "' is a per-particle parameter, and the total belongs to no particle");
        if (variable || parameter)
            return variable ? variable : parameter;
        return places.empty() ? std::nullopt : std::optional(define(places.back()));
    }

    std::string listNames() const {
        std::string names = isFormula() ? "r, dx, dy, dz, x, y, z" : language == Language::Energy ? "rho" : "total";
        for (const auto& parameter : owner.parameters->globalParameters)
            names += ", " + parameter.first;
        for (const auto& parameter : owner.parameters->perParticleParameters)
            names += language == Language::Total ? "" : ", " + parameter.first;
        return language == Language::Number ? ""
                                            : "; it may use " + names + ", its definitions and any parameter given";
    }

    Value resolve(const std::string& name) {
        if (const std::optional<Value> value = findName(name))
            return *value;
        const std::string stem = name.substr(0, name.size() - 1);
        const bool hasSide = isFormula() && !stem.empty() && (name.back() == '1' || name.back() == '2');
        const std::optional<Value> value = hasSide && owner.parameters != nullptr ? findName(stem) : std::nullopt;
        if (value && graph.getScope(*value) == Scope::Pair)
            failAt(name, "'", stem, "' belongs to a pair, so there is no '", name, "' of one atom");
        if (value)
            return seenFrom(name.back() == '1' ? Op::Own : Op::Other, *value);
        if (owner.parameters != nullptr)
            failAt(name, "unknown symbol '", name, "'", listNames());
        return owner.getGlobal(name);
    }

    Term convert(const ExpressionTreeNode& node) {
        // A definition adds a level of its own to each operation.
        if (++depth > 2 * MOST_LEVELS + 1)
            fail(role, " is nested too deeply in ", statements[current].quote(), ": with its definitions it chains ",
                 "more than the limit of ", MOST_LEVELS, " operations");
        std::vector<Term> terms;
        for (const ExpressionTreeNode& child : node.getChildren())
            terms.push_back(convert(child));
        const Operation& operation = node.getOperation();
        const bool isName = operation.getId() == Operation::VARIABLE;
        Term term = isName ? readName(operation) : combine(operation, terms);
        depth--;
        return term;
    }

    Term readName(const Operation& operation) {
        Term term = {0, operation.getName()};
        term.value = resolve(term.name);
        return term;
    }

    /** It stays out of the recursion through thousands of definitions, which would keep its large frame for each. */
    [[gnu::noinline]] Term combine(const Operation& operation, const std::vector<Term>& terms) {
        switch (operation.getId()) {
        case Operation::CONSTANT:
            return {dynamic_cast<const Operation::Constant&>(operation).getValue(), ""};
        case Operation::CUSTOM:
            return call(operation.getName(), terms);
        case Operation::NEGATE:
            return {-terms[0].value, terms[0].name};
        default:
            constexpr std::array OPERATORS = {Op::Add, Op::Subtract, Op::Multiply, Op::Divide, Op::Pow};
            const std::string name = join(terms);
            return {apply(OPERATORS.at(operation.getId() - Operation::ADD), terms[0].value, terms[1].value), name};
        }
    }

    Translator& owner;
    Graph& graph;
    Language language;
    std::string role;
    std::vector<Statement> statements;
    std::vector<State> states;
    /** The statements that define each name. */
    std::map<std::string, std::vector<size_t>> definitions;
    size_t current = 0;
    int depth = 0;
};

Value Translator::read(const std::string& text, Language language, const std::string& role) {
    return Reading(*this, text, language, role).readAll();
}

Value Translator::read(const Measure& measure) {
    return measure.getKind() == Measure::Kind::Custom
               ? read(measure.getExpression(), Language::Term, "the custom measure's expression")
               : read(measure.getExpression(), Language::Formula, "the formula");
}

double evaluateNumber(const std::string& text, const std::string& role) {
    const Parameters none;
    return Translator(&none, 0).read(text, Language::Number, role).number;
}

} // namespace DensityPlugin
