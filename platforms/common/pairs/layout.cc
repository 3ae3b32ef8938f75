// Chooses each system's coordinates from its bounds, on the device so that the host need not wait, and makes its
// Points.

#include "points.cc"

#define DOUBLE_ROUNDING 1.1102230246251565e-16
#ifdef WIDE
#define SCALAR_ROUNDING DOUBLE_ROUNDING
#define POINT_ROUNDING DOUBLE_ROUNDING
#else
#define SCALAR_ROUNDING 5.9604644775390625e-8
#define POINT_ROUNDING (1 / COORDINATE_RANGE)
#endif
// A distance below this part of Layout.size has lost too many bits.
#define TOO_CLOSE (1.0 / 16384)
// The tiles' longest distance, in their unit. A product of eight squares then stays far below the largest float.
#define LONGEST_DISTANCE 5.6
// Outside this range of units, a float cannot hold a squared distance in nm and its inverse.
#define SMALLEST_UNIT 1e-12
#define LARGEST_UNIT 1e12
// Cells reach this much beyond the cutoff, which covers the rounding in finding them.
#define REACH_MARGIN 1.0002
#define MOST_CELLS_ON_AXIS 65536
// From this many sources in a cell as wide as the reach, cells of half the width save more than their strips cost.
#define FEWEST_SOURCES_FOR_HALVING 40

// Fits cells of width `reach` into the periods, given as multiples of the basis vectors. If there would be too many,
// space is folded: the longest period is cut into more parts, so that distant atoms share cells and only look like
// neighbors. Those numbers grow differently along each axis, or a diagonal line of atoms would be folded onto itself.
FUNCTION bool fitCells(double* periods, int* counts, int* sides, GLOBAL const Geometry* geometry, double reach,
                       int mostCells, int numSources) {
    double n[3], parts[3] = {1, 1, 1};
    for (int k = 0; k < 3; k++)
        n[k] = periods[k] * geometry->widths[k] / reach;
    bool isFolded = false;
    while (true) {
        const double most = fmax(n[0], fmax(n[1], n[2]));
        if (most <= MOST_CELLS_ON_AXIS && fmax(n[0], 1.0) * fmax(n[1], 1.0) * fmax(n[2], 1.0) <= mostCells)
            break;
        const int longest = n[0] == most ? 0 : n[1] == most ? 1 : 2;
        UNROLL
        for (int k = 0; k < 3; k++) {
            if (k == longest) {
                const double more = ceil(parts[k] * (k == 0 ? 2 : k == 1 ? 1.83 : 1.71));
                n[k] *= parts[k] / more;
                parts[k] = more;
            }
        }
        isFolded = true;
    }
    UNROLL
    for (int k = 0; k < 3 && isFolded; k++)
        periods[k] /= parts[k];
    const bool isCrowded =
        numSources >= FEWEST_SOURCES_FOR_HALVING * fmax(n[0], 1.0) * fmax(n[1], 1.0) * fmax(n[2], 1.0);
    counts[0] = max(1, (int)(n[0] * CELL_SUBDIVISION));
    // An axis needs as many cells as are in reach, or those on either side of one would be the same.
    UNROLL
    for (int k = 1; k < 3; k++) {
        sides[k] = isCrowded && 2 * n[k] >= 5 ? 5 : n[k] >= 3 ? 3 : 1;
        counts[k] = max(1, (int)(n[k] * (sides[k] / 2)));
    }
    return isFolded;
}

// The radius that holds a `part` of the sources, if they fill a box of these edges, or its largest face or edge,
// evenly.
FUNCTION double estimateRadius(double a, double b, double c, double part) {
    const double forLine = fmax(a, fmax(b, c)) * part / 2;
    const double forPlane = sqrt(fmax(a * b, fmax(a * c, b * c)) * part / 3.14);
    const double radius = fmax(fmax(forLine, forPlane), cbrt(a * b * c * part / 4.19));
    return radius > 0 ? radius : 1;
}

