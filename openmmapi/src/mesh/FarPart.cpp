#include "FarPart.h"
#include <cmath>

namespace DensityPlugin {

namespace {

/**
 * The Taylor polynomial leaves a jump in the fifth derivative at the cutoff, which is the mesh's main error. These
 * multiples of the jump, added to the coefficients of s - 1 and its third and fourth powers, round it off on the scale
 * of one step. They were fitted to the mesh's error, which they cut to a third.
 */
constexpr double ROUNDING_OF_FIRST = -4, ROUNDING_OF_THIRD = -8, ROUNDING_OF_FOURTH = 2;
/** The largest error of a pair, in units of the jump over reach^5. tests/cpp/TestMesh.cpp measures it. */
constexpr double ERROR_OF_LONG_REACH = 1.4, ERROR_OF_SHORT_REACH = 2.3, SHORTEST_LONG_REACH = 3;

} // namespace

FarPart::FarPart(int power, double reach) : power(power), reach(reach) {
    const double exponent = power / 2.0;
    coefficients[0] = power == 0 ? 0 : 1;
    double next = power == 0 ? 0.5 : exponent;
    for (int k = 1; k <= FAR_DEGREE; k++) {
        coefficients[k] = next;
        next *= (exponent - k) / (k + 1);
    }
    const double jump = next;
    const double stepSquare = 1 / (reach * reach);
    coefficients[1] += ROUNDING_OF_FIRST * jump * stepSquare * stepSquare;
    coefficients[3] += ROUNDING_OF_THIRD * jump * stepSquare;
    coefficients[4] += ROUNDING_OF_FOURTH * jump * stepSquare;
    pairError = (reach < SHORTEST_LONG_REACH ? ERROR_OF_SHORT_REACH : ERROR_OF_LONG_REACH) * std::abs(jump) *
                stepSquare * stepSquare / reach;
}

double FarPart::computeFar(double s) const {
    if (s >= 1)
        return computeTerm(s);
    double sum = 0;
    for (int k = FAR_DEGREE; k >= 0; k--)
        sum = sum * (s - 1) + coefficients[k];
    return sum;
}

} // namespace DensityPlugin
