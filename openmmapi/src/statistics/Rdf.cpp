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

/** Derives g and the coordination number from the counts. Both numbers are sums over the frames. */
void normalize(RadialDistribution& rdf, double pairDensity, size_t numParticles, int dimensions) {
    int64_t total = 0;
    for (size_t k = 0; k < rdf.counts.size(); k++) {
        const double expected = pairDensity * measureShell(rdf.edges[k], rdf.edges[k + 1], dimensions);
        rdf.g.push_back(static_cast<double>(rdf.counts[k]) / expected);
        total += rdf.counts[k];
        rdf.cumulative.push_back(static_cast<double>(total) / static_cast<double>(numParticles));
    }
}

class RdfQueries : public StatisticsQueries<CalcRdfKernel, RdfOptions> {
public:
    using StatisticsQueries::StatisticsQueries;

    RadialDistribution compute(const Input& input, const RdfOptions& wanted) {
        configure(input, wanted, [](const RdfOptions& o) { return std::tie(o.cutoff, o.bins, o.selection); });
        if (input.getNumSystems() == 0)
            fail("an RDF needs at least one frame, but positions has none");
        RadialDistribution rdf;
        rdf.edges = settings->edges;
        std::optional<SystemPoints> ragged;
        if (input.isRagged())
            ragged.emplace(settings->points, input.getFrames().systems);
        double pairDensity = 0;
        for (int64_t system = 0; system < input.getNumSystems(); system++) {
            const int64_t numPairs =
                ragged ? countOrderedPairs(ragged->select(settings->points, system)) : settings->numPairs;
            rdf.volumes.push_back(measureBox(input, system, wanted.cutoff));
            rdf.numPairs = ragged ? rdf.numPairs + numPairs : numPairs;
            pairDensity += static_cast<double>(numPairs) / rdf.volumes.back();
        }
        if (rdf.numPairs == 0 && arePairsRequired())
            fail(ragged ? "no system has a particle and a source, so there are"
                        : "the selection is a single atom, which has",
                 " no pairs for g(r); choose more atoms, or other sources");
        rdf.counts.resize(wanted.bins);
        if (wanted.byFrame) {
            const int64_t size = input.getNumSystems() * wanted.bins;
            requireHostMemory(static_cast<double>(size) * sizeof(int64_t), "every frame's histogram", Remedy::frames);
            rdf.frameCounts.resize(size);
        }
        kernel->open(input);
        kernel->countPairs(input, wanted.byFrame, wanted.byFrame ? rdf.frameCounts : rdf.counts);
        for (size_t k = 0; k < rdf.frameCounts.size(); k++)
            rdf.counts[k % wanted.bins] += rdf.frameCounts[k];
        normalize(rdf, pairDensity, settings->points.particles.size() * input.getNumFrames(), input.getDimensions());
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
