"""Result files under kills, full disks, and other processes reading and writing."""

import errno
import itertools
import math
import os
import random
import resource
import time

import h5py
import numpy as np
import pytest
from forking import forked
from framesamples import assert_frames, contents, density, frame, neighbors, write

from openmmdensity import files, load
from openmmdensity.files import growing

# The children only write files, so the parent's idle threads cannot deadlock them.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning", "ignore:the run resumes")


def resume(path, description, steps, report, pairs=3000, pause=0):
    with files.openWriter(path, description, append=True) as writer:
        writer.discardAfter(steps[0] - 1)
        report()
        for step in steps:
            writer.append(step, step / 4, **frame(description, step, pairs))
            report()
            time.sleep(pause)


def test_kills_at_random_moments(tmp_path):
    description = neighbors(3000)  # It has both fixed and ragged fields.
    path, chance, first, last = tmp_path / "out.h5", random.Random(8), 0, 24
    for _ in range(25):
        with forked(lambda report, first=first: resume(path, description, range(first, last), report)) as child:
            wait, reports = child
            wait()
            time.sleep(chance.uniform(0, 0.002))
        written, present = first + len(reports) - 1, len(load(path))
        assert present in (written, written + 1)
        assert_frames(path, description, range(present))
        first = chance.randint(max(present - 12, 0) if present < last else 0, min(present, last - 1))
    resume(path, description, range(first, last), lambda: None)
    np.testing.assert_equal(contents(path), contents(write(tmp_path / "whole.h5", description, range(last))))


@pytest.mark.full
def test_a_kill_before_each_system_call_in_turn(tmp_path, monkeypatch):
    """The run reopens a file, drops two frames, and writes frames that take an index from one level to two."""
    monkeypatch.setattr(growing, "_CHUNK_BYTES", 1024)
    description = files.Description("test", {"a": files.Field("int64", (128,)), "b": files.Field("int64", ragged=True)})
    path = tmp_path / "out.h5"
    start = write(path, description, range(65), 200).read_bytes()

    def work(report):
        calls = itertools.count()

        def fatal(function):
            return lambda *arguments: os._exit(0) if next(calls) == survived else function(*arguments)

        os.pwrite, os.ftruncate = fatal(os.pwrite), fatal(os.ftruncate)
        resume(path, description, range(63, 66), report, 200)
        report()

    for survived in itertools.count():  # noqa: B007 (the child reads it)
        path.write_bytes(start)
        with forked(work) as (wait, reports):
            for _ in range(6):
                wait()
        present = len(load(path))
        assert present == min(62 + len(reports), 66) if reports else present in (63, 65)
        assert_frames(path, description, range(present), 200)
        assert_frames(write(path, description, range(present, 68), 200, append=True), description, range(68), 200)
        if len(reports) == 5:
            break
    assert survived > 50


@pytest.mark.parametrize("name", ["out.h5", "out.csv"])
def test_a_file_size_limit_gives_a_clear_error_and_loses_nothing(tmp_path, name):
    path, description = tmp_path / name, density(500)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with files.openWriter(path, description) as writer:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
        try:
            with pytest.raises(OSError, match=rf"cannot write to .*{name}: File too large\. The \d+ frames") as caught:
                for step in range(1000):
                    writer.append(step, step / 4, **frame(description, step))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert caught.value.errno == errno.EFBIG
        assert len(writer) == step > 2
        if name == "out.h5":
            assert_frames(path, description, range(step))
        writer.append(step, step / 4, **frame(description, step))
    assert path.read_bytes() == write(tmp_path / f"whole-{name}", description, range(step + 1)).read_bytes()


