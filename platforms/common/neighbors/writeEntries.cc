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
#endif
#if defined(HAS_LENGTHS)
#define RESIDENT_BLOCKS 4
#elif defined(HAS_SHIFTS)
#define RESIDENT_BLOCKS 5
#else
#define RESIDENT_BLOCKS 8
#endif

// A pair's shift comes from fractional coordinates with this many bits after the point. A pair within the cutoff is
// farther from a tie than their rounding.
#define FRACTION_BITS 16
// Adding this rounds a double to a whole number, which is then in its low 32 bits.
#define ROUNDER 6755399441055744.0
// A word holds three shifts that are smaller than SMALL_SHIFT, each plus that, and above them a row.
#define SHIFT_BITS 9
#define SMALL_SHIFT (1 << (SHIFT_BITS - 1))
#define ZERO_SHIFT (SMALL_SHIFT * (1 + (1 << SHIFT_BITS) + (1 << 2 * SHIFT_BITS)))

// An atom's fractional coordinates from the origin, which is the tile's first row. The atom is complemented if its
// shifts might not be small.
typedef struct __attribute__((aligned(16))) {
    int x, y, z, atom;
} Fractions;

typedef struct {
    Position reciprocal[3];
    double mostCells[3];         // from the origin, for shifts to be small
    unsigned int packedBasis[3]; // each basis vector as a shift
} TileFrame;

FUNCTION void describeAxis(LOCAL_ARG TileFrame* frame, int k, GLOBAL const Geometry* RESTRICT geometry) {
    const Position s = geometry->basisShifts[k];
    frame->reciprocal[k] = k < geometry->numPeriodic ? geometry->reciprocal[k] : makePosition(0, 0, 0);
    frame->packedBasis[k] =
        (unsigned int)(int)s.x + ((unsigned int)(int)s.y << SHIFT_BITS) + ((unsigned int)(int)s.z << 2 * SHIFT_BITS);
    // A shift adds up three basis vectors, each as often as two atoms are cells apart.
    const float largest = fmax(1.0f, (float)fmax(fabs(s.x), fmax(fabs(s.y), fabs(s.z))));
    frame->mostCells[k] = (SMALL_SHIFT / 6 - 1) / largest - 0.5f;
}

// `d` is the atom's position from the origin.
FUNCTION Fractions findFractions(Position d, int atom, LOCAL_ARG const TileFrame* frame, int bias) {
    int parts[3];
    bool isNear = true;
    UNROLL
    for (int k = 0; k < 3; k++) {
        const Position axis = frame->reciprocal[k];
        const double cells = d.x * axis.x + d.y * axis.y + d.z * axis.z;
        isNear = isNear && fabs(cells) < frame->mostCells[k];
        parts[k] = (int)(lowWord(cells * (1 << FRACTION_BITS) + ROUNDER) + bias);
    }
    const Fractions f = {parts[0], parts[1], parts[2], isNear ? atom : ~atom};
    return f;
}

FUNCTION int getAtom(Fractions f) {
    return f.atom < 0 ? ~f.atom : f.atom;
}

FUNCTION int unpackShift(unsigned int packed, int component) {
    return (int)(packed >> component * SHIFT_BITS & ((1 << SHIFT_BITS) - 1)) - SMALL_SHIFT;
}

// What a block keeps of its tile and of the current chunk.
typedef struct {
    unsigned short queue[TILE_ROWS * BLOCK]; // a row times BLOCK, plus a candidate of the chunk
    int rowStarts[TILE_ROWS + 1];            // in the queue
    mm_long rowNext[TILE_ROWS];              // where the list has a row's next entry
    mm_long rowBases[TILE_ROWS];             // that, less its place in the queue
#ifdef HAS_FIELDS
    Fractions rows[TILE_ROWS], columns[BLOCK]; // the rows' are less by half a cell, so that a difference can be floored
    mm_long componentBases[TILE_ROWS];         // rowBases times DIMENSIONS
    Position rowPositions[TILE_ROWS];
    TileFrame frame;
#else
    int columnAtoms[BLOCK];
#endif
#ifdef HAS_LENGTHS
    Position columnPositions[BLOCK];
#endif
    int warpSums[NUM_WARP_SUMS];
} Staging;

