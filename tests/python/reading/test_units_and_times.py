"""The units that a file states are honoured, none is invented, and no frame of a restarted run counts twice."""

import pickle
from pathlib import Path

import gsd.hoomd
import h5py
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from openmm import unit
from readingsamples import (
    bare_atoms,
    dump,
    in_empty_folder as in_empty_folder,
    lammps_data,
    read_all,
    record,
    save_xtc,
    write,
)
from scipy import constants
from scipy.io import netcdf_file
from trajectorysamples import ADK

import openmmdensity as od

BOHR = constants.physical_constants["Bohr radius"][0] * 1e9
NO_UNIT = r"give its unit of length in nm with lengthUnit=\.\.\."


def assert_pair(batch, distance, edge=None):
    np.testing.assert_allclose(batch.positions[-1, 1], [distance, 0, 0], rtol=1e-7)
    if edge:
        np.testing.assert_allclose(batch.boxes[-1], np.eye(3) * edge, rtol=1e-7)


@pytest.mark.parametrize(
    ("style", "nm", "daltons", "charges"),
    [
        ("real", 0.1, 1, 1),
        ("electron", BOHR, 1, 1),
        ("nano", 1, 1e-21 / constants.u, 1),
        ("micro", 1e3, 1e-15 / constants.u, 1e-12 / constants.e),
        ("cgs", 1e7, 1e-3 / constants.u, 0.1 / constants.c / constants.e),
        ("si", 1e9, 1 / constants.u, 1 / constants.e),
    ],
)
def test_the_styles_of_lammps(style, nm, daltons, charges):
    rows = [(1, 1 / charges, 0, 0, 0), (1, 0, 0.4 / nm, 0, 0)]
    path = write("a.data", lammps_data([39.948 / daltons], rows, (), "charge", f"LAMMPS data, units = {style}", 3 / nm))
    structure = od.Trajectory(path).structure
    assert structure.elements.tolist() == ["Ar", "Ar"]
    np.testing.assert_allclose(structure.column("charges"), [1, 0], rtol=1e-8)
    text = dump("id type x y z", [[(k, 1, *row[2:]) for k, row in enumerate(rows, 1)]], edge=3 / nm)
    for paths in ([path], [path, write("a.dump", text)], [write("b.dump", f"ITEM: UNITS\n{style}\n{text}")]):
        assert_pair(read_all(*paths, periodic=True), 0.4, 3)


def test_reduced_units_are_refused_until_the_length_is_given():
    pair, rows = [[(1, 1, 0, 0, 0), (2, 1, 1.5, 0, 0)]], [(1, 0, 0, 0), (1, 1.5, 0, 0)]
    frame = gsd.hoomd.Frame()
    frame.particles.N, frame.particles.position, frame.configuration.box = (
        2,
        [[0, 0, 0], [1.5, 0, 0]],
        [20] * 3 + [0] * 3,
    )
    with gsd.hoomd.open("a.gsd", "w") as file:
        file.append(frame)
    with h5py.File("a.h5md", "w") as file:
        file["particles/all/position/value"], file["particles/all/position/step"] = [frame.particles.position], [0]
        file["particles/all/box/edges"] = [20] * 3
    reduced = write("a.data", lammps_data([2], rows, (), "atomic", "units = lj"))
    for paths in (
        [write("a.dump", dump("id type x y z", pair, "ITEM: UNITS\nlj\n"))],
        [reduced],
        [reduced, write("b.dump", dump("id type x y z", pair))],
        [write("b.data", lammps_data([1], rows, (), "atomic"))],
        [write("a.xyz", '2\nLattice="20 0 0 0 20 0 0 0 20" units=lj\nAr 0 0 0\nAr 1.5 0 0\n')],
        ["a.gsd"],
        [bare_atoms(2), "a.h5md"],
    ):
        with pytest.raises(od.InputError, match=NO_UNIT):
            od.Trajectory(paths[0], paths[1:])
        trajectory = od.Trajectory(paths[0], paths[1:], periodic=True, lengthUnit=3.4 * unit.angstrom)
        assert_pair(next(pickle.loads(pickle.dumps(trajectory)).batches()), 0.51, 6.8)


