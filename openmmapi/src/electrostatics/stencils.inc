// Between points and nodes. Every platform compiles this one text; the includer defines FORMULA and GLOBAL.
//
// Charges are spread over 27 nodes, so within a few steps of one the grid's potential is not that of a point charge.
// What it is instead follows from the Green's function of the grid itself. That is subtracted: from the energy in
// whole, and at a site for each near charge, whose exact Coulomb term takes its place. Lengths here are in steps.
// NOLINTBEGIN(modernize-use-using)

// What counts as near for energies and potentials, and for fields, which feel the grid from further away.
#define NEAR_STEPS 8
#define NEAR_STEPS_OF_FIELD 12
// The extent of the table of the Green's function along each axis: that far, and two stencils further.
#define GREEN_SIZE 17
// The dielectric between a charge and a site is the mean over this many places.
#define PATH_SAMPLES 4
// A charge this near to a site counts as being on it.
#define COINCIDENT_STEPS 1e-4
// Sites keep this far from the outermost nodes.
#define SITE_MARGIN 1.5

// Weights of 3 x 3 x 3 nodes, as a product of weights along the axes.
typedef struct {
    int first[3];
    float weights[3][3];
} Stencil;

// A place where the potential is wanted.
typedef struct {
    double x[3];
    int atom;                   // the atom that it follows, or -1 if it stays at x
    int leftOut[2];             // the groups whose charges do not count, or -1
    int firstBonded, endBonded; // a range of the list of other charges that do not
    int row;                    // its place among the caller's sites
} Site;

typedef struct {
    double potential, field[3];
} SiteValues;

// The quadratic B-spline, by which charges are spread. Its width is the same wherever the charge lies.
FORMULA Stencil makeSpline(const double* x) {
    Stencil stencil;
    for (int axis = 0; axis < 3; axis++) {
        const double nearest = floor(x[axis] + 0.5);
        const float t = (float)(x[axis] - nearest);
        stencil.first[axis] = (int)nearest - 1;
        stencil.weights[axis][0] = 0.5f * (0.5f - t) * (0.5f - t);
        stencil.weights[axis][1] = 0.75f - t * t;
        stencil.weights[axis][2] = 0.5f * (0.5f + t) * (0.5f + t);
    }
    return stencil;
}

// The parabola through the three nearest nodes, which unlike the spline does not smooth. If `edgeAxis` is not -1, these
// are weights of the edges along that axis, and give the slope of the cubic through their four nodes.
FORMULA Stencil makeParabola(const double* x, int edgeAxis) {
    Stencil stencil;
    for (int axis = 0; axis < 3; axis++) {
        const double place = axis == edgeAxis ? x[axis] - 0.5 : x[axis];
        const double nearest = floor(place + 0.5);
        const float t = (float)(place - nearest);
        stencil.first[axis] = (int)nearest - 1;
        const float square = axis == edgeAxis ? t * t - 1.0f / 12.0f : t * t;
        stencil.weights[axis][0] = 0.5f * (square - t);
        stencil.weights[axis][1] = 1.0f - square;
        stencil.weights[axis][2] = 0.5f * (square + t);
    }
    return stencil;
}

// The node and the weight of one of a stencil's 27 entries.
FORMULA int findStencilNode(const Stencil* stencil, NodeGrid grid, int entry) {
    return findNode(grid, stencil->first[0] + entry / 9, stencil->first[1] + entry / 3 % 3,
                    stencil->first[2] + entry % 3);
}

FORMULA float findStencilWeight(const Stencil* stencil, int entry) {
    return stencil->weights[0][entry / 9] * stencil->weights[1][entry / 3 % 3] * stencil->weights[2][entry % 3];
}

FORMULA double interpolate(const Stencil* stencil, NodeGrid grid, GLOBAL const float* values) {
    double sum = 0;
    for (int entry = 0; entry < 27; entry++)
        sum += (double)findStencilWeight(stencil, entry) * values[findStencilNode(stencil, grid, entry)];
    return sum;
}

