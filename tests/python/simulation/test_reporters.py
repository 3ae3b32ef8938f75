"""The reporters, in real simulations of a small box of water."""

import csv
import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import openmm
import pytest
from framesamples import contents
from openmm import app, unit

import openmmdensity as od

INTERVAL = 4
NAMES = ("density.h5", "density.csv", "pairs.h5", "similar.h5")
OXYGENS = np.arange(0, 81, 3)


class Run:
    """27 waters, with a density over their oxygens and a neighbor list."""

    def __init__(self, platform="Reference", properties=None, observed=True):
        topology, positions = app.Topology(), []
        chain = topology.addChain("W")
        for cell in np.ndindex(3, 3, 3):
            residue = topology.addResidue("HOH", chain)
            atoms = [topology.addAtom(name, app.Element.getBySymbol(name[0]), residue) for name in ("O", "H1", "H2")]
            topology.addBond(atoms[0], atoms[1])
            topology.addBond(atoms[0], atoms[2])
            positions.extend(0.35 * np.array(cell) + [[0, 0, 0], [0.0957, 0, 0], [-0.024, 0.0927, 0]])
        topology.setUnitCellDimensions([1.1, 1.1, 1.1])
        system = app.ForceField("tip3p.xml").createSystem(topology, app.CutoffPeriodic, nonbondedCutoff=0.45)
        self.density = od.DensityForce(periodic=True)
        self.density.setParticles(OXYGENS)
        self.pairs = od.NeighborListForce(0.35, periodic=True)
        if observed:
            system.addForce(self.density)
            system.addForce(self.pairs)
        self.system, self.topology, self.positions = system, topology, np.array(positions)
        self.platform, self.properties = openmm.Platform.getPlatformByName(platform), properties

    def start(self, barostat=False, integrator=None):
        if barostat:
            force = openmm.MonteCarloBarostat(1, 300, 1)
            force.setRandomNumberSeed(2)
            self.system.addForce(force)
        if integrator is None:
            integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.002)
            integrator.setRandomNumberSeed(1)
        self.simulation = app.Simulation(self.topology, self.system, integrator, self.platform, self.properties)
        self.simulation.context.setPositions(self.positions)
        return self

    def report_to(self, folder, **options):
        folder.mkdir(exist_ok=True)
        density, table, pairs, similar = (folder / name for name in NAMES)
        self.reporters = [
            od.DensityReporter(density, INTERVAL, self.density, **options),
            od.DensityReporter(table, INTERVAL, self.density, **options),
            od.NeighborListReporter(pairs, INTERVAL, self.pairs, distances=True, vectors=True, shifts=True, **options),
            od.SimilarityReporter(similar, INTERVAL, self.density, length=64, resolution=0.01, **options),
        ]
        self.simulation.reporters += self.reporters
        return self

    def finish(self, step):
        self.simulation.step(step - self.simulation.currentStep)
        for reporter in self.reporters:
            reporter.close()


class Kill:
    """A reporter that kills its process."""

    def __init__(self, step):
        self.step = step

    def describeNextReport(self, simulation):
        return {"steps": self.step - simulation.currentStep, "periodic": None, "include": []}

    def report(self, simulation, state):
        os.kill(os.getpid(), signal.SIGKILL)


def run_until_killed(folder, step, place, background=False):
    """Save a checkpoint every 12 steps, and die at `step` after `place` of the four reporters have written it."""
    simulation = Run().start().report_to(Path(folder), append=True, background=background).simulation
    simulation.reporters.insert(int(place), Kill(int(step)))
    simulation.reporters.insert(0, app.CheckpointReporter(f"{folder}/state.chk", 12))
    simulation.step(100)


def assert_same_files(folder, expected):
    assert (folder / "density.csv").read_text() == (expected / "density.csv").read_text()
    for name in ("density.h5", "pairs.h5", "similar.h5"):
        np.testing.assert_equal(contents(folder / name), contents(expected / name))


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("uninterrupted")
    Run().start().report_to(folder).finish(32)
    return folder


