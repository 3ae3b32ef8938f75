"""The command `density` and the analysis class, against NumPy."""

import contextlib
import csv
import os
import re
import shutil
import subprocess
import sys
import termios

import matplotlib.figure
import matplotlib.image
import numpy as np
import openmm
import pytest
from MDAnalysisTests.datafiles import DCD, PQR, PSF, PDB_small
from openmm import app
from scipy.spatial.distance import cdist
from test_reporters import INTERVAL, Run
from trajectorysamples import ADK, ALPHA, assert_products, fail, log_products, open_universe, read_positions, run, save

import openmmdensity as od
from openmmdensity.cli import main


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def alpha():
    return read_positions(ADK, "name CA")


def test_command_class_and_numpy_agree(target, alpha):
    precision = [f"--precision={value}" for value in target.properties.values()]
    text = run("density", *ADK, "-o", "out.npy", *ALPHA, "--platform", target.name, *precision)
    assert text == f"out.npy: 98 frames of 214 atoms, without periodic images, on the {target.name} platform\n"
    values = np.load("out.npy")
    assert values.dtype == np.float64
    np.testing.assert_allclose(values, log_products(alpha), rtol=0, atol=214 * target.product_bound)
    analysis = od.DensityAnalysis(open_universe(*ADK).select_atoms("name CA"), analyzer=target.analyzer).run()
    np.testing.assert_array_equal(analysis.results.atomValues, values)
    assert os.listdir() == ["out.npy"]


def test_as_a_process(alpha):
    command = [sys.executable, "-m", "openmmdensity", "density", *ADK, *ALPHA, "-o", "out.h5"]
    assert subprocess.run(command, capture_output=True).returncode == 0
    assert_products(od.load("out.h5").values[:], alpha)
    again = subprocess.run(command, capture_output=True, text=True)
    assert again.returncode == 1
    assert "Traceback" not in again.stderr
    assert again.stderr.endswith("out.h5 already exists; use --resume to continue it or --overwrite to replace it\n")


def test_a_terminal_shows_progress():
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    with open(terminal, "w") as stream, contextlib.redirect_stderr(stream):
        assert main(["density", *ADK, *ALPHA, "-o", "out.h5", "--platform", "Reference"]) == 0
    with open(screen, "rb", buffering=0) as shown:
        assert re.search(rb"\d+%\|.*\| \d+/98 .*frame", shown.read(4096))


def test_the_class_with_sources_and_chosen_frames(alpha):
    universe = open_universe(*ADK)
    carbons = universe.select_atoms("name CA")
    analysis = od.DensityAnalysis(carbons[:5], od.Measure.distanceSum(), sources=carbons[100:]).run(frames=[90, 2, 7])
    expected = [cdist(alpha[frame, :5], alpha[frame, 100:]).sum(1) for frame in (90, 2, 7)]
    np.testing.assert_allclose(analysis.results.atomValues, expected, rtol=5e-5)
    assert analysis.frames.tolist() == [90, 2, 7]
    with pytest.raises(od.InputError, match="has no box"):
        od.DensityAnalysis(carbons, periodic=True).run()
    with pytest.raises(od.InputError, match="updating=True"):
        od.DensityAnalysis(universe.select_atoms("around 5 resid 1", updating=True))
    with pytest.raises(od.InputError, match="same Universe"):
        od.DensityAnalysis(carbons, sources=open_universe(*ADK).atoms)


def test_the_package_imports_no_slow_library():
    code = "import sys, openmmdensity.cli; print({'MDAnalysis', 'matplotlib', 'distributed'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_frames_of_several_files(alpha):
    run("density", PSF, DCD, *ALPHA, DCD, "-o", "out.h5", "--start", 60, "--stop", -3, "--stride", 3)
    with od.load("out.h5") as file:
        np.testing.assert_array_equal(file.steps, np.arange(196)[60:-3:3])
        np.testing.assert_allclose(file.times, file.steps % 98 + 1, rtol=1e-6)
        assert_products(file.values[:], np.vstack([alpha, alpha])[60:-3:3])
        assert file.particles[:2].tolist() == [4, 21]
        assert file.atoms["residueName"][:2].tolist() == ["MET", "ARG"]


