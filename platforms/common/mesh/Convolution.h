#pragma once

#include "Raster.h"
#include "mesh/MeshCache.h"

namespace DensityPlugin {

/** Turns the weights at a mesh's nodes into the sums of the far parts there, with OpenMM's FFT. */
class Convolution {
public:
    explicit Convolution(Device& device);

    struct Result {
        /** The sums are in its first corner. */
        OpenMM::ArrayInterface& doubled;
        /** Divide them by `gain`, and add Influence::mean for each unit of weight. */
        double gain, mean;
    };

    /** Queues the work. `nodes` are in units of 1 / NODE_SCALE. */
    Result run(const Mesh& mesh, const Raster& raster, Buffer& nodes);

private:
    /** The FFT of one shape of mesh. */
    struct Transform;
    struct Prepared {
        std::shared_ptr<Transform> transform;
        Buffer factors;
        double mean;
    };

    std::shared_ptr<Prepared> prepare(const Mesh& mesh, const Raster& raster);
    std::shared_ptr<Transform> makeTransform(const Mesh& mesh, const Raster& raster);
    void fit(OpenMM::ArrayInterface& array, int64_t numComplex);

    Device& device;
    std::unique_ptr<OpenMM::ArrayInterface> doubled, spectrum;
    MeshCache<Prepared> cache;
};

} // namespace DensityPlugin