// The three numbers are those of a Reach, whose cutoff may be infinite. The layout is for cells if the system's span
// has room for any, else for tiles.
KERNEL void deriveLayout(GLOBAL const double* RESTRICT partBounds, GLOBAL const AtomSpan* RESTRICT atomSpans,
                         GLOBAL const SystemSpan* RESTRICT spans, int numSystems,
                         GLOBAL const Geometry* RESTRICT geometries, int geometryStride, double largestCutoff,
                         double numInReach, double scale, GLOBAL Layout* RESTRICT layouts,
                         GLOBAL Metric* RESTRICT metrics, GLOBAL int* RESTRICT badAtoms) {
    FOR_EACH_WARP_ITEM (system, numSystems) {
        const int mostCells = spans[system].mostCells;
        const int numSources = spans[system].numSources;
        const int endPart = atomSpans[system + 1].firstPart;
        double bounds[NUM_BOUNDS] = {INFINITE, INFINITE, INFINITE, INFINITE, INFINITE, INFINITE, INFINITE};
#pragma unroll 4
        for (int part = atomSpans[system].firstPart + LANE; part < endPart; part += LANES) {
            UNROLL
            for (int k = 0; k < NUM_BOUNDS; k++)
                bounds[k] = lesser(bounds[k], partBounds[(mm_long)part * NUM_BOUNDS + k]);
        }
        UNROLL
        for (int k = 0; k < NUM_BOUNDS; k++)
            REDUCE_OVER_WARP(bounds[k], lesser);

        GLOBAL const Geometry* geometry = geometries + system * geometryStride;
        const int numPeriodic = geometry->numPeriodic;
        double middle[3], extents[3];
        double spread = 0;
        UNROLL
        for (int k = 0; k < 3; k++) {
            const bool hasAtoms = bounds[k] <= -bounds[k + 3];
            middle[k] = hasAtoms ? (bounds[k] - bounds[k + 3]) / 2 : 0;
            extents[k] = hasAtoms ? -bounds[k + 3] - bounds[k] : 0;
            spread = greater(spread, extents[k]);
        }
        // Projecting onto tilted axes has rounded the bounds.
        if (numPeriodic > 0) {
            const double slack = 8 * DOUBLE_ROUNDING * (fabs(middle[0]) + fabs(middle[1]) + fabs(middle[2]) + spread);
            UNROLL
            for (int k = 0; k < 3; k++)
                extents[k] += slack;
        }

        double cutoff = largestCutoff;
        if (numInReach > 0) {
            const double radius = estimateRadius(numPeriodic > 0 ? geometry->basis[0].x : extents[0],
                                                 numPeriodic > 1 ? geometry->basis[1].y : extents[1],
                                                 numPeriodic > 2 ? geometry->basis[2].z : extents[2],
                                                 fmin(numInReach / max(numSources, 1), 8.0));
            cutoff = fmin(cutoff, fmax(scale * radius, 1e-100));
        }
        const bool forCells = mostCells > 0;
        const double reach = cutoff * REACH_MARGIN + 32 * DOUBLE_ROUNDING * spread;
        double periods[3];
        double openSquare = 0;
        double longest = 0;
        bool hasSingleImage = true;
        UNROLL
        for (int k = 0; k < 3; k++) {
            if (k < numPeriodic) {
                periods[k] = 1;
                longest += norm(geometry->basis[k]) / 2;
                hasSingleImage = hasSingleImage && 2 * reach < geometry->widths[k];
            } else {
                periods[k] = forCells ? 1.001 * (reach + fmax(extents[k], reach)) : 2.01 * extents[k];
                openSquare += extents[k] * extents[k];
            }
        }
        longest += sqrt(openSquare);
        const double unit = forCells ? reach : longest > 0 ? longest / LONGEST_DISTANCE : 1;
        int counts[3] = {1, 1, 1};
        int sides[3] = {1, 1, 1};
        const bool isFolded = forCells && fitCells(periods, counts, sides, geometry, reach, mostCells, numSources);

        const double perUnit = 1 / unit;
        Position edges[3];
        double size = spread * (DOUBLE_ROUNDING / POINT_ROUNDING);
        UNROLL
        for (int k = 0; k < 3; k++) {
            if (k >= numPeriodic)
                periods[k] = fmax(periods[k], unit);
            edges[k] = times(geometry->basis[k], periods[k] / unit);
            size = fmax(size, norm(edges[k]) * unit);
        }

        GLOBAL Metric* metric = metrics + system;
        const int numImages = hasSingleImage ? 0 : geometry->numCloserImages;
#pragma unroll 1
        for (int k = LANE; k < numImages; k += LANES) {
            const Position v = times(project(geometry->closerImages[k], geometry->axes), perUnit);
            const Image image = {(Scalar)v.x, (Scalar)v.y, (Scalar)v.z, (Scalar)inner(v, v)};
            metric->images.vectors[k] = image;
        }
        if (LANE != 0)
            continue;

        GLOBAL Layout* layout = layouts + system;
        layout->origin = combine(geometry->axes, makePosition(middle[0], middle[1], middle[2]));
        UNROLL
        for (int k = 0; k < 3; k++) {
            layout->toFraction[k] = times(geometry->reciprocal[k], 1 / periods[k]);
            metric->imageReach[k] = k < numPeriodic ? (float)fmin(reach / geometry->widths[k], 1e9) : 0.5f;
            metric->cells.counts[k] = counts[k];
            metric->cells.reach[k] = (float)fmin(reach * counts[k] / (periods[k] * geometry->widths[k]), 1e9);
        }
        layout->unit = unit;
        layout->size = size;
        layout->cutoff = cutoff;
        layout->numCells = counts[0] * counts[1] * counts[2];
        layout->badAtom = badAtoms[system] = geometry->fault == BOX_IS_SOUND ? (int)bounds[6] : BAD_BOX;

        const double step = 1 / COORDINATE_RANGE;
        const Shape shape = {(Scalar)(edges[0].x * step), (Scalar)(edges[1].x * step), (Scalar)(edges[1].y * step),
                             (Scalar)(edges[2].x * step), (Scalar)(edges[2].y * step), (Scalar)(edges[2].z * step)};
        metric->shape = shape;
        metric->images.count = numImages;
        metric->images.centring.threshold = 0;
        metric->hasSingleImage = hasSingleImage;
        metric->unit = (Scalar)unit;
        metric->cells.ySides = sides[1];
        metric->cells.numStrips = sides[1] * sides[2];
        metric->cells.xx = (float)edges[0].x / counts[0];
        metric->cells.yx = (float)edges[1].x / counts[1];
        metric->cells.yy = (float)edges[1].y / counts[1];
        metric->cells.zx = (float)edges[2].x / counts[2];
        metric->cells.zy = (float)edges[2].y / counts[2];
        metric->cells.zz = (float)edges[2].z / counts[2];

        const double error =
            16 * POINT_ROUNDING * size + (numImages > 0 ? 64 : 16) * SCALAR_ROUNDING * fmin(cutoff, 1e300);
        const double inside = fmax(cutoff - error, 0.0) * perUnit;
        const double outside = (cutoff + error) * perUnit;
        const double tooClose = TOO_CLOSE * size * perUnit;
        // Cells can trust no separation if several images are in reach, and none that is short if space is folded.
        const bool isUnknown = forCells && !hasSingleImage;
        metric->tooClose = unit < SMALLEST_UNIT || unit > LARGEST_UNIT ? INFINITE : (Scalar)(tooClose * tooClose);
        metric->surelyInside = isUnknown || isFolded ? 0 : (Scalar)(inside * inside);
        metric->surelyOutside = isUnknown ? INFINITE : (Scalar)(outside * outside);
        metric->error = isFolded ? INFINITE : (Scalar)(error * perUnit);
    }
}

