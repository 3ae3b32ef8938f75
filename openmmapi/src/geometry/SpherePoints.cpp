#include "SpherePoints.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

namespace {

using OpenMM::Vec3;

/** Halves the points across their widest extent, again and again. */
void sortIntoPatches(Vec3* begin, Vec3* end) {
    const auto numPatches = (end - begin + PATCH_SIZE - 1) / PATCH_SIZE;
    if (numPatches < 2)
        return;
    int widest = 0;
    double largestExtent = 0;
    for (int axis = 0; axis < 3; axis++) {
        const auto [low, high] = std::minmax_element(begin, end, [=](auto& a, auto& b) { return a[axis] < b[axis]; });
        if (const double extent = (*high)[axis] - (*low)[axis]; extent > largestExtent) {
            largestExtent = extent;
            widest = axis;
        }
    }
    Vec3* middle = begin + numPatches / 2 * PATCH_SIZE;
    std::nth_element(begin, middle, end, [=](auto& a, auto& b) { return a[widest] < b[widest]; });
    sortIntoPatches(begin, middle);
    sortIntoPatches(middle, end);
}

} // namespace

std::vector<Vec3> makeSpherePoints(int count) {
    const double goldenAngle = M_PI * (3 - std::sqrt(5.0));
    std::vector<Vec3> points;
    points.reserve(count);
    for (int k = 0; k < count; k++) {
        const double y = (2 * k + 1.0) / count - 1;
        const double ring = std::sqrt(1 - y * y);
        points.emplace_back(ring * std::cos(k * goldenAngle), y, ring * std::sin(k * goldenAngle));
    }
    sortIntoPatches(points.data(), points.data() + count);
    return points;
}

} // namespace DensityPlugin
