#include "openmmdensity/Analyzer.h"
#include "AnalyzerContext.h"
#include "density/DensityQueries.h"

namespace DensityPlugin {

struct Analyzer::Queries {
    explicit Queries(OpenMM::ContextImpl& context) : density(context), neighbors(context), packed(context) {}

    DensityQueries density;
    NeighborQueries neighbors;
    PackedQueries packed;
};

Analyzer::Analyzer(const std::string& platform, const std::map<std::string, std::string>& properties)
    : context(std::make_shared<AnalyzerContext>(platform, properties)),
      queries(std::make_unique<Queries>(context->getImpl())) {}

Analyzer::~Analyzer() {
    const auto lock = context->lock();
    queries.reset();
}

std::string Analyzer::getPlatformName() const {
    return context->getImpl().getPlatform().getName();
}

std::map<std::string, std::string> Analyzer::getProperties() const {
    OpenMM::ContextImpl& impl = context->getImpl();
    std::map<std::string, std::string> properties;
    for (const std::string& name : impl.getPlatform().getPropertyNames())
        properties[name] = impl.getPlatform().getPropertyValue(impl.getOwner(), name);
    return properties;
}

std::vector<double> Analyzer::density(const Frames& frames, const Measure& measure, const Selection& selection) {
    std::vector<double> values;
    density(frames, measure, selection, VectorResults().bind("values", values));
    return values;
}

void Analyzer::density(const Frames& frames, const Measure& measure, const Selection& selection, Results& results) {
    const Input input(frames);
    const auto lock = context->lock();
    queries->density.configure(measure, selection, input.getNumAtoms());
    queries->density.getKernel()->computeValues(input, results);
}

void Analyzer::densityAt(const Frames& frames, const Measure& measure, const Selection& selection,
                         const std::vector<Vec3>& points, Results& results) {
    const Input input(frames);
    const auto lock = context->lock();
    queries->density.configure(measure, selection, input.getNumAtoms());
    queries->density.computeAt(input, points, results);
}

void Analyzer::densityOnGrid(const Frames& frames, const Measure& measure, const Selection& selection, const Grid& grid,
                             Results& results) {
    const Input input(frames);
    const auto lock = context->lock();
    queries->density.configure(measure, selection, input.getNumAtoms());
    queries->density.computeOnGrid(input, grid, results);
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
    queries->neighbors.configure(cutoff, half, selection, input.getNumAtoms());
    queries->neighbors.compute(input, fields, results);
}

void Analyzer::distances(const Frames& frame, const PackedRange& range, Results& results) {
    const auto lock = context->lock();
    queries->packed.computeDistances(Input(frame), {}, range, results);
}

void Analyzer::tripletSums(const void* values, int64_t numValues, const PackedRange& range, Results& results) {
    const auto lock = context->lock();
    queries->packed.computeTripletSums(values, numValues, range, results);
}

void Analyzer::fingerprints(const Frames& frames, const Selection& selection, const FingerprintFormat& format,
                            Results& results) {
    const auto lock = context->lock();
    queries->packed.computeFingerprints(Input(frames), selection, format, results);
}

} // namespace DensityPlugin
