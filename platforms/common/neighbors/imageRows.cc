// The rows of systems in which a source can have several images within the cutoff, such as small crystal cells. See
// rowTiles.cc. A warp owns a row and a lane one candidate. It tests the images in float, and in double if in doubt.

#include "rowTiles.cc"

#include "entries.cc"
#include "images.cc"
#include "listRules.cc"

// Bounds the rounding in float of a squared distance near the cutoff, in squared cutoffs.
#define IMAGE_BAND 2e-5f

// What the pairs of a system have in common. The floats are in units of the cutoff.
typedef struct {
    ImageReach reach;
    double inverseSquare;
    Shape basis;
    float band, bandPerLength; // within which float is in doubt; the second for each cutoff in a separation as given
    bool isInOrder;            // whether the cells ascend by shift, as they do unless the box had to be reduced
} ImageRules;

FUNCTION ImageRules prepareImageRules(GLOBAL const Geometry* geometry, double cutoff) {
    ImageRules r;
    r.reach = prepareImages(geometry, cutoff);
    const double scale = r.reach.inverseCutoff;
    r.inverseSquare = scale * scale;
    GLOBAL const Position* v = geometry->basis;
    const Shape basis = {(float)(v[0].x * scale), (float)(v[1].x * scale), (float)(v[1].y * scale),
                         (float)(v[2].x * scale), (float)(v[2].y * scale), (float)(v[2].z * scale)};
    r.basis = basis;
    r.isInOrder = true;
    // Double has its own rounding, in proportion to the box vectors that it adds up.
    double boxSize = 0, vectorsInReach = 0, vectorsPerLength = 0;
    UNROLL
    for (int k = 0; k < 3; k++) {
        const Position s = geometry->basisShifts[k];
        boxSize += sumMagnitudes(geometry->box[k]);
        vectorsInReach += sumMagnitudes(s) * (r.reach.most[k] + 1);
        vectorsPerLength += sumMagnitudes(s) * r.reach.cells[k];
        r.isInOrder = r.isInOrder && fmin(s.x, fmin(s.y, s.z)) >= 0 && s.x + s.y + s.z <= 1 &&
                      (k == 0 || !precedes(geometry->basisShifts[k - 1], s));
    }
    const double rounding = 4 * SEPARATION_ROUNDING * scale;
    r.band = cutoff > 1e-9 && cutoff < 1e9 ? IMAGE_BAND + (float)(rounding * boxSize * vectorsInReach) : INFINITE;
    r.bandPerLength = (float)(rounding * (cutoff + boxSize * vectorsPerLength));
    return r;
}

// Rare work is out of line, because these kernels wait for memory unless many warps fit a processor.

// Counts the images of source j that the row of atom i lists. If `numbers` is not null, it gets theirs.
OUT_OF_LINE int listImagesExactly(GLOBAL const Position* x, int i, int j, GLOBAL const Geometry* geometry,
                                  double cutoff, double threshold, GLOBAL int* numbers) {
    const ImageCells cells = findImageCells(minus(x[j], x[i]), geometry, prepareImages(geometry, cutoff));
    int count = 0;
    FOR_EACH_IMAGE_NUMBER (number, cells) {
        const Position shift = findShiftOf(cells, geometry, number);
        const Position v = applyShift(cells.delta, shift, geometry);
        if (!(inner(v, v) < threshold) || (i == j && !isOwnImageListed(shift)))
            continue;
        if (numbers != 0)
            numbers[count] = number;
        count++;
    }
    return count;
}

// The images of one source that may be in a row, and the squares between which float is in doubt.
typedef struct {
    int counts[3];
    float firstFractions[3], inside, outside;
    int i, j;
} ImageBlock;

FUNCTION ImageBlock findImages(RULE_PARAMETERS, GLOBAL const Position* x, GLOBAL const Geometry* geometry,
                               const ImageRules* rules, int i, int j) {
    const ImageCells cells = findImageCells(minus(x[j], x[i]), geometry, rules->reach);
    const double threshold = findThreshold(RULE_ARGUMENTS, i, j);
    const float square = (float)(threshold * rules->inverseSquare);
    const float band = rules->band + rules->bandPerLength * cells.length;
    ImageBlock b = {{threshold > 0 ? cells.counts[0] : 0, cells.counts[1], cells.counts[2]},
                    {cells.firstFractions[0], cells.firstFractions[1], cells.firstFractions[2]},
                    band < 1 ? square - band : 0,
                    band < 1 ? square + band : INFINITE,
                    i,
                    j};
#ifdef HALF_LIST
    b.inside = i == j ? 0 : b.inside; // Only their shifts tell which of an atom's own images it lists.
#endif
    return b;
}

