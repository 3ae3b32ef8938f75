// The one traversal of all pairs. An item of work is a block of rows of one frame, against one chunk of the sources.
// Each thread keeps ROWS rows in registers, and the block passes the chunk through local memory a tile at a time.

#include "points.cc"

#define TILE_PARAMETERS                                                                                                \
    GLOBAL const Point *RESTRICT points, GLOBAL const Metric *RESTRICT metrics, GLOBAL const int *RESTRICT groups,     \
        int numRows, int firstSource, int numSources, int chunkLength, int firstItem, int endItem

typedef struct {
    int frame, chunk, numChunks;
    int firstRow;   // this thread's; its others follow at intervals of TILE_BLOCK
    int begin, end; // the chunk's sources
} TileItem;

FUNCTION TileItem findTileItem(int item, int numRows, int numSources, int chunkLength) {
    const int numRowBlocks = (numRows + ROWS * TILE_BLOCK - 1) / (ROWS * TILE_BLOCK);
    TileItem t;
    t.numChunks = max(1, (numSources + chunkLength - 1) / chunkLength);
    t.firstRow = item % numRowBlocks * ROWS * TILE_BLOCK + LOCAL_ID;
    t.chunk = item / numRowBlocks % t.numChunks;
    t.frame = item / numRowBlocks / t.numChunks;
    t.begin = t.chunk * chunkLength;
    t.end = min(t.begin + chunkLength, numSources);
    return t;
}

#define FOR_EACH_TILE_ITEM(item) for (int item = firstItem + GROUP_ID; item < endItem; item += NUM_GROUPS)
