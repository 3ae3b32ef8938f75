// The last step of a sum by mesh: the far parts at each row, read from the nodes around it. See docs/mesh.md.
//
// A thread owns a row. If the rows are the sources they are taken in the order of the cells, which keeps their nodes in
// the cache.

#include "spline.cc"

// Nodes are taken relative to one among them, which keeps the rounding in proportion to their differences.
FUNCTION double interpolate(GLOBAL const float* RESTRICT doubled, Raster mesh, Position p) {
    const Spline alongX = findSpline(p.x), alongY = findSpline(p.y), alongZ = findSpline(p.z);
    const int lineLength = 2 * mesh.shape[0];
    const int planeSize = 2 * mesh.shape[1] * lineLength;
    GLOBAL const float* corner = doubled + (alongZ.first * planeSize + alongY.first * lineLength + alongX.first);
    const float middle = corner[SPLINE_ORDER / 2 * (planeSize + lineLength + 1)];
    float total = 0;
    UNROLL
    for (int z = 0; z < SPLINE_ORDER; z++) {
        float inPlane = 0;
        UNROLL
        for (int y = 0; y < SPLINE_ORDER; y++) {
            GLOBAL const float* line = corner + (z * planeSize + y * lineLength);
            float inLine = 0;
            UNROLL
            for (int x = 0; x < SPLINE_ORDER; x++)
                inLine = fma(line[x] - middle, alongX.weights[x], inLine);
            inPlane = fma(inLine, alongY.weights[y], inPlane);
        }
        total = fma(inPlane, alongZ.weights[z], total);
    }
    return (double)middle + total;
}

// Turns each row's sum of near parts into its value. The arguments from ownSources on are those of
// MeshSettings, Convolution::Result and Mesh.
KERNEL void addFarParts(GLOBAL const Position* RESTRICT positions, GLOBAL const Point* RESTRICT points,
                        GLOBAL const int* RESTRICT order, int hasOneSet, int numRows,
                        GLOBAL const float* RESTRICT weights, GLOBAL const float* RESTRICT doubled, Raster mesh,
                        FarPolynomial polynomial, double inverseCutoff, GLOBAL const int2* RESTRICT ownSources,
                        GLOBAL const int* RESTRICT sourcesByKey, double sumOfWeights, double gain, double mean,
                        double scale, double shift, GLOBAL double* RESTRICT sums) {
    GLOBAL const Position* x = positions + mesh.firstPosition;
    FOR_EACH_ITEM (item, numRows) {
        const int row = hasOneSet ? order[item] : item;
        const int atom = points[row].id;
        double sum =
            sums[row] + mean * sumOfWeights + interpolate(doubled, mesh, findSteps(positions, atom, mesh)) / gain;
        double weight = sumOfWeights;
        const int2 own = ownSources[row];
        for (int place = own.x; place < own.y; place++) {
            const int source = sourcesByKey[place];
            const float s = (float)findSquareInCutoffs(x[source], x[atom], inverseCutoff);
            sum -= WEIGHT_OF(source) * (s < 1 ? computePolynomial(s, polynomial) : computeTerm(s));
            weight -= WEIGHT_OF(source);
        }
        sums[row] = scale * sum + shift * weight;
    }
}
