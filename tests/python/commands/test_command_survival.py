"""Analyses and reporting simulations under SIGKILL, Ctrl-C and a full disk."""

import contextlib
import os
import random
import resource
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from forking import forked
from framesamples import contents
from openmm import app
from test_reporters import INTERVAL, NAMES, Run, assert_same_files
from trajectorysamples import ADK, fail, open_universe, read_positions, run, save

import openmmdensity as od
from openmmdensity import files
from openmmdensity.cli import main
from openmmdensity.trajectory import trajectory

# The children use only the Reference platform, which needs none of the parent's threads.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    """98 frames of 30 atoms, analysed in many small batches."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(trajectory, "_BATCH_FRAMES", 3)
    selection = "name CA and resid 1:30"
    frames, atoms = read_positions(ADK, selection), open_universe(*ADK).select_atoms(selection)
    return save("in.pdb", frames[:1], atoms=atoms), save("in.dcd", frames), "--platform", "Reference"


def assert_first_frames(path, whole):
    """Checks that a file opens and has the first frames of another, and returns their number."""
    found = contents(path)
    for name, item in found.items():
        np.testing.assert_equal(item, whole[name][: len(item)] if np.ndim(item) else whole[name], name)
    with od.load(path) as file:
        return len(file)


def wait_at_random(wait, kill, chance, longest):
    """Waits from the child's start or, since starting takes long, in three kills of four from its first write."""
    for _ in range(2 if kill % 4 else 1):
        wait()
    time.sleep(chance.uniform(0, longest) * chance.random())


@pytest.mark.parametrize(
    ("command", "name", "kills"), [("density", "out.h5", 40), ("neighbors", "out.h5", 40), ("density", "out.csv", 20)]
)
@pytest.mark.full
def test_100_kills_of_an_analysis_at_random_moments(inputs, command, name, kills):
    def work(report):
        write = files.FrameWriter.write

        def write_and_report(writer, rows):
            write(writer, rows)
            if writer.path == store:
                report(len(rows.steps))

        files.FrameWriter.write = write_and_report
        report()
        assert main([command, *inputs, "-o", name, "--resume", "-q"]) == 0

    run(command, *inputs, "-o", "expected.h5")
    start = time.perf_counter()
    run(command, *inputs, "-o", f"whole-{name}")
    duration = time.perf_counter() - start
    whole, store = contents("expected.h5"), name if name == "out.h5" else f"{name}.partial.h5"
    chance, present, lengths = random.Random(8), 0, set()
    for kill in range(kills):
        with forked(work) as (wait, reports):
            wait_at_random(wait, kill, chance, duration)
        if os.path.exists(store):
            reported, present = present + len(reports) - 1, assert_first_frames(store, whole)
            assert present >= reported
            lengths.add(present)
        else:
            assert os.path.exists(name) or len(reports) == 1
        if present == 98 or not os.path.exists(store) or kill == kills - 1:
            run(command, *inputs, "-o", name, "--resume")
            assert Path(name).read_bytes() == Path(f"whole-{name}").read_bytes()
            os.unlink(name)
            present = 0
    assert len(lengths) > 5


class Announcer:
    """A reporter that calls a function once those before it have written a frame."""

    def __init__(self, call):
        self.report = lambda simulation, state: call()

    def describeNextReport(self, simulation):
        return {"steps": INTERVAL - simulation.currentStep % INTERVAL, "periodic": None, "include": []}


@pytest.mark.filterwarnings("ignore:the run")
@pytest.mark.full
def test_100_kills_of_a_reporting_simulation_at_random_moments(tmp_path):
    def resume(report):
        water.report_to(folder, append=True)
        water.simulation.reporters += [Announcer(report), app.CheckpointReporter(str(checkpoint), 2 * INTERVAL)]
        report()
        water.finish(last)

    folder, checkpoint, last = tmp_path / "killed", tmp_path / "state.chk", 2000
    Run().start().report_to(tmp_path).finish(last)
    whole = {name: contents(tmp_path / name) for name in NAMES if name.endswith(".h5")}
    water, chance, lengths = Run().start(), random.Random(8), set()
    for kill in range(100):
        with forked(resume) as (wait, reports):
            wait_at_random(wait, kill, chance, 0.02)
        for name in whole:
            present = assert_first_frames(folder / name, whole[name]) if (folder / name).exists() else 0
            assert present >= water.simulation.currentStep // INTERVAL + len(reports) - 1
        lengths.add(present)
        if checkpoint.exists():
            water.simulation.loadCheckpoint(str(checkpoint))
    assert len(lengths) > 5
    resume(lambda: None)
    assert_same_files(folder, tmp_path)


def test_ctrl_c_says_how_to_go_on(inputs, monkeypatch):
    extend = files.FrameWriter.write

    def extend_and_interrupt(writer, *arguments, **arrays):
        extend(writer, *arguments, **arrays)
        signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch:
        patch.setattr(files.FrameWriter, "write", extend_and_interrupt)
        message = fail("density", *inputs, "-o", "out.npy")
    present = len(od.load("out.npy.partial.h5"))
    assert message.endswith(
        f"interrupted. out.npy.partial.h5 has the first {present} frames, and --resume continues it"
    )
    assert 0 < present < 98
    assert "holds an unfinished run" in fail("density", *inputs, "-o", "out.npy")
    run("density", *inputs, "-o", "out.npy", "--resume")
    run("density", *inputs, "-o", "whole.npy")
    assert Path("out.npy").read_bytes() == Path("whole.npy").read_bytes()


@contextlib.contextmanager
def room_for(size):
    """A limit on the size of files, which fails writes as a full disk does."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_disk_that_fills_up(inputs):
    run("distances", *inputs, "-o", "whole.h5")
    with room_for(320_000):
        message = fail("distances", *inputs, "-o", "out.h5")
    present = assert_first_frames("out.h5", contents("whole.h5"))
    assert 0 < present < 98
    assert f"cannot write to out.h5: File too large. The {present} frames written before are intact" in message
    run("distances", *inputs, "-o", "out.h5", "--resume")
    np.testing.assert_equal(contents("out.h5"), contents("whole.h5"))


def test_a_disk_that_fills_up_during_conversion(inputs):
    command, name = "density", "out.csv"
    run(command, *inputs, "-o", f"whole-{name}")
    with room_for(os.path.getsize(f"whole-{name}") - 1000):
        message = fail(command, *inputs, "-o", name)
    assert f"cannot write {name}: File too large. {name}.partial.h5 has the first 98 frames" in message
    run(command, *inputs, "-o", name, "--resume")
    assert Path(name).read_bytes() == Path(f"whole-{name}").read_bytes()
    assert len(os.listdir()) == 4


def test_resuming_other_work_is_refused(inputs):
    structure, _, *platform = inputs
    run("density", *inputs, "-o", "out.h5", "--stop", 10)
    before, resume = Path("out.h5").read_bytes(), ("-o", "out.h5", "--resume")
    assert "'measure' is distanceProduct in the file" in fail("density", *inputs, *resume, "--measure", "distanceSum")
    assert "made from other frames" in fail("density", *inputs, *resume, "--stride", 2)
    other = save("other.dcd", read_positions(inputs[:2])[::-1])
    assert "made from other coordinates" in fail("density", structure, other, *platform, *resume)
    assert Path("out.h5").read_bytes() == before
