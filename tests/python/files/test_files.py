"""The HDF5 frame store: what it writes, reads back and refuses."""

import os
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
from framesamples import PRODUCT, SUM, assert_frames, contents, density, frame, neighbors, waters, write

from openmmdensity import files, load
from openmmdensity.files import growing
from openmmdensity.files.fingerprints import load_fingerprints, save_fingerprints

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.h5"


@pytest.mark.parametrize("frames", [0, 1, 3])
@pytest.mark.parametrize("count", [0, 1, 33, 8192, 8193, 131073])
def test_density_round_trip(path, count, frames):
    description = density(count)
    assert_frames(write(path, description, range(frames)), description, range(frames))


def test_density_file_describes_itself(path):
    write(path, density(9, particles=[7, 0], sources=[1, 2], groups=np.arange(9) // 3, periodic=True), [10, 20])
    file = load(path)
    assert (file.kind, file.measure, file.measureParameters) == ("density", "distanceProduct", '{"lengthUnit": 1.0}')
    assert (len(file), file.periodic, file.numAtoms) == (2, True, 9)
    assert file.units == {"values": PRODUCT.unit, "times": "ps", "steps": ""}
    assert (file.particles.tolist(), file.sources.tolist()) == ([7, 0], [1, 2])
    assert {name: column.tolist() for name, column in file.atoms.items()} == {
        "index": [7, 0],
        "name": ["H1", "O"],
        "element": ["H", "O"],
        "residueIndex": [2, 0],
        "residueName": ["HOH", "HOH"],
        "residueId": ["3", "1"],
        "chainId": ["A", "A"],
    }
    assert [row.tolist() for row in file] == [[11, 12], [21, 22]]
    with pytest.raises(IndexError, match=r"no frame 2 in .*, which has 2"):
        file[2]
    file.close()
    with pytest.raises(ValueError, match="has been closed"):
        file[0]


def test_per_residue_columns_are_in_residue_order(path):
    file = load(write(path, density(9, particles=[7, 0, 1], perResidue=True), [1]))
    assert file.values.shape == (1, 2)
    assert (file.residues["index"].tolist(), file.residues["id"].tolist()) == ([0, 2], ["1", "3"])


def test_names_outside_ascii_survive(path):
    atoms = files.Atoms(["Cβ"], [""], [0], ["水"], ["12A"], [" "])
    file = load(write(path, files.describeDensity(PRODUCT, atoms), [1]))
    assert [column[0] for column in file.atoms.values()] == [0, "Cβ", "", 0, "水", "12A", " "]


def test_neighbor_round_trip(path):
    description = neighbors()
    assert_frames(write(path, description, range(12)), description, range(12))
    file = load(path)
    for index in (0, 4, 5, -2):
        found, expected = file[index], frame(description, index % 12)
        for name in ("offsets", "indices", "distances", "vectors", "shifts"):
            np.testing.assert_array_equal(getattr(found, name), expected[name], strict=True)
        assert (found.particles.tolist(), found.numAtoms, found.half) == ([0, 1, 2, 3, 4], 5, False)


def test_a_block_equals_its_frames(path):
    description, steps = density(700), np.arange(1500)
    values = np.array([frame(description, step)["values"] for step in steps], np.float32, order="F")
    with files.FrameWriter(path, description) as writer:
        for block in (slice(0, 0), slice(0, 7), slice(7, None)):
            writer.extend(steps[block], steps[block] / 4, values=values[block])
    assert_frames(path, description, steps)


@pytest.mark.parametrize("kept", [0, 1, 63, 64, 65, 4095, 4096, 4097])
def test_a_three_level_index_can_be_cut_anywhere_and_regrown(path, monkeypatch, kept):
    monkeypatch.setattr(growing, "_CHUNK_BYTES", 8)
    description, steps = files.Description("test", {"x": files.Field("int32", (2,))}), np.arange(4200)
    values = np.stack([steps, -steps], axis=1)
    with files.FrameWriter(path, description) as writer:
        writer.extend(steps, steps, x=values + 1)
    with files.FrameWriter(path, description, append=True) as writer:
        with pytest.warns(UserWarning, match="the later frames of .* move to"):
            writer.discardAfter(kept - 1)
        assert len(load(path)) == len(writer) == kept
        writer.extend(steps[kept:], steps[kept:], x=values[kept:])
    values[:kept] += 1
    with h5py.File(path) as file:
        assert np.array_equal(file["x"], values)
        assert file["x"].id.get_num_chunks() == file["steps"].id.get_num_chunks() == 4200


def test_long_rows_are_written_from_pieces_in_constant_memory(path):
    length, piece = 6_000_011, 70_001
    description = files.Description("distances", {"distances": files.Field("float32", (length,), "nm")})
    with files.FrameWriter(path, description) as writer:
        tracemalloc.start()
        for step in (1, 2):
            starts = range(0, length, piece)
            writer.append(step, 0, distances=(np.arange(at, min(at + piece, length)) + step for at in starts))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 3e6
    assert np.array_equal(load(path).distances[1], np.arange(length) + 2)


def test_memory_does_not_grow_with_the_frames(path):
    with files.FrameWriter(path, density()) as writer:
        tracemalloc.start()
        for step in range(3000):
            writer.append(step, 0, values=np.ones(5))
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
    assert held < 10_000


def interrupted():
    yield np.ones(3)
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("step", "change", "error", "message"),
    [
        (2, {}, ValueError, "step 2 follows step 2"),
        (3, {"extra": 1}, ValueError, "needs .*'indices'"),
        (3, {"boxes": np.eye(2)}, ValueError, r"'boxes' .* the shape \(3, 3\), but its shape is \(2, 2\)"),
        (3, {"vectors": np.ones((4, 2))}, ValueError, r"'vectors' .* rows of shape \(3,\)"),
        (3, {"distances": np.ones(90_000)}, ValueError, "ragged fields of a frame must have one length"),
        (3, {"indices": [2**40]}, ValueError, "do not fit in int32"),
        (3, {"offsets": iter([[0, 1]])}, ValueError, "must add up to 6 entries, not 2"),
        (3, {"distances": interrupted()}, KeyboardInterrupt, None),
    ],
)
def test_a_bad_frame_leaves_no_trace(path, step, change, error, message):
    description = neighbors()
    with files.FrameWriter(write(path, description, [1, 2]), description, append=True) as writer:
        with pytest.raises(error, match=message):
            writer.append(step, 0, **frame(description, step) | change)
        assert_frames(path, description, [1, 2])
        writer.append(3, 3 / 4, **frame(description, 3))
    assert_frames(path, description, [1, 2, 3])


def test_bad_blocks_and_closed_writers_are_refused(path):
    with files.FrameWriter(path, density(1)) as writer:
        with pytest.raises(ValueError, match="step 1 follows step 5"):
            writer.extend([5, 1], [0, 0], values=[[1], [2]])
        with pytest.raises(ValueError, match="lists of one length"):
            writer.extend([1, 2], [0], values=[[1], [2]])
    with pytest.raises(ValueError, match="is closed"):
        writer.append(1, 0, values=[1])
    assert len(load(path)) == 0


@pytest.mark.parametrize("name", ["out.h5", "OUT.CSV"])
def test_an_existing_file_is_replaced_only_on_request(tmp_path, name):
    path = tmp_path / name
    path.write_text("precious")
    with pytest.raises(FileExistsError, match=r"append=True .* overwrite=True"):
        write(path, density(), [1])
    with pytest.raises(files.FileFormatError, match=name):
        write(path, density(), [1], append=True)
    with pytest.raises(ValueError, match="contradict"):
        write(path, density(), [1], append=True, overwrite=True)
    assert path.read_text() == "precious"
    write(path, density(), [1], overwrite=True)
    assert b"distanceProduct" in path.read_bytes()
    assert os.listdir(tmp_path) == [name]


def test_impossible_paths_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"the folder .*missing does not exist"):
        write(tmp_path / "missing" / "out.h5", density(), [])
    with pytest.raises(ValueError, match=r"must end in \.h5, \.hdf5$"):
        write(tmp_path / "out.csv", neighbors(), [])
    (tmp_path / "folder.h5").mkdir()
    with pytest.raises(ValueError, match="not a regular file"):
        write(tmp_path / "folder.h5", density(), [], overwrite=True)


