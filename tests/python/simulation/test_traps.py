"""Warnings about settings that give plausible numbers, and the minimizer among clashes."""

import numpy as np
import openmm
import pytest
from coresamples import get_positions, liquid, make_system, on_each_platform, on_reference, start
from openmm import app

import openmmdensity as od

pytestmark = pytest.mark.filterwarnings("error")
with_watched_minimizer = pytest.mark.skipif(
    openmm.version.short_version < "8.5", reason="the minimizer of OpenMM 8.4 cannot be told apart"
)

POSITIONS, BOX = liquid(27)  # The box is 0.66 nm wide.
SHORT = od.Measure.coordination(0.1, cutoff=0.3)


def periodic_bond():
    force = openmm.HarmonicBondForce()
    force.setUsesPeriodicBoundaryConditions(True)
    return force


def as_variable(force):
    holder = openmm.CustomCVForce("crowding")
    holder.addCollectiveVariable("crowding", force)
    return holder


def biased(force, expression="rho"):
    force.setEnergyFunction(expression)
    return force


@on_each_platform
def test_a_variable_without_an_energy_function(target):
    with pytest.warns(UserWarning, match=r"variable 'crowding' is always 0.*setEnergyFunction") as caught:
        start(target, POSITIONS, as_variable(od.DensityForce()))
    assert [warning.filename for warning in caught] == [
        start.__code__.co_filename.replace("support/coresamples", "conftest")
    ]


@on_reference
@pytest.mark.parametrize(
    "make",
    [
        lambda **periodic: od.DensityForce(SHORT, **periodic),
        lambda **periodic: od.NeighborListForce(0.3, **periodic),
        lambda **periodic: as_variable(biased(od.DensityForce(SHORT, **periodic))),
    ],
)
def test_a_short_ranged_force_left_non_periodic(target, make):
    with pytest.warns(UserWarning, match=r"System is periodic.*left non-periodic.*periodic=True") as caught:
        start(target, POSITIONS, periodic_bond(), make(), box=BOX)
    assert len(caught) == 1
    context = start(
        target, POSITIONS, periodic_bond(), make(periodic=False), make(periodic=True), od.DensityForce(), box=BOX
    )
    start(target, POSITIONS, make(), box=BOX)
    with pytest.raises(UserWarning, match="left non-periodic"):
        od.attach(context, make())
    context.getIntegrator().step(1)


@on_reference
def test_groups_that_exclude_every_pair(target):
    groups = np.arange(27) // 9
    force = od.DensityForce()
    force.setGroups(groups)
    context = start(target, POSITIONS, force)
    force.setParticles([0, 1, 2])
    with pytest.raises(UserWarning, match=r"groups exclude every pair.*group 0"):
        force.updateParametersInContext(context)
    assert len(force.getValues(context)) == 27

    for call in (target.analyzer.density, lambda x, **options: target.analyzer.neighbors(x, 0.3, **options)):
        for options in 2 * [{"groups": np.full(27, 5)}, {"groups": groups, "particles": [9], "sources": [10, 11]}]:
            with pytest.warns(UserWarning, match="groups exclude every pair"):
                call(POSITIONS, **options)
        for options in (
            {},
            {"particles": [0], "sources": [1, 9]},
            {"particles": [0]},
            {"particles": [0, 1], "sources": []},
        ):
            call(POSITIONS, groups=groups, **options)
    target.analyzer.density(POSITIONS, groups=np.zeros(27, int), points=[[0, 0, 0]])


