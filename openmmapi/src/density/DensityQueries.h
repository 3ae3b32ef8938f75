#pragma once

#include "DensityKernel.h"
#include "support/Queries.h"

namespace DensityPlugin {

class DensityQueries {
public:
    explicit DensityQueries(OpenMM::ContextImpl& context) : kernel(context), probeKernel(context) {}

    /** Returns whether anything changed. If it throws, nothing did. */
    bool configure(const Measure& measure, const Selection& selection, int numAtoms);
    const DensitySettings& getSettings() const { return *settings; }
    /** The kernel that has the settings. */
    LazyKernel<CalcDensityKernel>& getKernel() { return kernel; }
    void computeAt(const Input& input, const std::vector<Vec3>& points, Results& results);

private:
    void prepareProbes(int count);

    LazyKernel<CalcDensityKernel> kernel, probeKernel;
    Selection selection;
    std::shared_ptr<const DensitySettings> settings, probeSettings;
};

} // namespace DensityPlugin
