#pragma once

#include "lepton/Operation.h"
#include "lepton/ParsedExpression.h"
#include <memory>
#include <vector>

namespace DensityPlugin {

/** A user's OpenMM expression, checked against the names it may use, and evaluated on arrays. Safe across threads. */
class Expression {
public:
    /** `role` says in error messages what the text is for. */
    Expression(const std::string& text, const std::vector<std::string>& variables, const std::string& role);

    Expression differentiate(const std::string& variable) const;
    const Lepton::ParsedExpression& getParsed() const { return *parsed; }
    /** Writes `count` values. columns[v] holds `count` values of variable v. */
    void evaluate(const double* const* columns, int count, double* values) const;

private:
    /** One operation of the expression in postfix order. It reads and writes a stack of columns. */
    struct Step {
        const Lepton::Operation* operation;
        int variable;
    };

    Expression(const Lepton::ParsedExpression& expression, std::vector<std::string> variables);
    void compile(const Lepton::ExpressionTreeNode& node, int depth);

    std::shared_ptr<const Lepton::ParsedExpression> parsed;
    std::vector<std::string> variables;
    std::vector<Step> steps;
    int stackDepth = 0;
};

/** The expression of a custom measure, in the one variable r. */
Expression parseCustomMeasure(const std::string& text);

} // namespace DensityPlugin
