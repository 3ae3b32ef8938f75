"""With no spacing given, energies have the promised accuracy, and what no grid resolves is refused."""

import numpy as np
import openmm
import pytest
from electrosamples import COULOMB, kirkwood_reaction, needs_apbs, peptide, read_apbs_example, villin
from scipy.spatial.transform import Rotation
from scipy.special import comb

import openmmdensity as od

pytestmark = pytest.mark.filterwarnings("error")

CPU = od.Analyzer("CPU")


def make_solver(radii, charges, analyzer=CPU, padding=0.4, **options):
    return od.Electrostatics(od.Dielectric(radii, inside=1, analyzer=analyzer), charges, padding=padding, **options)


def find_limit(positions, charges, radii, part=None, spacing=0.025):
    """Richardson's extrapolation from two given grids."""
    coarse, fine = (make_solver(radii, charges, spacing=spacing * k).energy(positions, part=part) for k in (2**0.5, 1))
    return 2 * fine - coarse


def bind_two_ions(radius, distance):
    """The polar term for opposite charges, from the multipoles with which each sphere answers the other's."""
    n = np.arange(60)
    translation = comb(n[:, None] + n, n) / distance ** (n[:, None] + n + 1.0)
    response = radius ** (2 * n + 1) * 79 * n / (81 * n + 80)
    poles = np.linalg.solve(np.eye(60) + response[:, None] * translation, (n == 0) / 80)
    return COULOMB * (1 / distance - translation[0] @ poles)


@pytest.mark.parametrize("radius", [0.03, 0.056, 0.08, 0.12, 0.3])
def test_an_ion_of_any_size_has_borns_energy(radius):
    assert make_solver([radius], [1]).energy([[0, 0, 0]]) == pytest.approx(-COULOMB * 79 / 160 / radius, rel=0.03)


@pytest.mark.full_on_opencl
def test_a_charge_just_under_the_surface_has_kirkwoods_energy(target):
    inner, charges = np.array([[0.02, 0.1, 0.07], [0, 0, 0]]), np.array([0.4, -0.4])
    expected = charges @ kirkwood_reaction(inner, inner, charges, 0.18, inside=1) / 2
    found = make_solver([0, 0.18], charges, target.analyzer, 0.2)._solvate(inner, 0, None)
    assert found["energy"] == pytest.approx(expected, rel=0.03)
    assert found["spacing"] < 0.03


def test_a_protein_needs_one_solve_on_the_usual_grid():
    positions, charges, radii, *_ = villin()
    assert make_solver(radii, charges).energy(positions) == make_solver(radii, charges, spacing=0.05).energy(positions)


def test_each_frame_has_its_own_spacing_whatever_the_others():
    solver = make_solver([0.3, 0.06], [0, 1])
    frames = np.array([[[0, 0, 0], [x, 0, 0]] for x in (0.33, 0, 0.33)])
    found = solver._solvate(frames, 0, None)
    assert found["spacing"][0] < found["spacing"][1] == 0.05
    assert found["energy"].tolist() == [solver.energy(frame) for frame in frames]
    assert solver._attributes(np.arange(2))["spacing"] == "chosen"


@pytest.mark.full_on_opencl
def test_two_ions_bind_as_their_multipoles_say(target):
    model = od.Dielectric([0.2, 0.2], probe=0, inside=1, analyzer=target.analyzer)
    frames = [turn.apply([[0, 0, 0], [0.42, 0, 0]]) for turn in Rotation.random(2, 3)]
    found = od.Electrostatics(model, [1, -1], padding=0.5)._solvate(frames, 0, None, [1])
    np.testing.assert_allclose(found["energy"], bind_two_ions(0.2, 0.42), atol=0.5)
    np.testing.assert_allclose(found["energies"][:, 1:], -COULOMB * 79 / 160 / 0.2, rtol=0.01)
    np.testing.assert_allclose(found["energies"] @ [1, -1, -1], found["energy"], rtol=1e-10)
    np.testing.assert_allclose(found["shares"], np.outer(found["energy"], [0.5, 0.5]), atol=0.5)


