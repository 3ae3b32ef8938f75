// Turns a tile's masks into entries. See rowTiles.cc.
//
// For each chunk, the thread that owns a row and a word puts its set bits into a queue, row after row. The block then
// takes the queue with a thread for each entry, so that all threads are busy and adjacent ones write adjacent memory.

#include "rowTiles.cc"

#include "entries.cc"

typedef int Total;
#include "prefixSums.cc"

#if defined(HAS_SHIFTS) || defined(HAS_LENGTHS)
#define HAS_FIELDS
#define RESIDENT_BLOCKS 4
#else
#define RESIDENT_BLOCKS 8
#endif

// A warp stores the DIMENSIONS components of its lanes' entries in as many rounds, with each lane on a consecutive
// number. That is a third of the work for the memory that a lane for each entry would be.
#define FOR_EACH_ROUND(lane, component)                                                                                \
    UNROLL                                                                                                             \
    for (int number = LANE, lane, component, round = 0;                                                                \
         lane = number / DIMENSIONS, component = number % DIMENSIONS, round < DIMENSIONS; number += LANES, round++)

// Adding this rounds a double to a whole number, which is then in its low 32 bits.
#define ROUNDER 6755399441055744.0
// Three shifts that are smaller than SMALL_SHIFT fit one word.
#define SHIFT_BITS 10
#define SMALL_SHIFT (1 << (SHIFT_BITS - 1))

// What finds a small shift quickly: the reciprocal vectors, and each basis vector as a shift, packed like one.
typedef struct {
    Position reciprocal[3];
    unsigned int packedBasis[3];
    double mostCells; // with fewer along each axis, a shift is small
} ShiftFinder;

FUNCTION ShiftFinder prepareShifts(GLOBAL const Geometry* RESTRICT geometry) {
    ShiftFinder finder;
    double largest = 1;
    UNROLL
    for (int k = 0; k < 3; k++) {
        const Position s = geometry->basisShifts[k];
        finder.reciprocal[k] = k < geometry->numPeriodic ? geometry->reciprocal[k] : makePosition(0, 0, 0);
        finder.packedBasis[k] = (unsigned int)(int)s.x + ((unsigned int)(int)s.y << SHIFT_BITS) +
                                ((unsigned int)(int)s.z << 2 * SHIFT_BITS);
        largest = fmax(largest, fmax(fabs(s.x), fmax(fabs(s.y), fabs(s.z))));
    }
    finder.mostCells = (SMALL_SHIFT / 3 - 1) / (float)largest - 1;
    return finder;
}

// Returns whether roundingShift() is small, and packs its components, each plus SMALL_SHIFT. The separation has an
// image within the cutoff, which is far from any tie, so fused arithmetic rounds to the same cells.
FUNCTION bool findSmallShift(Position delta, const ShiftFinder* finder, unsigned int* packed) {
    bool isSmall = true;
    *packed = SMALL_SHIFT * (1 + (1 << SHIFT_BITS) + (1 << 2 * SHIFT_BITS));
    UNROLL
    for (int k = 0; k < 3; k++) {
        const Position axis = finder->reciprocal[k];
        const double cells = delta.x * axis.x + delta.y * axis.y + delta.z * axis.z;
        isSmall = isSmall && fabs(cells) < finder->mostCells;
        *packed -= finder->packedBasis[k] * lowWord(cells + ROUNDER);
    }
    return isSmall;
}

FUNCTION int unpackShift(unsigned int packed, int component) {
    return (int)(packed >> component * SHIFT_BITS & ((1 << SHIFT_BITS) - 1)) - SMALL_SHIFT;
}

OUT_OF_LINE void storeFarEntry(ENTRY_PARAMETERS, mm_long entry, int j, Position delta,
                               GLOBAL const Geometry* geometry) {
    storeEntry(ENTRY_ARGUMENTS, entry, j, delta, roundingShift(delta, geometry), geometry);
}

// A whole warp calls this together. An entry of -1 is none.
FUNCTION void storeFields(ENTRY_PARAMETERS, mm_long entry, int j, Position delta, const ShiftFinder* finder,
                          GLOBAL const Geometry* RESTRICT geometry) {
    unsigned int packed;
    if (warpAny(!findSmallShift(delta, finder, &packed))) {
        if (entry >= 0)
            storeFarEntry(ENTRY_ARGUMENTS, entry, j, delta, geometry);
        return;
    }
#ifdef HAS_LENGTHS
    const Position shift = makePosition(unpackShift(packed, 0), unpackShift(packed, 1), unpackShift(packed, 2));
    const Position v =
        warpAny(shift.x != 0 || shift.y != 0 || shift.z != 0) ? applyShift(delta, shift, geometry) : delta;
    if (format.hasDistances && entry >= 0)
        storeLength(distances, entry, norm(v), format.isSingle);
#endif
    FOR_EACH_ROUND(lane, component) {
        const mm_long itsEntry = warpShuffle(entry, lane);
#ifdef HAS_SHIFTS
        const unsigned int itsShift = warpShuffle(packed, lane);
        if (itsEntry >= 0)
            shifts[itsEntry * DIMENSIONS + component] = unpackShift(itsShift, component);
#endif
#ifdef HAS_LENGTHS
        if (format.hasVectors) {
            const Position its = makePosition(warpShuffle(v.x, lane), warpShuffle(v.y, lane), warpShuffle(v.z, lane));
            if (itsEntry >= 0)
                storeLength(vectors, itsEntry * DIMENSIONS + component,
                            component == 0   ? its.x
                            : component == 1 ? its.y
                                             : its.z,
                            format.isSingle);
        }
#endif
    }
}

