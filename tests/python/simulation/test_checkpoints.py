"""Running averages are part of a checkpoint. The atoms fly freely, so each sample has a closed form."""

import numpy as np
import openmm
import pytest
from coresamples import make_system, on_each_platform, on_reference

import openmmdensity as od

SUM = od.Measure.distanceSum()


def averaging(measure=SUM, interval=1):
    force = od.DensityForce(measure)
    force.setAveragingInterval(interval)
    return force


def launch(target, *forces):
    """After n steps the two atoms are 1 + n / 8 nm apart."""
    context = target.context(make_system(2, *forces), openmm.VerletIntegrator(0.125))
    context.setPositions([[0, 0, 0], [1, 0, 0]])
    context.setVelocities([[0, 0, 0], [1, 0, 0]])
    return context


def assert_samples(force, context, steps, power=1):
    averages, samples = force.getAverages(context), (1 + np.array(steps) / 8) ** power
    assert averages.count == len(steps)
    np.testing.assert_allclose([averages.mean, averages.variance], [[samples.mean()] * 2, [samples.var()] * 2], 1e-5)


@on_each_platform
def test_a_new_context_goes_on_from_a_checkpoints_averages(target):
    first = launch(target, averaging(), averaging(interval=2), averaging(od.Measure.inverseSquare()))
    first.getIntegrator().step(4)
    forces = [averaging(od.Measure.inverseSquare()), averaging(interval=3), averaging(interval=2)]
    second = launch(target, *forces)
    second.getIntegrator().step(9)
    second.loadCheckpoint(first.createCheckpoint())
    second.getIntegrator().step(5)
    assert_samples(forces[0], second, range(1, 10), -2)
    assert_samples(forces[1], second, [6, 9])
    assert_samples(forces[2], second, [2, 4, 6, 8])


@on_reference
def test_forces_with_the_same_settings_keep_their_own(target):
    inner, late = averaging(), averaging()
    inner.setEnergyFunction("rho")
    holder = openmm.CustomCVForce("0*size")
    holder.addCollectiveVariable("size", inner)
    context = launch(target, holder)
    context.getIntegrator().step(3)
    od.attach(context, late)
    context.getIntegrator().step(3)
    context.reinitialize(preserveState=True)
    assert_samples(inner, context, range(1, 7))
    assert_samples(late, context, range(4, 7))


@on_each_platform
def test_checkpoints_with_and_without_averages_load_in_either_kind_of_context(target):
    force = averaging()
    averaged, plain = launch(target, force), launch(target)
    averaged.getIntegrator().step(2)
    plain.getIntegrator().step(5)
    with_averages, without = averaged.createCheckpoint(), plain.createCheckpoint()
    assert b"density" not in without
    plain.loadCheckpoint(with_averages)
    assert plain.getStepCount() == 2
    averaged.loadCheckpoint(without)
    averaged.getIntegrator().step(2)
    assert_samples(force, averaged, [6, 7])

    with pytest.raises(openmm.OpenMMException, match="cut short"):
        averaged.loadCheckpoint(with_averages[: with_averages.index(b"density") + 50])
    assert_samples(force, averaged, [6, 7])


@on_reference
def test_a_run_that_blew_up_can_still_be_set_right(target):
    force = averaging()
    context = launch(target, force)
    context.getIntegrator().step(2)
    checkpoint = context.createCheckpoint()
    context.setVelocities(np.full((2, 3), 1e200))
    context.getIntegrator().step(1)
    context.setPositions([[0, 0, 0], [1, 0, 0]])
    with pytest.raises(openmm.OpenMMException, match=r"resetAverages.*not finite"):
        force.getAverages(context)
    context.loadCheckpoint(checkpoint)
    assert_samples(force, context, [1, 2])
