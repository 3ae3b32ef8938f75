"""The commands `neighbors`, `distances` and `similar`."""

import csv
import shutil
import tracemalloc

import matplotlib.image
import numpy as np
import pytest
from MDAnalysis.lib.distances import self_distance_array
from MDAnalysis.lib.mdamath import triclinic_vectors
from MDAnalysisTests.datafiles import GRO, PQR, XTC, PDB_closed, PDB_small
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr
from trajectorysamples import ADK, ALPHA, fail, open_universe, read_positions, run

import openmmdensity as od
from openmmdensity.analyses import distances as jobs

vesin = pytest.importorskip("vesin")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_triclinic_xtc_gives_vesins_neighbors():
    selection = "name CA or (name OW and resid 1:1200)"
    options = "--periodic", "--cutoff", 0.7, "--shifts", "--distances", "--stride", 4
    run("neighbors", GRO, XTC, "--select", selection, *options, "-o", "out.h5")
    atoms = open_universe(GRO, XTC).select_atoms(selection)
    with od.load("out.h5") as file:
        for found, step in zip(file, atoms.universe.trajectory[::4], strict=True):
            box = triclinic_vectors(step.dimensions, np.float64) / 10
            peer = vesin.NeighborList(cutoff=0.7, full_list=True)
            i, j, shifts, distances = peer.compute(atoms.positions.astype(float) / 10, box, True, "ijSd")
            order = np.lexsort((j, i))
            np.testing.assert_array_equal(found.pairs(), atoms.indices[np.column_stack([i, j])[order]])
            np.testing.assert_array_equal(found.shifts, shifts[order])
            np.testing.assert_allclose(found.distances, distances[order], atol=1e-6)
            assert shifts.any()


def test_half_list_between_two_selections():
    selections = "--select", "name N", "--sources", "name O", "--exclude", "residue"
    run("neighbors", PDB_small, *selections, "--cutoff", 0.35, "--half", "--vectors", "-o", "out.h5")
    universe = open_universe(PDB_small)
    x = universe.atoms.positions.astype(float) / 10
    oxygens = universe.select_atoms("name O")
    expected = [
        [n.index, o.index]
        for n in universe.select_atoms("name N")
        for o in oxygens[np.linalg.norm(x[oxygens.indices] - x[n.index], axis=1) < 0.35]
        if n.resid != o.resid
    ]
    (found,) = od.load("out.h5")
    assert found.pairs().tolist() == expected
    np.testing.assert_allclose(found.vectors, np.diff(x[expected], axis=1)[:, 0], atol=1e-6)


@pytest.mark.parametrize("cutoff", ["0", "-1", "nan"])
def test_bad_cutoff(cutoff, tmp_path):
    assert "cutoff" in fail("neighbors", PDB_small, f"--cutoff={cutoff}", "-o", "out.h5")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("piece", [2**22, 5000])
def test_distances_equal_scipys(piece, monkeypatch):
    monkeypatch.setattr(jobs, "_PIECE", piece)
    command = "distances", *ADK, *ALPHA, "--stride", 20
    run(*command, "-o", "out.h5", "--stop", 50)
    run(*command, "-o", "out.h5", "--resume")
    run(*command, "-o", "out.npy", "--dtype", "float32")
    expected = [pdist(positions) for positions in read_positions(ADK, "name CA")[::20]]
    np.testing.assert_allclose(od.load("out.h5").distances[:], expected, atol=2e-6)
    np.testing.assert_allclose(np.load("out.npy"), expected, atol=2e-6)
    assert np.load("out.npy").dtype == np.float32


def test_periodic_distances():
    run("distances", GRO, *ALPHA, "--periodic", "-o", "out.npy")
    atoms = open_universe(GRO).select_atoms("name CA")
    np.testing.assert_allclose(np.load("out.npy")[0], self_distance_array(atoms, atoms.dimensions) / 10, atol=1e-5)


def test_distances_that_fit_on_no_disk_are_refused(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: type("Usage", (), {"free": 10**9}))
    assert "needs 4.37 GB, but its disk has 1 GB free" in fail("distances", *ADK, "-o", "out.h5")


