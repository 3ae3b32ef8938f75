"""A bias repeats its recorded kernels on CUDA. Whatever happens between two evaluations, the forces must be fresh."""

import numpy as np
import openmm
import pytest
from coresamples import get_positions, liquid, make_system, on_targets, start

import openmmdensity as od

MEASURE = od.Measure.coordination(0.25, cutoff=0.5)
GROUP = 3


def make_bias(periodic):
    bias = od.DensityForce(MEASURE, periodic)
    bias.setEnergyFunction("k*w*rho^2")
    bias.addGlobalParameter("k", 0.01)
    bias.setForceGroup(GROUP)
    return bias


@on_targets(("CUDA", "single"), ("CUDA", "mixed"), ("CUDA", "double"))
@pytest.mark.parametrize("size", [200, 2600])  # Tiles and cells.
@pytest.mark.parametrize("periodic", [False, True])
def test_forces_follow_every_change(target, size, periodic):
    positions, box = liquid(size)
    gas = openmm.NonbondedForce()
    gas.setNonbondedMethod(gas.PME)
    gas.setCutoffDistance(0.5)
    for atom in range(size):
        gas.addParticle(0.01 * (-1) ** atom, 0.1, 0.01)
    bias, twin = make_bias(periodic), make_bias(periodic)
    for force in (bias, twin):
        force.addPerParticleParameter("w", np.ones(size))
    context = start(target, positions, bias, gas, box=box)
    expected = openmm.Context(
        make_system(size, twin), openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName("CPU")
    )

    def update(change):
        for force, its_context in ((bias, context), (twin, expected)):
            change(force)
            force.updateParametersInContext(its_context)

    changes = [
        lambda: context.getIntegrator().step(260),
        lambda: context.setPeriodicBoxVectors(*(1.02 * box)),
        lambda: context.setPositions(get_positions(context) + box[0]),
        lambda: bias.getValues(context),
        lambda: context.getState(energy=True, groups={GROUP}),
        lambda: context.getState(forces=True, groups={0}),
        lambda: [each.setParameter("k", 0.02) for each in (context, expected)],
        lambda: update(lambda force: force.setPerParticleParameterValues(0, np.linspace(0, 2, size))),
        lambda: update(lambda force: force.setAveragingInterval(1)),
        lambda: context.getIntegrator().step(3),
        lambda: update(lambda force: force.setParticles(range(0, size, 2))),
        lambda: update(lambda force: force.setUsesPeriodicBoundaryConditions(not periodic)),
    ]
    for number, change in enumerate(changes):
        for _ in range(5):  # Enough for the kernels to become a graph.
            context.getState(forces=True, groups={GROUP})
        change()
        state = context.getState(positions=True, forces=True, energy=True, groups={GROUP})
        expected.setPeriodicBoxVectors(*state.getPeriodicBoxVectors())
        expected.setPositions(state.getPositions())
        wanted = expected.getState(forces=True, energy=True)
        forces = wanted.getForces(asNumpy=True)._value
        tolerance = 2e-4 * np.abs(forces).max()
        np.testing.assert_allclose(state.getForces(asNumpy=True)._value, forces, atol=tolerance, err_msg=f"{number}")
        assert state.getPotentialEnergy()._value == pytest.approx(wanted.getPotentialEnergy()._value, rel=1e-4)
