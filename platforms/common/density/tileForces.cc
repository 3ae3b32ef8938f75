// A bias's forces over all pairs of a single frame, with one row for each thread.

#define ROWS 1
#include "tiles.cc"

#include "pairForce.cc"
#include "tileImages.cc"

// Adds the force on a row's atom from one image of the column's, and returns whether that is within the cutoff.
FUNCTION bool addPull(Vector* pull, Vector d, Scalar cutoffSquare, Scalar unit, Role row, Role column,
                      MeasureConstants constants) {
    const Scalar r2 = square(d);
    if (r2 > cutoffSquare)
        return false;
    *pull = addScaled(*pull, d, findForceFactor(r2 * unit * unit, row, column, constants) * unit);
    return true;
}

KERNEL void addTileForces(TILE_PARAMETERS, GLOBAL const Scalar* RESTRICT coefficients, MeasureConstants constants,
                          GLOBAL const Scalar* RESTRICT weights, GLOBAL mm_ulong* RESTRICT forceSums) {
    LOCAL Point tile[TILE_BLOCK];
    LOCAL Role tileRoles[TILE_BLOCK];
    LOCAL int tileAtoms[TILE_BLOCK];
    LOCAL Images images;
    GLOBAL const Metric* metric = metrics;
    loadImages(&images, metric);
    const Shape shape = metric->shape;
    const Scalar unit = metric->unit;
    const Scalar cutoffSquare = (metric->surelyInside + metric->surelyOutside) / 2;
#ifdef HAS_CUTOFF
    const bool hasSingleImage = metric->hasSingleImage;
#else
    const bool hasSingleImage = true; // Only the nearest counts.
#endif
    const Vector zero = makeVector(0, 0, 0);

    FOR_EACH_TILE_ITEM (item) {
        const TileItem t = TILE_ITEM(item);
        const int atom = t.rows[min(t.firstRow, t.numRows - 1)].id;
        const Point row = withKey(t.rows[min(t.firstRow, t.numRows - 1)], groups);
        const Role role = getRole(atom, weights, coefficients);
        Vector force = zero;
        for (int first = t.begin; first < t.end; first += TILE_BLOCK) {
            LOAD_TILE(tile, t, first, tileAtoms[LOCAL_ID] = source.id;
                      tileRoles[LOCAL_ID] = getRole(source.id, weights, coefficients))
            const int numColumns = t.firstRow - LANE < t.numRows ? min(TILE_BLOCK, t.end - first) : 0;
            for (int k = 0; k < numColumns; k++) {
                const Point column = tile[k];
                const bool isPair = t.firstRow < t.numRows && row.id != column.id;
                Vector pull = zero;
                bool pulls = false;
#ifdef HAS_CUTOFF
                // An atom's own images move with it, and so exert no force.
                if (!hasSingleImage && isPair)
                    FOR_EACH_IMAGE (walk, row, column)
                        pulls |= addPull(&pull, separateImage(walk, shape), cutoffSquare, unit, role, tileRoles[k],
                                         constants);
#endif
                if (hasSingleImage && isPair)
                    pulls = addPull(&pull, nearestVector(separate(row, column, shape), &images), cutoffSquare, unit,
                                    role, tileRoles[k], constants);
                if (warpBallot(pulls) == 0)
                    continue;
                force = addScaled(force, pull, 1);
#ifndef ONE_SET
                addJointForce(forceSums, tileAtoms[k], addScaled(zero, pull, -1), LANES);
#endif
            }
        }
        addForce(forceSums, atom, force.x, force.y, force.z);
    }
}
