// A tree of boxes around a batch's sources, for rows whose surroundings no one size of cell suits.
//
// Each system's sources are sorted along Morton's curve. A leaf is then TREE_FAN consecutive ones, and any other node
// that many consecutive nodes of the level below. Nodes take no heed of where a system ends, which only widens a few.

#include "doubleGeometry.cc"

#include "nearest.inc"

// A coordinate, or a separation, is off by less than this part of the position and of the box.
#define PLACE_ROUNDING 1e-14

FUNCTION int countParents(int numChildren) {
    return (numChildren + TREE_FAN - 1) / TREE_FAN;
}

// An atom's distances from three planes: the middle ones of its cell, or through the origin if there is no period.
FUNCTION TreeSite makeTreeSite(Position p, int atom, GLOBAL const Geometry* geometry) {
    TreeSite site;
    double size = sumMagnitudes(p);
    UNROLL
    for (int k = 0; k < 3; k++) {
        const double fraction = inner(p, geometry->reciprocal[k]);
        site.heights[k] = (k < geometry->numPeriodic ? fraction - rint(fraction) : fraction) * geometry->widths[k];
        size += k < geometry->numPeriodic ? sumMagnitudes(geometry->box[k]) : 0;
    }
    site.slack = (float)(PLACE_ROUNDING * size);
    site.atom = atom;
    return site;
}

typedef union {
    double number;
    mm_ulong bits;
} Bits;

FUNCTION mm_ulong toBits(double number) {
    const Bits b = {number};
    return b.bits;
}

// Grows with the value of the highest binary digit in which two numbers differ.
FUNCTION int findFirstDifference(mm_ulong a, mm_ulong b) {
    const int first = (int)(a >> 52), second = (int)(b >> 52);
    if (first != second)
        return (first ^ second) >> 11 != 0 ? LARGEST_INT : max(first, second) % 2048 + 1023 + 52;
    return a == b ? 0 : first % 2048 + (int)(toBits((double)(a ^ b)) >> 52);
}

// Morton's order of the coordinates as they are, so that it resolves a clump however far other sources lie.
FUNCTION bool isEarlier(TreeSite a, TreeSite b) {
    bool result = a.atom < b.atom;
    int highest = 0;
    UNROLL
    for (int k = 0; k < 3; k++) {
        const int digit = findFirstDifference(toBits(a.heights[k]), toBits(b.heights[k]));
        result = digit > highest ? toBits(a.heights[k]) < toBits(b.heights[k]) : result;
        highest = max(highest, digit);
    }
    return result;
}

// How many of the sorted sites from `begin` to `end` are earlier than this one.
FUNCTION int countEarlier(GLOBAL const TreeSite* RESTRICT sites, int begin, int end, TreeSite site) {
    int low = begin;
    while (low < end) {
        const int middle = low + (end - low) / 2;
        if (isEarlier(sites[middle], site))
            low = middle + 1;
        else
            end = middle;
    }
    return low - begin;
}

// The leaf in which a site would lie among the sorted ones from `begin` to `end`, by the whole warp.
FUNCTION int findLeafOf(TreeSite site, GLOBAL const TreeSite* RESTRICT sites, int begin, int end) {
    while (end - begin > 1) {
        const int stride = (end - begin + LANES) / (LANES + 1);
        const int probe = begin + (LANE + 1) * stride;
        begin += stride * countBits(warpBallot(probe < end && !isEarlier(site, sites[min(probe, end - 1)])));
        end = min(end, begin + stride);
    }
    return begin / TREE_FAN;
}

KERNEL void placeSites(GLOBAL const Position* RESTRICT positions, GLOBAL const Geometry* RESTRICT geometries,
                       int geometryStride, GLOBAL const SystemSpan* RESTRICT spans, int numSystems,
                       GLOBAL const int* RESTRICT atoms, GLOBAL TreeSite* RESTRICT sites) {
    FOR_EACH_ITEM (source, spans[numSystems].firstSource) {
        const int system = FIND_SYSTEM(spans, firstSource, numSystems, source);
        const SystemSpan span = spans[system];
        const int atom = atoms[span.firstSourceAtom + source - span.firstSource];
        sites[source] = makeTreeSite(positions[span.firstPosition + atom], atom, geometries + system * geometryStride);
    }
}

