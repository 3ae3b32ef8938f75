"""Structure and trajectory files as people really have them, and molecules that the box has split."""

import gzip
import os
import resource
from pathlib import Path

import MDAnalysis as mda
import numpy as np
import pytest
from MDAnalysis.lib.mdamath import triclinic_vectors
from MDAnalysisTests import datafiles as data
from openmm import app, unit
from readingsamples import with_new_mdanalysis
from trajectorysamples import ADK, assert_products, fail, open_universe, quietly, read_positions, run, save

import openmmdensity as od

CELL = [2.6, 2.8, 3.0, 70, 80, 65]
BOX = triclinic_vectors(CELL, np.float64)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def peptide():
    """Twelve residues of AdK, longer than half of CELL, and their positions in five frames."""
    atoms = open_universe(data.PDB_closed).select_atoms("resid 1:12")
    return atoms, read_positions(ADK, "resid 1:12")[::20]


@pytest.fixture
def pdb(peptide):
    return Path(save("clean.pdb", peptide[1][:1], atoms=peptide[0]))


def density(*arguments):
    run("density", *arguments, "-o", "out.npy", "--overwrite")
    return np.load("out.npy")


def refusal(*arguments):
    message = fail("density", *arguments, "-o", "refused.npy")
    assert not Path("refused.npy").exists()
    assert Path("refused.npy.partial.h5").exists() == ("has the first" in message)
    Path("refused.npy.partial.h5").unlink(missing_ok=True)
    return message


def edit_atoms(path, change):
    lines = path.read_text().splitlines(keepends=True)
    Path("edited.pdb").write_text("".join(change(line) if line.startswith("ATOM") else line for line in lines))
    return "edited.pdb"


def wrap(frames):
    return frames - np.floor(frames @ np.linalg.inv(BOX)) @ BOX


@pytest.mark.parametrize(
    ("extension", "precision"),
    [("dcd", 1e-6), ("trr", 1e-6), ("ncdf", 1e-6), ("nc", 1e-6), ("xyz", 1e-6), ("xtc", 5e-4), ("pdb", 5e-5)],
)
def test_trajectory_formats_are_read_in_nm(peptide, pdb, extension, precision):
    atoms, frames = peptide
    assert_products(density(pdb, save(f"frames.{extension}", frames, atoms=atoms)), frames, precision)


@pytest.mark.parametrize(("extension", "precision"), [("pdb", 5e-5), ("pqr", 5e-5), ("gro", 5e-4), ("xyz", 1e-6)])
@pytest.mark.parametrize("form", ["plain", "crlf", "upper case", "gzip", "upper-case gzip", "no last newline"])
def test_structure_formats_as_saved(peptide, extension, precision, form):
    atoms, frames = peptide
    text = Path(save(f"clean.{extension}", frames[:1], atoms=atoms)).read_bytes()
    name, text = {
        "plain": (f"a b.{extension}", text),
        "crlf": (f"a.{extension}", text.replace(b"\n", b"\r\n")),
        "upper case": (f"A.{extension.upper()}", text),
        "gzip": (f"a.{extension}.gz", gzip.compress(text)),
        "upper-case gzip": (f"A.{extension.upper()}.GZ", gzip.compress(text)),
        "no last newline": (f"a.{extension}", text.rstrip()),
    }[form]
    Path(name).write_bytes(text)
    assert_products(density(name), frames[:1], precision)


@pytest.mark.parametrize("extension", ["pdb", "pqr"])
def test_text_from_other_editors(peptide, extension):
    atoms, frames = peptide
    lines = Path(save(f"clean.{extension}", frames[:1], atoms=atoms)).read_text().splitlines(keepends=True)
    records, path = "".join(line for line in lines if line.startswith("ATOM")), Path(f"a.{extension}")
    path.write_text(f"REMARK 1.5 Å\n{records.rstrip()}", "utf-8-sig")
    assert_products(density(path), frames[:1], 5e-5)
    for text, encoding in ((records, "utf-8-sig"), (f"REMARK 1.5 Å\n{records}", "latin-1")):
        path.write_text(text, encoding)
        assert_products(density(path), frames[:1], 5e-5)
    path.write_text(records, "utf-16")
    assert "its text is not UTF-8" in refusal(path)


