"""A NeighborListForce with cutoffs by type, against a brute force."""

import copy
import pickle

import numpy as np
import openmm
import pytest
from coresamples import get_positions, liquid, make_system, on_each_platform, on_reference, start
from openmm import app
from scipy.spatial.distance import cdist

import openmmdensity as od

POSITIONS, BOX = liquid(150)
TYPES = np.random.default_rng(0).integers(0, 3, len(POSITIONS))
TABLE = np.array([[0.3, 0.45, 0], [0.25, 0.4, 0.35], [0.5, 0, 0.1 + 0.2]])


def list_pairs(positions, table=TABLE, types=TYPES):
    is_close = cdist(positions, positions) < table[np.ix_(types, types)]
    return np.argwhere(is_close & ~np.eye(len(positions), dtype=bool))


@on_each_platform
def test_the_list_follows_the_table_and_its_updates(target):
    force = od.NeighborListForce(TABLE * 10 * openmm.unit.angstrom, types=TYPES)
    context = start(target, POSITIONS, force)
    context.getIntegrator().step(5)
    positions = get_positions(context)
    np.testing.assert_array_equal(force.getNeighbors(context).pairs(), list_pairs(positions))
    force.setCutoff(TABLE.T, TYPES[::-1])
    np.testing.assert_array_equal(force.getNeighbors(context).pairs(), list_pairs(positions))
    force.updateParametersInContext(context)
    np.testing.assert_array_equal(force.getNeighbors(context).pairs(), list_pairs(positions, TABLE.T, TYPES[::-1]))
    force.setCutoff(0.3)
    force.updateParametersInContext(context)
    assert (force.getCutoff(), force.getTypes()) == (0.3, None)
    np.testing.assert_array_equal(force.getNeighbors(context).pairs(), list_pairs(positions, np.full((3, 3), 0.3)))


def test_copies_keep_the_table_and_damaged_xml_is_refused():
    force = od.NeighborListForce(TABLE, True, types=TYPES)
    for other in (copy.deepcopy(force), pickle.loads(pickle.dumps(force))):
        np.testing.assert_array_equal(other.getCutoff(), TABLE)
        np.testing.assert_array_equal(other.getTypes(), TYPES)
    lines = openmm.XmlSerializer.serialize(force).splitlines()
    for part, message in (("0.25", "square"), ("<Types", "Types")):
        with pytest.raises(openmm.OpenMMException, match=message):
            openmm.XmlSerializer.deserialize("\n".join(line for line in lines if part not in line))


@on_reference
def test_bad_tables_are_refused_and_change_nothing(target):
    force = od.NeighborListForce(TABLE, types=TYPES)
    for arguments, message in (
        ((TABLE,), "needs types"),
        ((0.3, TYPES), "needs a table"),
        ((None,), "must be a number"),
        ((-TABLE, TYPES), "types 0 and 0"),
        ((TABLE[:2, :2], TYPES), "types has 2"),
    ):
        with pytest.raises(openmm.OpenMMException, match=message):
            force.setCutoff(*arguments)
        np.testing.assert_array_equal(force.getCutoff(), TABLE)
    with pytest.raises(openmm.OpenMMException, match="types"):
        start(target, POSITIONS[:10], copy.copy(force))
    force.setHalf()
    with pytest.raises(openmm.OpenMMException, match="symmetric"):
        start(target, POSITIONS, force)


@on_reference
def test_validate_uses_the_table(target, monkeypatch):
    monkeypatch.setattr("openmmdensity.forces.validation.check_platforms", lambda _: [])
    force = od.NeighborListForce(TABLE, True, types=TYPES)
    context = start(target, POSITIONS, force, box=BOX)
    assert all(check.passed for check in od.validate(context, force))
    force.setCutoff(TABLE, TYPES[::-1])
    with pytest.raises(od.ValidationError):
        od.validate(context, force)


@on_each_platform
def test_the_reporter_stores_the_table_and_notices_a_change(target, tmp_path):
    force, chosen = od.NeighborListForce(TABLE, types=TYPES), np.arange(40, 150, 2)
    force.setParticles(chosen)
    platform = openmm.Platform.getPlatformByName(target.name)
    system, integrator = make_system(len(POSITIONS), force), openmm.VerletIntegrator(0.001)
    simulation = app.Simulation(app.Topology(), system, integrator, platform, target.properties)
    simulation.context.setPositions(POSITIONS)
    with od.NeighborListReporter(tmp_path / "list.h5", 1, force) as reporter:
        simulation.reporters.append(reporter)
        simulation.step(2)
        force.setCutoff(TABLE, TYPES[::-1])
        force.updateParametersInContext(simulation.context)
        with pytest.raises(ValueError, match="'types' has changed"):
            simulation.step(1)
    with od.load(tmp_path / "list.h5") as file:
        np.testing.assert_array_equal(file[1].pairs(), chosen[list_pairs(POSITIONS[chosen], TABLE, TYPES[chosen])])
        np.testing.assert_array_equal(file.cutoffs, TABLE)
        np.testing.assert_array_equal(file.types, TYPES)
        assert file.cutoff == 0.5