def test_files_hold_what_the_forces_give(tmp_path, target):
    run = Run(target.name, target.properties).start(barostat=True).report_to(tmp_path)
    context = run.simulation.context
    for frame in range(3):
        run.simulation.step(INTERVAL)
        density, pairs, similar = (od.load(tmp_path / name) for name in ("density.h5", "pairs.h5", "similar.h5"))
        assert len(density) == len(pairs) == len(similar) == frame + 1
        assert np.array_equal(density[frame], run.density.getValues(context))
        expected = run.pairs.getNeighbors(context, True, True, True)
        assert len(expected.indices) > 162
        for name in ("offsets", "indices", "distances", "vectors", "shifts"):
            np.testing.assert_array_equal(getattr(pairs[frame], name), getattr(expected, name), strict=True)
        box = context.getState().getPeriodicBoxVectors(asNumpy=True).value_in_unit(unit.nanometer)
        assert np.array_equal(pairs.boxes[frame], box)
        assert np.array_equal(similar.fingerprints[frame], run.density.getFingerprint(context, 64, 0.01))
    assert density.steps.tolist() == [4, 8, 12]
    np.testing.assert_allclose(density.times, [0.008, 0.016, 0.024], rtol=1e-6)
    with open(tmp_path / "density.csv", newline="") as table:
        assert [float(row["value"]) for row in csv.DictReader(table)] == density.values[...].ravel().tolist()


def test_files_name_the_measure_and_the_atoms(uninterrupted):
    density, pairs = od.load(uninterrupted / "density.h5"), od.load(uninterrupted / "pairs.h5")
    assert (density.measure, density.periodic, pairs.cutoff, pairs.half) == ("distanceProduct", True, 0.35, False)
    assert np.array_equal(density.particles, OXYGENS)
    assert [column[2] for column in density.atoms.values()] == [6, "O", "O", 2, "HOH", "3", "W"]
    assert [column[80] for column in pairs.atoms.values()] == [80, "H2", "H", 26, "HOH", "27", "W"]


def test_similarity_is_the_distance_to_the_nearest_earlier_frame(uninterrupted):
    similar = od.load(uninterrupted / "similar.h5")
    rows = similar.fingerprints[...].astype(int)
    earlier = [np.abs(rows[:frame] - rows[frame]).sum(axis=1) for frame in range(1, len(rows))]
    assert similar.distances[...].tolist() == [-1] + [distances.min() for distances in earlier]
    assert similar.nearestSteps[...].tolist() == [-1] + [similar.steps[distances.argmin()] for distances in earlier]
    assert similar.distances[-1] > 0


def test_a_frame_index_is_saved_and_loaded(tmp_path, uninterrupted, target):
    index = od.FrameIndex.load(uninterrupted / "similar.h5", target.analyzer)
    index.save(tmp_path / "index.h5")
    loaded = od.FrameIndex.load(tmp_path / "index.h5", target.analyzer)
    assert np.array_equal(loaded.getFingerprints(), od.load(uninterrupted / "similar.h5").fingerprints)
    assert loaded.search(index.getFingerprints()[5])[0].item() == 5


def test_reporters_request_no_positions(tmp_path):
    run = Run().start().report_to(tmp_path)
    run.simulation.step(INTERVAL + 1)
    for reporter in run.reporters:
        assert reporter.describeNextReport(run.simulation) == {"steps": INTERVAL - 1, "periodic": None, "include": []}


def test_the_trajectory_is_bit_identical_without_forces_and_reporters(tmp_path):
    def final_state(run):
        run.simulation.step(40)
        state = run.simulation.context.getState(positions=True, velocities=True, energy=True)
        arrays = state.getPositions(asNumpy=True), state.getVelocities(asNumpy=True), state.getPeriodicBoxVectors(True)
        return [np.asarray(array._value).tobytes() for array in arrays], state.getPotentialEnergy()

    observed = final_state(Run().start(barostat=True).report_to(tmp_path))
    assert observed == final_state(Run(observed=False).start(barostat=True))
    assert len(od.load(tmp_path / "density.h5")) == 10


