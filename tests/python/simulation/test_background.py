"""Reporters with background=True, whose samples are analysed beside the simulation."""

import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import openmm
import pytest
from framesamples import contents
from openmm import app
from scipy.spatial.distance import pdist, squareform
from test_reporters import INTERVAL, OXYGENS, Run, assert_same_files

import openmmdensity as od
from openmmdensity import files
from openmmdensity.analyses.density import Density


class Recorder:
    """Calls a function with each state that is due."""

    def __init__(self, interval, use):
        self.interval, self.report = interval, lambda simulation, state: use(state)

    def describeNextReport(self, simulation):
        steps = self.interval - simulation.currentStep % self.interval
        return {"steps": steps, "periodic": False, "include": ["positions"]}


def make_all(run, folder, background, interval=3):
    folder.mkdir()
    coulomb, model = od.Electrostatics(None, run.system), od.Dielectric(od.getRadii(run.topology), range(3))
    return [
        od.DensityReporter(folder / "density.h5", interval, run.density, background=background),
        od.NeighborListReporter(folder / "pairs.h5", interval, run.pairs, shifts=True, background=background),
        od.SimilarityReporter(folder / "similar.h5", interval, run.density, length=64, background=background),
        od.RdfReporter(folder / "rdf.h5", interval, 0.4, 8, select="name O", background=background),
        od.ContactReporter(folder / "contacts.h5", interval, 0.36, background=background),
        od.HydrogenBondReporter(folder / "bonds.h5", interval, cutoff=0.35, angle=120, background=background),
        od.ElectrostaticsReporter(folder / "field.h5", interval, coulomb, bonds=[[0, 1]], background=background),
        od.DielectricReporter(folder / "map.mrc", 20 * interval, model, spacing=0.2, background=background),
    ]


def leapfrog():
    integrator = openmm.CustomIntegrator(0.001)
    integrator.addPerDofVariable("before", 0)
    integrator.addUpdateContextState()
    integrator.addComputePerDof("before", "x")
    integrator.addComputePerDof("x", "x+dt*(v+dt*f/m)")
    integrator.addConstrainPositions()
    integrator.addComputePerDof("v", "(x-before)/dt")
    return integrator


class Counting(openmm.VerletIntegrator):
    """An Integrator with a step of its own."""

    steps = 0

    def step(self, steps):
        self.steps += steps
        super().step(steps)


@pytest.mark.full_on_opencl
@pytest.mark.parametrize(
    "integrator", [lambda: None, leapfrog, lambda: Counting(0.001)], ids=["langevin", "custom", "python"]
)
def test_frames_are_those_of_the_default_mode(tmp_path, target, integrator):
    """The run is long enough for a GPU to reorder and wrap the molecules."""
    run = Run(target.name, target.properties).start(barostat=True, integrator=integrator())
    whole = od.DensityForce(od.Measure.distanceSum())
    od.attach(run.simulation, whole)
    frames = []
    waiting, beside = (make_all(run, tmp_path / str(mode), mode) for mode in (False, True))
    beside.append(od.DensityReporter(tmp_path / "whole.h5", 3, whole, background=True))
    run.simulation.reporters += [
        *beside,
        *waiting,
        Recorder(3, lambda state: frames.append(state.getPositions(True)._value)),
    ]
    for steps in (1, 7, 2, 260, 1, 29):
        run.simulation.step(steps)
    for reporter in (*waiting, *beside):
        reporter.close()
    for path in (tmp_path / "False").glob("*.h5"):
        np.testing.assert_equal(contents(tmp_path / "True" / path.name), contents(path))
    with od.load(tmp_path / "whole.h5") as file:
        assert file.steps.tolist() == list(range(3, 301, 3))
        np.testing.assert_allclose(file.values, [squareform(pdist(x)).sum(1) for x in frames], target.relative_bound)
    assert getattr(run.simulation.integrator, "steps", 300) == 300


def test_batches_equal_single_frames_and_leave_the_trajectory_alone(tmp_path, target, monkeypatch):
    def finish(name, background):
        run = Run(target.name, target.properties | ({"Threads": "1"} if target.name == "CPU" else {})).start(
            barostat=True
        )
        run.simulation.reporters = [od.DensityReporter(tmp_path / name, 1, run.density, background=background)] * bool(
            name
        )
        run.simulation.step(300)
        for reporter in run.simulation.reporters:
            reporter.close()
        return run.simulation.context.getState(positions=True).getPositions(True)._value

    monkeypatch.chdir(tmp_path)
    sizes, compute = [], Density.compute
    expected = finish("waiting.h5", False)
    monkeypatch.setattr(Density, "compute", lambda *given: sizes.append(len(given[2].frames)) or compute(*given))
    np.testing.assert_array_equal(finish("beside.h5", True), expected)
    np.testing.assert_allclose(od.load("beside.h5").values, od.load("waiting.h5").values, 0, 27 * target.product_bound)
    assert len(sizes) < 60


