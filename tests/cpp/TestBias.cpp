// DensityForce with an energy function.

#include "openmm/CustomCVForce.h"
#include "openmm/CustomGBForce.h"
#include "openmm/LocalEnergyMinimizer.h"
#include "openmm/MonteCarloBarostat.h"
#include "openmm/VirtualSite.h"
#include "openmm/internal/CustomCPPForceImpl.h"
#include "support/Simulation.h"
#include <cmath>

namespace DensityPlugin::Testing {

using namespace OpenMM;

namespace {

constexpr double STIFFNESS = 0.5, CENTRE = -1;
constexpr int BIAS_GROUP = 3, ONLY_BIAS = 1 << BIAS_GROUP;

double getWeight(int atom) {
    return 1 + 0.1 * (atom % 7);
}

double harmonic(int atom, double rho) {
    return STIFFNESS * getWeight(atom) * (rho - CENTRE) * (rho - CENTRE);
}

/** Gives a Force the energy harmonic(), in a force group of its own. */
DensityForce& makeHarmonic(DensityForce& force, int size) {
    force.setEnergyFunction("k*w*excess^2; excess=rho-centre");
    force.addGlobalParameter("k", STIFFNESS);
    force.addGlobalParameter("centre", CENTRE);
    std::vector<double> weights(size);
    for (int atom = 0; atom < size; atom++)
        weights[atom] = getWeight(atom);
    force.addPerParticleParameter("w", weights);
    force.setForceGroup(BIAS_GROUP);
    return force;
}

DensityForce& addBias(Simulation& simulation, const Scene& like, const Definition& definition) {
    return makeHarmonic(simulation.addDensity(like, definition.measure), like.size());
}

/** Relative to the largest force. In double the limit is that of central differences. */
double getForceBound(const Target& target) {
    return target.isDouble() ? 1e-6 : 2e-4;
}

void expectForces(const std::vector<Vec3>& forces, const Target& target, const Scene& scene,
                  const Definition& definition, int numChecked, const AtomEnergy& energy = harmonic) {
    std::vector<Vec3> actual, expected;
    for (const int atom : Random(1).choose(numChecked, scene.size())) {
        actual.push_back(forces[atom]);
        expected.push_back(bruteForce(scene, definition, energy, atom));
    }
    const double largest = findLargest(flatten(expected));
    EXPECT_GT(largest, 0);
    EXPECT_TRUE(areClose(flatten(actual), flatten(expected), getForceBound(target) * largest));
    Vec3 total;
    for (const Vec3& force : forces)
        total += force;
    EXPECT_TRUE(areClose(flatten({total}), {0, 0, 0}, getForceBound(target) * largest * std::sqrt(scene.size())));
}

/** Checks the energy, and the forces on some atoms, at the Context's current positions. */
void expectBias(const Simulation& simulation, const Target& target, const Scene& like, const Definition& definition,
                int numChecked, const AtomEnergy& energy = harmonic) {
    SCOPED_TRACE(definition.measure.getName() + " " + definition.measure.getExpression() +
                 (like.box ? ", periodic" : ""));
    const Scene now = simulation.update(like);
    const double expected = bruteEnergy(now, definition, energy);
    EXPECT_NEAR(simulation.getEnergy(ONLY_BIAS), expected, 2 * target.getRelativeBound() * std::abs(expected));
    expectForces(simulation.getForces(ONLY_BIAS), target, now, definition, numChecked, energy);
}

/** Whether an evaluation shows that it failed: by an exception, by NaN energy, or by a force that is not finite. */
bool isRefused(const Simulation& simulation) {
    try {
        const State state = simulation.context->getState(State::Energy | State::Forces);
        const std::vector<double> forces = flatten(state.getForces());
        return std::isnan(state.getPotentialEnergy()) ||
               std::any_of(forces.begin(), forces.end(), [](double f) { return !std::isfinite(f); });
    } catch (const OpenMMException&) {
        return true;
    }
}

bool isStepRefused(const Simulation& simulation) {
    try {
        simulation.step(1);
        const std::vector<double> x = flatten(simulation.update(simulation.scene).positions);
        return std::any_of(x.begin(), x.end(), [](double value) { return std::isnan(value); });
    } catch (const OpenMMException&) {
        return true;
    }
}

/** Its energy is a function's value. A GPU platform may call that on its worker thread, like a PythonForce's. */
class CallingForce : public Force {
public:
    explicit CallingForce(std::function<double()> function) : function(std::move(function)) {}

private:
    struct Impl : CustomCPPForceImpl {
        explicit Impl(const CallingForce& owner) : CustomCPPForceImpl(owner), owner(owner) {}
        const Force& getOwner() const override { return owner; }
        double computeForce(ContextImpl& /*context*/, const std::vector<Vec3>& /*positions*/,
                            std::vector<Vec3>& forces) override {
            std::fill(forces.begin(), forces.end(), Vec3());
            return owner.function();
        }