#ifdef HAS_FIELDS
// Writes the entries at a warp's places of the queue. Each lane stores consecutive numbers, rather than the components
// of its own entry, which would be three times the work for the memory. Returns false if a shift might not be small.
FUNCTION bool storeNearEntries(ENTRY_PARAMETERS, LOCAL_ARG const Staging* s, int place, int length,
                               GLOBAL const Geometry* RESTRICT geometry) {
    const int pair = s->queue[min(place, length - 1)];
    const Fractions row = s->rows[pair / BLOCK];
    const Fractions column = s->columns[pair % BLOCK];
    if (warpAny((row.atom | column.atom) < 0))
        return false;
    const unsigned int packed = ZERO_SHIFT + ((unsigned int)(pair / BLOCK) << 3 * SHIFT_BITS) -
                                s->frame.packedBasis[0] * ((column.x - row.x) >> FRACTION_BITS) -
                                s->frame.packedBasis[1] * ((column.y - row.y) >> FRACTION_BITS) -
                                s->frame.packedBasis[2] * ((column.z - row.z) >> FRACTION_BITS);
    const mm_long entry = s->rowBases[pair / BLOCK] + place;
    if (place < length)
        indices[entry] = column.atom;
#ifdef HAS_LENGTHS
    Position v = minus(s->columnPositions[pair % BLOCK], s->rowPositions[pair / BLOCK]);
    if (warpAny(packed % (1 << 3 * SHIFT_BITS) != ZERO_SHIFT))
        v = applyShift(v, makePosition(unpackShift(packed, 0), unpackShift(packed, 1), unpackShift(packed, 2)),
                       geometry);
    if (format.hasDistances && place < length)
        storeLength(distances, entry, norm(v), format.isSingle);
#endif
    UNROLL
    for (int round = 0; round < DIMENSIONS; round++) {
        const int lane = (round * LANES + LANE) * (256 / DIMENSIONS + 1) >> 8; // a quick division
        const int component = round * LANES + LANE - lane * DIMENSIONS;
        const unsigned int its = warpShuffle(packed, lane);
        const int number = (place - LANE) * DIMENSIONS + round * LANES + LANE;
        const mm_long index = s->componentBases[its >> 3 * SHIFT_BITS] + (unsigned int)number;
#ifdef HAS_SHIFTS
        if (number < length * DIMENSIONS)
            shifts[index] = unpackShift(its, component);
#endif
#ifdef HAS_LENGTHS
        if (format.hasVectors) {
            const Position u = makePosition(warpShuffle(v.x, lane), warpShuffle(v.y, lane), warpShuffle(v.z, lane));
            if (number < length * DIMENSIONS)
                storeLength(vectors, index, component == 0 ? u.x : component == 1 ? u.y : u.z, format.isSingle);
        }
#endif
    }
    return true;
}

FUNCTION void storeFarEntry(ENTRY_PARAMETERS, LOCAL_ARG const Staging* s, int place, GLOBAL const Position* x,
                            GLOBAL const Geometry* geometry) {
    const int pair = s->queue[place];
    const int j = getAtom(s->columns[pair % BLOCK]);
    const Position delta = minus(x[j], x[getAtom(s->rows[pair / BLOCK])]);
#ifndef HAS_LENGTHS
    format.hasDistances = format.hasVectors = 0;
#endif
    format.dimensions = DIMENSIONS;
    storeEntry(ENTRY_ARGUMENTS, s->rowBases[pair / BLOCK] + place, j, delta, roundingShift(delta, geometry), geometry);
}
#endif

