// The points that the inner loops see.
//
// A Point holds fractional coordinates as whole numbers that use the full range of their type. The difference of two
// therefore wraps to the nearest cell by itself, and is exact. An axis that is not periodic gets a period too long to
// matter. A Shape turns such a difference into a vector, in units of Layout.unit and in the frame of Geometry.axes.

#include "doubleGeometry.cc"

#ifdef WIDE
typedef mm_long Coordinate;
typedef mm_ulong UnsignedCoordinate;
#define COORDINATE_RANGE 18446744073709551616.0
#define leadingBits(coordinate) ((unsigned int)((mm_ulong)(coordinate) >> 32))
#else
typedef int Coordinate;
typedef unsigned int UnsignedCoordinate;
#define COORDINATE_RANGE 4294967296.0
#define leadingBits(coordinate) ((unsigned int)(coordinate))
#endif

typedef struct __attribute__((aligned(16))) {
    Coordinate x, y, z;
    int id; // the atom, or in a tile its key
} Point;

typedef struct {
    Scalar x, y, z;
} Vector;

typedef struct {
    Scalar xx, yx, yy, zx, zy, zz;
} Shape;

// A lattice vector that may bring a separation closer, and its square.
typedef struct __attribute__((aligned(16))) {
    Scalar x, y, z, square;
} Image;

// For Points in a rectangular cell that has a second lattice point, half a period away along some axes (centring.cc).
// The image through that point is the nearer if the sum of gains[k] * |difference k| exceeds the threshold.
typedef struct {
    int offsets[3]; // HALF_PERIOD or 0
    float gains[3];
    float threshold; // 0 for any other cell
} Centring;

#define HALF_PERIOD (-LARGEST_INT - 1)

typedef struct {
    Image vectors[MOST_CLOSER_IMAGES];
    Centring centring;
    int count;
} Images;

// The cells along each axis, the vectors of one cell (as a Shape), and the reach in cells.
typedef struct {
    int counts[3];
    float reach[3];
    int ySides, numStrips; // the cells in reach along the second axis, and along the second and third together
    float xx, yx, yy, zx, zy, zz;
} Cells;

// What the inner loops need to know about a system.
typedef struct {
    Images images;
    Shape shape;
    Scalar unit;
    // Squared distances. Below tooClose one is not accurate enough, and from surelyInside up to surelyOutside it
    // cannot be told from the cutoff. Both kinds are computed again in double.
    Scalar tooClose, surelyInside, surelyOutside;
    Scalar error;       // bounds that of the distance to the nearest image; infinite if space is folded
    int hasSingleImage; // whether no source has two images within the cutoff of a point
    // The cutoff in periods along each axis, or 1/2 if that is not periodic. See tileImages.cc.
    float imageReach[3];
    Cells cells;
} Metric;

FUNCTION Coordinate toCoordinate(double fraction) {
    const double wrapped = fraction - rint(fraction);
    return (Coordinate)rint((wrapped < 0.5 - 0.5 / COORDINATE_RANGE ? wrapped : -0.5) * COORDINATE_RANGE);
}

FUNCTION Point makePoint(Position position, int id, GLOBAL const Layout* layout) {
    const Position f = project(minus(position, layout->origin), layout->toFraction);
    const Point point = {toCoordinate(f.x), toCoordinate(f.y), toCoordinate(f.z), id};
    return point;
}

FUNCTION int findCell(Point p, Cells cells) {
    const int row = multiplyHigh(leadingBits(p.z), cells.counts[2]) * cells.counts[1] +
                    multiplyHigh(leadingBits(p.y), cells.counts[1]);
    return row * cells.counts[0] + multiplyHigh(leadingBits(p.x), cells.counts[0]);
}

FUNCTION Vector makeVector(Scalar x, Scalar y, Scalar z) {
    const Vector v = {x, y, z};
    return v;
}

FUNCTION Vector addScaled(Vector sum, Vector v, Scalar factor) {
    return makeVector(sum.x + v.x * factor, sum.y + v.y * factor, sum.z + v.z * factor);
}

// Here and in separate() the roundings are spelled out, so that every loop over a pair judges it alike.
FUNCTION Scalar square(Vector v) {
    return fma(v.z, v.z, fma(v.y, v.y, v.x * v.x));
}

