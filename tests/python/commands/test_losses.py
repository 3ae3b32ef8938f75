"""Nothing is lost or taken for something else: after a power cut, on resuming, on going back, or on Ctrl-C."""

import inspect
import os
import signal
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
from framesamples import assert_frames, density, frame, neighbors, write
from test_reporters import Run, gone_back
from trajectorysamples import ADK, fail, open_universe, quietly, read_positions, run, run_failing, save

import openmmdensity as od
from openmmdensity import files
from openmmdensity.analyses.rdf import Rdf


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("description", [density(700), neighbors()], ids=["fixed", "ragged"])
@pytest.mark.parametrize("seed", range(8))
def test_a_power_cut_leaves_the_earlier_frames_and_no_others(description, seed):
    """Any of the pages that were written since some frame may be lost, but the first page has reached the disk."""
    random, path = np.random.default_rng(seed), Path("run.h5")
    safe = int(random.integers(1, 30))
    with files.openWriter(path, description) as writer:
        for step in range(60):
            if step == safe:
                before = np.fromfile(path, np.uint8, 1 << 23)
            writer.append(step, step / 4, **frame(description, step, 300))
        pages = np.fromfile(path, np.uint8, 1 << 23).reshape(-1, 4096)
        size = path.stat().st_size
    changed = np.flatnonzero((pages != before.reshape(pages.shape)).any(1))[1:]
    lost = random.choice(changed, random.integers(1, len(changed) + 1) if seed % 2 else 1, replace=False)
    pages[lost] = before.reshape(pages.shape)[lost]
    with open(path, "wb") as file:
        file.write(pages.data)
        file.truncate(size)
    with pytest.warns(UserWarning, match="as after a power cut"):
        count = len(od.load(path))
        write(path, description, range(count, 60), 300, append=True)
    assert safe <= count < 60
    assert_frames(path, description, range(60), 300)


@pytest.fixture
def replicas():
    """Two runs that differ only in one frame, which is neither the first nor the last."""
    frames = read_positions(ADK, "name CA")[:20]
    save("in.pdb", frames[:1], atoms=open_universe(*ADK).select_atoms("name CA"))
    save("first.dcd", frames)
    frames[7, 100, 0] += 0.001
    save("second.dcd", frames)


@pytest.mark.parametrize(
    ("command", "name"),
    [("contacts", "out.h5"), ("density", "out.npy"), ("contacts", "out.csv"), ("dielectric", "out.mrc")],
)
def test_resuming_never_takes_another_runs_output(replicas, command, name):
    options = "-o", name, "--resume", *["--spacing", 0.5] * (command == "dielectric")
    run(command, "in.pdb", "first.dcd", *options)
    finished = Path(name).read_bytes()
    run(command, "in.pdb", "first.dcd", *options)
    for other in (["second.dcd"], ["first.dcd", "--stride", 2], ["first.dcd", "--select", "resid 1:99"]):
        assert name in fail(command, "in.pdb", *other, *options)
    assert Path(name).read_bytes() == finished


@pytest.mark.parametrize("name", ["density.h5", "density.csv", "pairs.h5"])
def test_the_frames_that_append_replaces_are_set_aside(tmp_path, name):
    run = gone_back(tmp_path, append=True)
    path, aside = tmp_path / name, (tmp_path / name).with_suffix(f".old1{Path(name).suffix}")
    if name.endswith(".csv"):
        expected = [line for line in path.read_text().splitlines() if not line.startswith(("4,", "8,"))]
    else:
        expected = [od.load(path).frame(row) for row in (2, 3, 4)]
    with pytest.warns(UserWarning, match="move to"):
        run.finish(12)
    found = aside.read_text().splitlines() if name.endswith(".csv") else [od.load(aside).frame(row) for row in range(3)]
    if name.endswith(".csv"):
        found[1] = found[1].partition('"')[0]  # The first row describes the file.
    np.testing.assert_equal(found, expected)


