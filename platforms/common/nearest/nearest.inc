// What the host and the kernels for the k nearest share.
// NOLINTBEGIN(modernize-use-using)

// On CUDA a row buffer of up to this many entries is in local memory.
#define LOCAL_ENTRIES 128
// In place of its length, a row that is not finished has the reason.
#define TOO_FEW_IN_REACH (-1)
#define TOO_MANY_IN_REACH (-2)
#define ANY_ROW 0

// An image of a source: the cells of the reduced lattice by which it lies from the rounded image.
typedef struct {
    double distance;
    int atom;
    int cells[3];
} NearEntry;

typedef struct {
    int numTooFew, numTooMany; // the rows that a pass left unfinished
    int hasFullRow;            // whether it finished one with k entries
    int hasManyImages;         // whether it left a system to the kernel for MANY_IMAGES
} PassCounters;

// NOLINTEND(modernize-use-using)