def switched(r):
    s = 1 / (1 + (np.maximum(np.append(r, 1.2) - 0.1, 0) / 0.5) ** 4)
    return np.where(r < 1.2, (s[:-1].reshape(r.shape) - s[-1]) / (1 - s[-1]), 0)


@pytest.mark.parametrize(
    ("options", "term"),
    [
        ("distanceProduct --length-unit 0.1", lambda r: np.log(r / 0.1)),
        ("distance-sum", lambda r: r),
        ("inverseSquare", lambda r: r**-2),
        ("coordination --r0 0.5 --n 4 --m 8 --d0 0.1 --cutoff 1.2", switched),
        ("custom --expression exp(-r) --cutoff 1.5", lambda r: np.exp(-r) * (r < 1.5)),
    ],
)
def test_measures_with_sources_and_groups(options, term):
    selections = "--select", "name CB and resid 1:40", "--sources", "name CA", "--exclude", "residue"
    run("density", *ADK, "-o", "out.npy", "--stop", 1, *selections, "--measure", *options.split())
    universe = open_universe(*ADK)
    particles, sources = universe.select_atoms(selections[1]), universe.select_atoms("name CA")
    terms = term(cdist(particles.positions, sources.positions) / 10)
    expected = (terms * (particles.resids[:, None] != sources.resids)).sum(1)
    np.testing.assert_allclose(np.load("out.npy")[0], expected, rtol=0, atol=5e-5 * expected.max())


@pytest.mark.parametrize(
    ("structure", "options", "radius"), [(PDB_small, [], 0.17), (PDB_small, ["--radius=C=0.3"], 0.3), (PQR, [], None)]
)
def test_gaussian_radii(structure, options, radius):
    run("density", structure, *ALPHA, "-o", "out.npy", "--measure=gaussian", "--sigma=1.5", "--exponent=2", *options)
    atoms = open_universe(structure).select_atoms("name CA")
    g = np.exp(-((cdist(atoms.positions, atoms.positions) / 10 / (1.5 * (radius or atoms.radii / 10))) ** 4))
    expected = 1 - np.prod(1 - g + np.eye(len(g)), axis=1)
    np.testing.assert_allclose(np.load("out.npy")[0], expected, rtol=0, atol=5e-5 * expected.max())


def test_per_residue_csv_and_class():
    selection = "resid 3:12"
    run("density", *ADK, "--select", selection, "--stride", 40, "--per-residue", "-o", "out.csv")
    atoms = open_universe(*ADK).select_atoms(selection)
    values = log_products(read_positions(ADK, selection)[::40])
    expected = np.transpose([values[:, atoms.resids == number].mean(1) for number in range(3, 13)])
    with open("out.csv") as file:
        rows = list(csv.DictReader(file))
    assert [(row["step"], row["residueId"]) for row in rows[9:11]] == [("0", "12"), ("40", "3")]
    np.testing.assert_allclose([float(row["value"]) for row in rows], expected.ravel(), atol=5e-7 * len(atoms))
    results = od.DensityAnalysis(atoms[::-1]).run(step=40).results
    np.testing.assert_allclose(results.residueValues, expected, atol=5e-7 * len(atoms))
    np.testing.assert_allclose(results.mean[::-1], values.mean(0), atol=5e-7 * len(atoms))


