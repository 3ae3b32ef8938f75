// The dielectric constants of a grid's edges, and the screening of its nodes.
//
// A block owns an atom, or a warp an arc, and raises the values of the nodes around it by atomic operations. Maxima and
// sums in fixed point do not depend on the order. Covers and nearnesses are floats that are not negative, which compare
// as their bits do. If `numPoints` is not zero, a list of points takes the place of the nodes.

#include "regions.cc"

#include "molecularSurface.inc"
#include "soluteSummary.inc"

// Sums of -ln(1 - g) are held in units of 1 / GAUSSIAN_SCALE.
#define GAUSSIAN_SCALE 4294967296.0f
#define LARGEST_BELOW_ONE 0.99999994f
// Two computations of one cover differ by less than this.
#define COVER_SLACK 1e-5f

#define TARGET_PARAMETERS                                                                                              \
    Position origin, NodeGrid grid, GLOBAL const float *RESTRICT points, int numPoints, float step, Medium medium

typedef struct {
    int first, end;
} CapRange;

KERNEL void clearWords(GLOBAL int* RESTRICT words, mm_long count) {
    for (mm_long k = GLOBAL_ID; k < count; k += GLOBAL_SIZE)
        words[k] = 0;
}

KERNEL void copySolute(GLOBAL const Position* RESTRICT positions, GLOBAL const int* RESTRICT indices, int numAtoms,
                       GLOBAL SoluteAtom* RESTRICT atoms, GLOBAL mm_ulong* RESTRICT numCaps) {
    if (GLOBAL_ID == 0)
        numCaps[0] = 0;
    FOR_EACH_ITEM (atom, numAtoms) {
        const Position p = positions[indices[atom]];
        atoms[atom].x[0] = p.x;
        atoms[atom].x[1] = p.y;
        atoms[atom].x[2] = p.z;
    }
}

// A warp counts an atom's caps, reserves room for them, and if that is within the capacity writes them.
KERNEL void listCaps(GLOBAL const SoluteAtom* RESTRICT atoms, int numAtoms, float probe, int capacity,
                     GLOBAL mm_ulong* RESTRICT numCaps, GLOBAL Cap* RESTRICT caps, GLOBAL CapRange* RESTRICT ranges,
                     GLOBAL int* RESTRICT isExposed) {
    FOR_EACH_WARP_ITEM (atom, numAtoms) {
        const SoluteAtom own = atoms[atom];
        const double radius = own.radius + probe;
        mm_long first = 0;
        int count = 0;
        for (int pass = 0; pass < 2 && own.radius > 0.0f; pass++) {
            if (pass == 1) {
                if (LANE == 0)
                    first = (mm_long)ATOMIC_ADD(numCaps, (mm_ulong)count);
                first = warpShuffle(first, 0);
                if (first + count > capacity)
                    break;
                count = 0;
            }
            for (int index = LANE; index - LANE < numAtoms; index += LANES) {
                const SoluteAtom other = atoms[index < numAtoms ? index : atom];
                const double x = other.x[0] - own.x[0], y = other.x[1] - own.x[1], z = other.x[2] - own.x[2];
                const bool isCap = other.radius > 0.0f && makesCap(x, y, z, radius, other.radius + probe);
                const unsigned int found = warpBallot(isCap);
                if (pass == 1 && isCap) {
                    Cap cap = makeCap(x, y, z, radius, other.radius + probe);
                    cap.atom = atom;
                    cap.other = index;
                    caps[first + count + countBits(found & ((1u << LANE) - 1))] = cap;
                }
                count += countBits(found);
            }
        }
        if (LANE == 0) {
            const CapRange range = {(int)first, (int)(first + count)};
            ranges[atom] = range;
            isExposed[atom] = count == 0;
        }
    }
}

// One block. It also gives the places of the sites that follow atoms.
KERNEL void summarizeSolute(GLOBAL const SoluteAtom* RESTRICT atoms, int numAtoms,
                            GLOBAL const double* RESTRICT partBounds, int numParts,
                            GLOBAL const mm_ulong* RESTRICT numCaps, GLOBAL const Position* RESTRICT positions,
                            GLOBAL const int* RESTRICT followed, int numFollowed,
                            GLOBAL SoluteSummary* RESTRICT summary, GLOBAL Position* RESTRICT places) {
    LOCAL double warpBounds[BLOCK / LANES][NUM_BOUNDS];
    double bounds[NUM_BOUNDS] = {INFINITE, INFINITE, INFINITE, INFINITE, INFINITE, INFINITE, NO_ATOM};
    for (int atom = LOCAL_ID; atom < numAtoms; atom += BLOCK) {
        UNROLL
        for (int k = 0; k < 6; k++)
            bounds[k] = fmin(bounds[k], k < 3 ? atoms[atom].x[k] : -atoms[atom].x[k % 3]);
    }
    for (int part = LOCAL_ID; part < numParts; part += BLOCK)
        bounds[6] = fmin(bounds[6], partBounds[part * NUM_BOUNDS + 6]);
    for (int site = LOCAL_ID; site < numFollowed; site += BLOCK)
        places[site] = positions[followed[site]];
    UNROLL
    for (int k = 0; k < NUM_BOUNDS; k++) {
        REDUCE_OVER_WARP(bounds[k], fmin);
        if (LANE == 0)
            warpBounds[LOCAL_ID / LANES][k] = bounds[k];
    }
    SYNC_THREADS;
    if (LOCAL_ID < NUM_BOUNDS) {
        double least = INFINITE;
        for (int warp = 0; warp < BLOCK / LANES; warp++)
            least = fmin(least, warpBounds[warp][LOCAL_ID]);
        summary->bounds[LOCAL_ID] = least;
    }
    if (LOCAL_ID == 0)
        summary->numCaps = (double)numCaps[0];
}

