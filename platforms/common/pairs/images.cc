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

// What all separations in a box have in common. There must be no more than about MOST_IMAGES in reach.
typedef struct {
    double inverseCutoff;
    float cells[3], most[3]; // the cutoff in cells, and findImageReach()
} ImageReach;

FUNCTION ImageReach prepareImages(GLOBAL const Geometry* geometry, double cutoff) {
    ImageReach r;
    r.inverseCutoff = 1 / cutoff;
    UNROLL
    for (int k = 0; k < 3; k++) {
        r.cells[k] = (float)(cutoff / geometry->widths[k]);
        r.most[k] = (float)findImageReach(geometry, k, cutoff);
    }
    return r;
}

// A block of cells of the reduced lattice, numbered in order.
typedef struct {
    Position delta;
    int counts[3];
    double wholeCells[3];    // in the separation as given
    float firstCells[3];     // from the rounded image
    float firstFractions[3]; // of the first image, along the reduced basis
    float length;            // no less than that of the separation as given, in cutoffs
} ImageCells;

FUNCTION ImageCells findImageCells(Position delta, GLOBAL const Geometry* geometry, ImageReach r) {
    ImageCells b;
    b.delta = delta;
    b.length = (float)(sumMagnitudes(delta) * r.inverseCutoff);
    const float radius = 1.000001f + (float)SEPARATION_ROUNDING * b.length;
    UNROLL
    for (int k = 0; k < 3; k++) {
        const double cells = inner(delta, geometry->reciprocal[k]);
        b.wholeCells[k] = k < geometry->numPeriodic ? rint(cells) : 0;
        const float fraction = (float)(cells - b.wholeCells[k]);
        const float reach = radius * r.cells[k] + (float)IMAGE_MARGIN;
        b.firstCells[k] = fmax(ceil(-fraction - reach), -r.most[k]);
        b.counts[k] = (int)fmax(fmin(floor(reach - fraction), r.most[k]) - b.firstCells[k] + 1, 0.0f);
        b.firstFractions[k] = fraction + b.firstCells[k];
    }
    return b;
}

FUNCTION Position findShiftAt(ImageCells b, GLOBAL const Geometry* geometry, int u, int v, int w) {
    const Position fromRounded = makePosition(b.firstCells[0] + u, b.firstCells[1] + v, b.firstCells[2] + w);
    return combine(geometry->basisShifts,
                   minus(fromRounded, makePosition(b.wholeCells[0], b.wholeCells[1], b.wholeCells[2])));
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
