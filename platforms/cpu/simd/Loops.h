#pragma once

// The boundary between the ordinary code and the inner loops in simd/, which exist once for each instruction set.
//
// Only plain data crosses it. If the loops called an inline function or a template of a shared type, such as
// std::vector, the linker could keep their AVX copy of it for the whole library.
//
// A *row* is a point that receives a result, and a *column* is one that it is paired with. Lanes run over columns.

#include "density/DensitySettings.h"
#include <cstdint>

namespace DensityPlugin {

/** Loops may read and write this many elements past the end of an array of points. */
constexpr int PADDING = 64;
/** The key of a padding column. Real keys are not negative. */
constexpr int NO_KEY = -1;
/** The distance product multiplies four squared distances, so distances must lie within this factor of 1. */
constexpr double FLOAT_SPAN = 32768;
/** The most rows that multiplyBothWays takes. */
constexpr int MOST_ROWS = 256;
/** Its logarithms are whole multiples of one part in this many. */
constexpr int LOG_STEPS = 1 << 24;
/** The points along each edge of one piece of a grid. */
constexpr int BRICK = 16;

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
    int numPeriodic, numCloser;
    double box[3][3], basis[3][3], reciprocal[3][3], basisShifts[3][3];
    double lengths[3];
    double closer[13][3];
};

/** Points in double precision, by slot. `sharpness` and `weights` may be null. */
struct PointArrays {
    const double* x[3];
    const int* keys;
    const float *sharpness, *weights;
};

/** Some consecutive slots of a PointArrays, moved by a lattice vector. */
struct Run {
    int begin, end;
    double offset[3];
    /** The same vector, counted in the caller's box vectors. */
    double shift[3];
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
    float *sharpness, *weights;
    /** Of narrowed columns, the squared distance from the origin. */
    float* squares;
    int count;
    /** No key lies outside this range. */
    int lowestKey, highestKey;
};

/** One row of a density, and what has been summed for it. All lengths are those of the Window. */
struct DensityRow {
    float x[3];
    int key;
    /** A pair's sharpness and weight are the row's plus the column's. */
    float sharpness, weight;
    /** The least squared distance and, for forces, the least gap between one and the squared cutoff. */
    float nearest, nearestToCutoff;
    /** The value or the force. The product of squared distances is sum[0] * 2^sum[1]. */
    double sum[3];
};

/** For each column, a product of squared distances as its binary logarithm. */
struct ColumnProducts {
    /** The logarithm is whole + steps / LOG_STEPS. */
    int *whole, *steps;
    /** None of the factors is smaller. */
    float* nearest;
};

/** A built-in measure, in the lengths of a Window. */
struct ScaledMeasure {
    Measure::Kind kind;
    MeasureNumbers numbers;
};

/** One row of a neighbor list. */
struct ListRow {
    float x[3];
    int key;
    /** Columns of a lower rank are left out. */
    int lowestRank;
};

struct ListedRow {
    int length;
    /** The least by which the squared distance of an entry falls short of the limit. */
    float slack;
};

/** A source of a Brick: its position from the first point, and its sharpness, in scaled lengths. */
struct BrickSource {
    double x[3];
    float sharpness, squaredRange;
};

/** The values at BRICK^3 points of a grid, row-major. */
struct Brick {
    alignas(64) float values[BRICK * BRICK * BRICK];
    double spacing[3];
};

struct Loops {
    /** Appends a run to the columns, and pads their keys. */
    void (*addColumns)(const PointArrays& arrays, const Run& run, const Window& window, Columns& columns);
    void (*addValues)(const ScaledMeasure& measure, const Window& window, const Columns& columns, DensityRow* rows,
                      int numRows);
    /** Adds weight * slope * (column - row). */
    void (*addForces)(const ScaledMeasure& measure, const Window& window, const Columns& columns, DensityRow* rows,
                      int numRows);
    /** The distance product, for columns that are none of the rows, and theirs with the rows. It ignores keys. */
    void (*multiplyBothWays)(const Window& window, const Columns& columns, DensityRow* rows, int numRows,
                             const ColumnProducts& products);
    /** Adds the terms of a short-ranged measure. */
    void (*addToBrick)(const ScaledMeasure& measure, const BrickSource* sources, int numSources, Brick& brick);

    /** Copies the columns within a Reach, as seen from its centre, with their keys, labels, ranks and squares. */
    void (*narrowColumns)(const Columns& all, const Reach& reach, Columns& result);
    /** Writes the label of each narrowed column whose squared distance is below the limit. */
    ListedRow (*listNeighbors)(const Columns& columns, const ListRow& row, float limit, int* found);

    /** Writes Lattice::nearestImage(x - origin), with the same bits, and its square. `vectors` may be null. */
    void (*findNearestImages)(const PlainLattice& lattice, const double* origin, const double* const* x, int count,
                              double* const* vectors, double* squares);
    void (*takeRoots)(const double* squares, int count, double* roots);
    /** Writes the sum of absolute differences between the query and each row. */
    void (*compareRows)(const uint8_t* query, const uint8_t* rows, int length, int numRows, uint32_t* distances);
};

extern const Loops baselineLoops, avx2Loops, avx512Loops;

/** The loops that OPENMM_DENSITY_SIMD names, or else the widest that this processor runs. */
const Loops& chooseLoops();

} // namespace DensityPlugin
