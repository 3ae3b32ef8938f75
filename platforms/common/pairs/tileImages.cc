// For the tiles of a system in which a source can have several images within the cutoff: a thread walks those of one
// pair. They lie in a block of cells, which is taken in one loop so that lanes with blocks of other shapes keep in
// step.

#include "points.cc"

typedef struct {
    Scalar differences[3];
    int first[3], last[3], cell[3];
    bool isDone;
} ImageWalk;

// The host refuses more, unless the box is on the device.
FUNCTION bool hasTooManyImages(GLOBAL const Metric* metric) {
    return 8 * fmax(metric->imageReach[0], 0.5f) * fmax(metric->imageReach[1], 0.5f) *
               fmax(metric->imageReach[2], 0.5f) >
           2 * MOST_IMAGES;
}

FUNCTION ImageWalk beginImages(Point a, Point b, GLOBAL const Metric* metric) {
    ImageWalk walk;
    walk.differences[0] = wrappedDifference(a.x, b.x);
    walk.differences[1] = wrappedDifference(a.y, b.y);
    walk.differences[2] = wrappedDifference(a.z, b.z);
    walk.isDone = false;
    UNROLL
    for (int k = 0; k < 3; k++) {
        const float fraction = (float)walk.differences[k] * (float)(1 / COORDINATE_RANGE);
        walk.cell[k] = walk.first[k] = (int)ceil(-fraction - metric->imageReach[k]);
        walk.last[k] = (int)floor(metric->imageReach[k] - fraction);
        walk.isDone = walk.isDone || walk.first[k] > walk.last[k];
    }
    return walk;
}

FUNCTION void nextImage(ImageWalk* walk) {
    bool carries = true;
    UNROLL
    for (int k = 0; k < 3; k++) {
        const bool isLast = walk->cell[k] == walk->last[k];
        if (carries)
            walk->cell[k] = isLast ? walk->first[k] : walk->cell[k] + 1;
        carries = carries && isLast;
    }
    walk->isDone = carries;
}

FUNCTION Vector separateImage(ImageWalk walk, Shape shape) {
    const Scalar period = (Scalar)COORDINATE_RANGE;
    return applyShape(shape, walk.differences[0] + walk.cell[0] * period, walk.differences[1] + walk.cell[1] * period,
                      walk.differences[2] + walk.cell[2] * period);
}

FUNCTION bool isHomeCell(ImageWalk walk) {
    return (walk.cell[0] | walk.cell[1] | walk.cell[2]) == 0;
}

// The body must not use the warp's operations.
#define FOR_EACH_IMAGE(walk, a, b) for (ImageWalk walk = beginImages(a, b, metric); !walk.isDone; nextImage(&walk))