@pytest.mark.parametrize(("selection", "cutoff"), [("name CA", 0.8), ("resid 20:60 and not name H*", 0.45)])
def test_contact_frequencies(selection, cutoff):
    command = "contacts", *ADK, "--select", selection, "--stride", 7
    run(*command, "-o", "map.npy")
    run(*command, "-o", "map.csv", "--plot", "map.png", "--cutoff", cutoff)
    numbers = open_universe(*ADK).select_atoms(selection).resids
    member = (numbers == np.unique(numbers)[:, None]).astype(float)
    frames = read_positions(ADK, selection)[::7]
    expected = np.mean([member @ (squareform(pdist(x)) < cutoff) @ member.T > 0 for x in frames], axis=0)
    np.testing.assert_array_equal(np.load("map.npy"), expected)
    with open("map.csv") as file:
        rows = {(int(r["residueId1"]), int(r["residueId2"])): float(r["frequency"]) for r in csv.DictReader(file)}
    assert rows == {tuple(at + numbers[0]): expected[tuple(at)] for at in np.argwhere(np.triu(expected, 1))}
    assert matplotlib.image.imread("map.png").std() > 0.1


def test_the_summary_and_the_series_of_distances():
    outputs = "--summary", "pairs.csv", "--series", "frames.csv", "--plot", "map.png"
    run("distances", *ADK, "--select", "name CA and resid 1:9", *outputs)
    expected = np.array([pdist(positions) for positions in read_positions(ADK, "name CA and resid 1:9")])
    pairs, frames = (np.genfromtxt(name, delimiter=",", names=True, dtype=None) for name in ("pairs.csv", "frames.csv"))
    assert (pairs["atom1"][0], pairs["atom2"][0]) == ("MET1 CA", "ARG2 CA")
    np.testing.assert_allclose([pairs["meanNm"], pairs["stdNm"]], [expected.mean(0), expected.std(0)], atol=2e-6)
    np.testing.assert_allclose([frames["meanNm"], frames["greatestNm"]], [expected.mean(1), expected.max(1)], atol=2e-6)
    assert matplotlib.image.imread("map.png").std() > 0.1


def test_distances_are_streamed(monkeypatch):
    monkeypatch.setattr(jobs, "_PIECE", 2**16)
    trajectory, analyzer = od.Trajectory(PDB_small), od.TrajectoryAnalyzer()
    tracemalloc.start()
    analyzer.distances(trajectory, "out.npy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    expected = pdist(read_positions([PDB_small])[0])
    np.testing.assert_allclose(np.load("out.npy")[0], expected, atol=2e-6)
    assert peak < expected.nbytes / 4


def read_list(path):
    return np.genfromtxt(path, delimiter=",", names=True)


@pytest.mark.parametrize("query", [0, 40, 97])
def test_fingerprints_rank_frames_as_distance_rmsd_does(query):
    run("similar", *ADK, "--frame", query, "-k", 200, "-o", "out.csv")
    found = read_list("out.csv")
    distances = np.array([pdist(positions) for positions in read_positions(ADK, "name CA")])
    rmsd = np.sqrt(((distances - distances[query]) ** 2).mean(1))
    assert sorted(found["frame"]) == list(range(98))
    assert (found["frame"][0], found["distance"][0]) == (query, 0)
    assert spearmanr(found["distance"], rmsd[found["frame"].astype(int)]).statistic >= 0.95


def test_similar_equals_brute_force_across_blocks():
    run("similar", *ADK, ADK[1], "--query", PDB_small, "-k", 5, "-o", "out.csv")
    fingerprints = od.Analyzer().fingerprints
    rows = np.tile(fingerprints(read_positions(ADK, "name CA")).astype(int), (2, 1))
    distances = np.abs(rows - fingerprints(read_positions([PDB_small], "name CA"))).sum(1)
    assert read_list("out.csv")["frame"].tolist() == np.argsort(distances, kind="stable")[:5].tolist()


def test_similar_looks_for_the_structure_by_default():
    assert int(run("similar", PDB_closed, ADK[1]).splitlines()[1].split()[1]) < 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["similar", *ADK], "give --query FILE or --frame N"),
        (["similar", *ADK, "--frame", 98], "no frame 98"),
        (["similar", *ADK, "--frame", 0, "-k", 0], "--count must be at least 1"),
        (["similar", GRO, "--query", PQR, "--select", "name CA OW"], "has no partner for the structure's atom 3341"),
        (["distances", *ADK], "at most 4194304 pairs, but 3341 atoms have 5579470; select fewer"),
        (["distances", *ADK, "--select", "index 0", "-o", "out.h5"], "at least two atoms"),
        (["contacts", GRO, "--select", "all", "-o", "out.npy"], "at most 8192 residues"),
        (["neighbors", *ADK, "-o", "out.csv"], "must end in .h5"),
    ],
)
def test_refusals(arguments, message):
    assert message in fail(*arguments)
