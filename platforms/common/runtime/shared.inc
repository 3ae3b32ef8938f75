// The constants and structures that the host and the kernels share. It is compiled as C++, CUDA and OpenCL C.
// NOLINTBEGIN(modernize-use-using)

#define BLOCK 256
#define TILE_BLOCK 128
#define SYMMETRIC_BLOCK 128
#define SYMMETRIC_RESIDENT 5
#define STRIP_ROWS 256
// Sums of base-2 logarithms are held in units of 1 / LOG_SUM_SCALE.
#define LOG_SUM_SCALE 16777216.0f
// Cells are this many times narrower than the reach along the first axis, where neighboring cells adjoin in memory.
#define CELL_SUBDIVISION 4
// The count of a row that is not counted because it might be huge. No list whose rows are all counted gets there.
#define UNCOUNTED_ROW 17179869184
// A subwarp of fewer than four lanes would read memory in too many places at once.
#define FEWEST_SUBWARP_BITS 2
// The entries of a list that a warp can collect in local memory.
#define ROW_BUFFER_SIZE 1024
// A brick is the part of a grid that a warp computes: each lane has a line of points along z.
#define BRICK_DEPTH 8
#define DISTANCE_ROWS 64
#define DISTANCE_COLUMNS 768
#define TRIPLETS_PER_LANE 64
#define MOST_CLOSER_IMAGES 13
// The values that gather reduces: the least of three coordinates, of their negatives, and of bad atoms' indices.
#define NUM_BOUNDS 7
#define NO_ATOM 2147483647

// A position or a vector in nm, in double precision.
typedef struct {
    double x, y, z;
} Position;

// A Lattice.
typedef struct {
    Position box[3], reciprocal[3], basisShifts[3], axes[3];
    Position basis[3]; // in the frame of the axes, where they form a triangular matrix
    Position closerImages[MOST_CLOSER_IMAGES];
    double widths[3];
    int numPeriodic, numCloserImages;
} Geometry;

// How one frame's positions became Points.
typedef struct {
    Position origin, toFraction[3];
    double unit; // the length in nm of one unit of the Metric
    double size; // the length that the rounding of Points is in proportion to
    int numCells;
    int badAtom; // the first atom that is not finite, or NO_ATOM
} Layout;

// A Grid, cut into bricks.
typedef struct {
    Position origin, spacing;
    double scale, offset;
    double brickRadius;
    int shape[3], numBricks[3];
} Bricks;

// NOLINTEND(modernize-use-using)
