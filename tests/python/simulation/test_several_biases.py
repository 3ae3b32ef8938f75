"""The biases of a Context share positions, cells, force sums and a launch, and must give the sum of each alone."""

import copy

import numpy as np
import openmm
import pytest
from coresamples import get_positions, liquid, make_system, on_targets, start

import openmmdensity as od

on_gpus = on_targets(("OpenCL", "mixed"), ("CUDA", "single"), ("CUDA", "mixed"), ("CUDA", "double"))
SIZE = 4400  # Half of these against the rest are enough pairs for cells.
POSITIONS, BOX = liquid(SIZE)
EVEN, ODD = np.arange(0, SIZE, 2), np.arange(1, SIZE, 2)
# Their forces vanish at the cutoff, so it does not matter to which side a pair there is rounded.
NEAR, NARROW, WIDE = (od.Measure.switch(f"CUBIC D_0={a} D_MAX={b}") for a, b in ((0.1, 0.5), (0.05, 0.5), (0.1, 0.6)))
MEAN = od.Measure.formula("sum(s*n2); n=sum(s); s=(1-r/0.5)^2", 0.5)


def make_bias(measure, particles=None, sources=None, periodic=True, group=1, energy="k*rho^2"):
    bias = od.DensityForce(measure, periodic)
    bias.setParticles(particles)
    bias.setSources(sources)
    bias.setEnergyFunction(energy)
    bias.addGlobalParameter("k", 0.01)
    bias.setForceGroup(group)
    return bias


def make_sums():
    return [
        make_bias(NEAR, EVEN, ODD),
        make_bias(NARROW, EVEN[100:], ODD, group=2),  # It has other rows for the same cells.
        make_bias(WIDE, EVEN, ODD),
        make_bias(NEAR),
        make_bias(NARROW, group=2),
        *(make_bias(NEAR, [atom], ODD, energy="100*k*rho^2") for atom in (0, 2)),
        make_bias(NEAR, periodic=False),
        make_bias(NARROW, periodic=False, group=2),
        make_bias(NEAR, [4], ODD[:500], periodic=False),
    ]


def make_formulas():
    biases = [make_bias(MEAN), make_bias(NEAR, group=2), make_bias(MEAN, energy="k*rho")]
    biases += [make_bias(MEAN, rows, ODD, group=group) for rows, group in ((EVEN, 1), (EVEN, 2), (EVEN[::2], 1))]
    biases += [make_bias(od.Measure.formula("x*sum((1-r/0.5)^2)", 0.5), rows) for rows in (EVEN, ODD)]
    return [*biases, make_bias(od.Measure.distanceProduct(), EVEN[:600], energy="0.01*k*rho")]


def assert_sum_of_parts(context, biases, groups):
    """Each part comes from a Context on the CPU platform that has nothing else."""
    state = context.getState(positions=True, forces=True, energy=True, groups=groups)
    energy, forces = 0, 0
    for bias in (bias for bias in biases if bias.getForceGroup() in groups):
        system = make_system(SIZE, copy.copy(bias), box=state.getPeriodicBoxVectors())
        alone = openmm.Context(system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName("CPU"))
        alone.setPositions(state.getPositions(asNumpy=True))
        alone.setParameter("k", context.getParameter("k"))
        part = alone.getState(forces=True, energy=True)
        energy, forces = energy + part.getPotentialEnergy()._value, forces + part.getForces(asNumpy=True)._value
    np.testing.assert_allclose(state.getForces(asNumpy=True)._value, forces, atol=1e-4 * np.abs(forces).max())
    assert state.getPotentialEnergy()._value == pytest.approx(energy, rel=1e-5)


