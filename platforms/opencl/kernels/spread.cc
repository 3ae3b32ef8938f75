// Spreads the sources' weights onto the nodes of a mesh, in fixed point, so that the order of the threads does not
// matter. platforms/cuda/kernels/spread.cc does the same through shared memory.

#include "spline.cc"

// SPLINE_ORDER adjacent threads share a source, one for each node along x, so that together they add to adjacent words.
KERNEL void spreadSources(GLOBAL const Position* RESTRICT positions, GLOBAL const Point* RESTRICT sorted, int count,
                          GLOBAL const float* RESTRICT weights, Raster mesh, GLOBAL mm_ulong* RESTRICT nodes) {
    FOR_EACH_ITEM (item, count * SPLINE_ORDER) {
        const int atom = sorted[item / SPLINE_ORDER].id;
        const int x = item % SPLINE_ORDER;
        const Position p = findSteps(positions, atom, mesh);
        const Spline alongX = findSpline(p.x), alongY = findSpline(p.y), alongZ = findSpline(p.z);
        float share = 0;
        UNROLL
        for (int k = 0; k < SPLINE_ORDER; k++)
            share = k == x ? alongX.weights[k] : share;
        share *= WEIGHT_OF(atom) * NODE_SCALE;
        const int corner = (alongZ.first * mesh.shape[1] + alongY.first) * mesh.shape[0] + alongX.first + x;
        UNROLL
        for (int z = 0; z < SPLINE_ORDER; z++) {
            UNROLL
            for (int y = 0; y < SPLINE_ORDER; y++)
                ATOMIC_ADD(&nodes[corner + (z * mesh.shape[1] + y) * mesh.shape[0]],
                           (mm_ulong)(mm_long)(share * alongZ.weights[z] * alongY.weights[y]));
        }
    }
}
