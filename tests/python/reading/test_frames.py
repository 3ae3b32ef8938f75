"""No frame is lost, times are never invented, and reading costs no more than it must."""

import bz2
import gzip
import lzma
import os
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import MDAnalysis as mda
import numpy as np
import pytest
from MDAnalysis.lib.formats.libmdaxdr import TRRFile
from MDAnalysisTests import datafiles as data
from openmm import unit
from readingsamples import (
    bare_atoms,
    dump,
    gro,
    in_empty_folder as in_empty_folder,
    read_all,
    record,
    with_new_mdanalysis,
    write,
)
from trajectorysamples import fail, run, save

import openmmdensity as od
from openmmdensity.trajectory.readers.formats import read_structure
from openmmdensity.trajectory.readers.opening import relaying_warnings
from openmmdensity.trajectory.universe import UniverseFrames

FRAMES = np.random.default_rng(0).uniform(1, 9, (6, 5, 3)).round(3)  # In Å.


def numbers(row):
    return "".join(f"{x:8.3f}" for x in row)


def pdb_frame(frame):
    return "".join(record(k, "AR", "AR", k, xyz) for k, xyz in enumerate(frame))


def cif_frame(model, frame):
    return "".join(f"ATOM Ar {numbers(xyz)} {model} 1.000\n" for xyz in frame)


CIF_KEYS = ("group_PDB", "type_symbol", "Cartn_x", "Cartn_y", "Cartn_z", "pdbx_PDB_model_num", "occupancy")
DUMP_ITEMS = (
    "ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n5\nITEM: BOX BOUNDS pp pp pp\n0 9\n0 9\n0 9\nITEM: ATOMS id x y z\n"
)
TEXTS = {
    "end.pdb": "".join(pdb_frame(frame) + "END\n" for frame in FRAMES),
    "model.pdb1": "".join(f"MODEL\n{pdb_frame(frame)}ENDMDL\n" for frame in FRAMES) + "END\n",
    "unended.ent": "".join(f"MODEL\n{pdb_frame(frame)}" for frame in FRAMES),
    "a.xyz": "".join("5\n\n" + "".join(f"Ar {numbers(xyz)}\n" for xyz in frame) + "\n" for frame in FRAMES),
    "a.dump": "".join(DUMP_ITEMS + "".join(f"{k} {numbers(x)}\n" for k, x in enumerate(frame)) for frame in FRAMES),
    "replicas.crd": "title\n"
    + "".join(
        f"REMD         1        1      500  300.00\n{numbers(x.flat[:10])}\n{numbers(x.flat[10:])}\n" for x in FRAMES
    ),
    "a.mol2": "".join(
        "@<TRIPOS>MOLECULE\n\n5 0\nSMALL\nNO_CHARGES\n\n@<TRIPOS>ATOM\n"
        + "".join(f"{k} Ar {numbers(xyz)} Ar\n" for k, xyz in enumerate(frame))
        for frame in FRAMES
    ),
    "a.mdcrd": "title\n" + "".join(f"{numbers(frame.flat[:10])}\n{numbers(frame.flat[10:])}\n" for frame in FRAMES),
    "a.cif": "data_a\nloop_\n"
    + "".join(f"_atom_site.{key}\n" for key in CIF_KEYS)
    + "".join(cif_frame(*each) for each in enumerate(FRAMES, 1)),
}
FORMS = {
    "plain": ("", bytes),
    "byte-order mark": ("", lambda content: b"\xef\xbb\xbf" + content),
    "carriage returns": ("", lambda content: content.replace(b"\n", b"\r")),
    "trailing blanks": ("", lambda content: content.replace(b"\n", b"  \r\n") + b"\r\n\r\n"),
    "gzip": (".gz", gzip.compress),
    "bzip2": (".bz2", bz2.compress),
    "xz": (".XZ", lzma.compress),
}


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.filterwarnings("error:.*cut short")
def test_text_trajectories_in_any_form_and_order(name):
    for form, (extension, change) in FORMS.items():
        Path(name + extension).write_bytes(change(TEXTS[name].encode()))
        trajectory = od.Trajectory(bare_atoms(5), name + extension)
        assert trajectory.numFrames == 6, form
        for frames in (range(6), range(4, 6), range(1, 2), range(3, 4), range(0, 6, 5)):
            np.testing.assert_allclose(trajectory.read(range(5), frames).positions, FRAMES[frames] / 10, atol=1e-7)


