import csv
from pathlib import Path

import gridData
import MDAnalysis as mda
import numpy as np
import openmm
import pytest
from MDAnalysisTests import datafiles
from openmm import app
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from trajectorysamples import read_positions, save

import openmmdensity as od
from openmmdensity.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:MDAnalysis")
VILLIN = str(Path(app.__file__).parent / "data" / "test.pdb")


@pytest.fixture
def peptide(tmp_path, monkeypatch):
    """Four residues as peptide.pqr and peptide.pdb in the current folder, and tumbling in tumbling.dcd."""
    monkeypatch.chdir(tmp_path)
    atoms = mda.Merge(mda.Universe(datafiles.PQR).residues[:4].atoms).atoms
    atoms.write("peptide.pqr")
    atoms.write("peptide.pdb")
    start = atoms.positions
    with mda.Writer("tumbling.dcd", len(atoms)) as writer:
        for turn in Rotation.random(3, 8):
            atoms.positions = turn.apply(start) + 30
            writer.write(atoms)
    return mda.Universe("peptide.pqr").atoms


def dielectric(command):
    return main(["dielectric", *command.split()])


def brute_force(atoms, angstroms, counts=1):
    return 4 + 76 * np.prod(1 - counts * np.exp(-((cdist(angstroms, atoms.positions) / (0.93 * atoms.radii)) ** 2)), 1)


def test_the_mean_map_lies_on_the_structure(peptide):
    assert dielectric("peptide.pqr tumbling.dcd -o mean.dx --spacing 0.2 --picture mean.png") == 0
    read = gridData.Grid("mean.dx")
    np.testing.assert_allclose(read.grid.ravel(), brute_force(peptide, list(read.centers())), atol=0.02)
    assert Path("mean.png").read_bytes().startswith(b"\x89PNG")


def test_reference_and_fit_place_the_map(peptide):
    peptide.translate([11, 0, -5]).write("moved.pdb")
    assert dielectric("peptide.pqr tumbling.dcd -o mean.mrc --spacing 0.2 --reference moved.pdb --fit backbone") == 0
    read = gridData.Grid("mean.mrc")
    np.testing.assert_allclose(read.grid.ravel(), brute_force(peptide, list(read.centers())), atol=0.02)


def test_atoms_residues_and_probes(peptide):
    residues = peptide.resindices
    expected = brute_force(peptide, peptide.positions, residues[:, None] != residues)
    assert dielectric("peptide.pdb tumbling.dcd --radii peptide.pqr -o atoms.npy") == 0
    np.testing.assert_allclose(np.load("atoms.npy"), [expected] * 3, atol=0.02)

    assert dielectric("peptide.pqr -o atoms.pdb") == 0
    assert "value = 0 + 0.1 * B" in Path("atoms.pdb").read_text()
    np.testing.assert_allclose(mda.Universe("atoms.pdb").atoms.tempfactors / 10, expected, atol=0.02)

    assert dielectric("peptide.pqr -o residues.h5 --per-residue --distance 0") == 0
    with od.load("residues.h5") as file:
        assert (file.measure, file.inside, file.outside) == ("dielectric", 4, 80)
        assert file.residues["name"].tolist() == ["MET", "ARG", "ILE", "ILE"]
        np.testing.assert_allclose(file[0], np.bincount(residues, expected) / np.bincount(residues), atol=0.02)

    sites = peptide.positions[[0, 40]] + 1
    probes = " ".join("--probe {:f} {:f} {:f}".format(*site / 10) for site in sites)
    assert dielectric(f"peptide.pqr tumbling.dcd -o probes.csv {probes}") == 0
    values = [float(row["value"]) for row in csv.DictReader(Path("probes.csv").read_text().splitlines())]
    np.testing.assert_allclose(values, np.tile(brute_force(peptide, sites), 3), atol=0.02)


