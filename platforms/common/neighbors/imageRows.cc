// The rows of systems in which a source can have several images within the cutoff, such as small crystal cells. See
// rowTiles.cc. A warp owns a row and a lane one candidate, whose images it tests in double.

#include "rowTiles.cc"

#include "entries.cc"
#include "images.cc"
#include "listRules.cc"

// The images of one source that may be in a row.
typedef struct {
    ImageCells cells;
    double threshold;
    bool isSelf;
} ImageBlock;

FUNCTION ImageBlock findImages(RULE_PARAMETERS, GLOBAL const Position* x, GLOBAL const Geometry* geometry, int i,
                               int j) {
    ImageBlock b = {findImageCells(minus(x[j], x[i]), geometry, cutoff), findThreshold(RULE_ARGUMENTS, i, j), i == j};
    if (!(b.threshold > 0))
        b.cells.counts[0] = 0;
    return b;
}

// Counts the images that are listed. If `numbers` is not null, it gets theirs.
FUNCTION int listImages(ImageBlock b, GLOBAL const Geometry* geometry, GLOBAL int* numbers) {
    int count = 0;
    int number = 0;
    for (int u = 0; u < b.cells.counts[0]; u++)
        for (int v = 0; v < b.cells.counts[1]; v++)
            for (int w = 0; w < b.cells.counts[2]; w++, number++) {
                const Position shift = findShiftAt(b.cells, geometry, u, v, w);
                const Position vector = applyShift(b.cells.delta, shift, geometry);
                if (!(inner(vector, vector) < b.threshold) || (b.isSelf && !isOwnImageListed(shift)))
                    continue;
                if (numbers != 0)
                    numbers[count] = number;
                count++;
            }
    return count;
}

// The numbers ascend by shift already, unless reducing the box changed its vectors. Then a Shell sort orders them.
FUNCTION void sortImages(ImageBlock b, GLOBAL const Geometry* geometry, GLOBAL int* numbers, int count) {
    bool isUnchanged = true;
    for (int k = 0; k < 3; k++) {
        const Position s = geometry->basisShifts[k];
        isUnchanged = isUnchanged && fmin(s.x, fmin(s.y, s.z)) >= 0 && s.x + s.y + s.z <= 1 &&
                      (k == 0 || !precedes(geometry->basisShifts[k - 1], s));
    }
    for (int gap = count; gap > 1 && !isUnchanged;) {
        gap = gap < 5 ? 1 : (int)(gap * 0.4545f) | 1;
        for (int k = gap; k < count; k++) {
            const int number = numbers[k];
            const Position shift = findShiftOf(b.cells, geometry, number);
            int place = k;
            for (; place >= gap && precedes(shift, findShiftOf(b.cells, geometry, numbers[place - gap])); place -= gap)
                numbers[place] = numbers[place - gap];
            numbers[place] = number;
        }
    }
}

// A tile's rows are shared among the warps of all its slices.
#define FOR_EACH_TILE_ROW(r, tile, item)                                                                               \
    for (int r = SLICE_OF(item) * (BLOCK / LANES) + LOCAL_ID / LANES; r < (tile).numRows;                              \
         r += (BLOCK / LANES) << sliceBits)

// A row is not counted if it would test more than mostWork images.
KERNEL void countImages(ROW_TILE_PARAMETERS, RULE_PARAMETERS, double mostWork, GLOBAL ListReport* RESTRICT report) {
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
        FOR_EACH_TILE_ROW(r, tile, item) {
            const int row = BATCH_ROW(tile, r);
            mm_long count = 0;
            for (int c = LANE; c < tile.numCandidates; c += LANES)
                count += listImages(findImages(RULE_ARGUMENTS, positions + span.firstPosition, geometry, points[row].id,
                                               CANDIDATE(tile, span, c).id),
                                    geometry, 0);
            REDUCE_OVER_WARP(count, ADD);
            if (LANE == 0)
                counts[RESULT_ROW(row)] = count;
        }
    }
}

// Does nothing if the list is longer than `capacity`. A source's entries first hold the numbers of its images.
KERNEL void writeImages(ROW_TILE_PARAMETERS, RULE_PARAMETERS, GLOBAL const mm_long* RESTRICT offsets, mm_long capacity,
                        ENTRY_PARAMETERS) {
    const bool hasFields = format.hasDistances || format.hasVectors || format.hasShifts;
    FOR_EACH_SLICE(item) {
        const RowTile tile = tiles[TILE_OF(item)];
        const int system = SYSTEM_OF(tile);
        if (metrics[system].hasSingleImage || offsets[numRows] > capacity)
            continue;
        const SystemSpan span = spans[system];
        GLOBAL const Geometry* geometry = geometries + system * geometryStride;
        FOR_EACH_TILE_ROW(r, tile, item) {
            const int row = BATCH_ROW(tile, r);
            mm_long next = offsets[RESULT_ROW(row)];
            const mm_long end = offsets[RESULT_ROW(row) + 1];
            for (int c = LANE; c - LANE < tile.numCandidates && next < end; c += LANES) {
                const int j = CANDIDATE(tile, span, min(c, tile.numCandidates - 1)).id;
                const ImageBlock b =
                    findImages(RULE_ARGUMENTS, positions + span.firstPosition, geometry, points[row].id, j);
                const int count = c < tile.numCandidates ? listImages(b, geometry, 0) : 0;
                int upToHere = count;
                for (int distance = 1; distance < LANES; distance *= 2) {
                    const int earlier = warpShuffle(upToHere, LANE - distance);
                    upToHere += LANE >= distance ? earlier : 0;
                }
                const mm_long first = next + upToHere - count;
                next += warpShuffle(upToHere, LANES - 1);
                if (hasFields && count > 0) {
                    listImages(b, geometry, indices + first);
                    sortImages(b, geometry, indices + first, count);
                }
                for (mm_long entry = first; entry < first + count; entry++) {
                    if (hasFields)
                        storeEntry(ENTRY_ARGUMENTS, entry, j, b.cells.delta,
                                   findShiftOf(b.cells, geometry, indices[entry]), geometry);
                    else
                        indices[entry] = j;
                }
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
        mm_ulong count = 0;
        for (mm_long first = (mm_long)LOCAL_ID * stride; first < span.numSources && numImages <= MOST_IMAGES;
             first += (mm_long)BLOCK * stride) {
            // An even stride could meet the same site of a crystal every time.
            const unsigned int scrambled = ((unsigned int)first * 747796405u + sample) * 2654435761u;
            const mm_long source = first + multiplyHigh(scrambled, stride);
            if (source < span.numSources)
                count += listImages(findImages(RULE_ARGUMENTS, positions + span.firstPosition, geometry, points[row].id,
                                               points[firstSource + span.firstSource + source].id),
                                    geometry, 0);
        }
        if (count > 0) {
            ATOMIC_ADD(&totals[0], count);
            ATOMIC_ADD(&totals[1], count * stride);
        }
    }
}