def test_pdb_cut_within_its_last_coordinate(peptide, pdb):
    atoms, frames = peptide
    for path in (Path(save("models.pdb", frames, atoms=atoms)), pdb):
        text = path.read_text()
        path.write_text(text[: text.rindex("\nATOM") + 52])
    assert "cut short within its first frame" in refusal(pdb)
    assert "cut short; using the 4 before it" in run("density", "models.pdb", "-o", "out.npy")
    assert_products(np.load("out.npy"), frames[:4], 5e-5)


def test_amber_text_trajectory():
    paths = data.PRM, data.TRJ_bz2
    assert_products(density(*paths), read_positions(paths))


def test_prmtop_and_netcdf():
    paths = data.PRMncdf, data.NCDF
    assert_products(density(*paths, "--select", "resid 1:3"), read_positions(paths, "resid 1:3"))


def test_mmcif_models_keep_their_residue_numbers(pdb, peptide):
    topology = app.PDBFile(str(pdb)).topology
    for residue in topology.residues():
        residue.id = str(int(residue.id) + 100)
    with gzip.open("A.CIF.gz", "wt") as file:
        app.PDBxFile.writeHeader(topology, file, keepIds=True)
        for model, positions in enumerate(peptide[1], 1):
            app.PDBxFile.writeModel(topology, positions * unit.nanometer, file, model, keepIds=True)
    assert_products(density("A.CIF.gz", "--select", "resid 102:104"), peptide[1][:, 19:81], 5e-6)


def test_several_models_are_frames():
    assert_products(density(data.PDB_multiframe), read_positions([data.PDB_multiframe]))
    assert len(np.load("out.npy")) == 24


def test_more_files_than_can_be_open(peptide, pdb):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    path = save("a.dcd", peptide[1][:1])
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/dev/fd")) + 30, limits[1]))
    try:
        values = density(pdb, *[path] * 100, "--platform", "Reference")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert_products(values, np.repeat(peptide[1][:1], 100, 0), 1e-6)


def test_more_than_99999_atoms():
    grid = np.indices((47, 47, 47)).reshape(3, -1).T * 3.0
    with open("large.pdb", "w") as file:
        for index, (x, y, z) in enumerate(grid):
            serial = f"{index + 1:5}" if index < 99999 else "*****"
            file.write(f"HETATM{serial}  O   HOH A{(index + 1) % 10000:4}    {x:8.3f}{y:8.3f}{z:8.3f}\n")
    run("density", "large.pdb", "--select", "resid 99990:100020", "-o", "out.h5")
    with od.load("out.h5") as file:
        assert file.particles.tolist() == list(range(99989, 100020))
        assert_products(file.values[:], grid[None, 99989:100020] / 10)


def test_alternate_locations(pdb):
    def split(line):
        if int(line[22:26]) != 3:
            return line
        return f"{line[:16]}B{line[17:]}{line[:16]}C{line[17:30]}{float(line[30:38]) + 0.5:8.3f}{line[38:]}"

    edited = edit_atoms(pdb, split)
    assert "warning" not in run("density", edited, "-o", "first.npy")
    np.testing.assert_array_equal(np.load("first.npy"), density(pdb))
    assert_products(density(edited, "--select", "not altloc B"), read_positions([edited], "not altloc B"))


def test_insertion_codes_are_residues_of_their_own(pdb):
    edited = edit_atoms(pdb, lambda line: f"{line[:22]}   3A{line[27:]}" if int(line[22:26]) == 4 else line)
    run("density", edited, "--per-residue", "-o", "out.h5")
    with od.load("out.h5") as file:
        assert file.residues["id"][2:5].tolist() == ["3", "3A", "5"]
        np.testing.assert_array_equal(file.values[:], density(pdb, "--per-residue"))