        const CallingForce& owner;
    };
    ForceImpl* createImpl() const override { return new Impl(*this); }

    std::function<double()> function;
};

void expectForcesOfReference(const Target& target, const Scene& scene, const Definition& definition) {
    Simulation simulation(scene), reference(scene);
    addBias(simulation, scene, definition);
    addBias(reference, scene, definition);
    simulation.start(target);
    reference.start({"Reference", ""}).setPositions(simulation.update(scene).positions);
    const std::vector<double> expected = flatten(reference.getForces());
    EXPECT_TRUE(areClose(flatten(simulation.getForces()), expected, getForceBound(target) * findLargest(expected)));
}

} // namespace

TEST_P(OnPlatform, BiasMatchesFiniteDifferencesAndReference) {
    Random random(1);
    const Scene same = makeLiquid(45, 1, Shape::skewed());
    Scene overlapping = same.grouped(2), disjoint = same;
    overlapping.selection.particles = random.choose(30, 45);
    overlapping.selection.sources = random.choose(35, 45);
    disjoint.selection.particles = countUp(0, 45, 2);
    disjoint.selection.sources = countUp(1, 45, 2);
    for (const Definition& definition : sample(Define::all())) {
        Simulation simulation(same), reference(same);
        const std::array forces = {&addBias(simulation, same, definition), &addBias(reference, same, definition)};
        const std::array contexts = {&simulation.start(target()), &reference.start({"Reference", ""})};
        contexts[1]->setPositions(simulation.update(same).positions);
        // On PoCL each pairing of sets and box is a kernel to compile, so a quick run has two of the six.
        const std::vector<Scene> scenes =
            isQuickRunOnPocl()
                ? std::vector{same, overlapping.withoutBox()}
                : std::vector{
                      same, overlapping, disjoint, same.withoutBox(), overlapping.withoutBox(), disjoint.withoutBox()};
        for (const Scene& scene : scenes) {
            for (int k = 0; k < 2; k++) {
                configure(*forces[k], scene);
                forces[k]->updateParametersInContext(*contexts[k]);
            }
            expectBias(simulation, target(), scene, definition, 6);
            const std::vector<double> expected = flatten(reference.getForces());
            const double bound = target().isDouble() ? 1e-8 : getForceBound(target());
            EXPECT_TRUE(areClose(flatten(simulation.getForces()), expected, bound * findLargest(expected)))
                << definition.measure.getName();
        }
    }
}

TEST_P(OnPlatform, BiasFeelsEveryImageWithinItsCutoff) {
    const Scene same = makeLiquid(7, 1, Shape::skewed());
    Scene overlapping = same.grouped(2);
    overlapping.selection.particles = {0, 1, 2, 5};
    overlapping.selection.sources = {1, 2, 3, 6};
    for (const Definition& definition :
         sample({Define::coordination(0.25, 6, 12, 0, 0.9), Define::gaussian(), Define::bump(0.8)}))
        for (const Scene& scene : {same, overlapping}) {
            if (isQuickRunOnPocl() && scene.selection.groups)
                continue;
            Simulation simulation(scene);
            addBias(simulation, scene, definition);
            simulation.start(target());
            expectBias(simulation, target(), scene, definition, 7);
        }
}

TEST_P(OnPlatform, BiasOnThousandsInAThinBoxMatchesReference) {
    if (target().isReference() || isQuickRunOnPocl())
        GTEST_SKIP() << "needs --full on PoCL, and is the same as for a few atoms on Reference";
    const Scene same = makeLiquid(2200, 1, {Vec3(0.12, 0, 0), Vec3(0.03, 0.25, 0), Vec3(0, 0, 33)});
    Scene overlapping = same;
    overlapping.selection.particles = countUp(0, 2100);
    overlapping.selection.sources = countUp(100, 2200);
    const Definition definition = Define::coordination(0.25, 6, 12, 0, 0.5);
    for (const Scene& scene : {same, overlapping})
        expectForcesOfReference(target(), scene, definition);
}

TEST_P(OnPlatform, BiasLeavesAnAtomWithNoNeighborAlone) {
    // A dimer, and an atom far from it. Each of the dimer has rho = (1 - r / 0.6)^2, and so the energy r / 0.6 - 1.
    Simulation simulation(makeScene({{0, 0, 0}, {0.3, 0, 0}, {5, 0, 0}}));
    simulation.addDensity(simulation.scene, Measure::custom("(1-r/0.6)^2", 0.6)).setEnergyFunction("-sqrt(rho)");
    simulation.start(target());
    EXPECT_NEAR(simulation.getEnergy(), -1, 1e-5);
    EXPECT_TRUE(areClose(flatten(simulation.getForces()), {10.0 / 3, 0, 0, -10.0 / 3, 0, 0, 0, 0, 0}, 1e-4));
    if (isQuickRunOnPocl())
        return;

    // The only source has no partner. For another particle, ln r = 0 is a true singularity.
    Simulation product(makeScene({{0, 0, 0}, {2, 0, 0}}));
    DensityForce& force = product.addDensity(product.scene, Measure::distanceProduct());
    force.setSources(std::vector{0});
    force.setEnergyFunction("sqrt(rho)");
    Context& context = product.start(target());
    const double pull = 1 / (4 * std::sqrt(M_LN2));
    EXPECT_TRUE(areClose(flatten(product.getForces()), {pull, 0, 0, -pull, 0, 0}, 1e-4));
    context.setPositions({{0, 0, 0}, {1, 0, 0}});
    if (target().isReference())
        EXPECT_ERROR(product.getForces(), "force on particle");
}

TEST_P(OnPlatform, BiasAtAwkwardSizes) {
    Scene scene = makeLiquid(300, 2).withoutBox();
    Simulation simulation(scene);
    DensityForce& force = addBias(simulation, scene, Define::distanceProduct());
    Context& context = simulation.start(target());
    Random random(2);
    for (const int size : listAwkwardSizes(256)) {
        SCOPED_TRACE(size);
        for (const bool areParticlesFew : {true, false}) {
            scene.selection.particles = random.choose(areParticlesFew ? 5 : size, 300);
            scene.selection.sources = random.choose(areParticlesFew ? size : 5, 300);
            configure(force, scene);
            force.updateParametersInContext(context);
            const Scene now = simulation.update(scene);
            std::vector<Vec3> expected(300);
            const std::vector<double> values = bruteDensity(now, Define::distanceProduct(), now.getParticles());
            for (size_t k = 0; k < values.size(); k++) {
                const int i = now.getParticles()[k];
                for (const int j : now.getSources()) {
                    const Vec3 r = now.positions[j] - now.positions[i];
                    const Vec3 f = i == j ? r : r * (2 * STIFFNESS * getWeight(i) * (values[k] - CENTRE) / r.dot(r));
                    expected[i] += f;
                    expected[j] -= f;
                }
            }
            EXPECT_TRUE(areClose(flatten(simulation.getForces()), flatten(expected),
                                 getForceBound(target()) * findLargest(flatten(expected))));
        }
    }
}

TEST_P(OnPlatform, BiasOnBothSidesOfTheCellList) {
    if (target().isReference())
        GTEST_SKIP() << "Reference has one algorithm for all sizes";
    Random random(3);
    const Scene whole = makeLiquid(2400, 3, Shape::triclinic());
    Scene below = whole, above = whole.grouped(3);
    below.selection.particles = countUp(0, 2000);
    above.selection.particles = random.choose(2050, 2400);
    above.selection.sources = random.choose(2200, 2400);
    for (const Definition& definition : sample(Define::shortRanged())) {
        Simulation simulation(whole);
        DensityForce& force = addBias(simulation, whole, definition);
        Context& context = simulation.start(target());
        for (const Scene& scene : {whole, below, above, above.withoutBox()}) {
            SCOPED_TRACE(definition.measure.getName() + " of " + std::to_string(scene.getParticles().size()));
            configure(force, scene);
            force.updateParametersInContext(context);
            const std::vector<Vec3> forces = simulation.getForces();
            expectForces(forces, target(), simulation.update(scene), definition, 2);
            EXPECT_TRUE(haveSameBits(flatten(simulation.getForces()), flatten(forces)));
            const std::vector<double> values = force.getValues(context);
            double energy = 0;
            for (size_t k = 0; k < values.size(); k++)
                energy += harmonic((scene.selection.particles ? (*scene.selection.particles)[k] : int(k)), values[k]);
            EXPECT_NEAR(simulation.getEnergy(), energy, 2 * target().getRelativeBound() * energy);
        }
        // Neither new positions nor a new box may meet stale cells.
        configure(force, whole);
        force.updateParametersInContext(context);
        simulation.step(2);
        const Scene other = makeLiquid(2400, 4, Shape::rhombicDodecahedron());
        context.setPeriodicBoxVectors((*other.box)[0], (*other.box)[1], (*other.box)[2]);
        context.setPositions(other.positions);
        expectForces(simulation.getForces(), target(), simulation.update(whole), definition, 2);
    }
}

// The first makes cells, the second borrows them, and the third has few enough pairs for the tiles.
TEST_P(OnPlatform, BiasesAddUpWhileAnotherForceQueriesTheContext) {
    if (target().platform != "CUDA" && !isPocl())
        GTEST_SKIP() << "only GPU platforms share, and OpenCL on a GPU refuses such a query";
    const Scene whole = makeLiquid(2400, 3, Shape::triclinic());
    const Definition definition = Define::shortRanged()[0];
    std::vector<Scene> parts(3, whole);
    parts[0].selection.particles = countUp(0, 2000);
    parts[1].selection.particles = countUp(300, 2400);
    parts[2].selection.particles = {7};
    Simulation simulation(whole);
    const DensityForce& first = addBias(simulation, parts[0], definition);
    addBias(simulation, parts[1], definition);
    addBias(simulation, parts[2], definition);
    const auto query = [&] { return first.getValues(*simulation.context).at(5); };
    simulation.add(new CallingForce(query)).setForceGroup(1);
    simulation.integrator->setStepSize(1e-4);
    simulation.start(target());
    // Ten evaluations make a graph. The queries then keep the first bias out of it.
    for (const int groups : {ONLY_BIAS, -1}) {
        simulation.integrator->setIntegrationForceGroups(groups);
        simulation.step(target().platform == "CUDA" ? 10 : 1);
        const std::vector<Vec3> forces = simulation.getForces(groups);
        for (const int atom : {7, 1000, 2300}) {
            Vec3 expected;
            for (const Scene& part : parts)
                expected += bruteForce(simulation.update(part), definition, harmonic, atom);
            EXPECT_TRUE(areClose(flatten({forces[atom]}), flatten({expected}),
                                 getForceBound(target()) * findLargest(flatten({expected}))));
        }
    }
    const double value = query();
    EXPECT_NEAR(simulation.getEnergy(1 << 1), value, 1e-6 * value);
}

// The more rows there are, the fewer of a GPU's lanes share each.
TEST_P(OnPlatform, BiasOnALargeLiquid) {
    if (target().isReference())
        GTEST_SKIP() << "Reference has one algorithm for all sizes";
    Scene scene = makeLiquid(66'005, 5);
    scene.selection.sources = countUp(0, scene.size(), 800);
    expectForcesOfReference(target(), scene, Define::shortRanged()[0]);
}

TEST_P(OnPlatform, BiasMatchesCustomGBForce) {
    const Scene scene = makeLiquid(300, 5);
    Simulation simulation(scene), peer(scene);
    addBias(simulation, scene, Define::coordination(0.25, 6, 12, 0, 0.6));
    auto& gb = peer.add(new CustomGBForce());
    gb.setNonbondedMethod(CustomGBForce::CutoffPeriodic);
    gb.setCutoffDistance(0.6);
    gb.addPerParticleParameter("w");
    gb.addComputedValue("rho", "(1/(1+(r/0.25)^6)-s)/(1-s); s=1/(1+2.4^6)", CustomGBForce::ParticlePair);
    gb.addEnergyTerm("0.5*w*(rho+1)^2", CustomGBForce::SingleParticle);
    for (int atom = 0; atom < scene.size(); atom++)
        gb.addParticle({getWeight(atom)});
    simulation.start(target());
    peer.start({"Reference", ""}).setPositions(simulation.update(scene).positions);
    EXPECT_NEAR(simulation.getEnergy(), peer.getEnergy(), 2 * target().getRelativeBound() * peer.getEnergy());
    const std::vector<double> expected = flatten(peer.getForces());
    EXPECT_TRUE(areClose(flatten(simulation.getForces()), expected, getForceBound(target()) * findLargest(expected)));
}

TEST_P(OnPlatform, BiasConservesEnergy) {
    Simulation simulation(makeLiquid(64, 6).withoutBox());
    simulation.addLennardJones();
    addBias(simulation, simulation.scene, Define::coordination(0.2));
    Context& context = simulation.start(target());
    const State initial = context.getState(State::Positions | State::Velocities);
    // The largest changes of the total energy, and of the bias.
    const auto run = [&](double stiffness) {
        context.setState(initial);
        context.setParameter("k", stiffness);
        std::vector<double> total, bias;
        for (int k = 0; k < 30; k++) {
            const State state = context.getState(State::Energy);
            total.push_back(state.getKineticEnergy() + state.getPotentialEnergy());
            bias.push_back(simulation.getEnergy(ONLY_BIAS));
            simulation.step(10);
        }
        const auto spread = [](const auto& v) {
            return *std::max_element(v.begin(), v.end()) - *std::min_element(v.begin(), v.end());
        };
        return std::pair(spread(total), spread(bias));
    };
    const double plainDrift = run(0).first;
    const auto [drift, exchanged] = run(0.2);
    EXPECT_LT(drift, 3 * plainDrift);
    EXPECT_GT(exchanged, 100 * drift);
}

TEST_P(OnPlatform, BiasParametersDerivativesAndForceGroups) {
    const Scene scene = makeLiquid(40, 7).withoutBox();
    const Definition definition = Define::distanceSum();
    Simulation simulation(scene);
    DensityForce& force = addBias(simulation, scene, definition);
    force.addEnergyParameterDerivative("centre");
    force.addEnergyParameterDerivative("k");
    DensityForce& second = simulation.addDensity(scene, definition.measure);
    second.setEnergyFunction("k*rho");
    second.addGlobalParameter("k", STIFFNESS);
    second.addEnergyParameterDerivative("k");
    second.setForceGroup(31);
    Context& context = simulation.start(target());
    const auto sum = [&](const AtomEnergy& term) { return bruteEnergy(simulation.update(scene), definition, term); };
    const auto expectNear = [&](double actual, double expected) {
        EXPECT_NEAR(actual, expected, 2 * target().getRelativeBound() * std::abs(expected));
    };

    const double total = sum([](int, double rho) { return rho; });
    const auto derivatives = context.getState(State::ParameterDerivatives).getEnergyParameterDerivatives();
    expectNear(derivatives.at("k"), sum(harmonic) / STIFFNESS + total);
    expectNear(derivatives.at("centre"),
               sum([](int atom, double rho) { return -2 * STIFFNESS * getWeight(atom) * (rho - CENTRE); }));
    expectNear(simulation.getEnergy(), sum(harmonic) + STIFFNESS * total);
    expectNear(simulation.getEnergy(std::numeric_limits<int>::min()), STIFFNESS * total);
    EXPECT_EQ(simulation.getEnergy(1), 0);
    EXPECT_EQ(findLargest(flatten(simulation.getForces(1))), 0);
    expectBias(simulation, target(), scene, definition, 5);

    context.setParameter("k", 2);
    context.setParameter("centre", 3);
    force.setPerParticleParameterValues(0, *scene.selection.radii);
    force.updateParametersInContext(context);
    const auto changed = [&](int atom, double rho) {
        return 2 * (*scene.selection.radii)[atom] * std::pow(rho - 3, 2);
    };
    expectBias(simulation, target(), scene, definition, 5, changed);

    force.setEnergyFunction("rho^3");
    EXPECT_ERROR(force.updateParametersInContext(context), "reinitialize");
    expectBias(simulation, target(), scene, definition, 5, changed);
    context.reinitialize(true);
    expectBias(simulation, target(), scene, definition, 5, [](int, double rho) { return rho * rho * rho; });
}

TEST_P(OnPlatform, BiasInARunningSolutionWithABarostat) {
    if (isQuickRunOnPocl())
        GTEST_SKIP() << "needs --full on PoCL";
    const auto simulation = Simulation::makeSolution();
    simulation->add(new MonteCarloBarostat(1, 300, 5)).setRandomNumberSeed(1);
    Scene some = simulation->scene;
    some.selection.particles = countUp(0, some.size(), 10);
    some.selection.sources = countUp(SOLUTE_SIZE, some.size(), 6);
    const Definition definition = Define::shortRanged()[0];
    addBias(*simulation, some, definition);
    Scene far = some.withoutBox();
    DensityForce& tether = simulation->addDensity(far, Measure::distanceSum());
    tether.setEnergyFunction("0.01*rho");
    tether.setForceGroup(1);
    simulation->start(target());
    for (const int steps : {0, 6, 200}) {
        simulation->step(steps);
        if (steps == 200) {
            ASSERT_TRUE(simulation->stepUntilWrapped(target()));
        }
        expectBias(*simulation, target(), some, definition, 40);
        expectForces(simulation->getForces(1 << 1), target(), simulation->update(far), Define::distanceSum(), 40,
                     [](int, double rho) { return 0.01 * rho; });
    }
    EXPECT_NE(simulation->update(some).box, some.box);
    EXPECT_TRUE(haveSameBits(flatten(simulation->getForces(ONLY_BIAS)), flatten(simulation->getForces(ONLY_BIAS))));
    EXPECT_EQ(simulation->getEnergy(ONLY_BIAS), simulation->getEnergy(ONLY_BIAS));
}

// Only the bias's energy tells the barostat which way to go: an ideal gas at this pressure would keep its volume.
TEST_P(OnPlatform, BiasIsFeltByTheBarostat) {
    Simulation simulation(makeLiquid(27, 8));
    simulation.addDensity(simulation.scene, Measure::distanceSum()).setEnergyFunction("100*rho");
    simulation.add(new MonteCarloBarostat(3900, 300, 1)).setRandomNumberSeed(1);
    simulation.integrator->setStepSize(1e-7);
    simulation.start(target());
    double width = (*simulation.scene.box)[0][0];
    for (int k = 0; k < 4; k++) {
        simulation.step(10);
        const double newWidth = (*simulation.update(simulation.scene).box)[0][0];
        EXPECT_LT(newWidth, width);
        width = newWidth;
    }
}

TEST_P(OnPlatform, BiasOnAVirtualSiteReachesItsParents) {
    Scene scene = makeLiquid(20, 9).withoutBox();
    scene.selection.particles = {19};
    scene.selection.sources = countUp(2, 19);
    Simulation simulation(scene);
    simulation.system.setParticleMass(19, 0);
    simulation.system.setVirtualSite(19, new TwoParticleAverageSite(0, 1, 0.25, 0.75));
    addBias(simulation, scene, Define::distanceProduct());
    simulation.start(target());
    simulation.step(3);
    const Vec3 onSite = bruteForce(simulation.update(scene), Define::distanceProduct(), harmonic, 19);
    const std::vector<Vec3> forces = simulation.getForces();
    EXPECT_TRUE(areClose(flatten({forces[0], forces[1]}), flatten({onSite * 0.25, onSite * 0.75}),
                         getForceBound(target()) * findLargest(flatten({onSite}))));
}

TEST_P(OnPlatform, BiasIsMinimized) {
    if (isPocl())
        GTEST_SKIP() << "OpenMM's minimizer does not run on PoCL";
    Simulation simulation(makeLiquid(8, 10).withoutBox());
    DensityForce& force = simulation.addDensity(simulation.scene, Measure::distanceSum());
    force.setEnergyFunction("100*(rho-3)^2");
    Context& context = simulation.start(target());
    LocalEnergyMinimizer::minimize(context, 0.01);
    EXPECT_TRUE(areClose(force.getValues(context), std::vector<double>(8, 3), 1e-3));
}

TEST_P(OnPlatform, BiasAsACollectiveVariableSeesWholeMolecules) {
    const auto simulation = Simulation::makeSolution();
    Scene some = simulation->scene.withoutBox();
    some.selection.particles = countUp(0, some.size(), 8);
    auto* variable = new DensityForce();
    configure(*variable, some);
    variable->setEnergyFunction("rho");
    auto& outer = simulation->add(new CustomCVForce("1e-5*compactness^2"));
    outer.addCollectiveVariable("compactness", variable);
    outer.setForceGroup(BIAS_GROUP);
    Context& context = simulation->start(target());
    for (const int steps : {0, 260}) {
        simulation->step(steps);
        const Scene now = simulation->update(some);
        const double value = bruteEnergy(now, Define::distanceProduct(), [](int, double rho) { return rho; });
        std::vector<double> values;
        outer.getCollectiveVariableValues(context, values);
        EXPECT_NEAR(values.at(0), value, target().getRelativeBound() * value);
        expectForces(simulation->getForces(ONLY_BIAS), target(), now, Define::distanceProduct(), 60,
                     [&](int, double rho) { return 2e-5 * value * rho; });
    }
    if (target().isGpu()) {
        EXPECT_TRUE(simulation->isReorderedAndWrapped());
    }
}

TEST_P(OnPlatform, BiasOnCoincidentAtomsIsNeverFiniteAndWrong) {
    const Scene apart = makeLiquid(40, 11).withoutBox();
    Scene scene = apart;
    scene.positions[35] = scene.positions[2];
    for (const Definition& definition : {Define::distanceProduct(), Define::inverseSquare()}) {
        Simulation simulation(scene);
        addBias(simulation, scene, definition);
        Context& context = simulation.start(target());
        EXPECT_TRUE(isRefused(simulation));
        EXPECT_ERROR(
            if (std::isnan(flatten(simulation.getForces())[6])) throw OpenMMException("a NaN force on particle 2"),
            "force", "particle");
        context.setPositions(apart.positions);
        expectBias(simulation, target(), apart, definition, 5);
        context.setPositions(scene.positions);
        EXPECT_TRUE(isStepRefused(simulation));
    }
    Simulation smooth(scene);
    addBias(smooth, scene, Define::shortRanged()[0]);
    smooth.start(target());
    expectBias(smooth, target(), scene, Define::shortRanged()[0], 40);
}

TEST_P(OnPlatform, BiasBeyondTheFixedPointRangeIsNeverFiniteAndWrong) {
    // The sources lie to one side, so that forces which each fit the range add up to one that does not.
    Scene scene = makeLiquid(300, 12).withoutBox();
    scene.positions[0] = Vec3(-50, 0, 0);
    scene.selection.particles = {0};
    scene.selection.sources = countUp(1, 300);
    Simulation simulation(scene);
    DensityForce& force = simulation.addDensity(scene, Measure::distanceSum());
    force.setEnergyFunction("k*rho");
    force.addGlobalParameter("k", 1);
    simulation.integrator->setStepSize(1e-9);
    Context& context = simulation.start(target());
    Vec3 unit;
    for (const Vec3& x : scene.positions)
        if (x != scene.positions[0])
            unit += (x - scene.positions[0]) / std::sqrt((x - scene.positions[0]).dot(x - scene.positions[0]));
    for (const double k : {1e4, 1e7, 2e7, 1e10, 1e25}) {
        SCOPED_TRACE(k);
        context.setParameter("k", k);
        context.setPositions(scene.positions);
        context.setVelocities(std::vector<Vec3>(300));
        const double expected = k * unit[0];
        if (k == 1e4 || !isRefused(simulation)) {
            EXPECT_NEAR(simulation.getForces()[0][0], expected, getForceBound(target()) * expected);
        } else {
            EXPECT_TRUE(isStepRefused(simulation));
        }
    }
}

} // namespace DensityPlugin::Testing
