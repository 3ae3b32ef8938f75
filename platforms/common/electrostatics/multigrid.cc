// Conjugate gradients in float, preconditioned by the cycle that gridLevels.inc describes.
//
// The kernels are limited by memory. A thread owns a *quad* of four nodes along z, and runs over the interior planes as
// one flat array. Nodes that have no equation need no branch: their inverse diagonal is zero, and so they stay zero.
// A sum over the grid is left as a number for each *part*, which a block owns, and whoever needs it adds those up.

#include "blockSum.cc"

#include "nodeGrid.inc"

#include "gridLevels.inc"

#include "deviceLevel.inc"

// The places of the six neighbors in an array of quads, before and after along each axis, and that of the quad itself.
#define NUM_NEIGHBORS 6
#define OWN 6

#define FOR_EACH_QUAD(node, grid, first, stride)                                                                       \
    for (int node = findStride(grid, 0) + 4 * (int)(first); node < countNodes(grid) - findStride(grid, 0);             \
         node += 4 * (int)(stride))
#define FOR_EACH_PART(part) for (int part = GROUP_ID; part < numParts; part += NUM_GROUPS)
#define FOR_EACH_QUAD_OF_PART(node, grid, part) FOR_EACH_QUAD(node, grid, part* BLOCK + LOCAL_ID, numParts * BLOCK)
#define FOR_EACH_LANE(k)                                                                                               \
    UNROLL                                                                                                             \
    for (int k = 0; k < 4; k++)

// The arrays of all levels, and those of one.
#define EQUATION_PARAMETERS                                                                                            \
    GLOBAL const float *RESTRICT edges, GLOBAL const float *RESTRICT inverse, GLOBAL const float *RESTRICT b
#define EQUATIONS_OF(level) level.grid, edges + 3 * (mm_long)level.offset, inverse + level.offset, b + level.offset
#define LEVEL_PARAMETERS NodeGrid grid, GLOBAL const float *edges, GLOBAL const float *inverse, GLOBAL const float *b

// The array of sums has those of the residual times its image under the cycle, those of the direction times its image
// under the equations, and then the first total of the iteration before.
#define PRODUCTS sums
#define CURVATURES (sums + numParts)
#define LAST_PRODUCT sums[2 * numParts]

typedef struct {
    float v[4];
} Quad;

FUNCTION Quad loadQuad(GLOBAL const float* values) {
    const float4 four = *(GLOBAL const float4*)values;
    const Quad quad = {{four.x, four.y, four.z, four.w}};
    return quad;
}

FUNCTION void storeQuad(GLOBAL float* values, Quad quad) {
    *(GLOBAL float4*)values = make_float4(quad.v[0], quad.v[1], quad.v[2], quad.v[3]);
}

// The quad that starts one node before this one, which is at `values`.
FUNCTION Quad shiftBack(Quad quad, GLOBAL const float* values) {
    const Quad shifted = {{values[-1], quad.v[0], quad.v[1], quad.v[2]}};
    return shifted;
}

FUNCTION void loadValues(GLOBAL const float* values, NodeGrid grid, Quad* around) {
    const Quad own = around[OWN] = loadQuad(values);
    UNROLL
    for (int axis = 0; axis < 2; axis++) {
        around[2 * axis] = loadQuad(values - findStride(grid, axis));
        around[2 * axis + 1] = loadQuad(values + findStride(grid, axis));
    }
    const Quad after = {{own.v[1], own.v[2], own.v[3], values[4]}};
    around[4] = shiftBack(own, values);
    around[5] = after;
}

FUNCTION void loadEdges(GLOBAL const float* edges, NodeGrid grid, Quad* around) {
    UNROLL
    for (int axis = 0; axis < 3; axis++, edges += countNodes(grid)) {
        around[2 * axis + 1] = loadQuad(edges);
        around[2 * axis] = axis < 2 ? loadQuad(edges - findStride(grid, axis)) : shiftBack(around[5], edges);
    }
}

