"""Choosing atoms: by text, AtomGroup or indices, once or anew in each frame."""

import csv

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from trajectorysamples import ADK, fail, open_universe, read_positions, run, save

import openmmdensity as od
from openmmdensity.files import reduce
from openmmdensity.files.averages import average

NEAR = "around 5 index 0"


@pytest.fixture
def gas(tmp_path, monkeypatch):
    """The files, and six frames of four residues whose atoms jump about. In frame 3 none is near atom 0."""
    monkeypatch.chdir(tmp_path)
    atoms = open_universe(*ADK).select_atoms("resid 1:4")
    frames = np.random.default_rng(3).uniform(0, 1.2, (6, len(atoms), 3))
    frames[:, 0] = 0.6
    frames[3, 0, 2] = 1.75
    paths = save("gas.pdb", frames[:1], atoms=atoms), save("gas.dcd", frames)
    frames = read_positions(paths)
    near = np.linalg.norm(frames - frames[:, :1], axis=2) < 0.5
    near[:, 0] = False
    return (*paths, "--platform", "CPU"), frames, near, atoms.resindices


def log_distances(frames):
    return np.log([cdist(x, x) + np.eye(len(x)) for x in frames])


def test_followed_sources_and_their_geometric_mean(gas):
    inputs, frames, near, residues = gas
    command = "density", *inputs, "--select", "index 1:30", "--sources", NEAR, "--exclude", "residue", "--follow"
    assert "warning" not in run(*command, "-o", "out.h5", "--stop", 4)
    run(*command, "-o", "out.h5", "--resume", "--summary", "summary.csv", "--plot", "out.png")
    counted = near[:, None] & (residues[1:31, None] != residues)
    expected = (log_distances(frames)[:, 1:31] * counted).sum(2)
    with od.load("out.h5") as file:
        np.testing.assert_allclose(file.values[:], expected, atol=1e-4)
        np.testing.assert_array_equal(file.sourceCounts[:], counted.sum(2))
        assert file.followedSources == NEAR
        own = np.ix_([0, 1, 2, 4, 5], residues[1:31] == 0)
        means = np.exp(expected[own].sum(1) / counted.sum(2)[own].sum(1))
        summary = file.summary()
        assert summary["geometricMeanDistanceNm"][0] == pytest.approx(means.mean(), rel=1e-5)
        assert summary["standardDeviation"][0] == pytest.approx(means.std(), rel=1e-3)
    assert "'followedSources' is" in fail(*command, "-o", "out.h5", "--resume", "--sources", "around 6 index 0")


def test_followed_particles_in_every_format(gas):
    inputs, frames, near, residues = gas
    command = "density", *inputs, "--select", NEAR, "--follow"
    expected = np.where(near, (log_distances(frames) * near[:, None]).sum(2), np.nan)
    for name in ("out.npy", "out.csv", "out.pdb"):
        run(*command, "-o", name)
    np.testing.assert_allclose(np.load("out.npy"), expected, atol=1e-4)
    with open("out.csv") as file:
        rows = list(csv.DictReader(file))
    assert [[int(row["step"]), int(row["atomIndex"])] for row in rows] == np.argwhere(near).tolist()
    means = np.exp(expected / (near.sum(1)[:, None] - 1))[near]
    np.testing.assert_allclose([float(row["geometricMeanDistanceNm"]) for row in rows], means, rtol=1e-5)
    np.testing.assert_array_equal(open_universe("out.pdb").atoms.occupancies, near.any(0))
    run(*command, "-o", "residues.npy", "--per-residue")
    assert np.load("residues.npy")[5, 1] == pytest.approx(np.nanmean(expected[5, residues == 1]), abs=1e-4)


def test_followed_neighbors(gas):
    inputs, frames, near, _ = gas
    run("neighbors", *inputs, "--select", NEAR, "--sources", "all", "--follow", "--distances", "-o", "out.h5")
    with od.load("out.h5") as file:
        np.testing.assert_array_equal(file.selected[:], near)
        for found, x, chosen in zip(file, frames, near, strict=True):
            distances = cdist(x, x)
            listed = chosen[:, None] & (distances < 0.5) & (distances > 0)
            np.testing.assert_array_equal(found.pairs(), np.argwhere(listed))
            np.testing.assert_allclose(found.distances, distances[listed], atol=1e-6)


def test_the_class_follows_updating_sources(gas):
    inputs, frames, near, _ = gas
    universe = open_universe(*inputs[:2])
    sources = universe.select_atoms(NEAR, updating=True)
    results = od.DensityAnalysis(universe.atoms[:9], sources=sources).run().results
    np.testing.assert_allclose(results.atomValues, (log_distances(frames) * near[:, None]).sum(2)[:, :9], atol=1e-4)


