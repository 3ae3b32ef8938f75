#include "Lattice.h"
#include "support/Errors.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

namespace {

const Box IDENTITY = {Vec3(1, 0, 0), Vec3(0, 1, 0), Vec3(0, 0, 1)};
/** A box is singular if its volume is less than this part of the product of its edges. */
constexpr double SMALLEST_SQUARENESS = 1e-12;
/** A relative margin that covers rounding in the arithmetic on boxes. */
constexpr double MARGIN = 1e-9;
/** How far short of half a width a distance must stay for 32-bit fractional coordinates to find its image. */
constexpr double SINGLE_IMAGE_MARGIN = 1e-4;

double norm(const Vec3& v) {
    return std::sqrt(v.dot(v));
}

Vec3 combine(const Box& vectors, const Vec3& counts) {
    return vectors[0] * counts[0] + vectors[1] * counts[1] + vectors[2] * counts[2];
}

/** The part of v at right angles to the first `count` of some orthonormal axes. */
Vec3 rejectFrom(Vec3 v, const Box& axes, int count) {
    for (int k = 0; k < count; k++)
        v -= axes[k] * v.dot(axes[k]);
    return v;
}

std::string describe(const Box& box) {
    std::ostringstream text;
    text << "[" << box[0] << ", " << box[1] << ", " << box[2] << "]";
    return text.str();
}

/** Calls visit with every vector of whole numbers whose component k is at most reach[k] in size. */
template <class Visit>
void forEachCombination(const std::array<int, 3>& reach, Visit&& visit) {
    for (int a = -reach[0]; a <= reach[0]; a++)
        for (int b = -reach[1]; b <= reach[1]; b++)
            for (int c = -reach[2]; c <= reach[2]; c++)
                visit(Vec3(a, b, c));
}

bool precedes(const Vec3& a, const Vec3& b) {
    return std::make_tuple(a[0], a[1], a[2]) < std::make_tuple(b[0], b[1], b[2]);
}

} // namespace

Lattice::Lattice() : basis(IDENTITY), reciprocal(IDENTITY), axes(IDENTITY) {}

Lattice::Lattice(const Box& vectors, const std::array<bool, 3>& periodic) {
    double squareness = 1;
    for (int k = 0; k < 3; k++) {
        if (!periodic[k])
            continue;
        const double length = norm(vectors[k]);
        if (!(length <= Limits::largestLength))
            fail("box must be finite, got ", describe(vectors));
        const Vec3 normal = rejectFrom(vectors[k], axes, numPeriodic);
        squareness *= norm(normal) / length;
        if (!(squareness >= SMALLEST_SQUARENESS) || length < Limits::smallestLength)
            fail("box is singular: its periodic vectors must be independent and not zero, got ", describe(vectors));
        box[k] = basis[numPeriodic] = vectors[k];
        basisShifts[numPeriodic] = IDENTITY[k];
        axes[numPeriodic++] = normal / norm(normal);
    }
    reduce();
    completeBasis();
    findCloserImages();
}

// In up to three dimensions a basis is Minkowski-reduced when no vector gets shorter by adding the others. Rounded
// projections take the large steps, and sums of both others the last ones.
void Lattice::reduce() {
    for (bool shortened = true; shortened;) {
        shortened = false;
        for (int k = 0; k < numPeriodic; k++) {
            const int p = (k + 1) % 3;
            const int q = (k + 2) % 3;
            const auto tryAdding = [&](double timesP, double timesQ) {
                const Vec3 shift = basisShifts[k] + basisShifts[p] * timesP + basisShifts[q] * timesQ;
                const Vec3 vector = combine(box, shift);
                if (vector.dot(vector) < basis[k].dot(basis[k]) * (1 - MARGIN)) {
                    basis[k] = vector;
                    basisShifts[k] = shift;
                    shortened = true;
                }
            };
            if (p < numPeriodic)
                tryAdding(-std::rint(basis[k].dot(basis[p]) / basis[p].dot(basis[p])), 0);
            if (q < numPeriodic)
                tryAdding(0, -std::rint(basis[k].dot(basis[q]) / basis[q].dot(basis[q])));
            for (const double timesP : {-1, 1})
                for (const double timesQ : {-1, 1})
                    tryAdding(timesP, timesQ);
        }
    }
}