FUNCTION float multiplyQuads(Quad a, Quad b) {
    return (a.v[0] * b.v[0] + a.v[1] * b.v[1]) + (a.v[2] * b.v[2] + a.v[3] * b.v[3]);
}

// a x + y
FUNCTION Quad addQuads(float a, Quad x, Quad y) {
    FOR_EACH_LANE(k)
    y.v[k] += a * x.v[k];
    return y;
}

// A step of Jacobi's method.
FUNCTION Quad relax(LEVEL_PARAMETERS, int node, const Quad* x, int step) {
    Quad weights[NUM_NEIGHBORS];
    loadEdges(edges + node, grid, weights);
    const Quad scale = loadQuad(inverse + node);
    Quad sum = loadQuad(b + node);
    FOR_EACH_LANE(k) {
        UNROLL
        for (int n = 0; n < NUM_NEIGHBORS; n++)
            sum.v[k] += weights[n].v[k] * x[n].v[k];
        sum.v[k] = x[OWN].v[k] + findSmoothingWeight(step) * (scale.v[k] * sum.v[k] - x[OWN].v[k]);
    }
    return sum;
}

// The left-hand side, in differences, which lose nothing where the values are large and smooth.
FUNCTION Quad applyEquations(NodeGrid grid, GLOBAL const float* edges, GLOBAL const float* screening, int node,
                             const Quad* x) {
    Quad weights[NUM_NEIGHBORS];
    loadEdges(edges + node, grid, weights);
    Quad sum = loadQuad(screening + node);
    FOR_EACH_LANE(k) {
        const bool hasEquation = sum.v[k] >= 0.0f;
        sum.v[k] *= x[OWN].v[k];
        UNROLL
        for (int n = 0; n < NUM_NEIGHBORS; n++)
            sum.v[k] += weights[n].v[k] * (x[OWN].v[k] - x[n].v[k]);
        sum.v[k] = hasEquation ? sum.v[k] : 0.0f;
    }
    return sum;
}

FUNCTION void findIndices(int node, NodeGrid grid, int* at) {
    at[0] = node / grid.pitch / grid.shape[1];
    at[1] = node / grid.pitch % grid.shape[1];
    at[2] = node % grid.pitch;
}

// The passes of a cycle over one level, by the threads `first`, `first + stride` and so on.

// Steps 0 and 1 at once, since step 0 needs no neighbors.
FUNCTION void smoothFromZero(LEVEL_PARAMETERS, GLOBAL float* out, int first, int stride) {
    FOR_EACH_QUAD(node, grid, first, stride) {
        Quad x[OWN + 1], scales[OWN + 1];
        loadValues(b + node, grid, x);
        loadValues(inverse + node, grid, scales);
        UNROLL
        for (int n = 0; n <= OWN; n++)
            FOR_EACH_LANE(k)
        x[n].v[k] *= findSmoothingWeight(0) * scales[n].v[k];
        storeQuad(out + node, relax(grid, edges, inverse, b, node, x, 1));
    }
}

// Returns this thread's share of the product of b and the result.
FUNCTION float smoothOnce(LEVEL_PARAMETERS, int step, GLOBAL const float* in, GLOBAL float* out, int first,
                          int stride) {
    float product = 0.0f;
    FOR_EACH_QUAD(node, grid, first, stride) {
        Quad x[OWN + 1];
        loadValues(in + node, grid, x);
        const Quad result = relax(grid, edges, inverse, b, node, x, step);
        product += multiplyQuads(result, loadQuad(b + node));
        storeQuad(out + node, result);
    }
    return product;
}

FUNCTION float findResidual(LEVEL_PARAMETERS, GLOBAL const float* x, int node) {
    const float scale = inverse[node];
    float sum = b[node] - x[node] / scale;
    UNROLL
    for (int axis = 0; axis < 3; axis++, edges += countNodes(grid)) {
        const int stride = findStride(grid, axis);
        sum += edges[node] * x[node + stride] + edges[node - stride] * x[node - stride];
    }
    return sum;
}

