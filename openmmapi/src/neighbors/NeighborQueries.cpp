#include "NeighborQueries.h"
#include "analyzer/AnalyzerContext.h"
#include "openmmdensity/Analyzer.h"

namespace DensityPlugin {

void NeighborQueries::configure(double cutoff, bool half, const Selection& newSelection, int numAtoms) {
    if (settings && settings->points.numAtoms == numAtoms && settings->cutoff == cutoff && settings->half == half &&
        selection == newSelection)
        return;
    const auto newSettings = std::make_shared<const NeighborSettings>(cutoff, half, newSelection, numAtoms);
    kernel->configure(newSettings);
    settings = newSettings;
    selection = newSelection;
}

void NeighborQueries::compute(const Input& input, const NeighborFields& fields, Results& results) {
    input.requireSingleFrame();
    kernel->computeNeighbors(input, fields, results);
}

NeighborList Analyzer::neighbors(const Frames& frame, double cutoff, const Selection& selection, bool half,
                                 const NeighborFields& fields) {
    NeighborList list;
    VectorResults results = list.asResults();
    neighbors(frame, cutoff, selection, half, fields, results);
    return list;
}

void Analyzer::neighbors(const Frames& frame, double cutoff, const Selection& selection, bool half,
                         const NeighborFields& fields, Results& results) {
    const Input input(frame);
    const auto lock = context->lock();
    queries->get<NeighborQueries>().configure(cutoff, half, selection, input.getNumAtoms());
    queries->get<NeighborQueries>().compute(input, fields, results);
}

} // namespace DensityPlugin
