"""Every structure and trajectory of MDAnalysisTests agrees with a second library, or is refused with its cause."""

import bz2
import gzip
import re
from pathlib import Path
from typing import NamedTuple

import ase.io
import chemfiles
import gemmi
import MDAnalysis as mda
import MDAnalysisTests
import numpy as np
import pytest
from MDAnalysis.coordinates.core import get_reader_for
from MDAnalysis.lib.mdamath import triclinic_box, triclinic_vectors
from openmm import app, unit
from readingsamples import HAS_OLD_MDANALYSIS

import openmmdensity as od
from openmmdensity.trajectory.readers.formats import FORMATS, read_structure

pytestmark = [pytest.mark.full, pytest.mark.filterwarnings("ignore")]

DATA = Path(MDAnalysisTests.__file__).parent / "data"
KINDS = {extension: each for each in FORMATS for extension in each.extensions.split()}

REFUSED = {
    "error[12].parm7": "section POINTERS has 0 entries",
    "error3.parm7": "section RESIDUE_POINTER has 0 entries",
    "adk_notop_BAD": "cut short after 3327 of its 3341 atoms",
    "uneven.tng": "Strides of TNG",
    r"(bad_top|ala10|dummy.*)\.top": "a GROMACS topology, not Amber's",
    "datatest.trz": "not in the format that its name says",  # Its header counts no atoms.
    "empty.(dcd|trc)": "it is empty",
    "empty_atom|missing_atomname": "line 3 has no atom's name",
    r"\.ff/(ff|forcefield|test)": "it has no atoms",
    "cluster_vac.trj": "not frames of .* in Amber's format",
    "genbox_euler": "yawed, pitched or rolled",
    "genbox_origin": "shifted origin",
    "truncOcta": "truncated-octahedral",
    "no_coords": "do not have the columns id type",
    "multimodel_warning": "frame 1 has 3538 atoms, but the first has 3521",
    "(5KIH|6QYR).mmtf": "several models",
    "BrokenMolecule": "cut short",
    "no_endif": "Missing #endif",
    "2020-beta2": "beta versions of gromacs 2020",
    "3.3.4.tpr": "tpx version is 40",
    "gro_multiframe": "several frames",
}
if HAS_OLD_MDANALYSIS:
    REFUSED[r"\.tpr"] = "misreads the coordinates in TPR files"
UNITLESS = re.compile(r"\.gsd|(chain_initial|datatest|deletedatoms|image_vf|mini|pairij_coeffs)\.data")
# These repeat a frame, or have faults in sections that we pass over. No library here reads them as we do.
WITHOUT_PEER = re.compile(r"example_longer|error4.parm7|cu_malformed|atomtypes.itp")
# Files that we read through MDAnalysis, and that no other library here reads. They show only that we lose nothing.
ONLY_MDANALYSIS = re.compile(
    r"\.(h5md|trc|trz|dms|xml|coor|gms|itp)|[_-](2024_4|202[56]_0).tpr|(CONFIG|HISTORY)_"
    r"|173D.mmtf|test_crysin|nosegid.psf|(test|forces).tng|WIN_HISTORY|mini.data"
)
# The structures of text trajectories, which do not say how many atoms they have.
STRUCTURES = {
    "_pos.trc": "gromos11/gromos11_traj_vac.pdb.gz",
    "ache.mdcrd": "Amber/ache.prmtop",
    "anti_md1": "Amber/anti.top",
    "bala.trj": "Amber/bala.prmtop",
    "capped-ala": "Amber/capped-ala.prmtop",
    "datatest.trz": "lammps/datatest.data",
    "trzfile.trz": "trz_psf.psf",
}


class Reading(NamedTuple):
    """What a library finds in a file. Positions and cells are those of the first and the last frame, in Å."""

    atoms: int
    names: list | None = None
    frames: int | None = None
    positions: list | None = None
    cells: list | None = None


def extension(path):
    name = re.sub(r"\.(gz|bz2)$", "", path.name.lower())
    found = re.search("config|history", name) if "." not in name else None
    return found[0] if found else name.rpartition(".")[2]


def by_mdanalysis(path, kind, atoms):
    names = None
    if KINDS[kind].read_structure:
        universe = mda.Universe(str(path), topology_format=FORMAT_NAMES.get(kind, kind), to_guess=())
        atoms, names = len(universe.atoms), getattr(universe.atoms, "names", None)
    if not KINDS[kind].open_frames:
        return Reading(atoms, names)
    options = {"n_atoms": atoms} if kind in ("mdcrd", "trj", "trz", "data") else {}
    reader = get_reader_for(str(path), format=FORMAT_NAMES.get(kind, kind))(str(path), **options)
    steps = [reader[frame].copy() for frame in (0, len(reader) - 1)]
    cells = None if kind == "rst7" else [step.dimensions for step in steps]  # It passes over a restart's box.
    return Reading(reader.n_atoms, names, len(reader), [step.positions for step in steps], cells)


