#include "Simulation.h"
#include "openmm/HarmonicBondForce.h"
#include "openmm/LangevinMiddleIntegrator.h"
#include "openmm/NonbondedForce.h"
#include "openmm/Platform.h"
#include "openmm/VerletIntegrator.h"
#include <cmath>
#include <cstring>

namespace DensityPlugin::Testing {

using namespace OpenMM;

Simulation::Simulation(Scene initial)
    : scene(std::move(initial)), integrator(std::make_unique<VerletIntegrator>(0.002)) {
    for (int atom = 0; atom < scene.size(); atom++)
        system.addParticle(16);
    if (scene.box)
        system.setDefaultPeriodicBoxVectors((*scene.box)[0], (*scene.box)[1], (*scene.box)[2]);
}

std::unique_ptr<Simulation> Simulation::makeSolution() {
    constexpr double SPACING = 0.315, OH = 0.09572, HH = 0.15139;
    const Scene sites = makeLattice(SOLUTE_SIZE, SPACING);
    Random random(7);
    const Scene oxygens = sites.scattered(1, random);
    std::vector<Vec3> positions(sites.positions.begin(), sites.positions.begin() + SOLUTE_SIZE);
    const int numWaters = sites.size() - SOLUTE_SIZE;
    for (const int site : random.choose(numWaters, numWaters)) {
        const Vec3& oxygen = oxygens.positions[SOLUTE_SIZE + site];
        const double rise = std::sqrt(OH * OH - HH * HH / 4);
        positions.insert(positions.end(), {oxygen, oxygen + Vec3(HH / 2, rise, 0), oxygen + Vec3(-HH / 2, rise, 0)});
    }

    auto simulation = std::make_unique<Simulation>(makeScene(positions, sites.box));
    System& system = simulation->system;
    auto& nonbonded = simulation->add(new NonbondedForce());
    nonbonded.setNonbondedMethod(NonbondedForce::CutoffPeriodic);
    nonbonded.setCutoffDistance(0.6);
    auto& bonds = simulation->add(new HarmonicBondForce());
    for (int bead = 0; bead < SOLUTE_SIZE; bead++) {
        nonbonded.addParticle(0, 0.3, 0.5);
        if (bead > 0)
            bonds.addBond(bead - 1, bead, 0.3, 5000);
    }
    for (int oxygen = SOLUTE_SIZE; oxygen < system.getNumParticles(); oxygen += 3) {
        nonbonded.addParticle(-0.834, 0.315, 0.636);
        for (const int hydrogen : {oxygen + 1, oxygen + 2}) {
            system.setParticleMass(hydrogen, 2);
            nonbonded.addParticle(0.417, 1, 0);
        }
        for (const auto& [a, b] : {std::pair(0, 1), std::pair(0, 2), std::pair(1, 2)}) {
            system.addConstraint(oxygen + a, oxygen + b, a == 0 ? OH : HH);
            nonbonded.addException(oxygen + a, oxygen + b, 0, 1, 0);
        }
    }
    auto integrator = std::make_unique<LangevinMiddleIntegrator>(300, 20, 0.002);
    integrator->setRandomNumberSeed(1);
    simulation->integrator = std::move(integrator);
    return simulation;
}

void Simulation::addLennardJones() {
    auto& nonbonded = add(new NonbondedForce());
    nonbonded.setNonbondedMethod(scene.box ? NonbondedForce::CutoffPeriodic : NonbondedForce::NoCutoff);
    nonbonded.setCutoffDistance(0.3);
    for (int atom = 0; atom < scene.size(); atom++)
        nonbonded.addParticle(0, 0.13, 0.5);
}

DensityForce& Simulation::addDensity(const Scene& like, const Measure& measure) {
    auto& force = add(new DensityForce(measure));
    configure(force, like);
    force.setRadii(like.selection.radii);
    return force;
}

NeighborListForce& Simulation::addNeighbors(const Scene& like, double cutoff) {
    auto& force = add(new NeighborListForce(cutoff));
    configure(force, like);
    return force;
}

Context& Simulation::start(const Target& target) {
    context = std::make_unique<Context>(system, *integrator, Platform::getPlatformByName(target.platform),
                                        target.getProperties());
    context->setPositions(scene.positions);
    context->computeVirtualSites();
    Random random(3);
    std::vector<Vec3> velocities(scene.size());
    for (Vec3& velocity : velocities)
        velocity = random.vector(-0.6, 0.6);
    context->setVelocities(velocities);
    return *context;
}

Scene Simulation::update(Scene like) const {
    const State state = context->getState(State::Positions);
    like.positions = state.getPositions();
    if (like.box)
        state.getPeriodicBoxVectors((*like.box)[0], (*like.box)[1], (*like.box)[2]);
    return like;
}

double Simulation::getEnergy(int groups) const {
    return context->getState(State::Energy, false, groups).getPotentialEnergy();
}

std::vector<Vec3> Simulation::getForces(int groups) const {
    return context->getState(State::Forces, false, groups).getForces();
}

// A GPU platform's checkpoint has, just before the box, the atom in each slot and then four integers of cell offset
// for each slot. Reading them there spares the tests the CUDA and OpenCL headers.
AssertionResult Simulation::isReorderedAndWrapped() const {
    std::ostringstream stream;
    context->createCheckpoint(stream);
    const std::string checkpoint = stream.str();
    const Box box = *update(scene).box;
    const size_t end = checkpoint.find(std::string(reinterpret_cast<const char*>(box.data()), sizeof(box)));
    const int numSlots = (scene.size() + 31) / 32 * 32;
    std::vector<int> numbers(size_t{5} * numSlots);
    const size_t bytes = numbers.size() * sizeof(int);
    if (end == std::string::npos || end < bytes)
        return testing::AssertionFailure() << "the checkpoint has no box";
    std::memcpy(numbers.data(), checkpoint.data() + end - bytes, bytes);
    const std::vector<int> identity = countUp(0, scene.size());
    if (!std::is_permutation(identity.begin(), identity.end(), numbers.begin()))
        return testing::AssertionFailure() << "the checkpoint has another layout";
    if (std::equal(identity.begin(), identity.end(), numbers.begin()))
        return testing::AssertionFailure() << "no atom was reordered";
    if (std::all_of(numbers.begin() + numSlots, numbers.end(), [](int offset) { return offset == 0; }))
        return testing::AssertionFailure() << "no atom was wrapped";
    return testing::AssertionSuccess();
}

AssertionResult Simulation::stepUntilWrapped(const Target& target) const {
    constexpr int MOST_STEPS = 2000;
    if (!target.isGpu())
        return testing::AssertionSuccess();
    for (int count = 0; count < MOST_STEPS && !isReorderedAndWrapped(); count++)
        step(1);
    return isReorderedAndWrapped();
}

void configure(SelectionForce& force, const Scene& like) {
    force.setParticles(like.selection.particles);
    force.setSources(like.selection.sources);
    force.setGroups(like.selection.groups);
    force.setUsesPeriodicBoundaryConditions(like.box.has_value());
}

} // namespace DensityPlugin::Testing
