// The one traversal of all pairs. An item of work is a block of rows of one system, against one chunk of its sources.
// Each thread keeps ROWS rows in registers, and the block passes the chunk through local memory a tile at a time.
// A launch may be one of several passes, each over passLength sources of the chunk after the first numSkipped.

#include "points.cc"

#define TILE_PARAMETERS                                                                                                \
    GLOBAL const Point *RESTRICT points, GLOBAL const Metric *RESTRICT metrics, GLOBAL const int *RESTRICT groups,     \
        GLOBAL const TileSpan *RESTRICT tileSpans, int numSystems, int firstItem, int endItem, int numSkipped,         \
        int passLength

typedef struct {
    int system, chunk;
    GLOBAL const Point *rows, *sources; // the system's
    int numRows;
    int firstRow;   // this thread's; its others follow at intervals of TILE_BLOCK
    int begin, end; // the sources of this pass
} TileItem;

FUNCTION TileItem findTileItem(TILE_PARAMETERS, int item) {
    TileItem t;
    t.system = FIND_SYSTEM(tileSpans, firstItem, numSystems, item);
    const TileSpan tiles = tileSpans[t.system];
    const int numRowBlocks = (tiles.numRows + ROWS * TILE_BLOCK - 1) / (ROWS * TILE_BLOCK);
    t.rows = points + tiles.firstRow;
    t.sources = points + tiles.firstColumn;
    t.numRows = tiles.numRows;
    t.firstRow = (item - tiles.firstItem) % numRowBlocks * ROWS * TILE_BLOCK + LOCAL_ID;
    t.chunk = (item - tiles.firstItem) / numRowBlocks;
    t.begin = t.chunk * tiles.chunkLength + numSkipped;
    t.end = min(t.begin + passLength, min((t.chunk + 1) * tiles.chunkLength, tiles.numColumns));
    return t;
}

#define FOR_EACH_TILE_ITEM(item) for (int item = firstItem + GROUP_ID; item < endItem; item += NUM_GROUPS)
#define TILE_ITEM(item)                                                                                                \
    findTileItem(points, metrics, groups, tileSpans, numSystems, firstItem, endItem, numSkipped, passLength, item)

// The whole block puts the sources from `first` on in a local array, each with its key. The statement `alsoStore` may
// keep more of this thread's `source`.
#define LOAD_TILE(tile, t, first, alsoStore)                                                                           \
    {                                                                                                                  \
        const Point source = (t).sources[min((first) + (int)LOCAL_ID, (t).end - 1)];                                   \
        SYNC_THREADS;                                                                                                  \
        (tile)[LOCAL_ID] = withKey(source, groups);                                                                    \
        alsoStore;                                                                                                     \
        SYNC_THREADS;                                                                                                  \
    }
