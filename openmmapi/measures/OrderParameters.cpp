// Order parameters, written out as the text of a formula.

#include "Switch.h"
#include <charconv>

namespace DensityPlugin {

namespace {

using Measures::SwitchingFunction;

constexpr int LARGEST_DEGREE = 20;
/** How sharply the similarity to several templates follows the largest. */
constexpr int SHARPNESS = 100;
/** The default cutoff lies this many widths beyond the longest vector of a template. */
constexpr double WIDTHS_IN_CUTOFF = 3;

/** The shortest digits that give the same number. */
std::string toText(double number) {
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr};
}

std::string toText(std::string text) {
    return text;
}

template <class... Parts>
std::string concatenate(const Parts&... parts) {
    return (toText(parts) + ...);
}

/** What write(item) gives for each item, with a separator between. */
template <class Items, class Write>
std::string join(const Items& items, const char* separator, Write&& write) {
    std::string text;
    for (const auto& item : items)
        text += (text.empty() ? "" : separator) + write(item);
    return text;
}

std::string subtract(const std::string& name, double number) {
    return number == 0 ? name : concatenate("(", name, number > 0 ? "-" : "+", std::abs(number), ")");
}

/** (1 - t^end) / (1 - t^step), which as a polynomial has a value at t = 1. */
std::string writeGeometricSum(int step, int end) {
    std::string text = "(1";
    for (int power = step; power < end; power += step)
        text += concatenate("+t^", power);
    return text + ")";
}

std::string writeShape(const SwitchingFunction& f) {
    switch (f.shape) {
    case SwitchingFunction::RATIONAL:
        if (f.m == 2 * f.n)
            return concatenate("1/(1+t^", f.n, ")");
        return writeGeometricSum(std::gcd(f.n, f.m), f.n) + "/" + writeGeometricSum(std::gcd(f.n, f.m), f.m);
    case SwitchingFunction::EXP:
        return "exp(-t)";
    case SwitchingFunction::NORMAL:
        return "exp(-t^2/2)";
    case SwitchingFunction::SMAP:
        return concatenate("(1+", std::expm1(M_LN2 * f.n / f.m), "*t^", f.n, ")^(-", f.m, "/", f.n, ")");
    case SwitchingFunction::CUBIC:
        return "(t-1)^2*(1+2*t)";
    case SwitchingFunction::TANH:
        return "2/(1+exp(2*t))";
    case SwitchingFunction::COSINUS:
        return concatenate("cos(", M_PI / 2, "*t)^2");
    }
    __builtin_trap();
}

/** The definition of s, for r below the switch's range. */
std::string writeSwitch(const SwitchingFunction& f, const MeasureProperties& properties) {
    const double floor = properties.numbers.floor;
    const std::string shape = writeShape(f);
    return concatenate("s=", floor > 0 ? concatenate("(", shape, "-", floor, ")/(1-", floor, ")") : shape,
                       "; t=", f.d0 > 0 ? concatenate("max(r-", f.d0, ",0)") : "r", "/", f.r0);
}

/** The m-th derivative of Legendre's polynomial of degree l, up to a positive factor. */
double findLegendreDerivative(int l, int m, double z) {
    double last = 0, value = 1;
    for (int degree = m + 1; degree <= l; degree++)
        last = std::exchange(value, ((2 * degree - 1) * z * value - (degree + m - 1) * last) / (degree - m));
    return value;
}

/**
 * That polynomial in uz, scaled so that the squares of the 2l + 1 real harmonics add up to 1. It is a product over its
 * roots, since a sum of powers would lose digits in float.
 */
std::string writeLegendre(int l, int m) {
    const auto factorial = [](int n) { return std::tgamma(n + 1.0); };
    std::string text = toText(factorial(2 * l) / std::ldexp(factorial(l), l) *
                              std::sqrt((m > 0 ? 2 : 1) / (factorial(l - m) * factorial(l + m))));
    text += (l - m) % 2 == 0 ? "" : "*uz";
    constexpr int NUM_INTERVALS = 1024;
    const auto isPositive = [&](double z) { return findLegendreDerivative(l, m, z) > 0; };
    for (int k = 1; k < NUM_INTERVALS; k++) {
        double low = static_cast<double>(k) / NUM_INTERVALS, high = low + 1.0 / NUM_INTERVALS;
        if (isPositive(low) == isPositive(high))
            continue;
        for (double middle = (low + high) / 2; middle > low && middle < high; middle = (low + high) / 2)
            (isPositive(middle) == isPositive(low) ? low : high) = middle;
        text += concatenate("*(uz^2-", low * low, ")");
    }
    return text;
}

/** The definitions of the real harmonics Y0c, Y1c, Y1s and so on. c and s stand for the cosine and sine of m phi. */
std::string writeHarmonics(int l) {
    std::string text = "Y0c=" + writeLegendre(l, 0);
    for (int m = 1; m <= l; m++)
        text +=
            concatenate("; Y", m, "c=P", m, "*C", m, "; Y", m, "s=P", m, "*S", m, "; P", m, "=", writeLegendre(l, m));
    for (int m = l; m > 1; m--)
        text += concatenate("; C", m, "=C", m - 1, "*ux-S", m - 1, "*uy; S", m, "=S", m - 1, "*ux+C", m - 1, "*uy");
    return text + "; C1=ux; S1=uy; ux=dx*recip(r); uy=dy*recip(r); uz=dz*recip(r)";
}

} // namespace

