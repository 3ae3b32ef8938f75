#pragma once

#include "StatisticsKernels.h"
#include "geometry/Exclusions.h"
#include "support/Queries.h"

namespace DensityPlugin {

/** What the statistics' Queries share: a kernel, and its settings for the last options. */
template <class Kernel, class Options>
class StatisticsQueries {
public:
    explicit StatisticsQueries(OpenMM::ContextImpl& context) : kernel(context) {}

protected:
    /** `tie` gives the members of the options that the settings depend on. Returns whether those have changed. */
    template <class Tie>
    bool configure(const Input& input, const Options& newOptions, Tie tie) {
        if (settings && settings->points.numAtoms == input.getNumAtoms() && tie(options) == tie(newOptions)) {
            requirePairs(settings->points, input);
            return false;
        }
        settings.reset();
        const auto newSettings = std::make_shared<const typename Kernel::Settings>(newOptions, input.getNumAtoms());
        requirePairs(newSettings->points, input);
        kernel->configure(newSettings);
        options = newOptions;
        settings = newSettings;
        return true;
    }

    LazyKernel<Kernel> kernel;
    std::shared_ptr<const typename Kernel::Settings> settings;

private:
    Options options;
};

} // namespace DensityPlugin
