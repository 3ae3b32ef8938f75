// Accessible areas. ExactAreas.h defines them, and explains caps.
//
// A warp owns an atom. Its lanes walk the cells and collect the caps in a buffer of the warp's own. Each lane then
// takes a few of the sphere's points at a time, and all read the caps together until every point is hidden. A point
// too near a rim for float is decided in double, by the whole warp.
//
// The cells suit the ordinary spheres. With HAS_LARGE, a few larger ones are in a list that every atom goes through.
// Their own points are shared out among many warps, and each is decided in double from the cells around it.

#include "pairWalk.cc"

// An atom of a protein has about 60 caps. If there are more than this, they are collected piece by piece.
#define MOST_CAPS 256
#define POINTS_PER_LANE 4
// The caps that are tested between two looks at whether any point is left.
#define CAPS_PER_LOOK 8
// A bound on the rounding of a few float operations, relative to the square of their largest operand.
#define CAP_ERROR 3e-7f
#define BEYOND 1e30f

#if LANES > 1
#define CAP_SPACE LOCAL_ARG
#else
#define CAP_SPACE
#endif

// In units of the atom's radius, a cap hides the directions u with u.(x, y, z) > level.
typedef struct __attribute__((aligned(16))) {
    float x, y, z, level;
} Cap;

typedef struct __attribute__((aligned(16))) {
    float x, y, z, unused;
} Direction;

// The radii of all atoms' spheres. `range` is twice the largest, and no ordinary one exceeds `largestOrdinary`.
#define SPHERE_PARAMETERS                                                                                              \
    GLOBAL const double *RESTRICT radii, double range, double largestOrdinary, int mostImages,                         \
        GLOBAL const int *RESTRICT largeSources, GLOBAL const int *RESTRICT largeStarts

// The large sources of one system.
typedef struct {
    GLOBAL const int* atoms;
    int count;
} LargeSources;

FUNCTION LargeSources findLargeSources(GLOBAL const int* atoms, GLOBAL const int* starts, int system) {
#ifdef HAS_LARGE
    const LargeSources large = {atoms + starts[system], starts[system + 1] - starts[system]};
#else
    const LargeSources large = {atoms, 0};
#endif
    return large;
}

FUNCTION bool isOrdinary(double radius, double largestOrdinary) {
#ifdef HAS_LARGE
    return radius <= largestOrdinary;
#else
    return true;
#endif
}

// The periodic images that a sphere can reach lie within this many cells along each basis vector.
typedef struct {
    int reach[3], count;
} ImageBlock;

FUNCTION ImageBlock findImageBlock(GLOBAL const Geometry* geometry, double range) {
    ImageBlock block = {{0, 0, 0}, 1};
    UNROLL
    for (int k = 0; k < 3; k++) {
        if (k < geometry->numPeriodic)
            block.reach[k] = (int)fmin(range / geometry->widths[k] + 0.500001, 500.0);
        block.count *= 2 * block.reach[k] + 1;
    }
    return block;
}

OUT_OF_LINE Position separateImage(Position from, Position to, int image, ImageBlock block,
                                   GLOBAL const Geometry* geometry) {
    const Position delta = minus(to, from);
    Position shift = roundingShift(delta, geometry);
    UNROLL
    for (int k = 0; k < 3; k++) {
        const int side = 2 * block.reach[k] + 1;
        shift = plus(shift, times(geometry->basisShifts[k], image % side - block.reach[k]));
        image /= side;
    }
    return applyShift(delta, shift, geometry);
}

// An atom without a group meets its own images.
FUNCTION Row makeAtomsRow(Point point, GLOBAL const Metric* metric, GLOBAL const int* groups) {
#ifdef HAS_GROUPS
    return makeRowOf(point, true, metric, groups);
#else
    return makeRow(point, KEY_OF_NO_ATOM, true, metric);
#endif
}

// Whether any image of a source hides one direction of an atom, as ExactAreas decides it.
FUNCTION bool hides(int source, int atom, Position u, GLOBAL const double* RESTRICT radii, ImageBlock block,
                    GLOBAL const Position* positions, GLOBAL const Geometry* geometry) {
    const double radius = radii[atom];
    const double other = radii[source];
    bool isHidden = false;
    for (int image = 0; image < block.count; image++) {
        const Position d = separateImage(positions[atom], positions[source], image, block, geometry);
        const double square = inner(d, d);
        const double level = square + roundedProduct(radius - other, radius + other);
        isHidden = isHidden || (square < (radius + other) * (radius + other) && 2 * radius * inner(u, d) > level) ||
                   (square == 0 && other == radius && source < atom);
    }
    return isHidden;
}