def by_chemfiles(path, kind, atoms):
    with chemfiles.Trajectory(str(path), "r", CHEMFILES[kind]) as file:
        frames = [file.read()] * 2
        for _ in range(file.nsteps - 1):
            frames[1] = file.read()
        names = [atom.name for atom in frames[0].atoms] if kind in ("tpr", "mol2", "mmtf", "arc") else None
        cells = [[*frame.cell.lengths, *frame.cell.angles] for frame in frames]
        return Reading(len(frames[0].atoms), names, file.nsteps, [frame.positions.copy() for frame in frames], cells)


def by_gemmi(path, kind, atoms):
    models = gemmi.read_structure(str(path), merge_chain_parts=False, format=gemmi.CoorFormat.Mmcif)
    ends = [sorted((each.atom for each in models[at].all()), key=lambda atom: atom.serial) for at in (0, -1)]
    positions = [[atom.pos.tolist() for atom in end] for end in ends]
    return Reading(len(ends[0]), [atom.name for atom in ends[0]], len(models), positions)


def by_ase(path, kind, atoms):
    frames = ase.io.read(path, ":", format=ASE[kind])
    ends = [frames[0], frames[-1]]
    return Reading(
        len(ends[0]), None, len(frames), [end.positions for end in ends], [end.cell.cellpar() for end in ends]
    )


def by_openmm(path, kind, atoms):
    if kind == "crd":
        positions = np.array(app.CharmmCrdFile(str(path)).positions.value_in_unit(unit.angstrom))
        return Reading(len(positions), None, 1, [positions] * 2)
    if kind == "psf":
        return Reading(len(app.CharmmPsfFile(str(path)).atom_list))
    return Reading(app.AmberPrmtopFile(str(path)).topology.getNumAtoms())


NOT_BY_MDANALYSIS = ("PDB", "PDBQT", "PQR", "GRO", "XYZ", "DCD", "Amber", "LAMMPS dump", "GSD", "MOL2")
TOPOLOGIES = {"psf": "PSF", "prmtop": "TOP", "parm7": "TOP", "mol2": "MOL2", "data": "DATA"}
FORMAT_NAMES = {"lammpstrj": "LAMMPSDUMP", "dump": "LAMMPSDUMP", "rst7": "RESTRT"}
CHEMFILES = {"tpr": "TPR", "xtc": "XTC", "trr": "TRR", "tng": "TNG", "mol2": "MOL2", "mmtf": "MMTF"}
CHEMFILES |= {"data": "LAMMPS Data", "arc": "Tinker", "txyz": "Tinker", "nc": "Amber NetCDF"}
CHEMFILES |= {"ncdf": "Amber NetCDF", "lammpstrj": "LAMMPS", "dump": "LAMMPS", "dcd": "DCD", "pdb": "PDB", "gro": "GRO"}
ASE = {"config": "dlp4", "history": "dlp-history", "in": "aims", "data": "lammps-data", "dump": "lammps-dump-text"}
ASE |= {"lammpstrj": "lammps-dump-text"}


def libraries(name, kind):
    """Those that read a format, other than the one that we use."""
    found = [by_mdanalysis] * bool(KINDS[kind].name in NOT_BY_MDANALYSIS or ONLY_MDANALYSIS.search(name))
    found += [by_chemfiles] * (kind in CHEMFILES) + [by_ase] * (kind in ASE) + [by_gemmi] * (kind in ("cif", "pdbx"))
    return found + [by_openmm] * (KINDS[kind].name in ("prmtop", "PSF", "CRD"))


def by_us(path, kind, atoms, **options):
    structure = path
    if not KINDS[kind].read_structure:
        structure = path.with_name("atoms.xyz")
        structure.write_text(f"{atoms}\n\n" + "C 0 0 0\n" * atoms)
    if not KINDS[kind].open_frames:
        found = read_structure(str(path))
        return Reading(len(found), found.names)
    trajectory = od.Trajectory(structure, [path], asStored=True, **options)
    assert sum(len(batch.frames) for batch in trajectory.batches()) == trajectory.numFrames
    ends = [trajectory._read_stored(frame) for frame in (0, trajectory.numFrames - 1)]
    cells = [None if np.isnan(box).any() else triclinic_box(*box * 10) for _, box in ends]
    found = trajectory.structure
    return Reading(len(found), found.names, trajectory.numFrames, [positions * 10 for positions, _ in ends], cells)


