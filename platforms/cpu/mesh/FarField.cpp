#include "FarField.h"
#include <numeric>

namespace DensityPlugin {

namespace {
/** Roughly what each of the three passes takes. */
constexpr double NANOSECONDS_PER_NODE = 15;
} // namespace

void FarField::sortByPlane(const Tiling::Side& sources, const std::vector<double>& weights) {
    const auto findPlane = [&](int slot) { return static_cast<int>(toSteps(sources.cells.getPosition(slot))[2]); };
    planeStarts.assign(shape[2] + 1, 0);
    for (int slot = 0; slot < sources.cells.size(); slot++)
        planeStarts[findPlane(slot)]++;
    std::partial_sum(planeStarts.begin(), planeStarts.end(), planeStarts.begin());
    sorted.resize(sources.cells.size());
    for (int slot = 0; slot < sources.cells.size(); slot++) {
        const Vec3 x = toSteps(sources.cells.getPosition(slot));
        sorted[--planeStarts[findPlane(slot)]] = {{x[0], x[1], x[2]},
                                                  weights.empty() ? 1 : weights[sources.atoms[slot]]};
    }
}

void FarField::spreadAndTransform(int z, Scratch& scratch) {
    const int64_t nx = shape[0];
    const int64_t ny = shape[1];
    const int first = planeStarts[std::max(0, z - SPLINE_ORDER + 1)];
    scratch.plane.assign(nx * ny + LINE_WIDTH, 0);
    loops->spreadOnPlane(sorted.data() + first, planeStarts[z + 1] - first, z, scratch.plane.data(), nx);

    scratch.lines.assign(2 * nx * ny, 0);
    for (int64_t y = 0; y < ny; y++)
        std::copy_n(&scratch.plane[y * nx], nx, &scratch.lines[y * 2 * nx]);
    Complex* table = &spectrum[z * getSpectrumPlane()];
    transformRealLines(scratch.lines.data(), table, 2 * nx, ny);
    std::fill_n(table + ny * getWidth(), ny * getWidth(), 0);
    transformColumns(table, 2 * ny, getWidth(), true);
}

void FarField::convolve(int y, const Influence& influence, Scratch& scratch) {
    const int64_t width = getWidth();
    const int64_t nz = shape[2];
    scratch.table.assign(2 * nz * width, 0);
    for (int64_t z = 0; z < nz; z++)
        std::copy_n(&spectrum[z * getSpectrumPlane() + y * width], width, &scratch.table[z * width]);
    transformColumns(scratch.table.data(), 2 * nz, width, true);
    for (int64_t z = 0; z < 2 * nz; z++) {
        const int64_t line = std::min(z, 2 * nz - z) * (shape[1] + 1) + std::min(y, 2 * shape[1] - y);
        for (int64_t x = 0; x < width; x++)
            scratch.table[z * width + x] *= influence.factors[line * width + x];
    }
    transformColumns(scratch.table.data(), 2 * nz, width, false);
    for (int64_t z = 0; z < nz; z++)
        std::copy_n(&scratch.table[z * width], width, &spectrum[z * getSpectrumPlane() + y * width]);
}

void FarField::restore(int z, Scratch& scratch) {
    const int64_t nx = shape[0];
    const int64_t ny = shape[1];
    Complex* table = &spectrum[z * getSpectrumPlane()];
    transformColumns(table, 2 * ny, getWidth(), false);
    scratch.lines.resize(2 * nx * ny);
    restoreRealLines(table, scratch.lines.data(), 2 * nx, ny);
    for (int64_t y = 0; y < ny; y++)
        std::copy_n(&scratch.lines[y * 2 * nx], nx, &nodes[(z * ny + y) * nx]);
}

void FarField::compute(const MeshLoops& newLoops, const Workers& workers, const Mesh& newMesh,
                       const Influence& influence, const Tiling::Side& sources, const std::vector<double>& weights) {
    loops = &newLoops;
    origin = newMesh.origin;
    inverseStep = 1 / newMesh.step;
    shape = newMesh.shape;
    sortByPlane(sources, weights);
    spectrum.resize(shape[2] * getSpectrumPlane());
    nodes.resize(newMesh.getNumNodes() + LINE_WIDTH);
    scratches.resize(workers.size());
    const double time = NANOSECONDS_PER_NODE * static_cast<double>(newMesh.getNumNodes());
    workers.forEach(shape[2], time,
                    [&](int64_t z, int worker) { spreadAndTransform(static_cast<int>(z), scratches[worker]); });
    workers.forEach(int64_t{2} * shape[1], time,
                    [&](int64_t y, int worker) { convolve(static_cast<int>(y), influence, scratches[worker]); });
    workers.forEach(shape[2], time, [&](int64_t z, int worker) { restore(static_cast<int>(z), scratches[worker]); });
}

double FarField::getValue(const Vec3& position) const {
    const Vec3 steps = toSteps(position);
    const double x[3] = {steps[0], steps[1], steps[2]};
    return loops->interpolate(nodes.data(), shape[0], int64_t{shape[0]} * shape[1], x);
}

} // namespace DensityPlugin
