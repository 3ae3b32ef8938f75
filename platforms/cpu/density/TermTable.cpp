#include "TermTable.h"
#include "MeasureList.h"
#include <algorithm>
#include <array>

namespace DensityPlugin {

namespace {

/** Relative to the largest term in a piece. Rounding the distance to float changes a term by about as much. */
constexpr double TOLERANCE = 2e-6;
/** Relative to FloatBounds::leastPeak. Thousands of errors of this size are lost in any sum that float may give. */
constexpr double NEGLIGIBLE = 1e-8;
/** Smaller ones would lead to denormal numbers, which are slow. */
constexpr double SMALLEST_COEFFICIENT = 1e-30;
/** The error has a peak between each two nodes, and each peak gets about four of these. */
constexpr int CHECKS_PER_PIECE = 20;

using Polynomial = std::array<double, TermTable::MOST_POWERS>;

/** The polynomial that agrees with f at Chebyshev's nodes between -1/2 and 1/2, from Newton's divided differences. */
template <class Function>
Polynomial interpolate(const Function& f, int degree) {
    Polynomial nodes{}, differences{}, powers{};
    for (int k = 0; k <= degree; k++) {
        nodes[k] = std::cos(M_PI * (k + 0.5) / (degree + 1)) / 2;
        differences[k] = f(nodes[k]);
    }
    for (int order = 1; order <= degree; order++)
        for (int k = degree; k >= order; k--)
            differences[k] = (differences[k] - differences[k - 1]) / (nodes[k] - nodes[k - order]);
    for (int k = degree; k >= 0; k--)
        for (int power = degree; power >= 0; power--)
            powers[power] = (power > 0 ? powers[power - 1] : differences[k]) - nodes[k] * powers[power];
    return powers;
}

} // namespace

std::optional<TermTable> tabulateTerm(const DensitySettings& settings, TableShape shape) {
    if (!settings.isCostly || !std::isfinite(settings.range))
        return {};
    const MeasureNumbers& c = settings.numbers;
    TermTable table{};
    for (int piece = 0; piece < shape.numPieces; piece++) {
        const auto findTerm = [&](double x) {
            const double r = c.d0 + (settings.range - c.d0) * (piece + 0.5 + x) / shape.numPieces;
            double term = 0;
            visitFormula(settings.type.kind, [&](auto formula) { term = formula.term(r * r, 0.0, c); });
            return term;
        };
        const Polynomial powers = interpolate(findTerm, shape.degree);
        const auto coefficient = [&](int power) -> float& {
            return table.coefficients[piece * shape.pieceStride + power * shape.powerStride];
        };
        for (int power = 0; power <= shape.degree; power++)
            coefficient(power) = std::abs(powers[power]) > SMALLEST_COEFFICIENT ? static_cast<float>(powers[power]) : 0;

        const double allowed = TOLERANCE * std::max(std::abs(findTerm(-0.5)), std::abs(findTerm(0.5))) +
                               NEGLIGIBLE * settings.bounds.leastPeak;
        for (int check = 0; check <= CHECKS_PER_PIECE; check++) {
            const double x = std::cos(M_PI * check / CHECKS_PER_PIECE) / 2;
            double sum = 0;
            for (int power = shape.degree; power >= 0; power--)
                sum = sum * x + coefficient(power);
            if (!(std::abs(sum - findTerm(x)) <= allowed))
                return {};
        }
    }
    return table;
}

} // namespace DensityPlugin
