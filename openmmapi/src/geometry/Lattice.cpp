#include "Lattice.h"
#include "Geometry.h"
#include "support/Errors.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

namespace {

const Box IDENTITY = {Vec3(1, 0, 0), Vec3(0, 1, 0), Vec3(0, 0, 1)};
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

/** The text that a GPU compiles too. */
struct BoxReduction {
    static double roundedProduct(double a, double b) { return a * b; }
#define FUNCTION static inline
#include "lattice.inc"
#undef FUNCTION
};
static_assert(LONGEST_BOX_VECTOR == Limits::largestLength && SHORTEST_BOX_VECTOR == Limits::smallestLength);

Vec3 toVec3(const Position& p) {
    return {p.x, p.y, p.z};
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

Geometry deriveGeometry(const Box& box, const std::array<bool, 3>& periodic) {
    const std::array<Position, 3> vectors = {toPosition(box[0]), toPosition(box[1]), toPosition(box[2])};
    Geometry geometry{};
    BoxReduction::reduceBox(vectors.data(), toBits(periodic), &geometry);
    return geometry;
}

Lattice::Lattice(const Box& vectors, const std::array<bool, 3>& periodic) {
    const Geometry geometry = deriveGeometry(vectors, periodic);
    if (geometry.fault == BOX_IS_NOT_FINITE)
        fail("box must be finite, got ", describe(vectors));
    if (geometry.fault == BOX_IS_SINGULAR)
        fail("box is singular: its periodic vectors must be independent and not zero, got ", describe(vectors));
    numPeriodic = geometry.numPeriodic;
    numCloserImages = geometry.numCloserImages;
    for (int k = 0; k < 3; k++) {
        box[k] = toVec3(geometry.box[k]);
        reciprocal[k] = toVec3(geometry.reciprocal[k]);
        basisShifts[k] = toVec3(geometry.basisShifts[k]);
        axes[k] = toVec3(geometry.axes[k]);
    }
    for (int k = 0; k < 3; k++)
        basis[k] = k < numPeriodic ? combine(box, basisShifts[k]) : axes[k];
    for (int k = 0; k < geometry.numCloserImages; k++)
        closerImages.push_back(toVec3(geometry.closerImages[k]));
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
    return Images::roundingShift(delta, this);
}

Vec3 Lattice::nearestImage(const Vec3& delta) const {
    return Images::nearestImage(delta, this);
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
