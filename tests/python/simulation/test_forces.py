"""The Forces as OpenMM objects: copies, casts, averages, and OpenMM's Python-only tools."""

import copy
import pickle

import numpy as np
import openmm
import pytest
from coresamples import (
    assert_log_products,
    close_pairs,
    get_positions,
    liquid,
    log_products,
    make_system,
    on_each_platform,
    on_reference,
    start,
)
from openmm import app, unit

import openmmdensity as od

POSITIONS, BOX = liquid(30)
COPIERS = {
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda thing: pickle.loads(pickle.dumps(thing)),
}


def tethers(positions, stiffness=2000):
    force = openmm.CustomExternalForce(f"{stiffness}*((x-a)^2+(y-b)^2+(z-c)^2)")
    for name in "abc":
        force.addPerParticleParameter(name)
    for atom, position in enumerate(positions):
        force.addParticle(atom, position)
    return force


@on_reference
@pytest.mark.parametrize("copier", COPIERS.values(), ids=COPIERS)
def test_a_copy_is_typed_complete_and_independent(target, copier):
    density, pairs = od.DensityForce(od.Measure.distanceProduct()), od.NeighborListForce(0.4)
    density.setParticles(range(20))
    density.setName("crowding")
    density.setForceGroup(4)
    density.setEnergyFunction("k*rho")
    density.addGlobalParameter("k", 2.5)
    pairs.setHalf(True)
    system = make_system(30, density, pairs)
    density_copy, pairs_copy = copier(density), copier(pairs)
    density.setParticles([0])
    del system

    assert (type(density_copy), type(pairs_copy)) == (od.DensityForce, od.NeighborListForce)
    assert (density_copy.getName(), density_copy.getForceGroup()) == ("crowding", 4)
    context = start(target, POSITIONS, density_copy, pairs_copy)
    assert_log_products(density_copy.getValues(context), POSITIONS[:20], target)
    energy = context.getState(energy=True).getPotentialEnergy().value_in_unit(unit.kilojoule_per_mole)
    assert energy == pytest.approx(2.5 * log_products(POSITIONS[:20]).sum())
    assert 2 * len(pairs_copy.getNeighbors(context)) == len(close_pairs(POSITIONS, 0.4))


@on_reference
@pytest.mark.parametrize("copier", COPIERS.values(), ids=COPIERS)
def test_the_forces_of_a_copied_system_can_be_cast(target, copier):
    system = copier(make_system(30, openmm.CMMotionRemover(), od.DensityForce(), od.NeighborListForce(0.4)))
    assert [od.DensityForce.isinstance(force) for force in system.getForces()] == [False, True, False]
    assert [od.NeighborListForce.isinstance(force) for force in system.getForces()] == [False, False, True]
    with pytest.raises(openmm.OpenMMException, match="DensityForce"):
        od.DensityForce.cast(system.getForce(2))
    od.DensityForce.cast(system.getForce(1)).setParticles(range(10))
    context = target.context(system)
    context.setPositions(POSITIONS)
    assert_log_products(od.DensityForce.cast(system.getForce(1)).getValues(context), POSITIONS[:10], target)
    found = od.NeighborListForce.cast(system.getForce(2)).getNeighbors(context)
    np.testing.assert_array_equal(found.pairs(), close_pairs(POSITIONS, 0.4))


@on_reference
def test_a_deserialized_force_can_be_cast_and_added(target):
    force = od.DensityForce.cast(openmm.XmlSerializer.deserialize(openmm.XmlSerializer.serialize(od.DensityForce())))
    context = start(target, POSITIONS, force)
    assert_log_products(force.getValues(context), POSITIONS, target)


def test_settings_are_read_back():
    force = od.DensityForce(periodic=True)
    assert (force.getParticles(), force.getSources(), force.getGroups(), force.getRadii()) == (None,) * 4
    assert force.usesPeriodicBoundaryConditions()
    force.setParticles([2, 0])
    force.setSources([])
    force.setGroups([5, -5, 5])
    force.setRadii([1, 2, 3] * unit.angstrom)
    force.setMovingAverageWeights(0.25)
    force.getParticles()[0] = 1
    assert force.getParticles().tolist() == [2, 0]
    assert force.getSources().tolist() == []
    assert force.getGroups().tolist() == [5, -5, 5]
    assert force.getRadii().tolist() == [0.1, 0.2, 0.3]
    assert force.getMovingAverageWeights() == (0.25, 0.75)
    force.setParticles(None)
    assert force.getParticles() is None


