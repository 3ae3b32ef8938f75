#include "CountedImages.h"

namespace DensityPlugin {

namespace {

/** In cells. It covers the rounding of a fractional coordinate. */
constexpr double MARGIN = 2e-4;

double countCells(const Box& box, const std::array<bool, 3>& isPeriodic, double range) {
    // The inverse of the vectors' Gram matrix has 1 / width^2 on its diagonal. An open axis counts as a unit normal.
    const auto gram = [&](int i, int j) {
        return isPeriodic[i % 3] && isPeriodic[j % 3] ? box[i % 3].dot(box[j % 3]) : i % 3 == j % 3 ? 1 : 0;
    };
    const auto cofactor = [&](int i, int j) {
        return gram(i + 1, j + 1) * gram(i + 2, j + 2) - gram(i + 1, j + 2) * gram(i + 2, j + 1);
    };
    const double determinant = gram(0, 0) * cofactor(0, 0) + gram(0, 1) * cofactor(0, 1) + gram(0, 2) * cofactor(0, 2);
    double count = 1;
    for (int k = 0; k < 3; k++)
        if (isPeriodic[k])
            count *= 2 * std::floor(range * std::sqrt(cofactor(k, k) / determinant) + 0.5) + 1;
    return count;
}

} // namespace

CountedImages::CountedImages(const Lattice& lattice, double range)
    : lattice(lattice), hasMany(std::isfinite(range) && !lattice.hasSingleImage(range)) {
    if (!hasMany)
        return;
    for (int k = 0; k < lattice.getNumPeriodic(); k++)
        reach[k] = range / lattice.getWidth(k) + MARGIN;
    threshold = squaredThreshold(range);
}

double countImages(const Input& input, int64_t system, double range, double exactAbove) {
    if (!std::isfinite(range) || input.hasDeviceBoxes())
        return 1;
    if (input.hasManyLattices()) {
        const std::vector<Box>& boxes = input.getFrames().boxes;
        const double count = countCells(boxes[boxes.size() > 1 ? system : 0], input.getPeriodicAxes(system), range);
        if (count <= exactAbove)
            return count;
    }
    const Lattice& lattice = input.getLattice(system);
    double count = 1;
    for (int k = 0; k < lattice.getNumPeriodic(); k++)
        count *= 2 * std::floor(range / lattice.getWidth(k) + 0.5) + 1;
    return count;
}

} // namespace DensityPlugin