// The field along an axis. `edges` are the dielectric constants along it.
FORMULA double interpolateField(const double* x, int axis, NodeGrid grid, GLOBAL const float* potential,
                                GLOBAL const float* edges, Medium medium) {
    const Stencil stencil = makeParabola(x, axis);
    const float central = edges[findStencilNode(&stencil, grid, 13)];
    double sum = 0;
    for (int entry = 0; entry < 27; entry++) {
        const int node = findStencilNode(&stencil, grid, entry);
        // Across a sharp surface the field jumps, and a site in the solvent must not pick up the solute's.
        const float share = medium.isMolecular && edges[node] < central ? edges[node] / central : 1.0f;
        sum += findStencilWeight(&stencil, entry) * share *
               ((double)potential[node] - potential[node + findStride(grid, axis)]);
    }
    return sum;
}

// The mean of 1 / epsilon over the nearest edges along all axes. `edges` holds those along x, then y, then z.
FORMULA float findInverseConstant(const double* x, NodeGrid grid, GLOBAL const float* edges) {
    float sum = 0.0f;
    for (int edgeAxis = 0; edgeAxis < 3; edgeAxis++, edges += countNodes(grid)) {
        for (int corner = 0; corner < 8; corner++) {
            float weight = 1.0f;
            int node = 0;
            for (int axis = 0; axis < 3; axis++) {
                const double place = axis == edgeAxis ? x[axis] - 0.5 : x[axis];
                const int side = corner >> axis & 1;
                const float t = (float)(place - floor(place));
                weight *= side == 1 ? t : 1.0f - t;
                node += ((int)floor(place) + side) * findStride(grid, axis);
            }
            sum += weight / edges[node];
        }
    }
    return sum / 3.0f;
}

// Along one axis, the five distances between the nodes of two stencils, and the weight of each.
typedef struct {
    int distances[5];
    float weights[5];
} Overlap;

FORMULA Overlap overlapStencils(const Stencil* a, const Stencil* b, int axis) {
    Overlap overlap;
    for (int k = 0; k < 5; k++) {
        const int offset = a->first[axis] - b->first[axis] + k - 2;
        overlap.distances[k] = offset < 0 ? -offset : offset;
        overlap.weights[k] = 0.0f;
    }
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            overlap.weights[i - j + 2] += a->weights[axis][i] * b->weights[axis][j];
    return overlap;
}

// What takes the place of 1 / r between two near stencils, on an endless and uniform grid.
FORMULA float coupleStencils(const Stencil* a, const Stencil* b, GLOBAL const float* green) {
    const Overlap x = overlapStencils(a, b, 0), y = overlapStencils(a, b, 1), z = overlapStencils(a, b, 2);
    float sum = 0.0f;
    for (int i = 0; i < 5; i++) {
        for (int j = 0; j < 5; j++) {
            const int start = (x.distances[i] * GREEN_SIZE + y.distances[j]) * GREEN_SIZE;
            float row = 0.0f;
            for (int k = 0; k < 5; k++)
                row += z.weights[k] * green[start + z.distances[k]];
            sum += x.weights[i] * y.weights[j] * row;
        }
    }
    return sum;
}

// The same far away, from the squares of a separation's components: 1 / r, and the first term that the grid adds.
FORMULA float coupleFar(float x2, float y2, float z2) {
    const float inverse2 = 1.0f / (x2 + y2 + z2);
    const float anisotropy = 0.625f * (x2 * x2 + y2 * y2 + z2 * z2) * inverse2 * inverse2 - 0.375f;
    return sqrt(inverse2) * (1.0f + anisotropy * inverse2);
}

// Between two spread charges, at any distance.
FORMULA float coupleCharges(const double* a, const double* b, GLOBAL const float* green) {
    const float x = (float)(a[0] - b[0]), y = (float)(a[1] - b[1]), z = (float)(a[2] - b[2]);
    if (x * x + y * y + z * z >= NEAR_STEPS * NEAR_STEPS)
        return coupleFar(x * x, y * y, z * z);
    const Stencil first = makeSpline(a), second = makeSpline(b);
    return coupleStencils(&first, &second, green);
}

