"""Maps of the number density, from the command `density` and from a reporter."""

import itertools
from pathlib import Path

import gridData
import numpy as np
import openmm
import pytest
from MDAnalysis.analysis import align, density
from MDAnalysisTests.datafiles import TPR, XTC
from openmm import app
from scipy.spatial.transform import Rotation
from trajectorysamples import ADK, fail, open_universe, quietly, read_positions, run, save

import openmmdensity as od
from openmmdensity.trajectory.boxes import box_of_cell

CELL = [1.6, 1.7, 1.8, 70, 80, 60]
SHAPE = np.array([[0, 0, 0], [0.15, 0, 0], [0.2, 0.14, 0], [0.2, 0.2, 0.13]])


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def count(points, grid, frames):
    """The number density in nm^-3 of points in nm, on the grid of a map that was read."""
    return np.histogramdd(10 * np.reshape(points, (-1, 3)), grid.edges)[0] / frames / np.prod(grid.delta / 10)


def fit_with_images(frame, fitted, reference, box):
    turn = Rotation.align_vectors(reference - reference.mean(0), fitted - fitted.mean(0))[0]
    shifts = np.array(list(itertools.product(range(-4, 5), repeat=3))) @ box
    return turn.apply((frame + shifts[:, None]).reshape(-1, 3) - fitted.mean(0)) + reference.mean(0)


@pytest.fixture
def tumbling():
    """A molecule of four atoms that tumbles through a skewed box of 60 waters. It is stored wrapped, atom by atom."""
    random, box = np.random.default_rng(0), box_of_cell(np.multiply(CELL, [10, 10, 10, 1, 1, 1]))
    solutes = np.array([turn.apply(SHAPE) + random.random(3) @ box for turn in Rotation.random(12, 1)])
    waters = random.random((12, 60, 3)) @ box
    rows = [(f"C{k}", "LIG", 1, x) for k, x in enumerate(SHAPE)]
    rows += [("O", "HOH", 2 + k, x) for k, x in enumerate(waters[0])]
    line = "HETATM{:5d}  {:3s} {} A{:4d}    {:8.3f}{:8.3f}{:8.3f}  1.00  0.00           {}\n"
    Path("a.pdb").write_text("".join(line.format(k, *row[:3], *10 * row[3], row[0][0]) for k, row in enumerate(rows)))
    save("a.dcd", np.concatenate([solutes, waters], 1) @ np.linalg.inv(box) % 1 @ box, CELL)
    return solutes, waters, box


def assert_same_counts(grid, expected):
    """An atom within rounding of a cell's face may be on either side."""
    assert expected.any()
    assert abs(grid.grid - expected).sum() <= 1e-3 * expected.sum()


def test_images_fill_the_map_to_its_faces(tumbling):
    solutes, waters, box = tumbling
    command = "density", "a.pdb", "a.dcd", "--periodic"
    assert "60 atoms (water's oxygens)" in run(*command, "-o", "a.dx", "--padding", 1.4, "--plot", "a.png")
    grid = gridData.Grid("a.dx")
    images = [fit_with_images(each, solute, SHAPE, box) for each, solute in zip(waters, solutes, strict=True)]
    assert_same_counts(grid, count(images, grid, 12))
    for face in (grid.grid.take(end, axis) for end in (0, -1) for axis in range(3)):
        assert face.mean() == pytest.approx(60 / np.linalg.det(box), rel=0.25)

    run(*command, "-o", "still.mrc", "--no-fit", "--spacing", 0.2)
    grid = gridData.Grid("still.mrc")
    assert_same_counts(grid, count([fit_with_images(each, SHAPE, SHAPE, box) for each in waters], grid, 12))


def test_a_selection_may_follow_the_frames(tumbling):
    solutes, waters, box = tumbling
    run("density", "a.pdb", "a.dcd", "--periodic", "--select", "around 5 resname LIG", "-o", "a.dx", "--padding", 0.55)
    images = np.vstack(
        [fit_with_images(each, solute, SHAPE, box) for each, solute in zip(waters, solutes, strict=True)]
    )
    near, grid = np.linalg.norm(images[:, None] - SHAPE, axis=2).min(1) < 0.5, gridData.Grid("a.dx")
    inner = np.linalg.norm(np.array(list(grid.centers())) / 10 - SHAPE.mean(0), axis=1).reshape(grid.grid.shape) < 0.8
    np.testing.assert_allclose(grid.grid * inner, count(images[near], grid, 12) * inner, rtol=1e-5)