FUNCTION void findCentre(SoluteAtom atom, Position origin, float* centre) {
    centre[0] = (float)(atom.x[0] - origin.x);
    centre[1] = (float)(atom.x[1] - origin.y);
    centre[2] = (float)(atom.x[2] - origin.z);
}

FUNCTION Region findTargets(NodeGrid grid, int numPoints, const float* centre, float reach) {
    const Region list = {{0, 0, 0}, {1, 1, numPoints}};
    return numPoints > 0 ? list : findRegion(grid, centre, reach);
}

// Gives a target's offset from a centre, and returns its place in the arrays.
FUNCTION int findTarget(Region region, int item, NodeGrid grid, GLOBAL const float* points, int numPoints,
                        const float* centre, float* offset) {
    int at[3];
    const int node = findRegionNode(region, item, grid, at);
    UNROLL
    for (int k = 0; k < 3; k++)
        offset[k] = (numPoints > 0 ? points[3 * (mm_long)item + k] : at[k] * grid.spacing[k]) - centre[k];
    return node;
}

KERNEL void paintCover(GLOBAL const SoluteAtom* RESTRICT atoms, int numAtoms, TARGET_PARAMETERS,
                       GLOBAL int* RESTRICT cover) {
    FOR_EACH_BLOCK_ITEM(atom, numAtoms) {
        float centre[3], offset[3];
        findCentre(atoms[atom], origin, centre);
        const float reach = atoms[atom].radius + findMargin(medium, step);
        const Region region = findTargets(grid, numPoints, centre, reach);
        for (int item = LOCAL_ID; item < countRegion(region) && atoms[atom].radius > 0.0f; item += LOCAL_SIZE) {
            const int node = findTarget(region, item, grid, points, numPoints, centre, offset);
            const float own = reach - sqrt(innerProduct(offset, offset));
            if (own > 0.0f)
                raiseTo(&cover[node], floatToBits(own));
        }
    }
}

// The end of the cover of a rim from `turn` on, by any single cap, with the lanes sharing the caps.
FUNCTION float passCover(const Rim* rim, GLOBAL const Cap* caps, CapRange range, float turn) {
    float end = turn;
    for (int k = range.first + LANE; k - LANE < range.end && !warpAny(end == FULL_TURN); k += LANES)
        if (k < range.end)
            end = findCoverEnd(findCoveredSpan(rim, caps[k]), end);
    REDUCE_OVER_WARP(end, fmax);
    return end;
}

FUNCTION float findNextCover(const Rim* rim, GLOBAL const Cap* caps, CapRange range, float turn) {
    float start = FULL_TURN;
    for (int k = range.first + LANE; k < range.end; k += LANES)
        start = fmin(start, findCoverStart(findCoveredSpan(rim, caps[k]), turn));
    REDUCE_OVER_WARP(start, fmin);
    return start;
}

// A warp walks around the rim of one cap, and paints each arc that no other cap covers. The nearnesses follow the
// `numValues` covers.
KERNEL void paintArcs(GLOBAL const SoluteAtom* RESTRICT atoms, GLOBAL const Cap* RESTRICT caps, int numCaps,
                      GLOBAL const CapRange* RESTRICT ranges, TARGET_PARAMETERS, int numValues, GLOBAL int* values,
                      GLOBAL int* RESTRICT isExposed) {
    const float zero[3] = {0.0f, 0.0f, 0.0f};
    FOR_EACH_WARP_ITEM (index, numCaps) {
        const Cap cap = caps[index];
        if (!hasOwnRim(cap))
            continue;
        const Rim rim = makeRim(cap);
        for (float turn = 0.0f; turn < FULL_TURN;) {
            Span span = {turn, passCover(&rim, caps, ranges[cap.atom], turn)};
            if (span.end == turn) {
                span.end = findNextCover(&rim, caps, ranges[cap.atom], turn);
                isExposed[cap.atom] = isExposed[cap.other] = 1;
                float centre[3], point[3];
                findCentre(atoms[cap.atom], origin, centre);
                const Arc arc = makeArc(&rim, span, centre, atoms[cap.atom].radius + medium.probe);
                const Region region = findTargets(grid, numPoints, arc.middle, arc.halfWidth + medium.probe + step);
                for (int item = LANE; item < countRegion(region); item += LANES) {
                    const int node = findTarget(region, item, grid, points, numPoints, zero, point);
                    const float nearness = medium.probe + step - findDistanceToArc(&arc, point);
                    if (nearness > 0.0f)
                        raiseTo(values + numValues + node, floatToBits(nearness));
                }
            }
            turn = span.end;
        }
    }
}