// Whether a large source does, or one in reach of `point`. That has the atom's id, but may lie elsewhere.
OUT_OF_LINE bool isHiddenExactly(CELL_PARAMETERS, GLOBAL const double* RESTRICT radii, LargeSources large,
                                 ImageBlock block, Point point, Position u) {
    const Row row = makeAtomsRow(point, metric, groups);
    FOR_EACH_SPAN (row)
        FOR_EACH_CANDIDATE (pair, row)
            if (warpAny(pair.isPossible && hides(pair.source.id, point.id, u, radii, block, positions, geometry)))
                return true;
#ifdef HAS_LARGE
    for (int k = LANE; warpAny(k < large.count); k += LANES) {
        const int source = large.atoms[min(k, large.count - 1)];
        if (warpAny(getKey(source, groups) != row.key && hides(source, point.id, u, radii, block, positions, geometry)))
            return true;
    }
#endif
    return false;
}

// Counts the caps that the lanes have found, and stores those that are among the MOST_CAPS from number `first` on.
FUNCTION int addCaps(bool isCap, Cap cap, int total, int first, CAP_SPACE Cap* caps) {
    const unsigned int finders = warpBallot(isCap);
    const int slot = total + countBits(finders & ((1u << LANE) - 1)) - first;
    if (isCap && slot >= 0 && slot < MOST_CAPS)
        caps[slot] = cap;
    return total + countBits(finders);
}

#ifdef HAS_LARGE
// These caps are found in double, and scaled to the size of ordinary ones, whose margin then serves.
FUNCTION int addLargeCaps(Row row, GLOBAL const double* RESTRICT radii, LargeSources large, ImageBlock block,
                          GLOBAL const Position* positions, GLOBAL const Geometry* geometry, GLOBAL const int* groups,
                          int total, int first, CAP_SPACE Cap* caps) {
    const double radius = radii[row.point.id];
    for (int k = LANE; warpAny(k < large.count); k += LANES) {
        const int source = large.atoms[min(k, large.count - 1)];
        const double other = radii[source];
        const bool counts = k < large.count && getKey(source, groups) != row.key;
        for (int image = 0; image < block.count; image++) {
            const Position d = separateImage(positions[row.point.id], positions[source], image, block, geometry);
            const double square = inner(d, d);
            const double level = (square + roundedProduct(radius - other, radius + other)) / (2 * radius);
            const Cap cap = {(float)(d.x / other), (float)(d.y / other), (float)(d.z / other), (float)(level / other)};
            total = addCaps(counts && square < (radius + other) * (radius + other), cap, total, first, caps);
        }
    }
    return total;
}
#endif

// Stores an atom's caps from number `first` on, as many as fit, and returns how many it has in all.
FUNCTION int collectCaps(CELL_PARAMETERS, GLOBAL const double* RESTRICT radii, double largestOrdinary,
                         LargeSources large, ImageBlock block, ImageBlock largeBlock, Point point, float margin,
                         int first, CAP_SPACE Cap* caps) {
    const Row row = makeAtomsRow(point, metric, groups);
    const double inverseRadius = 1 / radii[point.id];
    Vector axes[3];
    UNROLL
    for (int k = 0; k < 3; k++) {
        const Position axis = times(geometry->axes[k], metric->unit * inverseRadius);
        axes[k] = makeVector(axis.x, axis.y, axis.z);
    }
    int total = 0;
    SYNC_WARP;
#ifdef HAS_LARGE
    total = addLargeCaps(row, radii, large, largeBlock, positions, geometry, groups, total, first, caps);
#endif
    FOR_EACH_SPAN (row)
        FOR_EACH_CANDIDATE (pair, row) {
            const int source = pair.source.id;
            const float radius = radii[source] * inverseRadius;
            const bool isPossible = pair.isPossible && isOrdinary(radii[source], largestOrdinary);
            for (int image = 0; image < block.count; image++) {
                const bool isCentral = image == block.count / 2;
                const bool counts = isPossible && (isCentral ? source != point.id : !pair.isSure);
                Vector d = makeVector(0, 0, 0);
                d = addScaled(addScaled(addScaled(d, axes[0], pair.d.x), axes[1], pair.d.y), axes[2], pair.d.z);
                if (counts && !pair.isSure) {
                    const Position v = separateImage(positions[point.id], positions[source], image, block, geometry);
                    d = makeVector(v.x * inverseRadius, v.y * inverseRadius, v.z * inverseRadius);
                }
                const float reach = radius + (1 + margin);
                const Cap cap = {(float)d.x, (float)d.y, (float)d.z,
                                 ((float)square(d) + (1 - radius) * (1 + radius)) / 2};
                total = addCaps(counts && square(d) < reach * reach, cap, total, first, caps);
            }
        }
    // The last look may run past the end.
    const Cap none = {0, 0, 0, BEYOND};
    for (int slot = total - first + LANE; slot < min(total - first + CAPS_PER_LOOK, MOST_CAPS); slot += LANES)
        caps[slot] = none;
    SYNC_WARP;
    return total;
}

