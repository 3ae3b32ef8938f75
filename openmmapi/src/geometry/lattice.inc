// Reduces a box to its Geometry. The host does this for one box and a GPU for many, with the same bits.

#include "vectors.inc"

#define LONGEST_BOX_VECTOR 1e100
#define SHORTEST_BOX_VECTOR 1e-100
// A box is singular if its volume is less than this part of the product of its edges.
#define SMALLEST_SQUARENESS 1e-12
// A vector must get shorter by more than rounding to count as shortened.
#define SHORTENING (1 - 1e-9)

FUNCTION Position unitVector(int axis) {
    return makePosition(axis == 0 ? 1 : 0, axis == 1 ? 1 : 0, axis == 2 ? 1 : 0);
}

FUNCTION Position sumOfMultiples(const Position* vectors, Position counts) {
    return plus(plus(times(vectors[0], counts.x), times(vectors[1], counts.y)), times(vectors[2], counts.z));
}

// The part of v at right angles to the first `count` of some orthonormal axes.
FUNCTION Position rejectFrom(Position v, const Position* axes, int count) {
    for (int k = 0; k < count; k++)
        v = minus(v, times(axes[k], inner(v, axes[k])));
    return v;
}

// Starts a Geometry with the periodic vectors as they are, and returns its fault. Bit k of `periodic` is for vector k.
FUNCTION int takeVectors(const Position* vectors, int periodic, Geometry* g) {
    for (int k = 0; k < 3; k++)
        g->box[k] = g->basis[k] = g->basisShifts[k] = makePosition(0, 0, 0);
    g->numPeriodic = 0;
    double squareness = 1;
    for (int k = 0; k < 3; k++) {
        if ((periodic >> k & 1) == 0)
            continue;
        const double length = norm(vectors[k]);
        if (!(length <= LONGEST_BOX_VECTOR))
            return BOX_IS_NOT_FINITE;
        const Position normal = rejectFrom(vectors[k], g->axes, g->numPeriodic);
        const double height = norm(normal);
        squareness *= height / length;
        if (!(squareness >= SMALLEST_SQUARENESS) || length < SHORTEST_BOX_VECTOR)
            return BOX_IS_SINGULAR;
        g->box[k] = g->basis[g->numPeriodic] = vectors[k];
        g->basisShifts[g->numPeriodic] = unitVector(k);
        g->axes[g->numPeriodic++] = times(normal, 1 / height);
    }
    return BOX_IS_SOUND;
}

// Adds multiples of the two other basis vectors to vector k if that shortens it, and returns whether it did.
FUNCTION bool tryShortening(Geometry* g, int k, double timesNext, double timesLast) {
    const Position shift = plus(plus(g->basisShifts[k], times(g->basisShifts[(k + 1) % 3], timesNext)),
                                times(g->basisShifts[(k + 2) % 3], timesLast));
    const Position vector = sumOfMultiples(g->box, shift);
    if (!(inner(vector, vector) < inner(g->basis[k], g->basis[k]) * SHORTENING))
        return false;
    g->basis[k] = vector;
    g->basisShifts[k] = shift;
    return true;
}

FUNCTION double countProjections(const Geometry* g, int k, int other) {
    return other < g->numPeriodic ? rint(inner(g->basis[k], g->basis[other]) / inner(g->basis[other], g->basis[other]))
                                  : 0;
}

// In up to three dimensions a basis is Minkowski-reduced when no vector gets shorter by adding the others. Rounded
// projections take the large steps, and sums of both others the last ones.
FUNCTION void reduceBasis(Geometry* g) {
    for (bool shortened = true; shortened;) {
        shortened = false;
        for (int k = 0; k < g->numPeriodic; k++) {
            shortened |= tryShortening(g, k, -countProjections(g, k, (k + 1) % 3), 0);
            shortened |= tryShortening(g, k, 0, -countProjections(g, k, (k + 2) % 3));
            for (int signs = 0; signs < 4; signs++)
                shortened |= tryShortening(g, k, signs < 2 ? -1 : 1, signs % 2 == 0 ? -1 : 1);
        }
    }
}

FUNCTION void completeBasis(Geometry* g) {
    for (int k = 0; k < 3; k++) {
        Position normal = k < g->numPeriodic ? rejectFrom(g->basis[k], g->axes, k) : makePosition(0, 0, 0);
        for (int axis = 0; axis < 3 && k >= g->numPeriodic; axis++) {
            const Position candidate = rejectFrom(unitVector(axis), g->axes, k);
            if (inner(candidate, candidate) > inner(normal, normal))
                normal = candidate;
        }
        g->axes[k] = times(normal, 1 / norm(normal));
        if (k >= g->numPeriodic)
            g->basis[k] = g->axes[k];
    }
    const double inverseVolume = 1 / inner(g->basis[0], crossProduct(g->basis[1], g->basis[2]));
    for (int k = 0; k < 3; k++) {
        g->reciprocal[k] = times(crossProduct(g->basis[(k + 1) % 3], g->basis[(k + 2) % 3]), inverseVolume);
        g->widths[k] = 1 / norm(g->reciprocal[k]);
    }
}

// In a reduced basis the nearest image is at most one cell from the rounded one along each vector. Subtracting v
// shortens d if 2 d.v > v.v, and over the centred cell the largest 2 d.v is the sum of |basis[k].v|.
FUNCTION void findCloserImages(Geometry* g) {
    // Of the 27 triples of -1, 0 and 1 in ascending order, those after the middle one are one of each opposite pair.
    for (int triple = 14; triple < 27; triple++) {
        const int counts[3] = {triple / 9 - 1, triple / 3 % 3 - 1, triple % 3 - 1};
        const Position v = sumOfMultiples(g->basis, makePosition(counts[0], counts[1], counts[2]));
        double largest = 0;
        bool isImage = true;
        for (int k = 0; k < 3; k++) {
            largest += k < g->numPeriodic ? fabs(inner(g->basis[k], v)) : 0;
            isImage = isImage && (k < g->numPeriodic || counts[k] == 0);
        }
        if (isImage && largest > inner(v, v) * (1 + 1e-14))
            g->closerImages[g->numCloserImages++] = v;
    }
}

FUNCTION void reduceBox(const Position* vectors, int periodic, Geometry* g) {
    g->fault = takeVectors(vectors, periodic, g);
    if (g->fault != BOX_IS_SOUND)
        takeVectors(vectors, 0, g);
    const bool isSkewed =
        inner(g->box[0], g->box[1]) != 0 || inner(g->box[0], g->box[2]) != 0 || inner(g->box[1], g->box[2]) != 0;
    if (isSkewed)
        reduceBasis(g);
    completeBasis(g);
    g->numCloserImages = 0;
    if (isSkewed)
        findCloserImages(g);
    for (int k = 0; k < 3; k++) {
        const Position v = g->basis[k];
        g->basis[k] = k >= g->numPeriodic ? unitVector(k)
                                          : makePosition(inner(v, g->axes[0]), k > 0 ? inner(v, g->axes[1]) : 0,
                                                         k > 1 ? inner(v, g->axes[2]) : 0);
    }
}
