"""XTC frames are MDAnalysis's very floats, damage names its frame, and the threads behave."""

import os
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from forking import forked
from MDAnalysis.lib.formats.libmdaxdr import XTCFile
from MDAnalysisTests import datafiles as data
from readingsamples import bare_atoms, in_empty_folder as in_empty_folder, read_all, save_xtc
from trajectorysamples import open_universe, save

import openmmdensity as od
from openmmdensity.trajectory.trajectory import frames_per_batch

DATA = Path(data.PSF).parent


def by_mdanalysis(path):
    """The positions in nm, rounded in Å as a Universe has them, and the boxes and times."""
    with XTCFile(str(path)) as file:
        positions, boxes, times = zip(*((frame.x * 10, frame.box, frame.time) for frame in file), strict=True)
    return np.array(positions, np.float64) / 10, np.array(boxes), np.array(times)


def assert_same(path, expected, random):
    count = expected.shape[1]
    trajectory = od.Trajectory(bare_atoms(count), path, asStored=True)
    for atoms in (np.arange(count), np.arange(random.integers(count) + 1), random.integers(0, count, 5)):
        np.testing.assert_array_equal(trajectory.read(atoms, trajectory.frames).positions, expected[:, atoms])
    return trajectory


@pytest.mark.parametrize("path", sorted(DATA.rglob("*.xtc")), ids=lambda path: str(path.relative_to(DATA)))
def test_every_real_xtc(path):
    positions, boxes, times = by_mdanalysis(path)
    trajectory = assert_same(path, positions, np.random.default_rng(0))
    np.testing.assert_array_equal(np.nan_to_num(trajectory._files.read_boxes(trajectory.frames)), boxes)
    if np.ptp(times):
        np.testing.assert_array_equal(trajectory.read([0], trajectory.frames).times, times)


def make_frames(random, count, extent, precision):
    """Clusters of any size and spread, so that the steps between atoms take every width."""
    frames = random.uniform(-1, 1, (3, count, 3)) * extent * random.choice([1, 1, 1, 1e-3, 0], 3)
    spreads = np.geomspace(1 / precision, extent / 2, 30)[random.integers(30, size=(3, 1, 1))]
    for atom in np.flatnonzero(random.random(count - 1) < random.choice([0, 0.6, 0.95])) + 1:
        frames[:, atom] = frames[:, atom - 1] + random.uniform(-1, 1, (3, 3)) * spreads[:, 0] * random.random()
    return frames.clip(-extent, extent)


def with_long_header(content):
    """The first frame as GROMACS writes those of huge systems."""
    (size,) = struct.unpack_from(">i", content, 88)
    return struct.pack(">i", 2023) + content[4:88] + struct.pack(">q", size) + content[92:]


@pytest.mark.parametrize("count", [1, 2, 9, 10, 11, 300])
def test_random_xtc_frames(count):
    random = np.random.default_rng(count)
    for multiples in np.geomspace(3, 3e8, 40 if count > 100 else 5):
        precision = random.choice([1, 10, 1000, 1234.5, 1e6])
        frames = make_frames(random, count, multiples / precision, precision)
        expected = by_mdanalysis(path := save_xtc("a.xtc", frames, range(3), None, precision))[0]
        if np.abs(expected - frames).max() * precision > 1 + 3e-7 * multiples:
            with pytest.raises(od.InputError, match="is damaged"):  # The writer went beyond its table of steps.
                read_all(bare_atoms(count), path)
            continue
        assert_same(path, expected, random)
        if count > 9:
            Path("long.xtc").write_bytes(with_long_header(Path(path).read_bytes()))
            assert_same("long.xtc", expected, random)


def test_coincident_atoms_in_an_xtc():
    assert read_all(bare_atoms(50), save_xtc("a.xtc", np.ones((1, 50, 3)), [0])).positions.tolist() == [[[1] * 3] * 50]


@pytest.fixture
def parts():
    """The bytes of each of five frames of 300 atoms."""
    frames = np.random.default_rng(0).uniform(0, 5, (5, 300, 3))
    return [Path(save_xtc("a.xtc", [frame], [time])).read_bytes() for time, frame in enumerate(frames)]


