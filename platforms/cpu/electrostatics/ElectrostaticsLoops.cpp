#include "ElectrostaticsLoops.h"
#include "simd/VectorMath.h"

namespace DensityPlugin {

namespace {

/** Calls visit(node) for some rows of a plane, in a loop that the compiler vectorises. */
template <class Visit>
DENSITY_INLINE void forRows(const PlaneEquations& plane, int firstRow, int endRow, Visit visit) {
    const int64_t end = int64_t{endRow} * plane.pitch;
#ifdef __clang__
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
    for (int64_t node = int64_t{firstRow} * plane.pitch; node < end; node++)
        visit(node);
}

/** The sum over a node's neighbors of the edge to each times term(its value). */
template <class Term>
DENSITY_INLINE float sumVaried(const PlaneEquations& p, const ThreePlanes& x, int64_t node, Term term) {
    return (p.below[node] * term(x.below[node]) + p.above[node] * term(x.above[node])) +
           (p.alongY[node - p.pitch] * term(x.own[node - p.pitch]) + p.alongY[node] * term(x.own[node + p.pitch])) +
           (p.alongZ[node - 1] * term(x.own[node - 1]) + p.alongZ[node] * term(x.own[node + 1]));
}

template <class Term>
DENSITY_INLINE float sumInSolvent(const PlaneEquations& p, const ThreePlanes& x, int64_t node, Term term) {
    return p.solvent *
           ((term(x.below[node]) + term(x.above[node])) + (term(x.own[node - p.pitch]) + term(x.own[node + p.pitch])) +
            (term(x.own[node - 1]) + term(x.own[node + 1])));
}

/** Calls visit(node, that sum) for the inner rows. A term is the neighbor's value, or the node's own less that. */
template <bool IN_DIFFERENCES, class Visit>
DENSITY_INLINE void forNeighborSums(const PlaneEquations p, const ThreePlanes x, Visit visit) {
    const auto termAt = [x](int64_t node) {
        return [own = x.own[node]](float value) { return IN_DIFFERENCES ? own - value : value; };
    };
    const auto inSolvent = [=](int64_t node) { visit(node, sumInSolvent(p, x, node, termAt(node))); };
    forRows(p, 1, p.firstVaried, inSolvent);
    forRows(p, p.firstVaried, p.endVaried, [=](int64_t node) { visit(node, sumVaried(p, x, node, termAt(node))); });
    forRows(p, p.endVaried, p.numRows - 1, inSolvent);
}

/** A choice by bits, since the compiler will not vectorise a branch around arithmetic that could trap. */
DENSITY_INLINE float zeroUnless(bool condition, float value) {
    const int32_t bits = load<int32_t>(&value) & -static_cast<int32_t>(condition);
    return load<float>(&bits);
}

bool invertRow(const PlaneEquations& plane, int row, float* __restrict inverse) {
    const PlaneEquations p = plane;
    int numVaried = 0;
    for (int64_t k = 1, node = int64_t{row} * p.pitch + 1; k < p.rowLength - 1; k++, node++) {
        const float edges[] = {p.below[node],  p.above[node],      p.alongY[node - p.pitch],
                               p.alongY[node], p.alongZ[node - 1], p.alongZ[node]};
        float diagonal = p.screening[node];
        for (const float edge : edges) {
            diagonal += edge;
            numVaried += edge != p.solvent ? 1 : 0;
        }
        inverse[k] = 1 / diagonal;
    }
    return numVaried == 0;
}

void startSmoothing(const PlaneEquations& plane, float weight, float* out) {
    forRows(plane, 1, plane.numRows - 1,
            [=](int64_t node) { out[node] = weight * plane.inverse[node] * plane.b[node]; });
}

DENSITY_FLATTEN void smoothPlane(const PlaneEquations& plane, const ThreePlanes& x, float weight, float* out) {
    forNeighborSums<false>(plane, x, [=](int64_t node, float sum) {
        out[node] = x.own[node] + weight * (plane.inverse[node] * (plane.b[node] + sum) - x.own[node]);
    });
}

DENSITY_FLATTEN void restrictResidual(const PlaneEquations& plane, const ThreePlanes& x, float* scratch, float* coarse,
                                      int coarsePitch) {
    forNeighborSums<false>(plane, x, [=](int64_t node, float sum) {
        const float inverse = plane.inverse[node];
        scratch[node] = zeroUnless(inverse > 0, plane.b[node] + sum - x.own[node] / inverse);
    });
    const int64_t numParents = (plane.rowLength - 1) / 2;
    for (int64_t row = 1; row < plane.numRows - 1; row += 2) {
        const float* __restrict first = scratch + row * plane.pitch + 1;
        const float* __restrict second = first + plane.pitch;
        float* __restrict sums = coarse + (row + 1) / 2 * coarsePitch + 1;
        for (int64_t k = 0; k < numParents; k++)
            sums[k] += (first[2 * k] + second[2 * k]) + (first[2 * k + 1] + second[2 * k + 1]);
    }
}

void addCoarseCorrection(const PlaneEquations& plane, const float* x, const float* coarse, int coarsePitch,
                         float* out) {
    const int64_t numParents = (plane.rowLength - 1) / 2;
    for (int64_t row = 1; row < plane.numRows - 1; row++) {
        const float* __restrict from = x + row * plane.pitch + 1;
        const float* __restrict parents = coarse + (row + 1) / 2 * coarsePitch + 1;
        float* __restrict to = out + row * plane.pitch + 1;
        for (int64_t k = 0; k < numParents; k++) {
            to[2 * k] = from[2 * k] + parents[k];
            to[2 * k + 1] = from[2 * k + 1] + parents[k];
        }
        to[-1] = 0;
        for (int k = plane.rowLength - 2; k < plane.pitch - 1; k++)
            to[k] = 0;
    }
}

// In differences, which lose nothing where the values are large and smooth.
DENSITY_FLATTEN void applyEquations(const PlaneEquations& plane, const ThreePlanes& x, float* out) {
    forNeighborSums<true>(plane, x, [=](int64_t node, float sum) {
        out[node] = zeroUnless(plane.screening[node] >= 0, plane.screening[node] * x.own[node] + sum);
    });
}

float dotProduct(const float* a, const float* b, int count) {
    Floats sums = 0;
    int k = 0;
    for (; k + LANES <= count; k += LANES)
        sums = multiplyAdd(load<Floats>(a + k), load<Floats>(b + k), sums);
    float sum = sumLanes(sums);
    for (; k < count; k++)
        sum += a[k] * b[k];
    return sum;
}

void combineVectors(float a, const float* __restrict x, float b, float* __restrict y, int count) {
    for (int k = 0; k < count; k++)
        y[k] = a * x[k] + b * y[k];
}

float sumScreened(const ChargeArrays& charges, const float* point, float kappa, float radius) {
    Floats sums = 0;
    for (int k = 0; k < charges.count; k += LANES) {
        const Floats x = load<Floats>(charges.x + k) - point[0];
        const Floats y = load<Floats>(charges.y + k) - point[1];
        const Floats z = load<Floats>(charges.z + k) - point[2];
        const Floats r = sqrt(multiplyAdd(x, x, multiplyAdd(y, y, z * z)));
        const Floats term = load<Floats>(charges.values + k) / r;
        sums = kappa == 0 ? sums + term : multiplyAdd(term, exp(min(radius - r, 0) * kappa), sums);
    }
    return sumLanes(sums);
}

double sumFarCouplings(const ChargeArrays& charges, const float* point, float step, float nearest, int* near,
                       int& numNear) {
    const Floats scale = 1 / step;
    Floats sums = 0;
    numNear = 0;
    for (int k = 0; k < charges.count; k += LANES) {
        const auto findSquare = [&](const float* values, float own) {
            const Floats difference = (load<Floats>(values + k) - own) * scale;
            return difference * difference;
        };
        const Floats x2 = findSquare(charges.x, point[0]);
        const Floats y2 = findSquare(charges.y, point[1]);
        const Floats z2 = findSquare(charges.z, point[2]);
        const Ints isNear = x2 + y2 + z2 < nearest * nearest;
        const Floats inverse2 = 1 / max(x2 + y2 + z2, 1);
        const Floats anisotropy = 0.625 * (x2 * x2 + y2 * y2 + z2 * z2) * inverse2 * inverse2 - 0.375;
        const Floats coupling = sqrt(inverse2) * (1 + anisotropy * inverse2);
        sums = multiplyAdd(choose(isNear, 0, coupling), load<Floats>(charges.values + k), sums);
        for (unsigned set = toLaneSet(isNear & (countFrom(k) < charges.count)); set != 0; set &= set - 1)
            near[numNear++] = k + __builtin_ctz(set);
    }
    return sumLanes(sums);
}

void multiplyGaussian(float across, float first, float step, float exponent, float largestArgument, int count,
                      float* values) {
    for (int k = 0; k < count; k += LANES) {
        const Floats along = multiplyAdd(__builtin_convertvector(countFrom(k), RawFloats), step, first);
        const Floats ratio = multiplyAdd(along, along, across);
        const Floats argument = exponent == 1 ? ratio : exponent == 2 ? ratio * ratio : pow(ratio, exponent);
        const Ints counts = (argument < largestArgument) & (countFrom(k) < count);
        store(values + k, load<Floats>(values + k) * choose(counts, 1 - exp(-argument), 1));
    }
}

} // namespace

DENSITY_DEFINE_LOOPS(ElectrostaticsLoops, invertRow, startSmoothing, smoothPlane, restrictResidual, addCoarseCorrection,
                     applyEquations, dotProduct, combineVectors, sumScreened, sumFarCouplings, multiplyGaussian)

} // namespace DensityPlugin
