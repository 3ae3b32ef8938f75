// Spreads the sources' weights onto the nodes of a mesh, in fixed point, so that the order of the threads does not
// matter.
//
// A warp owns 32 sources that follow each other in the cell list, one in each lane. They lie in a line and share most
// of their nodes, so the warp adds them up in a window in shared memory, and only that goes to the mesh. Sources that
// do not fit one window, as at the end of a line of cells, wait for the next.
//
// CUDA variant: POWER=0
// CUDA variant: POWER=0 IS_WEIGHTED

#include "spline.cc"

#define WINDOW_NODES 2048
// A window's sources start at most this many nodes from its first along y and z, which leaves room for 10 along x.
#define WINDOW_REACH 4
// The weight 1 in a window. No spline gives a node more than 1/6, so the sum of 32 fits an int.
#define WINDOW_SCALE 268435456.0f

// The first nodes of some sources along one axis start at `low`, and the sources touch `length` nodes.
struct Extent {
    int low, length;
};

FUNCTION Extent findExtent(bool takesPart, int first) {
    int low = takesPart ? first : LARGEST_INT;
    int high = takesPart ? first : 0;
    REDUCE_OVER_WARP(low, min);
    REDUCE_OVER_WARP(high, max);
    return {low, high - low + SPLINE_ORDER};
}

// Unrolling the planes would let the compiler keep all 216 shares in registers.
FUNCTION void addToWindow(int* corner, int lineLength, int planeSize, const Spline& x, const Spline& y, Spline z,
                          float weight) {
#pragma unroll 1
    for (int k = 0; k < SPLINE_ORDER; k++, corner += planeSize) {
        UNROLL
        for (int j = 0; j < SPLINE_ORDER; j++) {
            const float share = weight * WINDOW_SCALE * z.weights[0] * y.weights[j];
            UNROLL
            for (int i = 0; i < SPLINE_ORDER; i++)
                atomicAdd(corner + j * lineLength + i, __float2int_rn(share * x.weights[i]));
        }
        UNROLL
        for (int next = 1; next < SPLINE_ORDER; next++)
            z.weights[next - 1] = z.weights[next];
    }
}

// The quotient of two small whole numbers.
FUNCTION int divideSmall(int a, int b) {
    return (int)__fdividef(a + 0.5f, b);
}

KERNEL void BLOCKS_OF(TILE_BLOCK, 6)
    spreadSources(const Position* RESTRICT positions, const Point* RESTRICT sorted, int count,
                  const float* RESTRICT weights, Raster mesh, mm_ulong* RESTRICT nodes) {
    __shared__ int windows[TILE_BLOCK / LANES][WINDOW_NODES];
    int* window = windows[LOCAL_ID / LANES];
    for (int place = GLOBAL_ID; warpAny(place < count); place += GLOBAL_SIZE) {
        const int atom = sorted[min(place, count - 1)].id;
        const Position p = findSteps(positions, atom, mesh);
        const Spline x = findSpline(p.x), y = findSpline(p.y), z = findSpline(p.z);
        for (unsigned int waiting = warpBallot(place < count); waiting != 0;) {
            const int leader = lowestBit(waiting);
            const int offset =
                max(abs(y.first - warpShuffle(y.first, leader)), abs(z.first - warpShuffle(z.first, leader)));
            const bool isInLine = (waiting >> LANE & 1) != 0 && offset <= WINDOW_REACH;
            const Extent alongY = findExtent(isInLine, y.first), alongZ = findExtent(isInLine, z.first);
            Extent alongX = findExtent(isInLine, x.first);
            alongX.length = min(alongX.length, WINDOW_NODES / (alongY.length * alongZ.length));
            const bool fits = isInLine && x.first + SPLINE_ORDER <= alongX.low + alongX.length;
            waiting &= ~warpBallot(fits);

            const int planeSize = alongX.length * alongY.length;
            const int size = planeSize * alongZ.length;
            for (int k = LANE; k < size; k += LANES)
                window[k] = 0;
            SYNC_WARP;
            const int corner = (z.first - alongZ.low) * planeSize + (y.first - alongY.low) * alongX.length;
            if (fits)
                addToWindow(window + corner + x.first - alongX.low, alongX.length, planeSize, x, y, z, WEIGHT_OF(atom));
            SYNC_WARP;
            mm_ulong* target = nodes + (alongZ.low * mesh.shape[1] + alongY.low) * mesh.shape[0] + alongX.low;
#pragma unroll 4
            for (int k = LANE; k < size; k += LANES) {
                const int line = divideSmall(k, alongX.length), plane = divideSmall(k, planeSize);
                const int meshLine = plane * (mesh.shape[1] - alongY.length) + line;
                if (window[k] != 0)
                    atomicAdd(target + meshLine * mesh.shape[0] + (k - line * alongX.length),
                              (mm_ulong)(window[k] * (mm_long)(NODE_SCALE / WINDOW_SCALE)));
            }
            SYNC_WARP;
        }
    }
}
