// A short-ranged bias's forces. A subwarp owns a particle.

#include "cellPairs.cc"

#include "pairForce.cc"

KERNEL void addCellForces(CELL_PARAMETERS, double threshold, GLOBAL const Scalar* RESTRICT coefficients,
                          MeasureConstants constants, GLOBAL const Scalar* RESTRICT weights,
                          GLOBAL mm_ulong* RESTRICT forceSums) {
    const DistanceTest test = loadDistanceTest(metric);
    FOR_EACH_SUBWARP_ITEM (item, numRows) {
        const Point point = POINT_OF(item);
        const Role role = getRole(point.id, weights, coefficients);
        Vector force = makeVector(0, 0, 0);
        FOR_EACH_SPAN (point, IS_BUSY(item)) {
            FOR_EACH_PLACE (place) {
                const Point source = sorted[place];
                Separation s;
                if (separateRoughly(point, source, test, groups, &s))
                    s = separateExactly(positions[point.id], positions[source.id], geometry, threshold);
                if (!s.isInside)
                    continue;
                const Scalar factor =
                    findForceFactor(s.square, role, getRole(source.id, weights, coefficients), constants);
                force = addScaled(force, s.d, factor);
#ifndef ONE_SET
                addForce(forceSums, source.id, -factor * s.d.x, -factor * s.d.y, -factor * s.d.z);
#endif
            }
        }
        addJointForce(forceSums, point.id, force, SUBWARP_SIZE);
    }
}