// Here a thread owns a coarse node. A missing child's place is taken by its sibling, whose residual is then dropped.
FUNCTION void restrictResidual(LEVEL_PARAMETERS, GLOBAL const float* x, GLOBAL float* coarseB, int first, int stride) {
    const NodeGrid coarse = coarsenGrid(grid);
    for (int node = first; node < countNodes(coarse); node += stride) {
        int at[3];
        findIndices(node, coarse, at);
        if (!isInterior(coarse, at[0], at[1], at[2]))
            continue;
        float sum = 0.0f;
        UNROLL
        for (int child = 0; child < 8; child++) {
            const int i = 2 * at[0] - (child >> 2 & 1), j = 2 * at[1] - (child >> 1 & 1), k = 2 * at[2] - (child & 1);
            const int fine =
                findNode(grid, min(i, grid.shape[0] - 2), min(j, grid.shape[1] - 2), min(k, grid.shape[2] - 2));
            const float residual = findResidual(grid, edges, inverse, b, x, fine);
            sum += isInterior(grid, i, j, k) ? residual : 0.0f;
        }
        coarseB[node] = sum;
    }
}

FUNCTION void addParents(NodeGrid grid, GLOBAL const float* coarseX, GLOBAL float* x, int first, int stride) {
    const NodeGrid coarse = coarsenGrid(grid);
    FOR_EACH_QUAD(node, grid, first, stride) {
        int at[3];
        findIndices(node, grid, at);
        Quad quad = loadQuad(x + node);
        FOR_EACH_LANE(k)
        if (isInterior(grid, at[0], at[1], at[2] + k))
            quad.v[k] += coarseX[findNode(coarse, findParent(at[0]), findParent(at[1]), findParent(at[2] + k))];
        storeQuad(x + node, quad);
    }
}

// Gives a level its inverse diagonal, marks the nodes without an equation by a screening of -1, and clears its vectors.
// Then gives the next level its edges and screening.
KERNEL void prepareLevel(Level level, NodeGrid finest, GLOBAL float* edges, GLOBAL float* screening,
                         GLOBAL float* RESTRICT inverse, GLOBAL float* RESTRICT b, GLOBAL float* RESTRICT results,
                         GLOBAL float* RESTRICT spares) {
    GLOBAL const float* ownEdges = edges + 3 * (mm_long)level.offset;
    int at[3];
    FOR_EACH_ITEM (node, countNodes(level.grid)) {
        const int place = level.offset + node;
        findIndices(node, level.grid, at);
        b[place] = results[place] = spares[place] = 0.0f;
        const bool hasEquation = isInterior(level.grid, at[0], at[1], at[2]);
        inverse[place] = hasEquation ? 1.0f / findDiagonal(node, level.grid, ownEdges, screening[place]) : 0.0f;
        if (!hasEquation)
            screening[place] = -1.0f;
    }
    const Level next = findCoarser(level);
    const int numNext = isCoarsest(level.grid) ? 0 : countNodes(next.grid);
    FOR_EACH_ITEM (node, numNext) {
        findIndices(node, next.grid, at);
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            edges[3 * (mm_long)next.offset + (mm_long)axis * numNext + node] =
                coarsenEdge(at, axis, next.number, finest.shape[axis], level.grid,
                            ownEdges + (mm_long)axis * countNodes(level.grid));
        screening[next.offset + node] = sumChildren(at, level.grid, screening + level.offset);
    }
}

KERNEL void startSmoothing(Level level, EQUATION_PARAMETERS, GLOBAL float* RESTRICT out) {
    smoothFromZero(EQUATIONS_OF(level), out + level.offset, GLOBAL_ID, GLOBAL_SIZE);
}