@pytest.mark.parametrize("name", TEXTS)
def test_text_cut_anywhere_gives_only_right_frames(name):
    structure, text = bare_atoms(5), TEXTS[name]
    last_coordinate = text.rindex(f"{FRAMES[-1, -1, -1]:.3f}") + 5
    for end in range(text.rindex(f"{FRAMES[-1, 0, 0]:.3f}") + 1, last_coordinate)[::-3]:
        with pytest.warns(UserWarning, match="cut short; using the 5 before it"):
            np.testing.assert_allclose(
                read_all(structure, write(name, text[:end])).positions, FRAMES[:5] / 10, atol=1e-7
            )


def test_a_compressed_file_that_is_still_being_written():
    text = "".join(f"1\n\nAr {x} 0 0\n" for x in range(9000))
    Path("a.xyz.gz").write_bytes(gzip.compress(text.encode())[:-3000])
    with pytest.warns(UserWarning, match="cut short"):
        trajectory = od.Trajectory("a.xyz.gz", start=-2)
    np.testing.assert_allclose(next(trajectory.batches()).positions[:, 0, 0] * 10, trajectory.frames)
    assert trajectory.numFrames > 5000


@pytest.mark.parametrize("stride", [1, 3])
def test_a_compressed_file_is_unpacked_a_fixed_number_of_times(stride, monkeypatch):
    Path("a.xyz.gz").write_bytes(gzip.compress(TEXTS["a.xyz"].encode() * 100))
    trajectory = od.Trajectory("a.xyz.gz", stride=stride)
    seeks, seek = [], gzip.GzipFile.seek
    monkeypatch.setattr(gzip.GzipFile, "seek", lambda file, *place: seeks.append(place) or seek(file, *place))
    assert sum(len(batch.frames) for batch in trajectory.batches()) == 600 // stride
    assert len([place for place in seeks if place != (0, 1)]) <= 1  # (0, 1) only asks for the position.


@pytest.mark.parametrize("kind", ["dcd", "xtc", "trr", "nc"])
def test_compressed_binary_files_leave_nothing_behind(kind, tmp_path, monkeypatch):
    Path(f"a.{kind}.gz").write_bytes(gzip.compress(Path(save(f"a.{kind}", FRAMES / 10)).read_bytes()))
    structure, before = bare_atoms(5), set(os.listdir())
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    np.testing.assert_allclose(read_all(structure, f"a.{kind}.gz").positions, FRAMES / 10, atol=1e-6)
    assert set(os.listdir()) == before


def test_models_of_different_sizes():
    path = write("a.pdb", pdb_frame(FRAMES[0]) + "END\n" + pdb_frame(FRAMES[1, :2]) + "END\n")
    assert "frame 1 has 2 atoms, but the first has 5" in fail("density", path, "-o", "out.npy")
    assert read_all(path, stop=1).positions.shape == (1, 5, 3)
    assert "columns 31 to 54 are not 3 numbers in 'ATOM" in fail(
        "density", write("b.pdb", record().replace(".", ",")), "-o", "b.npy"
    )


def test_trr_frames_without_positions_are_passed_over():
    with TRRFile("a.trr", "w") as file:
        for step, frame in enumerate(FRAMES):
            file.write(frame if step % 2 else None, frame, frame if step == 2 else None, np.eye(3), step, step, 0, 5)
    batch = read_all(bare_atoms(5), "a.trr", start=1)
    assert batch.times.tolist() == [3, 5]
    np.testing.assert_allclose(batch.positions, FRAMES[3::2], rtol=2e-7)


