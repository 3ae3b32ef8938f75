"""Forces inside a CustomCVForce, an ATMForce or Metadynamics."""

import copy

import numpy as np
import openmm
import pytest
from coresamples import get_positions, on_each_platform, on_reference, on_targets
from openmm import app
from scipy.spatial.distance import cdist

import openmmdensity as od

EDGE = 3.0
CLUSTER = [0, 1, 2, 5]
# The cluster straddles two faces of the box, and atom 5 is several boxes away. The atoms are alike, so GPUs swap them.
POSITIONS = np.array([[2.8, 1, 1], [3.2, 1, 1], [2.9, 1.4, -0.1], [1, 2, 2], [0.2, 0.1, 0.3], [-6.5, 1, 4]])


def summed_distances(context, atoms=CLUSTER, displacement=0):
    x = (get_positions(context) + displacement)[atoms]
    return cdist(x, x).sum(axis=1)


def ideal_gas():
    force = openmm.NonbondedForce()
    force.setNonbondedMethod(force.CutoffPeriodic)
    for _ in POSITIONS:
        force.addParticle(0, 0.3, 0)
    return force


def periodic_system(*forces):
    system = openmm.System()
    system.setDefaultPeriodicBoxVectors(*(EDGE * np.eye(3)))
    for _ in POSITIONS:
        system.addParticle(1e4)
    for force in (ideal_gas(), *forces):
        system.addForce(force)
    return system


def make_variable():
    force = od.DensityForce(od.Measure.distanceSum())
    force.setParticles(CLUSTER)
    force.setEnergyFunction("rho")
    return force


def in_variables(*forces, energy="v0"):
    holder = openmm.CustomCVForce(energy)
    for index, force in enumerate(forces):
        holder.addCollectiveVariable(f"v{index}", force)
    return holder


def in_transfer(*forces, displacement=None):
    holder = openmm.ATMForce("u1")
    for shift in np.zeros_like(POSITIONS) if displacement is None else displacement:
        holder.addParticle(openmm.Vec3(*shift))
    for force in forces:
        holder.addForce(force)
    return holder


def run(target, system, steps=2):
    context = target.context(system)
    context.setPositions(POSITIONS)
    context.getIntegrator().step(steps)
    return context


def assert_energy_and_forces(context, atoms=CLUSTER, displacement=0):
    state = context.getState(energy=True, forces=True)
    expected = summed_distances(context, atoms, displacement).sum()
    assert state.getPotentialEnergy()._value == pytest.approx(expected, rel=1e-5)
    x = (get_positions(context) + displacement)[atoms]
    directions = (x[None] - x[:, None]) / (cdist(x, x) + np.eye(len(x)))[..., None]
    np.testing.assert_allclose(state.getForces(asNumpy=True)._value[atoms], 2 * directions.sum(axis=1), atol=1e-4)


@on_each_platform
def test_a_variable_is_right_after_reinitializing_and_after_a_checkpoint_of_the_unbiased_run(target):
    system = periodic_system()
    context = run(target, system)
    checkpoint = context.createCheckpoint()
    holder = in_variables(make_variable())
    system.addForce(holder)
    context.reinitialize(preserveState=True)
    assert_energy_and_forces(context)
    context.setVelocities(np.random.default_rng(0).normal(0, 5, POSITIONS.shape))
    context.getIntegrator().step(245)
    for _ in range(10):  # A GPU wraps and swaps the atoms at the end of one of these steps.
        before = summed_distances(context).sum()
        context.getIntegrator().step(1)
        inner = holder.getInnerContext(context).getState(energy=True)  # It has the positions from before the step.
        assert inner.getPotentialEnergy()._value == pytest.approx(before, rel=1e-5)
        assert_energy_and_forces(context)
    context.loadCheckpoint(checkpoint)
    assert holder.getCollectiveVariableValues(context)[0] == pytest.approx(summed_distances(context).sum(), rel=1e-5)


@on_each_platform
def test_a_bias_in_an_atm_force_sees_the_displaced_whole_cluster(target):
    displacement = np.zeros_like(POSITIONS)
    displacement[1] = 2, 0.5, 0
    bias = make_variable()
    # With a cutoff inside as well, the inner Contexts wrap and swap the atoms in a way of their own.
    context = run(target, periodic_system(in_transfer(ideal_gas(), bias, displacement=displacement)))
    assert_energy_and_forces(context, displacement=displacement)
    np.testing.assert_allclose(bias.getValues(context), summed_distances(context), rtol=1e-5)

    bias.setParticles([0, 1])
    with pytest.raises(openmm.OpenMMException, match=r"inside an ATMForce.*reinitialize"):
        bias.updateParametersInContext(context)
    assert len(bias.getValues(context)) == len(CLUSTER)
    assert_energy_and_forces(context, displacement=displacement)


