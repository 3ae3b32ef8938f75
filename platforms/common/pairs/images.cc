// The periodic images of one separation that may lie within a cutoff, in double. CountedImages is the host's form.

#include "doubleGeometry.cc"

// In cells, as in Lattice::listImageOffsets().
#define IMAGE_MARGIN 2e-4
// A separation is off by less than this part of its length as given.
#define SEPARATION_ROUNDING 4e-15

// How many cells from the rounded image another can be within the cutoff.
FUNCTION double findImageReach(GLOBAL const Geometry* geometry, int axis, double cutoff) {
    return axis < geometry->numPeriodic ? floor(cutoff / geometry->widths[axis] + 0.5 + IMAGE_MARGIN) : 0;
}

FUNCTION double countImagesInReach(GLOBAL const Geometry* geometry, double cutoff) {
    double count = 1;
    for (int k = 0; k < 3; k++)
        count *= 2 * findImageReach(geometry, k, cutoff) + 1;
    return count;
}

// A block of cells of the reduced lattice, numbered in order.
typedef struct {
    Position delta, firstShift;
    int counts[3];
    float firstFractions[3]; // of the first image, along the reduced basis
} ImageCells;

// What all separations in a box have in common.
typedef struct {
    double cutoff, inverseWidths[3], most[3];
} ImageReach;

FUNCTION ImageReach prepareImages(GLOBAL const Geometry* geometry, double cutoff) {
    ImageReach r;
    r.cutoff = cutoff;
    UNROLL
    for (int k = 0; k < 3; k++) {
        r.inverseWidths[k] = 1 / geometry->widths[k];
        r.most[k] = findImageReach(geometry, k, cutoff);
    }
    return r;
}

FUNCTION ImageCells findImageCells(Position delta, GLOBAL const Geometry* geometry, ImageReach r) {
    ImageCells b;
    b.delta = delta;
    b.firstShift = roundingShift(delta, geometry);
    const Position rounded = applyShift(delta, b.firstShift, geometry);
    const double radius = r.cutoff + SEPARATION_ROUNDING * sumMagnitudes(delta);
    UNROLL
    for (int k = 0; k < 3; k++) {
        const double most = r.most[k];
        const double fraction = inner(rounded, geometry->reciprocal[k]);
        const double reach = radius * r.inverseWidths[k] + IMAGE_MARGIN;
        const double first = fmax(ceil(-fraction - reach), -most);
        b.counts[k] = (int)fmax(fmin(floor(reach - fraction), most) - first + 1, 0.0);
        b.firstFractions[k] = (float)(fraction + first);
        b.firstShift = plus(b.firstShift, times(geometry->basisShifts[k], first));
    }
    return b;
}

FUNCTION Position findShiftAt(ImageCells b, GLOBAL const Geometry* geometry, int u, int v, int w) {
    return plus(b.firstShift, combine(geometry->basisShifts, makePosition(u, v, w)));
}

FUNCTION Position findShiftOf(ImageCells b, GLOBAL const Geometry* geometry, int number) {
    const int line = number / b.counts[2];
    return findShiftAt(b, geometry, line / b.counts[1], line % b.counts[1], number % b.counts[2]);
}

FUNCTION Position findImageOf(ImageCells b, GLOBAL const Geometry* geometry, int number) {
    return applyShift(b.delta, findShiftOf(b, geometry, number), geometry);
}

#define FOR_EACH_IMAGE_NUMBER(number, b)                                                                               \
    ROLLED for (int number = 0; number < (b).counts[0] * (b).counts[1] * (b).counts[2]; number++)
