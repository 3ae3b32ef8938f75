#include "ElectrostaticsQueries.h"
#include "analyzer/AnalyzerContext.h"
#include "contexts/ContextObserver.h"
#include "contexts/ForceLookup.h"
#include "support/Errors.h"

namespace DensityPlugin {

namespace {

/** Keeps every array, all of which are float64. */
struct NamedVectors : Results {
    void* allocate(const ArraySpec& spec) override {
        std::vector<double>& array = arrays[spec.name];
        array.resize(static_cast<size_t>(spec.getBytes()) / sizeof(double));
        return array.data();
    }

    std::map<std::string, std::vector<double>> arrays;
};

std::vector<double> sampleOne(const Electrostatics& solver, const PositionSource& source, const Sites& sites,
                              const char* name) {
    NamedVectors results;
    solver.sample(source, sites, results);
    return std::move(results.arrays[name]);
}

} // namespace

void Electrostatics::run(const PositionSource& source, const Sites& sites,
                         const std::function<void(ElectrostaticsQueries&, const Input&)>& query) const {
    if (source.context == nullptr) {
        const Input input(*source.frames);
        const auto lock = source.analyzer->context->lock();
        auto& queries = source.analyzer->queries->get<ElectrostaticsQueries>();
        queries.configure(model, sites, input);
        return query(queries, input);
    }
    ContextObserver& observer =
        ContextObserver::of(*source.context, std::const_pointer_cast<ElectrostaticsModel>(model));
    auto& queries = observer.get<ElectrostaticsQueries>();
    const Input boxed = observer.getInput(source.periodic ? *source.periodic : isPeriodic(source.context->getSystem()));
    const Input input = model->hasDielectric ? boxed.withoutBox() : boxed;
    queries.configure(model, sites, input);
    const std::vector<Vec3> assembled =
        boxed.isPeriodic(0) ? queries.assembleSolute(boxed.getLattice(0)) : std::vector<Vec3>();
    const Frames frame(assembled);
    query(queries, assembled.empty() ? input : Input(frame));
}

Electrostatics::Electrostatics(const std::optional<Dielectric>& dielectric, const std::vector<double>& charges,
                               const ElectrostaticsOptions& options)
    : model(std::make_shared<ElectrostaticsModel>(dielectric, charges, options)) {}

void Electrostatics::energy(const PositionSource& source, Results& results) const {
    run(source, {}, [&](auto& queries, const Input& input) { queries.computeEnergy(input, nullptr, results); });
}

void Electrostatics::energy(const PositionSource& source, const std::vector<int>& part, Results& results) const {
    run(source, {}, [&](auto& queries, const Input& input) { queries.computeEnergy(input, &part, results); });
}

std::vector<double> Electrostatics::energy(const PositionSource& source, const std::vector<int>& part) const {
    NamedVectors results;
    energy(source, part, results);
    return std::move(results.arrays["energy"]);
}

std::vector<double> Electrostatics::energy(const PositionSource& source) const {
    NamedVectors results;
    energy(source, results);
    return std::move(results.arrays["energy"]);
}

void Electrostatics::sample(const PositionSource& source, const Sites& sites, Results& results) const {
    run(source, sites, [&](auto& queries, const Input& input) { queries.computeSites(input, results); });
}

std::vector<double> Electrostatics::potential(const PositionSource& source, const Sites& sites) const {
    return sampleOne(*this, source, sites, "potential");
}

std::vector<double> Electrostatics::field(const PositionSource& source, const Sites& sites) const {
    return sampleOne(*this, source, sites, "field");
}

std::vector<double> Electrostatics::fieldAlongBonds(const PositionSource& source, const Sites& sites) const {
    if (!sites.points.empty() || !sites.atoms.empty())
        fail("the field along bonds needs sites that are bonds, not points or atoms");
    return sampleOne(*this, source, sites, "along");
}

void Electrostatics::onGrid(const PositionSource& source, const Grid& grid, Results& results) const {
    run(source, {}, [&](auto& queries, const Input& input) { queries.computePotentialMap(input, grid, results); });
}

void Electrostatics::getMaps(const PositionSource& source, const Grid& grid, Results& results) const {
    run(source, {}, [&](auto& queries, const Input& input) { queries.computeMaps(input, grid, results); });
}

void Electrostatics::getDepths(const PositionSource& source, const std::vector<Vec3>& points, Results& results) const {
    run(source, {}, [&](auto& queries, const Input& input) { queries.computeDepths(input, points, results); });
}

} // namespace DensityPlugin
