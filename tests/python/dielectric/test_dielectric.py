"""The Gaussian density, and the dielectric's Python API."""

import subprocess
import sys
from pathlib import Path

import gridData
import matplotlib.image
import numpy as np
import openmm
import pytest
from openmm import app, unit
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

import openmmdensity as od

DROPPED = 1e-8  # The size below which a term may be left out.


class Villin:
    def __init__(self):
        pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
        self.residues = np.array([atom.residue.index for atom in pdb.topology.atoms()])[:700]
        self.positions = pdb.getPositions(asNumpy=True).value_in_unit(unit.nanometer)[:700]
        self.radii = od.getRadii(pdb.topology)[:700]
        self.protein = np.flatnonzero(self.residues < 35)

    def terms(self, points, exponent=1):
        """g of every atom of the protein at each point."""
        distances = cdist(points, self.positions[self.protein]) / (0.93 * self.radii[self.protein])
        return np.exp(-(distances ** (2 * exponent)))


@pytest.fixture(scope="module")
def villin():
    return Villin()


def combined(terms):
    return 1 - np.prod(1 - terms, axis=-1)


def assert_density(actual, terms, target):
    """Allows each value the promised rounding, and its own terms that may be dropped."""
    expected = combined(terms)
    allowed = target.relative_bound * expected.max() + np.where(terms < DROPPED, terms, 0).sum(axis=-1)
    np.testing.assert_array_less(np.abs(actual - expected), allowed)


@pytest.mark.parametrize("exponent", [1, 2, 1.5])
def test_gaussian_closed_forms(target, exponent):
    def g(r, radius):
        return np.exp(-((np.abs(r) / (0.8 * radius)) ** (2 * exponent)))

    def density(positions, radii, **options):
        return target.analyzer.density(positions, od.Measure.gaussian(0.8, exponent), radii=radii, **options)

    x = np.linspace(-0.5, 0.75, 51)
    direction = np.array([2, -1, 2]) / 3
    points, pair = np.outer(x, direction), np.outer([0, 0.25], direction)
    assert_density(density(pair[:1], [0.2], points=points), g(x, 0.2)[:, None], target)
    assert_density(density(pair, [0.2, 0.3], points=points), np.column_stack([g(x, 0.2), g(x - 0.25, 0.3)]), target)
    assert_density(density(pair, [0.2, 0.0], points=points), g(x, 0.2)[:, None], target)
    assert_density(density(pair, [0.2, 0.3]), np.array([[g(0.25, 0.3)], [g(0.25, 0.2)]]), target)
    assert density(pair[:1], [0.2]).tolist() == [0]


@pytest.mark.parametrize("exponent", [1, 2])
def test_protein_against_untruncated_brute_force(target, villin, exponent):
    model = od.Dielectric(villin.radii, villin.protein, inside=2, exponent=exponent, analyzer=target.analyzer)
    positions, own = villin.positions, villin.residues[villin.protein]

    terms = villin.terms(positions[villin.protein], exponent) * (own[:, None] != own)
    of_atoms = model.ofAtoms(positions, villin.residues)
    assert_density((80 - of_atoms) / 78, terms, target)
    means = [of_atoms[own == residue].mean() for residue in range(35)]
    np.testing.assert_allclose(model.ofResidues([positions] * 2, villin.residues), [means] * 2, rtol=1e-4)

    grid = od.Grid.around(positions[villin.protein], spacing=0.23, padding=0.4)
    points = grid.points().reshape(-1, 3)
    terms = villin.terms(points, exponent)
    assert_density((80 - model.at(positions, points)) / 78, terms, target)
    assert_density((80 - model.onGrid(positions, grid).values.ravel()) / 78, terms, target)

    system = openmm.System()
    for _ in positions:
        system.addParticle(1)
    force = model.createForce(villin.residues)
    system.addForce(force)
    context = target.context(system)
    context.setPositions(positions)
    np.testing.assert_allclose(model.fromDensity(force.getValues(context)), of_atoms, rtol=1e-4)