def test_times_are_the_files_or_the_users_or_nan():
    path = write("a.pdb", TEXTS["end.pdb"])
    assert "warning" not in run("density", path, "-o", "a.h5")
    assert np.isnan(od.load("a.h5").times[:]).tolist() == [True] * 6
    assert "warning" not in run(
        "density", path, path, path, "--timestep", 2.5, "--start", 5, "--stride", 3, "-o", "b.h5"
    )
    assert od.load("b.h5").times[:].tolist() == [12.5, 20, 27.5]
    with warnings.catch_warnings(action="error"):
        copy = pickle.loads(pickle.dumps(od.Trajectory(path, timestep=500 * unit.femtoseconds, stop=3)))
        np.testing.assert_allclose(next(copy.batches()).times, [0, 0.5, 1])
        read_all(write("one.pdb", pdb_frame(FRAMES[0])))
        titled = "".join(f"TITLE     Protein t=  {time} step= 5\n{pdb_frame(FRAMES[0])}ENDMDL\n" for time in (0.5, 1e3))
        assert read_all(write("gromacs.pdb", titled)).times.tolist() == [0.5, 1000]
    for bad in (0, -1, np.nan, [1], unit.nanometer * 1):
        with pytest.raises(od.InputError, match="the timestep must be a"):
            od.Trajectory(path, timestep=bad)


def test_times_that_are_all_zero_are_none():
    with TRRFile("a.trr", "w") as file:
        for frame in FRAMES:
            file.write(frame, None, None, np.eye(3), 0, 0, 0, 5)
    assert np.isnan(read_all(bare_atoms(5), "a.trr").times).tolist() == [True] * 6


def test_tpr_coordinates_are_refused_from_an_mdanalysis_that_misreads_them(monkeypatch):
    monkeypatch.setattr("MDAnalysis.__version__", "2.10.0")
    message = r"MDAnalysis 2.10.0 misreads the coordinates in TPR files; install 2.11"
    with pytest.raises(od.InputError, match=message):
        od.Trajectory(data.TPR2024)
    with pytest.raises(od.InputError, match=message):
        UniverseFrames(mda.Universe(data.TPR2024), False, False)
    assert len(od.Trajectory(data.TPR, [data.XTC])) == 10


@with_new_mdanalysis
def test_tpr_coordinates_are_right_or_refused():
    first = read_all(data.TPR2024, periodic=True)
    np.testing.assert_allclose(first.positions[0, 0], [0.325, 1.004, 1.038], atol=1e-6)
    np.testing.assert_allclose(first.boxes[0], np.diag([7.91, 7.91, 3.79]), atol=1e-6)
    # MDAnalysis does not skip intermolecular interactions, and so starts early. Put such integers in its way.
    content = Path(data.TPR2024).read_bytes()
    start = content.index(first.positions[0, 0].astype(">f4").tobytes()[:3])
    Path("a.tpr").write_bytes(content[:start] + np.array([0] * 90 + [1, 0, 1], ">i4").tobytes() + content[start:])
    with pytest.raises(od.InputError, match="misreads its coordinates, as it does with intermolecular interactions"):
        od.Trajectory("a.tpr")


def test_the_atoms_of_a_tpr_file_are_read_whatever_follows_them():
    content = Path(data.TPR2024).read_bytes()
    Path("a.tpr").write_bytes(
        content[: content.index(np.array(0.325, ">f4").tobytes()[:3], len(content) - 2263 * 24 - 20000) - 1000]
    )
    expected, found = mda.Universe(data.TPR2024).atoms, read_structure("a.tpr")
    assert found.names.tolist() == expected.names.tolist()
    assert sorted(found.bonds.tolist()) == sorted(np.sort(expected.bonds.indices).tolist())
    Path("b.tpr").write_bytes(content[:20000])
    with pytest.raises(od.InputError, match="it ends too early"):
        read_structure("b.tpr")


