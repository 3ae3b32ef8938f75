#pragma once

#include "MeshLoops.h"
#include "mesh/Fourier.h"
#include "mesh/Influence.h"
#include "pairs/Tiling.h"

namespace DensityPlugin {

/**
 * The sum of the far parts of all sources, anywhere within a Mesh.
 *
 * Each task owns a plane of nodes and adds to it in a fixed order, so the bits do not depend on the threads. The FFT
 * goes axis by axis and skips the lines of the doubled mesh that hold only zeros or that nobody reads.
 */
class FarField {
public:
    /** `weights` has one for every atom, or is empty. */
    void compute(const MeshLoops& newLoops, const Workers& workers, const Mesh& newMesh, const Influence& influence,
                 const Tiling::Side& sources, const std::vector<double>& weights);
    /** In units of the cutoff, and without Influence::mean. */
    double getValue(const Vec3& position) const;

private:
    struct Scratch {
        std::vector<double> plane;
        std::vector<float> lines;
        std::vector<Complex> table;
    };

    Vec3 toSteps(const Vec3& position) const { return (position - origin) * inverseStep; }
    /** The frequencies along x, and those along x and y together. */
    int64_t getWidth() const { return shape[0] + 1; }
    int64_t getSpectrumPlane() const { return getWidth() * 2 * shape[1]; }

    void sortByPlane(const Tiling::Side& sources, const std::vector<double>& weights);
    void spreadAndTransform(int z, Scratch& scratch);
    /** Along z, for one frequency along y: transforms, multiplies and transforms back. */
    void convolve(int y, const Influence& influence, Scratch& scratch);
    void restore(int z, Scratch& scratch);

    const MeshLoops* loops = nullptr;
    Vec3 origin;
    double inverseStep = 0;
    std::array<int, 3> shape{};
    std::vector<MeshSource> sorted;
    std::vector<int> planeStarts;
    std::vector<Complex> spectrum;
    std::vector<float> nodes;
    std::vector<Own<Scratch>> scratches;
};

} // namespace DensityPlugin
