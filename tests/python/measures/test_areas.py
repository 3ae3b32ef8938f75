"""Measure.surfaceArea against MDTraj and FreeSASA, and the command `burial`."""

import csv
import itertools

import freesasa
import matplotlib.image
import mdtraj
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from MDAnalysis.lib.mdamath import triclinic_vectors
from MDAnalysis.transformations import unwrap
from MDAnalysisTests.datafiles import TPR, XTC, PDB_small
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr
from trajectorysamples import ADK, fail, open_universe, read_positions, run

import openmmdensity as od

AREA = od.Measure.surfaceArea()
BONDI = {"H": 0.12, "C": 0.17, "N": 0.155, "O": 0.152, "S": 0.18}
HEAVY = "protein and not name H*"


def radii_by_name(atoms):
    return np.array([BONDI[name[0]] for name in atoms.names])


def by_mdtraj(atoms, frames):
    topology = mdtraj.Topology()
    residue = topology.add_residue("ALL", topology.add_chain())
    for name in atoms.names:
        topology.add_atom(name, mdtraj.element.get_by_symbol(name[0]), residue)
    return np.array([mdtraj.shrake_rupley(mdtraj.Trajectory(x, topology), change_radii=BONDI)[0] for x in frames])


def in_points(areas, radii):
    return areas / (4 * np.pi * (radii + 0.14) ** 2) * 960


def assert_equals_mdtrajs(areas, expected, radii):
    """MDTraj has the same points, but in float, which moves a few across a rim."""
    differences = np.abs(in_points(areas - expected, radii))
    assert differences.max() < 2.01
    assert (differences > 0.01).mean() < 0.03


@pytest.fixture(scope="module")
def adk():
    atoms = open_universe(*ADK).select_atoms(HEAVY)
    frames = read_positions(ADK, HEAVY)[::97]
    return atoms, frames, radii_by_name(atoms), by_mdtraj(atoms, frames)


@pytest.fixture(scope="module")
def split():
    """A protein as stored, in pieces across a rhombic dodecahedron, and the same made whole by MDAnalysis."""
    universe = open_universe(TPR, XTC)
    atoms = universe.select_atoms(HEAVY)
    stored, box = atoms.positions.astype(float) / 10, triclinic_vectors(universe.dimensions, np.float64) / 10
    unwrap(universe.select_atoms("protein"))(universe.trajectory.ts)
    whole = atoms.positions.astype(float) / 10
    assert np.abs(np.ptp(whole - stored, axis=0)).max() > 3
    return atoms, stored, box, by_mdtraj(atoms, [whole])[0]


def test_a_trajectory_has_mdtrajs_areas(target, adk):
    _, frames, radii, expected = adk
    areas = target.analyzer.density(frames, AREA, radii=radii)
    assert_equals_mdtrajs(areas, expected, radii)
    np.testing.assert_array_equal(areas[1], od.Analyzer("Reference").density(frames[1], AREA, radii=radii))


def test_a_split_protein_in_a_triclinic_box_has_the_areas_of_the_whole(target, split):
    atoms, stored, box, expected = split
    radii = radii_by_name(atoms)
    assert_equals_mdtrajs(target.analyzer.density(stored, AREA, radii=radii, box=box), expected, radii)
    assert target.analyzer.density(stored, AREA, radii=radii).sum() > 1.05 * expected.sum()


def test_the_documented_accuracy_against_freesasas_slices(adk):
    _, frames, radii, _ = adk
    slices = freesasa.Parameters({"algorithm": freesasa.LeeRichards, "n-slices": 200})
    result = freesasa.calcCoord((10 * frames[0]).ravel(), 10 * radii, slices)
    expected = np.array([result.atomArea(atom) for atom in range(len(radii))]) / 100
    areas = od.Analyzer("CPU").density(frames[0], AREA, radii=radii)
    errors = in_points(areas - expected, radii) / 960
    assert np.abs(errors).max() < 0.01
    assert errors.std() < 0.002
    assert areas.sum() == pytest.approx(expected.sum(), rel=0.002)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32), count=st.integers(1, 6), edge=st.floats(0.4, 1.5))
