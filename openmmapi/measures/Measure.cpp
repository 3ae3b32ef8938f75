#include "openmmdensity/Measure.h"
#include "support/Expression.h"
#include "support/Require.h"
#include <cmath>

namespace DensityPlugin {

namespace {
constexpr int LARGEST_POWER = 64;
} // namespace

Measure::Measure(Kind kind, std::vector<std::pair<std::string, double>> parameters, std::string expression)
    : kind(kind), parameters(std::move(parameters)), expression(std::move(expression)) {}

Measure Measure::distanceProduct(double lengthUnit) {
    requirePositive("lengthUnit", lengthUnit);
    return {Kind::DistanceProduct, {{"lengthUnit", lengthUnit}}};
}

Measure Measure::distanceSum() {
    return {Kind::DistanceSum, {}};
}

Measure Measure::inverseSquare() {
    return {Kind::InverseSquare, {}};
}

Measure Measure::coordination(double r0, int n, int m, double d0, std::optional<double> cutoff) {
    requirePositive("r0", r0);
    if (n < 1 || m <= n || m > LARGEST_POWER)
        fail("n and m must satisfy 0 < n < m <= ", LARGEST_POWER, ", got n = ", n, " and m = ", m);
    if (!(d0 >= 0 && d0 <= Limits::largestLength))
        fail("d0 must be finite and not negative, got ", d0);
    Measure measure(Kind::Coordination, {{"r0", r0}, {"n", n}, {"m", m}, {"d0", d0}});
    if (cutoff) {
        requirePositive("cutoff", *cutoff);
        if (*cutoff <= d0)
            fail("cutoff must be greater than d0 = ", d0, ", got ", *cutoff);
        measure.parameters.emplace_back("cutoff", *cutoff);
    }
    return measure;
}

Measure Measure::gaussian(double sigma, double exponent) {
    requirePositive("sigma", sigma);
    requirePositive("exponent", exponent);
    return {Kind::Gaussian, {{"sigma", sigma}, {"exponent", exponent}}};
}

Measure Measure::custom(const std::string& expression, std::optional<double> cutoff) {
    parseCustomMeasure(expression);
    Measure measure(Kind::Custom, {}, expression);
    if (cutoff) {
        requirePositive("cutoff", *cutoff);
        measure.parameters.emplace_back("cutoff", *cutoff);
    }
    return measure;
}

std::string Measure::getName() const {
    switch (kind) {
    case Kind::DistanceProduct:
        return "distanceProduct";
    case Kind::DistanceSum:
        return "distanceSum";
    case Kind::InverseSquare:
        return "inverseSquare";
    case Kind::Coordination:
        return "coordination";
    case Kind::Gaussian:
        return "gaussian";
    default:
        return "custom";
    }
}

std::optional<double> Measure::findParameter(const std::string& name) const {
    for (const auto& [key, value] : parameters)
        if (key == name)
            return value;
    return {};
}

double Measure::getRange(double radius) const {
    const auto get = [this](const char* name) { return *findParameter(name); };
    if (const auto cutoff = findParameter("cutoff"))
        return *cutoff;
    if (kind == Kind::Coordination)
        return get("d0") + get("r0") * std::pow(10.0, 5 / (get("m") - get("n")));
    if (kind == Kind::Gaussian)
        return get("sigma") * radius * std::pow(-std::log(SMALLEST_GAUSSIAN_TERM), 0.5 / get("exponent"));
    return std::numeric_limits<double>::infinity();
}

bool Measure::operator==(const Measure& other) const {
    return kind == other.kind && parameters == other.parameters && expression == other.expression;
}

} // namespace DensityPlugin
