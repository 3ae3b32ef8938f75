// What the host and the kernels for the k nearest share.
// NOLINTBEGIN(modernize-use-using)

// On CUDA a row buffer of up to this many entries is in local memory.
#define LOCAL_ENTRIES 128
// In place of a row's length.
#define UNFINISHED (-1)
// A node of the tree has 2^TREE_BITS children.
#define TREE_BITS 5
#define TREE_FAN (1 << TREE_BITS)
#define MOST_LEVELS 6
#define MERGED_RUNS 4

// An image of a source: the cells of the reduced lattice by which it lies from the rounded image.
typedef struct {
    double distance;
    int atom;
    int cells[3];
} NearEntry;

// See sourceTree.cc.
typedef struct __attribute__((aligned(16))) {
    double heights[3];
    float slack;
    int atom;
} TreeSite;

typedef struct {
    double low[3], high[3];
    int leastAtom;
} TreeNode;

// Where each level starts among the nodes, from the leaves up. The last has no more than TREE_FAN.
typedef struct {
    int count, starts[MOST_LEVELS];
} TreeLevels;

typedef struct {
    int hasTooFew, hasTooMany; // whether a pass left a row with too few or too many sources in reach
    int hasFullRow;            // whether it finished one with k entries
    int hasManyImages;         // whether it left a system to the kernel for MANY_IMAGES
} PassCounters;

// NOLINTEND(modernize-use-using)
