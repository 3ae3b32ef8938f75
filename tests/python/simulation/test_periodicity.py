"""A Force with no choice of periodicity follows its System, wherever it lies and however it got there."""

import copy

import numpy as np
import openmm
import pytest
from coresamples import liquid, make_system, on_each_platform, on_reference, start
from openmm import app

import openmmdensity as od

pytestmark = pytest.mark.filterwarnings("error")

POSITIONS, BOX = liquid(27)  # The box is 0.66 nm wide.
COUNT = od.Measure.custom("1", cutoff=0.3)


def count_neighbors(periodic):
    vectors = POSITIONS[:, None] - POSITIONS
    vectors -= periodic * np.round(vectors / BOX[0, 0]) * BOX[0, 0]
    return (np.linalg.norm(vectors, axis=-1) < 0.3).sum(axis=1) - 1


def bond(periodic=True):
    force = openmm.HarmonicBondForce()
    force.setUsesPeriodicBoundaryConditions(periodic)
    return force


def counting(**periodic):
    force = od.DensityForce(COUNT, **periodic)
    force.setEnergyFunction("rho")
    return force


def in_variable(force):
    holder = openmm.CustomCVForce("crowding")
    holder.addCollectiveVariable("crowding", force)
    return holder


def in_transfer(force):
    holder = openmm.ATMForce("u1")
    for _ in POSITIONS:
        holder.addParticle()
    holder.addForce(force)
    return holder


def get_energy(context):
    return context.getState(energy=True).getPotentialEnergy()._value


@on_reference
@pytest.mark.parametrize("system_is_periodic", [False, True])
@pytest.mark.parametrize("choice", [None, False, True])
def test_a_choice_wins_and_otherwise_the_system_decides(target, system_is_periodic, choice):
    forces = od.DensityForce(COUNT, choice), od.NeighborListForce(0.3, choice)
    system = copy.deepcopy(make_system(27, *forces, bond(system_is_periodic), box=BOX))
    assert system.usesPeriodicBoundaryConditions() == (system_is_periodic or bool(choice))
    context = target.context(system)
    context.setPositions(POSITIONS)
    periodic = system_is_periodic if choice is None else choice
    density, pairs = od.DensityForce.cast(system.getForce(0)), od.NeighborListForce.cast(system.getForce(1))
    np.testing.assert_array_equal(density.getValues(context), count_neighbors(periodic))
    np.testing.assert_array_equal(pairs.getNeighbors(context).counts(), count_neighbors(periodic))
    assert density._as_in(context).usesPeriodicBoundaryConditions() == periodic


@on_reference
def test_only_measures_of_whole_molecules_stay_without_images(target):
    force = od.DensityForce()
    force.setRadii(radii := np.full(27, 0.05))
    context = start(target, POSITIONS, force, bond(), box=BOX)
    whole = [od.Measure.distanceProduct(), od.Measure.distanceSum(), od.Measure.inverseSquare()]
    others = [od.Measure.switch("EXP R_0=0.2"), od.Measure.custom("r"), od.Measure.gaussian(), od.Measure.surfaceArea()]
    for measure in [*others, *whole, COUNT]:
        force.setMeasure(measure)
        force.updateParametersInContext(context)
        expected = target.analyzer.density(POSITIONS, measure, radii=radii, box=None if measure in whole else BOX)
        np.testing.assert_array_equal(force.getValues(context), expected)


@on_each_platform
@pytest.mark.full_on_opencl
@pytest.mark.parametrize(
    "holders", [[in_variable], [in_transfer], [in_variable, in_variable], [in_variable, in_transfer]]
)
def test_a_force_inside_others_follows_the_outer_system(target, holders):
    for system_is_periodic, choice in ((True, None), (False, None), (True, False)):
        outer = force = counting(periodic=choice)
        for hold in holders:
            outer = hold(outer)
        context = start(target, POSITIONS, outer, bond(system_is_periodic), box=BOX)
        expected = count_neighbors(system_is_periodic and choice is None)
        assert get_energy(context) == expected.sum()
        np.testing.assert_array_equal(force.getValues(context), expected)
        if in_transfer not in holders:
            force.updateParametersInContext(context)
            assert get_energy(context) == expected.sum()


@on_reference
def test_a_context_that_failed_leaves_the_next_alone(target):
    broken = counting()
    broken.setEnergyFunction("unknown")
    with pytest.raises(openmm.OpenMMException, match="unknown"):
        start(target, POSITIONS, bond(), in_variable(broken), box=BOX)
    context = start(target, POSITIONS, in_variable(counting()), box=BOX)
    assert get_energy(context) == count_neighbors(False).sum()


@on_reference
def test_attached_forces_and_their_files_follow_too(target, tmp_path):
    platform = openmm.Platform.getPlatformByName(target.name)
    simulation = app.Simulation(
        app.Topology(), make_system(27, bond(), box=BOX), openmm.VerletIntegrator(1e-9), platform
    )
    context = simulation.context
    context.setPositions(POSITIONS)
    od.attach(simulation, in_variable(counting()))
    assert get_energy(context) == count_neighbors(True).sum()

    density, pairs = od.DensityForce(COUNT), od.NeighborListForce(0.3)
    od.attach(simulation, density, pairs, dielectric := od.Dielectric(np.full(27, 0.1)).createForce(range(27)))
    assert dielectric._as_in(context).usesPeriodicBoundaryConditions()
    with (
        od.DensityReporter(tmp_path / "a.h5", 1, density) as a,
        od.NeighborListReporter(tmp_path / "b.h5", 1, pairs) as b,
    ):
        simulation.reporters += [a, b]
        simulation.step(2)
    with od.load(tmp_path / "a.h5") as values, od.load(tmp_path / "b.h5") as lists:
        assert values.periodic
        assert lists.periodic
        np.testing.assert_array_equal(values[1], count_neighbors(True))
        np.testing.assert_array_equal(lists.boxes[1], BOX)
