// Gather, the only step that knows where positions come from.
//
// It writes the atoms in use, and after them the probes, as doubles by atom index, exactly as getState or the caller
// has them. Each block takes a part of one system and reduces its bounds. On the way it clears two arrays that later
// kernels add to.

#include "livePositions.cc"

#define LARGEST_COORDINATE 1e100

#ifdef LIVE
#define SOURCE_PARAMETERS LIVE_PARAMETERS
#else
#define SOURCE_PARAMETERS                                                                                              \
    GLOBAL const INPUT_TYPE *RESTRICT input, mm_long firstElement, mm_long systemStride, mm_long atomStride,           \
        mm_long componentStride, int dimensions
#endif

KERNEL void gather(SOURCE_PARAMETERS, GLOBAL const char* RESTRICT isUsed, GLOBAL const Position* RESTRICT probes,
                   int numProbes, GLOBAL const Geometry* RESTRICT geometries, int geometryStride,
                   GLOBAL const AtomSpan* RESTRICT spans, int numSystems, int numParts,
                   GLOBAL Position* RESTRICT positions, GLOBAL double* RESTRICT partBounds,
                   GLOBAL int* RESTRICT firstCleared, mm_long numFirstCleared, GLOBAL int* RESTRICT secondCleared,
                   mm_long numSecondCleared) {
    LOCAL double warpBounds[BLOCK / LANES][NUM_BOUNDS];
#pragma unroll 1
    for (mm_long k = GLOBAL_ID; k < numFirstCleared; k += GLOBAL_SIZE)
        firstCleared[k] = 0;
#pragma unroll 1
    for (mm_long k = GLOBAL_ID; k < numSecondCleared; k += GLOBAL_SIZE)
        secondCleared[k] = 0;

    for (int part = GROUP_ID; part < numParts; part += NUM_GROUPS) {
        const int system = FIND_SYSTEM(spans, firstPart, numSystems, part);
        const AtomSpan span = spans[system];
        const int endAtom = span.firstAtom + span.numAtoms;
        const int step = (spans[system + 1].firstPart - span.firstPart) * BLOCK;
        GLOBAL const Geometry* geometry = geometries + system * geometryStride;
        double bounds[NUM_BOUNDS] = {INFINITE, INFINITE, INFINITE, INFINITE, INFINITE, INFINITE, NO_ATOM};
        for (int slot = span.firstAtom + (part - span.firstPart) * BLOCK + LOCAL_ID; slot < endAtom + numProbes;
             slot += step) {
            int atom = slot;
            Position p;
            if (slot >= endAtom) {
                p = probes[slot - endAtom];
            } else {
#ifdef LIVE
                atom = atomOfSlot[slot];
#endif
                if (!isUsed[atom])
                    continue;
#ifdef LIVE
                p = readLivePosition(slot, posq, corrections, cellOffsets, offsetSize, a, b, c);
#else
                GLOBAL const INPUT_TYPE* x = input + (firstElement + system * systemStride + atom * atomStride);
                p = makePosition(x[0], x[componentStride], dimensions == 3 ? x[2 * componentStride] : 0);
#endif
            }
            if (!(fabs(p.x) <= LARGEST_COORDINATE && fabs(p.y) <= LARGEST_COORDINATE &&
                  fabs(p.z) <= LARGEST_COORDINATE)) {
                bounds[6] = lesser(bounds[6], (double)atom);
                p = makePosition(0, 0, 0);
            }
            positions[span.firstPosition + atom] = p;
            const Position along = project(p, geometry->axes);
            const double candidates[6] = {along.x, along.y, along.z, -along.x, -along.y, -along.z};
            UNROLL
            for (int k = 0; k < 6; k++)
                bounds[k] = lesser(bounds[k], candidates[k]);
        }

        UNROLL
        for (int k = 0; k < NUM_BOUNDS; k++) {
            REDUCE_OVER_WARP(bounds[k], lesser);
            if (LANE == 0)
                warpBounds[LOCAL_ID / LANES][k] = bounds[k];
        }
        SYNC_THREADS;
        if (LOCAL_ID < NUM_BOUNDS) {
            double least = INFINITE;
            for (int warp = 0; warp < BLOCK / LANES; warp++)
                least = lesser(least, warpBounds[warp][LOCAL_ID]);
            partBounds[(mm_long)part * NUM_BOUNDS + LOCAL_ID] = least;
        }
        SYNC_THREADS;
    }
}