// Only the atom that gives a node its cover can have an uncovered place straight out from it.
KERNEL void paintContacts(GLOBAL const SoluteAtom* RESTRICT atoms, int numAtoms, GLOBAL const Cap* RESTRICT caps,
                          GLOBAL const CapRange* RESTRICT ranges, TARGET_PARAMETERS, int numValues, GLOBAL int* values,
                          GLOBAL const int* RESTRICT isExposed) {
    FOR_EACH_BLOCK_ITEM(atom, numAtoms) {
        const float radius = atoms[atom].radius;
        if (radius == 0.0f || !isExposed[atom])
            continue;
        float centre[3], offset[3];
        findCentre(atoms[atom], origin, centre);
        const CapRange range = ranges[atom];
        const Region region = findTargets(grid, numPoints, centre, radius + medium.probe + step);
        for (int item = LOCAL_ID; item < countRegion(region); item += LOCAL_SIZE) {
            const int node = findTarget(region, item, grid, points, numPoints, centre, offset);
            const float r = sqrt(innerProduct(offset, offset));
            const float nearness = step + r - radius;
            bool isFree = nearness > 0.0f && r < radius + medium.probe + COVER_SLACK &&
                          radius + findMargin(medium, step) - r > bitsToFloat(values[node]) - COVER_SLACK;
            for (int k = range.first; k < range.end && isFree; k++)
                isFree = !coversDirection(caps[k], offset, r);
            if (isFree)
                raiseTo(values + numValues + node, floatToBits(nearness));
        }
    }
}

// `values` holds the covers and then the nearnesses. No equation has the edges that leave the grid.
KERNEL void finishMaps(GLOBAL const float* RESTRICT values, NodeGrid grid, float step, Medium medium,
                       GLOBAL float* RESTRICT edges, GLOBAL float* RESTRICT screening) {
    const int count = countNodes(grid);
    GLOBAL const float* nearness = values + count;
    FOR_EACH_ITEM (node, count) {
        screening[node] = findScreening(values[node], medium, step);
        if (!medium.isMolecular)
            continue;
        const float depth = findDepth(values[node], nearness[node], medium, step);
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            const int next = min(node + findStride(grid, axis), count - 1);
            edges[(mm_long)axis * count + node] =
                findEdgeConstant(depth, findDepth(values[next], nearness[next], medium, step), medium);
        }
    }
}

// `origin` is that of the midpoints of the edges along one axis.
KERNEL void paintGaussians(GLOBAL const SoluteAtom* RESTRICT atoms, int numAtoms, TARGET_PARAMETERS,
                           GLOBAL mm_ulong* RESTRICT sums) {
    FOR_EACH_BLOCK_ITEM(atom, numAtoms) {
        const float radius = atoms[atom].radius;
        float centre[3], offset[3];
        findCentre(atoms[atom], origin, centre);
        const Region region = findRegion(grid, centre, findGaussianRange(radius, medium));
        const float width = medium.sigma * radius;
        for (int item = LOCAL_ID; item < countRegion(region) && radius > 0.0f; item += LOCAL_SIZE) {
            const int node = findTarget(region, item, grid, points, 0, centre, offset);
            const float term = findGaussianTerm(innerProduct(offset, offset) / (width * width), medium);
            if (term > 0.0f)
                ATOMIC_ADD(&sums[node], (mm_ulong)(-log1p(-fmin(term, LARGEST_BELOW_ONE)) * GAUSSIAN_SCALE));
        }
    }
}

// It leaves the sums zero.
KERNEL void finishGaussians(GLOBAL mm_ulong* RESTRICT sums, int count, int axis, Medium medium,
                            GLOBAL float* RESTRICT edges) {
    FOR_EACH_ITEM (node, count) {
        const float solvent = exp(-(float)sums[node] / GAUSSIAN_SCALE);
        edges[(mm_long)axis * count + node] = medium.inside + (medium.outside - medium.inside) * solvent;
        sums[node] = 0;
    }
}