// The same as listImagesExactly(), in float where that is sure.
FUNCTION int listImages(RULE_PARAMETERS, GLOBAL const Position* x, GLOBAL const Geometry* geometry, ImageBlock b,
                        Shape basis, GLOBAL int* numbers) {
    int count = 0;
    int number = 0;
    bool isDoubtful = false;
    ROLLED
    for (int u = 0; u < b.counts[0]; u++) {
        ROLLED
        for (int v = 0; v < b.counts[1]; v++) {
            const float along = b.firstFractions[1] + v;
            const float dx = fma(basis.xx, b.firstFractions[0] + u, basis.yx * along), dy = basis.yy * along;
            ROLLED
            for (int w = 0; w < b.counts[2]; w++, number++) {
                const float up = b.firstFractions[2] + w;
                const float r2 = square(makeVector(fma(basis.zx, up, dx), fma(basis.zy, up, dy), basis.zz * up));
                const bool isListed = r2 < b.inside && (b.i != b.j || r2 > 0);
                isDoubtful = isDoubtful || !(r2 < b.inside || r2 > b.outside);
                if (isListed && numbers != 0)
                    numbers[count] = number;
                count += isListed ? 1 : 0;
            }
        }
    }
    if (isDoubtful)
        return listImagesExactly(x, b.i, b.j, geometry, cutoff, findThreshold(RULE_ARGUMENTS, b.i, b.j), numbers);
    return count;
}

// A Shell sort of the numbers by their shifts. Those of one source differ by whole cells alone.
OUT_OF_LINE void sortImages(int numAlongV, int numAlongW, GLOBAL const Geometry* geometry, GLOBAL int* numbers,
                            int count) {
    const ImageCells cells = {{0, 0, 0}, {1, numAlongV, numAlongW}};
    for (int gap = count; gap > 1;) {
        gap = gap < 5 ? 1 : (int)(gap * 0.4545f) | 1;
        for (int k = gap; k < count; k++) {
            const int number = numbers[k];
            const Position shift = findShiftOf(cells, geometry, number);
            int place = k;
            for (; place >= gap && precedes(shift, findShiftOf(cells, geometry, numbers[place - gap])); place -= gap)
                numbers[place] = numbers[place - gap];
            numbers[place] = number;
        }
    }
}

FUNCTION int countImagesOf(RULE_PARAMETERS, GLOBAL const Position* x, GLOBAL const Geometry* geometry,
                           const ImageRules* rules, int i, int j) {
    return listImages(RULE_ARGUMENTS, x, geometry, findImages(RULE_ARGUMENTS, x, geometry, rules, i, j), rules->basis,
                      0);
}

// A tile's rows are shared among the warps of all its slices.
#define FOR_EACH_TILE_ROW(r, tile, item)                                                                               \
    for (int r = SLICE_OF(item) * (IMAGE_BLOCK / LANES) + LOCAL_ID / LANES; r < (tile).numRows;                        \
         r += (IMAGE_BLOCK / LANES) << sliceBits)

// A row is not counted if it would test more than mostWork images.
KERNEL void BLOCKS_OF(IMAGE_BLOCK, 8)
    countImages(ROW_TILE_PARAMETERS, RULE_PARAMETERS, double mostWork, GLOBAL ListReport* RESTRICT report) {
    FOR_EACH_SLICE(item) {
        const RowTile tile = tiles[TILE_OF(item)];
        const int system = SYSTEM_OF(tile);
        if (metrics[system].hasSingleImage)
            continue;
        const SystemSpan span = spans[system];
        GLOBAL const Geometry* geometry = geometries + system * geometryStride;
        const double numImages = countImagesInReach(geometry, cutoff);
        if (numImages > MOST_IMAGES || numImages * tile.numCandidates > mostWork) {
            if (LOCAL_ID == 0 && numImages > MOST_IMAGES)
                report->crowdedSystem = system + 1;
            else if (LOCAL_ID == 0)
                report->gaveUp = 1;
            continue;
        }
        const ImageRules rules = prepareImageRules(geometry, cutoff);
        FOR_EACH_TILE_ROW(r, tile, item) {
            const int row = BATCH_ROW(tile, r);
            mm_long count = 0;
            for (int c = LANE; c < tile.numCandidates; c += LANES)
                count += countImagesOf(RULE_ARGUMENTS, positions + span.firstPosition, geometry, &rules, points[row].id,
                                       CANDIDATE(tile, span, c).id);
            REDUCE_OVER_WARP(count, ADD);
            if (LANE == 0)
                counts[RESULT_ROW(row)] = count;
        }
    }
}

// The first lane whose number is above a place. The numbers ascend, and the last is above it.
FUNCTION int findOwner(int number, int place) {
    int lane = 0;
    for (int step = LANES / 2; step > 0; step /= 2)
        lane += warpShuffle(number, lane + step - 1) <= place ? step : 0;
    return lane;
}