// Merges each MERGED_RUNS of a system's sorted runs of this length. A thread finds the place of one site.
KERNEL void mergeSites(GLOBAL const SystemSpan* RESTRICT spans, int numSystems, int length,
                       GLOBAL const TreeSite* RESTRICT sites, GLOBAL TreeSite* RESTRICT merged) {
    FOR_EACH_ITEM (source, spans[numSystems].firstSource) {
        const int system = FIND_SYSTEM(spans, firstSource, numSystems, source);
        const int first = spans[system].firstSource, end = first + spans[system].numSources;
        const TreeSite site = sites[source];
        const int run = (source - first) / length;
        int begin = first + (run - run % MERGED_RUNS) * length;
        int place = begin + (source - first) % length;
        for (int other = 0; other < MERGED_RUNS && begin < end; other++, begin += length)
            if (other != run % MERGED_RUNS)
                place += countEarlier(sites, begin, min(begin + length, end), site);
        merged[place] = site;
    }
}

FUNCTION TreeNode surround(TreeSite site) {
    TreeNode node;
    UNROLL
    for (int k = 0; k < 3; k++) {
        node.low[k] = site.heights[k] - site.slack;
        node.high[k] = site.heights[k] + site.slack;
    }
    node.leastAtom = site.atom;
    return node;
}

// Makes one level, which follows that of its children in `nodes`. If firstChild is negative, those are the sites.
KERNEL void surroundChildren(GLOBAL const TreeSite* RESTRICT sites, GLOBAL TreeNode* nodes, int firstChild,
                             int numChildren) {
    FOR_EACH_WARP_ITEM (parent, countParents(numChildren)) {
        TreeNode node = {{INFINITE, INFINITE, INFINITE}, {-INFINITE, -INFINITE, -INFINITE}, NO_ATOM};
        for (int c = parent * TREE_FAN + LANE; c < min((parent + 1) * TREE_FAN, numChildren); c += LANES) {
            const TreeNode child = firstChild < 0 ? surround(sites[c]) : nodes[firstChild + c];
            UNROLL
            for (int k = 0; k < 3; k++) {
                node.low[k] = lesser(node.low[k], child.low[k]);
                node.high[k] = greater(node.high[k], child.high[k]);
            }
            node.leastAtom = min(node.leastAtom, child.leastAtom);
        }
        UNROLL
        for (int k = 0; k < 3; k++) {
            REDUCE_OVER_WARP(node.low[k], lesser);
            REDUCE_OVER_WARP(node.high[k], greater);
        }
        REDUCE_OVER_WARP(node.leastAtom, min);
        if (LANE == 0)
            nodes[(firstChild < 0 ? 0 : firstChild + numChildren) + parent] = node;
    }
}

// The gaps along the normals of a skewed cell overlap. Their squares add up to no more than a squared distance over
// this.
FUNCTION double findGapFactor(GLOBAL const Geometry* geometry) {
    double overlap = 1;
    for (int k = 0; k < 3 && geometry->numPeriodic > 1; k++)
        overlap += fabs(inner(geometry->reciprocal[k], geometry->reciprocal[(k + 1) % 3])) * geometry->widths[k] *
                   geometry->widths[(k + 1) % 3];
    return (1 - 2e-7) / overlap; // That leaves room for rounding them to floats.
}

// A cell's widths, which are infinite where it is not periodic.
typedef struct {
    double widths[3];
} Periods;

FUNCTION Periods findPeriods(GLOBAL const Geometry* geometry) {
    Periods periods;
    UNROLL
    for (int k = 0; k < 3; k++)
        periods.widths[k] = k < geometry->numPeriodic ? geometry->widths[k] : INFINITE;
    return periods;
}

// The sum of the squared gaps between a site and the nearest image of a node.
FUNCTION double sumSquaredGaps(TreeSite site, TreeNode node, Periods periods) {
    double sum = 0;
    UNROLL
    for (int k = 0; k < 3; k++) {
        const double below = node.low[k] - site.heights[k], above = site.heights[k] - node.high[k];
        const double nearer = lesser(greater(below, above), periods.widths[k] + lesser(below, above));
        const double gap = greater(nearer - site.slack, 0.0);
        sum += gap * gap;
    }
    return sum;
}

FUNCTION bool mayBeWithin(double reach, TreeSite a, TreeSite b, Periods periods, double gapFactor) {
    double sum = 0;
    UNROLL
    for (int k = 0; k < 3; k++) {
        const double gap = fabs(a.heights[k] - b.heights[k]);
        const double nearer = lesser(gap, periods.widths[k] - gap);
        sum += nearer * nearer;
    }
    const double farthest = reach + 2 * (a.slack + b.slack);
    return !(sum * gapFactor > farthest * farthest);
}