Measure Measure::steinhardt(int l, const std::string& switchText, const std::string& kind) {
    if (l < 1 || l > LARGEST_DEGREE)
        fail("l must lie between 1 and ", LARGEST_DEGREE, ", got ", l);
    const MeasureProperties properties = Measures::Switch::derive(switch_(switchText));
    std::vector<std::string> components = {"0c"};
    for (int m = 1; m <= l; m++)
        components.insert(components.end(), {concatenate(m, "c"), concatenate(m, "s")});
    // Each component takes the place of # in the pattern.
    const auto forEach = [&](const char* separator, const std::string& pattern) {
        return join(components, separator, [&](const std::string& component) {
            std::string text;
            for (const char c : pattern)
                text += c == '#' ? component : std::string(1, c);
            return text;
        });
    };

    const std::string norm = "sqrt(" + forEach("+", "q#^2") + ")";
    std::string text;
    if (kind == "own")
        text = norm;
    else if (kind == "averaged")
        text = "sqrt(" + forEach("+", "a#^2") + ")/(1+n); " + forEach("; ", "a#=q#+sum(s*q#2)");
    else if (kind == "local")
        text = "w*sum(s*(" + forEach("+", "u#1*u#2") + ")); " + forEach("; ", "u#=v*q#") +
               "; v=select(norm,1/norm,0); norm=" + norm;
    else
        fail("kind must be 'own', 'averaged' or 'local', got '", kind, "'");
    text += "; " + forEach("; ", "q#=w*sum(s*Y#)") + "; w=select(n,1/n,0); n=sum(s); " +
            writeSwitch(Measures::Switch::parse(switchText), properties) + "; " + writeHarmonics(l);
    return formula(text, std::isfinite(properties.range) ? std::optional(properties.range) : std::nullopt);
}

Measure Measure::environmentSimilarity(const std::vector<std::vector<OpenMM::Vec3>>& templates, double sigma,
                                       std::optional<double> cutoff) {
    requirePositive("sigma", sigma);
    double longest = 0;
    const auto writeOverlap = [&](const OpenMM::Vec3& t) {
        if (!(t.dot(t) <= Limits::largestLength))
            fail("templates must be finite, got the vector ", t);
        longest = std::max(longest, std::sqrt(t.dot(t)));
        return "exp(-c*(" + subtract("dx", t[0]) + "^2+" + subtract("dy", t[1]) + "^2+" + subtract("dz", t[2]) + "^2))";
    };
    std::vector<std::string> names;
    std::string definitions;
    for (const std::vector<OpenMM::Vec3>& vectors : templates) {
        names.push_back(concatenate("k", names.size()));
        definitions += concatenate("; ", names.back(), "=sum(", join(vectors, "+", writeOverlap), ")/", vectors.size());
    }
    if (templates.empty() || std::any_of(templates.begin(), templates.end(), [](auto& each) { return each.empty(); }))
        fail("templates must have at least one template, and each at least one vector");

    std::string text = names[0];
    if (names.size() > 1) {
        for (size_t k = 1; k < names.size(); k++)
            text = concatenate("max(", text, ",", names[k], ")");
        const auto writeShare = [](const std::string& k) { return concatenate("exp(", SHARPNESS, "*(", k, "-top))"); };
        text = concatenate("top+log(", join(names, "+", writeShare), ")/", SHARPNESS, "; top=", text);
    }
    return formula(concatenate(text, definitions, "; c=1/(4*", sigma, "^2)"),
                   cutoff.value_or(longest + WIDTHS_IN_CUTOFF * sigma));
}

} // namespace DensityPlugin
