#include "DensityQueries.h"
#include "analyzer/AnalyzerContext.h"
#include "geometry/Exclusions.h"
#include "openmmdensity/Analyzer.h"

namespace DensityPlugin {

bool DensityQueries::configure(const Measure& measure, const Selection& newSelection, int numAtoms) {
    if (settings && settings->points.numAtoms == numAtoms && settings->measure == measure && selection == newSelection)
        return false;
    const auto newSettings = std::make_shared<const DensitySettings>(measure, newSelection, numAtoms, derivatives);
    kernel->configure(newSettings);
    settings = newSettings;
    probeSettings = nullptr;
    selection = newSelection;
    return true;
}

void DensityQueries::prepareProbes(int count) {
    if (probeSettings && static_cast<int>(probeSettings->points.particles.size()) == count)
        return;
    probeSettings = std::make_shared<const DensitySettings>(settings->withProbes(count));
    probeKernel->configure(probeSettings);
}

void DensityQueries::computeAt(const Input& input, const std::vector<Vec3>& points, Results& results) {
    const Input probed = input.withProbes(points);
    prepareProbes(static_cast<int>(points.size()));
    probeKernel->computeValues(probed, results);
}

std::vector<double> Analyzer::density(const Frames& frames, const Measure& measure, const Selection& selection) {
    std::vector<double> values;
    density(frames, measure, selection, VectorResults().bind("values", values));
    return values;
}

void Analyzer::density(const Frames& frames, const Measure& measure, const Selection& selection, Results& results) {
    const Input input(frames);
    const auto lock = context->lock();
    auto& densities = queries->get<DensityQueries>();
    densities.configure(measure, selection, input.getNumAtoms());
    densities.getSettings().requireFewImages(input);
    requirePairs(densities.getSettings().points, input);
    densities.getKernel()->computeValues(input, results);
}

void Analyzer::densityAt(const Frames& frames, const Measure& measure, const Selection& selection,
                         const std::vector<Vec3>& points, Results& results) {
    const Input input(frames);
    const auto lock = context->lock();
    auto& densities = queries->get<DensityQueries>();
    densities.configure(measure, selection, input.getNumAtoms());
    densities.getSettings().requireFewImages(input);
    densities.computeAt(input, points, results);
}

} // namespace DensityPlugin