def test_a_fluid_that_is_too_dense_for_angstroms():
    path = write("a.dump", dump("id x y z", [[(k, *at) for k, at in enumerate(np.ndindex(3, 3, 3))]], edge=3.2))
    with pytest.raises(od.InputError, match=f"denser than any solid; {NO_UNIT}"):
        od.Trajectory(path)
    assert read_all(path, lengthUnit=0.1).positions.max() == pytest.approx(0.2)
    for bad in (0, -1, np.nan, np.inf):
        with pytest.raises(od.InputError, match="the unit of length must be a positive number"):
            od.Trajectory(path, lengthUnit=bad)


def test_units_in_comments_and_titles():
    def read(comment, **options):
        return read_all(write("a.xyz", f"2\n{comment}\nO 0 0 0\nH 2 0 0\n"), **options)

    cell = "# CELL(abcABC):   30.0 30.0 30.0 90.0 90.0 90.0  Step: 0  Bead: 0 "
    assert_pair(read(cell + "positions{atomic_unit}  cell{atomic_unit}"), 2 * BOHR, 30 * BOHR)
    assert_pair(read(cell + "x_centroid{angstrom}  cell{atomic_unit}"), 0.2, 30 * BOHR)
    assert_pair(read("units=nm"), 2)
    assert_pair(read('length_unit="Bohr"'), 2 * BOHR)
    for harmless in ("E = -76.4 a.u., forces in Hartree/Bohr", "a 5 nm particle", "{'energy': 1}", "units=eV"):
        assert_pair(read(harmless), 0.2)
    for unclear in ("geometry in bohr", "coordinates in nm", "positions{furlong}"):
        with pytest.raises(od.InputError, match=NO_UNIT):
            read(unclear)
    title = "TITLE positions{atomic_unit} cell{angstrom}\nCRYST1   30.000   30.000   30.000  90.00  90.00  90.00 P 1\n"
    assert_pair(read_all(write("a.pdb", title + record() + record(xyz=(2, 0, 0))), periodic=True), 2 * BOHR, 3)


def save_netcdf(length, time, ids=(1, 2)):
    with netcdf_file("a.nc", "w", version=2) as file:
        for name, size in (("frame", None), ("atom", 2), ("spatial", 3)):
            file.createDimension(name, size)
        for name, axes, units, values in (
            ("coordinates", ("atom", "spatial"), length, [[0, 0, 0], [2, 0, 0]]),
            ("cell_lengths", ("spatial",), "angstrom", [30] * 3),
            ("cell_angles", ("spatial",), "degree", [90] * 3),
            ("id", ("atom",), "", ids),
            ("time", (), time, 500),
        ):
            variable = file.createVariable(name, "f", ("frame", *axes))
            variable.units, variable.scale_factor, variable[0] = units, 2.0 if name == "time" else 1.0, values
    return bare_atoms(2), "a.nc"


def test_the_units_of_netcdf():
    for length, nm, time, ps in (("Angstrom", 0.1, "femtosecond", 1), ("nanometers", 1, "nanoseconds", 1e6)):
        batch = read_all(*save_netcdf(length, time))
        assert_pair(batch, 2 * nm, 3)
        assert batch.times.tolist() == [ps]
    with pytest.raises(od.InputError, match=NO_UNIT):
        read_all(*save_netcdf("lj", "lj"))
    assert np.isnan(read_all(*save_netcdf("lj", "lj"), lengthUnit=1).times).all()
    with pytest.raises(od.InputError, match="the atoms of frame 0 have changed order"):
        read_all(*save_netcdf("angstrom", "picosecond", (2, 1)))
    Path("a.nc").write_bytes(b"CDF\x05" + bytes(40))
    with pytest.raises(od.InputError, match=r"it is a CDF-5 file.*nccopy"):
        read_all(bare_atoms(2), "a.nc")