DAMAGE = {
    "magic number": lambda part: b"junk" + part[4:],
    "number of atoms": lambda part: part[:7] + b"\x01" + part[8:],
    "precision": lambda part: part[:56] + bytes(4) + part[60:],
    "bounds": lambda part: part[:72] + struct.pack(">i", 2000) + part[76:],
    "huge length": lambda part: part[:88] + struct.pack(">i", 10**9) + part[92:],
    "short length": lambda part: part[:88] + struct.pack(">i", 400) + part[92:],
    "zeros": lambda part: part[:200] + bytes(512) + part[712:],
    "ones": lambda part: part[:200] + b"\xff" * 512 + part[712:],
    "cut and continued": lambda part: part[:500],
    "all zeros": lambda part: bytes(len(part)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_xtc_frame_is_named(damage, parts):
    Path("sound.xtc").write_bytes(b"".join(parts))
    Path("a.xtc").write_bytes(b"".join([*parts[:2], DAMAGE[damage](parts[2]), *parts[3:]]))
    structure = bare_atoms(300)
    with pytest.raises(od.InputError, match=r"cannot read a\.xtc: frame 2 is damaged; stop=7 leaves out"):
        read_all(structure, "sound.xtc", "a.xtc")
    np.testing.assert_array_equal(read_all(structure, "a.xtc", stop=2).positions, by_mdanalysis("sound.xtc")[0][:2])


def test_an_xtc_that_is_cut_anywhere(parts):
    structure = bare_atoms(300)
    for kept in (1, 4, 55, 56, 91, 92, 93, len(parts[4]) - 1):
        Path("a.xtc").write_bytes(b"".join(parts[:4]) + parts[4][:kept])
        with pytest.warns(UserWarning, match="cut short; using the 4 before it"):
            trajectory = od.Trajectory(structure, "a.xtc")
    os.truncate("a.xtc", 3 * len(parts[0]) + 100)
    with pytest.raises(od.InputError, match="frame 3 is damaged"):
        list(trajectory.batches())


def test_a_damaged_trr_frame_is_named():
    content = Path(save("a.trr", np.random.default_rng(0).random((4, 5, 3)))).read_bytes()
    Path("a.trr").write_bytes(content[: len(content) // 2] + b"junk" + content[len(content) // 2 + 4 :])
    with pytest.raises(od.InputError, match="frame 2 is damaged; stop=2"):
        read_all(bare_atoms(5), "a.trr")
    assert len(read_all(bare_atoms(5), "a.trr", stop=2).frames) == 2


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A Trajectory that is worth the threads, and its positions."""
    folder = tmp_path_factory.mktemp("large")
    frames = np.random.default_rng(0).uniform(0, 9, (40, 4000, 3))
    (folder / "a.xyz").write_text("4000\n\n" + "Ar 0 0 0\n" * 4000)
    path = save_xtc(folder / "a.xtc", frames, range(40))
    return od.Trajectory(folder / "a.xyz", path), by_mdanalysis(path)[0]


@pytest.mark.parametrize("kind", ["dcd", "trr", "nc"])
def test_some_atoms_of_plain_arrays(kind, large):
    paths = large[0].paths[0], save(f"a.{kind}", large[1][:20])
    universe = open_universe(*paths)
    expected = np.array([step.positions.astype(np.float64) / 10 for step in universe.trajectory])
    trajectory = od.Trajectory(*paths)
    for atoms in (np.arange(4000), np.arange(1000, 3999), np.arange(3999, 7, -3)):
        found = trajectory.read(atoms, range(1, 20, 2)).positions
        np.testing.assert_allclose(found, expected[1::2, atoms], rtol=1e-7 if kind == "trr" else 0)


def test_batches_keep_their_memory_while_any_view_of_them_lives(large):
    trajectory, expected = large
    kept = [trajectory.read(range(4000), range(start, start + 20)).positions[3, 5:] for start in range(10)]
    np.testing.assert_array_equal(kept, expected[3:13, 5:])


def test_several_threads_read_one_trajectory(large):
    trajectory, expected = large
    with ThreadPoolExecutor(3) as pool:
        found = pool.map(lambda k: trajectory.read(range(4000 - k), range(k, 40)).positions, range(12))
    for k, positions in enumerate(found):
        np.testing.assert_array_equal(positions, expected[k:, : 4000 - k])


def test_a_forked_child_reads_with_as_many_threads_as_it_may(large):
    trajectory, expected = large
    trajectory.read(range(4000), range(40))
    cores = os.sched_getaffinity(0)

    def work(report):
        for limit, allowed in (("1", cores), ("99", {min(cores)}), ("2", cores)):
            os.environ["OPENMM_CPU_THREADS"] = limit
            os.sched_setaffinity(0, allowed)
            assert np.array_equal(trajectory.read(range(4000), range(40)).positions, expected)
            assert len(os.listdir("/proc/self/task")) <= min(int(limit), len(allowed))
        report()

    with forked(work) as (wait, reports):
        wait()
    assert len(reports) == 1


def test_batches_are_bounded_and_shared_evenly():
    for atoms in (0, 1, 2489, 7023, 23558, 47681, 92224, 10**6, 10**7):
        frames = frames_per_batch(atoms)
        assert frames == 1 or frames * atoms * 24 < 51e6
        assert frames % 16 == 0 or atoms > 10**5


def test_an_xtc_needs_no_slow_import(large):
    code = f"import sys, openmmdensity as od; list(od.Trajectory(*{large[0].paths}).batches()); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"MDAnalysis", "scipy.sparse", "gsd"} & set(modules)