def test_a_residue_has_the_mean_around_its_atoms(peptide):
    assert dielectric("peptide.pqr tumbling.dcd -o residues.npy --per-residue") == 0
    directions = Rotation.random(300, 0).apply([4, 0, 0])
    around = [brute_force(peptide, atom + np.vstack([directions, -directions])).mean() for atom in peptide.positions]
    expected = np.bincount(peptide.resindices, around) / np.bincount(peptide.resindices)
    np.testing.assert_allclose(np.load("residues.npy"), [expected] * 3, atol=1.5)


def test_residues_tell_the_core_from_the_surface():
    trajectory, analyzer = od.Trajectory(datafiles.PSF, datafiles.DCD, stop=1), od.TrajectoryAnalyzer()
    values = analyzer.dielectric(trajectory, perResidue=True)["dielectric"]
    exposure = analyzer.burial(trajectory)["relativeArea"]
    assert values[exposure < 0.05].max() < values[exposure > 0.5].min()
    assert np.corrcoef(values, exposure)[0, 1] > 0.9


def test_a_table_resumes(peptide):
    assert dielectric("peptide.pqr tumbling.dcd -o whole.h5") == 0
    assert dielectric("peptide.pqr tumbling.dcd -o resumed.h5 --stop 1") == 0
    assert dielectric("peptide.pqr tumbling.dcd -o resumed.h5 --resume --inside 2") == 1
    assert dielectric("peptide.pqr tumbling.dcd -o resumed.h5 --resume") == 0
    assert Path("resumed.h5").read_bytes() == Path("whole.h5").read_bytes()


def test_a_map_resumes_after_a_bad_frame(peptide, capsys, monkeypatch):
    monkeypatch.setattr("openmmdensity.trajectory.trajectory._BATCH_FRAMES", 1)
    frames = read_positions(["peptide.pqr", "tumbling.dcd"])
    frames += np.random.default_rng(0).normal(0, 0.03, frames.shape)
    save("good.dcd", frames), save("other.dcd", frames[::-1])
    frames[2, 0, 0] = np.nan
    save("bad.dcd", frames)
    options = "--spacing 0.2 --platform CPU"
    assert dielectric(f"peptide.pqr good.dcd -o whole.dx {options}") == 0
    assert dielectric(f"peptide.pqr bad.dcd -o resumed.dx {options}") == 1
    assert "resumed.dx.partial.h5 has the first 2 frames" in capsys.readouterr().err
    for other, message in [
        ("other.dcd", "made from other coordinates"),
        ("good.dcd --start 1", "made from other frames"),
        ("good.dcd --sigma 1", "'sigma' is 0.93 in the file"),
        ("good.dcd --fit backbone", "'fit' is"),
    ]:
        assert dielectric(f"peptide.pqr {other} -o resumed.dx --resume {options}") == 1
        assert message in capsys.readouterr().err
    assert dielectric(f"peptide.pqr good.dcd -o resumed.dx --resume {options}") == 0
    assert Path("resumed.dx").read_bytes() == Path("whole.dx").read_bytes()
    assert not list(Path().glob("*partial*"))


def test_apbs_input_is_that_of_the_class_and_refuses_other_conformations(peptide, capsys):
    assert dielectric("peptide.pqr -o one.dx --apbs --spacing 0.2 --padding 0.2") == 0
    model = od.Dielectric(od.getRadii(peptide))
    Path("class").mkdir()
    od.ApbsInput(model, read_positions(["peptide.pqr"])[0], peptide.charges, spacing=0.2, padding=0.2).save(
        "class/one.in"
    )
    assert Path("one.in").read_text() == Path("class/one.in").read_text()
    for name in ("one_x.dx", "one_z.dx"):
        np.testing.assert_allclose(gridData.Grid(name).grid, gridData.Grid(f"class/{name}").grid, atol=1e-3)
    assert dielectric("peptide.pqr tumbling.dcd -o mean.dx --apbs --no-fit --spacing 0.2 --padding 0.2") == 1
    assert "--apbs takes one frame" in capsys.readouterr().err
    assert not Path("mean.in").exists()