// Raises each point's depth to that in the cap that hides it best. Returns whether the warp has any point left.
FUNCTION bool applyCaps(CAP_SPACE const Cap* caps, int count, const Direction* u, float margin, float* depths) {
    for (int first = 0; first < count; first += CAPS_PER_LOOK) {
        UNROLL
        for (int k = 0; k < CAPS_PER_LOOK; k++) {
            const Cap cap = caps[first + k];
            UNROLL
            for (int p = 0; p < POINTS_PER_LANE; p++)
                depths[p] = fmax(depths[p], fma(u[p].x, cap.x, fma(u[p].y, cap.y, fma(u[p].z, cap.z, -cap.level))));
        }
        float least = depths[0];
        UNROLL
        for (int p = 1; p < POINTS_PER_LANE; p++)
            least = fmin(least, depths[p]);
        if (!warpAny(least <= margin))
            return false;
    }
    return true;
}

// A bound on the rounding error of a depth.
FUNCTION float findMargin(GLOBAL const Metric* metric, double largest, double radius) {
    const bool isAnySure = metric->surelyInside > 0;
    const double error = isAnySure ? (sqrt(metric->surelyOutside) - sqrt(metric->surelyInside)) / 2 * metric->unit : 0;
    const float lever = 2 + largest / radius; // 1 + the longest separation
    return lever * ((float)(error / radius) + 2 * CAP_ERROR * lever);
}

