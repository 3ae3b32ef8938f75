// A bias's forces, summed in fixed point so that their order does not matter.
//
// Each atom has four sums: three components along Geometry.axes, and the load. The load bounds the size of all that was
// added, and so tells whether a sum may have overflowed.

#include "base.cc"

#define FORCE_SCALE 4294967296.0f
// Forces below this, in kJ/mol/nm, are too small to count towards the load, which is in multiples of it.
#define LOAD_UNIT 1024.0f
// Half of the range of OpenMM's force buffer, since other Forces add to that too.
#define LARGEST_LOAD 1048576

FUNCTION void markBadForce(GLOBAL mm_ulong* forceSums, int atom) {
    ATOMIC_ADD(&forceSums[4 * (mm_long)atom + 3], (mm_ulong)(2 * LARGEST_LOAD));
}

// The load of an atom whose own position or value is at fault. The forces on its neighbors are then bad as well.
#define LOAD_OF_CAUSE ((mm_long)1 << 60)

FUNCTION void markCause(GLOBAL mm_ulong* forceSums, int atom) {
    forceSums[4 * (mm_long)atom + 3] = LOAD_OF_CAUSE;
}

FUNCTION void addForce(GLOBAL mm_ulong* forceSums, int atom, Scalar x, Scalar y, Scalar z) {
    GLOBAL mm_ulong* sums = forceSums + 4 * (mm_long)atom;
    const Scalar load = (fabs(x) + fabs(y) + fabs(z)) / LOAD_UNIT;
    if (!(load < LARGEST_LOAD)) {
        markBadForce(forceSums, atom);
    } else if (load > 0) {
        ATOMIC_ADD(&sums[0], (mm_ulong)(mm_long)rint(x * FORCE_SCALE));
        ATOMIC_ADD(&sums[1], (mm_ulong)(mm_long)rint(y * FORCE_SCALE));
        ATOMIC_ADD(&sums[2], (mm_ulong)(mm_long)rint(z * FORCE_SCALE));
        if (load >= 1)
            ATOMIC_ADD(&sums[3], (mm_ulong)load + 1);
    }
}