def start(path, interval=1):
    run = Run().start()
    reporter = od.DensityReporter(path, interval, run.density, background=True)
    run.simulation.reporters.append(reporter)
    return run.simulation, reporter


def test_frames_reach_the_file_by_themselves(tmp_path):
    simulation, _ = start(tmp_path / "out.h5")
    simulation.step(203)
    for _ in range(600):
        if len(od.load(tmp_path / "out.h5")) < 203:
            time.sleep(0.05)
    assert len(od.load(tmp_path / "out.h5")) == 203


def test_no_report_and_no_checkpoint_runs_ahead_of_the_file(tmp_path):
    simulation, _ = start(tmp_path / "out.h5", 2)
    seen = []
    simulation.reporters.insert(0, Recorder(25, lambda state: seen.append(od.load(tmp_path / "out.h5").steps[-1])))
    simulation.step(109)
    assert seen == [24, 50, 74, 100]
    simulation.saveCheckpoint(str(tmp_path / "state.chk"))
    assert od.load(tmp_path / "out.h5").steps[-1] == 108


def test_the_simulation_waits_for_the_disk(tmp_path, monkeypatch):
    monkeypatch.setattr("openmmdensity.running.recording._BLOCK_SAMPLES", 8)
    (simulation, reporter), write, is_free = start(tmp_path / "out.h5"), files.FrameWriter.write, threading.Event()
    monkeypatch.setattr(files.FrameWriter, "write", lambda *given: is_free.wait() and write(*given))
    stepper = threading.Thread(target=simulation.step, args=[200])
    stepper.start()
    stepper.join(0.5)
    ahead = simulation.currentStep
    is_free.set()
    stepper.join()
    reporter.close()
    assert ahead <= 4 * 8
    assert od.load(tmp_path / "out.h5").steps.tolist() == list(range(1, 201))


def test_an_error_names_its_step_and_the_earlier_frames_stay(tmp_path):
    system, force = openmm.System(), od.NeighborListForce(0.5)
    for _ in range(3):
        system.addParticle(1)
    system.addForce(force)
    integrator = openmm.CustomIntegrator(0.001)
    integrator.addGlobalVariable("n", 0)
    integrator.addComputeGlobal("n", "n+1")
    integrator.addComputePerDof("x", "x+sqrt(56.5-n)")
    simulation = app.Simulation(app.Topology(), system, integrator, openmm.Platform.getPlatformByName("Reference"))
    simulation.context.setPositions(np.eye(3))
    with (
        pytest.raises(openmm.OpenMMException, match="at step 57"),
        od.NeighborListReporter(tmp_path / "out.h5", 1, force, background=True) as reporter,
    ):
        simulation.reporters.append(reporter)
        simulation.step(100)
    assert od.load(tmp_path / "out.h5").steps.tolist() == list(range(1, 57))


@pytest.mark.parametrize("background", [False, True])
def test_a_reporter_outlives_its_contexts_rebuilding(tmp_path, target, background):
    run = Run(target.name, target.properties).start()
    with od.DensityReporter(tmp_path / "out.h5", 1, run.density, background=background) as reporter:
        run.simulation.reporters.append(reporter)
        run.simulation.step(13)
        run.simulation.context.reinitialize(preserveState=True)
        run.simulation.step(7)
    with od.load(tmp_path / "out.h5") as file:
        assert file.values.shape == (20, len(OXYGENS))
        np.testing.assert_allclose(
            file[-1], run.density.getValues(run.simulation.context), 0, 27 * target.product_bound
        )


@pytest.mark.filterwarnings("ignore:the run resumes")
@pytest.mark.parametrize("step", [18, 24])
def test_a_killed_run_resumes_to_the_uninterrupted_files(tmp_path, step):
    Run().start().report_to(tmp_path / "whole").finish(8 * INTERVAL)
    script = "import sys, test_reporters; test_reporters.run_until_killed(*sys.argv[1:], background=True)"
    command = [sys.executable, "-c", script, tmp_path, str(step), "0"]
    assert subprocess.run(command, cwd=Path(__file__).parent).returncode == -signal.SIGKILL
    run = Run().start()
    run.simulation.loadCheckpoint(str(tmp_path / "state.chk"))
    run.report_to(tmp_path, append=True, background=True).finish(8 * INTERVAL)
    assert_same_files(tmp_path, tmp_path / "whole")


@pytest.mark.parametrize("background", [False, True])
def test_only_the_simulations_own_steps_at_the_current_interval_give_frames(tmp_path, background):
    simulation = Run().start().simulation
    with od.RdfReporter(tmp_path / "out.h5", 2, 0.5, background=background) as reporter:
        simulation.reporters.append(reporter)
        simulation.step(4)
        simulation.integrator.step(4)
        reporter.reportInterval = 10
        simulation.step(12)
    assert od.load(tmp_path / "out.h5").steps.tolist() == [2, 4, 10, 20]