def test_a_crystal_cell_has_the_areas_of_the_middle_of_its_crystal(seed, count, edge):
    rng = np.random.default_rng(seed)
    box = edge * (np.eye(3) + rng.uniform(-0.15, 0.15, (3, 3)))
    x, radii = rng.random((count, 3)) @ box, rng.uniform(0, 0.1, count)
    shifts = np.array(list(itertools.product([0, 1, -1, 2, -2, 3, -3], repeat=3))) @ box
    crystal = (shifts[:, None] + x).reshape(-1, 3)
    expected = od.Analyzer("Reference").density(
        crystal, AREA, radii=np.tile(radii, len(shifts)), particles=range(count), sources=range(len(crystal))
    )
    np.testing.assert_allclose(od.Analyzer("CPU").density(x, AREA, radii=radii, box=box), expected, rtol=1e-14)


def make_colloids(seed, count, large):
    """Small spheres that touch each other, in a cube of 4 nm, and among them some with these radii."""
    random = np.random.default_rng(seed)
    radii = random.permutation(np.append(large, random.uniform(0.1, 0.2, count - len(large))))
    return random.uniform(0, 4, (count, 3)), radii


def assert_references_areas(target, positions, **keywords):
    measure = od.Measure.surfaceArea(probe=0, points=150)
    expected = od.Analyzer("Reference").density(positions, measure, **keywords)
    np.testing.assert_array_equal(target.analyzer.density(positions, measure, **keywords), expected)
    return expected


@pytest.mark.parametrize("box", [None, 4 * np.eye(3)], ids=["open", "periodic"])
def test_a_few_large_spheres_hide_and_are_hidden(target, box):
    positions, radii = make_colloids(0, 1500, [2.1, 1.0, 1.0, 0.7])
    first, second = np.flatnonzero(radii == 1)
    positions[first] = positions[second] = positions[radii.argmax()] + 1.7
    areas = assert_references_areas(target, positions, radii=radii, box=box)
    assert areas[first] > 0 == areas[second]
    assert 0.1 < np.mean(areas == 0) < 0.9


@pytest.mark.parametrize("radius", [30, 1e4, 1e9])
def test_a_huge_sphere_is_a_wall(target, radius):
    positions, radii = make_colloids(1, 300, [])
    areas = assert_references_areas(target, np.vstack([positions, [2, 2, 2 - radius]]), radii=[*radii, radius])
    assert np.all(areas[:-1][positions[:, 2] < 1.8] == 0)
    assert np.mean(areas[:-1][positions[:, 2] > 2] > 0) > 0.9


@pytest.mark.full_on_opencl
@pytest.mark.parametrize("seed", range(3))
def test_large_spheres_in_selections_groups_and_batches(target, seed):
    positions, radii = make_colloids(seed, 1200, np.linspace(0.6, 1.3, 8))
    random = np.random.default_rng(seed)
    particles, sources = (random.permutation(1200)[:900] for _ in range(2))
    keywords = {"radii": radii, "particles": particles, "sources": sources, "groups": random.integers(0, 5, 1200)}
    keywords["box"] = 4 * np.array([[1, 0, 0], [0.3, 1, 0], [-0.4, 0.45, 1]])
    assert_references_areas(target, np.stack([positions, positions[::-1]]), **keywords)
    assert_references_areas(target, positions, systems=[0, 5, 5, 700, 1200], **keywords)