// Does nothing if the list is longer than `capacity`. Each lane first puts the numbers of its source's images into
// their entries. Then a lane completes one entry, so that adjacent lanes write adjacent memory.
KERNEL void BLOCKS_OF(IMAGE_BLOCK, 6)
    writeImages(ROW_TILE_PARAMETERS, RULE_PARAMETERS, GLOBAL const mm_long* RESTRICT offsets, mm_long capacity,
                ENTRY_PARAMETERS) {
    const bool hasFields = format.hasDistances || format.hasVectors || format.hasShifts;
    FOR_EACH_SLICE(item) {
        const RowTile tile = tiles[TILE_OF(item)];
        const int system = SYSTEM_OF(tile);
        if (metrics[system].hasSingleImage || offsets[numRows] > capacity)
            continue;
        const SystemSpan span = spans[system];
        GLOBAL const Geometry* geometry = geometries + system * geometryStride;
        const ImageRules rules = prepareImageRules(geometry, cutoff);
        FOR_EACH_TILE_ROW(r, tile, item) {
            const int row = BATCH_ROW(tile, r);
            GLOBAL const Position* x = positions + span.firstPosition;
            const int i = points[row].id;
            mm_long next = offsets[RESULT_ROW(row)];
            const mm_long end = offsets[RESULT_ROW(row) + 1];
            for (int c = LANE; c - LANE < tile.numCandidates && next < end; c += LANES) {
                const int j = CANDIDATE(tile, span, min(c, tile.numCandidates - 1)).id;
                const ImageBlock b = findImages(RULE_ARGUMENTS, x, geometry, &rules, i, j);
                const int count =
                    c < tile.numCandidates ? listImages(RULE_ARGUMENTS, x, geometry, b, rules.basis, 0) : 0;
                int upToHere = count;
                for (int distance = 1; distance < LANES; distance *= 2) {
                    const int earlier = warpShuffle(upToHere, LANE - distance);
                    upToHere += LANE >= distance ? earlier : 0;
                }
                if (hasFields && count > 0) {
                    GLOBAL int* numbers = indices + next + upToHere - count;
                    listImages(RULE_ARGUMENTS, x, geometry, b, rules.basis, numbers);
                    if (!rules.isInOrder && count > 1)
                        sortImages(b.counts[1], b.counts[2], geometry, numbers, count);
                }
                SYNC_WARP;
                const int total = warpShuffle(upToHere, LANES - 1);
                for (int place = LANE; place - LANE < total; place += LANES) {
                    const int source = warpShuffle(j, findOwner(upToHere, min(place, total - 1)));
                    if (place < total && hasFields) {
                        const ImageCells cells = findImageCells(minus(x[source], x[i]), geometry, rules.reach);
                        storeEntry(ENTRY_ARGUMENTS, next + place, source, cells.delta,
                                   findShiftOf(cells, geometry, indices[next + place]), geometry);
                    } else if (place < total) {
                        indices[next + place] = source;
                    }
                }
                next += total;
            }
        }
    }
}

// Estimates the length of a list from some of the pairs of some of its rows, with a block for each row. totals[0] gets
// the entries that were found, and totals[1] the entries that those stand for in their rows.
KERNEL void sampleRows(ROW_TILE_PARAMETERS, RULE_PARAMETERS, int numSamples, double workPerRow,
                       GLOBAL mm_ulong* RESTRICT totals) {
    for (int sample = GROUP_ID; sample < numSamples; sample += NUM_GROUPS) {
        const int row = (int)((2 * sample + 1) * (mm_long)numRows / (2 * numSamples));
        const int system = numSystems > 1 ? systemOfPoint[row] : 0;
        const SystemSpan span = spans[system];
        GLOBAL const Geometry* geometry = geometries + system * geometryStride;
        const double numImages = countImagesInReach(geometry, cutoff);
        const int stride =
            (int)fmax(1.0, fmin(ceil(span.numSources * numImages / workPerRow), (double)span.numSources));
        const ImageRules rules = prepareImageRules(geometry, cutoff);
        mm_ulong count = 0;
        for (mm_long first = (mm_long)LOCAL_ID * stride; first < span.numSources && numImages <= MOST_IMAGES;
             first += (mm_long)BLOCK * stride) {
            // An even stride could meet the same site of a crystal every time.
            const unsigned int scrambled = ((unsigned int)first * 747796405u + sample) * 2654435761u;
            const mm_long source = first + multiplyHigh(scrambled, stride);
            if (source < span.numSources)
                count += countImagesOf(RULE_ARGUMENTS, positions + span.firstPosition, geometry, &rules, points[row].id,
                                       points[firstSource + span.firstSource + source].id);
        }
        if (count > 0) {
            ATOMIC_ADD(&totals[0], count);
            ATOMIC_ADD(&totals[1], count * stride);
        }
    }
}