def test_a_map_resumes_after_a_bad_frame(tumbling, monkeypatch):
    monkeypatch.setattr("openmmdensity.trajectory.trajectory.frames_per_batch", lambda _: 4)
    frames = read_positions(["a.pdb", "a.dcd"])
    save("b.dcd", frames, CELL)
    command = "density", "a.pdb", "b.dcd", "--periodic", "--fit", "resname LIG", "-o"
    run(*command, "whole.dx")
    save("b.dcd", np.where(np.arange(12)[:, None, None] == 6, np.nan, frames), CELL)
    assert "has the first 6 frames" in fail(*command, "resumed.dx")
    save("b.dcd", frames, CELL)
    run(*command, "resumed.dx", "--resume")
    assert Path("resumed.dx").read_bytes() == Path("whole.dx").read_bytes()


@pytest.mark.full
def test_water_around_a_protein_is_mdanalysiss():
    run("density", TPR, XTC, "--select", "name OW", "--fit", "protein", "-o", "a.dx", "--padding", 0.2)
    grid, universe, reference = gridData.Grid("a.dx"), open_universe(TPR, XTC), open_universe(TPR)
    protein, oxygens = universe.select_atoms("protein"), universe.select_atoms("name OW")
    reference.atoms.positions = 10 * next(od.Trajectory(TPR, periodic=False).batches()).positions[0]

    def fit(step):
        from MDAnalysis.lib.distances import minimize_vectors

        centre = protein.unwrap(reference=None).mean(0)
        oxygens.positions = centre + minimize_vectors(oxygens.positions - centre, step.dimensions)
        align.alignto(universe, reference, "protein", weights=None)
        return step

    universe.trajectory.add_transformations(fit)
    sizes = dict(zip(("xdim", "ydim", "zdim"), np.multiply(grid.grid.shape, grid.delta) - 1e-3, strict=True))
    middle = np.array([edges.mean() for edges in grid.edges])
    with quietly():
        peer = density.DensityAnalysis(oxygens, 1.0, gridcenter=middle, padding=0, **sizes).run().results.density
    centre = reference.select_atoms("protein").positions.mean(0)
    # It has only each water's nearest image.
    inner = np.linalg.norm(np.array(list(grid.centers())) - centre, axis=1).reshape(grid.grid.shape) < 38
    assert abs(grid.grid - 1000 * peer.grid)[inner].sum() < 2e-3 * grid.grid[inner].sum()


def test_without_a_box_there_are_no_images():
    run("density", *ADK, "--select", "name CA", "--fit", "backbone", "--stop", 1, "-o", "a.dx")
    grid = gridData.Grid("a.dx")
    assert_same_counts(grid, count(read_positions(ADK, "name CA")[0], grid, 1))


@pytest.mark.parametrize("background", [False, True])
def test_a_reporter_gives_the_map_of_its_frames_and_appends(tumbling, background):
    solutes, waters, box = tumbling
    topology, system, force = app.PDBFile("a.pdb").topology, openmm.System(), openmm.NonbondedForce()
    force.setNonbondedMethod(force.CutoffPeriodic)
    force.setCutoffDistance(0.3)
    for _ in range(64):
        system.addParticle(12)
        force.addParticle(0, 0.1, 0)
    for first, second in itertools.combinations(range(4), 2):
        system.addConstraint(first, second, np.linalg.norm(SHAPE[first] - SHAPE[second]))
    system.addForce(force)
    box = openmm.app.internal.unitcell.reducePeriodicBoxVectors([openmm.Vec3(*row) for row in box])
    system.setDefaultPeriodicBoxVectors(*box)
    simulation = app.Simulation(
        topology, system, openmm.VerletIntegrator(0.01), openmm.Platform.getPlatformByName("CPU")
    )
    simulation.context.setPositions(np.vstack([solutes[0], waters[0]]))
    simulation.context.setVelocitiesToTemperature(300, 1)
    images = []
    for _ in range(2):
        with od.SolventMapReporter("a.mrc", 5, padding=0.9, append=True, background=background) as reporter:
            simulation.reporters = [reporter]
            for _ in range(3):
                simulation.step(5)
                frame = simulation.context.getState(positions=True).getPositions(asNumpy=True)._value
                images.append(fit_with_images(frame[4:], frame[:4], solutes[0], np.array(box._value)))
    grid = gridData.Grid("a.mrc")
    assert_same_counts(grid, count(images, grid, 6))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o a.dx --measure coordination --r0 0.3", "--measure is not for a map"),
        ("-o a.dx --per-residue", "--per-residue is not for a map"),
        ("-o a.dx --series a.csv", "--series is not for a map"),
        ("-o a.h5 --fit all", "--fit is only for a map"),
        ("-o a.dx --no-fit --reference a.pdb", "--reference has no effect"),
        ("-o a.dx --spacing 0.001", "use a wider --spacing"),
        ("-o a.dx --spacing 0", "spacing must be positive"),
    ],
)
def test_refusals(tumbling, options, message):
    assert message in fail("density", "a.pdb", "a.dcd", "--periodic", *options.split())
