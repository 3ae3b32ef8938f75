// Coulomb sums in double. A block owns one site of one frame. Each charge is in its nearest image, or with
// WHOLE_MOLECULES in that of its molecule, by the rule of stencils.inc.

#include "blockSum.cc"
#include "doubleGeometry.cc"

#include "nodeGrid.inc"

#include "stencils.inc"

// `centres` and `isWhole` have an entry for each molecule of each frame, and `offsets` one for each atom.
#define FRAME_PARAMETERS                                                                                               \
    GLOBAL const Position *RESTRICT positions, int numPositions, int numFrames,                                        \
        GLOBAL const Geometry *RESTRICT geometries, int geometryStride, GLOBAL const int *RESTRICT indices,            \
        int numAtoms, GLOBAL const int *RESTRICT molecules, int numMolecules, GLOBAL Position *RESTRICT centres,       \
        GLOBAL int *RESTRICT isWhole, GLOBAL Position *RESTRICT offsets

// A thread owns a molecule.
KERNEL void findCentres(FRAME_PARAMETERS, GLOBAL const int* RESTRICT firstAtoms) {
    FOR_EACH_ITEM (item, numFrames * numMolecules) {
        const int frame = item / numMolecules;
        GLOBAL const Position* x = positions + (mm_long)frame * numPositions;
        const int first = firstAtoms[item % numMolecules];
        const int count = firstAtoms[item % numMolecules + 1] - first;
        const int numSamples = min(count, CENTRE_SAMPLES);
        Position last = x[indices[first + findSample(0, numSamples, count)]];
        Position sum = last;
        for (int k = 1; k < numSamples; k++) {
            const Position sample = x[indices[first + findSample(k, numSamples, count)]];
            last = plus(last, nearestImage(minus(sample, last), geometries + frame * geometryStride));
            sum = plus(sum, last);
        }
        centres[item] = times(sum, 1.0 / numSamples);
        isWhole[item] = 1;
    }
}

// A thread owns an atom.
KERNEL void findOffsets(FRAME_PARAMETERS) {
    FOR_EACH_ITEM (item, numFrames * numAtoms) {
        const int frame = item / numAtoms;
        GLOBAL const Geometry* geometry = geometries + frame * geometryStride;
        const int molecule = frame * numMolecules + molecules[item % numAtoms];
        const Position position = positions[(mm_long)frame * numPositions + indices[item % numAtoms]];
        const Position offset = nearestImage(minus(position, centres[molecule]), geometry);
        const Position grown = times(offset, MOLECULE_ROOM);
        const Position moved = minus(nearestImage(grown, geometry), grown);
        offsets[item] = offset;
        if (inner(moved, moved) > 0)
            isWhole[molecule] = 0;
    }
}

KERNEL void sumCoulomb(FRAME_PARAMETERS, GLOBAL const double* RESTRICT charges, GLOBAL const int* RESTRICT groups,
                       GLOBAL const int* RESTRICT bonded, GLOBAL const Site* RESTRICT sites, int numSites,
                       GLOBAL Position* RESTRICT places, GLOBAL SiteValues* RESTRICT sums) {
    DECLARE_BLOCK_SUM;
    for (int item = GROUP_ID; item < numFrames * numSites; item += NUM_GROUPS) {
        const int frame = item / numSites;
        GLOBAL const Position* x = positions + (mm_long)frame * numPositions;
        const Site site = sites[item % numSites];
        const Position place = site.atom < 0 ? makePosition(site.x[0], site.x[1], site.x[2]) : x[site.atom];
        SiteValues sum = {0, {0, 0, 0}};
        for (int k = LOCAL_ID; k < numAtoms; k += BLOCK) {
#ifdef WHOLE_MOLECULES
            const int molecule = frame * numMolecules + molecules[k];
            const Position centre = isWhole[molecule] ? centres[molecule] : x[indices[k]];
            const Position offset = times(offsets[frame * numAtoms + k], isWhole[molecule]);
#else
            const Position centre = x[indices[k]], offset = makePosition(0, 0, 0);
#endif
            const Position d = minus(nearestImage(minus(place, centre), geometries + frame * geometryStride), offset);
            if (!isLeftOut(&site, groups[k], k, bonded))
                addCoulombTerms(&sum, d.x, d.y, d.z, charges[k]);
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
