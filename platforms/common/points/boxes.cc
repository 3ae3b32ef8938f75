// Reduces the boxes of a batch, one for each thread.

#include "base.cc"

#include "lattice.inc"

// `input` is indexed by system, vector and component. `boxes` gets a plain copy, for the message if one is bad.
KERNEL void reduceBoxes(GLOBAL const INPUT_TYPE* RESTRICT input, mm_long firstElement, mm_long systemStride,
                        mm_long vectorStride, mm_long componentStride, int dimensions,
                        GLOBAL const char* RESTRICT periodic, int numSystems, GLOBAL Position* RESTRICT boxes,
                        GLOBAL Geometry* RESTRICT geometries) {
    FOR_EACH_ITEM (system, numSystems) {
        Position vectors[3];
        for (int k = 0; k < 3; k++) {
            GLOBAL const INPUT_TYPE* v = input + (firstElement + system * systemStride + k * vectorStride);
            vectors[k] = makePosition(0, 0, 0);
            if (k < dimensions)
                vectors[k] = makePosition(v[0], v[componentStride], dimensions == 3 ? v[2 * componentStride] : 0);
            boxes[3 * (mm_long)system + k] = vectors[k];
        }
        Geometry geometry;
        reduceBox(vectors, periodic[system], &geometry);
        geometries[system] = geometry;
    }
}
