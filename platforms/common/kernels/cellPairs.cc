// Pairs within a measure's range, from the cell list. The host has checked that only one image can be in range.

#include "cells.cc"

// A separation in nm along Geometry.axes, and whether it is within the range.
typedef struct {
    Vector d;
    bool isInside;
} Separation;

RARELY_CALLED Separation separateExactly(Position from, Position to, GLOBAL const Geometry* geometry,
                                         double threshold) {
    const Position delta = minus(to, from);
    const Position v = applyShift(delta, roundingShift(delta, geometry), geometry);
    const Position along = project(v, geometry->axes);
    const Separation s = {{(Scalar)along.x, (Scalar)along.y, (Scalar)along.z}, inner(v, v) < threshold};
    return s;
}

// The parts of a Metric that the loops keep in registers.
typedef struct {
    Shape shape;
    Scalar unit, tooClose, inside, outside;
} Ruler;

FUNCTION Ruler loadRuler(GLOBAL const Metric* metric) {
    const Ruler ruler = {metric->shape, metric->unit, metric->tooClose, metric->surelyInside, metric->surelyOutside};
    return ruler;
}

// `threshold` is the squared range in nm^2.
FUNCTION Separation separatePair(Point point, Point source, Ruler ruler, GLOBAL const int* groups,
                                 GLOBAL const Position* positions, GLOBAL const Geometry* geometry, double threshold) {
    const Vector d = separate(point, source, ruler.shape);
    const Scalar r2 = square(d);
    const Separation s = {makeVector(d.x * ruler.unit, d.y * ruler.unit, d.z * ruler.unit),
                          !(r2 > ruler.outside) && getKey(point.id, groups) != getKey(source.id, groups)};
    if (s.isInside && !(r2 >= ruler.tooClose && r2 < ruler.inside))
        return separateExactly(positions[point.id], positions[source.id], geometry, threshold);
    return s;
}