KERNEL void smoothLevel(Level level, EQUATION_PARAMETERS, int step, GLOBAL const float* RESTRICT in,
                        GLOBAL float* RESTRICT out) {
    smoothOnce(EQUATIONS_OF(level), step, in + level.offset, out + level.offset, GLOBAL_ID, GLOBAL_SIZE);
}

// The last pass of a cycle.
KERNEL void finishCycle(Level level, EQUATION_PARAMETERS, GLOBAL const float* RESTRICT in, GLOBAL float* RESTRICT out,
                        int numParts, GLOBAL double* RESTRICT sums) {
    DECLARE_BLOCK_SUM;
    FOR_EACH_PART(part) {
        const float own =
            smoothOnce(EQUATIONS_OF(level), SMOOTHING_STEPS - 1, in, out, part * BLOCK + LOCAL_ID, numParts * BLOCK);
        const double sum = sumOverBlock(own, warpSums);
        if (LOCAL_ID == 0)
            PRODUCTS[part] = sum;
    }
}

KERNEL void descendLevel(Level level, GLOBAL const float* RESTRICT edges, GLOBAL const float* RESTRICT inverse,
                         GLOBAL float* b, GLOBAL const float* RESTRICT x) {
    restrictResidual(EQUATIONS_OF(level), x + level.offset, b + findCoarser(level).offset, GLOBAL_ID, GLOBAL_SIZE);
}

KERNEL void ascendLevel(Level level, GLOBAL const float* results, GLOBAL float* x) {
    addParents(level.grid, results + findCoarser(level).offset, x + level.offset, GLOBAL_ID, GLOBAL_SIZE);
}

// One block runs the cycle from `top` down, where a launch would cost more than a pass. Every pass but the first swaps
// the two vectors, so that a level's cycle ends in `results`.
KERNEL void cycleSmallLevels(Level top, int numLevels, GLOBAL const float* RESTRICT edges,
                             GLOBAL const float* RESTRICT inverse, GLOBAL float* b, GLOBAL float* results,
                             GLOBAL float* spares) {
    GLOBAL float* smoothed = SMOOTHING_STEPS % 2 == 0 ? results : spares;
    Level level = top;
    for (; level.number < numLevels - 1; level = findCoarser(level)) {
        smoothFromZero(EQUATIONS_OF(level), results + level.offset, LOCAL_ID, BLOCK);
        SYNC_THREADS;
        for (int step = 2; step < SMOOTHING_STEPS; step++) {
            smoothOnce(EQUATIONS_OF(level), step, (step % 2 == 0 ? results : spares) + level.offset,
                       (step % 2 == 0 ? spares : results) + level.offset, LOCAL_ID, BLOCK);
            SYNC_THREADS;
        }
        restrictResidual(EQUATIONS_OF(level), smoothed + level.offset, b + findCoarser(level).offset, LOCAL_ID, BLOCK);
        SYNC_THREADS;
    }
    const int only = level.offset + findNode(level.grid, 1, 1, 1);
    if (LOCAL_ID == 0)
        results[only] = inverse[only] * b[only];
    SYNC_THREADS;
    for (int number = numLevels - 2; number >= top.number; number--) {
        for (level = top; level.number < number;)
            level = findCoarser(level);
        addParents(level.grid, results + findCoarser(level).offset, smoothed + level.offset, LOCAL_ID, BLOCK);
        SYNC_THREADS;
        for (int step = 0; step < SMOOTHING_STEPS; step++) {
            const bool endsInResults = (SMOOTHING_STEPS - step) % 2 == 1;
            smoothOnce(EQUATIONS_OF(level), step, (endsInResults ? spares : results) + level.offset,
                       (endsInResults ? results : spares) + level.offset, LOCAL_ID, BLOCK);
            SYNC_THREADS;
        }
    }
}

FUNCTION double addParts(GLOBAL const double* parts, int numParts, LOCAL_ARG double* warpSums) {
    double sum = 0;
    for (int part = LOCAL_ID; part < numParts; part += BLOCK)
        sum += parts[part];
    return sumOverBlock(sum, warpSums);
}