@pytest.mark.parametrize("unit", [1, 1e-30, 1e30])
def test_pdb_states_its_scale(alpha, unit):
    run("density", *ADK, *ALPHA, "--start", 90, "--length-unit", unit, "-o", "OUT.PDB")
    atoms = open_universe("OUT.PDB").atoms
    offset, scale = map(
        float, re.search(r"value = (\S+) \+ (\S+) \* B", "".join(atoms.universe.trajectory.remarks)).groups()
    )
    expected = log_products(alpha[90:] / unit).mean(0)
    np.testing.assert_allclose(offset + scale * atoms.tempfactors.astype(float), expected, rtol=0, atol=0.0052 * scale)
    assert np.ptp(atoms.tempfactors) > 90
    np.testing.assert_allclose(atoms.positions / 10, alpha[90], atol=1e-4)


def test_plot_shows_the_values(alpha, monkeypatch):
    figures, savefig = [], matplotlib.figure.Figure.savefig
    monkeypatch.setattr(matplotlib.figure.Figure, "savefig", lambda *a, **k: (figures.append(a[0]), savefig(*a, **k)))
    run("density", *ADK, *ALPHA, "-o", "out.h5", "--plot", "out.png")
    profile, heat, _ = figures[0].axes
    expected = np.exp(log_products(alpha) / 213)
    assert profile.get_ylabel() == "geometric mean distance (nm)"
    np.testing.assert_allclose(profile.lines[0].get_xydata().T, [np.arange(1, 215), expected.mean(0)], atol=1e-3)
    band = profile.collections[0].get_paths()[0].vertices[:, 1]
    assert band.max() == pytest.approx((expected.mean(0) + expected.std(0)).max(), abs=1e-3)
    np.testing.assert_allclose(heat.images[0].get_array(), expected - expected.mean(0), atol=1e-3)
    assert matplotlib.image.imread("out.png").std() > 0.1


def test_coincident_atoms_in_every_format(alpha):
    frames = alpha[:2, :20].copy()
    frames[:, 1] = frames[:, 0]
    save("in.pdb", frames, atoms=open_universe(*ADK).select_atoms("name CA")[:20])
    assert "2 atoms have no finite mean" in run("density", "in.pdb", "-o", "out.pdb", "--plot", "out.svg")
    assert open_universe("out.pdb").atoms.occupancies.tolist() == [0, 0] + [1] * 18
    run("density", "in.pdb", "-o", "out.npy")
    assert np.isneginf(np.load("out.npy")).sum() == 4


def test_reporter_matches_the_analysis_of_its_dcd():
    pdb = app.PDBFile(os.path.join(os.path.dirname(app.__file__), "data", "test.pdb"))
    model = app.Modeller(pdb.topology, pdb.positions)
    model.delete(list(model.topology.residues())[35:])
    system = app.ForceField("amber14-all.xml").createSystem(model.topology, app.CutoffPeriodic)
    force = od.DensityForce()
    system.addForce(force)
    reference = openmm.Platform.getPlatformByName("Reference")
    simulation = app.Simulation(model.topology, system, openmm.VerletIntegrator(0.0005), reference)
    simulation.context.setPositions(model.positions)
    with od.DensityReporter("live.h5", 2, force) as reporter:
        simulation.reporters += [reporter, app.DCDReporter("run.dcd", 2)]
        simulation.step(6)
    app.PDBFile.writeFile(model.topology, model.positions, "run.pdb", keepIds=True)
    run("density", "run.pdb", "run.dcd", "-o", "saved.h5", "--platform", "Reference")
    with od.load("live.h5") as live, od.load("saved.h5") as saved:
        assert saved.description.summary() == live.description.summary()
        np.testing.assert_allclose(saved.times, live.times, rtol=1e-6)
        assert_products(live.values[:], read_positions(["run.pdb", "run.dcd"]), 2e-7)
        np.testing.assert_allclose(saved.values[:], live.values[:], rtol=0, atol=1e-4)


