#pragma once

#include "DensityKernel.h"
#include "support/Queries.h"

namespace DensityPlugin {

class DensityQueries {
public:
    explicit DensityQueries(OpenMM::ContextImpl& context, DensitySettings::Derivatives derivatives = {})
        : kernel(context), probeKernel(context), derivatives(std::move(derivatives)) {}

    /** Returns whether anything changed. If it throws, nothing did. */
    bool configure(const Measure& measure, const Selection& selection, int numAtoms);
    const DensitySettings& getSettings() const { return *settings; }
    const Selection& getSelection() const { return selection; }
    /** The kernel that has the settings. */
    LazyKernel<CalcDensityKernel>& getKernel() { return kernel; }
    void computeAt(const Input& input, const std::vector<Vec3>& points, Results& results);

private:
    void prepareProbes(int count);

    LazyKernel<CalcDensityKernel> kernel, probeKernel;
    DensitySettings::Derivatives derivatives;
    Selection selection;
    std::shared_ptr<const DensitySettings> settings, probeSettings;
};

} // namespace DensityPlugin