def walk(seed, count=40):
    """Frames of 20 atoms that diffuse, at the times 0, 1, 2..."""
    return np.random.default_rng(seed).normal(0, 0.1, (count, 20, 3)).cumsum(0).round(3)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(2, 8)), min_size=1, max_size=4), st.booleans())
def test_a_run_that_went_on_from_checkpoints(restarts, is_one_file):
    """Each part goes back some frames from the end of the one before, and then some beyond it."""
    frames, parts = walk(0), [range(8)]
    for back, beyond in restarts:
        parts.append(range(max(parts[-1].stop - back, 1), parts[-1].stop + beyond))
    paths = [save_xtc(f"{k}.xtc", frames[part], part) for k, part in enumerate(parts)]
    if is_one_file:
        Path("all.xtc").write_bytes(b"".join(Path(path).read_bytes() for path in paths))
    batch = read_all(bare_atoms(20), *(["all.xtc"] if is_one_file else paths), stride=2, start=1)
    assert batch.times.tolist() == list(range(1, parts[-1].stop, 2))
    np.testing.assert_allclose(batch.positions, frames[1 : parts[-1].stop : 2], atol=1e-6)


def test_the_later_part_wins_although_it_has_diverged():
    frames, structure = walk(0), bare_atoms(20)
    diverged = frames[5:12] + np.random.default_rng(1).normal(0, 0.1, (7, 20, 3)).round(3)
    paths = save_xtc("a.xtc", frames[:9], range(9)), save_xtc("b.xtc", diverged, range(5, 12))
    np.testing.assert_allclose(read_all(structure, *paths).positions, np.vstack([frames[:5], diverged]), atol=1e-6)
    assert read_all(structure, *paths, timestep=2).times.tolist() == list(range(0, 24, 2))
    assert read_all(structure, paths[0], save_xtc("c.xtc", frames[3:6], range(3, 6))).times.tolist() == list(range(9))


def test_dumps_overlap_by_their_steps():
    rows = [[(k, *xyz) for k, xyz in enumerate(frame)] for frame in walk(0)]
    paths = [write(f"{at}.dump", dump("id x y z", rows[at : at + 5], steps=range(at, at + 5))) for at in (0, 4)]
    np.testing.assert_allclose(read_all(paths[0], *paths).positions, walk(0)[:9] / 10, atol=1e-12)


def test_replicas_all_count_and_other_overlaps_are_refused():
    structure = bare_atoms(20)
    first, second = (save_xtc(f"{at}.xtc", walk(0)[at : at + 20], range(at, at + 20)) for at in (0, 19))
    replica, late = (save_xtc(f"other{at}.xtc", walk(1)[at:], range(at, 40)) for at in (0, 12))
    unsaved = save_xtc("unsaved.xtc", walk(2)[2::2], range(2, 40, 2))
    assert len(read_all(structure, first, second, replica, first, unsaved).frames) == 39 + 40 + 20 + 19
    assert len(od.Trajectory(ADK[0], [ADK[1]] * 2)) == 2 * 98
    for paths, count in (((first, late), 48), ((second, first), 40)):
        with pytest.raises(od.InputError, match=r"does not continue that run; give the files in the order.*timestep="):
            read_all(structure, *paths)
        assert len(read_all(structure, *paths, timestep=1).frames) == count


def test_single_frames_may_come_in_any_order():
    paths = [save_xtc(f"{time}.xtc", walk(0)[time : time + 1], [time]) for time in (1, 10, 2)]
    assert read_all(bare_atoms(20), *paths).times.tolist() == [1, 10, 2]


def test_times_that_are_rounded_or_shuffled_within_a_file_lose_no_frame():
    for times in (np.arange(40) // 2, np.random.default_rng(0).permutation(40)):
        assert read_all(bare_atoms(20), save_xtc("a.xtc", walk(0), times)).times.tolist() == times.tolist()
