"""Electrostatics against APBS, on its own molecular surface and in our maps."""

import re
import subprocess

import gridData
import numpy as np
import openmm
import pytest
from electrosamples import COULOMB, ION_RADIUS, inverse_debye_length, needs_apbs, peptide, read_apbs_example, villin
from scipy import constants
from scipy.ndimage import map_coordinates
from scipy.spatial.distance import cdist

import openmmdensity as od

KT = constants.R * 298.15 / 1000


def run_apbs(path):
    result = subprocess.run(["apbs", path.name], cwd=path.parent, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-2000:]
    return float(re.search(r"Global net ELEC energy = (\S+) kJ/mol", result.stdout)[1])


@needs_apbs
@pytest.mark.full
@pytest.mark.parametrize("name", ["villin", "bem/test_proteins/1ajj.pqr", "pbsam-barn_bars/barstar.pqr"])
def test_a_protein_has_the_energy_of_apbs_own_molecular_surface(tmp_path, name):
    positions, charges, radii = villin()[:3] if name == "villin" else read_apbs_example(name)
    ours = od.Electrostatics(od.Dielectric(radii, surface="molecular"), charges, salt=0.15).energy(positions)

    rows = np.column_stack([positions * 10, charges, radii * 10])
    np.savetxt(tmp_path / "protein.pqr", rows, "ATOM 1 X UNK 1 %9.4f %9.4f %9.4f %9.6f %7.4f")
    shape = 32 * np.ceil((np.ptp(positions, axis=0) + 1.6) / 0.05 / 32).astype(int) + 1
    node = (positions.min(0) + positions.max(0) + 0.05) / 2  # One of ours.
    common = (
        "mg-manual dime {} {} {} grid 0.5 0.5 0.5 gcent {} {} {} mol 1 lpbe bcfl mdh chgm spl2 srfm smol srad 1.4 "
        "sdens 10 swin 0.3 temp 298.15 calcenergy total calcforce no pdie 4"
    ).format(*shape, *node * 10)
    (tmp_path / "protein.in").write_text(
        f"read mol pqr protein.pqr end\nelec name wet {common} sdie 80 ion charge 1 conc 0.15 radius 2 "
        f"ion charge -1 conc 0.15 radius 2 end\nelec name dry {common} sdie 4 end\n"
        "print elecEnergy wet - dry end\nquit\n"
    )
    theirs = run_apbs(tmp_path / "protein.in")
    print(f"{name}: {ours:.1f} kJ/mol, and {theirs:.1f} by APBS")
    assert ours == pytest.approx(theirs, rel=0.03)


@needs_apbs
@pytest.mark.full
@pytest.mark.parametrize(("surface", "spacing"), [("molecular", 0.05), ("gaussian", 0.035)])
def test_apbs_finds_our_fields_in_our_maps(tmp_path, surface, spacing):
    positions, charges, radii, groups = peptide(8)
    own = groups == 5  # A phenylalanine.
    model = od.Dielectric(radii, surface=surface, exponent=4)
    solver = od.Electrostatics(model, charges, salt=0.15, spacing=spacing)
    od.ApbsInput(model, positions, charges * ~own, spacing=spacing, padding=0.6, salt=0.15).save(tmp_path / "a.in")
    energy = run_apbs(tmp_path / "a.in")
    if surface == "molecular":
        assert od.Electrostatics(model, charges * ~own, 0.15).energy(positions) == pytest.approx(energy, rel=0.02)

    # APBS's potential is that of spread charges, so the sites are the heavy atoms that have none close by.
    atoms = np.flatnonzero(own & (radii > 0.15) & (cdist(positions, positions[~own]).min(1) > 0.3))
    theirs = gridData.Grid(str(next(tmp_path.glob("a_potential*.dx"))))

    def interpolate(points):
        return map_coordinates(theirs.grid * KT, ((points * 10 - theirs.origin) / theirs.delta).T)

    sites = positions[atoms]
    expected = (
        np.column_stack([interpolate(sites - step) - interpolate(sites + step) for step in np.eye(3) * 1e-3]) / 2e-3
    )
    errors = np.linalg.norm(solver.field(positions, atoms=atoms, groups=groups) - expected, axis=1)
    print(f"{surface}: the fields at {len(atoms)} atoms differ by {errors / np.linalg.norm(expected, axis=1)}")
    assert len(atoms) >= 5
    np.testing.assert_array_less(errors, 0.05 * np.linalg.norm(expected, axis=1))
    potentials = solver.potential(positions, atoms=atoms, groups=groups)
    np.testing.assert_allclose(potentials, interpolate(sites), atol=0.03 * abs(potentials).max())


