// The constants and structures that the host and the kernels share. It is compiled as C++, CUDA and OpenCL C.
// NOLINTBEGIN(modernize-use-using)

#define BLOCK 256
#define TILE_BLOCK 128
#define SYMMETRIC_BLOCK 128
#define STRIP_ROWS 256
// Sums of base-2 logarithms are held in units of 1 / LOG_SUM_SCALE.
#define LOG_SUM_SCALE 262144.0f
// Cells are this many times narrower than the reach along the first axis, where neighboring cells adjoin in memory.
#define CELL_SUBDIVISION 4
// A subwarp of fewer than four lanes would read memory in too many places at once.
#define FEWEST_SUBWARP_BITS 2
// See pairWalk.cc.
#define SHORT_LIST_SIZE 64
// A brick is the part of a grid that a warp computes: each lane has a line of points along z.
#define BRICK_DEPTH 8
#define DISTANCE_ROWS 64
#define DISTANCE_COLUMNS 768
#define TRIPLETS_PER_LANE 64
// The values that gather reduces: the least of three coordinates, of their negatives, and of bad atoms' indices.
#define NUM_BOUNDS 7
#define NO_ATOM 2147483647
// Limits::images.
#define MOST_IMAGES 4000000

// What a system reports in place of a bad atom if its box is bad.
#define BAD_BOX (-1)
// It reports this less an atom's index if that atom's value is an error.
#define BAD_VALUE (-2)

// Where gather finds and leaves the atoms of one system of a batch. A table of these has one more for the end.
typedef struct {
    int firstPart;           // the first of the blocks that share the system
    int firstAtom, numAtoms; // as selections count them
    int firstPosition;       // atom a is at positions[firstPosition + a]
} AtomSpan;

// Where the pair search has one system of a batch. A table of these has one more for the end.
typedef struct {
    int firstRow, numRows;             // among those of the whole batch
    int firstSource, numSources;       // likewise
    int firstRowAtom, firstSourceAtom; // where the list of atoms has its particles and its sources
    int firstPosition;                 // as in its AtomSpan
    int mostCells;                     // as wide as the reach; 0 without a cell list
    mm_long firstCell;
} SystemSpan;

// How the tiles share out the pairs of one system. A table of these has one more for the end.
typedef struct {
    int firstItem, chunkLength;
    int firstRow, numRows, firstColumn, numColumns; // among the batch's Points
} TileSpan;

// One system's partial sums: numChunks arrays, each with a number for every row.
typedef struct {
    mm_long first;
    int numChunks;
    int kind; // one of these:
} SumSpan;

// Sums in the units of the Metric, which may turn out not to be accurate enough.
#define SUMS_OF_PAIRS 0
// No chunks, but the fixed-point sums of symmetricProduct.cc, which are for the whole batch.
#define SUMS_IN_FIXED_POINT 1
// The same, from float coordinates about the first atom of each strip.
#define SUMS_ABOUT_STRIPS 2
// One chunk that lacks only the unit of weight.
#define SUMS_FINISHED 3

// How one system's positions became Points.
typedef struct {
    Position origin, toFraction[3];
    double unit;   // the length in nm of one unit of the Metric
    double size;   // the length that the rounding of Points is in proportion to
    double cutoff; // that the Metric and the cells are for
    int numCells;
    int badAtom; // the first atom that is not finite, BAD_BOX or NO_ATOM
} Layout;

// A Grid, cut into bricks.
typedef struct {
    Position origin, spacing;
    double scale, offset;
    double brickRadius;
    int shape[3], numBricks[3];
} Bricks;

// NOLINTEND(modernize-use-using)
