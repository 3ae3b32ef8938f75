// Counts the points in each bin of a Census, and then tallies the bins in a fixed order. Neither the result nor the
// mesh that follows from it depends on the order of the threads.

#include "raster.cc"

#define TALLY_FUNCTION FUNCTION
#include "tallies.inc"

KERNEL void countInBins(GLOBAL const Position* RESTRICT positions, GLOBAL const int* RESTRICT atoms, int firstAtom,
                        int numAtoms, Raster bins, GLOBAL int* RESTRICT counts, int firstCount) {
    FOR_EACH_ITEM (k, numAtoms) {
        const Position p = findSteps(positions, atoms[firstAtom + k], bins);
        const int line = min((int)p.z, bins.shape[2] - 1) * bins.shape[1] + min((int)p.y, bins.shape[1] - 1);
        ATOMIC_ADD(&counts[firstCount + line * bins.shape[0] + min((int)p.x, bins.shape[0] - 1)], 1);
    }
}

// The first lane gets the sum.
FUNCTION Moments addOverWarp(Moments m) {
    REDUCE_OVER_WARP(m.x, ADD);
    REDUCE_OVER_WARP(m.y, ADD);
    REDUCE_OVER_WARP(m.z, ADD);
    REDUCE_OVER_WARP(m.squares, ADD);
    return m;
}

// `counts` has the sources of each bin, and from firstParticleCount on its particles. A warp owns a part of the bins.
KERNEL void tallyBins(GLOBAL const int* RESTRICT counts, int firstParticleCount, Raster bins, int numParts,
                      GLOBAL Tallies* RESTRICT parts) {
    const int nx = bins.shape[0], ny = bins.shape[1], nz = bins.shape[2];
    FOR_EACH_WARP_ITEM (part, numParts) {
        Tallies sum = tallyBin(0, 0, 0, 0, 0, 0);
        for (int bin = part * LANES + LANE; bin < nx * ny * nz; bin += numParts * LANES) {
            const int x = bin % nx, y = bin / nx % ny, z = bin / nx / ny;
            int inBlock = 0;
            UNROLL
            for (int corner = 0; corner < 8; corner++) {
                const int dx = corner & 1, dy = corner >> 1 & 1, dz = corner >> 2;
                if (x + dx < nx && y + dy < ny && z + dz < nz)
                    inBlock += counts[bin + (dz * ny + dy) * nx + dx];
            }
            sum = addTallies(sum, tallyBin(x, y, z, counts[firstParticleCount + bin], counts[bin], inBlock));
        }
        REDUCE_OVER_WARP(sum.fullestBlock, fmax);
        REDUCE_OVER_WARP(sum.numBlockPairs, ADD);
        sum.particles = addOverWarp(sum.particles);
        sum.sources = addOverWarp(sum.sources);
        if (LANE == 0)
            parts[part] = sum;
    }
}