FUNCTION Scalar wrappedDifference(Coordinate from, Coordinate to) {
    return (Scalar)(Coordinate)((UnsignedCoordinate)to - (UnsignedCoordinate)from);
}

FUNCTION Vector applyShape(Shape s, Scalar u, Scalar v, Scalar w) {
#ifdef SKEWED
    return makeVector(fma(s.xx, u, fma(s.yx, v, s.zx * w)), fma(s.yy, v, s.zy * w), s.zz * w);
#else
    return makeVector(s.xx * u, s.yy * v, s.zz * w);
#endif
}

// The vector from a to the image of b whose fractional coordinates are nearest.
FUNCTION Vector separate(Point a, Point b, Shape s) {
    return applyShape(s, wrappedDifference(a.x, b.x), wrappedDifference(a.y, b.y), wrappedDifference(a.z, b.z));
}

// Every thread of the block must call this.
FUNCTION void loadImages(LOCAL_ARG Images* images, GLOBAL const Metric* metric) {
#ifdef SKEWED
    SYNC_THREADS;
    if (LOCAL_ID < MOST_CLOSER_IMAGES)
        images->vectors[LOCAL_ID] = metric->images.vectors[LOCAL_ID];
    if (LOCAL_ID == 0) {
        images->centring = metric->images.centring;
        images->count = metric->images.count;
    }
    SYNC_THREADS;
#endif
}

#ifndef WIDE
// The shortest vector from a to an image of b in a centred cell, along the cell's edges.
FUNCTION Vector separateCentred(Point a, Point b, Shape s, LOCAL_ARG const Centring* c) {
    const int u = (int)((unsigned int)b.x - (unsigned int)a.x);
    const int v = (int)((unsigned int)b.y - (unsigned int)a.y);
    const int w = (int)((unsigned int)b.z - (unsigned int)a.z);
    const float loss = fma(-c->gains[0], fabs((float)u),
                           fma(-c->gains[1], fabs((float)v), fma(-c->gains[2], fabs((float)w), c->threshold)));
    // Half a period is the sign bit, which the loss has set if it is negative.
    const int bits = floatToBits(loss);
    return makeVector(s.xx * (float)(u ^ (bits & c->offsets[0])), s.yy * (float)(v ^ (bits & c->offsets[1])),
                      s.zz * (float)(w ^ (bits & c->offsets[2])));
}
#endif

// How much an image, in the better of its two directions, lowers the square of a separation.
FUNCTION Scalar findGain(Vector d, Image v) {
    return 2 * fabs(d.x * v.x + d.y * v.y + d.z * v.z) - v.square;
}

// The square of the truly nearest image of what separate() gave.
FUNCTION Scalar nearestSquare(Vector d, LOCAL_ARG const Images* images) {
#ifdef SKEWED
    Scalar gain = 0;
#pragma unroll 1
    for (int k = 0; k < images->count; k++)
        gain = fmax(gain, findGain(d, images->vectors[k]));
    return square(d) - gain;
#else
    return square(d);
#endif
}

// The squared distance between the nearest images of two Points, which may be in a centred cell.
FUNCTION Scalar findNearestSquare(Point a, Point b, Shape shape, LOCAL_ARG const Images* images) {
#if defined(SKEWED) && !defined(WIDE)
    if (images->centring.threshold > 0)
        return square(separateCentred(a, b, shape, &images->centring));
#endif
    return nearestSquare(separate(a, b, shape), images);
}

FUNCTION Vector nearestVector(Vector d, LOCAL_ARG const Images* images) {
    Vector nearest = d;
#ifdef SKEWED
    for (int k = 0; k < images->count; k++) {
        const Image v = images->vectors[k];
        const Scalar sign = d.x * v.x + d.y * v.y + d.z * v.z > 0 ? -1 : 1;
        const Vector candidate = addScaled(d, makeVector(v.x, v.y, v.z), sign);
        if (square(candidate) < square(nearest))
            nearest = candidate;
    }
#endif
    return nearest;
}

// Two atoms are a pair unless their keys are equal.
FUNCTION int getKey(int atom, GLOBAL const int* groups) {
#ifdef HAS_GROUPS
    return groups[atom];
#else
    return atom;
#endif
}

FUNCTION Point withKey(Point point, GLOBAL const int* groups) {
    point.id = getKey(point.id, groups);
    return point;
}