@pytest.mark.filterwarnings("ignore:the run resumes")
@pytest.mark.parametrize(("step", "place"), [(20, 3), (24, 0)], ids=["after the checkpoint", "at the checkpoint"])
def test_a_killed_run_resumes_to_the_uninterrupted_files(tmp_path, uninterrupted, step, place):
    script = "import sys, test_reporters; test_reporters.run_until_killed(*sys.argv[1:])"
    killed = subprocess.run([sys.executable, "-c", script, tmp_path, str(step), str(place)], cwd=Path(__file__).parent)
    assert killed.returncode == -signal.SIGKILL
    assert od.load(tmp_path / "density.h5").steps[-1] == 20
    run = Run().start()
    run.simulation.loadCheckpoint(str(tmp_path / "state.chk"))
    run.report_to(tmp_path, append=True).finish(32)
    assert_same_files(tmp_path, uninterrupted)


def gone_back(folder, **options):
    run = Run().start().report_to(folder, **options)
    run.simulation.step(10)
    checkpoint = run.simulation.context.createCheckpoint()
    run.simulation.step(10)
    run.simulation.context.loadCheckpoint(checkpoint)
    return run


def test_going_back_replaces_frames_with_append(tmp_path, uninterrupted):
    with pytest.warns(UserWarning, match="resumes from step 10, .* end at step 20"):
        gone_back(tmp_path, append=True).finish(32)
    assert_same_files(tmp_path, uninterrupted)


def test_going_back_is_refused_without_append(tmp_path):
    with pytest.raises(ValueError, match=r"gone back to step 10, .* up to step 20; .* append=True"):
        gone_back(tmp_path).finish(32)
    assert od.load(tmp_path / "density.h5").steps[-1] == 20


def test_appending_from_step_0_keeps_the_old_frames_aside(tmp_path, uninterrupted):
    Run().start().report_to(tmp_path).finish(8)
    for last_step, kept in ((12, "old1"), (32, "old2")):
        with pytest.warns(UserWarning, match=rf"starts again from step 0, .* moves to .*\.{kept}\."):
            Run().start().report_to(tmp_path, append=True).finish(last_step)
    assert [len(od.load(tmp_path / f"pairs.{kept}.h5")) for kept in ("old1", "old2")] == [2, 3]
    assert_same_files(tmp_path, uninterrupted)


def test_an_existing_file_is_refused_at_once_and_replaced_only_when_the_run_starts(tmp_path):
    Run().start().report_to(tmp_path).finish(8)
    with pytest.raises(FileExistsError, match=r"density\.h5 already exists"):
        Run().start().report_to(tmp_path)
    run = Run().start().report_to(tmp_path, overwrite=True)
    assert len(od.load(tmp_path / "density.h5")) == 2
    run.finish(4)
    assert len(od.load(tmp_path / "density.h5")) == 1


def test_a_force_outside_the_context_replaces_nothing(tmp_path):
    Run().start().report_to(tmp_path).finish(8)
    with pytest.raises(openmm.OpenMMException, match="Context"):
        Run(observed=False).start().report_to(tmp_path, overwrite=True).finish(4)
    assert len(od.load(tmp_path / "density.h5")) == 2


def test_a_dropped_simulation_lets_go_of_its_files(tmp_path):
    run = Run().start().report_to(tmp_path)
    run.simulation.step(4)
    run.simulation.cycle = run
    run = Run().start()
    run.simulation.currentStep = 4
    run.report_to(tmp_path, append=True).finish(8)
    assert od.load(tmp_path / "density.h5").steps.tolist() == [4, 8]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("measure", lambda run: run.density.setMeasure(od.Measure.distanceSum())),
        ("particles", lambda run: run.density.setParticles(OXYGENS + 1)),
        ("sources", lambda run: run.density.setSources(OXYGENS + 1)),
        ("cutoff", lambda run: run.pairs.setCutoff(0.3)),
    ],
)
def test_settings_cannot_change_under_a_file(tmp_path, name, change):
    run = Run().start().report_to(tmp_path)
    run.simulation.step(4)
    change(run)
    with pytest.raises(ValueError, match=f"'{name}' has changed since"):
        run.finish(8)
    assert len(od.load(tmp_path / "pairs.h5")) == 1