FORMULA double findSquaredDistance(const double* a, const double* b) {
    return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) + (a[2] - b[2]) * (a[2] - b[2]);
}

FORMULA double invertDistance(double r2) {
    return r2 > COINCIDENT_STEPS * COINCIDENT_STEPS ? 1 / sqrt(r2) : 0;
}

// What the potential at a site lacks of the Coulomb term of a unit charge that is near.
FORMULA double correctPotential(const double* site, const double* charge, GLOBAL const float* green) {
    const Stencil at = makeParabola(site, -1), from = makeSpline(charge);
    return invertDistance(findSquaredDistance(site, charge)) - coupleStencils(&at, &from, green);
}

// The same for the field along an axis.
FORMULA double correctField(const double* site, const double* charge, int axis, GLOBAL const float* green) {
    const double inverse = invertDistance(findSquaredDistance(site, charge));
    const Stencil from = makeSpline(charge);
    Stencil at = makeParabola(site, axis);
    const double lower = coupleStencils(&at, &from, green);
    at.first[axis]++;
    const double exact = (site[axis] - charge[axis]) * inverse * inverse * inverse;
    return exact - (lower - coupleStencils(&at, &from, green));
}

// For the charge at this place among the atoms.
FORMULA bool isLeftOut(const Site* site, int group, int place, GLOBAL const int* bonded) {
    if (site->firstBonded < site->endBonded && place >= bonded[site->firstBonded] &&
        place <= bonded[site->endBonded - 1])
        for (int k = site->firstBonded; k < site->endBonded; k++)
            if (bonded[k] == place)
                return true;
    return group == site->leftOut[0] || group == site->leftOut[1];
}

// A higher dielectric on the way from a charge to a site weakens its field there, and the grid's error with it.
FORMULA float findTransmission(const double* site, const double* x, NodeGrid grid, GLOBAL const float* edges) {
    float onTheWay = 0.0f;
    for (int k = 0; k < PATH_SAMPLES; k++) {
        const double t = (k + 0.5) / PATH_SAMPLES;
        const double place[3] = {site[0] + t * (x[0] - site[0]), site[1] + t * (x[1] - site[1]),
                                 site[2] + t * (x[2] - site[2])};
        onTheWay += 1.0f / (PATH_SAMPLES * findInverseConstant(place, grid, edges));
    }
    return fmin(1.0f / (findInverseConstant(site, grid, edges) * onTheWay), 1.0f);
}

// Adds what a charge corrects at a site, if it is near.
FORMULA void addCorrection(SiteValues* sum, const double* site, const double* x, float charge, NodeGrid grid,
                           GLOBAL const float* edges, GLOBAL const float* green) {
    const double r2 = findSquaredDistance(site, x);
    if (charge == 0.0f || r2 >= NEAR_STEPS_OF_FIELD * NEAR_STEPS_OF_FIELD)
        return;
    if (r2 < NEAR_STEPS * NEAR_STEPS)
        sum->potential += charge * correctPotential(site, x, green);
    const float felt = charge * findTransmission(site, x, grid, edges);
    for (int axis = 0; axis < 3; axis++)
        sum->field[axis] += felt * correctField(site, x, axis, green);
}

// The values at a site in kJ/mol/e and kJ/mol/nm/e, from the solution and the sum of addCorrection.
FORMULA SiteValues finishSite(SiteValues corrections, const double* site, NodeGrid grid, double step,
                              GLOBAL const float* potential, GLOBAL const float* edges, Medium medium) {
    const double scale = COULOMB_CONSTANT * findInverseConstant(site, grid, edges) / step;
    const Stencil stencil = makeParabola(site, -1);
    SiteValues values;
    values.potential = interpolate(&stencil, grid, potential) + scale * corrections.potential;
    for (int axis = 0; axis < 3; axis++, edges += countNodes(grid))
        values.field[axis] =
            (interpolateField(site, axis, grid, potential, edges, medium) + scale * corrections.field[axis]) / step;
    return values;
}

