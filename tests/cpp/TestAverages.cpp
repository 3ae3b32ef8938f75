// Running averages: each sampled step counts once, with the positions that the step left.

#include "openmm/CustomExternalForce.h"
#include "openmm/CustomIntegrator.h"
#include "openmm/LocalEnergyMinimizer.h"
#include "openmm/MonteCarloBarostat.h"
#include "support/Simulation.h"
#include <cmath>
#include <utility>

namespace DensityPlugin::Testing {

using namespace OpenMM;

namespace {

using Samples = std::vector<std::vector<double>>;

/** `bound` is the error allowed in one sample, relative to the largest value. */
void expectAverages(const Averages& averages, const Samples& samples, double bound, const Averaging& weights = {}) {
    ASSERT_EQ(averages.count, static_cast<int64_t>(samples.size()));
    const auto count = static_cast<double>(samples.size());
    std::vector<double> mean(samples[0].size()), variance = mean, moving = samples[0];
    for (size_t k = 0; k < mean.size(); k++) {
        for (const auto& sample : samples)
            mean[k] += sample[k] / count;
        for (const auto& sample : samples)
            variance[k] += std::pow(sample[k] - mean[k], 2) / count;
        for (size_t s = 1; s < samples.size(); s++)
            moving[k] = weights.alpha * samples[s][k] + weights.beta * moving[k];
    }
    const double error = bound * findLargest(mean);
    EXPECT_TRUE(areClose(averages.mean, mean, error)) << "mean";
    EXPECT_TRUE(areClose(averages.variance, variance, error * (2 * std::sqrt(findLargest(variance)) + error)))
        << "variance";
    EXPECT_TRUE(areClose(averages.movingAverage, moving, bound * findLargest(moving))) << "moving average";
}

/** A small liquid whose contact numbers are averaged, and the same samples taken by hand. */
struct AveragedLiquid : Simulation {
    AveragedLiquid() : Simulation(makeLiquid(64, 1)) { addLennardJones(); }

    void addAveraging(int steps) {
        force = &addDensity(scene, Measure::inverseSquare());
        force->setAveragingInterval(steps);
    }
    void stepAndSample(int steps) {
        for (int k = 0; k < steps; k++) {
            step(1);
            if (context->getStepCount() % force->getAveraging().interval == 0)
                samples.push_back(force->getValues(*context));
        }
    }
    /** Both sides come from the same kernel, so the bound is well below the documented one. */
    void expectSamples(const Target& target) const {
        expectAverages(force->getAverages(*context), samples, target.isDouble() ? 1e-11 : 5e-6, force->getAveraging());
    }

