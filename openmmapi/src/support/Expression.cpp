#include "Expression.h"
#include "Errors.h"
#include "lepton/Exception.h"
#include "lepton/Parser.h"
#include <algorithm>
#include <array>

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

Lepton::ParsedExpression parse(const std::string& text, const std::vector<std::string>& variables,
                               const std::string& role) {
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