def test_a_mean_map_is_continued_from_a_checkpoint():
    def start(name):
        simulation = Run().start().simulation
        model = od.Dielectric(od.getRadii(simulation.topology), range(6), analyzer=od.Analyzer("Reference"))
        simulation.reporters.append(od.DielectricReporter(name, 2, model, spacing=0.2, append=True))
        return simulation, simulation.reporters[0]

    simulation, whole = start("whole.dx")
    simulation.step(20)
    simulation, first = start("parts.dx")
    simulation.step(7)
    simulation.saveCheckpoint("state.chk")
    simulation.step(5)
    first.close()
    simulation, second = start("parts.dx")
    simulation.loadCheckpoint("state.chk")
    with pytest.warns(UserWarning, match="keeps those up to step 12"):
        simulation.step(13)
    assert second.count == whole.count == 10
    assert Path("parts.dx").read_bytes() == Path("whole.dx").read_bytes()
    second.close()
    Path("parts.dx.sum.h5").unlink()
    with pytest.raises(FileExistsError, match="cannot be continued without"):
        start("parts.dx")


def test_ctrl_c_within_a_callback_still_stops(replicas, monkeypatch):
    compute = Rdf.compute

    def compute_and_interrupt(*arguments):
        weakref.finalize(np.zeros(1), signal.raise_signal, signal.SIGINT)
        return compute(*arguments)

    monkeypatch.setattr(Rdf, "compute", compute_and_interrupt)
    assert "error: interrupted" in run_failing("rdf", "in.pdb", "first.dcd", "--box", "9,9,9")


def test_resuming_with_other_times_is_refused(replicas):
    run("density", "in.pdb", "first.dcd", "--timestep", 10, "--stop", 4, "-o", "out.h5")
    assert "made from other times" in fail(
        "density", "in.pdb", "first.dcd", "--timestep", 2, "-o", "out.h5", "--resume"
    )


def test_a_run_that_starts_afresh_has_its_own_native_contacts():
    for scale in (1, 1.3):
        simulation = Run().start().simulation
        simulation.context.setPositions(Run().positions + (scale - 1) * Run().positions[::3].repeat(3, 0) * [1, 0, 0])
        with od.ContactReporter("out.h5", 1, 0.37, separation=1, append=True) as reporter, quietly():
            simulation.reporters.append(reporter)
            simulation.step(1)
    assert (od.load("out.h5").nativeFractions[0], len(od.load("out.old1.h5"))) == (1, 1)


def test_a_reporter_refuses_a_simulation_of_other_atoms():
    first, second = Run().start().simulation, Run().start().simulation
    next(second.topology.atoms()).name = "OH2"
    first.reporters = second.reporters = [od.ContactReporter("out.h5", 1)]
    first.step(1)
    second.currentStep = 1
    with pytest.raises(ValueError, match="is of other atoms"):
        second.step(1)


_NEVER_CLOSED = """
import multiprocessing, openmmdensity as od
from test_reporters import Run
def simulate(name):
    global simulation
    simulation = Run().start().simulation
    model = od.Dielectric([0.1] * 81, range(3), analyzer=od.Analyzer("Reference"))
    simulation.reporters.append(od.DielectricReporter(f"{name}.dx", 50, model, spacing=0.5, saveEvery=9))
    simulation.reporters.append(od.RdfReporter(f"{name}.h5", 1, 0.5, background=True))
    simulation.step(177)
multiprocessing.get_context("fork").Process(target=simulate, args=["child"]).start()
simulate("parent")
"""


def test_reporters_that_are_never_closed_lose_nothing():
    path = os.pathsep.join([str(Path(inspect.getfile(Run)).parent), os.environ["PYTHONPATH"]])
    subprocess.run([sys.executable, "-c", _NEVER_CLOSED], env=os.environ | {"PYTHONPATH": path}, check=True)
    for name in ("parent", "child"):
        assert (len(od.load(f"{name}.h5")), od.load(f"{name}.dx.sum.h5").count[0]) == (177, 3)
