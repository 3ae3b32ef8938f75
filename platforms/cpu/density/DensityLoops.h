#pragma once

#include "Formulas.h"
#include "openmmdensity/Measure.h"
#include "simd/Loops.h"

namespace DensityPlugin {

/** The distance product multiplies four squared distances, so distances must lie within this factor of 1. */
constexpr double FLOAT_SPAN = 32768;
/** The most rows that multiplyBothWays takes. */
constexpr int MOST_ROWS = 256;
/** Its logarithms are whole multiples of one part in this many. */
constexpr int LOG_STEPS = 1 << 24;
/** The points along each edge of one piece of a grid. */
constexpr int BRICK = 16;
/** A brick cannot tell a squared distance from the squared cutoff if they differ by less than this part. */
constexpr double BRICK_DOUBT = 1e-6;

/** One row of a density, and what has been summed for it. All lengths are those of the Window. */
struct DensityRow {
    float x[3];
    int key;
    /** A pair's coefficient and weight are the row's plus the column's. */
    float coefficient, weight;
    /** The least squared distance and, where something jumps there, the least gap between one and the squared cutoff.
     */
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

/** The size and order of the TermTable that an instruction set reads most quickly. */
struct TableShape {
    int numPieces, degree, pieceStride, powerStride;
};

/**
 * A term from d0 to its range, as a polynomial in each of some equal pieces. The variable runs from -1/2 to 1/2 over a
 * piece. Below d0 the term is constant.
 */
struct TermTable {
    static constexpr int MOST_PIECES = 128, MOST_POWERS = 5;

    alignas(64) float coefficients[MOST_PIECES * MOST_POWERS];
};

/** A built-in measure, in the lengths of a Window. */
struct ScaledMeasure {
    Measure::Kind kind;
    MeasureNumbers numbers;
    bool isWeighted, jumpsAtCutoff;
    /** If not null, this stands in for the formula's term. */
    const TermTable* table;
    double piecesPerLength;
};

/** A source of a Brick: its position from the first point, and its coefficient, in scaled lengths. */
struct BrickSource {
    double x[3];
    float coefficient, squaredRange;
};

/** The values at BRICK^3 points of a grid, row-major. */
struct Brick {
    alignas(64) float values[BRICK * BRICK * BRICK];
    double spacing[3];
};

struct DensityLoops : Loops {
    void (*addValues)(const ScaledMeasure& measure, const Window& window, const Columns& columns, DensityRow* rows,
                      int numRows);
    /** Adds weight * slope * (column - row). */
    void (*addForces)(const ScaledMeasure& measure, const Window& window, const Columns& columns, DensityRow* rows,
                      int numRows);
    /** Multiplies the rows by their squared distances. */
    void (*multiply)(const Window& window, const Columns& columns, DensityRow* rows, int numRows);
    /** The distance product, for columns that are none of the rows, and theirs with the rows. It ignores keys. */
    void (*multiplyBothWays)(const Window& window, const Columns& columns, DensityRow* rows, int numRows,
                             const ColumnProducts& products);
    /** Adds the terms of a short-ranged measure. A point becomes NaN if a source lies where the term jumps. */
    void (*addToBrick)(const ScaledMeasure& measure, const BrickSource* sources, int numSources, Brick& brick);
    TableShape tableShape;
};

} // namespace DensityPlugin