@pytest.mark.parametrize("name", ["out.h5", "out.csv"])
@pytest.mark.parametrize(
    ("other", "message"),
    [
        (density(measure=SUM), "'measure' is distanceProduct in the file but distanceSum in this run"),
        (density(particles=[4, 3, 2, 1, 0]), "'particles' is 5 entries"),
        (density(sources=[1]), "'sources' is 5 entries .* but 1 entries"),
        (density(groups=[0, 0, 0, 1, 1]), "'groups' is absent in the file"),
        (density(periodic=True), "'periodic' is False in the file but True"),
        (density(6), "'numAtoms' is 5 in the file but 6"),
    ],
)
def test_append_refuses_other_settings(tmp_path, name, other, message):
    path = write(tmp_path / name, density(), [1, 2])
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        write(path, other, [3], append=True)
    assert path.read_bytes() == before


@pytest.mark.parametrize("description", [density(300), neighbors()], ids=["density", "neighbors"])
def test_resuming_from_an_earlier_step_gives_the_uninterrupted_file(tmp_path, path, description):
    write(path, description, range(30), append=True)
    with files.FrameWriter(path, description, append=True) as writer, pytest.warns(UserWarning, match="at step 29"):
        writer.discardAfter(12)
    write(path, description, range(13, 40), append=True)
    assert path.stat().st_size == write(tmp_path / "whole.h5", description, range(40)).stat().st_size
    np.testing.assert_equal(contents(path), contents(tmp_path / "whole.h5"))


