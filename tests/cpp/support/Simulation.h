#pragma once

#include "Checks.h"
#include "openmm/Integrator.h"
#include "openmm/System.h"

namespace DensityPlugin::Testing {

/** A System for a Scene, and once started, its Context. */
class Simulation {
public:
    /** Atoms of equal mass that feel no forces yet, under a Verlet integrator. */
    explicit Simulation(Scene scene);

    /** 120 rigid waters after a chain of five beads, with a cutoff. Molecules lie in and around the box. */
    static std::unique_ptr<Simulation> makeSolution();
    /** Gives the atoms a soft Lennard-Jones interaction, which has a cutoff if the Scene has a box. */
    void addLennardJones();

    /** The System takes the Force. */
    template <class Force>
    Force& add(Force* force) {
        system.addForce(force);
        return *force;
    }
    /** Forces with the selection and the periodicity of a Scene. */
    DensityForce& addDensity(const Scene& like, const Measure& measure);
    NeighborListForce& addNeighbors(const Scene& like, double cutoff);

    /** Creates the Context, with the Scene's positions and seeded velocities. */
    OpenMM::Context& start(const Target& target);
    void step(int steps) const { integrator->step(steps); }
    /** A Scene with the Context's current positions, and its box if the Scene has one. */
    Scene update(Scene like) const;
    double getEnergy(int groups = -1) const;
    std::vector<Vec3> getForces(int groups = -1) const;
    /** Whether a GPU platform now holds atoms in another order, and some of them in another periodic cell. */
    AssertionResult isReorderedAndWrapped() const;
    /** Runs a GPU platform until that holds. OpenMM wraps every 250 steps, and a barostat's move undoes it. */
    AssertionResult stepUntilWrapped(const Target& target) const;

    Scene scene;
    OpenMM::System system;
    std::unique_ptr<OpenMM::Integrator> integrator;
    std::unique_ptr<OpenMM::Context> context;
};

/** The number of the solution's atoms that come before its waters. */
constexpr int SOLUTE_SIZE = 5;

/** Gives a Force the selection and the periodicity of a Scene. */
void configure(SelectionForce& force, const Scene& like);

} // namespace DensityPlugin::Testing
