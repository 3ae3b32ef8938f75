"""The commands field and solvation."""

import csv
from pathlib import Path

import gridData
import matplotlib.image
import numpy as np
import openmm
import pytest
from electrosamples import coulomb, peptide, villin
from framesamples import contents
from scipy.spatial.transform import Rotation
from trajectorysamples import fail, run, save

import openmmdensity as od

MV_PER_CM = 0.1036427
QUICK = ["--spacing", 0.06, "--padding", 0.5, "--salt", 0.1]
BOND = ["--bond", "resid 2 and name C", "resid 2 and name O"]


class Peptide:
    """Three residues as a PQR file, then an ion and a water, with four frames."""

    def __init__(self):
        positions, charges, radii, residues = peptide()
        labels = [(atom.name, atom.residue.name) for atom in villin().topology.atoms()][: len(radii)]
        labels += [("NA", "NA"), ("O", "HOH"), ("H1", "HOH"), ("H2", "HOH")]
        others = positions.max(0) + np.array([[0.1, 0, 0], [0, 0.2, 0], [0.1, 0.2, 0], [0, 0.2, 0.1]])
        self.solute = np.arange(len(radii))
        self.positions = np.vstack([positions, others]).round(4)
        self.charges, self.radii = np.append(charges, [1, -0.8, 0.4, 0.4]), np.append(radii, [0.2, 0.15, 0.1, 0.1])
        self.residues = np.append(residues, [3, 4, 4, 4])
        self.bond = [labels.index((name, "SER")) for name in "CO"]
        rows = zip(labels, self.residues + 1, self.positions * 10, self.charges, self.radii * 10, strict=True)
        Path("a.pqr").write_text(
            "".join(
                f"ATOM {serial:6d} {name:4s} {residue:3s} {number:5d}    {x:8.3f} {y:8.3f} {z:8.3f} {q:7.4f} {r:6.3f}\n"
                for serial, ((name, residue), number, (x, y, z), q, r) in enumerate(rows, 1)
            )
        )
        self.frames = self.positions + np.random.default_rng(0).normal(0, 0.01, (4, *self.positions.shape))
        save("a.dcd", self.frames)

    def solver(self, atoms=None):
        model = od.Dielectric(self.radii, self.solute if atoms is None else atoms, "molecular")
        return od.Electrostatics(model, self.charges, 0.1, spacing=0.06, padding=0.5)


@pytest.fixture
def given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Peptide()


def read_column(path, name):
    with open(path, newline="") as file:
        return [row[name] if name == "site" else float(row[name]) for row in csv.DictReader(file)]


def is_drawn(path):
    return (matplotlib.image.imread(path)[..., :3].std(-1) > 0.1).sum() > 200  # Coloured pixels.


def test_solvation_gives_each_frame_and_each_residue(given):
    printed = run("solvation", "a.pqr", "a.dcd", *QUICK, "-o", "e.csv", "--summary", "s.csv", "--plot", "e.png")
    shares = given.solver().energyShares(given.frames, given.residues)
    np.testing.assert_allclose(read_column("e.csv", "energyKjMol"), shares.sum(1), rtol=1e-4)
    np.testing.assert_allclose(read_column("s.csv", "meanKjMol"), shares.mean(0), rtol=1e-3)
    assert f"Polar solvation energy: {shares.sum(1).mean():.1f} kJ/mol on average over 4 frames" in printed
    assert "warning" not in printed
    assert is_drawn("e.png")

    run("solvation", "a.pqr", *QUICK, "--per-atom", "-o", "atoms.h5", "--plot", "atoms.png")
    with od.load("atoms.h5") as file:
        np.testing.assert_allclose(file.shares[0], given.solver().energyShares(given.positions), atol=0.01)
        assert (file.surface, file.salt, file.summary().numRows) == ("molecular", 0.1, len(given.solute))


@pytest.mark.full
def test_solvation_of_a_complex_less_its_parts(given):
    run("solvation", "a.pqr", "a.dcd", "--stop", 2, *QUICK, "--part", "resid 3", "-o", "d.h5")
    members = given.solute, np.flatnonzero(given.residues == 2), np.flatnonzero(given.residues < 2)
    expected = np.transpose([given.solver(atoms).energy(given.frames[:2]) for atoms in members])
    with od.load("d.h5") as file:
        np.testing.assert_allclose(file.energies, expected, rtol=0.015)  # Each of these has a grid of its own.
        np.testing.assert_allclose(file.series()["differenceKjMol"], file.energies[:] @ [1, -1, -1], atol=1e-6)
        np.testing.assert_allclose(file.shares[:].sum(1), file.energy, atol=1e-6)


