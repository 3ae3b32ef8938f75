// A step of a formula without pairs, in double. A thread owns an atom.

#include "points.cc"

#include "forceSums.cc"
#include "steps.cc"

// The rows are `count` of the batch's Points, from firstPoint on. `inputs` and `slopes` are by atom.
KERNEL void runOnAtoms(GLOBAL const Point* RESTRICT points, int firstPoint, int count,
                       GLOBAL const int* RESTRICT systemOfPoint, GLOBAL const SystemSpan* RESTRICT spans,
                       int numSystems, GLOBAL const Position* RESTRICT positions,
                       GLOBAL const Geometry* RESTRICT geometries, int geometryStride, OPERAND_PARAMETERS,
                       RECORD_PARAMETERS, GLOBAL const Scalar* RESTRICT inputs, GLOBAL mm_ulong* RESTRICT forceSums,
                       GLOBAL double* RESTRICT slopes) {
    typedef double Real;
    FOR_EACH_ITEM (row, count) {
        const int atom = points[firstPoint + row].id;
        const int system = numSystems > 1 ? systemOfPoint[firstPoint + row] : 0;
        const int place = spans[system].firstPosition + atom;
        GLOBAL const Geometry* geometry = geometries + system * geometryStride;
        GLOBAL const Position* position = positions + place;
        GLOBAL const Scalar* input = inputs + atom;
        GLOBAL const Quad* own = RECORD_AT(place);
        double outputs[NUM_OUTPUTS];
        COMPUTE_OUTPUTS
#if defined(YIELDS_GRADIENT)
        const Position force = project(makePosition(outputs[0], outputs[1], outputs[2]), geometry->axes);
        addForce(forceSums, atom, (Scalar)force.x, (Scalar)force.y, (Scalar)force.z);
        UNROLL
        for (int k = 3; k < NUM_OUTPUTS; k++)
            slopes[(k - 3) * (mm_long)numAtoms + atom] += outputs[k];
#elif defined(YIELDS_VALUES)
        values[row] = outputs[0];
#else
        STORE_OUTPUTS(place, row, outputs)
#endif
    }
}
