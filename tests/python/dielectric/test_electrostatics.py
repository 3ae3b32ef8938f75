"""Electrostatics against closed forms, brute force and itself."""

import itertools
import pickle
import warnings

import numpy as np
import openmm
import pytest
from electrosamples import COULOMB, ION_RADIUS, coulomb, inverse_debye_length, kirkwood_reaction, peptide, villin
from openmm import unit
from scipy.integrate import quad
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

import openmmdensity as od

DIRECTIONS = np.array([[1, 0, 0], [0, -0.6, 0.8], [2 / 3, -1 / 3, 2 / 3]])
CENTRE = np.array([1.3, -2.1, 0.4])


@pytest.fixture(scope="module")
def cpu():
    return od.Analyzer("CPU")


def molecular(radii, analyzer, solute=None, **options):
    return od.Dielectric(radii, solute, surface="molecular", analyzer=analyzer, **options)


@pytest.mark.parametrize("salt", [pytest.param(0, marks=pytest.mark.full), 0.5])
@pytest.mark.full_on_opencl
def test_born_ion(target, salt):
    radius, charge, kappa = 0.2, -2.0, inverse_debye_length(salt, temperature=310)
    model = molecular([radius], target.analyzer, inside=2)
    solver = od.Electrostatics(model, [charge], salt, 310, spacing=0.025, padding=0.35)
    shell = radius + ION_RADIUS
    reaction = -COULOMB * charge * ((1 / 2 - 1 / 80) / radius + kappa / (80 * (1 + kappa * shell)))
    assert solver.energy([CENTRE]) == pytest.approx(charge * reaction / 2, rel=0.003)

    r = np.repeat([0.004, 0.03, 0.12, 0.27, 0.33, 0.5], len(DIRECTIONS))
    outward = np.tile(DIRECTIONS, (6, 1))
    screened = np.exp(-kappa * (r - shell)) / (1 + kappa * shell)
    beyond = np.where(r < shell, 1 / r - kappa / (1 + kappa * shell), screened / r) * COULOMB * charge / 80
    potential = np.where(r < radius, COULOMB * charge / (2 * r) + reaction, beyond)
    field = (
        COULOMB * charge / r**2 * np.select([r < radius, r < shell], [1 / 2, 1 / 80], screened * (1 + kappa * r) / 80)
    )
    points = CENTRE + r[:, None] * outward
    np.testing.assert_allclose(solver.potential([CENTRE], points=points), potential, rtol=0.01)
    errors = np.linalg.norm(solver.field([CENTRE], points=points) - field[:, None] * outward, axis=1)
    np.testing.assert_array_less(errors, 0.02 * np.abs(field))
    assert solver.potential([CENTRE], points=[CENTRE])[0] == pytest.approx(reaction, rel=0.003)


def test_the_salt_alone_in_borns_ion(cpu):
    model = molecular([0.3], cpu)
    without, salty = (od.Electrostatics(model, [1], salt).energy([CENTRE]) for salt in (0, 150 * unit.millimolar))
    kappa = inverse_debye_length(0.15)
    assert salty - without == pytest.approx(-COULOMB / 160 * kappa / (1 + kappa * 0.5), rel=0.01)


@pytest.mark.full_on_opencl
def test_kirkwoods_sphere_with_charges_of_zero_radius(target):
    inner, charges = np.array([[0.25, 0, 0.05], [-0.1, 0.2, -0.1], [0, -0.05, 0.01]]), np.array([1, -0.6, 0.3])
    model = molecular([0.4, 0, 0, 0], target.analyzer)
    solver = od.Electrostatics(model, [0, *charges], spacing=0.025, padding=0.3)
    positions = np.vstack([[0, 0, 0], inner]) + CENTRE
    shares = charges * kirkwood_reaction(inner, inner, charges, 0.4) / 2
    np.testing.assert_allclose(solver.energyShares(positions), [0, *shares], atol=0.01 * abs(shares.sum()))

    # The sites' own charges are left out, from the reaction field too.
    others = inner[1:], charges[1:]
    steps = inner[0] + 1e-5 * np.eye(3), inner[0] - 1e-5 * np.eye(3)
    ahead, behind = (kirkwood_reaction(step, *others, 0.4) for step in steps)
    expected = coulomb(inner[:1], *others)[1][0] / 4 - (ahead - behind) / 2e-5
    assert np.linalg.norm(solver.field(positions, atoms=[1])[0] - expected) < 0.02 * np.linalg.norm(expected)


