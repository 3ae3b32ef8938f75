// A short-ranged bias's forces. A team owns a particle.

#include "cellPairs.cc"

#include "pairForce.cc"

KERNEL void addCellForces(CELL_PARAMETERS, double threshold, GLOBAL const Scalar* RESTRICT sharpnesses,
                          MeasureConstants constants, GLOBAL const Scalar* RESTRICT weights,
                          GLOBAL mm_ulong* RESTRICT forceSums) {
    const Ruler ruler = loadRuler(metric);
    FOR_EACH_TEAM_ITEM (item, numRows) {
        const Point point = POINT_OF(item);
        const Role role = getRole(point.id, weights, sharpnesses);
        Vector force = makeVector(0, 0, 0);
        FOR_EACH_CANDIDATE (place, point) {
            if (!IS_CANDIDATE(place))
                continue;
            const Point source = sorted[place];
            const Separation s = separatePair(point, source, ruler, groups, positions, geometry, threshold);
            if (!s.isInside)
                continue;
            const Scalar factor =
                findForceFactor(square(s.d), role, getRole(source.id, weights, sharpnesses), constants);
            force = addScaled(force, s.d, factor);
#ifndef ONE_SET
            addForce(forceSums, source.id, -factor * s.d.x, -factor * s.d.y, -factor * s.d.z);
#endif
        }
        addTeamForce(forceSums, point.id, force);
    }
}