    DensityForce* force = nullptr;
    Samples samples;
};

} // namespace

TEST_P(OnPlatform, AveragesOverTenThousandSamples) {
    if (isQuickRunOnPocl())
        GTEST_SKIP() << "slow on PoCL; run with --full";
    Simulation simulation(makeLiquid(33, 2).withoutBox());
    auto& springs = simulation.add(new CustomExternalForce("5000*((x-a)^2+(y-b)^2+(z-c)^2)"));
    for (const char* name : {"a", "b", "c"})
        springs.addPerParticleParameter(name);
    for (int atom = 0; atom < 33; atom++)
        springs.addParticle(atom, flatten({simulation.scene.positions[atom]}));
    std::vector<DensityForce*> forces;
    for (const int size : {1, 2, 33}) {
        forces.push_back(&simulation.addDensity(simulation.scene, Measure::distanceSum()));
        forces.back()->setParticles(countUp(0, size));
        forces.back()->setSources(countUp(0, 33));
        forces.back()->setAveragingInterval(1);
    }
    Context& context = simulation.start(target());
    Samples samples;
    for (int step = 0; step < 10'000; step++) {
        simulation.step(1);
        samples.push_back(bruteDensity(simulation.update(simulation.scene), Define::distanceSum(), countUp(0, 33)));
    }
    for (auto force = forces.rbegin(); force != forces.rend(); ++force) {
        for (auto& sample : samples)
            sample.resize((*force)->getSelection().particles->size());
        expectAverages((*force)->getAverages(context), samples, target().getRelativeBound());
    }
}

TEST_P(OnPlatform, AveragesIgnoreTheTrialsOfABarostat) {
    if (isQuickRunOnPocl())
        GTEST_SKIP() << "needs --full on PoCL";
    for (const bool isBarostatFirst : {true, false}) {
        SCOPED_TRACE(isBarostatFirst ? "barostat first" : "barostat last");
        AveragedLiquid liquid;
        if (!isBarostatFirst)
            liquid.addAveraging(2);
        liquid.add(new MonteCarloBarostat(3000, 300, 1)).setRandomNumberSeed(1);
        if (isBarostatFirst)
            liquid.addAveraging(2);
        liquid.start(target());
        liquid.stepAndSample(41);
        liquid.expectSamples(target());
        EXPECT_NE(liquid.update(liquid.scene).box, liquid.scene.box);
    }
}

TEST_P(OnPlatform, AveragesIgnoreTheMinimizerAndQueries) {
    if (isPocl())
        GTEST_SKIP() << "OpenMM's minimizer does not run on PoCL";
    AveragedLiquid liquid;
    liquid.addAveraging(1);
    liquid.force->setMovingAverageWeights(0.5, 0.25);
    Context& context = liquid.start(target());
    LocalEnergyMinimizer::minimize(context, 1, 3);
    const Averages empty = liquid.force->getAverages(context);
    EXPECT_EQ(empty.count, 0);
    EXPECT_TRUE(std::isnan(empty.mean.at(63)));
    liquid.stepAndSample(5);
    LocalEnergyMinimizer::minimize(context, 1, 10);
    liquid.stepAndSample(5);
    liquid.getEnergy();
    liquid.getForces();
    liquid.expectSamples(target());
    liquid.expectSamples(target());
    liquid.stepAndSample(1);
    liquid.expectSamples(target());
}

TEST_P(OnPlatform, AveragesWithCustomAndMultipleTimeStepIntegrators) {
    if (isQuickRunOnPocl())
        GTEST_SKIP() << "needs --full on PoCL";
    for (const int substeps : {1, 3}) {
        SCOPED_TRACE(std::to_string(substeps) + " substeps");
        AveragedLiquid liquid;
        liquid.addAveraging(2);
        auto& slow = liquid.add(new CustomExternalForce("x^2"));
        slow.addParticle(0);
        slow.setForceGroup(1);
        auto integrator = std::make_unique<CustomIntegrator>(0.003);
        integrator->addGlobalVariable("n", substeps);
        integrator->addUpdateContextState();
        integrator->addComputePerDof("v", "v+0.5*dt*f1/m");
        for (int k = 0; k < substeps; k++) {
            integrator->addComputePerDof("v", "v+0.5*dt*f0/m/n");
            integrator->addComputePerDof("x", "x+dt*v/n");
            integrator->addComputePerDof("v", "v+0.5*dt*f0/m/n");
        }
        integrator->addComputePerDof("v", "v+0.5*dt*f1/m");
        liquid.integrator = std::move(integrator);
        liquid.start(target());
        liquid.stepAndSample(12);
        liquid.expectSamples(target());
    }
}

TEST_P(OnPlatform, AveragesAcrossResetsUpdatesAndCheckpoints) {
    AveragedLiquid liquid;
    liquid.addAveraging(0);
    Context& context = liquid.start(target());
    EXPECT_ERROR(liquid.force->getAverages(context), "setAveragingInterval");
    liquid.force->setAveragingInterval(5);
    liquid.force->updateParametersInContext(context);
    std::stringstream checkpoint;
    liquid.stepAndSample(10);
    const Samples saved = std::exchange(liquid.samples, {});
    context.createCheckpoint(checkpoint);
    liquid.step(290);
    EXPECT_EQ(liquid.force->getAverages(context).count, 60);

    liquid.force->resetAverages(context);
    liquid.stepAndSample(11);
    liquid.expectSamples(target());
    context.loadCheckpoint(checkpoint);
    liquid.samples = saved;
    liquid.expectSamples(target());
    liquid.stepAndSample(10);
    liquid.expectSamples(target());

    liquid.force->setParticles(countUp(0, 64, 3));
    liquid.force->updateParametersInContext(context);
    liquid.samples.clear();
    liquid.stepAndSample(10);
    liquid.expectSamples(target());
}

TEST_P(OnPlatform, AveragesAreOfThePositionsThatAStepEndedWith) {
    AveragedLiquid liquid;
    liquid.addAveraging(2);
    Context& context = liquid.start(target());
    const State first = context.getState(State::Positions);
    const Box wider = scaleBox(*liquid.scene.box, 1.2);
    const std::vector<std::function<void()>> changes = {
        [&] { context.setPositions(first.getPositions()); },
        [&] { context.setPeriodicBoxVectors(wider[0], wider[1], wider[2]); }, [&] { context.setState(first); },
        [&] { context.reinitialize(true); }};
    for (const auto& change : changes) {
        liquid.step(2);
        // A query of the Force itself might take the sample.
        const Scene ended = liquid.update(liquid.scene);
        change();
        liquid.samples.push_back(bruteDensity(ended, Define::inverseSquare(), countUp(0, ended.size())));
    }
    context.setStepCount(5);
    liquid.getEnergy();
    context.setStepCount(6);
    expectAverages(liquid.force->getAverages(context), liquid.samples, target().getRelativeBound());
}

TEST_P(OnPlatform, AveragesFollowTheirAtomsThroughReordering) {
    const auto simulation = Simulation::makeSolution();
    DensityForce& force = simulation->addDensity(simulation->scene.withoutBox(), Measure::distanceSum());
    force.setParticles(countUp(0, simulation->scene.size(), 7));
    force.setAveragingInterval(10);
    Context& context = simulation->start(target());
    Samples samples;
    for (int k = 0; k < 27; k++) {
        simulation->step(10);
        samples.push_back(force.getValues(context));
    }
    expectAverages(force.getAverages(context), samples, target().isDouble() ? 1e-11 : 5e-6);
}

} // namespace DensityPlugin::Testing
