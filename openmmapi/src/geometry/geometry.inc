// A Lattice as plain data. It is compiled as C++, CUDA and OpenCL C.
// NOLINTBEGIN(modernize-use-using)

#define MOST_CLOSER_IMAGES 13

// A position or a vector in nm, in double precision.
typedef struct {
    double x, y, z;
} Position;

// The members are those of a Lattice, which explains them.
typedef struct {
    Position box[3], reciprocal[3], basisShifts[3], axes[3];
    Position basis[3]; // in the frame of the axes, where they form a triangular matrix
    Position closerImages[MOST_CLOSER_IMAGES];
    double widths[3];
    int numPeriodic, numCloserImages;
    int fault; // what is wrong with the box, which then counts as not periodic
} Geometry;

#define BOX_IS_SOUND 0
#define BOX_IS_NOT_FINITE 1
#define BOX_IS_SINGULAR 2

// NOLINTEND(modernize-use-using)
