// From charges to the grid, and from the solution to energies, sites and maps. Places are in steps from the origin.
//
// Sums over the charges are either a warp's, in a fixed order, or atomic and in fixed point.

#include "blockSum.cc"
#include "regions.cc"

#include "stencils.inc"

// The corrections of a map are held in units of 1 / CORRECTION_SCALE.
#define CORRECTION_SCALE 268435456.0

#define SOLUTION_PARAMETERS                                                                                            \
    NodeGrid grid, double step, GLOBAL const float *RESTRICT potential, GLOBAL const float *RESTRICT edges,            \
        GLOBAL const float *RESTRICT green, GLOBAL const SoluteAtom *RESTRICT charges, int numAtoms

// Places the atoms, with the charges that count at a site, and spreads those in units of 1 / scale.
KERNEL void spreadCharges(GLOBAL const SoluteAtom* RESTRICT atoms, GLOBAL const int* RESTRICT groups,
                          GLOBAL const int* RESTRICT bonded, int numAtoms, Site site, Position origin, NodeGrid grid,
                          double step, double scale, GLOBAL SoluteAtom* RESTRICT charges,
                          GLOBAL mm_ulong* RESTRICT sums) {
    FOR_EACH_ITEM (index, numAtoms) {
        SoluteAtom atom = atoms[index];
        atom.x[0] = (atom.x[0] - origin.x) / step;
        atom.x[1] = (atom.x[1] - origin.y) / step;
        atom.x[2] = (atom.x[2] - origin.z) / step;
        if (isLeftOut(&site, groups[index], index, bonded))
            atom.charge = 0.0f;
        charges[index] = atom;
        const Stencil stencil = makeSpline(atom.x);
        UNROLL
        for (int entry = 0; entry < 27; entry++)
            ATOMIC_ADD(&sums[findStencilNode(&stencil, grid, entry)],
                       (mm_ulong)(mm_long)rint(scale * atom.charge * findStencilWeight(&stencil, entry)));
    }
}

// The indices of a node of the two faces across x, then y, then z. Nodes where faces meet come more than once.
FUNCTION void findOutermost(int item, NodeGrid grid, int* at) {
    at[0] = at[1] = at[2] = 0;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int rows = axis == 0 ? 1 : 0, columns = axis == 2 ? 1 : 2;
        const int inFace = grid.shape[rows] * grid.shape[columns];
        if (item >= 0 && item < 2 * inFace) {
            at[axis] = item < inFace ? 0 : grid.shape[axis] - 1;
            at[rows] = item % inFace / grid.shape[columns];
            at[columns] = item % grid.shape[columns];
        }
        item -= 2 * inFace;
    }
}

// A thread owns a node, and its block reads the charges through local memory.
KERNEL void setBoundary(GLOBAL const SoluteAtom* RESTRICT charges, int numAtoms, NodeGrid grid, int numOutermost,
                        Medium medium, GLOBAL float* RESTRICT potential) {
    LOCAL float4 tile[BLOCK];
    const float step = grid.spacing[0];
    const float kappa = medium.kappa * step, radius = medium.boundaryRadius / step;
    for (int first = GROUP_ID * BLOCK; first < numOutermost; first += GLOBAL_SIZE) {
        int at[3];
        findOutermost(first + LOCAL_ID, grid, at);
        float sum = 0.0f;
        for (int base = 0; base < numAtoms; base += BLOCK) {
            const SoluteAtom atom = charges[min(base + (int)LOCAL_ID, numAtoms - 1)];
            SYNC_THREADS;
            tile[LOCAL_ID] = make_float4((float)atom.x[0], (float)atom.x[1], (float)atom.x[2], atom.charge);
            SYNC_THREADS;
            for (int k = 0; k < min(BLOCK, numAtoms - base); k++) {
                const float4 charge = tile[k];
                const float x = at[0] - charge.x, y = at[1] - charge.y, z = at[2] - charge.z;
                const float r2 = x * x + y * y + z * z;
                const float inverse = rsqrt(r2);
                sum += charge.w * inverse * exp(kappa * fmin(radius - r2 * inverse, 0.0f));
            }
        }
        if (first + LOCAL_ID < numOutermost)
            potential[findNode(grid, at[0], at[1], at[2])] = medium.boundaryFactor / step * sum;
    }
}

