// The two Forces as observers of a live Context.

#include "openmm/MonteCarloBarostat.h"
#include "support/Simulation.h"
#include <cmath>
#include <set>
#include <sstream>
#include <thread>

namespace DensityPlugin::Testing {

using namespace OpenMM;

namespace {

/** The solute and every third water are particles, in random order; the oxygens of every other water are sources. */
Scene selectSomeWaters(Scene scene) {
    std::vector<int> particles = countUp(0, SOLUTE_SIZE), groups(SOLUTE_SIZE, -1);
    for (int atom = SOLUTE_SIZE; atom < scene.size(); atom++) {
        groups.push_back((atom - SOLUTE_SIZE) / 3);
        if (groups.back() % 3 == 0)
            particles.push_back(atom);
    }
    const auto count = static_cast<int>(particles.size());
    scene.selection.particles.emplace();
    for (const int k : Random(1).choose(count, count))
        scene.selection.particles->push_back(particles[k]);
    scene.selection.sources = countUp(SOLUTE_SIZE, scene.size(), 6);
    scene.selection.groups = groups;
    return scene;
}

std::vector<double> listDistances(const Scene& scene) {
    std::vector<double> distances;
    const std::vector<int> particles = scene.getParticles();
    for (auto i = particles.begin(); i != particles.end(); ++i)
        for (const double r : bruteDistances(scene, scene.positions[*i], {i + 1, particles.end()}))
            distances.push_back(r);
    return distances;
}

} // namespace

TEST_P(OnPlatform, ForcesAreAccurateInARunningSolution) {
    if (isQuickRunOnPocl())
        GTEST_SKIP() << "needs --full on PoCL";
    const auto simulation = Simulation::makeSolution();
    simulation->add(new MonteCarloBarostat(1, 300, 5)).setRandomNumberSeed(1);
    const Scene all = simulation->scene, some = selectSomeWaters(all);
    Scene twoWaters = all.withoutBox();
    twoWaters.selection.particles = countUp(SOLUTE_SIZE + 30, SOLUTE_SIZE + 36);
    const std::vector<std::pair<Scene, Definition>> cases = {{all.withoutBox(), Define::distanceProduct()},
                                                             {all, Define::distanceProduct()},
                                                             {some.withoutBox(), Define::distanceProduct()},
                                                             {some, Define::distanceSum()},
                                                             {some, Define::shortRanged()[0]},
                                                             {some, Define::gaussian()},
                                                             {twoWaters, Define::distanceSum()}};
    std::vector<DensityForce*> densities;
    densities.reserve(cases.size());
    for (const auto& [scene, definition] : cases)
        densities.push_back(&simulation->addDensity(scene, definition.measure));
    NeighborListForce& periodicList = simulation->addNeighbors(some, 0.5);
    NeighborListForce& openList = simulation->addNeighbors(all.withoutBox(), 0.5);
    openList.setHalf(true);
    Context& context = simulation->start(target());

    for (const int steps : {0, 4, 1, 1, 200}) {
        SCOPED_TRACE("after " + std::to_string(steps) + " more steps");
        simulation->step(steps);
        if (steps == 200) {
            ASSERT_TRUE(simulation->stepUntilWrapped(target()));
        }
        for (size_t k = 0; k < cases.size(); k++) {
            const std::vector<double> values = densities[k]->getValues(context);
            EXPECT_TRUE(isDensity(values, target(), simulation->update(cases[k].first), cases[k].second));
            EXPECT_TRUE(haveSameBits(densities[k]->getValues(context), values));
        }
        const Scene now = simulation->update(some);
        EXPECT_TRUE(isNeighborList(periodicList.getNeighbors(context, ALL_FIELDS), target(), now, 0.5));
        EXPECT_TRUE(isNeighborList(openList.getNeighbors(context, ALL_FIELDS), target(),
                                   simulation->update(all.withoutBox()), 0.5, true));
        const std::vector<Vec3> points = {Vec3(0.4, 0.5, 0.6), Vec3(-2, 3, 1)};
        EXPECT_TRUE(isDensityAt(densities[5]->getValuesAt(context, points), target(), now, cases[5].second, points));
        EXPECT_TRUE(isDensityAt(densities[0]->getValuesAt(context, points), target(),
                                simulation->update(cases[0].first), cases[0].second, points));
    }
    const Scene now = simulation->update(some);
    EXPECT_NE((*now.box)[0][0], (*all.box)[0][0]);

    std::vector<double> numbers;
    periodicList.getDistances(context, {}, VectorResults().bind("distances", numbers));
    EXPECT_TRUE(areClose(numbers, listDistances(now), target().getRelativeBound()));
    densities[2]->getDistances(context, {}, VectorResults().bind("distances", numbers));
    EXPECT_TRUE(areClose(numbers, listDistances(now.withoutBox()), target().getRelativeBound()));
    densities[5]->getValuesOnGrid(context, {Vec3(0.1, 0.2, 0.3), Vec3(1, 1, 0.5), {1, 1, 3}},
                                  VectorResults().bind("values", numbers));
    EXPECT_TRUE(isDensityAt(numbers, target(), now, cases[5].second,
                            {Vec3(0.1, 0.2, 0.3), Vec3(0.1, 0.2, 0.8), Vec3(0.1, 0.2, 1.3)}));
    std::vector<uint8_t> live, saved;
    periodicList.getFingerprint(context, {}, VectorResults().bind("fingerprints", live));
    analyzer().fingerprints(now.getFrames(), now.selection, {}, VectorResults().bind("fingerprints", saved));
    EXPECT_EQ(live, saved);

    // Setting positions changes the cell offsets without any notice to the Forces.
    Random random(2);
    Scene moved = simulation->update(all);
    for (int oxygen = SOLUTE_SIZE; oxygen < moved.size(); oxygen += 3) {
        const Vec3 shift = (*moved.box)[random.integer(0, 2)] * random.integer(-1, 1);
        for (int k = 0; k < 3; k++)
            moved.positions[oxygen + k] += shift;
    }
    context.setPositions(moved.positions);
    EXPECT_TRUE(
        isDensity(densities[0]->getValues(context), target(), simulation->update(all.withoutBox()), cases[0].second));
}

TEST_P(OnPlatform, ForcesFollowABoxThatChangesAtEveryStep) {
    if (isQuickRunOnPocl())
        GTEST_SKIP() << "needs --full on PoCL";
    Simulation simulation(makeLiquid(100, 2, Shape::skewed()));
    simulation.addLennardJones();
    simulation.add(new MonteCarloBarostat(3000, 300, 1)).setRandomNumberSeed(2);
    const DensityForce& density = simulation.addDensity(simulation.scene, Measure::distanceProduct());
    const NeighborListForce& pairs = simulation.addNeighbors(simulation.scene, 0.6);
    Context& context = simulation.start(target());
    std::set<double> widths;
    for (int step = 0; step < 15; step++) {
        simulation.step(1);
        const Scene now = simulation.update(simulation.scene);
        widths.insert((*now.box)[0][0]);
        ASSERT_TRUE(isDensity(density.getValues(context), target(), now, Define::distanceProduct()));
        ASSERT_TRUE(isNeighborList(pairs.getNeighbors(context, ALL_FIELDS), target(), now, 0.6));
    }
    EXPECT_GT(widths.size(), 3U);
}

TEST_P(OnPlatform, ForcesOfThousandsOfAtomsFarFromTheOrigin) {
    const Scene scene = makeLiquid(target().isReference() ? 300 : 4200, 3).translated(Vec3(1000, 0, -1000));
    Simulation simulation(scene);
    const DensityForce& product = simulation.addDensity(scene.withoutBox(), Measure::distanceProduct());
    const DensityForce& contacts = simulation.addDensity(scene, Define::shortRanged()[0].measure);
    const NeighborListForce& pairs = simulation.addNeighbors(scene, 0.4);
    Context& context = simulation.start(target());
    const Scene now = simulation.update(scene);
    EXPECT_TRUE(isDensity(product.getValues(context), target(), now.withoutBox(), Define::distanceProduct()));
    EXPECT_TRUE(isDensity(contacts.getValues(context), target(), now, Define::shortRanged()[0]));
    EXPECT_TRUE(isNeighborList(pairs.getNeighbors(context, ALL_FIELDS), target(), now, 0.4));
    EXPECT_EQ(simulation.getEnergy(), 0);
    EXPECT_EQ(findLargest(flatten(simulation.getForces())), 0);
}

TEST_P(OnPlatform, ForcesUndoAWrappingOfHundredsOfBoxes) {
    Simulation simulation(makeLiquid(100, 2));
    simulation.addLennardJones();
    const Scene open = simulation.scene.withoutBox();
    const DensityForce& density = simulation.addDensity(open, Measure::distanceSum());
    Context& context = simulation.start(target());
    Random random(4);
    for (const int boxes : {100, 300, 2}) {
        context.setPositions(simulation.scene.scattered(boxes, random).positions);
        ASSERT_TRUE(simulation.stepUntilWrapped(target()));
        for (int query = 0; query < 3; query++)
            EXPECT_TRUE(
                isDensity(density.getValues(context), target(), simulation.update(open), Define::distanceSum()));
    }
}

TEST_P(OnPlatform, ForcesNoticeEveryChangeOfTheWrapping) {
    Simulation simulation(makeLiquid(100, 2));
    simulation.addLennardJones();
    simulation.add(new MonteCarloBarostat(3000, 300, 3)).setRandomNumberSeed(2);
    Scene open = simulation.scene.withoutBox();
    open.selection.particles = countUp(20, 60);
    const DensityForce& density = simulation.addDensity(open, Measure::distanceSum());
    Context& context = simulation.start(target());
    Random random(5);
    std::vector<std::string> checkpoints;
    for (int turn = 0; turn < 40; turn++) {
        const int change = turn % 10 == 0 ? 0 : random.integer(1, 4);
        const Scene now = simulation.update(simulation.scene);
        if (change == 0) {
            context.setPositions(now.scattered(2, random).positions);
            simulation.step(260);
            std::ostringstream saved;
            context.createCheckpoint(saved);
            checkpoints.push_back(saved.str());
        } else if (change == 1) {
            context.setPositions(now.scattered(1, random).positions);
        } else if (change == 2) {
            context.setPeriodicBoxVectors((*now.box)[0], (*now.box)[1], (*now.box)[2]);
        } else if (change == 3) {
            std::istringstream saved(checkpoints[random.integer(0, turn / 10)]);
            context.loadCheckpoint(saved);
        } else {
            simulation.step(random.integer(1, 7));
        }
        ASSERT_TRUE(isDensity(density.getValues(context), target(), simulation.update(open), Define::distanceSum()))
            << "turn " << turn << ", change " << change;
    }
}

TEST_P(OnPlatform, ForcesStartValuesThatOutliveStepsAndTheContext) {
    const auto simulation = Simulation::makeSolution();
    const DensityForce& density = simulation->addDensity(simulation->scene.withoutBox(), Measure::distanceProduct());
    Context& context = simulation->start(target());
    std::vector<Vec3> broken = simulation->scene.positions;
    broken[7][1] = std::nan("");
    context.setPositions(broken);
    EXPECT_ERROR(density.startValues(context).get(), "particle 7");
    context.setPositions(simulation->scene.positions);

    std::vector<std::vector<double>> expected;
    std::vector<std::shared_future<std::vector<double>>> started;
    for (int round = 0; round < 8; round++) {
        expected.push_back(density.getValues(context));
        started.push_back(density.startValues(context));
        std::thread other([&] {
            if (round % 2 == 0)
                started.back().wait();
        });
        simulation->step(3);
        other.join();
    }
    simulation->context.reset();
    for (size_t round = 0; round < started.size(); round++)
        EXPECT_TRUE(haveSameBits(started[round].get(), expected[round]));
}

TEST_P(OnPlatform, ForcesLeaveTheTrajectoryAlone) {
    if (target().platform == "CPU")
        GTEST_SKIP() << "OpenMM's own CPU kernels do not repeat bit for bit";
    const Scene scene = makeLiquid(60, 4);
    Simulation plain(scene), observed(scene);
    plain.addLennardJones();
    observed.addLennardJones();
    DensityForce& density = observed.addDensity(scene, Measure::distanceProduct());
    density.setAveragingInterval(3);
    const NeighborListForce& pairs = observed.addNeighbors(scene, 0.4);
    plain.start(target());
    Context& context = observed.start(target());
    plain.step(50);
    for (int k = 0; k < 10; k++) {
        observed.step(5);
        density.getValues(context);
        pairs.getNeighbors(context);
    }
    EXPECT_TRUE(haveSameBits(flatten(observed.update(scene).positions), flatten(plain.update(scene).positions)));
}

TEST_P(OnPlatform, ForcesChangeOnlyOnUpdateAndSurviveRestarts) {
    if (isQuickRunOnPocl())
        GTEST_SKIP() << "needs --full on PoCL";
    Simulation simulation(makeLiquid(90, 5, Shape::triclinic()));
    simulation.addLennardJones();
    const Scene before = simulation.scene.withoutBox();
    DensityForce& density = simulation.addDensity(before, Measure::distanceProduct());
    NeighborListForce& pairs = simulation.addNeighbors(before, 0.3);
    Context& context = simulation.start(target());
    const auto expectSettings = [&](const Scene& like, const Definition& definition, double cutoff, bool half) {
        const Scene now = simulation.update(like);
        EXPECT_TRUE(isDensity(density.getValues(context), target(), now, definition));
        EXPECT_TRUE(isNeighborList(pairs.getNeighbors(context, ALL_FIELDS), target(), now, cutoff, half));
    };

    Scene after = simulation.scene.grouped(4);
    after.selection.particles = Random(5).choose(40, 90);
    after.selection.sources = countUp(10, 90);
    after.selection.radii->assign(90, 0.15);
    configure(density, after);
    density.setMeasure(Measure::gaussian());
    density.setRadii(after.selection.radii);
    configure(pairs, after);
    pairs.setCutoff(0.7);
    pairs.setHalf(true);
    expectSettings(before, Define::distanceProduct(), 0.3, false);
    density.updateParametersInContext(context);
    pairs.updateParametersInContext(context);
    expectSettings(after, Define::gaussian(), 0.7, true);

    density.setParticles(std::vector<int>{90});
    EXPECT_ERROR(density.updateParametersInContext(context), "particles", "90");
    configure(density, after);
    expectSettings(after, Define::gaussian(), 0.7, true);

    simulation.step(5);
    std::stringstream checkpoint;
    context.createCheckpoint(checkpoint);
    const std::vector<double> saved = density.getValues(context);
    simulation.step(20);
    EXPECT_FALSE(haveSameBits(density.getValues(context), saved));
    context.loadCheckpoint(checkpoint);
    EXPECT_TRUE(haveSameBits(density.getValues(context), saved));
    context.reinitialize(true);
    EXPECT_TRUE(haveSameBits(density.getValues(context), saved));
    expectSettings(after, Define::gaussian(), 0.7, true);
}

TEST_P(OnPlatform, ForcesRefuseBadStatesAndGoOnWorking) {
    const Scene scene = makeLiquid(50, 6);
    Simulation simulation(scene);
    const DensityForce& density = simulation.addDensity(scene, Measure::distanceProduct());
    NeighborListForce& pairs = simulation.addNeighbors(scene, 0.4);
    Context& context = simulation.start(target());
    context.reinitialize();
    EXPECT_ERROR(density.getValues(context), "positions");
    EXPECT_ERROR(pairs.getNeighbors(context), "positions");
    EXPECT_ERROR(DensityForce().getValues(context), "not present in the Context");

    for (const double bad : {std::nan(""), HUGE_VAL}) {
        std::vector<Vec3> positions = scene.positions;
        positions[37][1] = bad;
        context.setPositions(positions);
        EXPECT_ERROR(density.getValues(context), "particle 37");
        EXPECT_ERROR(pairs.getNeighbors(context), "particle 37");
    }
    context.setPositions(scene.positions);
    pairs.setCutoff(1e4);
    pairs.updateParametersInContext(context);
    EXPECT_ERROR(pairs.getNeighbors(context), "cutoff", "limit");
    std::vector<double> values;
    EXPECT_ERROR(density.getValuesOnGrid(context, {Vec3(), Vec3(1, 1, 1), {9999, 9999, 9999}},
                                         VectorResults().bind("values", values)),
                 "limit");
    pairs.setCutoff(0.4);
    pairs.updateParametersInContext(context);
    const Scene now = simulation.update(scene);
    EXPECT_TRUE(isDensity(density.getValues(context), target(), now, Define::distanceProduct()));
    EXPECT_TRUE(isNeighborList(pairs.getNeighbors(context, ALL_FIELDS), target(), now, 0.4));
}

} // namespace DensityPlugin::Testing
