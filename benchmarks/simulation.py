"""What the Forces add to each step of DHFR in water."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import openmm
from harness import Bench, Row, require_close
from openmm import app
from structures import Structure, make_integrator

import openmmdensity as od

#: Enough for OpenMM to reorder and wrap the molecules.
_SETTLING_STEPS = 300
#: A whole number of reports and of OpenMM's reorderings.
_STEPS_PER_ROUND = 500
_ROUNDS = 21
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


def _time_steps(simulations: dict[str, app.Simulation]) -> dict[str, list[float]]:
    """The simulations take turns, so that a drift in the machine's speed affects all alike."""
    times: dict[str, list[float]] = {name: [] for name in simulations}
    for _ in range(_ROUNDS):
        for name, simulation in simulations.items():
            start = time.perf_counter()
            simulation.step(_STEPS_PER_ROUND)
            simulation.context.getState(velocities=True)  # Waits for the device.
            times[name].append((time.perf_counter() - start) / _STEPS_PER_ROUND)
    return times


def run(bench: Bench) -> Iterator[Row]:
    """Idle Forces, a reporter, running averages and a bias, on a GPU."""
    if not bench.on_gpu:
        return
    dhfr = bench.structures["DHFR"]
    roles = dhfr.is_heavy & ~dhfr.is_water, dhfr.is_heavy & dhfr.is_water
    reported, averaged = od.DensityForce(), od.DensityForce()
    averaged.setParticles(np.flatnonzero(~dhfr.is_water))
    averaged.setAveragingInterval(1)
    cases = {
        "plain": [],
        "idle": [od.DensityForce(), od.NeighborListForce(0.5, True)],
        "reported": [reported],
        "averaged": [averaged],
        "biased": [_make_bias(*roles)],
    }
    if bench.has_peer("openmm"):
        system = bench.structures.system("DHFR")
        (nonbonded,) = (force for force in system.getForces() if isinstance(force, openmm.NonbondedForce))
        cases["CustomGBForce"] = [_make_bias_in_openmm(*roles, nonbonded)]

    topology, platform = bench.structures.pdb("DHFR").topology, openmm.Platform.getPlatformByName(bench.platform)
    simulations = {}
    for name, forces in cases.items():
        system = _add_forces(bench, "DHFR", forces)
        simulations[name] = app.Simulation(topology, system, make_integrator(), platform, bench.properties)
        _settle(simulations[name].context, dhfr)
    if "CustomGBForce" in cases:
        _require_same_bias(simulations["biased"].context, simulations["CustomGBForce"].context)
    with tempfile.TemporaryDirectory() as folder, od.DensityReporter(f"{folder}/density.h5", 100, reported) as reporter:
        simulations["reported"].reporters.append(reporter)
        times = _time_steps(simulations)

    step = statistics.median(times["plain"])
    extra = {name: float(np.median(np.subtract(rounds, times["plain"]))) for name, rounds in times.items()}
    peers = {name: extra[name] for name in extra if name == "CustomGBForce"}
    yield Row("DHFR step, both Forces idle", extra["idle"], 0.005 * step, step=step)
    yield Row("DHFR step, all atoms to HDF5 every 100 steps", extra["reported"], 0.02 * step, step=step)
    yield Row("DHFR step, protein averaged at every step", extra["averaged"], 0.15 * step, step=step)
    yield Row("DHFR step, coordination bias", extra["biased"], 0.2 * step, peers=peers, step=step)