// A warp owns an atom.
KERNEL void findShares(SOLUTION_PARAMETERS, Medium medium, GLOBAL EnergyShare* RESTRICT shares) {
    FOR_EACH_WARP_ITEM (index, numAtoms) {
        const SoluteAtom own = charges[index];
        double coupling = 0;
        for (int k = LANE; k < numAtoms && own.charge != 0.0f; k += LANES) {
            const SoluteAtom other = charges[k];
            coupling += other.charge * coupleCharges(own.x, other.x, green);
        }
        REDUCE_OVER_WARP(coupling, ADD);
        if (LANE == 0)
            shares[index] = finishShare(coupling, own.x, own.charge, grid, step, potential, edges, green, medium);
    }
}

// A block owns a plane of interior nodes.
KERNEL void sumFluxErrors(SOLUTION_PARAMETERS, GLOBAL double* RESTRICT sums) {
    DECLARE_BLOCK_SUM;
    FOR_EACH_BLOCK_ITEM(plane, grid.shape[0] - 2) {
        const Region region = {{plane + 1, 1, 1}, {1, grid.shape[1] - 2, grid.shape[2] - 2}};
        float sum = 0.0f;
        for (int item = LOCAL_ID; item < countRegion(region); item += BLOCK) {
            int at[3];
            sum += findFluxError(findRegionNode(region, item, grid, at), grid, potential, edges);
        }
        const double total = sumOverBlock(sum, warpSums);
        if (LOCAL_ID == 0)
            sums[plane] = total;
    }
}

// A warp owns a site.
KERNEL void sampleSites(SOLUTION_PARAMETERS, Medium medium, GLOBAL const Position* RESTRICT places, int numSites,
                        GLOBAL SiteValues* RESTRICT values) {
    FOR_EACH_WARP_ITEM (index, numSites) {
        const double site[3] = {places[index].x, places[index].y, places[index].z};
        SiteValues sum = {0, {0, 0, 0}};
        for (int k = LANE; k < numAtoms; k += LANES) {
            const SoluteAtom other = charges[k];
            addCorrection(&sum, site, other.x, other.charge, grid, edges, green);
        }
        REDUCE_OVER_WARP(sum.potential, ADD);
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            REDUCE_OVER_WARP(sum.field[axis], ADD);
        if (LANE == 0)
            values[index] = finishSite(sum, site, grid, step, potential, edges, medium);
    }
}

FUNCTION void locateMapPoint(const int* at, Position origin, Position spacing, double* site) {
    site[0] = origin.x + at[0] * spacing.x;
    site[1] = origin.y + at[1] * spacing.y;
    site[2] = origin.z + at[2] * spacing.z;
}

// A block owns a charge, and corrects the points of a map that are near it.
KERNEL void correctMap(SOLUTION_PARAMETERS, NodeGrid map, Position origin, Position spacing,
                       GLOBAL mm_ulong* RESTRICT sums) {
    FOR_EACH_BLOCK_ITEM(index, numAtoms) {
        const SoluteAtom atom = charges[index];
        const float centre[3] = {(float)(atom.x[0] - origin.x), (float)(atom.x[1] - origin.y),
                                 (float)(atom.x[2] - origin.z)};
        const Region region = findRegion(map, centre, NEAR_STEPS + 1);
        for (int item = LOCAL_ID; item < countRegion(region) && atom.charge != 0.0f; item += LOCAL_SIZE) {
            int at[3];
            double site[3];
            const int point = findRegionNode(region, item, map, at);
            locateMapPoint(at, origin, spacing, site);
            if (findSquaredDistance(site, atom.x) < NEAR_STEPS * NEAR_STEPS)
                ATOMIC_ADD(&sums[point],
                           (mm_ulong)(mm_long)(CORRECTION_SCALE * atom.charge * correctPotential(site, atom.x, green)));
        }
    }
}

// Each point's value takes the place of its correction.
KERNEL void finishMap(SOLUTION_PARAMETERS, NodeGrid map, Position origin, Position spacing,
                      GLOBAL mm_long* RESTRICT values) {
    const Region whole = {{0, 0, 0}, {map.shape[0], map.shape[1], map.shape[2]}};
    FOR_EACH_ITEM (point, countNodes(map)) {
        int at[3];
        double site[3];
        findRegionNode(whole, point, map, at);
        locateMapPoint(at, origin, spacing, site);
        ((GLOBAL double*)values)[point] =
            finishPotential(values[point] / CORRECTION_SCALE, site, grid, step, potential, edges);
    }
}