// Does nothing if the list is longer than `capacity`.
KERNEL void BLOCKS_OF(BLOCK, RESIDENT_BLOCKS)
    writeEntries(ROW_TILE_PARAMETERS, GLOBAL const unsigned int* RESTRICT masks, GLOBAL const mm_long* RESTRICT offsets,
                 mm_long capacity, ENTRY_PARAMETERS) {
    LOCAL unsigned short queue[TILE_ROWS * BLOCK]; // a row times BLOCK, plus a candidate of the chunk
    LOCAL int rowStarts[TILE_ROWS + 1];            // in the queue
    LOCAL mm_long rowBases[TILE_ROWS];             // a row's place in the list, less its place in the queue
    LOCAL int columnAtoms[BLOCK];
    LOCAL int warpSums[NUM_WARP_SUMS];
#ifdef HAS_FIELDS
    LOCAL Position rowPositions[TILE_ROWS], columnPositions[BLOCK];
#endif
    const int r = LOCAL_ID / CHUNK_WORDS;
    const int ownWord = LOCAL_ID % CHUNK_WORDS;
    const bool hasRoom = offsets[numRows] <= capacity;
    FOR_EACH_SLICE(item) {
        const RowTile tile = tiles[TILE_OF(item)];
        const int system = SYSTEM_OF(tile);
        const SystemSpan span = spans[system];
        const int numWords = hasRoom && metrics[system].hasSingleImage ? countWords(tile.numCandidates) : 0;
        const int firstWord = findSliceStart(SLICE_OF(item), sliceBits, numWords);
        const int endWord = findSliceStart(SLICE_OF(item) + 1, sliceBits, numWords);
        // The thread of a row's first word follows its place in the list.
        mm_long next = 0;
        SYNC_THREADS;
        if (ownWord == 0 && firstWord < endWord) {
            const int row = BATCH_ROW(tile, min(r, tile.numRows - 1));
            next = offsets[RESULT_ROW(row)];
#pragma unroll 8
            for (int word = 0; word < firstWord; word++)
                next += countBits(masks[locateMask(tile, word, r)]);
#ifdef HAS_FIELDS
            rowPositions[r] = positions[span.firstPosition + points[row].id];
#endif
        }
#ifdef HAS_FIELDS
        GLOBAL const Geometry* geometry = geometries + system * geometryStride;
        const ShiftFinder finder = prepareShifts(geometry);
#endif

        for (int first = firstWord; first < endWord; first += CHUNK_WORDS) {
            unsigned int mask = first + ownWord < endWord ? masks[locateMask(tile, first + ownWord, r)] : 0;
            const int atom = CANDIDATE(tile, span, min(first * WORD_BITS + (int)LOCAL_ID, tile.numCandidates - 1)).id;
#ifdef HAS_FIELDS
            const Position position = positions[span.firstPosition + atom];
#endif
            const BlockSums sums = scanBlock(countBits(mask), warpSums);
            const int start = sums.before;
            const int length = sums.all;
            for (int place = start; mask != 0; mask &= mask - 1)
                queue[place++] = (unsigned short)(r * BLOCK + ownWord * WORD_BITS + lowestBit(mask));
            columnAtoms[LOCAL_ID] = atom;
#ifdef HAS_FIELDS
            columnPositions[LOCAL_ID] = position;
#endif
            if (ownWord == 0) {
                rowStarts[r] = start;
                rowBases[r] = next - start;
            }
            if (LOCAL_ID == 0)
                rowStarts[TILE_ROWS] = length;
            SYNC_THREADS;
            next += rowStarts[r + 1] - start;

            for (int place = LOCAL_ID; place - LANE < length; place += BLOCK) {
                const int pair = queue[min(place, length - 1)];
                const mm_long entry = place < length ? rowBases[pair / BLOCK] + place : -1;
                const int j = columnAtoms[pair % BLOCK];
                if (entry >= 0)
                    indices[entry] = j;
#ifdef HAS_FIELDS
                storeFields(ENTRY_ARGUMENTS, entry, j, minus(columnPositions[pair % BLOCK], rowPositions[pair / BLOCK]),
                            &finder, geometry);
#endif
            }
        }
    }
}