@on_targets(("Reference", None), ("CUDA", "mixed"), ("OpenCL", "mixed"))
def test_a_variable_inside_a_variable_is_queried_averaged_and_updated(target):
    variable = make_variable()
    variable.setAveragingInterval(1)
    context = run(target, periodic_system(in_variables(ideal_gas(), in_variables(variable), energy="v0+v1")), steps=0)
    samples = []
    for _ in range(3):
        context.getIntegrator().step(1)
        samples.append(summed_distances(context))
    assert_energy_and_forces(context)
    np.testing.assert_allclose(variable.getValues(context), samples[-1], rtol=1e-5)
    assert variable.getAverages(context).count == 3
    np.testing.assert_allclose(variable.getAverages(context).mean, np.mean(samples, axis=0), rtol=1e-5)

    everything = list(range(len(POSITIONS)))
    variable.setParticles(everything)
    variable.updateParametersInContext(context)
    assert_energy_and_forces(context, everything)
    assert len(variable.getValues(context)) == len(everything)


@on_each_platform
@pytest.mark.parametrize("is_nested", [False, True])
def test_a_refused_update_changes_nothing(target, is_nested):
    force = make_variable()
    force.addPerParticleParameter("unused", np.zeros(len(POSITIONS)))
    force.setAveragingInterval(1)
    context = run(target, periodic_system(in_variables(force) if is_nested else force))
    for spoil, mend, message in [
        (lambda: force.setEnergyFunction("2*rho"), lambda: force.setEnergyFunction("rho"), "reinitialize"),
        (lambda: force.setSources([9]), lambda: force.setSources(None), "index 9"),
        (lambda: force.setGroups([1]), lambda: force.setGroups(None), "groups must have one value"),
        (lambda: force.setPerParticleParameterValues(0, [1.0]), lambda: None, "'unused' must have one value"),
    ]:
        force.setParticles([3, 4])
        force.setUsesPeriodicBoundaryConditions(True)
        force.setAveragingInterval(0)
        spoil()
        with pytest.raises(openmm.OpenMMException, match=message):
            force.updateParametersInContext(context)
        mend()
        assert_energy_and_forces(context)
        np.testing.assert_allclose(force.getValues(context), summed_distances(context), rtol=1e-5)
        assert force.getAverages(context).count == 2


@on_each_platform
def test_an_integrator_with_the_step_of_an_inner_context_is_not_special(target):
    force = make_variable()
    context = target.context(periodic_system(force), openmm.VerletIntegrator(1.0))
    context.setPositions(POSITIONS)
    force.setParticles([0, 1, 2, 3])
    force.updateParametersInContext(context)
    assert_energy_and_forces(context, [0, 1, 2, 3])


def test_reporters_and_validate_find_the_variable_of_metadynamics(tmp_path, monkeypatch):
    monkeypatch.setattr("openmmdensity.forces.validation.try_platforms", lambda wanted: [])
    force, system = make_variable(), periodic_system()
    metadynamics = app.Metadynamics(system, [app.BiasVariable(force, 0, 100, 2)], 300, 5, 1, 5)
    integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.002)
    simulation = app.Simulation(app.Topology(), system, integrator, openmm.Platform.getPlatformByName("CPU"))
    simulation.context.setPositions(POSITIONS)
    with od.DensityReporter(tmp_path / "variable.h5", 5, force) as reporter:
        simulation.reporters.append(reporter)
        metadynamics.step(simulation, 10)
    written = od.load(tmp_path / "variable.h5")
    assert written.steps.tolist() == [5, 10]
    np.testing.assert_allclose(written[-1], summed_distances(simulation.context), rtol=1e-5)
    assert written[-1].sum() == pytest.approx(metadynamics.getCollectiveVariables(simulation)[0], rel=1e-6)
    assert [check.passed for check in od.validate(simulation.context, force)] == [True]


@on_reference
def test_a_force_that_the_context_lacks_gets_the_remedy(target):
    force = make_variable()
    system = periodic_system(in_variables(ideal_gas(), force))
    context = run(target, copy.deepcopy(system))
    remedy = "DensityForce.cast(context.getSystem().getForce(1).getCollectiveVariable(1))"
    with pytest.raises(openmm.OpenMMException, match="If the System was copied") as refusal:
        force.getValues(context)
    assert remedy in str(refusal.value)
    found = od.DensityForce.cast(context.getSystem().getForce(1).getCollectiveVariable(1))
    np.testing.assert_allclose(found.getValues(context), summed_distances(context))

    late = od.NeighborListForce(0.5, periodic=True)
    with pytest.raises(openmm.OpenMMException, match="add it to the System before making the Context"):
        late.getNeighbors(context)
    context.getSystem().addForce(late)
    with pytest.raises(openmm.OpenMMException, match=r"made before it was added.*reinitialize"):
        late.getNeighbors(context)
