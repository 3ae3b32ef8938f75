#pragma once

#include "GridKernel.h"
#include "support/Queries.h"

namespace DensityPlugin {

/** Requires a grid that is finite and within the limits. */
void requireGrid(const Grid& grid);

class GridQueries {
public:
    explicit GridQueries(OpenMM::ContextImpl& context) : kernel(context) {}

    /** Checks the arguments, and gives the kernel their settings. */
    void prepare(const Input& input, const Measure& measure, const Selection& selection, const Grid& grid);
    LazyKernel<CalcGridKernel>& getKernel() { return kernel; }

private:
    LazyKernel<CalcGridKernel> kernel;
    Selection selection;
    std::shared_ptr<const DensitySettings> settings;
};

} // namespace DensityPlugin
