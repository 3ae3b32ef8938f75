// Coulomb sums in double, over nearest images. A block owns one site of one frame.

#include "blockSum.cc"
#include "doubleGeometry.cc"

#include "nodeGrid.inc"

#include "stencils.inc"

KERNEL void sumCoulomb(GLOBAL const Position* RESTRICT positions, int numPositions, int numFrames,
                       GLOBAL const Geometry* RESTRICT geometries, int geometryStride,
                       GLOBAL const int* RESTRICT indices, GLOBAL const double* RESTRICT charges,
                       GLOBAL const int* RESTRICT groups, int numAtoms, GLOBAL const Site* RESTRICT sites, int numSites,
                       GLOBAL Position* RESTRICT places, GLOBAL SiteValues* RESTRICT sums) {
    DECLARE_BLOCK_SUM;
    for (int item = GROUP_ID; item < numFrames * numSites; item += NUM_GROUPS) {
        const int frame = item / numSites;
        GLOBAL const Position* x = positions + (mm_long)frame * numPositions;
        const Site site = sites[item % numSites];
        const Position place = site.atom < 0 ? makePosition(site.x[0], site.x[1], site.x[2]) : x[site.atom];
        SiteValues sum = {0, {0, 0, 0}};
        for (int k = LOCAL_ID; k < numAtoms; k += BLOCK) {
            if (!isLeftOut(&site, groups[k])) {
                const Position d = nearestImage(minus(place, x[indices[k]]), geometries + frame * geometryStride);
                addCoulombTerms(&sum, d.x, d.y, d.z, charges[k]);
            }
        }
        sum.potential = sumOverBlock(sum.potential, warpSums);
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            sum.field[axis] = sumOverBlock(sum.field[axis], warpSums);
        if (LOCAL_ID == 0) {
            places[item] = place;
            sums[item] = sum;
        }
    }
}