@needs_apbs
@pytest.mark.full
def test_apbs_reads_the_map_of_the_ions(tmp_path):
    model, energies = od.Dielectric([0.3], surface="molecular"), []
    for salt in (0, 1):
        od.ApbsInput(model, [[1, 2, 3]], [1], spacing=0.06, padding=0.9, salt=salt).save(tmp_path / f"{salt}.in")
        energies.append(run_apbs(tmp_path / f"{salt}.in"))
    kappa = inverse_debye_length(1)
    assert energies[0] == pytest.approx(-COULOMB / 0.6 * (1 / 4 - 1 / 80), rel=0.02)
    assert energies[1] - energies[0] == pytest.approx(-COULOMB / 160 * kappa / (1 + kappa * 0.5), rel=0.05)


@pytest.mark.parametrize("surface", ["gaussian", "molecular"])
def test_ions_keep_their_radius_from_every_atom(tmp_path, surface):
    positions, radii = np.array([[0, 0, 0], [0.3, 0.1, 0], [0, 0, 0.7]]), np.array([0.2, 0.3, 0])
    apbs = od.ApbsInput(od.Dielectric(radii, surface=surface, exponent=30), positions, [1, 0, 0], padding=0.4, salt=0.1)
    apbs.save(tmp_path / "a.in")
    ions = gridData.Grid(str(od.ApbsInput.getFiles(tmp_path / "a.in")["ions"]))
    np.testing.assert_allclose(ions.origin / 10, apbs.grid.origin, atol=1e-7)
    gaps = (cdist(apbs.grid.points().reshape(-1, 3), positions[:2]) - radii[:2]).min(1) - ION_RADIUS
    np.testing.assert_allclose(ions.grid.ravel(), np.clip(0.5 + gaps / apbs.grid.spacing[0], 0, 1), atol=1e-4)


def test_an_input_has_the_surface_and_the_spacing_of_the_solver(tmp_path):
    apbs = od.ApbsInput(od.Dielectric([0.1]), [[0, 0, 0]], [1], padding=0.2)
    assert apbs.grid.spacing[0] < 0.04
    apbs.save(tmp_path / "a.in")
    edges = gridData.Grid(str(tmp_path / "a_x.dx")).grid
    radii = np.linalg.norm(apbs.grid.points() + apbs.grid.spacing * [0.5, 0, 0], axis=-1)
    assert (edges[radii < 0.07] == 4).all()
    assert (edges[radii > 0.13] == 80).all()
    with pytest.raises(openmm.OpenMMException, match=r"does not resolve.*exponent 1.*use surface='molecular'"):
        od.ApbsInput(od.Dielectric([0.2], surface="gaussian"), [[0, 0, 0]], [1], spacing=0.1)


def test_only_the_references_conformation_can_be_added():
    pair = np.array([[0, 0, 0], [0.3, 0, 0]])
    apbs = od.ApbsInput(od.Dielectric([0.2, 0.2]), pair, [1, -1], padding=0.2)
    apbs.add([pair, pair[:, ::-1] + 5])
    with pytest.raises(od.InputError, match="charges of one structure"):
        apbs.add(1.1 * pair)


def test_different_names_do_not_share_their_files():
    names = ["蛋白.in", "核酸.in", "a b.in", "a,b.in", "a_b.in"]
    files = [od.ApbsInput.getFiles(name)["pqr"].name for name in names]
    assert len(set(files)) == len(names)
    assert all(re.fullmatch(r"\w+\.pqr", name, re.ASCII) for name in files)
