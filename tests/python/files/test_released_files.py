"""Files that a release wrote still open whole. Most are of the first 14 residues of adenylate kinase in two frames."""

import shutil
from pathlib import Path

import gridData
import numpy as np
import openmm
import pytest
from framesamples import contents
from openmm import app
from scipy.spatial.distance import pdist
from trajectorysamples import ADK, read_positions

import openmmdensity as od

DATA = Path(__file__).parents[1] / "data"
DISTANCES = np.array([pdist(frame) for frame in read_positions(ADK, "name CA and resid 1:14")[::60]])


@pytest.mark.parametrize(
    "kind", ["burial", "rdf", "contacts", "hbonds", "distances", "resemblance", "field", "solvation", "binding"]
)
def test_every_kind_has_its_frames_a_summary_a_series_and_a_plot(kind, tmp_path):
    stored = contents(DATA / f"{kind}-v1.h5")
    with od.load(DATA / f"{kind}-v1.h5") as file:
        assert (file.kind, len(file), file.series().numRows) == (kind, 2, 2)
        for name in file.description.fields:
            np.testing.assert_array_equal(getattr(file, name), stored[name])
        assert file.summary().numRows > 0
        file.plot(tmp_path / "plot.png")


def test_their_numbers_keep_their_meaning():
    rdf, contacts = (od.load(DATA / f"{kind}-v1.h5") for kind in ("rdf", "contacts"))
    assert rdf.summary()["count"].tolist() == (2 * np.histogram(DISTANCES, 4, (0, 0.8))[0]).tolist()
    np.testing.assert_array_equal(contacts.contactMap().frequencies[np.triu_indices(14, 1)], (DISTANCES < 0.8).mean(0))
    assert od.load(DATA / "hbonds-v1.h5").summary()["occupancy"].tolist() == [1, 1, 0.5, 0.5, 0.5, 0.5, 0.5]
    burial = od.load(DATA / "burial-v1.h5").summary()
    np.testing.assert_allclose(burial["relativeArea"], burial["areaNm2"] / [2.24, 2.74, 1.97])


def test_the_binding_of_two_ions_keeps_coulombs_law():
    with od.load(DATA / "binding-v1.h5") as file:
        np.testing.assert_allclose(file.series()["coulombKjMol"], -138.935458 / np.array([0.4, 0.5]), 1e-6)


def map_a_still_atom(path, first_step, ion):
    """Takes two steps, in which an ion stands beside four atoms."""
    topology, system = app.Topology(), openmm.System()
    residue = topology.addResidue("LIG", topology.addChain())
    for number in range(5):
        topology.addAtom(f"C{number}", app.element.carbon, residue)
        system.addParticle(12)
    platform = openmm.Platform.getPlatformByName("Reference")
    simulation = app.Simulation(topology, system, openmm.VerletIntegrator(0.001), platform)
    simulation.context.setPositions(np.vstack([0.15 * np.eye(4, 3), ion]))
    simulation.currentStep = first_step
    options = {"select": [4], "fit": [0, 1, 2, 3], "spacing": 0.2, "padding": 0.4, "append": True}
    with od.SolventMapReporter(path, 1, **options) as reporter:
        simulation.reporters.append(reporter)
        simulation.step(2)


def test_the_sum_behind_a_map_can_be_continued(tmp_path):
    """In the stored steps the ion was at (0.4, 0, 0)."""
    shutil.copy(DATA / "maps-v1.h5", tmp_path / "a.mrc.sum.h5")
    map_a_still_atom(tmp_path / "a.mrc", 2, [0, 0.4, 0])
    grid = gridData.Grid(tmp_path / "a.mrc")
    places = (grid.origin + np.argwhere(grid.grid) * grid.delta) / 10
    np.testing.assert_allclose(places, [[0, 0.4, 0], [0.4, 0, 0]], atol=0.1)
    np.testing.assert_allclose(grid.grid[grid.grid > 0], 0.5 / 0.2**3, 1e-6)
