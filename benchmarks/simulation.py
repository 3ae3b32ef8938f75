"""What the Forces add to each step of DHFR in water."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import openmm
from harness import Bench, Row, measure, require_close
from openmm import app
from structures import Structure, make_integrator

import openmmdensity as od

#: Enough for OpenMM to reorder and wrap the molecules.
_SETTLING_STEPS = 300
#: A whole number of OpenMM's reorderings.
_STEPS_PER_ROUND = 500
_STEPS_AFTER_SWITCH = 100
_ROUNDS = 7
#: Equal Contexts differ in speed by about as much as idle Forces may cost, so that case takes several of each kind.
_REPLICAS = 2
_R0, _CUTOFF, _BIAS = 0.35, 0.9, "0.01*(rho-2)^2"
_BIAS_GROUP = 5


def _add_forces(bench: Bench, name: str, forces: Any) -> openmm.System:
    system = bench.structures.system(name)
    for force in forces:
        system.addForce(force)
    return system


def _settle(context: openmm.Context, structure: Structure) -> None:
    context.setPositions(structure.positions)
    context.applyConstraints(1e-5)
    context.setVelocitiesToTemperature(300, 1)
    context.getIntegrator().step(_SETTLING_STEPS)


def start_dynamics(bench: Bench, name: str, *forces: openmm.Force) -> openmm.Context:
    """A running simulation with these Forces added."""
    context = bench.context(_add_forces(bench, name, forces), make_integrator())
    _settle(context, bench.structures[name])
    return context


def _make_bias(particles: Any, sources: Any) -> od.DensityForce:
    force = od.DensityForce(od.Measure.coordination(_R0, cutoff=_CUTOFF), periodic=True)
    force.setParticles(np.flatnonzero(particles))
    force.setSources(np.flatnonzero(sources))
    force.setEnergyFunction(_BIAS)
    force.setForceGroup(_BIAS_GROUP)
    return force


def _make_small_biases(dhfr: Structure, count: int) -> list[od.DensityForce]:
    """Each is of the waters around one atom of the protein."""
    atoms = np.flatnonzero(dhfr.is_heavy & ~dhfr.is_water)[::300][:count]
    return [_make_bias(np.arange(len(dhfr.is_water)) == atom, dhfr.is_heavy & dhfr.is_water) for atom in atoms]


def _make_bias_in_openmm(particles: Any, sources: Any, nonbonded: openmm.NonbondedForce) -> openmm.CustomGBForce:
    force = openmm.CustomGBForce()
    force.addPerParticleParameter("particle")
    force.addPerParticleParameter("source")
    floor = 1 / (1 + (_CUTOFF / _R0) ** 6)
    term = f"particle1*source2*(1/(1+(r/{_R0})^6)-{floor})/{1 - floor}"
    force.addComputedValue("rho", term, force.ParticlePair)
    force.addEnergyTerm(f"particle*{_BIAS}", force.SingleParticle)
    for roles in zip(particles, sources, strict=True):
        force.addParticle([float(role) for role in roles])
    # OpenMM wants the same exclusions in all Forces. None is between a particle and a source.
    for exception in range(nonbonded.getNumExceptions()):
        force.addExclusion(*nonbonded.getExceptionParameters(exception)[:2])
    force.setNonbondedMethod(force.CutoffPeriodic)
    force.setCutoffDistance(_CUTOFF)
    force.setForceGroup(_BIAS_GROUP)
    return force


def _require_same_bias(ours: openmm.Context, theirs: openmm.Context) -> None:
    theirs.setState(ours.getState(positions=True, velocities=True))
    states = [context.getState(energy=True, groups={_BIAS_GROUP}) for context in (ours, theirs)]
    energies = [state.getPotentialEnergy()._value for state in states]
    require_close("CustomGBForce", *energies, 1e-4 * energies[0])


def time_steps(simulations: list[app.Simulation], rounds: int) -> Any:
    """The time of a step, for each round and simulation. They take turns, so that a drift affects all alike."""
    times = np.empty((rounds, len(simulations)))
    random = np.random.default_rng(0)
    for row in times:
        for index in random.permutation(len(simulations)):
            simulation = simulations[index]
            simulation.step(_STEPS_AFTER_SWITCH)
            start = time.perf_counter()
            simulation.step(_STEPS_PER_ROUND)
            row[index] = (time.perf_counter() - start) / _STEPS_PER_ROUND
    return times


def start_simulation(bench: Bench, *forces: openmm.Force) -> app.Simulation:
    """A running Simulation of DHFR with these Forces added."""
    topology, platform = bench.structures.pdb("DHFR").topology, openmm.Platform.getPlatformByName(bench.platform)
    system = _add_forces(bench, "DHFR", forces)
    simulation = app.Simulation(topology, system, make_integrator(), platform, bench.properties)
    _settle(simulation.context, bench.structures["DHFR"])
    return simulation


def _time_map_average(bench: Bench) -> Row:
    """Each frame is fitted on the host. Its map is made and added on the device."""
    dhfr = bench.structures["DHFR"]
    protein = dhfr.positions[~dhfr.is_water]
    average = od.MapAverage(od.Dielectric(dhfr.radii[~dhfr.is_water], analyzer=bench.analyzer), protein)
    seconds = measure(lambda: average.add(protein))
    note = f"{np.prod(average.grid.shape):.2g} points"
    return Row("Mean dielectric map of the DHFR protein, for each frame", seconds, note=note)


def run(bench: Bench) -> Iterator[Row]:
    """Idle Forces, running averages and biases, on a GPU."""
    if not bench.on_gpu:
        return
    dhfr = bench.structures["DHFR"]
    roles = dhfr.is_heavy & ~dhfr.is_water, dhfr.is_heavy & dhfr.is_water
    averaged = od.DensityForce()
    averaged.setParticles(np.flatnonzero(~dhfr.is_water))
    averaged.setAveragingInterval(1)
    plain, idle = [], []
    for _ in range(_REPLICAS):
        plain.append(start_simulation(bench))
        idle.append(start_simulation(bench, od.DensityForce(), od.NeighborListForce(0.5, True)))
    others = [start_simulation(bench, averaged), start_simulation(bench, _make_bias(*roles))]
    others += [start_simulation(bench, *_make_small_biases(dhfr, count)) for count in (1, 4)]
    if bench.has_peer("openmm"):
        (nonbonded,) = (force for force in plain[0].system.getForces() if isinstance(force, openmm.NonbondedForce))
        others.append(start_simulation(bench, _make_bias_in_openmm(*roles, nonbonded)))
        _require_same_bias(others[1].context, others[-1].context)

    medians = np.median(time_steps(plain + idle + others, _ROUNDS), axis=0)
    plain_steps, idle_steps, other_steps = np.split(medians, [_REPLICAS, 2 * _REPLICAS])
    step = plain_steps.mean()
    noise = np.sqrt((plain_steps.var(ddof=1) + idle_steps.var(ddof=1)) / _REPLICAS) / step
    peers = {"CustomGBForce": other_steps[-1] - step} if bench.has_peer("openmm") else {}
    note = f"standard error {noise:.1%}"
    yield Row("DHFR step, both Forces idle", idle_steps.mean() - step, 0.005 * step, step=step, note=note)
    yield Row("DHFR step, protein averaged at every step", other_steps[0] - step, 0.15 * step, step=step)
    yield Row("DHFR step, coordination bias", other_steps[1] - step, 0.11 * step, peers=peers, step=step)
    yield Row("DHFR step, a bias on one atom", other_steps[2] - step, 0.07 * step, step=step)
    yield Row("DHFR step, four biases on one atom each", other_steps[3] - step, 0.12 * step, step=step)
    yield _time_map_average(bench)
