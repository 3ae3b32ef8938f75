// A measure as kernel source. Its formula is run once on Codes, and each operation that it makes becomes a statement.

#include "MeasureCode.h"
#include "MeasureList.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

/** FloatBounds are for differences of floats. Those of Points are exact, which allows this much lower a peak. */
constexpr double PEAK_DIVISOR = 16;

/** The Scalar of a formula in a kernel: the text of a number or of a variable. */
class Code {
public:
    Code(std::string text, std::string* statements) : text(std::move(text)), statements(statements) {}
    Code(double number) : text("((Scalar)" + writeNumber(number) + ")") {}

    /** An expression of some operands. It gets a variable of its own, unless they are all plain numbers. */
    static Code assign(const char* type, const std::string& expression, std::initializer_list<Code> operands) {
        for (const Code& operand : operands)
            if (std::string* statements = operand.statements) {
                const std::string name = "t" + std::to_string(std::count(statements->begin(), statements->end(), ';'));
                statements->append("const ")
                    .append(type)
                    .append(" ")
                    .append(name)
                    .append(" = ")
                    .append(expression)
                    .append("; ");
                return {name, statements};
            }
        return {"(" + expression + ")", nullptr};
    }

    std::string text;

private:
    std::string* statements = nullptr;
};

#define DENSITY_CODE_OPERATOR(type, symbol)                                                                            \
    Code operator symbol(const Code& a, const Code& b) {                                                               \
        return Code::assign(#type, a.text + " " #symbol " " + b.text, {a, b});                                         \
    }
DENSITY_CODE_OPERATOR(Scalar, +)
DENSITY_CODE_OPERATOR(Scalar, -)
DENSITY_CODE_OPERATOR(Scalar, *)
DENSITY_CODE_OPERATOR(Scalar, /)
DENSITY_CODE_OPERATOR(bool, <)
DENSITY_CODE_OPERATOR(bool, >)

#define DENSITY_CODE_FUNCTION(name)                                                                                    \
    Code name(const Code& x) {                                                                                         \
        return Code::assign("Scalar", #name "(" + x.text + ")", {x});                                                  \
    }
DENSITY_CODE_FUNCTION(sqrt)
DENSITY_CODE_FUNCTION(exp)
DENSITY_CODE_FUNCTION(expm1)
DENSITY_CODE_FUNCTION(log)
DENSITY_CODE_FUNCTION(log1p)
DENSITY_CODE_FUNCTION(sin)
DENSITY_CODE_FUNCTION(sinpi)

Code operator-(const Code& x) {
    return Code::assign("Scalar", "-" + x.text, {x});
}

Code pow(const Code& x, const Code& y) {
    return Code::assign("Scalar", "pow(" + x.text + ", " + y.text + ")", {x, y});
}

Code choose(const Code& condition, const Code& ifTrue, const Code& ifFalse) {
    return Code::assign("Scalar", condition.text + " ? " + ifTrue.text + " : " + ifFalse.text,
                        {condition, ifTrue, ifFalse});
}

/** Statements that set `result` to the term or the slope. */
std::string traceFormula(const DensitySettings& settings, bool isSlope) {
    std::string statements;
    const auto variable = [&](const char* name) { return Code(name, &statements); };
    const MeasureConstants<Code> c = {variable("c.threshold"), variable("c.d0"),      variable("c.inverseR0"),
                                      variable("c.floor"),     variable("c.stretch"), variable("c.exponent"),
                                      settings.numbers.form};
    const Code r2 = variable("r2");
    const Code coefficient = variable("coefficient");
    Code result = 0;
    visitFormula(settings.type.kind, [&](auto formula) {
        result = isSlope ? formula.slope(r2, coefficient, c) : formula.term(r2, coefficient, c);
        if (formula.HAS_CUTOFF && settings.fadesOut())
            result = choose(r2 < c.threshold, result, 0);
    });
    return statements + "result = " + result.text + ";";
}

/** They depend on the measure's form, and not on its other numbers. */
std::string defineMeasure(const DensitySettings& settings) {
    if (settings.isArea() || settings.program)
        return defineIf(true, "HAS_NO_TERM");
    return defineIf(true, "COMPUTE_TERM", traceFormula(settings, false)) +
           defineIf(true, "COMPUTE_SLOPE", traceFormula(settings, true)) +
           defineIf(settings.isProduct(), "IS_PRODUCT") + defineIf(settings.type.isLogProduct(), "IS_LOGARITHM") +
           defineIf(settings.type.reduction == Reduction::Union, "IS_UNION") +
           defineIf(settings.type.usesRadii, "HAS_WIDTHS") + defineIf(settings.isWeighted, "HAS_WEIGHTS") +
           defineIf(std::isfinite(settings.range), "HAS_CUTOFF") + defineIf(settings.jumpsAtCutoff, "JUMPS_AT_CUTOFF");
}

} // namespace

void MeasureCode::configure(const DensitySettings& settings) {
    defines = defineMeasure(settings);
    numbers = settings.numbers;
    leastPeak = wide ? 0 : settings.bounds.leastPeak / PEAK_DIVISOR;
    if (wide)
        coefficients.assign(settings.coefficients);
    else
        coefficients.assign(std::vector<float>(settings.coefficients.begin(), settings.coefficients.end()));
}

Arguments MeasureCode::getArguments(bool inDouble) {
    return inDouble ? Arguments(coefficients, numbers) : Arguments(coefficients, numbers.as<float>());
}

} // namespace DensityPlugin
