// Pairs within a measure's range, from the cell list. They are for systems in which a source has one image in range.

#include "cells.cc"

// A separation in nm along Geometry.axes, its square, and whether it is within the range.
typedef struct {
    Vector d;
    Scalar square;
    bool isInside;
} Separation;

// `threshold` is the squared range in nm^2.
OUT_OF_LINE Separation separateExactly(Position from, Position to, GLOBAL const Geometry* geometry, double threshold) {
    const Position v = nearestImage(minus(to, from), geometry);
    const Position along = project(v, geometry->axes);
    const Separation s = {
        {(Scalar)along.x, (Scalar)along.y, (Scalar)along.z}, (Scalar)inner(v, v), inner(v, v) < threshold};
    return s;
}

// Returns whether a pair may be in range and needs separateExactly(). Otherwise `s` is its separation.
FUNCTION bool separateRoughly(Point point, Point source, DistanceTest test, GLOBAL const int* groups, Separation* s) {
    const Vector d = separate(point, source, test.shape);
    const Scalar r2 = square(d);
    const bool isPossible = !(r2 > test.outside) && getKey(point.id, groups) != getKey(source.id, groups);
    const bool isSure = r2 >= test.tooClose && r2 < test.inside;
    s->d = makeVector(d.x * test.unit, d.y * test.unit, d.z * test.unit);
    s->square = r2 * (test.unit * test.unit);
    s->isInside = isPossible && isSure;
    return isPossible && !isSure;
}
