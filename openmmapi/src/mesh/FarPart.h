#pragma once

#include "splines.inc"
#include <array>
#include <cmath>

namespace DensityPlugin {

/** r^power, or ln r if the power is 0, from s = r^2. Scalar is a number or a vector of numbers. */
template <class Scalar>
Scalar raiseSquare(Scalar s, int power) {
    using std::log, std::sqrt;
    if (power == 0)
        return log(s) * 0.5;
    Scalar product = power % 2 == 0 ? Scalar(1) : sqrt(s);
    for (int k = 0; k < (power < 0 ? -power : power) / 2; k++)
        product = product * s;
    return power > 0 ? product : 1 / product;
}

/**
 * The smooth part of a term r^power, or of ln r if the power is 0, which a mesh can carry. See docs/mesh.md.
 *
 * Lengths are in units of the cutoff, and s is a squared distance. From s = 1 on the far part is the term itself, and
 * inside it is a polynomial in s - 1. The near part, which is the rest of the term, thus ends at the cutoff.
 */
struct FarPart {
    /** `reach` is the cutoff in steps of the mesh, and at least 2. */
    FarPart(int power, double reach);

    double computeTerm(double s) const { return raiseSquare(s, power); }
    double computeFar(double s) const;
    double computeNear(double s) const { return s < 1 ? computeTerm(s) - computeFar(s) : 0; }

    int power;
    double reach;
    /** Of (s - 1)^0, (s - 1)^1 and so on. */
    std::array<double, FAR_DEGREE + 1> coefficients{};
    /** The mesh gives no pair's far part with a larger error than this, wherever the two lie among the nodes. */
    double pairError;
};

} // namespace DensityPlugin