void Lattice::completeBasis() {
    for (int k = 0; k < 3; k++) {
        Vec3 normal = k < numPeriodic ? rejectFrom(basis[k], axes, k) : Vec3();
        if (k >= numPeriodic)
            for (const Vec3& direction : IDENTITY) {
                const Vec3 candidate = rejectFrom(direction, axes, k);
                if (norm(candidate) > norm(normal))
                    normal = candidate;
            }
        axes[k] = normal / norm(normal);
        if (k >= numPeriodic)
            basis[k] = axes[k];
    }
    const double volume = basis[0].dot(basis[1].cross(basis[2]));
    for (int k = 0; k < 3; k++)
        reciprocal[k] = basis[(k + 1) % 3].cross(basis[(k + 2) % 3]) / volume;
}

// In a reduced basis the nearest image is at most one cell from the rounded one along each vector. Subtracting v
// shortens d if 2 d.v > v.v, and over the centred cell the largest 2 d.v is the sum of |basis[k].v|.
void Lattice::findCloserImages() {
    forEachCombination({numPeriodic > 0 ? 1 : 0, numPeriodic > 1 ? 1 : 0, numPeriodic > 2 ? 1 : 0},
                       [this](const Vec3& counts) {
                           const Vec3 v = combine(basis, counts);
                           double largest = 0;
                           for (int k = 0; k < numPeriodic; k++)
                               largest += std::abs(basis[k].dot(v));
                           if (precedes(Vec3(), counts) && largest > v.dot(v) * (1 + 1e-14))
                               closerImages.push_back(v);
                       });
}

double Lattice::getWidth(int k) const {
    return 1 / norm(reciprocal[k]);
}

bool Lattice::hasSingleImage(double distance) const {
    for (int k = 0; k < numPeriodic; k++)
        if (!(distance < getWidth(k) * (0.5 - SINGLE_IMAGE_MARGIN)))
            return false;
    return true;
}

Vec3 Lattice::roundingShift(const Vec3& delta) const {
    Vec3 shift;
    for (int k = 0; k < numPeriodic; k++)
        shift -= basisShifts[k] * std::rint(delta.dot(reciprocal[k]));
    return shift;
}

Vec3 Lattice::nearestImage(const Vec3& delta) const {
    if (numPeriodic == 0)
        return delta;
    const Vec3 rounded = applyShift(delta, roundingShift(delta));
    Vec3 nearest = rounded;
    for (const Vec3& v : closerImages) {
        const Vec3 candidate = rounded.dot(v) > 0 ? rounded - v : rounded + v;
        if (candidate.dot(candidate) < nearest.dot(nearest))
            nearest = candidate;
    }
    return nearest;
}

std::vector<Vec3> Lattice::listImageOffsets(double cutoff) const {
    std::array<int, 3> reach = {0, 0, 0};
    double count = 1;
    double cellRadius = 0;
    for (int k = 0; k < numPeriodic; k++) {
        const double cells = std::floor(cutoff / getWidth(k) + 0.5 + 2 * SINGLE_IMAGE_MARGIN);
        count *= 2 * cells + 1;
        reach[k] = static_cast<int>(std::min<double>(cells, Limits::images));
        cellRadius += norm(basis[k]) / 2;
    }
    if (count > Limits::images)
        fail("a cutoff of ", cutoff, " nm reaches ", count, " periodic images of the box, and the limit is ",
             Limits::images, "; use a smaller cutoff, or check that it and the box are both in nm");
    std::vector<Vec3> offsets;
    forEachCombination(reach, [&](const Vec3& counts) {
        if (norm(combine(basis, counts)) < (cutoff + cellRadius) * (1 + MARGIN))
            offsets.push_back(combine(basisShifts, counts));
    });
    std::sort(offsets.begin(), offsets.end(), precedes);
    return offsets;
}

double squaredThreshold(double cutoff) {
    double threshold = cutoff * cutoff;
    if (std::isinf(threshold))
        return threshold;
    while (std::sqrt(threshold) >= cutoff)
        threshold = std::nextafter(threshold, 0.0);
    while (std::sqrt(threshold) < cutoff)
        threshold = std::nextafter(threshold, std::numeric_limits<double>::infinity());
    return threshold;
}

} // namespace DensityPlugin