@on_reference
def test_a_query_needs_the_context_of_the_force(target):
    force = od.DensityForce()
    context = start(target, POSITIONS, force)
    with pytest.raises(openmm.OpenMMException, match="not present in the Context"):
        od.DensityForce().getValues(context)
    for wrong in (None, context.getSystem(), POSITIONS):
        with pytest.raises((TypeError, ValueError), match="Context"):
            force.getValues(wrong)


@on_reference
def test_a_list_describes_the_context_and_not_later_changes(target):
    force = od.NeighborListForce(0.4)
    context = start(target, POSITIONS, force)
    force.setParticles([3, 1])
    force.setHalf(True)
    found = force.getNeighbors(context)
    assert not found.half
    np.testing.assert_array_equal(found.pairs(), close_pairs(POSITIONS, 0.4))


def test_averages_equal_numpys(target):
    force = od.DensityForce()
    force.setAveragingInterval(3)
    force.setMovingAverageWeights(0.2)
    context = start(target, POSITIONS, force, tethers(POSITIONS), integrator=openmm.VerletIntegrator(0.004))
    frames = []
    for _ in range(100):
        context.getIntegrator().step(3)
        frames.append(log_products(get_positions(context)))
    weights = 0.2 * 0.8 ** np.arange(100)[::-1]
    weights[0] /= 0.2
    averages, bound = force.getAverages(context), 30 * target.product_bound
    assert averages.count == 100
    np.testing.assert_allclose(averages.mean, np.mean(frames, axis=0), rtol=0, atol=bound)
    np.testing.assert_allclose(np.sqrt(averages.variance), np.std(frames, axis=0), rtol=0, atol=bound)
    np.testing.assert_allclose(averages.movingAverage, weights @ frames, rtol=0, atol=bound)
    force.resetAverages(context)
    assert force.getAverages(context).count == 0


@on_each_platform
def test_a_bias_is_the_slow_force_of_a_multiple_time_step_integrator(target):
    """The same energy as a CustomNonbondedForce must give the same trajectory."""
    bias = od.DensityForce()
    bias.setEnergyFunction("-2*rho")
    bias.setAveragingInterval(1)
    peer = openmm.CustomNonbondedForce("-4*log(r)")
    for _ in POSITIONS:
        peer.addParticle()
    contexts = []
    for force in (bias, peer):
        force.setForceGroup(1)
        integrator = openmm.MTSIntegrator(0.004, [(1, 1), (0, 4)])
        contexts.append(start(target, POSITIONS, force, tethers(POSITIONS), integrator=integrator))
        integrator.step(25)
    np.testing.assert_allclose(get_positions(contexts[0]), get_positions(contexts[1]), rtol=0, atol=1e-5)
    assert np.abs(get_positions(contexts[0]) - POSITIONS).max() > 0.03
    assert bias.getAverages(contexts[0]).count == 25


@on_each_platform
def test_metadynamics_on_the_summed_log_product(target):
    variable = od.DensityForce()
    variable.setEnergyFunction("rho")
    initial = log_products(POSITIONS).sum()
    system = make_system(30, tethers(POSITIONS))
    grid = np.linspace(initial - 100, initial + 100, 201)
    bias = app.BiasVariable(variable, grid[0], grid[-1], 5, gridWidth=len(grid))
    metadynamics = app.Metadynamics(system, [bias], 300 * unit.kelvin, 10, 5 * unit.kilojoule_per_mole, 10)
    platform = openmm.Platform.getPlatformByName(target.name)
    simulation = app.Simulation(app.Topology(), system, openmm.VerletIntegrator(0.002), platform, target.properties)
    simulation.context.setPositions(POSITIONS * 1.002)
    metadynamics.step(simulation, 100)

    value = log_products(get_positions(simulation.context)).sum()
    assert metadynamics.getCollectiveVariables(simulation)[0] == pytest.approx(value, rel=target.relative_bound)
    assert abs(value - initial) > 5
    state = simulation.context.getState(energy=True, groups={system.getForce(1).getForceGroup()})
    hills = -0.9 * metadynamics.getFreeEnergy().value_in_unit(unit.kilojoule_per_mole)
    energy = state.getPotentialEnergy().value_in_unit(unit.kilojoule_per_mole)
    assert energy == pytest.approx(np.interp(value, grid, hills), rel=0.01)
