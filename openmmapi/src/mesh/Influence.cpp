// Spreading and interpolating each blur by one spline. The far part's values at the nodes are therefore sharpened
// twice along each axis, so that a pair that lies on nodes gets its exact term. Doing that before the mesh is made
// periodic keeps the fold of the doubled mesh from leaking into the results.

#include "Influence.h"
#include "Fourier.h"

namespace DensityPlugin {

namespace {

/** The roots within the unit circle of the spline's values at the nodes, 1 + 26 z + 66 z^2 + 26 z^3 + z^4. */
constexpr std::array<double, 2> POLES = {-0.430575347099973791851, -0.0430962882032646538227};
/** Sharpening looks this many nodes beyond the mesh, by when the larger pole's powers have died away. */
constexpr int TAIL = 20;

/** Undoes both splines along the columns of a row-major table, which continues as its mirror image before row 0. */
void sharpenColumns(double* table, int64_t numRows, int64_t width) {
    const auto combine = [=](int64_t row, double own, int64_t other, double share) {
        for (int64_t k = 0; k < width; k++)
            table[row * width + k] = own * table[row * width + k] + share * table[other * width + k];
    };
    for (const double pole : {POLES[0], POLES[0], POLES[1], POLES[1]}) {
        double share = pole;
        for (int64_t row = 1; row < TAIL + SPLINE_ORDER; row++, share *= pole)
            combine(0, 1, row, share);
        for (int64_t row = 1; row < numRows; row++)
            combine(row, 1, row - 1, pole);
        combine(numRows - 1, 1 - pole, 0, 0);
        for (int64_t row = numRows - 2; row >= 0; row--)
            combine(row, (1 - pole) * (1 - pole), row + 1, pole);
    }
}

} // namespace

Influence::Influence(const Mesh& mesh, const ForEachIndex& forEach) {
    const int64_t nx = mesh.shape[0] + 1;
    const int64_t ny = mesh.shape[1] + 1;
    const int64_t nz = mesh.shape[2] + 1;
    const double stepSquare = 1 / (mesh.far.reach * mesh.far.reach);

    // Each transform also turns its table, so that the next axis runs along the columns. This one ends as [y][z][x].
    std::vector<double> halfDone(ny * (nz + TAIL) * nx);
    forEach(nz + TAIL, [&](int64_t z) {
        std::vector<double> byX((nx + TAIL) * (ny + TAIL));
        std::vector<double> byY((ny + TAIL) * nx);
        for (int64_t x = 0; x < nx + TAIL; x++)
            for (int64_t y = 0; y < ny + TAIL; y++)
                byX[x * (ny + TAIL) + y] = mesh.far.computeFar(static_cast<double>(x * x + y * y + z * z) * stepSquare);
        sharpenColumns(byX.data(), nx + TAIL, ny + TAIL);
        transformEvenLines(byX.data(), {ny + TAIL, 1}, byY.data(), {1, nx}, nx, ny + TAIL);
        sharpenColumns(byY.data(), ny + TAIL, nx);
        transformEvenLines(byY.data(), {nx, 1}, &halfDone[z * nx], {(nz + TAIL) * nx, 1}, ny, nx);
    });

    const double normalisation = 1 / (8 * static_cast<double>(mesh.getNumNodes()));
    factors.resize(nz * ny * nx);
    forEach(ny, [&](int64_t y) {
        double* table = &halfDone[y * (nz + TAIL) * nx];
        sharpenColumns(table, nz + TAIL, nx);
        transformEvenLines(table, {nx, 1}, table, {nx, 1}, nz, nx);
        for (int64_t z = 0; z < nz; z++)
            for (int64_t x = 0; x < nx; x++)
                factors[(z * ny + y) * nx + x] = static_cast<float>(table[z * nx + x] * normalisation);
    });
    mean = halfDone[0] * normalisation;
    factors[0] = 0;
}

} // namespace DensityPlugin