def test_the_errors_of_the_grid_cancel_between_a_complex_and_its_parts(tmp_path):
    path = tmp_path / "ions.pqr"
    path.write_text("ATOM 1 NA NA 1 0.0 0.0 0.0 1.0 1.3\nATOM 2 CL CL 2 20.13 0.21 0.37 -1.0 2.1\n")
    od.TrajectoryAnalyzer().solvation(od.Trajectory(path), part=[0], output=tmp_path / "d.h5")
    with od.load(tmp_path / "d.h5") as file:
        assert file.energy[0] == pytest.approx(138.935 / 2.0134 * (1 / 4 - 1 / 80), rel=0.003)


def test_the_field_along_a_bond(given):
    printed = run("field", "a.pqr", "a.dcd", *BOND, *QUICK, "--exclude", "residue", "-o", "f.csv", "--plot", "f.png")
    expected = given.solver().fieldAlongBonds(given.frames, [given.bond], groups=given.residues)[:, 0] * MV_PER_CM
    np.testing.assert_allclose(read_column("f.csv", "alongMvCm"), expected, atol=0.01)
    assert read_column("f.csv", "site") == ["SER2 C > SER2 O"] * 4
    assert f"SER2 C > SER2 O  {expected.mean():13.2f}" in printed
    assert is_drawn("f.png")


def test_a_site_leaves_out_its_residue_and_the_atoms_within_two_bonds(given):
    run("field", "a.pqr", *BOND, *QUICK, "-o", "f.h5")
    names = np.array([atom.name for atom in villin().topology.atoms()][: len(given.solute)])
    residues = given.residues[given.solute]
    sources = np.flatnonzero((residues != 1) & ~((residues == 2) & np.isin(names, ["N", "H", "CA"])))
    ends = given.solver().field(given.positions, given.positions[given.bond], sources=sources)
    direction = np.diff(given.positions[given.bond], axis=0)[0]
    assert od.load("f.h5").along[0, 0] == pytest.approx(ends.mean(0) @ direction / np.linalg.norm(direction), abs=0.1)


def test_the_field_at_an_atom_that_is_not_in_the_solute(given):
    run(
        "field", "a.pqr", "a.dcd", "--start", 3, "--atoms", "resname NA", "--sources", "resid 1 3", *QUICK, "-o", "f.h5"
    )
    sources = np.flatnonzero(np.isin(given.residues, [0, 2]))
    expected = given.solver().field(given.frames[3:], atoms=[len(given.solute)], sources=sources)
    with od.load("f.h5") as file:
        np.testing.assert_allclose(file.field, expected, atol=0.01)
        assert file.series()["magnitudeMvCm"] == pytest.approx(np.linalg.norm(expected) * MV_PER_CM, rel=1e-3)


def test_the_explicit_field_takes_nearest_images_and_needs_no_radii(given):
    save("box.dcd", given.frames + np.where(given.residues == 4, 5, 0)[:, None], cell=[5, 5, 5, 90, 90, 90])
    system = openmm.System()
    force = openmm.NonbondedForce()
    for charge in given.charges:
        system.addParticle(1)
        force.addParticle(charge, 1, 0)
    system.addForce(force)
    Path("system.xml").write_text(openmm.XmlSerializer.serialize(system))
    command = "field", "a.pqr", "box.dcd", "--explicit", "--atoms", f"index {given.bond[1]}", "--radii", "system.xml"
    for exclude, left_out in (("residue", given.residues == 1), ("atom", np.arange(len(given.radii)) == given.bond[1])):
        assert "warning" not in run(*command, "--exclude", exclude, "-o", f"{exclude}.h5")
        expected = [coulomb(x[given.bond[1:]], x[~left_out], given.charges[~left_out])[1] for x in given.frames]
        with od.load(f"{exclude}.h5") as file:
            np.testing.assert_allclose(file.field, expected, atol=0.1)
    assert "use --no-fit to keep those" in fail(*command[:4], "--probe", 0, 0, 0)


def test_probes_and_maps_lie_on_the_reference(given):
    save("tumbling.dcd", [turn.apply(given.positions) + 4 for turn in Rotation.random(2, 0)])
    site = (given.positions[given.solute].max(0) - 0.1).round(2)
    run("field", "a.pqr", "tumbling.dcd", "--probe", *site, *QUICK, "-o", "p.h5")
    with od.load("p.h5") as file:
        np.testing.assert_allclose(file.field, [given.solver().field(given.positions, [site])] * 2, atol=0.02)

    run("field", "a.pqr", "tumbling.dcd", *QUICK, "-o", "p.mrc", "--plot", "p.png")
    written = gridData.Grid("p.mrc")
    grid = od.Grid(written.origin / 10, written.delta / 10, written.grid.shape)
    expected = given.solver().onGrid(given.positions, grid).values
    np.testing.assert_allclose(written.grid, expected, rtol=2e-3, atol=0.05)
    assert is_drawn("p.png")


