#include "MeasureCode.h"
#include "density/Formulas.h"
#include "openmm/common/ExpressionUtilities.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

using Kind = Measure::Kind;

std::string defineMeasure(OpenMM::ComputeContext& context, const DensitySettings& settings) {
    const Kind kind = settings.measure.getKind();
    std::string term;
    std::string slope;
    if (kind == Kind::Custom) {
        const Expression f = parseCustomMeasure(settings.measure.getExpression());
        const std::string prelude = "const real r = sqrt(r2); ";
        term = prelude + generateCode(context, {{"result = ", f.getParsed()}}, {{"r", "r"}}, "real");
        slope = prelude +
                generateCode(context, {{"result = ", f.differentiate("r").getParsed()}}, {{"r", "r"}}, "real") +
                "result = r2 > 0 ? result / r : 0;";
    } else {
        const char* arguments = kind == Kind::Gaussian       ? "(r2, sharpness, c);"
                                : kind == Kind::Coordination ? "(r2, c);"
                                                             : "(r2);";
        term = "result = " + settings.measure.getName() + "Term" + arguments;
        slope = "result = " + settings.measure.getName() + "Slope" + arguments;
    }
    return defineIf(true, "COMPUTE_TERM", term) + defineIf(true, "COMPUTE_SLOPE", slope) +
           defineIf(true, "POWER_N", std::to_string(settings.numbers.n)) +
           defineIf(true, "POWER_M", std::to_string(settings.numbers.m)) +
           defineIf(kind == Kind::DistanceProduct, "IS_PRODUCT") + defineIf(kind == Kind::Gaussian, "IS_GAUSSIAN") +
           defineIf(kind == Kind::Custom, "IS_CUSTOM") + defineIf(std::isfinite(settings.range), "HAS_CUTOFF");
}

} // namespace

std::string generateCode(OpenMM::ComputeContext& context,
                         const std::map<std::string, Lepton::ParsedExpression>& expressions,
                         const std::map<std::string, std::string>& variables, const std::string& type) {
    std::string code = context.getExpressionUtilities().createExpressions(expressions, variables, {}, {}, "temp", type);
    std::replace(code.begin(), code.end(), '\n', ' ');
    return code;
}

void MeasureCode::configure(const DensitySettings& settings) {
    defines = defineMeasure(device.getContext(), settings);
    numbers = settings.numbers;
    if (wide)
        sharpnesses.assign(settings.sharpness);
    else
        sharpnesses.assign(std::vector<float>(settings.sharpness.begin(), settings.sharpness.end()));
}

Arguments MeasureCode::getArguments(bool inDouble) {
    if (inDouble)
        return Arguments(sharpnesses, Formulas<double>::loadConstants(numbers));
    return Arguments(sharpnesses, Formulas<float>::loadConstants(numbers));
}

} // namespace DensityPlugin
