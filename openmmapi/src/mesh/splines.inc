// The B-splines that tie a point to the nodes of a mesh. It is compiled as C++, CUDA and OpenCL C.
//
// A point at k + u steps from the mesh's origin, with k whole and u in [0, 1), touches nodes k to k + SPLINE_ORDER - 1
// of that axis. Its weight at each is a polynomial in u, and the weights add up to 1.

#define SPLINE_ORDER 6
// A row for each power of u, from the highest down, and a column for each node. Divide them by SPLINE_DIVISOR.
#define SPLINE_COEFFICIENTS                                                                                            \
    {                                                                                                                  \
        {-1, 5, -10, 10, -5, 1}, {5, -20, 30, -20, 5, 0}, {-10, 20, 0, -20, 10, 0}, {10, 20, -60, 20, 10, 0},          \
            {-5, -50, 0, 50, 5, 0}, {1, 26, 66, 26, 1, 0},                                                             \
    }
#define SPLINE_DIVISOR 120
// The degree of the polynomial that is the far part within the cutoff.
#define FAR_DEGREE 4