@pytest.mark.parametrize("name", ["map.dx", "MAP.DX", "map.mrc", "map.ccp4"])
@pytest.mark.parametrize("is_aligned", [True, False])
def test_a_map_read_back_lies_on_its_protein(villin, tmp_path, name, is_aligned):
    grid = None if is_aligned else od.Grid([1.013, 0.777, 0.551], [0.19, 0.21, 0.23], [17, 15, 12])
    average = od.MapAverage(od.Dielectric(villin.radii, villin.protein), villin.positions, grid, spacing=0.25)
    average.add(villin.positions)
    average.getMap().save(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == [name]

    read = gridData.Grid(str(tmp_path / name))
    angstroms = np.array(list(read.centers()))
    assert read.grid.min() < 10
    np.testing.assert_allclose(read.grid.ravel(), 80 - 76 * combined(villin.terms(angstroms / 10)), atol=0.01)


def test_fitting_undoes_tumbling_but_not_mirroring(villin):
    model = od.Dielectric(villin.radii, villin.protein)
    tumbled = [turn.apply(villin.positions) + 7 for turn in Rotation.random(3, 5)]

    def mean(frames, **options):
        average = od.MapAverage(model, villin.positions * 10 * unit.angstrom, spacing=0.3, **options)
        average.add(frames)
        return average.getMap()

    still = mean(villin.positions, fit=False)
    np.testing.assert_allclose(mean(tumbled).values, still.values, atol=0.01)
    assert np.abs(mean(-villin.positions).values - still.values).max() > 30


@pytest.mark.parametrize("surface", ["gaussian", "molecular"])
def test_a_solute_that_leaves_its_map_is_refused_unless_the_map_is_a_window(surface):
    model, pair = od.Dielectric([0.2, 0.2], surface=surface), np.array([[0, 0, 0], [0.3, 0, 0]])
    frames = [pair, pair * 10]
    for grid in (None, od.Grid.around(pair, 0.1)):
        average = od.MapAverage(model, pair, grid, fit=False, spacing=0.1)
        with pytest.raises(od.InputError, match="particle 1 of the solute lies outside the map in frame 1"):
            average.add(frames)
        np.testing.assert_allclose(average.getMap().values, model.onGrid(pair, average.grid).values, rtol=1e-6)
    window = od.MapAverage(model, pair, od.Grid([0.3, 0, 0], 0.1, [1, 1, 1]), fit=False)
    window.add(frames)
    assert window.getMap().values.item() == pytest.approx((4 + model.at(frames[1], pair[1:])[0]) / 2, rel=1e-5)


@pytest.mark.parametrize("name", ["potential.dx", "potential.mrc"])
def test_a_map_of_the_potential_names_its_unit(tmp_path, name):
    od.Electrostatics(None, [1]).onGrid([[0, 0, 0]], od.Grid([1, 0, 0], 0.1, [2, 2, 2])).save(tmp_path / name)
    assert b"kJ/mol/e" in (tmp_path / name).read_bytes()
    assert gridData.Grid(str(tmp_path / name)).grid[0, 0, 0] == pytest.approx(138.935, rel=1e-5)


def test_the_box_turns_with_its_frame():
    random = np.random.default_rng(1)
    positions, box, turn = random.random((6, 3)), np.diag([1.0, 1.1, 1.2]), Rotation.random(None, 2)
    model = od.Dielectric(np.full(6, 0.2))
    average = od.MapAverage(model, positions, spacing=0.2)
    average.add(turn.apply(positions), box=turn.apply(box))
    np.testing.assert_allclose(
        average.getMap().values, model.onGrid(positions, average.grid, box=box).values, atol=0.01
    )


def spinning_molecule():
    """A rigid tetrahedron that spins and drifts out of its box, and a fifth atom that flies off alone."""
    positions = np.array([[0, 0, 0], [0.3, 0, 0], [0, 0.2, 0], [0, 0, 0.4], [0.2, 0.2, 0.2]])
    system = openmm.System()
    for _ in positions:
        system.addParticle(1)
    for i, j in zip(*np.triu_indices(4, 1), strict=True):
        system.addConstraint(i, j, np.linalg.norm(positions[i] - positions[j]))
    integrator = openmm.VerletIntegrator(0.002)
    integrator.setConstraintTolerance(1e-10)
    simulation = app.Simulation(app.Topology(), system, integrator, openmm.Platform.getPlatformByName("Reference"))
    simulation.context.setPositions(positions)
    simulation.context.setVelocities(np.cross([3, 5, 7], positions) + 20)
    return simulation, positions, od.Dielectric([0.15, 0.2, 0.1, 0.17, 0.3], range(4))


def test_reporter_keeps_the_fitted_mean_in_its_file(tmp_path):
    simulation, start, model = spinning_molecule()
    reporter = od.DielectricReporter(tmp_path / "mean.mrc", 20, model, spacing=0.1, saveEvery=2)
    simulation.reporters.append(reporter)
    simulation.step(20)
    assert not (tmp_path / "mean.mrc").exists()
    simulation.step(90)
    assert reporter.count == 5
    expected = model.onGrid(start, reporter.getMap().grid).values
    np.testing.assert_allclose(gridData.Grid(str(tmp_path / "mean.mrc")).grid, expected, atol=0.01)

    (tmp_path / "mean.mrc").unlink()
    simulation.step(10)
    reporter.close()
    assert (tmp_path / "mean.mrc").exists()
    with pytest.raises(FileExistsError, match="overwrite=True"):
        od.DielectricReporter(tmp_path / "mean.mrc", 20, model)


def test_the_picture_shows_the_solute(tmp_path):
    grid = od.Grid.around([[0, 0, 0]], padding=1)
    dark = []
    for radius in (0.2, 0.6):
        od.Dielectric([radius]).onGrid([[0, 0, 0]], grid).save(tmp_path / "slices.png", overwrite=True)
        dark.append((matplotlib.image.imread(tmp_path / "slices.png")[..., 0] < 0.3).sum())
    assert dark[1] > 2 * dark[0]


def test_apbs_maps_are_shifted_by_half_a_step(tmp_path):
    model, atom = od.Dielectric([0.5], exponent=4), np.array([[1.0, 2.0, 3.0]])
    apbs = od.ApbsInput(model, atom, [1 * unit.elementary_charge], spacing=0.1)
    assert apbs.grid.shape == (33, 33, 33)
    (tmp_path / "ion_z.dx").write_text("earlier")
    with pytest.raises(FileExistsError, match=r"ion_z\.dx"):
        apbs.save(tmp_path / "ion.in")
    assert [path.name for path in tmp_path.iterdir()] == ["ion_z.dx"]

    apbs.save(tmp_path / "ion.in", overwrite=True)
    for axis, shift in zip("xyz", np.eye(3) * 0.05, strict=True):
        read = gridData.Grid(str(tmp_path / f"ion_{axis}.dx"))
        np.testing.assert_allclose(read.origin / 10, apbs.grid.origin + shift, atol=1e-7)
        squares = ((apbs.grid.points() + shift - atom) ** 2).sum(axis=-1)
        np.testing.assert_allclose(read.grid, 80 - 76 * np.exp(-((squares / (0.93 * 0.5) ** 2) ** 4)), atol=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, x: od.Dielectric([0.1], inside=0), "inside must be positive and finite, got 0"),
        (lambda model, x: od.Dielectric([0.1], [1]), "solute contains 1, but there are radii for 1 atoms"),
        (lambda model, x: od.Dielectric([0.1], []), "at least one atom"),
        (lambda model, x: od.Dielectric([-0.1] * 3).at(x, x), r"-0\.1"),
        (lambda model, x: model.at(x[:2], x), "radii|sources"),
        (lambda model, x: model.onGrid([x], od.Grid.around(x)), "one frame"),
        (lambda model, x: model.onGrid(x, od.Grid.around(x)).save("map.txt"), r"must end in \.dx"),
        (lambda model, x: od.MapAverage(model, x[:2]), r"reference must have shape \(3, 3\)"),
        (lambda model, x: od.MapAverage(model, x).add(x[:2]), r"positions must have the shape \(3, 3\)"),
        (lambda model, x: od.MapAverage(model, x).add([x, x * [[1], [np.nan], [1]]]), "particle 1 of frame 1"),
        (lambda model, x: od.MapAverage(model, x).getMap(), "no frame"),
        (lambda model, x: od.MapAverage(model, x, spacing=1e-5).add(x), "memory|bytes|points"),
        (lambda model, x: od.ApbsInput(model, x, [1]), "charges must be 3 finite numbers"),
        (lambda model, x: od.DielectricReporter("map.dx", 0, model), "reportInterval must be at least 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(openmm.OpenMMException, match=message):
        call(od.Dielectric([0.1] * 3), np.eye(3))


def test_import_leaves_slow_libraries_alone():
    code = "import sys, openmmdensity; print(sorted({'MDAnalysis', 'matplotlib', 'gridData'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
