#include "StatisticsQueries.h"
#include "analyzer/AnalyzerContext.h"
#include "contexts/ContextObserver.h"
#include "openmmdensity/Analyzer.h"
#include "support/Warnings.h"

namespace DensityPlugin {

namespace {

/** Other programs take the angle at the heavy atom or in radians, and the cutoff in angstroms. */
void warnOfOddCriterion(const HydrogenBondOptions& options) {
    if (options.angle > 0 && options.angle < 90)
        warn("an angle of ", options.angle, " lets hydrogens point away from their acceptors: it is the least angle ",
             "at the hydrogen, in degrees, where a straight bond has 180; usual values are 120 to 150");
    if (options.cutoff > 1)
        warn("a cutoff of ", options.cutoff, " nm is far longer than a hydrogen bond; usual values are 0.3 to 0.35 nm");
}

class HydrogenBondQueries : public StatisticsQueries<CalcHydrogenBondsKernel, HydrogenBondOptions> {
public:
    using StatisticsQueries::StatisticsQueries;

    void compute(const Input& input, const HydrogenBondOptions& wanted, Results& results) {
        const auto tie = [](const HydrogenBondOptions& o) {
            return std::tie(o.cutoff, o.angle, o.donors, o.acceptors, o.groups);
        };
        input.requireEqualSystems();
        if (configure(input, wanted, tie))
            warnOfOddCriterion(wanted);
        kernel->open(input);
        kernel->findBonds(input, results);
    }

    HydrogenBonds collect(const Input& input, const HydrogenBondOptions& wanted) {
        HydrogenBonds found;
        VectorResults results;
        compute(input, wanted, results.bind("bonds", found.bonds).bind("frameOffsets", found.frameOffsets));
        return found;
    }
};

} // namespace

void Analyzer::hydrogenBonds(const Frames& frames, const HydrogenBondOptions& options, Results& results) {
    const Input input(frames);
    const auto lock = context->lock();
    queries->get<HydrogenBondQueries>().compute(input, options, results);
}

HydrogenBonds Analyzer::hydrogenBonds(const Frames& frames, const HydrogenBondOptions& options) {
    const Input input(frames);
    const auto lock = context->lock();
    return queries->get<HydrogenBondQueries>().collect(input, options);
}

HydrogenBonds PairStatistics::hydrogenBonds(OpenMM::Context& context, const HydrogenBondOptions& options) const {
    ContextObserver& observer = ContextObserver::of(context, identity);
    return observer.get<HydrogenBondQueries>().collect(observer.getInput(periodic), options);
}

} // namespace DensityPlugin