def test_python_takes_the_solute_in_any_order(peptide):
    order = np.random.default_rng(1).permutation(len(peptide))
    od.TrajectoryAnalyzer().dielectric(od.Trajectory("peptide.pqr"), "out.npy", select=order)
    expected = brute_force(peptide, peptide.positions, peptide.resindices[:, None] != peptide.resindices)
    np.testing.assert_allclose(np.load("out.npy")[0], expected[order], atol=0.02)


def test_a_file_of_radii_may_have_another_order(peptide):
    sum((residue.atoms[::-1] for residue in peptide.residues), peptide[:0]).write("reversed.pqr")
    for name in ("peptide", "reversed"):
        assert dielectric(f"peptide.pdb -o {name}.npy --radii {name}.pqr") == 0
    np.testing.assert_array_equal(np.load("reversed.npy"), np.load("peptide.npy"))


def test_periodic_images_fill_a_map(peptide):
    assert dielectric("peptide.pqr -o box.mrc --spacing 0.25 --periodic --box 2,2,2") == 0
    values = gridData.Grid("box.mrc").grid
    assert values.min() < 10
    np.testing.assert_allclose(values[:-8], values[8:], atol=0.01)


def test_the_solute_leaves_out_water_and_ions_and_takes_radii_from_a_system(tmp_path):
    pdb = app.PDBFile(VILLIN)
    system = app.ForceField("amber14-all.xml", "amber14/tip3p.xml").createSystem(pdb.topology)
    (tmp_path / "system.xml").write_text(openmm.XmlSerializer.serialize(system))
    assert main(["dielectric", VILLIN, "-o", str(tmp_path / "out.h5"), "--radii", str(tmp_path / "system.xml")]) == 0
    with od.load(tmp_path / "out.h5") as file:
        assert file.particles.tolist() == [atom.index for atom in pdb.topology.atoms() if atom.residue.index < 35]
        np.testing.assert_array_equal(file.radii[file.particles], od.getRadii(system)[file.particles])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("peptide.pqr -o out.txt", "must end in .h5, .hdf5, .csv, .npy, .pdb, .dx"),
        ("peptide.pqr -o earlier.dx", "use --overwrite"),
        ("peptide.pqr -o earlier.mrc --apbs", "earlier_y.dx already exists"),
        ("peptide.pdb -o peptide.pdb --overwrite", "one of the input files"),
        ("peptide.pdb -o out.dx --apbs", "the structure has no charges"),
        ("peptide.pqr -o out.csv --apbs", "--apbs needs a map"),
        ("peptide.pqr -o out.dx --per-residue", "--per-residue needs a table"),
        ("peptide.pqr -o out.csv --per-residue --reference peptide.pdb", "--reference is only for maps and probes"),
        ("peptide.pqr -o out.dx --no-fit --reference peptide.pdb", "--reference has no effect with --no-fit"),
        ("peptide.pqr -o out.dx --probe 0 0 0", "--probe is not for a map; write a table"),
        ("peptide.pdb -o out.dx --radii peptide.pqr --picture peptide.pqr", "must end in .png"),
        ("peptide.pqr -o out.dx --periodic --box 3,3,3 --fit backbone", "--fit needs whole molecules"),
        ("peptide.pqr -o out.dx --spacing 0", "spacing must be positive"),
        ("peptide.pdb -o out.dx --radii short.pqr", "short.pqr has no partner for the structure's atom 5"),
        ("metal.pdb -o out.dx", "the element Gd (atom 0, GD)"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(peptide, capsys, command, message):
    for name in ("earlier.dx", "earlier_y.dx"):
        Path(name).write_text("earlier")
    peptide[:5].write("short.pqr")
    peptide.universe.add_TopologyAttr("elements")
    peptide[0].name, peptide[0].element = "GD", "Gd"
    peptide.write("metal.pdb")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert dielectric(command) == 1
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
