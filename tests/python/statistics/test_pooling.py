"""Occupancies and lifetimes, pooled or not, against sets of pairs that are followed frame by frame."""

import collections
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from MDAnalysisTests.datafiles import PRMpbc, TRJpbc_bz2
from scipy.spatial.distance import cdist
from trajectorysamples import ADK, fail, open_universe, read_positions, run, save

import openmmdensity as od
from openmmdensity.files import pictures, reduce

WET = [PRMpbc, TRJpbc_bz2]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(reduce, "BLOCK", 300)  # Many stays then span the runs of frames that are read together.


def follow(frames, rename):
    """For each pair under its new name: its fraction of the frames, its number of stays, and their mean length."""
    seen, formed, present = collections.Counter(), collections.Counter(), collections.Counter()
    for before, now in zip([set(), *frames], frames, strict=False):
        seen.update(set(map(rename, now)))
        present.update(map(rename, now))
        formed.update(map(rename, now - before))
    return {key: (seen[key] / len(frames), formed[key], present[key] / formed[key]) for key in seen}


def read_rows(table, keys, fraction):
    values = zip(*(table[name].tolist() for name in (fraction, "events", "lifetimeFrames")), strict=True)
    rows = dict(zip(zip(*(table[key].tolist() for key in keys), strict=True), values, strict=True))
    assert len(rows) == table.numRows
    return rows


@pytest.mark.parametrize("paths", [ADK, WET], ids=["protein", "water"])
@pytest.mark.parametrize("pool", [None, "atom", "residue"])
def test_hydrogen_bonds(paths, pool):
    trajectory = od.Trajectory(*paths, timestep=2.5, periodic=False)
    table = od.TrajectoryAnalyzer().hydrogenBonds(trajectory, pool=pool, output="a.h5")
    atoms = open_universe(*paths).atoms
    partners = atoms.resindices if pool == "residue" else atoms.indices
    water = set(partners[atoms.resnames == "WAT"].tolist()) if pool else set()
    with od.load("a.h5") as file:
        frames = [set(map(tuple, partners[frame["bonds"][:, :: 2 if pool else 1]].tolist())) for frame in file]
    expected = follow(frames, lambda bond: tuple(-1 if each in water else each for each in bond))
    assert read_rows(table, [name for name in table if name.endswith("Index")], "occupancy") == expected
    np.testing.assert_allclose(table["lifetimePs"], 2.5 * table["lifetimeFrames"])
    assert ("water" in table["donor"]) == bool(water)


@pytest.mark.parametrize("pool", ["atom", "residue"])
def test_contacts_with_water(pool):
    trajectory, atoms = od.Trajectory(*WET, asStored=True), open_universe(*WET).atoms
    options = {"select": "protein", "sources": "all", "pool": pool, "output": "a.h5"}
    od.TrajectoryAnalyzer().contacts(trajectory, 0.3, **options, plot="a.png")
    heavy = [(atom.bonded_atoms[0] if atom.mass < 2 and atom.resname != "WAT" else atom).index for atom in atoms]
    is_water = atoms.resnames == "WAT"
    heavy = np.where(is_water, [atom.residue.atoms[0].index for atom in atoms], heavy)
    partners, protein, frames = atoms.resindices if pool == "residue" else heavy, np.flatnonzero(~is_water), []
    for positions in read_positions(WET):
        pairs = np.argwhere(cdist(positions[protein], positions) < 0.3)
        pairs = pairs[np.diff(atoms.resindices[pairs])[:, 0] != 0]
        frames.append(set(map(tuple, np.sort(partners[pairs]).tolist())))
    water = set(partners[is_water].tolist())
    keys = [f"{'residueIndex' if pool == 'residue' else 'index'}{side}" for side in "12"]
    found = read_rows(od.load("a.h5").summary(), keys, "frequency")
    assert found == follow(frames, lambda pair: tuple(-1 if each in water else each for each in pair))


def test_waters_that_take_turns_at_a_site_have_their_residence_time():
    """One of three is there at a time, and leaves with a chance of a tenth in each frame. The site is half empty."""
    rows = [("NA", "NA"), *[("O", "HOH")] * 3]
    line = "HETATM{0:5d} {1:>2s}   {2:3s} A{0:4d}    {3:8.3f}   0.000   0.000  1.00  0.00          {1:>2s}\n"
    Path("a.pdb").write_text("".join(line.format(k + 1, *row, 10.0 * k) for k, row in enumerate(rows)))
    turns = (np.random.default_rng(0).random(6000) < 0.1).cumsum() % 6
    frames = np.zeros((6000, 4, 3))
    frames[:, 1:, 0] = np.where(turns[:, None] == [0, 2, 4], 0.24, [1, 2, 3])
    save("a.dcd", frames)
    options = "--select", "resname NA", "--sources", "water", "--cutoff", 0.3, "--timestep", 2, "--pool", "residue"
    run("contacts", "a.pdb", "a.dcd", *options, "-o", "a.h5")
    table = od.load("a.h5").summary()
    assert table["residueName2"].tolist() == ["water"]
    assert table["lifetimePs"] == pytest.approx(20, rel=0.15)
    assert table["standardError"] == pytest.approx(np.sqrt(0.25 * 9 / 6000), rel=0.25)  # (1 + 0.8) / (1 - 0.8) is 9.
    assert "leave out --groups" in fail("contacts", "a.pdb", *options, "--groups", "chain")


def draw_contacts(*options):
    run("contacts", *ADK, "--stop", 5, *options, "-o", "a.h5", "--overwrite")
    with od.load("a.h5") as file:
        file._draw(figure := Figure(layout="constrained"))
        return figure.get_axes()[0], file.contactMap().frequencies


def test_two_selections_are_drawn_as_a_rectangle_or_as_bars():
    axes, frequencies = draw_contacts("--select", "resid 1:110", "--sources", "resid 120:160")
    np.testing.assert_array_equal(axes.images[0].get_array(), frequencies[110:, :110])
    assert axes.images[0].get_extent() == [0.5, 110.5, 119.5, 160.5]
    axes, frequencies = draw_contacts("--select", "resid 214", "--sources", "resid 1:213")
    assert [bar.get_width() for bar in axes.patches] == sorted(filter(None, frequencies[213, :213]), reverse=True)
    assert not np.diagonal(draw_contacts()[0].images[0].get_array()).any()


def test_labels_stand_clear_and_have_no_offset():
    with pictures.drawing("a.png") as figure:
        axes = figure.subplots()
        axes.plot(range(40), 11300 + np.linspace(0, 0.1, 40))
        axes.set_xticks(range(40), [f"PROA {1000 + place}" for place in range(40)])
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in axes.get_xticklabels()]
    assert len(boxes) > 3
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert not axes.yaxis.get_offset_text().get_text()
    assert all(label.get_text().startswith("11") for label in axes.get_yticklabels())
