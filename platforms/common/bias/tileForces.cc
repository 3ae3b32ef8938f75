// A bias's forces over all pairs of a single frame, with one row for each thread.

#define ROWS 1
#include "tiles.cc"

#include "pairForce.cc"

KERNEL void addTileForces(TILE_PARAMETERS, GLOBAL const Scalar* RESTRICT coefficients, MeasureConstants constants,
                          GLOBAL const Scalar* RESTRICT weights, GLOBAL mm_ulong* RESTRICT forceSums) {
    LOCAL Point tile[TILE_BLOCK];
    LOCAL Role tileRoles[TILE_BLOCK];
    LOCAL int tileAtoms[TILE_BLOCK];
    LOCAL Images images;
    loadImages(&images, metrics);
    const Shape shape = metrics->shape;
    const Scalar unit = metrics->unit;
    const Scalar cutoffSquare = (metrics->surelyInside + metrics->surelyOutside) / 2;
    const Vector zero = makeVector(0, 0, 0);

    FOR_EACH_TILE_ITEM (item) {
        const TileItem t = TILE_ITEM(item);
        const int atom = t.rows[min(t.firstRow, t.numRows - 1)].id;
        const Point row = withKey(t.rows[min(t.firstRow, t.numRows - 1)], groups);
        const Role role = getRole(atom, weights, coefficients);
        Vector force = zero;
        for (int first = t.begin; first < t.end; first += TILE_BLOCK) {
            const Point source = t.sources[min(first + (int)LOCAL_ID, t.end - 1)];
            SYNC_THREADS;
            tile[LOCAL_ID] = withKey(source, groups);
            tileRoles[LOCAL_ID] = getRole(source.id, weights, coefficients);
            tileAtoms[LOCAL_ID] = source.id;
            SYNC_THREADS;
            const int numColumns = t.firstRow - LANE < t.numRows ? min(TILE_BLOCK, t.end - first) : 0;
            for (int k = 0; k < numColumns; k++) {
                const Point column = tile[k];
                const Vector d = nearestVector(separate(row, column, shape), &images);
                const Scalar r2 = square(d);
                const bool isPair = t.firstRow < t.numRows && row.id != column.id && !(r2 > cutoffSquare);
                if (warpBallot(isPair) == 0)
                    continue;
                const Scalar factor =
                    isPair ? findForceFactor(r2 * unit * unit, role, tileRoles[k], constants) * unit : 0;
                force = addScaled(force, d, factor);
#ifndef ONE_SET
                addJointForce(forceSums, tileAtoms[k], addScaled(zero, d, -factor), LANES);
#endif
            }
        }
        addForce(forceSums, atom, force.x, force.y, force.z);
    }
}
