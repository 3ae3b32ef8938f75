// Double-precision geometry.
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

FUNCTION double sumMagnitudes(Position v) {
    return fabs(v.x) + fabs(v.y) + fabs(v.z);
}

typedef Position Displacement;
typedef Geometry Periodicity;
#define NO_DISPLACEMENT makePosition(0, 0, 0)
#define ROLLED _Pragma("unroll 1")

FUNCTION double getPart(Position v, int k) {
    return k == 0 ? v.x : k == 1 ? v.y : v.z;
}

FUNCTION Position chooseIf(bool condition, Position a, Position b) {
    return condition ? a : b;
}

#include "nearestImage.inc"
