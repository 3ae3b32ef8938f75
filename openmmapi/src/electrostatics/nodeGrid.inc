// The solver's grid, and what lies on it. Every platform compiles this one text; the includer defines FORMULA.
//
// The potential lives on nodes, and the dielectric constant on the edges between them. An edge is stored at its lower
// node. The outermost nodes hold the boundary values. Positions are in nm from node (0, 0, 0).
// NOLINTBEGIN(modernize-use-using)

#define COULOMB_CONSTANT 138.935457644382 // kJ nm / (mol e^2)
#define FOUR_PI 12.566370614359172
#define ION_RADIUS 0.2f
// Rows of nodes along z are padded to a multiple of this, which is a cache line of floats.
#define ROW_MULTIPLE 16

typedef struct {
    int shape[3];
    int pitch; // the padded length of a row
    float spacing[3];
} NodeGrid;

typedef struct {
    double x[3];
    float radius, charge;
} SoluteAtom;

// A Dielectric and its salt.
typedef struct {
    float inside, outside;
    float probe, sigma, exponent;
    float largestArgument; // a Gaussian term is dropped where its -ln exceeds this
    float kappa;           // the inverse of the Debye length
    // At the boundary a charge q adds boundaryFactor * q * exp(-kappa (r - boundaryRadius)) / r.
    float boundaryFactor, boundaryRadius;
    int isMolecular;
} Medium;

// A box of nodes.
typedef struct {
    int first[3], size[3];
} Region;

FORMULA int findNode(NodeGrid grid, int i, int j, int k) {
    return (i * grid.shape[1] + j) * grid.pitch + k;
}

FORMULA int findStride(NodeGrid grid, int axis) {
    return axis == 2 ? 1 : axis == 1 ? grid.pitch : grid.pitch * grid.shape[1];
}

// The length of an array over the grid.
FORMULA int countNodes(NodeGrid grid) {
    return findNode(grid, grid.shape[0], 0, 0);
}

FORMULA bool isInterior(NodeGrid grid, int i, int j, int k) {
    return i > 0 && j > 0 && k > 0 && i < grid.shape[0] - 1 && j < grid.shape[1] - 1 && k < grid.shape[2] - 1;
}

// The nodes that lie within `reach` of a centre along every axis. The centre may be far outside the grid.
FORMULA Region findRegion(NodeGrid grid, const float* centre, float reach) {
    Region region;
    for (int axis = 0; axis < 3; axis++) {
        const float count = (float)grid.shape[axis];
        const float first = fmin(fmax(ceil((centre[axis] - reach) / grid.spacing[axis]), 0.0f), count);
        const float end = fmin(fmax(floor((centre[axis] + reach) / grid.spacing[axis]) + 1.0f, first), count);
        region.first[axis] = (int)first;
        region.size[axis] = (int)end - (int)first;
    }
    return region;
}

FORMULA float findLargestStep(NodeGrid grid) {
    return fmax(grid.spacing[0], fmax(grid.spacing[1], grid.spacing[2]));
}

// A node's *cover* is the largest of R + margin - r over the atoms, or 0. This margin makes it positive wherever the
// molecular surface or the ions' boundary may be within a step.
FORMULA float findMargin(Medium medium, float step) {
    return fmax(medium.probe, ION_RADIUS) + step;
}

// The share of a node's cell that the centre of an ion can reach.
FORMULA float findAccessibility(float cover, Medium medium, float step) {
    return fmin(fmax(0.5f - (cover - findMargin(medium, step) + ION_RADIUS) / step, 0.0f), 1.0f);
}

// The weight of a node's own potential in its equation, beside the dielectric constants of its edges.
FORMULA float findScreening(float cover, Medium medium, float step) {
    return medium.outside * (medium.kappa * step) * (medium.kappa * step) * findAccessibility(cover, medium, step);
}

// The distance from which an atom's Gaussian is dropped.
FORMULA float findGaussianRange(float radius, Medium medium) {
    return medium.sigma * radius * pow(medium.largestArgument, 0.5f / medium.exponent);
}

// An atom's Gaussian at a distance whose square is `ratio` times that of its width.
FORMULA float findGaussianTerm(float ratio, Medium medium) {
    const float argument = medium.exponent == 1.0f ? ratio : pow(ratio, medium.exponent);
    return argument < medium.largestArgument ? exp(-argument) : 0.0f;
}

// NOLINTEND(modernize-use-using)
