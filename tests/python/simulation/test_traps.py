"""Refusals of settings that would give plausible numbers, and the minimizer among clashes."""

import copy

import numpy as np
import openmm
import pytest
from coresamples import get_positions, liquid, make_system, on_each_platform, on_reference, start
from openmm import app
from scipy.spatial.distance import pdist

import openmmdensity as od
from openmmdensity.core.exclusions import allowing_no_pairs, require_pairs

pytestmark = pytest.mark.filterwarnings("error")
with_watched_minimizer = pytest.mark.skipif(
    openmm.version.short_version < "8.5", reason="the minimizer of OpenMM 8.4 cannot be told apart"
)

POSITIONS, BOX = liquid(27)  # The box is 0.66 nm wide.
GROUPS = np.arange(27) // 9
NO_PAIR = "groups exclude every pair.*finer groups"


def as_variable(force):
    holder = openmm.CustomCVForce("crowding")
    holder.addCollectiveVariable("crowding", force)
    return holder


def biased(force, expression="rho"):
    force.setEnergyFunction(expression)
    return force


@on_reference
@pytest.mark.parametrize("make", [od.DensityForce, lambda: od.NeighborListForce(0.3)])
def test_a_variable_without_an_energy_function_is_refused(target, make):
    message = r"variable 'crowding' would always be 0.*setEnergyFunction"
    with pytest.raises(openmm.OpenMMException, match=message):
        start(target, POSITIONS, as_variable(make()))
    context = start(target, POSITIONS)
    with pytest.raises(openmm.OpenMMException, match=message):
        od.attach(context, as_variable(make()))
    od.attach(context, variable := as_variable(biased(od.DensityForce(od.Measure.distanceSum()))))
    assert variable.getCollectiveVariableValues(context) == pytest.approx([2 * pdist(POSITIONS).sum()])


@on_reference
@pytest.mark.parametrize("make", [od.DensityForce, lambda: od.NeighborListForce(0.3)])
def test_a_force_refuses_groups_that_exclude_every_pair(target, make):
    force = make()
    force.setGroups(GROUPS)
    context = start(target, POSITIONS, force)
    force.setParticles([0, 1, 2])
    for call in (
        lambda: force.updateParametersInContext(context),
        lambda: start(target, POSITIONS, copy.deepcopy(force)),
        lambda: od.attach(context, copy.deepcopy(force)),
    ):
        with pytest.raises(openmm.OpenMMException, match=NO_PAIR):
            call()
    assert force._as_in(context).getParticles() is None
    assert context.getSystem().getNumForces() == 1


QUERIES = {
    "density": lambda analyzer, **atoms: analyzer.density(POSITIONS, **atoms),
    "neighbors": lambda analyzer, **atoms: analyzer.neighbors(POSITIONS, 0.3, **atoms).indices,
    "nearest": lambda analyzer, **atoms: analyzer.nearest(POSITIONS, 2, **atoms).indices,
    "rdf": lambda analyzer, **atoms: analyzer.rdf(POSITIONS, 0.3, box=BOX, **atoms).counts,
    "contacts": lambda analyzer, **atoms: analyzer.contacts(POSITIONS, 0.3, **atoms).toarray(),
    "hydrogenBonds": lambda analyzer, groups, particles, sources: analyzer.hydrogenBonds(
        POSITIONS, [[particles[0], 26]], sources, groups=groups
    ),
}


@on_reference
@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_every_query_refuses_groups_that_exclude_every_pair(target, query):
    atoms = {"groups": GROUPS, "particles": [9], "sources": [10, 11]}
    with allowing_no_pairs():
        assert not np.any(query(target.analyzer, **atoms))
    for call in (lambda: query(target.analyzer, **atoms), lambda: require_pairs(**atoms)):
        with pytest.raises(openmm.OpenMMException, match=NO_PAIR):
            call()
    query(target.analyzer, **atoms | {"sources": [10, 18]})


@on_reference
def test_only_the_groups_own_doing_is_refused(target):
    density = target.analyzer.density
    assert density(POSITIONS, groups=GROUPS, particles=[0]) == [0]
    assert not density(POSITIONS, groups=GROUPS, particles=[0, 1], sources=[]).any()
    assert density(POSITIONS, groups=0 * GROUPS, points=[[0, 0, 0]]) == density(POSITIONS, points=[[0, 0, 0]])
    assert density(POSITIONS, groups=GROUPS, systems=[0, 9, 27])[9:].all()
    with pytest.raises(openmm.OpenMMException, match=r"exclude every pair.*in each system"):
        density(POSITIONS, groups=GROUPS, systems=[0, 9, 18, 27])
    with pytest.raises(openmm.OpenMMException, match="single atom"):
        target.analyzer.rdf(POSITIONS, 0.3, box=BOX, particles=[3])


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