def test_without_elements_ca_is_carbon_unless_it_is_an_ion(pdb):
    atoms = [line[:66] for line in pdb.read_text().splitlines() if line.startswith("ATOM")]
    Path("ion.pdb").write_text("\n".join([*atoms, "HETATM  999 CA    CA B 301      40.000  40.000  40.000\n"]))
    run("density", "ion.pdb", "--select", "name CA", "-o", "out.h5")
    assert od.load("out.h5").atoms["element"].tolist() == ["C"] * 12 + ["Ca"]
    assert density("ion.pdb", "--select", "name CA and element C").shape == (1, 12)
    run("density", "ion.pdb", "--select", "name CA", "--measure", "gaussian", "-o", "radii.h5")
    assert od.load("radii.h5").radii[-1] == 0.231


@pytest.mark.parametrize("name", ["a.pdb", "a.dcd"])
def test_placeholder_cell(peptide, pdb, name):
    atoms, frames = peptide
    save(name, frames, [0.1, 0.1, 0.1, 90, 90, 90], atoms)
    assert_products(density(pdb, name), frames, 5e-5)
    assert "placeholder" in refusal(pdb, name, "--periodic")


@pytest.mark.parametrize(
    "path",
    [
        data.PDB_full,
        pytest.param(os.path.join(os.path.dirname(data.PSF), "mmcif", "1YJP.cif"), marks=with_new_mdanalysis),
    ],
)
def test_crystal_cell(path):
    options = "--select", "name CA"
    assert "is a crystal's, not a simulation's box" in refusal(path, "--periodic")
    np.testing.assert_array_equal(density(path, *options), density(path, *options, "--as-stored"))
    np.testing.assert_allclose(
        density(path, *options, "--periodic", "--box", "20,20,20"), density(path, *options), atol=1e-3
    )


def test_one_cell_for_all_models(peptide):
    atoms, frames = peptide
    lines = Path(save("a.pdb", wrap(frames), CELL, atoms)).read_text().splitlines(keepends=True)
    cell = next(line for line in lines if line.startswith("CRYST1"))
    Path("b.pdb").write_text(cell + "".join(line for line in lines if line != cell))
    Path("c.pdb").write_text("".join(line + cell * line.startswith("MODEL") for line in lines if line != cell))
    box = "--box", ",".join(f"{x:g}" for x in CELL)
    for options in (["--periodic"], []):
        assert f"confirm it with --box ({box[1]} in nm" in refusal("b.pdb", *options)
    np.testing.assert_allclose(density("b.pdb", "--periodic", *box), density("c.pdb", "--periodic"), atol=1e-3)
    assert_products(density("b.pdb", *box), frames, 5e-5)


@pytest.mark.parametrize("extension", ["dcd", "xtc", "trr", "xyz", "pdb"])
@pytest.mark.parametrize("kept", [0.01, 0.6])
def test_last_frame_cut_short(peptide, pdb, extension, kept):
    atoms, frames = peptide
    whole, longer = (Path(save(f"{count}.{extension}", frames[:count], CELL, atoms)) for count in (4, 5))
    os.truncate(longer, int((1 - kept) * whole.stat().st_size + kept * longer.stat().st_size))
    assert "cut short" not in run("density", pdb, whole, whole, "-o", "whole.npy")
    assert f"the last frame of {longer} is cut short" in run("density", pdb, longer, whole, "-o", "cut.npy")
    np.testing.assert_array_equal(np.load("cut.npy"), np.load("whole.npy"))


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_unreadable_inputs(pdb, peptide):
    assert f"{pdb} has 174 atoms but {data.DCD} has 3341" in refusal(pdb, data.DCD)
    assert f"{pdb} has 174 atoms but {data.PDB_small} has 3341" in refusal(pdb, data.PDB_small)
    assert "missing.dcd: no such file" in refusal(pdb, "missing.dcd")
    assert "give a trajectory after it" in refusal(data.PSF)
    assert "give the structure first" in refusal(data.DCD, data.PSF)
    assert "several frames" in refusal(data.two_water_gro_multiframe)
    cut = save("cut.nc", peptide[1])
    os.truncate(cut, os.path.getsize(cut) - 100)
    assert "cannot read cut.nc" in refusal(pdb, cut)
    for name in ("a.pdb", "a.gro", "a.psf", "a.cif", "a.tpr", "a.dcd", "a.xtc", "a.doc"):
        for text in ("", "no molecule here\n" * 20):
            Path(name).write_text(text)
            assert f"cannot read {name}" in refusal(*([pdb] if name in ("a.dcd", "a.xtc") else []), name)


