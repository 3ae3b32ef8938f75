// A short-ranged bias's forces. A subwarp owns a particle.
// With MANY_IMAGES a source may have several images in range. Those of the particle itself pull it nowhere.

#include "pairWalk.cc"

#include "images.cc"
#include "pairForce.cc"

KERNEL void addCellForces(CELL_PARAMETERS, double threshold, GLOBAL const Scalar* RESTRICT coefficients,
                          MeasureConstants constants, GLOBAL const Scalar* RESTRICT weights,
                          GLOBAL mm_ulong* RESTRICT forceSums) {
    const Scalar unit = metric->unit;
#ifdef MANY_IMAGES
    const ImageReach reach = prepareImages(geometry, sqrt(threshold));
#endif
    FOR_EACH_SUBWARP_ITEM (item, numRows) {
        const Row row = ROW_AT(item);
        const Role role = getRole(row.point.id, weights, coefficients);
        Vector force = makeVector(0, 0, 0);
        FOR_EACH_PAIR (pair, row) {
#ifdef MANY_IMAGES
            const ImageCells cells =
                findImageCells(minus(positions[pair.source.id], positions[row.point.id]), geometry, reach);
            FOR_EACH_IMAGE_NUMBER (number, cells) {
                const Separation s = toSeparation(findImageOf(cells, geometry, number), geometry, threshold);
#else
            {
                const Separation s = pair.isSure ? toNanometers(pair, unit) : SEPARATE_EXACTLY(pair, row);
#endif
                if (!s.isInside)
                    continue;
                const Scalar factor =
                    findForceFactor(s.square, role, getRole(pair.source.id, weights, coefficients), constants);
                force = addScaled(force, s.d, factor);
#ifndef ONE_SET
                addForce(forceSums, pair.source.id, -factor * s.d.x, -factor * s.d.y, -factor * s.d.z);
#endif
            }
        }
        addJointForce(forceSums, row.point.id, force, SUBWARP_SIZE);
    }
}
