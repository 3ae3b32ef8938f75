#pragma once

// The inner loops that every consumer shares, and their plain data.
//
// A *row* is a point that receives a result, and a *column* is one that it is paired with. Lanes run over columns.

#include "runtime/InstructionSets.h"
#include <cstdint>

namespace DensityPlugin {

/** Loops may read and write this many elements past the end of an array of points. */
constexpr int PADDING = 64;
/** The key of a padding column. Real keys are not negative. */
constexpr int NO_KEY = -1;
/** How a loop finds the image of a column. */
enum class Images {
    /** The column already is the image. */
    Given,
    /** It takes the nearest, in a basis that lies along x, y and z. */
    Rectangular,
    /** It takes the nearest, in any reduced basis. */
    Skewed
};

/** A Lattice. */
struct PlainLattice {
    int numPeriodic, numCloserImages;
    double box[3][3], basis[3][3], reciprocal[3][3], basisShifts[3][3];
    double lengths[3];
    double closerImages[13][3];
};

/** Points in double precision, by slot. `coefficients` and `weights` may be null. */
struct PointArrays {
    const double* x[3];
    const int* keys;
    const float *coefficients, *weights;
};

/** Some consecutive slots of a PointArrays, moved by a lattice vector. */
struct Run {
    int begin, end;
    double offset[3];
    /** The same vector, counted in the caller's box vectors. */
    double shift[3];
    /** How much farther than the search some of them reach, in nm. */
    double excess = 0;
};

/** The places within a distance of a box, in the lengths of a Window. */
struct Reach {
    float centre[3], halfWidths[3];
    float distance;
};

/** The float coordinates of one tile of rows: (x - centre) * scale, along the basis vectors if images are Skewed. */
struct Window {
    double centre[3];
    double scale;
    /** About the origin. If its distance is positive, columns beyond it are left out. */
    Reach reach;
    Images images;
    const PlainLattice* lattice;
};

/** Points in a Window, with the arrays that their PointArrays has. `labels`, at first their slots, and `ranks` may be
 * null.
 */
struct Columns {
    float* x[3];
    int *keys, *labels, *ranks;
    float *coefficients, *weights;
    /** Of narrowed columns, the squared distance from the origin. */
    float* squares;
    int count;
    /** No key lies outside this range. */
    int lowestKey, highestKey;
};

struct Loops {
    /** Appends a run to the columns, and pads their keys. */
    void (*addColumns)(const PointArrays& arrays, const Run& run, const Window& window, Columns& columns);
    /** Writes Lattice::nearestImage(x - origin), with the same bits, and its square. `vectors` may be null. */
    void (*findNearestImages)(const PlainLattice& lattice, const double* origin, const double* const* x, int count,
                              double* const* vectors, double* squares);
    void (*takeRoots)(const double* squares, int count, double* roots);
};

} // namespace DensityPlugin
