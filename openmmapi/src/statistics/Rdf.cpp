#include "StatisticsQueries.h"
#include "analyzer/AnalyzerContext.h"
#include "contexts/ContextObserver.h"
#include "openmmdensity/Analyzer.h"
#include "support/Memory.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

/** The volume of a frame's box. Fails unless a sphere as wide as the cutoff stays clear of its own images. */
double measureBox(const Input& input, int64_t frame, double cutoff) {
    constexpr double ROUNDING = 1e-12;
    const Lattice& lattice = input.getLattice(frame);
    if (lattice.getNumPeriodic() < input.getDimensions())
        fail("an RDF needs a box that is periodic along every axis, because g(r) is relative to the density in it");
    const Box& basis = lattice.getBasis();
    double shortest = std::numeric_limits<double>::infinity();
    for (int k = 0; k < lattice.getNumPeriodic(); k++)
        shortest = std::min(shortest, std::sqrt(basis[k].dot(basis[k])));
    if (2 * cutoff > shortest * (1 + ROUNDING))
        fail("the cutoff of ", cutoff, " nm is beyond half the box", input.describeFrame(frame),
             ", where an RDF would miss pairs; use a cutoff of at most ", shortest / 2, " nm");
    return std::abs(basis[0].dot(basis[1].cross(basis[2])));
}

double measureShell(double inner, double outer, int dimensions) {
    const double factor = dimensions == 2 ? outer + inner : (outer * outer + outer * inner + inner * inner) * 4 / 3;
    return M_PI * (outer - inner) * factor;
}

/** Derives g and the coordination number from the counts. */
void normalize(RadialDistribution& rdf, size_t numParticles, int dimensions) {
    double pairDensity = 0;
    for (const double volume : rdf.volumes)
        pairDensity += static_cast<double>(rdf.numPairs) / volume;
    int64_t total = 0;
    for (size_t k = 0; k < rdf.counts.size(); k++) {
        const double expected = pairDensity * measureShell(rdf.edges[k], rdf.edges[k + 1], dimensions);
        rdf.g.push_back(static_cast<double>(rdf.counts[k]) / expected);
        total += rdf.counts[k];
        rdf.cumulative.push_back(static_cast<double>(total) / static_cast<double>(numParticles * rdf.volumes.size()));
    }
}

class RdfQueries : public StatisticsQueries<CalcRdfKernel, RdfOptions> {
public:
    using StatisticsQueries::StatisticsQueries;

    RadialDistribution compute(const Input& input, const RdfOptions& wanted) {
        configure(input, wanted, [](const RdfOptions& o) { return std::tie(o.cutoff, o.bins, o.selection); });
        if (input.getNumFrames() == 0)
            fail("an RDF needs at least one frame, but positions has none");
        RadialDistribution rdf;
        for (int64_t frame = 0; frame < input.getNumFrames(); frame++)
            rdf.volumes.push_back(measureBox(input, frame, wanted.cutoff));
        if (settings->numPairs == 0 && arePairsRequired())
            fail("the selection is a single atom, which has no pairs for g(r); choose more atoms, or other sources");
        rdf.edges = settings->edges;
        rdf.numPairs = settings->numPairs;
        rdf.counts.resize(wanted.bins);
        if (wanted.byFrame) {
            const int64_t size = input.getNumFrames() * wanted.bins;
            requireHostMemory(static_cast<double>(size) * sizeof(int64_t), "every frame's histogram", Remedy::frames);
            rdf.frameCounts.resize(size);
        }
        kernel->countPairs(input, wanted.byFrame, wanted.byFrame ? rdf.frameCounts : rdf.counts);
        for (size_t k = 0; k < rdf.frameCounts.size(); k++)
            rdf.counts[k % wanted.bins] += rdf.frameCounts[k];
        normalize(rdf, settings->points.particles.size(), input.getDimensions());
        return rdf;
    }
};

} // namespace

RadialDistribution Analyzer::rdf(const Frames& frames, const RdfOptions& options) {
    const Input input(frames);
    const auto lock = context->lock();
    return queries->get<RdfQueries>().compute(input, options);
}

RadialDistribution PairStatistics::rdf(OpenMM::Context& context, const RdfOptions& options) const {
    ContextObserver& observer = ContextObserver::of(context, identity);
    return observer.get<RdfQueries>().compute(observer.getInput(periodic), options);
}

} // namespace DensityPlugin