// Does nothing if the list is longer than `capacity`.
KERNEL void BLOCKS_OF(BLOCK, RESIDENT_BLOCKS)
    writeEntries(ROW_TILE_PARAMETERS, GLOBAL const unsigned int* RESTRICT masks, GLOBAL const mm_long* RESTRICT offsets,
                 mm_long capacity, ENTRY_PARAMETERS) {
    LOCAL Staging staging;
    LOCAL_ARG Staging* s = localAddress(staging);
    const int r = LOCAL_ID / CHUNK_WORDS;
    const int ownWord = LOCAL_ID % CHUNK_WORDS;
    FOR_EACH_SLICE(item) {
        const RowTile tile = tiles[TILE_OF(item)];
        const int system = SYSTEM_OF(tile);
        const SystemSpan span = spans[system];
        GLOBAL const Position* x = positions + span.firstPosition;
        GLOBAL const Geometry* geometry = geometries + system * geometryStride;
        const bool isWritten = offsets[numRows] <= capacity && metrics[system].hasSingleImage;
        const int numWords = isWritten ? countWords(tile.numCandidates) : 0;
        const int firstWord = findSliceStart(SLICE_OF(item), sliceBits, numWords);
        const int endWord = findSliceStart(SLICE_OF(item) + 1, sliceBits, numWords);
        SYNC_THREADS;
        if (LOCAL_ID < TILE_ROWS && firstWord < endWord) {
            const int row = BATCH_ROW(tile, min((int)LOCAL_ID, tile.numRows - 1));
            mm_long next = offsets[RESULT_ROW(row)];
#pragma unroll 4
            for (int word = 0; word < firstWord; word++)
                next += countBits(masks[locateMask(tile, word, LOCAL_ID)]);
            s->rowNext[LOCAL_ID] = next;
#ifdef HAS_FIELDS
            const int atom = points[row].id;
            s->rows[LOCAL_ID].atom = atom;
            s->rowPositions[LOCAL_ID] = x[atom];
#endif
        }
#ifdef HAS_FIELDS
        if (LOCAL_ID >= TILE_ROWS && LOCAL_ID < TILE_ROWS + 3)
            describeAxis(&s->frame, LOCAL_ID - TILE_ROWS, geometry);
#endif

        for (int first = firstWord; first < endWord; first += CHUNK_WORDS) {
            unsigned int mask = first + ownWord < endWord ? masks[locateMask(tile, first + ownWord, r)] : 0;
            const int atom = CANDIDATE(tile, span, min(first * WORD_BITS + (int)LOCAL_ID, tile.numCandidates - 1)).id;
#ifdef HAS_FIELDS
            const Position position = x[atom];
#endif
            const BlockSums sums = scanBlock(countBits(mask), s->warpSums);
            for (int place = sums.before; mask != 0; mask &= mask - 1)
                s->queue[place++] = (unsigned short)(LOCAL_ID * WORD_BITS + lowestBit(mask));
#ifdef HAS_FIELDS
            s->columns[LOCAL_ID] = findFractions(minus(position, s->rowPositions[0]), atom, &s->frame, 0);
            if (LOCAL_ID < TILE_ROWS && first == firstWord)
                s->rows[LOCAL_ID] = findFractions(minus(s->rowPositions[LOCAL_ID], s->rowPositions[0]),
                                                  s->rows[LOCAL_ID].atom, &s->frame, -(1 << (FRACTION_BITS - 1)));
#else
            s->columnAtoms[LOCAL_ID] = atom;
#endif
#ifdef HAS_LENGTHS
            s->columnPositions[LOCAL_ID] = position;
#endif
            if (ownWord == 0) {
                s->rowStarts[r] = sums.before;
                s->rowBases[r] = s->rowNext[r] - sums.before;
#ifdef HAS_FIELDS
                s->componentBases[r] = (s->rowNext[r] - sums.before) * DIMENSIONS;
#endif
            }
            if (LOCAL_ID == 0)
                s->rowStarts[TILE_ROWS] = sums.all;
            SYNC_THREADS;
            if (LOCAL_ID < TILE_ROWS)
                s->rowNext[LOCAL_ID] = s->rowBases[LOCAL_ID] + s->rowStarts[LOCAL_ID + 1];

#ifdef HAS_FIELDS
            int place = LOCAL_ID;
            while (place - LANE < sums.all && storeNearEntries(ENTRY_ARGUMENTS, s, place, sums.all, geometry))
                place += BLOCK;
#pragma unroll 1
            for (; place < sums.all; place += BLOCK)
                storeFarEntry(ENTRY_ARGUMENTS, s, place, x, geometry);
#else
            for (int place = LOCAL_ID; place < sums.all; place += BLOCK)
                indices[s->rowBases[s->queue[place] / BLOCK] + place] = s->columnAtoms[s->queue[place] % BLOCK];
#endif
        }
    }
}