// A batch's Points are its rows, and then its sources unless they are the same. Those from firstBinned on are also
// counted into their cells, of which the rows have their own, after all those of the sources.
KERNEL void placePoints(GLOBAL const Position* RESTRICT positions, GLOBAL const int* RESTRICT atoms,
                        GLOBAL const SystemSpan* RESTRICT spans, int numSystems, int firstSource, int numPoints,
                        GLOBAL const Layout* RESTRICT layouts, GLOBAL const Metric* RESTRICT metrics,
                        GLOBAL Point* RESTRICT points, GLOBAL int* RESTRICT systemOfPoint, int firstBinned,
                        GLOBAL int* RESTRICT cellCounts, GLOBAL int* RESTRICT ranks) {
    FOR_EACH_ITEM (item, numPoints) {
        const bool isSource = item >= firstSource;
        const int system = isSource ? FIND_SYSTEM(spans, firstSource, numSystems, item - firstSource)
                                    : FIND_SYSTEM(spans, firstRow, numSystems, item);
        const SystemSpan span = spans[system];
        const int atom = atoms[isSource ? span.firstSourceAtom + item - firstSource - span.firstSource
                                        : span.firstRowAtom + item - span.firstRow];
        const Point point = makePoint(positions[span.firstPosition + atom], atom, layouts + system);
        points[item] = point;
        if (numSystems > 1)
            systemOfPoint[item] = system;
        if (item >= firstBinned) {
            const mm_long firstCell = span.firstCell + (isSource ? 0 : spans[numSystems].firstCell);
            ranks[item - firstBinned] = ATOMIC_ADD(&cellCounts[firstCell + findCell(point, metrics[system].cells)], 1);
        }
    }
}
