#include "Expression.h"
#include "Errors.h"
#include "lepton/Exception.h"
#include "lepton/Parser.h"
#include <algorithm>
#include <array>
#include <cctype>

namespace DensityPlugin {

using Lepton::Operation;

namespace {

/** Values are computed this many at a time, which spreads the cost of interpreting and stays in the cache. */
constexpr int BLOCK = 128;

void requireKnownSymbols(const Lepton::ExpressionTreeNode& node, const std::vector<std::string>& variables) {
    const std::string name = node.getOperation().getName();
    if (node.getOperation().getId() == Operation::VARIABLE &&
        std::find(variables.begin(), variables.end(), name) == variables.end()) {
        std::string known;
        for (const std::string& variable : variables)
            known += (known.empty() ? "" : ", ") + variable;
        throw Lepton::Exception("unknown symbol '" + name + "'; it may use " + known);
    }
    for (const auto& child : node.getChildren())
        requireKnownSymbols(child, variables);
}

// Lepton calls itself for each level of an expression, and writes out a definition wherever it is used.
constexpr int64_t MOST_PARENTHESES = 200;
constexpr int64_t MOST_LEVELS = 2000;
constexpr int64_t MOST_OPERATORS = 100'000;

/** Bounds on an expression's tree, with its definitions written out. */
struct TreeSize {
    int64_t levels = 0, operators = 0;
};

bool isInName(char c) {
    return std::string_view("+-*/^(),=").find(c) == std::string_view::npos && std::isspace(c & 0xff) == 0;
}

/** Measures one part of a text without calling itself. Each operator may add a level to its pair of parentheses. */
TreeSize measureTree(std::string_view part, const std::map<std::string_view, TreeSize>& definitions,
                     const std::string& role) {
    struct Parentheses {
        int64_t operators = 0, levelsInside = 0;
    };
    std::vector<Parentheses> open(1);
    const auto close = [&] {
        const int64_t levels = 1 + open.back().operators + open.back().levelsInside;
        open.pop_back();
        open.back().levelsInside = std::max(open.back().levelsInside, levels);
    };
    int64_t operators = 0;
    for (size_t at = 0; at < part.size(); at++) {
        const char c = part[at];
        if (isInName(c)) {
            const size_t length = std::find_if_not(part.begin() + at, part.end(), isInName) - part.begin() - at;
            if (const auto found = definitions.find(part.substr(at, length)); found != definitions.end()) {
                open.back().levelsInside = std::max(open.back().levelsInside, found->second.levels);
                operators += found->second.operators;
            }
            at += length - 1;
        } else if (c == '(') {
            if (static_cast<int64_t>(open.size()) > MOST_PARENTHESES)
                fail(role, " is nested too deeply: the limit is ", MOST_PARENTHESES, " parentheses inside each other");
            open.emplace_back();
            operators++;
        } else if (c == ')' && open.size() > 1) {
            close();
        } else if (std::isspace(c & 0xff) == 0) {
            open.back().operators++;
            operators++;
        }
    }
    while (open.size() > 1)
        close();
    return {open[0].operators + open[0].levelsInside, operators};
}

/** The text is "expression; name = definition; ...", in which each part may use the names after it. */
void requireWithinLimits(std::string_view text, const std::string& role) {
    std::map<std::string_view, TreeSize> definitions;
    for (bool isLast = false; !isLast;) {
        const size_t semicolon = text.rfind(';');
        isLast = semicolon == std::string_view::npos;
        const std::string_view part = isLast ? text : text.substr(semicolon + 1);
        const size_t equals = isLast ? std::string_view::npos : part.find('=');
        const TreeSize size = measureTree(part.substr(equals + 1), definitions, role);
        if (size.levels > MOST_LEVELS)
            fail(role, " is nested too deeply: it chains ", size.levels, " operations, and the limit is ", MOST_LEVELS);
        if (size.operators > MOST_OPERATORS)
            fail(role, " is too large: with its definitions written out it has more than the limit of ", MOST_OPERATORS,
                 " operations");
        const size_t first = std::find_if(part.begin(), part.end(), isInName) - part.begin();
        const size_t end = std::find_if_not(part.begin() + first, part.end(), isInName) - part.begin();
        definitions[part.substr(first, end - first)] = size;
        text = text.substr(0, semicolon);
    }
}

Lepton::ParsedExpression parse(const std::string& text, const std::vector<std::string>& variables,
                               const std::string& role) {
    requireWithinLimits(text, role);
    try {
        Lepton::ParsedExpression parsed = Lepton::Parser::parse(text);
        requireKnownSymbols(parsed.getRootNode(), variables);
        return parsed;
    } catch (const Lepton::Exception& error) {
        fail(role, " \"", text, "\" is not valid: ", error.what());
    }
}

/** Replaces the operation's first argument by its result. Further arguments follow at intervals of BLOCK. */
void apply(const Operation& operation, double* a, int count) {
    const double* b = a + BLOCK;
    const auto transform = [&](auto function) {
        for (int k = 0; k < count; k++)
            a[k] = function(k);
    };
    switch (operation.getId()) {
    case Operation::ADD:
        return transform([&](int k) { return a[k] + b[k]; });
    case Operation::SUBTRACT:
        return transform([&](int k) { return a[k] - b[k]; });
    case Operation::MULTIPLY:
        return transform([&](int k) { return a[k] * b[k]; });
    case Operation::DIVIDE:
        return transform([&](int k) { return a[k] / b[k]; });
    case Operation::SQUARE:
        return transform([&](int k) { return a[k] * a[k]; });
    case Operation::RECIPROCAL:
        return transform([&](int k) { return 1 / a[k]; });
    default:
        const std::map<std::string, double> noVariables;
        const int numArguments = operation.getNumArguments();
        std::array<double, 3> arguments{};
        return transform([&](int k) {
            for (int n = 0; n < numArguments; n++)
                arguments[n] = a[n * BLOCK + k];
            return operation.evaluate(arguments.data(), noVariables);
        });
    }
}

} // namespace

Expression::Expression(const std::string& text, const std::vector<std::string>& variables, const std::string& role)
    : Expression(parse(text, variables, role), variables) {}

Expression::Expression(const Lepton::ParsedExpression& expression, std::vector<std::string> variables)
    : parsed(std::make_shared<Lepton::ParsedExpression>(expression.optimize())), variables(std::move(variables)) {
    compile(parsed->getRootNode(), 1);
}

Expression Expression::differentiate(const std::string& variable) const {
    return {parsed->differentiate(variable), variables};
}

void Expression::compile(const Lepton::ExpressionTreeNode& node, int depth) {
    stackDepth = std::max(stackDepth, depth);
    for (const auto& child : node.getChildren())
        compile(child, depth++);
    const Operation& operation = node.getOperation();
    const auto place = std::find(variables.begin(), variables.end(), operation.getName()) - variables.begin();
    steps.push_back({&operation, operation.getId() == Operation::VARIABLE ? static_cast<int>(place) : -1});
}

void Expression::evaluate(const double* const* columns, int count, double* values) const {
    std::vector<double> stack(static_cast<size_t>(stackDepth + 1) * BLOCK);
    for (int first = 0; first < count; first += BLOCK) {
        const int size = std::min(BLOCK, count - first);
        double* top = stack.data();
        for (const Step& step : steps) {
            top -= static_cast<ptrdiff_t>(step.operation->getNumArguments()) * BLOCK;
            if (step.variable >= 0)
                std::copy_n(columns[step.variable] + first, size, top);
            else
                apply(*step.operation, top, size);
            top += BLOCK;
        }
        std::copy_n(stack.data(), size, values + first);
    }
}

Expression parseCustomMeasure(const std::string& text) {
    return {text, {"r"}, "the custom measure's expression"};
}

} // namespace DensityPlugin
