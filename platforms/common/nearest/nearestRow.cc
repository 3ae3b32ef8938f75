// A warp's search for one row of the k nearest, as NearestRow defines it. All of this is in double.
//
// Each lane offers one source at a time. Images within reach go into the row's buffer. When that fills up it is sorted
// and cut to its first k entries, and the last of those becomes the reach.

#include "listRules.cc"
#include "nearest.inc"

// As in NearestRow.cpp.
#define DISTANCE_ROUNDING 3.552713678800501e-15

typedef struct {
    GLOBAL NearEntry* entries;
    int count, capacity, k;
    double reach;
    int lastAtom; // no higher one enters at exactly the reach
    int atom;
    Position centre;
    GLOBAL const Geometry* geometry;
} NearRow;

FUNCTION Position toCounts(NearEntry entry) {
    return makePosition(entry.cells[0], entry.cells[1], entry.cells[2]);
}

FUNCTION bool isNearer(NearEntry a, NearEntry b, GLOBAL const Geometry* geometry) {
    if (a.distance != b.distance)
        return a.distance < b.distance;
    if (a.atom != b.atom)
        return a.atom < b.atom;
    return precedes(combine(geometry->basisShifts, toCounts(a)), combine(geometry->basisShifts, toCounts(b)));
}

// Sorts a row of up to two entries for each lane, by counting the nearer ones. Returns false if there are ties.
FUNCTION bool sortByCounting(NearRow* row) {
    const NearEntry first = row->entries[LANE];
    const NearEntry second = row->entries[LANE + LANES];
    int firstRank = 0, secondRank = 0;
#pragma unroll 4
    for (int n = 0; n < row->count; n++) {
        const double distance = row->entries[n].distance;
        firstRank += distance < first.distance ? 1 : 0;
        secondRank += distance < second.distance ? 1 : 0;
    }
    int sum = (LANE < row->count ? firstRank : 0) + (LANE + LANES < row->count ? secondRank : 0);
    REDUCE_OVER_WARP(sum, ADD);
    if (sum != row->count * (row->count - 1) / 2)
        return false;
    SYNC_WARP;
    if (LANE < row->count && firstRank < row->k)
        row->entries[firstRank] = first;
    if (LANE + LANES < row->count && secondRank < row->k)
        row->entries[secondRank] = second;
    return true;
}

// A bitonic network whose comparisons all put the nearer entry first, so that the missing ones never move.
FUNCTION void sortByNetwork(NearRow* row) {
    for (int run = 1; run < row->count; run *= 2) {
        for (int stride = run; stride > 0; stride /= 2) {
            SYNC_WARP;
            for (int pair = LANE; pair + (pair & -stride) < row->count; pair += LANES) {
                const int first = pair + (pair & -stride);
                const int second = first ^ (stride == run ? 2 * run - 1 : stride);
                if (second >= row->count)
                    continue;
                const NearEntry a = row->entries[first];
                const NearEntry b = row->entries[second];
                if (isNearer(b, a, row->geometry)) {
                    row->entries[first] = b;
                    row->entries[second] = a;
                }
            }
        }
    }
}

FUNCTION void sortAndCut(NearRow* row) {
    SYNC_WARP;
    if (row->count > 2 * LANES || !sortByCounting(row))
        sortByNetwork(row);
    SYNC_WARP;
    if (row->count >= row->k) {
        row->count = row->k;
        row->reach = row->entries[row->k - 1].distance;
        row->lastAtom = row->entries[row->k - 1].atom;
    }
    SYNC_WARP;
}

// Considers one image in each lane that has one. `v` is its vector.
FUNCTION void consider(NearRow* row, bool hasImage, int j, Position v, Position shift, double threshold,
                       Position cells) {
    const NearEntry entry = {norm(v), j, {(int)cells.x, (int)cells.y, (int)cells.z}};
    const bool isTaken = hasImage && inner(v, v) < threshold &&
                         (entry.distance < row->reach || (entry.distance == row->reach && j <= row->lastAtom)) &&
                         (j != row->atom || isOwnImageListed(shift));
    const unsigned int takers = warpBallot(isTaken);
    if (isTaken)
        row->entries[row->count + countBits(takers & ((1u << LANE) - 1))] = entry;
    row->count += countBits(takers);
    if (row->count > row->capacity - LANES || (row->count >= row->k && row->reach == INFINITE))
        sortAndCut(row);
}

// The lattice as layers: its periodic vectors from the shortest, and how each steps through the layers of those before.
typedef struct {
    Position vectors[3], cells[3], normals[3];
    double spacings[3];
} Layers;

