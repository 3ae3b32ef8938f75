// A smooth, short-ranged measure on a grid.
//
// A subwarp, here a whole warp, owns a brick, and each lane a line of BRICK_DEPTH points along z, which share dx^2 +
// dy^2. The lanes look at candidates around the brick's centre in parallel, and each source that reaches the brick is
// then shared with all.
//
// CUDA variant: BRICK_HEIGHT=8

#include "cellPairs.cc"

#include "measure.cc"

// `threshold` is the square of the measure's range plus the brick's radius.
KERNEL void sumBricks(CELL_PARAMETERS, double threshold, GLOBAL const Scalar* RESTRICT coefficients,
                      MeasureConstants constants, GLOBAL const Layout* RESTRICT layout, Bricks grid,
                      GLOBAL OUTPUT_TYPE* RESTRICT values, mm_long firstValue) {
    const DistanceTest test = loadDistanceTest(metric);
    const int laneX = LANE / BRICK_HEIGHT;
    const int laneY = LANE % BRICK_HEIGHT;
    const Position middle =
        makePosition((LANES / BRICK_HEIGHT - 1) / 2.0, (BRICK_HEIGHT - 1) / 2.0, (BRICK_DEPTH - 1) / 2.0);
    const Vector lineStart = makeVector((laneX - middle.x) * grid.spacing.x, (laneY - middle.y) * grid.spacing.y,
                                        -middle.z * grid.spacing.z);
    const Scalar zStep = grid.spacing.z;
    const Scalar brickRadius = grid.brickRadius;
    Vector axes[3];
    UNROLL
    for (int k = 0; k < 3; k++)
        axes[k] = makeVector(geometry->axes[k].x, geometry->axes[k].y, geometry->axes[k].z);

    FOR_EACH_SUBWARP_ITEM (brick, grid.numBricks[0] * grid.numBricks[1] * grid.numBricks[2]) {
        const int x = brick / grid.numBricks[2] / grid.numBricks[1] * (LANES / BRICK_HEIGHT);
        const int y = brick / grid.numBricks[2] % grid.numBricks[1] * BRICK_HEIGHT;
        const int z = brick % grid.numBricks[2] * BRICK_DEPTH;
        const Position centre =
            plus(grid.origin, makePosition((x + middle.x) * grid.spacing.x, (y + middle.y) * grid.spacing.y,
                                           (z + middle.z) * grid.spacing.z));
        const Point point = makePoint(centre, NO_ATOM, layout);
        Scalar sums[BRICK_DEPTH] = {0};

        FOR_EACH_SPAN (point, true)
            for (int place = SPAN.begin + LANE; place - LANE < SPAN.end; place += LANES) {
                const Point source = sorted[place < SPAN.end ? place : 0];
                const Vector zero = makeVector(0, 0, 0);
                const Vector scaled = separate(point, source, test.shape);
                Separation s = {addScaled(zero, scaled, test.unit), 0,
                                place < SPAN.end && !(square(scaled) > test.outside)};
                if (s.isInside && !(square(scaled) >= test.tooClose && square(scaled) < test.inside))
                    s = separateExactly(centre, positions[source.id], geometry, threshold);
                const Vector d = addScaled(addScaled(addScaled(zero, axes[0], s.d.x), axes[1], s.d.y), axes[2], s.d.z);
                const Scalar coefficient = COEFFICIENT_OF(source.id);
                const Scalar gap = fmax(sqrt(square(d)) - brickRadius, (Scalar)0);
                const bool reachesBrick = s.isInside && measureTerm(gap * gap, coefficient, constants) != 0;

                for (unsigned int pending = warpBallot(reachesBrick); pending != 0; pending &= pending - 1) {
                    const int lane = lowestBit(pending);
                    const Scalar dx = warpShuffle(d.x, lane) - lineStart.x;
                    const Scalar dy = warpShuffle(d.y, lane) - lineStart.y;
                    const Scalar dz = warpShuffle(d.z, lane) - lineStart.z;
                    const Scalar sharedCoefficient = warpShuffle(coefficient, lane);
                    UNROLL
                    for (int k = 0; k < BRICK_DEPTH; k++) {
                        const Scalar r2 = (dx * dx + dy * dy) + (dz - k * zStep) * (dz - k * zStep);
                        sums[k] = COMBINE_TERMS(sums[k], measureTerm(r2, sharedCoefficient, constants));
                    }
                }
            }

        if (x + laneX < grid.shape[0] && y + laneY < grid.shape[1]) {
            GLOBAL OUTPUT_TYPE* line =
                values + firstValue + ((mm_long)(x + laneX) * grid.shape[1] + y + laneY) * grid.shape[2];
            UNROLL
            for (int k = 0; k < BRICK_DEPTH; k++)
                if (z + k < grid.shape[2])
                    line[z + k] = (OUTPUT_TYPE)(grid.offset + grid.scale * sums[k]);
        }
    }
}
