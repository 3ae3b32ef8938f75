// How the kernels of a list find their work.
//
// A list is made a tile at a time, so that its rows share one sort:
//
//   candidates.cc    cuts the rows into tiles, and collects and sorts each tile's candidates
//   markPairs.cc     tests each row against each candidate, and keeps the outcome as a bit of a mask
//   writeEntries.cc  once the rows' counts are summed, turns the bits into entries, which are thus in order
//
// In small systems every source is a candidate, so there is no cell list and no sort, and the host cuts the tiles.
// Systems in which a source can have several images within the cutoff go to imageRows.cc in place of the last two.

#include "points.cc"

#include "lists.inc"

// A tile is shared by 2^sliceBits blocks, each with a slice of its candidates. With cells, numTiles is negative and the
// device has counted them. `sorted` and `order` then have the rows from firstRowPlace on.
#define ROW_TILE_PARAMETERS                                                                                            \
    GLOBAL const RowTile *RESTRICT tiles, int numTiles, int sliceBits, GLOBAL const int *RESTRICT candidates,          \
        GLOBAL const Point *RESTRICT points, int firstSource, GLOBAL const int *RESTRICT order, int firstRowPlace,     \
        GLOBAL const SystemSpan *RESTRICT spans, int numSystems, GLOBAL const int *RESTRICT systemOfPoint,             \
        GLOBAL const Metric *RESTRICT metrics, GLOBAL const Position *RESTRICT positions,                              \
        GLOBAL const Geometry *RESTRICT geometries, int geometryStride, int hasResultRows,                             \
        GLOBAL const int *RESTRICT resultRows, int numRows, GLOBAL mm_long *counts

#define COUNTERS ((GLOBAL TileCounters*)(counts + numRows))
#define HAS_CELLS (numTiles < 0)
#define FOR_EACH_SLICE(item)                                                                                           \
    for (int item = GROUP_ID, numItems = (HAS_CELLS ? COUNTERS->numTiles : numTiles) << sliceBits; item < numItems;    \
         item += NUM_GROUPS)

#define TILE_OF(item) ((item) >> sliceBits)
#define SLICE_OF(item) ((item) & ((1 << sliceBits) - 1))
#define SYSTEM_OF(tile) (numSystems > 1 ? systemOfPoint[(tile).firstRow] : 0)
// Which of the batch's rows is row r of a tile, and where the result has that.
#define BATCH_ROW(tile, r) (HAS_CELLS ? order[firstRowPlace + (tile).firstRow + (r)] : (tile).firstRow + (r))
#define RESULT_ROW(row) (hasResultRows ? resultRows[row] : (row))
// The Point of a tile's candidate c.
#define CANDIDATE(tile, span, c)                                                                                       \
    points[firstSource + (span).firstSource +                                                                          \
           (HAS_CELLS ? candidates[(mm_long)(tile).firstWord * WORD_BITS + (c)] : (c))]

FUNCTION int countWords(int numCandidates) {
    return (numCandidates + WORD_BITS - 1) / WORD_BITS;
}

// The first word of a slice, which is the first of a chunk.
FUNCTION int findSliceStart(int slice, int sliceBits, int numWords) {
    const int numChunks = (numWords + CHUNK_WORDS - 1) / CHUNK_WORDS;
    return min(numWords, ((numChunks + (1 << sliceBits) - 1) >> sliceBits) * slice * CHUNK_WORDS);
}

// Where the masks have one word of one row.
FUNCTION mm_long locateMask(RowTile tile, int word, int row) {
    return ((mm_long)tile.firstWord + word) * TILE_ROWS + row;
}