@pytest.mark.parametrize("stays_full", [False, True], ids=["once", "copy-on-write"])
def test_a_full_disk_at_each_write_in_turn(tmp_path, monkeypatch, stays_full):
    path, description, pwrite = tmp_path / "out.h5", neighbors(), os.pwrite
    start = write(path, description, [1]).read_bytes()

    def filling(descriptor, data, offset):
        call = next(calls)
        if call == allowed or (call > allowed and stays_full):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return pwrite(descriptor, data, offset)

    calls, allowed = itertools.count(), math.inf
    with files.FrameWriter(path, description, append=True) as writer, monkeypatch.context() as patch:
        patch.setattr(os, "pwrite", filling)
        writer.append(2, 2 / 4, **frame(description, 2))
        writes = next(calls)
    assert writes > len(description.fields)
    for allowed in range(writes):  # noqa: B007 (filling reads it)
        path.write_bytes(start)
        calls = itertools.count()
        with files.FrameWriter(path, description, append=True) as writer, monkeypatch.context() as patch:
            patch.setattr(os, "pwrite", filling)
            with pytest.raises(OSError, match=r"No space left on device\. The 1 frames written before are intact"):
                writer.append(2, 2 / 4, **frame(description, 2))
        assert_frames(path, description, [1])
        assert_frames(write(path, description, [2], append=True), description, [1, 2])


def test_a_failed_replacement_keeps_the_old_file(tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = write(tmp_path / "out.h5", density(), [1])
    monkeypatch.setattr(os, "pwrite", full)
    with pytest.raises(OSError, match=r"cannot create .*out\.h5: No space left"):
        write(path, neighbors(), [], overwrite=True)
    assert_frames(path, density(), [1])
    assert os.listdir(tmp_path) == ["out.h5"]


def test_another_process_reads_whole_frames_during_writing(tmp_path):
    path, description, lengths = tmp_path / "out.h5", neighbors(), set()
    with forked(lambda report: resume(path, description, range(10**6), report, pause=0.001)) as (wait, reports):
        while len(lengths) < 40:
            wait()
            wait()
            with load(path) as file, h5py.File(path, swmr=True) as plain:
                assert len(file) >= len(reports) - 1
                assert file.steps.tolist() == list(range(len(file)))
                np.testing.assert_equal(file.frame(-1), frame(description, len(file) - 1))
                lengths.add(len(file))
                last = len(plain["steps"]) - 1
                assert np.array_equal(
                    plain["shifts"][slice(*plain["ranges"][last])], frame(description, last)["shifts"]
                )


def test_the_writing_process_reads_its_own_file(tmp_path):
    path, description, snapshots = tmp_path / "out.h5", density(9000), []
    with files.FrameWriter(path, description) as writer:
        for step in range(4):
            snapshots.append(load(path))
            with h5py.File(path) as opened_before:
                writer.append(step, step / 4, **frame(description, step))
                assert np.array_equal(opened_before["values"][step], frame(description, step)["values"])
            assert_frames(path, description, range(step + 1))
    assert [len(file.values[...]) for file in snapshots] == [0, 1, 2, 3]


@pytest.mark.parametrize("name", ["out.h5", "out.csv"])
@pytest.mark.parametrize("option", ["append", "overwrite"])
def test_a_second_writer_is_refused_until_the_first_has_gone(tmp_path, name, option):
    path = tmp_path / name
    with forked(lambda report: resume(path, density(), [1], report, pause=600)) as (wait, _):
        wait()
        with pytest.raises(BlockingIOError, match="in use by another writer"):
            write(path, density(), [2], **{option: True})
    with files.openWriter(path, density(), append=True), pytest.raises(BlockingIOError, match="in use"):
        write(path, density(), [2], **{option: True})


def test_a_forked_child_leaves_the_parents_file_alone(tmp_path):
    path, description = tmp_path / "out.h5", density()

    def work(report):
        with pytest.raises(ValueError, match="belongs to the process that opened it"):
            writer.append(1, 0, **frame(description, 1))
        writer.close()
        report()

    with files.FrameWriter(path, description) as writer:
        with forked(work) as (wait, reports):
            wait()
        assert len(reports) == 1
        with pytest.raises(BlockingIOError, match="in use"):
            write(path, description, [], append=True)
        writer.append(2, 2 / 4, **frame(description, 2))
    assert_frames(path, description, [2])
