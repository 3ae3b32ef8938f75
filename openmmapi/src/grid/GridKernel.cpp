#include "GridKernel.h"
#include "openmmdensity/Interrupt.h"
#include <algorithm>

namespace DensityPlugin {

ArraySpec describeMaps(const Grid& grid, const Input* input) {
    const std::vector<int64_t> shape(grid.shape.begin(), grid.shape.end());
    return {"values", grid.type, input != nullptr ? input->stackShape(shape) : shape};
}

Vec3 findGridPoint(const Grid& grid, int64_t index) {
    Vec3 point;
    for (int axis = 2; axis >= 0; index /= grid.shape[axis--])
        point[axis] = grid.origin[axis] + grid.spacing[axis] * static_cast<double>(index % grid.shape[axis]);
    return point;
}

void forEachPiece(const Grid& grid, const DensitySettings& settings,
                  const std::function<void(const std::vector<Vec3>&, int64_t)>& visit) {
    // The sources are sorted or spread anew for each piece, which must be large enough to be worth that.
    const int64_t pieceSize = std::max<int64_t>(1 << 20, static_cast<int64_t>(settings.points.sources.size()));
    std::vector<Vec3> points;
    for (int64_t first = 0; first < grid.getNumPoints(); first += pieceSize) {
        InterruptScope::check();
        points.resize(std::min(pieceSize, grid.getNumPoints() - first));
        for (size_t k = 0; k < points.size(); k++)
            points[k] = findGridPoint(grid, first + static_cast<int64_t>(k));
        visit(points, first);
    }
}

} // namespace DensityPlugin
