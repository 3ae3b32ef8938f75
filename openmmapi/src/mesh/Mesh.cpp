// The error model and the cost model, which together choose a frame's mesh. docs/mesh.md explains them.

#include "Mesh.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

namespace {

/** The bounds of docs/limits.md: for each source of a sum of logarithms, and relative for any other sum. */
constexpr double LOGARITHM_BOUND = 5e-7, RELATIVE_BOUND = 5e-5;
/** The share of a bound that the model may use, and the most of it that may go to interpolation. */
constexpr double MODEL_SHARE = 0.9, INTERPOLATION_SHARE = 0.5;
/**
 * A pair's error changes sign, and fades beyond the cutoff. All the errors of one sign together are less than the
 * largest would be if every source in a cube of this edge, in cutoffs, had it.
 */
constexpr double ERROR_CUBE_EDGE = 1.35;
/** The edge of a cube with the volume of a sphere of radius 1. */
constexpr double SPHERE_CUBE_EDGE = 1.61;

/** The cutoffs that are tried, in steps. */
constexpr std::array<double, 7> REACHES = {2, 2.5, 3, 4, 5, 6, 8};
/** An axis has one of these numbers of nodes, times a power of two. They are few, so that frames share their FFTs. */
constexpr std::array<int, 3> AXIS_LENGTHS = {8, 10, 12};
/** These keep memory in proportion to the points, and the doubled mesh within an int. */
constexpr double MOST_NODES_PER_POINT = 0.75, SPARE_NODES = 1 << 20, MOST_NODES = 1 << 26;
/** The points span this many steps fewer than an axis has nodes, which leaves room for the splines. */
constexpr double MARGIN = SPLINE_ORDER - 0.5;

int roundUpAxis(double numNodes) {
    for (int scale = 1;; scale *= 2)
        for (const int length : AXIS_LENGTHS)
            if (length * scale >= numNodes)
                return length * scale;
}

double estimatePointCost(int64_t numParticles, int64_t numSources, const MeshCosts& costs) {
    return costs.overhead + costs.perParticle * static_cast<double>(numParticles) +
           costs.perSource * static_cast<double>(numSources);
}

/** The error that interpolation may cause in one row of a frame. */
class ErrorBudget {
public:
    ErrorBudget(const MeshSettings& settings, const Census& census, double roundingOfFft)
        : settings(settings), census(census) {
        const auto numSources = static_cast<double>(settings.numSources);
        const double diagonalSquare = census.extents.dot(census.extents);
        const double range = std::log(std::sqrt(diagonalSquare) / census.findSmallestCube(settings.totalWeight));
        const double rounding = roundingOfFft * (0.5 + std::max(range, 0.0)) * settings.totalWeight;
        const double bound = LOGARITHM_BOUND * settings.leastPartnerWeight;
        forLogarithms = std::min(INTERPOLATION_SHARE * bound, MODEL_SHARE * bound - rounding);
        const double meanSquare = census.boundMeanSquare(static_cast<double>(settings.numParticles), numSources);
        typicalSquare = std::min(diagonalSquare, meanSquare * numSources / settings.leastPartnerWeight);
    }

    bool admits(const FarPart& far, double cutoff) const {
        return far.pairError * census.findMostSourcesIn(ERROR_CUBE_EDGE * cutoff) <= find(far, cutoff);
    }

private:
    /** In units of the cutoff. The relative bound needs a value that the largest cannot be below. */
    double find(const FarPart& far, double cutoff) const {
        if (far.power == 0)
            return forLogarithms;
        // A rising term is at least 1 beyond the cutoff. A falling one is convex in r^2, so its mean over the pairs is
        // no less than its value at their mean square.
        const double largest = far.power > 0
                                   ? settings.leastPartnerWeight - census.findMostSourcesIn(2 * cutoff)
                                   : settings.leastPartnerWeight * far.computeTerm(typicalSquare / (cutoff * cutoff));
        return INTERPOLATION_SHARE * RELATIVE_BOUND * largest;
    }

    const MeshSettings& settings;
    const Census& census;
    double forLogarithms, typicalSquare;
};

} // namespace

bool mayMeshPay(int64_t numParticles, int64_t numSources, const MeshCosts& costs, double directCost) {
    return estimatePointCost(numParticles, numSources, costs) < directCost;
}

double estimateNearPairs(const Census& census, double cutoff) {
    return census.tallies.numBlockPairs * census.countBlocksIn(SPHERE_CUBE_EDGE * cutoff);
}

std::optional<Mesh> chooseMesh(const MeshSettings& settings, const Census& census, const MeshCosts& costs,
                               double directCost) {
    if (census.isDegenerate() || !(settings.leastPartnerWeight > 0))
        return {};
    const double longest = std::max({census.extents[0], census.extents[1], census.extents[2]});
    const auto numPoints = static_cast<double>(std::max(settings.numParticles, settings.numSources));
    const double mostNodes = std::min(SPARE_NODES + MOST_NODES_PER_POINT * numPoints, MOST_NODES);
    const double pointCost =
        estimatePointCost(settings.numParticles, settings.numSources, costs) + costs.perOwnPair * settings.numOwnPairs;

    const ErrorBudget budget(settings, census, costs.rounding);
    std::optional<Mesh> best;
    double leastCost = directCost;
    for (int length = AXIS_LENGTHS[0]; length <= costs.longestAxis; length = roundUpAxis(length + 1)) {
        const double step = longest / (length - MARGIN);
        std::array<int, 3> shape{};
        for (int k = 0; k < 3; k++)
            shape[k] = std::min(roundUpAxis(census.extents[k] / step + MARGIN), length);
        const double numNodes = 1.0 * shape[0] * shape[1] * shape[2];
        const double farCost = pointCost + costs.perNode * numNodes;
        if (numNodes > mostNodes || farCost >= leastCost)
            break;
        for (const double reach : REACHES) {
            const double cost = farCost + costs.perNearPair * estimateNearPairs(census, reach * step);
            if (cost >= leastCost)
                break;
            if (const FarPart far(settings.power, reach); budget.admits(far, reach * step)) {
                best = Mesh{far, census.low, step, shape};
                leastCost = cost;
            }
        }
    }
    return best;
}

} // namespace DensityPlugin