@pytest.mark.parametrize("end", ["END", "TER", "ENDMDL", f"{'END':80}"])
@pytest.mark.parametrize("start", ["", "REMARK joined\n", "MODEL        2\n"])
def test_files_that_were_joined_without_a_line_end(start, end):
    with pytest.raises(od.InputError, match="a record that does not start its line"):
        read_all(write("a.pdb", (start + pdb_frame(FRAMES[0]) + end) * 3))
    with pytest.raises(od.InputError, match="a record that does not start its line"):
        read_all(write("a.pdb", pdb_frame(FRAMES[0]).rstrip() * 2))


def test_a_line_that_is_cut_within_a_number():
    lines = pdb_frame(FRAMES[0]).splitlines(keepends=True)
    atoms = gro([(1, "AR", "AR")] * 3, "5.12345 5.12345 5.12345")
    velocities = [[(1, 1.5, 2.5, 3.5, 0), (2, 1.5, 2.5, 3), (3, 1.5, 2.5, 3.5, 0)]]
    for name, text, message in (
        ("a.pdb", "".join([lines[0][:52], "\n", *lines[1:]]), "columns 31 to 54 are not 3 numbers"),
        ("a.gro", atoms.replace("0.000\n", "0.0\n", 1), "columns 21 to 44 are not 3 numbers"),
        ("b.gro", atoms[:-3], "cut short"),
        ("a.dump", dump("id x y z vx", velocities), "do not have the columns id x y z vx"),
        ("a.rst7", "title\n    3\n" + "   1.2345678" * 6 + "\n" + ("   1.2345678" * 3)[:-4], "cut short"),
    ):
        with pytest.raises(od.InputError, match=message):
            read_all(*[bare_atoms(3)] * (name == "a.rst7"), write(name, text))


def test_a_remedy_counts_frames_through_all_files():
    paths = bare_atoms(5), write("a.xyz", TEXTS["a.xyz"]), write("b.xyz", TEXTS["a.xyz"] + "1\n\nAr 0 0 0\n")
    with pytest.raises(od.InputError, match=r"b\.xyz: frame 6 has 1 atoms, but the first has 5; stop=12 leaves"):
        read_all(*paths)
    assert len(read_all(*paths, stop=12).frames) == 12


def test_a_librarys_doubts_are_passed_on():
    with pytest.warns(UserWarning) as caught, relaying_warnings("folder/a.psf"):
        warnings.warn("Element information is missing", stacklevel=1)
        warnings.warn("the old way", DeprecationWarning, stacklevel=1)
        warnings.warn("two atoms have one id", stacklevel=1)
    assert [str(each.message) for each in caught] == ["a.psf: two atoms have one id"]


def test_selections_in_other_frames_and_bad_atoms():
    trajectory = od.Trajectory(write("a.xyz", TEXTS["a.xyz"]))
    for frame in range(6):
        assert trajectory.indices("prop x > 8", frame).tolist() == np.flatnonzero(FRAMES[frame, :, 0] > 8).tolist()
    np.testing.assert_allclose(trajectory.universe.atoms.positions, FRAMES[0], rtol=1e-6)
    for atoms in ([5], [-1], [0.5], "all"):
        with pytest.raises(od.InputError, match="indices below 5"):
            trajectory.read(atoms, range(1))


def test_pdb_and_dcd_need_no_slow_import():
    paths = write("a.pdb", pdb_frame(FRAMES[0])), save("a.dcd", FRAMES / 10, [0.5, 0.5, 0.5, 90, 90, 90])
    code = f"import sys, openmmdensity as od; list(od.Trajectory(*{paths}).batches()); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"MDAnalysis", "scipy.sparse", "gsd"} & set(modules)