FUNCTION Layers findLayers(GLOBAL const Geometry* geometry) {
    Layers layers;
    UNROLL
    for (int level = 0; level < 3; level++) {
        layers.cells[level] = makePosition(0, 0, 0);
        for (int k = 0; k < geometry->numPeriodic; k++) {
            const Position v = combine(geometry->box, geometry->basisShifts[k]);
            int rank = 0;
            for (int other = 0; other < geometry->numPeriodic; other++) {
                const Position u = combine(geometry->box, geometry->basisShifts[other]);
                rank += inner(u, u) < inner(v, v) || (inner(u, u) == inner(v, v) && other < k) ? 1 : 0;
            }
            if (rank == level)
                layers.cells[level] = makePosition(k == 0 ? 1 : 0, k == 1 ? 1 : 0, k == 2 ? 1 : 0);
        }
        layers.vectors[level] = combine(geometry->box, combine(geometry->basisShifts, layers.cells[level]));
        Position normal = layers.vectors[level];
        UNROLL
        for (int lower = 0; lower < level; lower++)
            normal = minus(normal, times(layers.normals[lower], inner(normal, layers.normals[lower])));
        // An axis that is not periodic is one layer, across which the separation stays as it is.
        const bool isPeriodic = level < geometry->numPeriodic;
        layers.spacings[level] = isPeriodic ? norm(normal) : 0;
        layers.normals[level] = isPeriodic ? times(normal, 1 / norm(normal)) : geometry->axes[level];
    }
    return layers;
}

// Where one lane is in its visit to the layers of a level.
typedef struct {
    Position cells, rest;
    double squaredGap;
    bool isInReach;
} Visit;

// Takes a step away from the layer that is nearest to `outer`, to either side in turn.
FUNCTION Visit stepThroughLayers(const NearRow* row, const Layers* layers, int level, Visit outer, int step,
                                 double noise) {
    const double spacing = layers->spacings[level];
    const double height = inner(outer.rest, layers->normals[level]);
    const double nearest = spacing > 0 ? -rint(height / spacing) : 0;
    const int away = step % 2 == 1 ? (step + 1) / 2 : -step / 2;
    const double layer = nearest + (height + roundedProduct(nearest, spacing) > 0 ? -away : away);
    const double gap = height + layer * spacing;
    const double reach = row->reach + noise * (step + 1);
    Visit v;
    v.cells = plus(outer.cells, times(layers->cells[level], layer));
    v.rest = plus(outer.rest, times(layers->vectors[level], layer));
    v.squaredGap = outer.squaredGap + gap * gap;
    // The k nearest are within k + 1 layers. That ends the search where rounding hides the distances.
    v.isInReach = outer.isInReach && (spacing > 0 ? (step + 1) / 2 <= row->k + 1 : step == 0) &&
                  !(v.squaredGap > reach * reach * (1 + DISTANCE_ROUNDING));
    return v;
}

#define FOR_EACH_LAYER(visit, level, outer)                                                                            \
    Visit visit;                                                                                                       \
    for (int step##level = 0;                                                                                          \
         visit = stepThroughLayers(row, layers, level, outer, step##level, noise), warpAny(visit.isInReach);           \
         step##level++)

// Rounding finds every image within this many widths of a cell. The margin covers separations of up to 1e11 boxes.
#define SINGLE_IMAGE_REACH 0.499

FUNCTION bool hasSingleImageWithin(double distance, GLOBAL const Geometry* geometry) {
    bool isSingle = true;
    for (int k = 0; k < geometry->numPeriodic; k++)
        isSingle = isSingle && distance < SINGLE_IMAGE_REACH * geometry->widths[k];
    return isSingle;
}

// Considers the image of each lane's source that is nearest by rounding. A threshold of 0 stands for no source.
FUNCTION void offerRoundedImage(NearRow* row, int j, Position delta, double threshold) {
    const Position zero = makePosition(0, 0, 0);
    Position shift = zero;
    // A separation that is within reach as it stands is the rounded one.
    if (warpAny(threshold > 0 && !(inner(delta, delta) < 1.0001 * row->reach * row->reach))) {
        shift = roundingShift(delta, row->geometry);
        delta = applyShift(delta, shift, row->geometry);
    }
    consider(row, true, j, delta, shift, threshold, zero);
}

// The same for all images, layer by layer from the nearest outward.
FUNCTION void offerAllImages(NearRow* row, const Layers* layers, int j, Position delta, double threshold) {
    GLOBAL const Geometry* geometry = row->geometry;
    const Position shift = roundingShift(delta, geometry);
    const double most = sumMagnitudes(shift) + sumMagnitudes(geometry->basisShifts[0]) +
                        sumMagnitudes(geometry->basisShifts[1]) + sumMagnitudes(geometry->basisShifts[2]);
    const double boxSize =
        sumMagnitudes(geometry->box[0]) + sumMagnitudes(geometry->box[1]) + sumMagnitudes(geometry->box[2]);
    const double noise = DISTANCE_ROUNDING * (sumMagnitudes(delta) + most * boxSize);
    const Visit start = {{0, 0, 0}, applyShift(delta, shift, geometry), 0, threshold > 0};
    FOR_EACH_LAYER(plane, 2, start) {
        FOR_EACH_LAYER(line, 1, plane) {
            FOR_EACH_LAYER(image, 0, line) {
                const Position its = plus(shift, combine(geometry->basisShifts, image.cells));
                consider(row, image.isInReach, j, applyShift(delta, its, geometry), its, threshold, image.cells);
            }
        }
    }
}
