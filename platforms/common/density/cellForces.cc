// A short-ranged bias's forces. A subwarp owns a particle.

#include "pairWalk.cc"

#include "pairForce.cc"

KERNEL void addCellForces(CELL_PARAMETERS, double threshold, GLOBAL const Scalar* RESTRICT coefficients,
                          MeasureConstants constants, GLOBAL const Scalar* RESTRICT weights,
                          GLOBAL mm_ulong* RESTRICT forceSums) {
    const Scalar unit = metric->unit;
    FOR_EACH_SUBWARP_ITEM (item, numRows) {
        const Row row = ROW_AT(item);
        const Role role = getRole(row.point.id, weights, coefficients);
        Vector force = makeVector(0, 0, 0);
        FOR_EACH_PAIR (pair, row) {
            const Separation s = pair.isSure ? toNanometers(pair, unit) : SEPARATE_EXACTLY(pair, row);
            if (!s.isInside)
                continue;
            const Scalar factor =
                findForceFactor(s.square, role, getRole(pair.source.id, weights, coefficients), constants);
            force = addScaled(force, s.d, factor);
#ifndef ONE_SET
            addForce(forceSums, pair.source.id, -factor * s.d.x, -factor * s.d.y, -factor * s.d.z);
#endif
        }
        addJointForce(forceSums, row.point.id, force, SUBWARP_SIZE);
    }
}