// The potential alone, from the sum of charge * correctPotential.
FORMULA double finishPotential(double correction, const double* site, NodeGrid grid, double step,
                               GLOBAL const float* potential, GLOBAL const float* edges) {
    const Stencil stencil = makeParabola(site, -1);
    const double grounded = interpolate(&stencil, grid, potential);
    if (correction == 0)
        return grounded;
    return grounded + COULOMB_CONSTANT * findInverseConstant(site, grid, edges) / step * correction;
}

typedef struct {
    double energy;
    double coulomb;    // what it would have in a uniform `inside`, with itself too
    double unresolved; // what the charge gains or loses because the edges around it are not `inside`
} EnergyShare;

// An atom's share of the energy, from the sum of charge * coupleCharges over all atoms, itself included.
FORMULA EnergyShare finishShare(double coupling, const double* x, float charge, NodeGrid grid, double step,
                                GLOBAL const float* potential, GLOBAL const float* edges, GLOBAL const float* green,
                                Medium medium) {
    const Stencil stencil = makeSpline(x);
    const double unit = COULOMB_CONSTANT / step;
    const double change = findInverseConstant(x, grid, edges) - 1.0f / medium.inside;
    const double coulomb = 0.5 * charge * unit * coupling / medium.inside;
    const EnergyShare share = {0.5 * charge * interpolate(&stencil, grid, potential) - coulomb, coulomb,
                               0.5 * charge * charge * unit * coupleStencils(&stencil, &stencil, green) * change};
    return share;
}

// The grid takes the flux to be constant along an edge. Where both it and the dielectric change, that costs an energy
// in proportion to the two changes. This is their product at an interior node, for the edges that meet there.
FORMULA float findFluxError(int node, NodeGrid grid, GLOBAL const float* potential, GLOBAL const float* edges) {
    float sum = 0.0f;
    for (int axis = 0; axis < 3; axis++, edges += countNodes(grid)) {
        const int stride = findStride(grid, axis);
        const float before = edges[node - stride], after = edges[node];
        if (before == after)
            continue;
        const float entering = before * (potential[node] - potential[node - stride]);
        const float leaving = after * (potential[node + stride] - potential[node]);
        sum += fabs((leaving * leaving - entering * entering) * (1.0f / after - 1.0f / before));
    }
    return sum;
}

// In a periodic box, a molecule's centre is the mean of at most this many of its atoms, each in the image that is
// nearest to the one before. Its atoms then take the images that are nearest to the centre.
#define CENTRE_SAMPLES 32
// A molecule that would leave the cell around its centre if it were this much larger may have no whole image. Its atoms
// count one by one.
#define MOLECULE_ROOM 1.1

// Which of a molecule's atoms a sample is.
FORMULA int findSample(int sample, int numSamples, int numAtoms) {
    return (int)((sample + 0.5) * numAtoms / numSamples);
}

// In nm. A charge on a site is no farther from it than this, once both have been moved to the image of a molecule.
#define COINCIDENT_LENGTH 1e-10

// Adds the Coulomb terms of a charge from which the site lies at (x, y, z), less the factor COULOMB_CONSTANT.
FORMULA void addCoulombTerms(SiteValues* sum, double x, double y, double z, double charge) {
    const double r2 = x * x + y * y + z * z;
    if (r2 < COINCIDENT_LENGTH * COINCIDENT_LENGTH)
        return;
    const double inverse = 1 / sqrt(r2);
    const double strength = charge * inverse * inverse;
    sum->potential += charge * inverse;
    sum->field[0] += strength * (x * inverse);
    sum->field[1] += strength * (y * inverse);
    sum->field[2] += strength * (z * inverse);
}

// NOLINTEND(modernize-use-using)