@pytest.mark.parametrize("fraction", [0, 0.0001, 0.01, 0.5, 0.99999])
def test_a_truncated_file_is_named(path, fraction):
    os.truncate(path, int(write(path, neighbors(), range(5)).stat().st_size * fraction))
    with pytest.raises(files.FileFormatError, match=r"out\.h5 is truncated, damaged or not an HDF5 file"):
        load(path)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda file: file.attrs.modify("formatVersion", 2), "format version 2, .* upgrade openmm-density"),
        (lambda file: file.attrs.pop("formatVersion"), "edited or damaged: its format version is None"),
        (lambda file: file.attrs.pop("format"), "not one written by openmm-density"),
        (lambda file: file.attrs.modify("cutoff", 0.6), "edited or damaged: .* checksum"),
        (lambda file: file["particles"].write_direct(np.zeros(5, "i4")), "edited or damaged: .* checksum"),
        (lambda file: file.pop("times"), "edited or damaged: .*times"),
        (lambda file: file["offsets"].resize(2, axis=0), r"'offsets' is int64 \(2, 6\) but should be int64 \(4, 6\)"),
        (lambda file: file["indices"].resize(7, axis=0), r"'indices' is int32 \(7,\)"),
        (lambda file: file["distances"].attrs.modify("unit", "Å"), "the unit of 'distances' should be 'nm'"),
    ],
)
def test_an_edited_file_is_named_and_left_alone(path, edit, message):
    with h5py.File(write(path, neighbors(), range(4)), "r+") as file:
        edit(file)
    before = path.read_bytes()
    with pytest.raises(files.FileFormatError, match=message):
        load(path)
    with pytest.raises(files.FileFormatError, match=message):
        write(path, neighbors(), [9], append=True)
    assert path.read_bytes() == before


def test_a_file_with_the_users_own_additions_loads_but_is_not_continued(path):
    with h5py.File(write(path, density(), [1, 2]), "r+") as file:
        file["notes"] = np.arange(1000)
    with pytest.raises(files.FileFormatError, match="another program has edited it"):
        write(path, density(), [3], append=True)
    assert_frames(path, density(), [1, 2])
    assert np.array_equal(contents(path)["notes"], np.arange(1000))


def test_python_exits_cleanly_with_files_left_open(path):
    script = """
import ctypes, sys
from openmmdensity import load
for leaked in (load(sys.argv[1]), load(sys.argv[1]).values):
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(leaked))
"""
    result = subprocess.run([sys.executable, "-c", script, write(path, density(), [1])], capture_output=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("shape", [(0, 8), (5, 33)])
def test_fingerprints_round_trip(path, shape):
    rows = np.random.default_rng(1).integers(0, 256, shape, np.uint8)
    save_fingerprints(path, rows // 2)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        save_fingerprints(path, rows)
    save_fingerprints(path, rows, overwrite=True)
    np.testing.assert_array_equal(load_fingerprints(path), rows, strict=True)
    with pytest.raises(files.FileFormatError, match=r"FrameIndex\.load"):
        load(path)


def test_a_density_file_is_not_taken_for_fingerprints(path):
    with pytest.raises(files.FileFormatError, match="is a density file"):
        load_fingerprints(write(path, density(), [1]))


def similarity():
    fields = {"fingerprints": files.Field("uint8", (8,))} | dict.fromkeys(
        ("distances", "nearestSteps"), files.Field("int64")
    )
    constants = {"particles": np.arange(5, dtype=np.int32)} | waters(5).constants()
    return files.Description("similarity", fields, {"resolution": 0.05, "numAtoms": 5}, constants)


@pytest.mark.parametrize(
    ("name", "description"),
    [
        ("density-v1.h5", density()),
        ("neighbors-v1.h5", neighbors()),
        ("similarity-v1.h5", similarity()),
    ],
)
def test_version_1_files_load_and_continue(path, name, description):
    assert_frames(shutil.copy(DATA / name, path), description, [1, 2, 5], pairs=20)
    assert_frames(write(path, description, range(6, 30), 20, append=True), description, [1, 2, *range(5, 30)], 20)


def test_version_1_fingerprints_load():
    assert load_fingerprints(DATA / "fingerprints-v1.h5").tolist() == [[0, 1, 2], [253, 254, 255]]