def test_a_plain_force_and_particles_beyond_the_topology(tmp_path):
    run = Run()
    run.topology = app.Topology()
    simulation = run.start().simulation
    force = next(force for force in run.system.getForces() if od.DensityForce.isinstance(force))
    with od.DensityReporter(tmp_path / "OUT.HDF5", 1, force) as reporter:
        reporter.report(simulation, simulation.context.getState())
    file = od.load(tmp_path / "OUT.HDF5")
    assert (file.steps.tolist(), file.atoms["name"][0], file.atoms["residueIndex"][0]) == ([0], "", -1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: od.DensityReporter("a.h5", 0, od.DensityForce()), "reportInterval must be at least 1, got 0"),
        (lambda: od.DensityReporter("a.h5", 2.5, od.DensityForce()), "reportInterval must be an integer"),
        (lambda: od.DensityReporter("a.txt", 1, od.DensityForce()), r"must end in \.h5, \.hdf5, \.csv"),
        (lambda: od.DensityReporter(io.StringIO(), 1, od.DensityForce()), "name of a file, got a StringIO"),
        (lambda: od.DensityReporter("a.h5", 1, od.NeighborListForce(1)), "NeighborListForce .* DensityForce"),
        (lambda: od.NeighborListReporter("a.csv", 1, od.NeighborListForce(1)), r"must end in \.h5, \.hdf5$"),
        (
            lambda: od.SimilarityReporter("a.h5", 1, od.DensityForce(), resolution=1 * unit.second),
            "resolution must be a length",
        ),
    ],
)
def test_bad_arguments_are_named(tmp_path, monkeypatch, make, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=message):
        make()
    assert not os.listdir()


@pytest.mark.parametrize("name", ["density.h5", "density.csv", "pairs.h5"])
def test_background_writing_gives_the_same_file(tmp_path, name):
    for background in (False, True):
        run, path = Run().start(), tmp_path / f"{background}-{name}"
        kind, force = (od.NeighborListReporter, run.pairs) if "pairs" in name else (od.DensityReporter, run.density)
        with kind(path, INTERVAL, force, background=background) as reporter:
            run.simulation.reporters.append(reporter)
            for steps in (2 * INTERVAL, 1, 3 * INTERVAL):
                run.simulation.step(steps)
            reporter.flush()
            assert len(reporter._recording.store) == 5
    read = Path.read_bytes if name.endswith(".csv") else contents
    np.testing.assert_equal(read(tmp_path / f"True-{name}"), read(tmp_path / f"False-{name}"))


_FULL_DISK_IN_BACKGROUND = """
import resource, signal, sys
import openmmdensity as od
from test_reporters import INTERVAL, Run
run = Run().start()
reporter = od.DensityReporter(sys.argv[1], INTERVAL, run.density, background=True)
run.simulation.reporters.append(reporter)
run.simulation.step(INTERVAL)
reporter.flush()
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))
run.simulation.step(INTERVAL)
"""


@pytest.mark.parametrize("ending", ["run.simulation.step(10**6)", "reporter.close()", "pass"])
def test_an_error_in_the_background_reaches_the_user(tmp_path, ending):
    path = tmp_path / "density.csv"
    command = [sys.executable, "-c", _FULL_DISK_IN_BACKGROUND + ending, str(path)]
    result = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True)
    assert "OSError" in result.stderr and str(path) in result.stderr
    assert result.returncode == (0 if ending == "pass" else 1)
    assert f"\n{INTERVAL}," in path.read_text() and f"\n{2 * INTERVAL}," not in path.read_text()
