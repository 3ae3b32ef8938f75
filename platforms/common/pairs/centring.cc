// Finds the boxes whose lattice is a rectangular one with a second point in each cell, and lays their Points out in
// that cell. The rhombic dodecahedron, the truncated octahedron and the hexagonal prism all are. A nearest image is
// then one of two, where a general lattice has up to 27. See Centring in points.cc.
//
// The cell is turned against Geometry.axes, so such a layout gives distances but no vectors. A warp owns a system.

#include "points.cc"

// Edges are taken to be at right angles up to this cosine, which is then also the largest relative error of a distance.
// It admits a box that was stored as floats.
#define LARGEST_COSINE 2e-7
#define SMALLEST_SQUARE 1e-300
// Two of the edges are among the sums and differences of the reduced basis. Up to sign there are this many.
#define NUM_SHORT_VECTORS 13

// How many of each basis vector one of those has: its index, plus 14, in base 3 with the digits -1, 0 and 1.
FUNCTION Position findShortVector(int index) {
    const int digits = index + NUM_SHORT_VECTORS + 1;
    return makePosition(digits % 3 - 1, digits / 3 % 3 - 1, digits / 9 - 1);
}

FUNCTION double findCosineSquare(Position a, Position b) {
    return inner(a, b) / inner(a, a) * (inner(a, b) / inner(b, b));
}

// The edges of a cell, counted in basis vectors.
typedef struct {
    Position a, b, c;
} Cell;

// Takes a pair of short vectors as two edges. The third is the lattice vector nearest to the one that is normal to
// them and gives the cell twice the volume of the box.
FUNCTION Cell proposeCell(int pair, GLOBAL const Position* basis) {
    Cell cell;
    cell.a = findShortVector(pair % NUM_SHORT_VECTORS);
    cell.b = findShortVector(pair / NUM_SHORT_VECTORS);
    // The same vector twice has no normal. Its cell has no volume, whatever the third edge.
    const Position normal = crossProduct(combine(basis, cell.a), combine(basis, cell.b));
    const Position c =
        times(normal, 2 * basis[0].x * basis[1].y * basis[2].z / fmax(inner(normal, normal), SMALLEST_SQUARE));
    cell.c.z = rint(c.z / basis[2].z);
    cell.c.y = rint((c.y - cell.c.z * basis[2].y) / basis[1].y);
    cell.c.x = rint((c.x - cell.c.z * basis[2].x - cell.c.y * basis[1].x) / basis[0].x);
    return cell;
}

FUNCTION bool fitsLattice(Cell cell, GLOBAL const Position* basis) {
    const Position a = combine(basis, cell.a), b = combine(basis, cell.b), c = combine(basis, cell.c);
    const double volume = fabs(inner(crossProduct(cell.a, cell.b), cell.c));
    const double cosineSquare = fmax(findCosineSquare(a, b), fmax(findCosineSquare(b, c), findCosineSquare(c, a)));
    return volume == 2 && cosineSquare <= LARGEST_COSINE * LARGEST_COSINE;
}

FUNCTION bool isOdd(double number) {
    return rint(number / 2) * 2 != number;
}

// Changes what deriveLayout has written for the tiles.
KERNEL void centreLayouts(int numSystems, GLOBAL const Geometry* RESTRICT geometries, int geometryStride,
                          GLOBAL Layout* RESTRICT layouts, GLOBAL Metric* RESTRICT metrics) {
    FOR_EACH_WARP_ITEM (system, numSystems) {
        GLOBAL const Geometry* geometry = geometries + system * geometryStride;
        const int numPairs =
            geometry->numPeriodic == 3 && geometry->numCloserImages > 0 ? NUM_SHORT_VECTORS * NUM_SHORT_VECTORS : 0;
        int found = numPairs;
        for (int pair = LANE; pair < found; pair += LANES)
            found = fitsLattice(proposeCell(pair, geometry->basis), geometry->basis) ? pair : found;
        REDUCE_OVER_WARP(found, min);
        if (found == numPairs || LANE != 0)
            continue;

        const Cell cell = proposeCell(found, geometry->basis);
        const Position counts[3] = {cell.a, cell.b, cell.c};
        GLOBAL Layout* layout = layouts + system;
        GLOBAL Metric* metric = metrics + system;
        const double determinant = inner(crossProduct(counts[0], counts[1]), counts[2]);
        const double step = 1 / COORDINATE_RANGE;
        double edges[3];
        double threshold = 0;
        UNROLL
        for (int k = 0; k < 3; k++) {
            // The basis vectors' fractional coordinates along this edge, times the determinant of 2 or -2.
            const Position halves = crossProduct(counts[(k + 1) % 3], counts[(k + 2) % 3]);
            const bool isOffset = isOdd(halves.x) || isOdd(halves.y) || isOdd(halves.z);
            const double length = norm(combine(geometry->basis, counts[k]));
            layout->toFraction[k] = combine(geometry->reciprocal, times(halves, 1 / determinant));
            layout->size = fmax(layout->size, length);
            edges[k] = length / layout->unit;
            metric->images.centring.offsets[k] = isOffset ? HALF_PERIOD : 0;
            metric->images.centring.gains[k] = isOffset ? (float)(edges[k] * edges[k] * step) : 0;
            threshold += isOffset ? edges[k] * edges[k] / 4 : 0;
        }
        const Shape shape = {(float)(edges[0] * step), 0, (float)(edges[1] * step), 0, 0, (float)(edges[2] * step)};
        metric->shape = shape;
        metric->images.centring.threshold = (float)threshold;
        metric->images.count = 0;
    }
}