@on_gpus
@pytest.mark.full_on_opencl
@pytest.mark.parametrize("make_biases", [make_sums, make_formulas])
def test_the_sum_follows_every_change(target, make_biases):
    gas = openmm.NonbondedForce()
    gas.setNonbondedMethod(gas.PME if target.name == "CUDA" else gas.CutoffPeriodic)
    gas.setCutoffDistance(0.5)
    for atom in range(SIZE):
        gas.addParticle(0.01 * (-1) ** atom, 0.1, 0.01)
    biases = make_biases()
    context = start(target, POSITIONS, *biases, gas, box=BOX)
    first, is_cuda = biases[0], target.name == "CUDA"

    def update(bias, change):
        change(bias)
        bias.updateParametersInContext(context)

    def step_with_sample(bias):
        update(bias, lambda force: force.setAveragingInterval(1))
        context.getIntegrator().step(3)

    changes = [
        lambda: context.getIntegrator().step(260 if is_cuda else 2),
        lambda: context.setPeriodicBoxVectors(*(1.02 * BOX)),
        lambda: context.setPositions(get_positions(context)[::-1] + BOX[0]),
        lambda: first.getValues(context),
        lambda: biases[1].getValues(context),
        lambda: context.getState(energy=True),
        lambda: assert_sum_of_parts(context, biases, {2}),
        lambda: assert_sum_of_parts(context, biases, {1}),
        lambda: context.setParameter("k", 0.02),
        lambda: step_with_sample(biases[1]),
        lambda: step_with_sample(first),
        lambda: update(first, lambda force: force.setSources(EVEN)),
        lambda: update(biases[3], lambda force: force.setUsesPeriodicBoundaryConditions(False)),
    ]
    for change in changes:
        for _ in range(7 if is_cuda else 0):  # Enough for the kernels to become a graph.
            context.getState(forces=True, groups={1, 2})
        change()
        # Whatever is left over from the last evaluation would now be wrong.
        if change is not changes[-3]:
            context.setPositions(get_positions(context) + np.random.default_rng(0).normal(0, 0.003, (SIZE, 3)))
        assert_sum_of_parts(context, biases, {1, 2})


@on_gpus
def test_forces_repeat_bit_for_bit_and_add_up(target):
    biases = make_sums()[:3] + [make_bias(NEAR, [atom], ODD, group=2) for atom in (0, 2)]
    context = start(target, POSITIONS, *biases, box=BOX)
    assert_sum_of_parts(context, biases, {1, 2})
    context.getState(energy=True)
    forces = [context.getState(forces=True).getForces(asNumpy=True)._value for _ in range(8)]
    assert all(np.array_equal(each, forces[0]) for each in forces)
    assert_sum_of_parts(context, biases, {2})


@on_gpus
def test_a_failed_evaluation_leaves_nothing_behind(target):
    biases = [make_bias(NEAR, [atom], ODD) for atom in (0, 2)]
    integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.001)  # Its kinetic energy needs no forces.
    context = start(target, POSITIONS, *biases, box=BOX, integrator=integrator)
    broken = POSITIONS.copy()
    broken[2] = np.nan
    for keywords in ({"forces": True}, {"energy": True}):
        for _ in range(6):
            context.getState(**keywords)
        context.setPositions(broken)
        if "forces" in keywords:
            with pytest.raises(openmm.OpenMMException, match=r"particle 2\b"):
                context.getState(**keywords)
        else:
            assert np.isnan(context.getState(**keywords).getPotentialEnergy()._value)
        context.setPositions(POSITIONS)
        assert_sum_of_parts(context, biases, {1})


@on_gpus
def test_a_distant_bias_without_a_box_changes_no_bit_of_another(target):
    positions = POSITIONS[:400] + 1e4 * (np.arange(400) >= 200)[:, None]
    near, far = (make_bias(NEAR, rows, periodic=False) for rows in np.split(np.arange(400), 2))
    states = [start(target, positions, *biases).getState(forces=True) for biases in ([copy.copy(near)], [near, far])]
    np.testing.assert_array_equal(*(state.getForces(asNumpy=True)._value[:200] for state in states))