def test_a_failure_keeps_every_earlier_frame_and_the_run_resumes(given):
    frames = given.frames.copy()
    frames[2, len(given.solute)] += 3
    save("b.dcd", frames)
    command = "field", "a.pqr", "b.dcd", "--atoms", "resname NA", "--select", "resid 2 3", *QUICK
    line = fail(*command, "-o", "f.h5")
    assert f"particle {len(given.solute)} in frame 2" in line
    assert "off the grid" in line
    assert "has the first 2 frames" in line
    assert "'salt' is 0.1 in the file but 0.2" in fail(*command, "--salt", 0.2, "-o", "f.h5", "--resume")
    save("b.dcd", given.frames)
    run(*command, "-o", "f.h5", "--resume")
    run(*command, "-o", "whole.h5")
    np.testing.assert_equal(contents("f.h5"), contents("whole.h5"))


@pytest.mark.full
@pytest.mark.parametrize("command", [["solvation", "--part", "resid 1"], ["field", *BOND]])
def test_workers_give_the_serial_output(given, command):
    pytest.importorskip("distributed")
    command = *command, "a.pqr", "a.dcd", *QUICK, "--platform", "CPU"
    run(*command, "-o", "serial.h5")
    run(*command, "-o", "cluster.h5", "--workers", 2)
    np.testing.assert_equal(contents("cluster.h5"), contents("serial.h5"))


def test_files_of_version_1_still_open():
    """They hold two frames of a sodium and a chloride ion, 1 and 2 nm apart."""
    data = Path(__file__).parents[1] / "data"
    with od.load(data / "solvation-v1.h5") as file:
        np.testing.assert_allclose(file.series()["differenceKjMol"], [33.0, 16.5], rtol=0.01)
        assert file.summary()["residueName"].tolist() == ["NA", "CL"]
    with od.load(data / "field-v1.h5") as file:
        np.testing.assert_allclose(file.series()["xMvCm"], [14.4, 3.6], rtol=1e-3)
        assert file.summary()["site"].tolist() == ["CL2 CL"]


def test_the_dielectric_command_takes_the_molecular_surface(given):
    options = "--spacing", 0.1, "--padding", 0.3
    run("dielectric", "a.pqr", "-o", "m.mrc", "--surface", "molecular", "--probe-radius", 0.1, *options)
    written = gridData.Grid("m.mrc")
    model = od.Dielectric(given.radii, given.solute, "molecular", 0.1)
    expected = model.at(given.positions, np.array(list(written.centers())) / 10)
    assert (written.grid.ravel() != expected).sum() <= 2 < (expected == 4).sum()

    apbs = "dielectric", "a.pqr", "-o", "g.mrc", "--apbs", "--salt", 0.15, *options
    assert "use --surface molecular" in fail(*apbs, "--surface", "gaussian")
    run(*apbs)
    assert "ion charge -1 conc 0.15" in Path("g.in").read_text()
    assert np.ptp(gridData.Grid("g_ions.dx").grid) == 1


def test_an_unresolved_energy_is_refused(given):
    assert "use --surface molecular" in fail("solvation", "a.pqr", "a.dcd", *QUICK, "--surface", "gaussian")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("solvation a.pdb", "the structure has no charges for these atoms; use a PQR, PSF"),
        ("field a.pdb --explicit --atoms all", "serialized System with --radii"),
        ("solvation a.pqr --part water", "--part matches 0 of the solute's 44 atoms"),
        (
            "solvation a.pqr --surface molecular --exponent 2",
            "--exponent has no effect on the molecular surface; see --surface gaussian",
        ),
        ("solvation a.pqr --salt -1", "salt must lie between 0 and 100, got -1"),
        ("solvation a.pqr --spacing 0.0005", "too many for memory"),
        ("solvation a.pqr a.dcd --start 1 --max-iterations 1", "did not converge in frame 1: after 1 iterations"),
        ("solvation a.pqr -o a.dx", "a.dx"),
        ("field a.pqr", "give one of --atoms, --bond and --probe"),
        ("field a.pqr --atoms all -o a.dx", "--atoms is not for a map"),
        ("field a.pqr --bond water protein", "equally many atoms, but 'water' has 3"),
        ("field a.pqr --atoms water --explicit --salt 1", "--salt needs a dielectric; leave out --explicit"),
        ("field a.pqr --atoms water --periodic --box 5,5,5", "--periodic needs --explicit"),
        ("field a.pqr --atoms water --sources water", "--sources has atom 45, which is not in the solute"),
        ("field a.pqr --atoms water --fit protein", "--fit is only for maps and probes"),
        ("field a.pqr --probe 50 0 0", "point 0 in frame 0, at [50, 0, 0] nm, is off the grid"),
        ("dielectric a.pqr -o a.csv --surface molecular", "needs the Gaussian surface"),
        ("dielectric a.pqr -o a.dx --salt 0.1", "--salt is only for the input of APBS"),
        ("dielectric a.pqr -o a.dx --probe-radius 0.1", "--probe-radius has no effect on the gaussian surface"),
    ],
)
def test_refusals(given, command, message):
    Path("a.pdb").write_text("ATOM      1  CA  ALA A   1       0.000   0.000   0.000  1.00  0.00           C\n")
    assert message in fail(*command.split())
