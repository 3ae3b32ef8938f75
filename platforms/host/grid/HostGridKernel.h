#pragma once

#include "density/DensityKernel.h"
#include "grid/GridKernel.h"
#include "support/Queries.h"

namespace DensityPlugin {

/** Maps in host memory. As it stands, it hands a grid's points to the platform's density kernel. */
class HostGridKernel : public CalcGridKernel {
public:
    HostGridKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : CalcGridKernel(platform), pointKernel(context) {}

    void configure(std::shared_ptr<const DensitySettings> newSettings) override;
    void computeMaps(const Input& input, const Grid& grid, Results& results) override;
    void addToSum(const Input& frame, const Grid& grid, bool isFirst) override;
    void computeMean(const Grid& grid, int64_t count, Results& results) override;

protected:
    /** Writes the map of a single frame, on a grid that is not empty. */
    virtual void computeMap(const Input& frame, const Grid& grid, void* values);

    std::shared_ptr<const DensitySettings> settings;

private:
    LazyKernel<CalcDensityKernel> pointKernel;
    /** How many points that kernel is set up for, or 0. */
    size_t numProbes = 0;
    std::vector<double> lastMap, sum;
};

} // namespace DensityPlugin