@pytest.mark.parametrize("exponent", [1, pytest.param(2.5, marks=pytest.mark.full)])
@pytest.mark.full_on_opencl
def test_a_radial_gaussian(target, exponent):
    def epsilon(r):
        return 80 - 76 * np.exp(-((r / 0.3) ** (2 * exponent)))

    model = od.Dielectric([0.3], sigma=1, exponent=exponent, analyzer=target.analyzer)
    solver = od.Electrostatics(model, [1], spacing=0.025, padding=0.35)
    r, outward = np.repeat([0.15, 0.2, 0.3, 0.6], len(DIRECTIONS)), np.tile(DIRECTIONS, (4, 1))
    expected = COULOMB / (epsilon(r) * r**2)
    errors = np.linalg.norm(solver.field([CENTRE], CENTRE + r[:, None] * outward) - expected[:, None] * outward, axis=1)
    np.testing.assert_array_less(errors, 0.02 * expected)
    if exponent == 1:
        with pytest.raises(openmm.OpenMMException, match=r"depends on the spacing.*exponent 1 .*surface='molecular'"):
            solver.energy([CENTRE])
    else:
        integral = quad(lambda r: (1 / epsilon(r) - 1 / 4) / r**2, 0, 2, points=[0.3])[0] + (1 / 80 - 1 / 4) / 2
        with warnings.catch_warnings(action="error"):
            assert solver.energy([CENTRE]) == pytest.approx(COULOMB * integral / 2, rel=0.02)


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.full) for seed in (0, 2))])
@pytest.mark.full_on_opencl
def test_in_a_uniform_medium_nothing_of_the_grid_is_left(target, seed):
    random = np.random.default_rng(seed)
    positions, charges = random.normal(0, 0.15, (33, 3)), random.normal(0, 0.5, 33)
    model = molecular(random.uniform(0, 0.2, 33), target.analyzer, inside=3, outside=3)
    solver = od.Electrostatics(model, charges, spacing=random.uniform(0.04, 0.07), padding=0.6)
    with warnings.catch_warnings(action="error"):
        assert np.abs(solver.energyShares(positions)).max() < 0.02

    points = positions[:8] + random.normal(0, 0.02, (8, 3))
    potential, field = coulomb(points, positions, charges)
    np.testing.assert_allclose(solver.potential(positions, points), potential / 3, rtol=1e-3, atol=0.3)
    np.testing.assert_allclose(solver.field(positions, points), field / 3, rtol=1e-3, atol=3)
    grid = od.Grid([-0.31, -0.2, 0.9], [0.07, 0.11, 0.2], [9, 5, 3])
    for each in (grid, od.Grid(positions[0] - 0.11, 0.033, [7, 7, 7])):
        expected = coulomb(each.points().reshape(-1, 3), positions, charges)[0] / 3
        np.testing.assert_allclose(solver.onGrid(positions, each).values.ravel(), expected, rtol=1e-3, atol=0.3)


@pytest.mark.parametrize("surface", ["molecular", pytest.param("gaussian", marks=pytest.mark.full_on_opencl)])
def test_platforms_agree_with_reference_and_repeat(target, surface):
    positions, charges, radii, residues = peptide()
    frames = np.stack([positions, Rotation.random(None, 1).apply(positions) * 1.1 + 1000])

    def compute(analyzer):
        model = od.Dielectric(radii, np.arange(42)[::-1], surface, exponent=8, analyzer=analyzer)
        solver = od.Electrostatics(model, charges, 0.15, spacing=0.08, padding=0.5)
        with warnings.catch_warnings(action="ignore"):
            return solver.energyShares(frames), solver.field(frames, atoms=[30, 4, 43, 5], groups=residues)

    found = compute(target.analyzer)
    for first, again, reference in zip(found, compute(target.analyzer), compute(od.Analyzer("Reference")), strict=True):
        np.testing.assert_array_equal(first, again)
        np.testing.assert_allclose(first, reference, atol=3e-4 * np.abs(reference).max())