def test_with_a_spacing_a_part_is_three_solves_on_one_grid():
    positions, charges, radii, residues = peptide()
    masks = np.ones(len(radii)), residues == 1, residues != 1
    shares = [
        make_solver(radii * mask, charges * mask, spacing=0.06).energyShares(positions, residues) for mask in masks
    ]
    solver = make_solver(radii, charges, spacing=0.06)
    found = solver.energyShares(positions, residues, part=np.flatnonzero(masks[1]))
    np.testing.assert_allclose(found, shares[0] - shares[1] - shares[2], atol=0.05)
    np.testing.assert_array_equal(solver.energyShares(positions, residues), shares[0])


def test_a_dielectric_with_no_choice_is_gaussian_in_maps_and_molecular_in_the_solver():
    model = od.Dielectric([0.2])
    assert od.Electrostatics(model, [1], padding=0.4).energy([[0, 0, 0]]) == pytest.approx(-82.49, rel=0.03)
    assert model.at([[0, 0, 0]], [[0.186, 0, 0]])[0] == pytest.approx(80 - 76 / np.e, rel=1e-4)
    for choice in ({"surface": "gaussian"}, {"sigma": 0.93}, {"exponent": 1}):
        assert od.Electrostatics(od.Dielectric([0.2], **choice), [1])._attributes(np.arange(1))["surface"] == "gaussian"


@pytest.mark.parametrize("spacing", [None, 0.05])
def test_energies_that_no_grid_resolves_are_refused(spacing):
    with pytest.raises(openmm.OpenMMException, match=r"particle 1, of radius 0 nm, lies in the solvent.*larger radii"):
        make_solver([0.15, 0], [0, 1], spacing=spacing).energy([[0, 0, 0], [0.2, 0, 0]])
    positions, charges, radii, _ = peptide()
    with pytest.raises(openmm.OpenMMException, match=r"Gaussian dielectric of exponent 1.*exponent such as 4"):
        od.Electrostatics(od.Dielectric(radii, sigma=0.93, analyzer=CPU), charges, spacing=spacing).energy(positions)


def test_the_field_at_a_gaussian_atom_needs_a_grid_that_resolves_it():
    def find_field(spacing):
        model = od.Dielectric([0.15, 0.17], surface="gaussian", analyzer=CPU)
        return od.Electrostatics(model, [0, 1], spacing=spacing, padding=0.3).field([[0, 0, 0], [0.3, 0, 0]], atoms=[0])

    np.testing.assert_allclose(find_field(None)[0, 0], find_field(0.0125)[0, 0], rtol=0.05)
    with pytest.raises(openmm.OpenMMException, match=r"0\.05 nm does not resolve.*leave the spacing out"):
        find_field(0.05)


def test_a_given_spacing_wins_but_is_warned_of_if_it_is_far_too_wide():
    make_solver([0.2], [1], spacing=0.1).energy([[0, 0, 0]])
    with pytest.warns(UserWarning, match=r"far from converged at the given spacing of 0\.3 nm") as caught:
        make_solver([0.2], [1], spacing=0.3).energy([[0, 0, 0]])
    assert caught[0].filename == __file__


@needs_apbs
@pytest.mark.full
@pytest.mark.parametrize(
    "name", ["solv/methanol", "ionize/acetic-acid", "geoflow/gly", "misc/fas2", "helix/Membrane-helix-0"]
)
def test_real_solutes_are_within_three_percent(name):
    positions, charges, radii = read_apbs_example(f"{name}.pqr")
    limit = find_limit(positions, charges, radii, spacing=0.0125 if len(radii) < 100 else 0.025)
    frames = [turn.apply(positions) for turn in Rotation.random(3, 0)]
    np.testing.assert_allclose(make_solver(radii, charges).energy(frames), limit, rtol=0.03)


@needs_apbs
@pytest.mark.full
@pytest.mark.parametrize(
    "names", [("FKBP/1d7h-min", "FKBP/dmso-min"), ("protein-rna/model_outBoxB19", "protein-rna/model_outNpep")]
)
def test_real_complexes_are_within_the_promise(names):
    host, guest = (read_apbs_example(f"{name}.pqr") for name in names)
    positions, charges, radii = map(np.concatenate, zip(host, guest, strict=True))
    part = np.arange(len(host[0]), len(radii))
    limit = find_limit(positions, charges, radii, part)
    found = make_solver(radii, charges).energy(Rotation.random(None, 0).apply(positions), part=part)
    assert abs(found - limit) < 1 + 0.02 * abs(limit)