def test_periodic_reporters_match_the_analysis_of_their_dcd(tmp_path):
    water = Run().start(barostat=True).report_to(tmp_path)
    water.simulation.reporters.append(app.DCDReporter("run.dcd", INTERVAL))
    water.finish(6 * INTERVAL)
    app.PDBFile.writeFile(water.topology, water.positions * 10, "run.pdb")
    run("density", "run.pdb", "run.dcd", "--periodic", "--select", "name O", "-o", "saved.npy")
    np.testing.assert_allclose(np.load("saved.npy"), od.load("density.h5").values[:], rtol=0, atol=27 * 1e-6)
    run("neighbors", "run.pdb", "run.dcd", "--periodic", "--cutoff", 0.35, "--distances", "-o", "saved.h5")
    with od.load("pairs.h5") as live, od.load("saved.h5") as saved:
        assert np.ptp(live.boxes[:, 0, 0]) > 1e-4
        np.testing.assert_allclose(saved.boxes[:], live.boxes[:], atol=1e-6)
        np.testing.assert_array_equal(saved.indices[:], live.indices[:])
        np.testing.assert_allclose(saved.distances[:], live.distances[:], atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--select", "name XX"], "'name XX' matches none of the 3341 atoms"),
        (["--select", "nome CA"], "cannot select 'nome CA'"),
        (["--select", "resid"], "cannot select 'resid'"),
        (["--select", ""], "matches none"),
        (["--stride", 0], "stride must be at least 1, got 0"),
        (["--start", 98], "none of the 98 frames"),
        (["--periodic"], "has no box"),
        (["--box", "1,2"], "--box must be three lengths"),
        (["--box", "1,1,1,10,10,170"], "--box must be three lengths"),
        (["--platform", "Abacus"], "Abacus"),
        (["--measure", "coordination"], "needs --r0"),
        (["--measure", "coordination", "--r0", "nan"], "r0"),
        (["--measure", "custom", "--expression", "2*q"], "q"),
        (["--measure", "volume"], "invalid choice: 'volume'"),
        (["--sigma", 1], "--sigma is not a parameter of --measure distanceProduct"),
        (["--radius", "C=0.2"], "only the measure gaussian uses radii"),
        (["--plot", "out.txt"], "must end in .png"),
        (["-o", "out.txt"], "must end in .h5, .hdf5, .csv, .npy, .pdb"),
        (["-o", "missing/out.h5"], "does not exist"),
        (["--workers", 0], "at least 1"),
        (["--resume", "--overwrite"], "contradict"),
    ],
)
def test_bad_options_leave_no_file(options, message):
    assert message in fail("density", *ADK, "-o", "out.h5", *options)
    assert os.listdir() == []


@pytest.mark.parametrize("name", ["out.h5", "out.csv", "out.npy", "out.pdb"])
def test_earlier_output_survives(alpha, tmp_path, name):
    structure = save("in.pdb", alpha[:1], atoms=open_universe(*ADK).select_atoms("name CA"))
    frames = alpha[:40].copy()
    frames[35, 7, 1] = np.nan
    command = "density", structure, save("in.dcd", frames), "-o", name
    (tmp_path / name).write_text("earlier")
    assert "--overwrite" in fail(*command)
    assert "atom 7 (CA of ALA 8) has a NaN or infinite coordinate in frame 35" in fail(*command, "--overwrite")
    assert (tmp_path / name).read_text() == "earlier"

    run(*command, "--resume", "--stop", 35)
    run(*command[:-1], f"clean-{name}", "--stop", 35)
    assert (tmp_path / name).read_bytes() == (tmp_path / f"clean-{name}").read_bytes()
    assert len(os.listdir()) == 4


def test_inputs_and_plots_are_not_replaced(tmp_path):
    shutil.copy(PDB_small, "in.pdb")
    assert "one of the inputs" in fail("density", "in.pdb", "-o", "in.pdb", "--overwrite")
    (tmp_path / "out.png").write_text("earlier")
    assert "out.png already exists" in fail("density", "in.pdb", "-o", "out.h5", "--plot", "out.png")
    assert sorted(os.listdir()) == ["in.pdb", "out.png"]