// Of the ordinary spheres.
KERNEL void BLOCKS_OF(TILE_BLOCK, 5)
    findAreas(CELL_PARAMETERS, SPHERE_PARAMETERS, GLOBAL const Direction* RESTRICT directions,
              GLOBAL const Position* RESTRICT exactDirections, int numPoints, double areaPerPoint,
              GLOBAL double* RESTRICT areas) {
#if LANES > 1
    LOCAL Cap allCaps[TILE_BLOCK / LANES][MOST_CAPS];
    LOCAL_ARG Cap* caps = allCaps[LOCAL_ID / LANES];
#else
    Cap caps[MOST_CAPS];
#endif
    FOR_EACH_SUBWARP_ITEM (item, numRows) {
        ENTER_SYSTEM(item);
        const Point point = POINT_OF(item);
        const double radius = radii[point.id];
        if (!isOrdinary(radius, largestOrdinary))
            continue;
        const LargeSources large = findLargeSources(largeSources, largeStarts, system);
        const ImageBlock block = findImageBlock(geometry, 2 * largestOrdinary);
#ifdef HAS_LARGE
        const ImageBlock largeBlock = findImageBlock(geometry, range);
#else
        const ImageBlock largeBlock = block;
#endif
        const float margin = findMargin(metric, largestOrdinary, radius);
        // A sphere far smaller than the largest is left to double altogether.
        const bool usesFloat = margin < 1;
        const bool isPossible = largeBlock.count <= mostImages;
        int numCaps = usesFloat ? LARGEST_INT : 0;
        int numExposed = 0;
        for (int start = 0; start < numPoints && radius > 0 && isPossible; start += POINTS_PER_LANE * LANES) {
            Direction u[POINTS_PER_LANE];
            float depths[POINTS_PER_LANE];
            UNROLL
            for (int p = 0; p < POINTS_PER_LANE; p++) {
                const int index = start + p * LANES + LANE;
                u[p] = directions[min(index, numPoints - 1)];
                depths[p] = index < numPoints ? -BEYOND : BEYOND;
            }
            bool isAnyLeft = true;
            for (int first = 0; first < numCaps && isAnyLeft; first += MOST_CAPS) {
                if (numCaps > MOST_CAPS)
                    numCaps = collectCaps(CELL_ARGUMENTS, radii, largestOrdinary, large, block, largeBlock, point,
                                          margin, first, caps);
                isAnyLeft = applyCaps(caps, min(numCaps - first, MOST_CAPS), u, margin, depths);
            }
            if (!isAnyLeft)
                continue;

            unsigned int doubts = 0;
            UNROLL
            for (int p = 0; p < POINTS_PER_LANE; p++) {
                const bool isDoubtful = usesFloat ? fabs(depths[p]) <= margin : depths[p] < 0;
                doubts |= isDoubtful ? 1 << p : 0;
                numExposed += depths[p] < 0 && !isDoubtful ? 1 : 0;
            }
            for (unsigned int pending = warpBallot(doubts != 0); pending != 0; pending &= pending - 1) {
                const int lane = lowestBit(pending);
                const unsigned int itsDoubts = warpShuffle(doubts, lane);
#pragma unroll 1
                for (int p = 0; p < POINTS_PER_LANE; p++)
                    if ((itsDoubts >> p & 1) != 0 && !isHiddenExactly(CELL_ARGUMENTS, radii, large, largeBlock, point,
                                                                      exactDirections[start + p * LANES + lane]))
                        numExposed += LANE == lane ? 1 : 0;
            }
        }
        REDUCE_OVER_WARP(numExposed, ADD);
        if (LANE == 0)
            areas[ROW_OF(item)] = isPossible ? (radius * radius) * (numExposed * areaPerPoint) : NOT_A_NUMBER;
    }
}

#ifdef HAS_LARGE
// A warp counts the exposed among every numPieces-th point of a large sphere, or gives -1 if the box is too small.
KERNEL void countLargePoints(CELL_PARAMETERS, SPHERE_PARAMETERS, GLOBAL const Layout* RESTRICT layouts,
                             GLOBAL const Position* RESTRICT exactDirections, int numPoints,
                             GLOBAL const int* RESTRICT largeRows, int numLargeRows, int numPieces,
                             GLOBAL int* RESTRICT counts) {
    FOR_EACH_SUBWARP_ITEM (item, numLargeRows * numPieces) {
        const int row = largeRows[item / numPieces];
        ENTER_SYSTEM(row);
        const int atom = points[row].id;
        const LargeSources large = findLargeSources(largeSources, largeStarts, system);
        const ImageBlock block = findImageBlock(geometry, range);
        int numExposed = block.count <= mostImages ? 0 : -1;
        for (int index = item % numPieces; index < numPoints && numExposed >= 0; index += numPieces) {
            const Position u = exactDirections[index];
            const Point point = makePoint(plus(positions[atom], times(u, radii[atom])), atom, layouts + system);
            numExposed += isHiddenExactly(CELL_ARGUMENTS, radii, large, block, point, u) ? 0 : 1;
        }
        if (LANE == 0)
            counts[item] = numExposed;
    }
}

KERNEL void findLargeAreas(GLOBAL const Point* RESTRICT points, GLOBAL const double* RESTRICT radii,
                           GLOBAL const int* RESTRICT largeRows, int numLargeRows, int numPieces,
                           GLOBAL const int* RESTRICT counts, double areaPerPoint, GLOBAL double* RESTRICT areas) {
    FOR_EACH_WARP_ITEM (item, numLargeRows) {
        int numExposed = 0;
        for (int piece = LANE; piece < numPieces; piece += LANES)
            numExposed += counts[item * numPieces + piece];
        REDUCE_OVER_WARP(numExposed, ADD);
        const double radius = radii[points[largeRows[item]].id];
        if (LANE == 0)
            areas[largeRows[item]] = numExposed >= 0 ? (radius * radius) * (numExposed * areaPerPoint) : NOT_A_NUMBER;
    }
}
#endif
