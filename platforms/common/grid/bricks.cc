// A short-ranged measure on a grid.
//
// A subwarp, here a whole warp, owns a brick, and each lane a line of BRICK_DEPTH points along z, which share dx^2 +
// dy^2. The lanes look at candidates around the brick's centre in parallel, and each source that reaches the brick is
// then shared with all. If the term jumps at the cutoff, a point with a source too near to that is summed again by the
// whole warp, from distances in double.
//
// CUDA variant: BRICK_HEIGHT=8

#include "pairWalk.cc"

#include "measure.cc"

#ifdef JUMPS_AT_CUTOFF
// The value at one point of the brick that has this centre. `threshold` is the squared range.
OUT_OF_LINE Scalar sumAtPoint(CELL_PARAMETERS, double threshold, GLOBAL const Scalar* RESTRICT coefficients,
                              MeasureConstants constants, Point centre, Position position) {
    Scalar sum = 0;
    const Row row = makeRow(centre, KEY_OF_NO_ATOM, true, metric);
    FOR_EACH_PAIR (pair, row) {
        const Position v = nearestImage(minus(positions[pair.source.id], position), geometry);
        if (inner(v, v) < threshold)
            sum += measureTerm(inner(v, v), COEFFICIENT_OF(pair.source.id), constants);
    }
    REDUCE_OVER_WARP(sum, ADD);
    return warpShuffle(sum, 0);
}
#endif

