// What the host tells the kernels of the mesh. It is compiled as C++, CUDA and OpenCL C.
// NOLINTBEGIN(modernize-use-using)

// The weight 1 in the fixed point of the nodes. 2^28 sources at one place still fit.
#define NODE_SCALE 68719476736.0f

// A regular array of bins or nodes, with x varying fastest.
typedef struct {
    Position origin;
    double inverseStep;
    int shape[3];
    int firstPosition; // atom a is at positions[firstPosition + a]
} Raster;

// FarPart::coefficients.
typedef struct {
    float coefficients[FAR_DEGREE + 1];
} FarPolynomial;

// NOLINTEND(modernize-use-using)
