// The constants and structures that the host and the kernels of lists share.
// NOLINTBEGIN(modernize-use-using)

// A tile has up to this many rows, and a word of its masks has a bit for each of this many candidates.
#define TILE_ROWS 32
#define WORD_BITS 32
// A block takes a tile's candidates in chunks of this many words, so that it has a thread for each row and word.
#define CHUNK_WORDS (BLOCK / TILE_ROWS)
#define MARK_BLOCK 128
#define IMAGE_BLOCK 128
// Small blocks sort up to this many candidates of a tile in local memory, and large ones that many.
#define SMALL_SORT_BLOCK 64
#define SMALL_SORT_KEYS 768
#define LARGE_SORT_KEYS 2304
#define MOST_IMAGES 4000000

// Some rows that lie close together, and their candidates: the sources that may be near any of them, in ascending
// order.
typedef struct {
    int firstRow, numRows; // in the order of the cells, or without those among the batch's rows
    int numCandidates;
    int firstWord; // its candidates and its masks start WORD_BITS times this far into their arrays
} RowTile;

// What the kernels count on the device. It lies behind the counts of the rows, and is cleared with them.
typedef struct {
    mm_long numWords; // the room that the tiles need
    int numTiles;
    int numLargeTiles; // with more than SMALL_SORT_KEYS candidates
} TileCounters;

// What the kernels tell the host. Only the counters are written when all is well.
typedef struct {
    TileCounters counters;
    int gaveUp;         // a row had so much work that the list might be hopeless
    int hasManyImages;  // a system needs the kernels of imageRows.cc
    int crowdedSystem;  // 1 more than a system that has too many images
    int overflowedAtom; // 1 more than an atom whose shift does not fit
} ListReport;

typedef struct {
    int hasDistances, hasVectors, hasShifts;
    int isSingle; // whether distances and vectors are float32
    int dimensions;
} EntryFormat;

// NOLINTEND(modernize-use-using)