@on_reference
def test_a_cutoff_beyond_half_the_box(target):
    message = "cutoff of 0.3 nm exceeds half the box.*nearest image"
    force = od.DensityForce(SHORT, periodic=True)
    context = start(target, POSITIONS, force, box=BOX)
    force.getValues(context)
    context.setPeriodicBoxVectors(*(0.9 * BOX))
    with pytest.warns(UserWarning, match=message):
        force.getValues(context)
    force.getValues(context)  # Once is enough.
    context = start(target, POSITIONS, biased(od.DensityForce(SHORT, periodic=True)), box=0.9 * BOX)
    with pytest.warns(UserWarning, match=message):
        context.getIntegrator().step(1)

    density, stack = target.analyzer.density, np.stack([POSITIONS] * 2)
    sheared = [[0.66, 0, 0], [2.0, 0.3, 0], [0, 0, 0.66]]  # Its vectors are long, but b - 3a is not.
    for call in (
        lambda: density(POSITIONS, SHORT, box=sheared),
        lambda: density(stack, SHORT, box=[BOX, 0.9 * BOX]),
        lambda: density(POSITIONS, SHORT, box=0.9 * BOX, points=[[0, 0, 0]]),
        lambda: target.analyzer.densityOnGrid(POSITIONS, SHORT, od.Grid([0, 0, 0], 0.1, [2, 2, 2]), box=0.9 * BOX),
    ):
        with pytest.warns(UserWarning, match=message):
            call()
    density(stack, SHORT, box=[0.6 * np.eye(3), BOX])
    density(POSITIONS, SHORT, box=np.diag([0.66, 0.66, 0.1]), periodic=[True, True, False])
    density(POSITIONS, box=BOX)


@on_reference
def test_a_reporter_refuses_a_force_that_its_context_has_not_heard_of(target, tmp_path):
    force = od.DensityForce(od.Measure.distanceSum())
    platform = openmm.Platform.getPlatformByName(target.name)
    simulation = app.Simulation(app.Topology(), make_system(27, force), openmm.VerletIntegrator(0.001), platform)
    simulation.context.setPositions(POSITIONS)
    simulation.reporters.append(od.DensityReporter(tmp_path / "values.h5", 1, force))
    force.setMeasure(od.Measure.inverseSquare())
    with pytest.raises(ValueError, match=r"'measure' of the Force differs.*updateParametersInContext"):
        simulation.step(1)
    assert not (tmp_path / "values.h5").exists()
    force.updateParametersInContext(simulation.context)
    simulation.step(1)

    force.setUsesPeriodicBoundaryConditions(True)
    force.updateParametersInContext(simulation.context)
    force.setUsesPeriodicBoundaryConditions(False)  # The Force again matches the file, but the Context does not.
    with pytest.raises(ValueError, match="'periodic' has changed since"):
        simulation.step(1)
    assert len(od.load(tmp_path / "values.h5")) == 1


@on_each_platform
@pytest.mark.parametrize("hold", [lambda force: force, as_variable])
@with_watched_minimizer
def test_the_minimizer_survives_a_clash(target, hold):
    if target.analyzer.properties.get("OpenCLPlatformName") == "Portable Computing Language":
        pytest.skip("OpenMM's minimizer does not run on PoCL")
    repulsion = od.Measure.custom("(0.3/r)^12 + r^2")  # Its force at the start is beyond a GPU's range.
    context = start(target, [[0, 0, 0], [0.04, 0, 0]], hold(biased(od.DensityForce(repulsion))))
    for _ in range(2):  # After so steep a start a GPU's minimizer stops early, as it does with OpenMM's own Forces.
        openmm.LocalEnergyMinimizer.minimize(context, 1e-3)
    first, second = get_positions(context)
    assert np.linalg.norm(first - second) == pytest.approx((6 * 0.3**12) ** (1 / 14), rel=1e-3)

    context.setPositions(np.zeros((2, 3)))
    with pytest.raises(openmm.OpenMMException, match="force on particle 0 is NaN"):
        openmm.LocalEnergyMinimizer.minimize(context)


@on_reference
@with_watched_minimizer
def test_the_minimizer_steps_back_from_where_a_bias_has_no_value(target):
    # Its first trial moves the atoms 1.4 nm further apart, where the logarithm's argument is negative.
    context = start(
        target, [[0, 0, 0], [0.1, 0, 0]], biased(od.DensityForce(od.Measure.distanceSum()), "-log(rho*(1-rho))")
    )
    openmm.LocalEnergyMinimizer.minimize(context, 1e-4)
    assert np.ptp(get_positions(context)[:, 0]) == pytest.approx(0.5, abs=1e-4)


@pytest.mark.filterwarnings("error")
def test_an_area_counts_every_image_and_so_has_no_warning_of_a_small_box():
    sphere = 4 * np.pi * 0.29**2
    (area,) = od.Analyzer("CPU").density([[0, 0, 0]], od.Measure.surfaceArea(), radii=[0.15], box=np.diag([0.5, 2, 2]))
    assert area == pytest.approx(sphere * 0.25 / 0.29, rel=0.01)