@pytest.mark.parametrize("command", ["density", "neighbors"])
@pytest.mark.parametrize(("option", "side"), [("--select", "particles"), ("--sources", "sources")])
def test_a_selection_follows_the_frames_unless_told_otherwise(gas, command, option, side):
    command = command, *gas[0], option, NEAR, "-o", "out.h5", "--overwrite"
    assert "follow the frames" in run(*command)
    assert getattr(od.load("out.h5"), f"followed{side.title()}") == NEAR
    for frozen in (["--no-follow"], ["--stop", 1]):
        assert "follow the frames" not in run(*command, *frozen)
        np.testing.assert_array_equal(getattr(od.load("out.h5"), side), np.flatnonzero(gas[2][0]))


def test_a_selection_that_cannot_follow_the_frames_is_refused(gas):
    assert "use --no-follow to keep those of the first frame" in fail("distances", *gas[0], "--select", NEAR)
    assert f"6 frames of {gas[2][0].sum()} atoms" in run("distances", *gas[0], "--select", NEAR, "--no-follow")


def test_which_selections_depend_on_positions():
    depends = od.Trajectory(*ADK)._scene.depends_on_positions
    for text in (
        "name OW and (around 6 protein)",
        "byres(sphzone 3 index 0)",
        "sphlayer 1 2 all",
        "isolayer 1 2 all",
        "cyzone 1 2 -2 all",
        "cylayer 1 2 3 4 all",
        "not point 1 2 3 4",
        "prop z>5",
        "prop abs x <= 5",
        "prop 5 < z",
        "same x as index 0",
    ):
        assert depends(text), text
    for text in ("protein", "prop mass > 2", "prop charge<0 and name z", "same residue as name X", "segid pointer"):
        assert not depends(text), text


def test_text_group_and_indices_choose_the_same_atoms(gas):
    trajectory, analyzer = od.Trajectory(*gas[0][:2]), od.TrajectoryAnalyzer("CPU")
    group, others = (open_universe("gas.pdb").select_atoms(text) for text in ("name C*", "name N O"))
    for name, select, sources in [("a", "name C*", "name N O"), ("b", group, others), ("c", group.ix, list(others.ix))]:
        analyzer.density(trajectory, f"{name}.npy", select=select, sources=sources)
    values = np.load("a.npy")
    np.testing.assert_array_equal([np.load("b.npy"), np.load("c.npy")], [values, values])
    np.testing.assert_array_equal(od.Analyzer("CPU").density(gas[1], particles=group, sources=others), values)
    in_class = od.DensityAnalysis(open_universe(*gas[0][:2]).atoms[group.ix], sources=others.ix).run().results
    np.testing.assert_allclose(in_class.atomValues, values, atol=1e-4)
    force = od.DensityForce()
    force.setParticles(group)
    assert force.getParticles().tolist() == group.ix.tolist()
    with pytest.raises(od.InputError, match="groups must hold"):
        force.setGroups(group)


@pytest.mark.parametrize(
    ("select", "message"),
    [
        ([], "select has no atoms"),
        ([0, -1], "select contains -1, but the structure has"),
        ([3, 1, 3], "select contains 3 more than once"),
        ([True, False], "numpy.flatnonzero turns a mask into indices"),
        (lambda: open_universe(*ADK).atoms[:3], "select belongs to a Universe of 3341 atoms"),
        (lambda: open_universe("gas.pdb").select_atoms(NEAR, updating=True), "select has updating=True"),
    ],
)
def test_bad_atoms(gas, select, message):
    with pytest.raises(od.InputError, match=message):
        od.TrajectoryAnalyzer("CPU").density(
            od.Trajectory("gas.pdb"), "out.h5", select=select() if callable(select) else select
        )


@pytest.mark.parametrize("block", [1, 7, 2**18])
def test_sums_over_frames_do_not_depend_on_their_blocks(monkeypatch, block):
    monkeypatch.setattr(reduce, "BLOCK", block)
    random = np.random.default_rng(block)
    values, keys = random.normal(1e9, 1, (50, 3)), random.integers(-2, 3, (200, 2))
    np.testing.assert_array_equal(reduce.total(keys), keys.sum(0))
    found = reduce.find_frequent(keys, lambda rows: 10 * rows[:, 0] + rows[:, 1] + 22)
    np.testing.assert_equal(found, (np.unique(keys @ [10, 1] + 22), 0))
    values[random.random(50) < 0.5, 1] = np.nan
    np.testing.assert_allclose(average(values)[:2], [values.mean(0), values.std(0)], rtol=1e-6)
    expected = np.nanmean(values, 0), np.nanstd(values, 0)
    np.testing.assert_allclose(average(values, skip_nan=True)[:2], expected, rtol=1e-6)
