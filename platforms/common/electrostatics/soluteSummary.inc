// What the host learns about a frame. It is compiled as C++, CUDA and OpenCL C.

typedef struct { // NOLINT(modernize-use-using)
    // The least coordinates of the solute, those of their negatives, and the first bad atom or NO_ATOM.
    double bounds[NUM_BOUNDS];
    double numCaps;
} SoluteSummary;
