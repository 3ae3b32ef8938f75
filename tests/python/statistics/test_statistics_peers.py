"""The commands on real trajectories, against freud, MDTraj and MDAnalysis.

The GROMACS run is adenylate kinase in water, in a rhombic dodecahedron that changes size and splits the protein. The
peers work in float32, so a pair that lies within their rounding of a limit may fall on either side.
"""

import csv

import numpy as np
import pytest
from MDAnalysis.analysis.hydrogenbonds import HydrogenBondAnalysis
from MDAnalysis.analysis.rdf import InterRDF
from MDAnalysis.lib.distances import capped_distance
from MDAnalysisTests.datafiles import GRO, TPR, XTC
from trajectorysamples import ADK, open_universe, quietly, run

import openmmdensity as od

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def solvated():
    return open_universe(TPR, XTC)


def read_csv(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def test_rdf_of_water_agrees_with_freud(solvated):
    freud = pytest.importorskip("freud")
    run("rdf", GRO, XTC, "--select", "name OW", "--cutoff", 0.8, "--bins", 80, "--stop", 2, "-o", "rdf.h5")
    oxygens = solvated.select_atoms("name OW")
    with od.load("rdf.h5") as file:
        for frame, counts in zip(solvated.trajectory[:2], file.counts, strict=True):
            box = freud.Box.from_matrix(frame.triclinic_dimensions.T / 10)
            peer = freud.density.RDF(80, 0.8, normalization_mode="finite_size")
            peer.compute((box, box.wrap(oxygens.positions / 10)))
            assert np.abs(counts.cumsum() - peer.bin_counts.cumsum(dtype=np.int64)).max() <= 16
        np.testing.assert_allclose(file.rdf().g, peer.rdf, atol=0.15)  # Of both frames, against the second's.
    ours = od.Analyzer().rdf(
        oxygens.universe.trajectory[1].positions[oxygens.indices] / 10, 0.8, 80, box=box.to_matrix().T
    )
    np.testing.assert_allclose(ours.g, peer.rdf, atol=2e-3)
    np.testing.assert_allclose(ours.cumulative, peer.n_r, atol=2e-3)


def test_rdf_in_a_changing_box_agrees_with_mdtraj_and_mdanalysis(solvated):
    mdtraj = pytest.importorskip("mdtraj")
    first, second = "name NZ", "name OW NZ"
    printed = run("rdf", TPR, XTC, "--select", first, "--sources", second, "--bins", 60, "-o", "rdf.csv")
    assert "The highest value is g = " in printed
    g, counts = np.array([(row["g"], row["count"]) for row in read_csv("rdf.csv")], float).T

    centres, others = solvated.select_atoms(first), solvated.select_atoms(second)
    pairs = [(i, j) for i in centres.indices for j in others.indices if i != j]
    with quietly():
        _, expected = mdtraj.compute_rdf(mdtraj.load(XTC, top=GRO), pairs, (0, 1.2), n_bins=60)
        peer = InterRDF(centres, others, 60, (0, 12)).run().results
    np.testing.assert_allclose(g, expected, rtol=2e-3)
    assert (
        np.abs(counts.cumsum()[1:] - peer.count.cumsum()[1:] + peer.count[0]).max() <= 2
    )  # It pairs atoms with themselves.


@pytest.mark.parametrize("periodic", [["--periodic"], pytest.param([], marks=pytest.mark.full)])
def test_contacts_of_a_split_protein_agree_with_mdanalysis(solvated, periodic):
    selection = "protein and not name H*"
    run("contacts", TPR, XTC, "--select", selection, "-o", "map.npy", "--series", "q.csv", *periodic)
    atoms, touching = solvated.select_atoms(selection), np.zeros((10, 214, 214), bool)
    for frame in solvated.trajectory:
        pairs = capped_distance(atoms.positions, atoms.positions, 4.5, box=frame.dimensions, return_distances=False)
        touching[frame.frame, *atoms.resindices[pairs].T] = True
    np.testing.assert_array_equal(np.load("map.npy"), touching.mean(0))
    fractions = [float(row["nativeFraction"]) for row in read_csv("q.csv")]
    np.testing.assert_array_equal(fractions, touching[:, np.triu(touching[0], 4)].mean(1))


def test_contacts_agree_with_mdtraj():
    mdtraj = pytest.importorskip("mdtraj")
    found = od.TrajectoryAnalyzer().contacts(od.Trajectory(*ADK, stride=50), select="not name H*")
    with quietly():
        distances, pairs = mdtraj.compute_contacts(mdtraj.load(ADK[1], top=ADK[0])[::50], periodic=False)
    np.testing.assert_array_equal(found.frequencies[*pairs.T], (distances < 0.45).mean(0))


def find_with_mdanalysis(universe, stop, **keywords):
    polar = "name N* O* and not resname NA+"
    with quietly():
        peer = HydrogenBondAnalysis(
            universe, None, f"name H* and bonded ({polar})", polar, update_selections=False, **keywords
        ).run(stop=stop)
    return {tuple(row) for row in peer.results.hbonds[:, :4].astype(int).tolist()}


def load_bonds(path):
    with od.load(path) as file:
        return {(frame, *bond) for frame in range(len(file)) for bond in file[frame]["bonds"].tolist()}


@pytest.mark.full
def test_hydrogen_bonds_of_a_solution_agree_with_mdanalysis(solvated):
    expected = find_with_mdanalysis(solvated, 2)
    assert len(expected) > 20000
    for structure in (TPR, GRO):  # The second has no bonds.
        run("hbonds", structure, XTC, "--periodic", "--stop", 2, "-o", "bonds.h5", "--overwrite")
        assert len(load_bonds("bonds.h5") ^ expected) <= 2

    run("hbonds", TPR, XTC, "--periodic", "--stop", 2, "--select", "protein", "--sources", "water", "-o", "between.h5")
    in_protein = np.isin(np.arange(len(solvated.atoms)), solvated.select_atoms("protein").indices)
    assert load_bonds("between.h5") == {bond for bond in expected if in_protein[bond[1]] != in_protein[bond[3]]}


def test_occupancies_agree_with_mdanalysis():
    universe = open_universe(*ADK)
    expected = find_with_mdanalysis(universe, 20, d_a_cutoff=3.5, d_h_a_angle_cutoff=120)
    bonds, counts = np.unique([bond[1:] for bond in expected], axis=0, return_counts=True)
    run("hbonds", *ADK, "--stop", 20, "--cutoff", 0.35, "--angle", 120, "--summary", "table.csv")
    rows = read_csv("table.csv")
    found = {tuple(int(row[f"{role}Index"]) for role in ("donor", "hydrogen", "acceptor")): row for row in rows}
    assert sorted(found) == list(map(tuple, bonds.tolist()))
    assert [float(found[bond]["occupancy"]) for bond in sorted(found)] == (counts / 20).tolist()
    assert rows[0]["occupancy"] == "1.0"
    donor = universe.atoms[int(rows[0]["donorIndex"])]
    assert rows[0]["donor"] == f"{donor.resname}{donor.resid} {donor.name}"

    frames = np.array([universe.atoms.positions / 10 for _ in universe.trajectory[:20]])
    arrays = od.Analyzer().hydrogenBonds(frames, *od.getDonorsAndAcceptors(universe), cutoff=0.35, angle=120)
    np.testing.assert_equal(arrays.occupancy(), (bonds, counts / 20))