def read_table(path):
    with open(path, newline="") as file:
        rows = list(csv.DictReader(file))
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def test_burial_gives_a_table_a_picture_and_a_structure(adk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    atoms, frames, _, atom_areas = adk
    outputs = "-o", "b.h5", "--summary", "b.csv", "--plot", "b.png", "--pdb", "b.pdb"
    assert "of 214 amino acids are buried" in run("burial", *ADK, "--stride", 97, "--platform", "CPU", *outputs)

    residues = atoms.resindices
    distances = np.array([cdist(x, x) for x in frames])
    switched = (1 / (1 + (distances / 0.7) ** 6) - (floor := 1 / (1 + (1.2 / 0.7) ** 6))) / (1 - floor)
    counts = (switched * (distances < 1.2) * (residues[:, None] != residues)).sum(2)
    logarithms = np.log(distances + np.eye(len(atoms))).sum(2) / (len(atoms) - 1)

    def add_up(values):
        return np.array([np.bincount(residues, row) for row in values])

    table, sizes = read_table("b.csv"), np.bincount(residues)
    for name, unit, values, tolerance in (
        ("area", "Nm2", add_up(atom_areas), 0.004),
        ("coordination", "", add_up(counts) / sizes, 0.005),
        ("geometricMeanDistance", "Nm", np.exp(add_up(logarithms) / sizes), 1e-5),
    ):
        np.testing.assert_allclose(table[name + unit].astype(float), values.mean(0), rtol=0, atol=tolerance)
        np.testing.assert_allclose(table[f"{name}Sd{unit}"].astype(float), values.std(0), rtol=0, atol=tolerance)
    relative, areas = table["relativeArea"].astype(float), table["areaNm2"].astype(float)
    for name, largest in (("GLY", 1.04), ("HSD", 2.24)):
        chosen = table["residueName"] == name
        np.testing.assert_allclose(relative[chosen], areas[chosen] / largest)
    assert spearmanr(relative, table["coordination"].astype(float))[0] < -0.9

    assert matplotlib.image.imread("b.png").std() > 0.05
    coloured = open_universe("b.pdb").atoms
    assert spearmanr(coloured.tempfactors, relative[residues])[0] > 0.9999
    with od.load("b.h5") as file:
        assert file.areas.shape == (2, 214)
        np.testing.assert_array_equal(file.summary()["areaNm2"], areas)


@pytest.mark.full
def test_burial_of_a_split_protein_resumes_and_needs_no_box(split, tmp_path):
    atoms, _, _, expected = split
    expected = np.bincount(atoms.resindices, expected)
    analyzer = od.TrajectoryAnalyzer("CPU")
    for periodic in (False, True):
        table = analyzer.burial(
            od.Trajectory(TPR, [XTC], stop=1, periodic=periodic), output=tmp_path / f"{periodic}.h5"
        )
        np.testing.assert_allclose(table["areaNm2"], expected, rtol=0, atol=0.004)
    longer = od.Trajectory(TPR, [XTC], stop=3)
    resumed, direct = analyzer.burial(longer, output=tmp_path / "False.h5", resume=True), analyzer.burial(longer)
    assert resumed.text() == direct.text()


def test_burial_of_a_fragment_gives_no_relative_area_that_would_mislead():
    analyzer, trajectory = od.TrajectoryAnalyzer("CPU"), od.Trajectory(PDB_small)
    whole = analyzer.burial(trajectory)
    alone = analyzer.burial(trajectory, select="resid 1:10", sources="resid 1:10")
    covered = analyzer.burial(trajectory, select="resid 1:10")
    np.testing.assert_array_equal(covered["areaNm2"], whole["areaNm2"][:10])
    assert alone["areaNm2"].sum() > 2 * covered["areaNm2"].sum()
    for table in (analyzer.burial(trajectory, select="name CA"), analyzer.burial(trajectory, probe=0.3)):
        assert np.isnan(table["relativeArea"]).all()
        assert "Only whole standard amino acids" in table.note


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--select", "name HA"], "select has no heavy atoms"),
        (["--select", "resname XYZ"], "resname XYZ"),
        (["--probe=-1"], "probe must be finite and not negative, got -1"),
        (["--points", 0], "points must lie between 1 and"),
    ],
)
def test_bad_burial_is_named(options, message):
    assert message in fail("burial", PDB_small, *options)