@pytest.fixture(scope="module")
def unwrapped():
    protein = open_universe(data.TPR, data.XTC).select_atoms("protein")
    return np.array([protein.unwrap(reference=None, inplace=False) for _ in protein.universe.trajectory[:2]]) / 10


@pytest.mark.parametrize("structure", [data.TPR, data.GRO], ids=["bonds", "no bonds"])
def test_protein_split_in_an_xtc(structure, unwrapped):
    trajectory = od.Trajectory(structure, data.XTC, stop=2)
    assert np.abs(trajectory.select("protein").positions / 10 - unwrapped[0]).max() > 5
    for atoms in (trajectory.select("protein"), trajectory.select("name CA")[::-7]):
        (batch,) = trajectory.batches(atoms)
        np.testing.assert_allclose(batch.positions, unwrapped[:, atoms.indices], atol=2e-6)


@pytest.mark.parametrize("selection", ["all", "name CA"])
def test_molecule_longer_than_half_the_box(peptide, selection):
    atoms = peptide[0].select_atoms(selection)
    frames = peptide[1][:, atoms.indices] + np.random.default_rng(0).uniform(-5, 5, (5, 1, 3))
    paths = save("a.pdb", frames[:1], atoms=atoms), save("a.dcd", wrap(frames), CELL)
    assert_products(density(*paths), frames, 1e-6)
    assert_products(od.DensityAnalysis(open_universe(*paths)).run().results.atomValues, frames, 1e-6)
    assert_products(density(*paths, "--as-stored"), wrap(frames), 1e-6)
    periodic = od.DensityAnalysis(open_universe(*paths), periodic=True).run().results.atomValues
    np.testing.assert_array_equal(periodic, density(*paths, "--periodic"))
    np.testing.assert_allclose(periodic, od.Analyzer("Reference").density(frames, box=BOX), atol=1e-3)


def test_split_that_no_box_explains(peptide, pdb):
    frames = peptide[1]
    assert "the frame has no box" in refusal(pdb, save("bare.dcd", wrap(frames)))
    assert_products(density(pdb, "bare.dcd", "--box", ",".join(map(str, CELL))), frames, 1e-6)
    fitted = wrap(frames)
    fitted[3] = fitted[3] @ [[0.8, 0.6, 0], [-0.6, 0.8, 0], [0, 0, 1]]
    message = refusal(pdb, save("fitted.dcd", fitted, CELL))
    assert "split in frame 3" in message
    assert "--as-stored" in message


def test_molecule_bonded_to_its_own_image():
    universe = mda.Universe.empty(20, trajectory=True)
    universe.add_bonds([(index, (index + 1) % 20) for index in range(20)])
    universe.atoms.positions = np.outer(np.arange(20), [1.5, 0, 0])
    universe.dimensions = [30, 30, 30, 90, 90, 90]
    with pytest.raises(od.InputError, match="bonded to its own periodic image; use periodic=True"):
        od.DensityAnalysis(universe).run()


def test_molecules_of_solvent_stay_where_they_are():
    paths = data.PSF_TRICLINIC, data.DCD_TRICLINIC
    assert "warning" not in run("density", *paths, "-o", "out.npy")
    assert_products(np.load("out.npy"), read_positions(paths))


@pytest.mark.parametrize("residue_size", [1, 10, 300])
@pytest.mark.parametrize("cell", [None, [3, 3, 3, 90, 90, 90]])
def test_a_gas_is_not_taken_for_molecules(residue_size, cell):
    frames = np.random.default_rng(1).uniform(0, 3, (3, 300, 3))
    with quietly():
        gas = mda.Universe.empty(
            300, 300 // residue_size, atom_resindex=np.arange(300) // residue_size, trajectory=True
        )
    gas.add_TopologyAttr("names", ["CA"] * 300)
    gas.add_TopologyAttr("resnames", ["ALA"] * len(gas.residues))
    gas.add_TopologyAttr("resids", gas.residues.ix + 1)
    assert_products(density(save("a.pdb", frames[:1], cell, gas.atoms), save("a.dcd", frames, cell)), frames, 1e-6)
