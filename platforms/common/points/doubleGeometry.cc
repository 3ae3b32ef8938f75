// Double-precision geometry. Where a decision depends on it, it rounds exactly as Lattice.cpp does.
// Its loops are short, and unrolling them would only make a first call wait longer for the compiler.

#include "base.cc"

#include "vectors.inc"

// The components of a vector along three others.
FUNCTION Position project(Position v, GLOBAL const Position* axes) {
    return makePosition(inner(v, axes[0]), inner(v, axes[1]), inner(v, axes[2]));
}

// The sum of three vectors, each taken `counts` times.
FUNCTION Position combine(GLOBAL const Position* vectors, Position counts) {
    return plus(plus(times(vectors[0], counts.x), times(vectors[1], counts.y)), times(vectors[2], counts.z));
}

FUNCTION Position roundingShift(Position delta, GLOBAL const Geometry* geometry) {
    Position shift = makePosition(0, 0, 0);
#pragma unroll 1
    for (int k = 0; k < geometry->numPeriodic; k++)
        shift = minus(shift, times(geometry->basisShifts[k], rint(inner(delta, geometry->reciprocal[k]))));
    return shift;
}

FUNCTION Position applyShift(Position delta, Position shift, GLOBAL const Geometry* geometry) {
    return plus(delta, combine(geometry->box, shift));
}

FUNCTION Position nearestImage(Position delta, GLOBAL const Geometry* geometry) {
    if (geometry->numPeriodic == 0)
        return delta;
    const Position rounded = applyShift(delta, roundingShift(delta, geometry), geometry);
    Position nearest = rounded;
#pragma unroll 1
    for (int k = 0; k < geometry->numCloserImages; k++) {
        const Position v = geometry->closerImages[k];
        const Position candidate = inner(rounded, v) > 0 ? minus(rounded, v) : plus(rounded, v);
        if (inner(candidate, candidate) < inner(nearest, nearest))
            nearest = candidate;
    }
    return nearest;
}