// `threshold` is the square of the measure's range plus the brick's radius, and `exactThreshold` that of the range.
// sizes[1] is set if any value reaches a positive leastPeak. If none does, sizes[0] is set unless all are 0.
KERNEL void sumBricks(CELL_PARAMETERS, double threshold, GLOBAL const Scalar* RESTRICT coefficients,
                      MeasureConstants constants, GLOBAL const Layout* RESTRICT layout, Bricks grid,
                      GLOBAL OUTPUT_TYPE* RESTRICT values, mm_long firstValue, double exactThreshold, double leastPeak,
                      GLOBAL int* RESTRICT sizes) {
    const Scalar unit = metric->unit;
    const int laneX = LANE / BRICK_HEIGHT;
    const int laneY = LANE % BRICK_HEIGHT;
    const Position middle =
        makePosition((LANES / BRICK_HEIGHT - 1) / 2.0, (BRICK_HEIGHT - 1) / 2.0, (BRICK_DEPTH - 1) / 2.0);
    const Vector lineStart = makeVector((laneX - middle.x) * grid.spacing.x, (laneY - middle.y) * grid.spacing.y,
                                        -middle.z * grid.spacing.z);
    const Scalar zStep = grid.spacing.z;
    Vector axes[3];
    UNROLL
    for (int k = 0; k < 3; k++)
        axes[k] = makeVector(geometry->axes[k].x, geometry->axes[k].y, geometry->axes[k].z);
#ifdef JUMPS_AT_CUTOFF
    const Scalar band = metric->surelyInside > 0 ? metric->surelyOutside - metric->surelyInside : 0;
    const Scalar margin = band / 2 * unit * unit + (Scalar)(1e-6 * threshold);
#endif

    FOR_EACH_SUBWARP_ITEM (brick, grid.numBricks[0] * grid.numBricks[1] * grid.numBricks[2]) {
        const int x = brick / grid.numBricks[2] / grid.numBricks[1] * (LANES / BRICK_HEIGHT);
        const int y = brick / grid.numBricks[2] % grid.numBricks[1] * BRICK_HEIGHT;
        const int z = brick % grid.numBricks[2] * BRICK_DEPTH;
        const Position centre =
            plus(grid.origin, makePosition((x + middle.x) * grid.spacing.x, (y + middle.y) * grid.spacing.y,
                                           (z + middle.z) * grid.spacing.z));
        const Row row = makeRow(makePoint(centre, NO_ATOM, layout), KEY_OF_NO_ATOM, true, metric);
        Scalar sums[BRICK_DEPTH] = {0};
#ifdef JUMPS_AT_CUTOFF
        unsigned int doubts = 0; // a bit for each point of this lane's line
#endif

        FOR_EACH_SPAN (row)
            FOR_EACH_CANDIDATE (pair, row) {
                Separation s = toNanometers(pair, unit);
                s.isInside = pair.isPossible;
                if (pair.isPossible && !pair.isSure)
                    s = separateExactly(centre, positions[pair.source.id], geometry, threshold);
                const Vector zero = makeVector(0, 0, 0);
                const Vector d = addScaled(addScaled(addScaled(zero, axes[0], s.d.x), axes[1], s.d.y), axes[2], s.d.z);
                const Scalar coefficient = COEFFICIENT_OF(pair.source.id);
#ifdef JUMPS_AT_CUTOFF
                const bool reachesBrick = s.isInside;
#else
                const Scalar gap = fmax(sqrt(square(d)) - (Scalar)grid.brickRadius, (Scalar)0);
                const bool reachesBrick = s.isInside && measureTerm(gap * gap, coefficient, constants) != 0;
#endif

                for (unsigned int pending = warpBallot(reachesBrick); pending != 0; pending &= pending - 1) {
                    const int lane = lowestBit(pending);
                    const Scalar dx = warpShuffle(d.x, lane) - lineStart.x;
                    const Scalar dy = warpShuffle(d.y, lane) - lineStart.y;
                    const Scalar dz = warpShuffle(d.z, lane) - lineStart.z;
                    const Scalar sharedCoefficient = warpShuffle(coefficient, lane);
                    UNROLL
                    for (int k = 0; k < BRICK_DEPTH; k++) {
                        const Scalar r2 = (dx * dx + dy * dy) + (dz - k * zStep) * (dz - k * zStep);
                        Scalar term = measureTerm(r2, sharedCoefficient, constants);
#ifdef JUMPS_AT_CUTOFF
                        term = r2 < constants.threshold ? term : 0;
                        doubts |= fabs(r2 - constants.threshold) < margin ? 1 << k : 0;
#endif
                        sums[k] = COMBINE_TERMS(sums[k], term);
                    }
                }
            }

#ifdef JUMPS_AT_CUTOFF
        for (unsigned int pending = warpBallot(doubts != 0); pending != 0; pending = warpBallot(doubts != 0)) {
            const int lane = lowestBit(pending);
            const int bit = warpShuffle(doubts & -doubts, lane);
            const Position steps = makePosition(roundedProduct(grid.spacing.x, x + lane / BRICK_HEIGHT),
                                                roundedProduct(grid.spacing.y, y + lane % BRICK_HEIGHT),
                                                roundedProduct(grid.spacing.z, z + countBits(bit - 1)));
            const Scalar sum = sumAtPoint(CELL_ARGUMENTS, exactThreshold, coefficients, constants, row.point,
                                          plus(grid.origin, steps));
            UNROLL
            for (int k = 0; k < BRICK_DEPTH; k++)
                sums[k] = LANE == lane && bit == 1 << k ? sum : sums[k];
            doubts ^= LANE == lane ? bit : 0;
        }
#endif

        Scalar largest = 0;
        if (x + laneX < grid.shape[0] && y + laneY < grid.shape[1]) {
            GLOBAL OUTPUT_TYPE* line =
                values + firstValue + ((mm_long)(x + laneX) * grid.shape[1] + y + laneY) * grid.shape[2];
            UNROLL
            for (int k = 0; k < BRICK_DEPTH; k++)
                if (z + k < grid.shape[2]) {
                    line[z + k] = (OUTPUT_TYPE)(grid.offset + grid.scale * sums[k]);
                    largest = fmax(largest, fabs(sums[k]));
                }
        }
        if (leastPeak > 0 && largest > 0 && sizes[1] == 0)
            sizes[largest >= leastPeak ? 1 : 0] = 1;
    }
}