def test_the_number_of_threads_changes_no_bit():
    positions, charges, radii, _ = peptide()
    results = []
    for threads in (1, 3):
        solver = od.Electrostatics(molecular(radii, od.Analyzer("CPU", {"Threads": threads})), charges, 0.1)
        results.append(solver.energyShares(positions))
    np.testing.assert_array_equal(*results)


def test_sites_leave_out_their_groups(cpu):
    positions, charges, radii, residues = peptide()
    model, options = molecular(radii, cpu), {"salt": 0.1, "spacing": 0.07, "padding": 0.5}
    solver = od.Electrostatics(model, charges, **options)

    def without(left_out, atoms):
        return od.Electrostatics(model, charges * ~left_out, **options).field(positions, positions[atoms])

    expected = np.vstack([without(residues == residues[atom], [atom]) for atom in (40, 3, 41)])
    np.testing.assert_allclose(solver.field(positions, atoms=[40, 3, 41], groups=residues), expected, atol=1e-3)
    alone = without(np.arange(len(radii)) == 7, [7])
    np.testing.assert_allclose(solver.field(positions, atoms=[7]), alone, atol=1e-3)
    chosen = solver.field(positions, positions[[3]], sources=np.flatnonzero(residues > 0))
    np.testing.assert_allclose(chosen, expected[1:2], atol=1e-3)

    bond = [np.flatnonzero(residues == 1)[0], 2]
    direction = np.diff(positions[bond], axis=0)[0]
    along = without(residues < 2, bond).mean(0) @ direction / np.linalg.norm(direction)
    found = solver.fieldAlongBonds([positions], [bond, bond[::-1]], groups=residues)
    np.testing.assert_allclose(found, [[along, -along]], atol=1e-3)


def test_shares_add_up_and_stacks_add_an_axis(cpu):
    positions, charges, radii, residues = peptide()
    solver = od.Electrostatics(molecular(radii, cpu), charges * unit.elementary_charge, spacing=0.06, padding=0.5)
    energy, shares = solver.energy(positions * 10 * unit.angstrom), solver.energyShares(positions)
    assert isinstance(energy, float)
    assert shares.sum() == pytest.approx(energy, rel=1e-6)
    by_residue = solver.energyShares(np.float32([positions, positions + 3]), 7 - residues)
    np.testing.assert_allclose(by_residue, [np.bincount(residues, shares)[::-1]] * 2, rtol=1e-3)
    assert solver.energy(np.zeros((0, len(radii), 3))).shape == (0,)
    assert solver.field(positions, atoms=[]).shape == (0, 3)
    assert solver.fieldAlongBonds([positions] * 2, []).shape == (2, 0)
    assert od.Electrostatics(solver.dielectric, 0 * charges).energy(positions) == 0


def test_a_solver_can_be_pickled_but_not_changed():
    solver = od.Electrostatics(od.Dielectric([0.2], surface="molecular"), [1], spacing=0.05, padding=0.3)
    energy = solver.energy([CENTRE])
    assert pickle.loads(pickle.dumps(solver)).energy([CENTRE]) == energy
    with pytest.raises(AttributeError, match="make a new one for another salt"):
        solver.salt = 0.1


@pytest.mark.full
def test_the_defaults_converge(cpu):
    positions, charges, radii, *_ = villin()
    model = molecular(radii, cpu)
    frames = [positions, positions + 0.017, *(turn.apply(positions) for turn in Rotation.random(2, 0))]
    with warnings.catch_warnings(action="error"):
        energies = od.Electrostatics(model, charges, 0.15).energy(frames)
        finer = od.Electrostatics(model, charges, 0.15, spacing=0.025).energy(positions)
    np.testing.assert_allclose(energies, energies[0], rtol=0.005)
    assert finer == pytest.approx(energies[0], rel=0.015)


