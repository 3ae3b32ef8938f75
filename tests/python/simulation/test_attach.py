"""Adding Forces to a running Simulation."""

import numpy as np
import openmm
import pytest
from coresamples import assert_log_products, close_pairs, get_positions, liquid, make_system, on_each_platform
from openmm import app

import openmmdensity as od

POSITIONS, BOX = liquid(30, seed=3)


def start_running(target=None):
    """A Simulation with random numbers, a changed parameter and running averages, after a few steps."""
    wall = openmm.CustomExternalForce("wall*x^2")
    wall.addGlobalParameter("wall", 1)
    wall.addParticle(0)
    averaged = od.DensityForce()
    averaged.setAveragingInterval(2)
    system = make_system(len(POSITIONS), wall, averaged, box=BOX)
    integrator = openmm.LangevinMiddleIntegrator(300, 10, 0.002)
    integrator.setRandomNumberSeed(7)
    platform = openmm.Platform.getPlatformByName(target.name if target else "Reference")
    simulation = app.Simulation(app.Topology(), system, integrator, platform, target.properties if target else {})
    simulation.context.setPositions(POSITIONS)
    simulation.context.setParameter("wall", 50)
    simulation.step(6)
    return simulation, averaged


def summarize(simulation, averaged):
    state = simulation.context.getState(positions=True, velocities=True, parameters=True)
    return openmm.XmlSerializer.serialize(state), [
        np.asarray(a).tolist() for a in averaged.getAverages(simulation.context)
    ]


def make_bias(expression="k*rho"):
    bias = od.DensityForce()
    bias.setEnergyFunction(expression)
    bias.addGlobalParameter("k", 0)
    return bias


@on_each_platform
def test_observers_join_without_changing_the_run(target):
    plain = start_running(target)
    plain[0].step(6)
    simulation, averaged = start_running(target)
    density, pairs = od.DensityForce(), od.NeighborListForce(0.3)
    density.setAveragingInterval(2)
    od.attach(simulation, density, pairs)
    assert_log_products(density.getValues(simulation.context), get_positions(simulation.context), target)
    simulation.step(6)
    assert summarize(simulation, averaged) == summarize(*plain)
    assert density.getAverages(simulation.context).count == 3
    expected = close_pairs(get_positions(simulation.context), 0.3)
    np.testing.assert_array_equal(pairs.getNeighbors(simulation.context).pairs(), expected)
    simulation.context.reinitialize(preserveState=True)
    np.testing.assert_array_equal(pairs.getNeighbors(simulation.context).pairs(), expected)


@on_each_platform
def test_a_bias_is_attached_with_the_whole_state_and_acts(target):
    simulation, averaged = start_running(target)
    context = simulation.context
    before, averages = (
        context.getState(positions=True, velocities=True, energy=True),
        summarize(simulation, averaged)[1],
    )
    bias = make_bias()
    od.attach(simulation, bias)
    after = context.getState(positions=True, velocities=True)
    assert (after.getPositions(), after.getVelocities()) == (before.getPositions(), before.getVelocities())
    assert (after.getTime(), simulation.currentStep, context.getParameter("wall")) == (before.getTime(), 6, 50)
    assert summarize(simulation, averaged)[1] == averages
    context.setParameter("k", 2)
    added = context.getState(energy=True).getPotentialEnergy() - before.getPotentialEnergy()
    assert added._value == pytest.approx(2 * bias.getValues(context).sum(), rel=1e-5)
    simulation.step(2)
    assert averaged.getAverages(context).count == 4


def test_a_force_that_does_not_fit_leaves_the_simulation_as_it_was():
    plain = start_running()
    plain[0].step(2)
    simulation, averaged = start_running()
    good, beyond = od.DensityForce(), od.DensityForce()
    beyond.setParticles([99])
    foreign = openmm.HarmonicBondForce()
    foreign.addBond(0, 99, 0.1, 1)
    for forces, message in [
        ((good, beyond), "index 99"),
        ((good, make_bias("rho*typo")), "unknown symbol 'typo'"),
        ((good, good), "given twice"),
        ((averaged,), "already belongs to a System"),
        (([good],), "each as an argument of its own, got a list"),
        ((foreign,), "Illegal particle index"),
    ]:
        with pytest.raises(openmm.OpenMMException, match=message):
            od.attach(simulation, *forces)
        assert simulation.system.getNumForces() == 2
    od.attach(simulation.context, good)
    simulation.step(2)
    assert summarize(simulation, averaged) == summarize(*plain)
    with pytest.raises(od.InputError, match="must be a Simulation or a Context, got a System"):
        od.attach(simulation.system, od.DensityForce())
