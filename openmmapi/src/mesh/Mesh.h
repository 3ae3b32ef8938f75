#pragma once

#include "Census.h"
#include "FarPart.h"
#include "MeshSettings.h"
#include <optional>

namespace DensityPlugin {

/** The mesh of one frame. Arrays of its nodes have x varying fastest, and are twice as long on each axis for the FFT.
 */
struct Mesh {
    double getCutoff() const { return far.reach * step; }
    int64_t getNumNodes() const { return int64_t{shape[0]} * shape[1] * shape[2]; }
    /** Whether two meshes differ at most in their place and scale, and so have the same Influence. */
    bool isSimilar(const Mesh& other) const {
        return shape == other.shape && far.power == other.far.power && far.reach == other.far.reach;
    }

    /** A row's value is getScale() times its sum in units of the cutoff, plus getShift() times its partners' weight. */
    double getScale() const { return std::pow(getCutoff(), far.power); }
    double getShift(const DensitySettings& settings) const {
        return far.power == 0 ? std::log(getCutoff()) - settings.getLogUnit() : 0;
    }

    FarPart far;
    /** The lowest corner of the points, and the distance between nodes, in nm. */
    Vec3 origin;
    double step;
    std::array<int, 3> shape;
};

/** The nanoseconds that a platform takes for each part of a sum, of which only the ratios matter, and its FFT. */
struct MeshCosts {
    /** For a frame of any size. */
    double overhead;
    /** Binning, spreading and interpolating. */
    double perSource, perParticle;
    /** The convolution. */
    double perNode;
    /** A source within the cutoff of a particle, and one of its own key. */
    double perNearPair, perOwnPair;
    /**
     * The FFT's rounding is in proportion to the values at the nodes. For each source, a sum of logarithms gets this
     * error times 1/2 + ln(diagonal of the mesh / edge of the smallest cube that holds the sources).
     */
    double rounding = 1.1e-7;
    /** The most nodes along an axis for which that holds. */
    int longestAxis = 4096;
};

/** Whether a mesh might beat a direct sum that takes `directCost`, and so a Census is worth taking. */
bool mayMeshPay(int64_t numParticles, int64_t numSources, const MeshCosts& costs, double directCost);

/** Roughly how many pairs lie within a cutoff. */
double estimateNearPairs(const Census& census, double cutoff);

/** The cheapest mesh that keeps the bounds of docs/limits.md, or nothing if the direct sum is cheaper than any. */
std::optional<Mesh> chooseMesh(const MeshSettings& settings, const Census& census, const MeshCosts& costs,
                               double directCost);

} // namespace DensityPlugin