// The residual of the boundary values. The right-hand side is `sources` times `scale`.
KERNEL void startGradients(NodeGrid grid, GLOBAL const float* RESTRICT edges, GLOBAL const float* RESTRICT screening,
                           GLOBAL const mm_long* RESTRICT sources, float scale, GLOBAL const float* RESTRICT solution,
                           GLOBAL float* RESTRICT residual, int numParts, GLOBAL double* RESTRICT sums,
                           GLOBAL double* RESTRICT norms) {
    DECLARE_BLOCK_SUM;
    if (GLOBAL_ID == 0)
        LAST_PRODUCT = 0;
    FOR_EACH_PART(part) {
        double own = 0;
        FOR_EACH_QUAD_OF_PART(node, grid, part) {
            Quad x[OWN + 1];
            loadValues(solution + node, grid, x);
            Quad r = applyEquations(grid, edges, screening, node, x);
            FOR_EACH_LANE(k)
            r.v[k] = scale * (float)sources[node + k] - r.v[k];
            storeQuad(residual + node, r);
            own += multiplyQuads(r, r);
        }
        const double sum = sumOverBlock(own, warpSums);
        if (LOCAL_ID == 0)
            norms[part] = sum;
    }
}

KERNEL void turnDirection(NodeGrid grid, GLOBAL const float* RESTRICT results, GLOBAL float* RESTRICT direction,
                          int numParts, GLOBAL const double* RESTRICT sums) {
    DECLARE_BLOCK_SUM;
    const double product = addParts(PRODUCTS, numParts, warpSums);
    const float memory = LAST_PRODUCT == 0 ? 0.0f : (float)(product / LAST_PRODUCT);
    FOR_EACH_QUAD(node, grid, GLOBAL_ID, GLOBAL_SIZE)
    storeQuad(direction + node, addQuads(memory, loadQuad(direction + node), loadQuad(results + node)));
}

KERNEL void applyToDirection(NodeGrid grid, GLOBAL const float* RESTRICT edges, GLOBAL const float* RESTRICT screening,
                             GLOBAL const float* RESTRICT direction, GLOBAL float* RESTRICT applied, int numParts,
                             GLOBAL double* RESTRICT sums) {
    DECLARE_BLOCK_SUM;
    FOR_EACH_PART(part) {
        float own = 0.0f;
        FOR_EACH_QUAD_OF_PART(node, grid, part) {
            Quad x[OWN + 1];
            loadValues(direction + node, grid, x);
            const Quad image = applyEquations(grid, edges, screening, node, x);
            storeQuad(applied + node, image);
            own += multiplyQuads(image, x[OWN]);
        }
        const double sum = sumOverBlock(own, warpSums);
        if (LOCAL_ID == 0)
            CURVATURES[part] = sum;
    }
}

KERNEL void advanceSolution(NodeGrid grid, GLOBAL const float* RESTRICT direction, GLOBAL const float* RESTRICT applied,
                            GLOBAL float* RESTRICT solution, GLOBAL float* RESTRICT residual, int numParts,
                            GLOBAL double* sums, GLOBAL double* RESTRICT norms) {
    DECLARE_BLOCK_SUM;
    const double product = addParts(PRODUCTS, numParts, warpSums);
    const float length = (float)(product / addParts(CURVATURES, numParts, warpSums));
    if (GLOBAL_ID == 0)
        LAST_PRODUCT = product;
    FOR_EACH_PART(part) {
        float own = 0.0f;
        FOR_EACH_QUAD_OF_PART(node, grid, part) {
            const Quad r = addQuads(-length, loadQuad(applied + node), loadQuad(residual + node));
            storeQuad(solution + node, addQuads(length, loadQuad(direction + node), loadQuad(solution + node)));
            storeQuad(residual + node, r);
            own += multiplyQuads(r, r);
        }
        const double sum = sumOverBlock(own, warpSums);
        if (LOCAL_ID == 0)
            norms[part] = sum;
    }
}