@pytest.mark.parametrize("box", [None, np.diag([2.0, 2.2, 1.9]), np.array([[2, 0, 0], [1, 1.8, 0], [-1, 0.9, 1.5]])])
def test_coulomb_sums_at_nearest_images(target, box):
    random = np.random.default_rng(3)
    frames, charges = random.uniform(-3, 3, (3, 300, 3)), random.normal(size=300)
    groups, sources, atoms = np.arange(300) // 3, np.arange(20, 300), [299, 4, 298, 100]
    shifts = np.zeros((1, 3)) if box is None else np.array(list(itertools.product(range(-7, 8), repeat=3))) @ box
    images = cKDTree(shifts)

    def nearest(d):
        return d - shifts[images.query(d)[1]]

    def brute_force(frame, site, counts):
        return [each[0] for each in coulomb([[0, 0, 0]], nearest(frame[counts] - site), charges[counts])]

    solver = od.Electrostatics(None, charges, analyzer=target.analyzer)
    options = {"groups": groups, "sources": sources, "box": box}
    expected = [[brute_force(x, x[a], sources[groups[sources] != groups[a]]) for a in atoms] for x in frames]
    for part, compute in enumerate((solver.potential, solver.field)):
        wanted = [[site[part] for site in frame] for frame in expected]
        np.testing.assert_allclose(compute(frames, atoms=atoms, **options), wanted, rtol=1e-8)
    x = frames[0]
    np.testing.assert_allclose(solver.field(x, [CENTRE], box=box)[0], brute_force(x, CENTRE, np.arange(300))[1], 1e-8)
    assert solver.potential(x, x[:1], box=box)[0] == pytest.approx(brute_force(x, x[0], np.arange(1, 300))[0])

    bond = nearest(x[[9]] - x[5])[0]
    mean = sum(brute_force(x, x[end], np.setdiff1d(np.arange(300), [5, 9]))[1] for end in (5, 9)) / 2
    assert solver.fieldAlongBonds(x, [[5, 9]], box=box)[0] == pytest.approx(mean @ bond / np.linalg.norm(bond))

    frames[2, 77, 1] = np.nan
    with pytest.raises(openmm.OpenMMException, match="particle 77 in frame 12 is not finite"):
        solver.field(frames, atoms=atoms, firstFrame=10, **options)


