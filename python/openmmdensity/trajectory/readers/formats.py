"""The table from a file's name to what reads it. docs/trajectories.md says why each format has its reader."""

import os
import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ...core.inputs import InputError
from ..structure import Structure
from . import amber, dcd, gromacs, h5md, hoomd, lammps, mdanalysis, mmcif, mol2, pdb, pqr, prmtop, psf, tpr, xyz
from .frames import FrameReader
from .opening import first_bytes, reading


class Format(NamedTuple):
    """A kind of file, which has atoms, frames or both."""

    name: str
    extensions: str
    read_structure: Callable[[str], Structure] | None = None
    #: Takes the structure too, for formats that do not record the number of atoms or the angles of the box.
    open_frames: Callable[[str, Structure], FrameReader] | None = None


def _by_mdanalysis(name: str, extensions: str, *, atoms: bool = True, frames: bool = True) -> Format:
    return Format(
        name,
        extensions,
        partial(mdanalysis.read_structure, kind=name) if atoms else None,
        partial(mdanalysis.ReaderFrames, kind=name) if frames else None,
    )


FORMATS = (
    Format("PDB", "pdb ent xpdb", pdb.read_structure, pdb.PdbFrames),
    Format("PDBQT", "pdbqt", pdb.read_autodock_structure, pdb.PdbFrames),
    Format("PQR", "pqr", pqr.read_structure, pqr.PqrFrames),
    Format("mmCIF", "cif mmcif pdbx", mmcif.read_structure, mmcif.CifFrames),
    Format("XYZ", "xyz extxyz exyz", xyz.read_structure, xyz.XyzFrames),
    Format("DCD", "dcd lammps", None, dcd.DcdFrames),
    Format("GRO", "gro", gromacs.read_gro_structure, gromacs.read_gro_frame),
    Format("TPR", "tpr", tpr.read_structure, tpr.read_frame),
    Format("XTC", "xtc", None, gromacs.XtcFrames),
    Format("TRR", "trr", None, gromacs.TrrFrames),
    Format("prmtop", "prmtop parm7 prm7 parm top", prmtop.read_structure),
    Format("Amber", "nc ncdf netcdf ncrst mdcrd trj crdbox inpcrd rst rst7 restrt", None, amber.open_frames),
    Format("LAMMPS dump", "lammpstrj lammpsdump dump", lammps.read_dump_structure, lammps.DumpFrames),
    Format("LAMMPS data", "data lmp", lammps.read_data_structure, lammps.read_data_frame),
    Format("GSD", "gsd", partial(mdanalysis.read_structure, kind="GSD"), hoomd.GsdFrames),
    Format("PSF", "psf", psf.read_structure),
    Format("MOL2", "mol2", mol2.read_structure, mol2.Mol2Frames),
    Format("H5MD", "h5md", None, h5md.H5mdFrames),
    _by_mdanalysis("CRD", "crd cor"),
    _by_mdanalysis("COOR", "coor namdbin", atoms=False),
    _by_mdanalysis("ITP", "itp", frames=False),
    _by_mdanalysis("TNG", "tng", atoms=False),
    _by_mdanalysis("TRC", "trc", atoms=False),
    _by_mdanalysis("TRZ", "trz", atoms=False),
    _by_mdanalysis("XML", "xml", frames=False),
    _by_mdanalysis("MMTF", "mmtf"),
    _by_mdanalysis("DMS", "dms"),
    _by_mdanalysis("TXYZ", "txyz arc"),
    _by_mdanalysis("CONFIG", "config revcon"),
    _by_mdanalysis("HISTORY", "history"),
    _by_mdanalysis("FHIAIMS", "in fhiaims"),
    _by_mdanalysis("GMS", "gms"),
)
_BY_EXTENSION = {extension: each for each in FORMATS for extension in each.extensions.split()}


def extension_of(path: str) -> str:
    """The part of a file's name that gives its format, in lower case. The file must exist and hold something."""
    if not os.path.isfile(path):
        raise InputError(f"cannot read {path}: {'it is not a file' if os.path.exists(path) else 'no such file'}")
    with reading(path):
        start = first_bytes(path)
    if not start:
        raise InputError(f"cannot read {path}: it is empty")
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError(f"cannot read {path}: its text is not UTF-8 but UTF-16; save it as UTF-8")
    parts = re.sub(r"\.(gz|bz2|xz)$", "", os.path.basename(path).lower()).split(".")
    extension = re.sub(r"^pdb\d+$", "pdb", parts[-1])  # Biological assemblies are numbered.
    if extension not in _BY_EXTENSION and parts[0] in ("dump", "data"):  # As LAMMPS's manual names its files.
        return parts[0]
    # CHARMM and Amber both use this extension, and CHARMM's files start with a title marked by a star.
    return "mdcrd" if extension == "crd" and not start.lstrip(b"\xef\xbb\xbf").startswith(b"*") else extension


def format_of(path: str) -> Format:
    """The format of a file, which has neither atoms nor frames if it is unknown."""
    extension = extension_of(path)
    return _BY_EXTENSION.get(extension, Format(extension, extension))


def read_structure(path: str) -> Structure:
    """The atoms of a file."""
    kind = format_of(path)
    if kind.read_structure is None and kind.open_frames:
        raise InputError(
            f"cannot read {path}: it names no atoms; give the structure first and the trajectories after it"
        )
    if kind.read_structure is None:
        raise InputError(f"cannot read {path}: .{kind.name} is not a known structure format; {_known('structure')}")
    with reading(path):
        return kind.read_structure(path)


def open_frames(path: str, structure: Structure) -> FrameReader:
    """The frames of a file."""
    kind = format_of(path)
    if kind.open_frames is None:
        raise InputError(
            f"cannot read {path}: .{extension_of(path)} is not a known trajectory format; {_known('trajectory')}"
        )
    with reading(path):
        return kind.open_frames(os.path.abspath(path), structure)


def _known(role: str) -> str:
    kinds = (each for each in FORMATS if (each.read_structure if role == "structure" else each.open_frames))
    return "use one of " + " ".join(f".{each.extensions.split()[0]}" for each in kinds)