def without_shifts(ours, theirs):
    """Their positions, less LAMMPS's origin and the images that its flags give, which libraries treat differently."""
    moved = []
    for mine, other, cell in zip(ours.positions, theirs.positions, ours.cells, strict=True):
        shifts = other - mine - (other - mine)[0]
        box = np.eye(3) * 1e9 if cell is None else triclinic_vectors(cell, np.float64)
        moved.append(mine + shifts - np.rint(shifts @ np.linalg.inv(box)) @ box)
    return theirs._replace(positions=moved)


def differences(ours, theirs, kind):
    if ours.atoms != theirs.atoms or (theirs.frames is not None and ours.frames != theirs.frames):
        return f"{ours.frames} frames of {ours.atoms} atoms, not {theirs.frames} of {theirs.atoms}"
    if theirs.names is not None and any(ours.names) and list(ours.names) != list(theirs.names):
        return "names"
    if "LAMMPS" in KINDS[kind].name:
        theirs = without_shifts(ours, theirs)
    if theirs.positions is not None and not np.allclose(ours.positions, theirs.positions, 1e-6, 1e-4):
        return f"positions by {np.abs(np.subtract(ours.positions, theirs.positions)).max()}"
    for mine, other in zip(ours.cells or [], theirs.cells or [], strict=False):
        if mine is not None and (other is None or not np.allclose(mine, other, 1e-5, 1e-3)):
            return f"cell {mine}, not {other}"
    return None


def is_topology(path):
    is_read_by_both = not re.search("error|BAD|Broken|parmed_fad|albite|namd_cgenff", path.name)  # It cuts long types.
    return path.is_file() and extension(path) in TOPOLOGIES and is_read_by_both


def is_example(path):
    is_compared = path.name != "ifabp_apo_100mM.in" and not WITHOUT_PEER.search(path.name)
    return path.is_file() and extension(path) in KINDS and is_compared


@pytest.mark.parametrize("path", sorted(filter(is_topology, DATA.rglob("*"))), ids=lambda path: path.name)
def test_topologies_agree_with_mdanalysis(path):
    ours, theirs = (
        read_structure(str(path)),
        mda.Universe(str(path), to_guess=(), topology_format=TOPOLOGIES[extension(path)]).atoms,
    )
    for name in ("names", "types", "resnames", "resids", "ids", "charges", "masses"):
        if name in ours.columns and hasattr(theirs, name):
            found, expected = ours.columns[name], getattr(theirs, name)
            assert found.tolist() == (pytest.approx(expected, abs=1e-6) if found.dtype == float else list(expected))
    bonds = np.sort(theirs.bonds.indices).tolist() if len(getattr(theirs, "bonds", ())) else []
    assert ours.bonds.tolist() == sorted(bonds)


@pytest.mark.parametrize("name", sorted(str(path.relative_to(DATA)) for path in DATA.rglob("*") if is_example(path)))
def test_agrees_or_is_refused(name, tmp_path):
    source, kind = DATA / name, extension(DATA / name)
    path = source if kind == "itp" else tmp_path / f"plain.{kind}"
    if path != source:
        content = source.read_bytes()  # Some are not compressed, whatever their names say.
        path.write_bytes({b"\x1f\x8b": gzip.decompress, b"BZ": bz2.decompress}.get(content[:2], bytes)(content))
    known = [structure for part, structure in STRUCTURES.items() if part in name]
    atoms = len(read_structure(str(DATA / known[0]))) if known else 1

    for cause in (cause for pattern, cause in REFUSED.items() if re.search(pattern, name)):
        with pytest.raises(od.InputError, match=cause):
            by_us(path, kind, atoms)
        return
    if "_pos.trc" in name:
        with pytest.warns(UserWarning) as caught:
            assert by_us(path, kind, atoms).frames == 2
        messages = " ".join(str(each.message) for each in caught)
        assert re.search("Inconsistent POSITIONRED block size in file plain.trc.* using the 2 before it", messages)
        return
    verdicts, options = {}, {}
    if UNITLESS.search(name):
        with pytest.raises(od.InputError, match="give its unit of length in nm with lengthUnit="):
            by_us(path, kind, atoms)
        options["lengthUnit"] = 0.1
    for library in libraries(name, kind):
        try:
            theirs = library(path, kind, atoms)
        except (Exception, chemfiles.ChemfilesError) as error:
            verdicts[library.__name__] = f"fails: {error}"
            continue
        verdicts[library.__name__] = differences(by_us(path, kind, theirs.atoms, **options), theirs, kind)
        if verdicts[library.__name__] is None:
            return
    pytest.fail(f"no library agrees: {verdicts}")