@pytest.mark.full_on_opencl
def test_failures_name_their_frame_and_leave_the_solver_usable(target):
    model = molecular([0.2, 0.2, 0.1], target.analyzer, [0, 1])
    solver = od.Electrostatics(model, [1, -0.5, 0], padding=0.3)
    good = np.eye(3) * 0.2
    before = solver.energy(good)
    for moved, distance, message in (
        (1, np.inf, "particle 1 in frame 8 is not finite"),
        (1, 1e7, r"the grid in frame 8 would have .* too many for memory.*use a wider spacing"),
        (2, 2, r"the site on particle 2 in frame 8, at .* is off the grid.*raise the padding to 1\.\d nm"),
    ):
        frames = np.stack([good, good])
        frames[1, moved, 0] = distance
        with pytest.raises(openmm.OpenMMException, match=message):
            solver.field(frames, atoms=[2], firstFrame=7)
    with pytest.raises(openmm.OpenMMException, match=r"not converge in frame 3: after 2 iterations.* residual is 0\.0"):
        od.Electrostatics(model, [1, 0, 0], padding=0.3, maxIterations=2).energy([good], firstFrame=3)
    assert solver.energy(good) == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, x: od.Electrostatics(model, None), "charges are missing; give a System"),
        (lambda model, x: od.Electrostatics(model, openmm.System()), "NonbondedForce, and this one has none"),
        (lambda model, x: od.Electrostatics(model, [1, 0]), r"charges must be 3 finite numbers, got shape \(2,\)"),
        (lambda model, x: od.Electrostatics(model, [1, np.nan, 0]), "got nan for particle 1"),
        (lambda model, x: od.Electrostatics("molecular", [1]), "a Dielectric or None, got str"),
        (lambda model, x: od.Electrostatics(model, x[0], salt=-1), "salt must lie between 0 and 100, got -1"),
        (lambda model, x: od.Electrostatics(model, x[0], salt=1 * unit.kelvin), "salt must be in a unit like molar"),
        (lambda model, x: od.Electrostatics(model, x[0], temperature=0), "temperature must lie between 1 and"),
        (lambda model, x: od.Electrostatics(model, x[0], spacing=np.nan), "spacing must lie between .* got nan"),
        (lambda model, x: od.Electrostatics(model, x[0], tolerance=0), "tolerance must lie between 0 and 1, got 0"),
        (lambda model, x: od.Electrostatics(model, x[0], excludeBonded=-1), "excludeBonded must be a number of bonds"),
        (lambda model, x: od.Electrostatics(model, x[0], covalentBonds=[[0, 3]]), r"covalentBonds .* got \(0, 3\)"),
        (lambda model, x: od.Electrostatics(model, x[0], covalentBonds=[0, 1]), r"covalentBonds must have shape"),
        (lambda model, x: od.Electrostatics(model, x[0]).energy(x, part=[2]), "2, which is not in the solute"),
        (lambda model, x: od.Electrostatics(model, x[0]).energy(x, part=[1, 0]), "part has 2 of the solute's 2"),
        (lambda model, x: od.Electrostatics(model, x[0]).energy(x, part=[]), "part has 0 of the solute's 2"),
        (lambda model, x: od.Electrostatics(model, x[1]).field(x, atoms=[0], groups=[0, 0, 1]), "every charge.*finer"),
        (lambda model, x: od.Electrostatics(None, x[0], salt=0.1), "salt needs a dielectric"),
        (lambda model, x: od.Electrostatics(None, x[0]).energy(x), "energy needs a dielectric"),
        (lambda model, x: od.Electrostatics(model, x[0]).energy(x[:2]), "radii must have one value for each of the 2"),
        (lambda model, x: od.Electrostatics(model, x[0], spacing=1e-4).energy(x), "too many for memory"),
        (lambda model, x: od.Electrostatics(model, x[0]).field(x), "either points or atoms"),
        (lambda model, x: od.Electrostatics(model, x[0]).field(x, x, atoms=[0]), "either points or atoms"),
        (lambda model, x: od.Electrostatics(model, x[0]).field(x, x, groups=[0, 0, 1]), "groups has no effect"),
        (lambda model, x: od.Electrostatics(model, x[0]).field(x, atoms=[3]), "atoms contains index 3"),
        (lambda model, x: od.Electrostatics(model, x[0]).field(x, atoms=[0], groups=[0]), "groups must have one"),
        (lambda model, x: od.Electrostatics(model, x[0]).field(x, [[0, np.nan, 0]]), "points must be finite"),
        (lambda model, x: od.Electrostatics(model, x[0]).field(x, [[0, 0, 0], [9, 0, 0]]), "point 1, .* off the grid"),
        (lambda model, x: od.Electrostatics(model, x[0]).field(x, x, box=5 * x), "not periodic; .* leave out the box"),
        (lambda model, x: od.Electrostatics(model, x[0]).field(x, x, sources=[2]), "2, which is not in the solute"),
        (lambda model, x: od.Electrostatics(None, x[0]).fieldAlongBonds(x, [0, 1]), r"shape \(K, 2\)"),
        (lambda model, x: od.Electrostatics(None, x[0]).fieldAlongBonds(x, [[1, 1]]), "particle 1 to itself"),
        (lambda model, x: od.Electrostatics(None, x[0]).fieldAlongBonds(0 * x, [[0, 1]]), "two atoms coincide"),
    ],
)
def test_bad_input_is_named(cpu, call, message):
    with pytest.raises(openmm.OpenMMException, match=message):
        call(molecular([0.1] * 3, cpu, [0, 1]), np.eye(3))
