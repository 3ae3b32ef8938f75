"""Opening structure and coordinate files with MDAnalysis, and naming their atoms."""

import contextlib
import os
import re
import sys
import traceback
import warnings
from collections.abc import Iterator
from typing import Any

import MDAnalysis as mda
import numpy as np
from MDAnalysis.coordinates.core import get_reader_for
from MDAnalysis.coordinates.memory import MemoryReader
from MDAnalysis.guesser.tables import SYMB2Z
from MDAnalysis.lib.mdamath import triclinic_box
from MDAnalysis.lib.util import guess_format, openany
from numpy.typing import NDArray
from openmm import unit

from .._inputs import InputError
from ..files import Atoms
from ..radii import _group_elements

MMCIF_FORMATS = ("CIF", "MMCIF", "PDBX")
_UNCOUNTED_FORMATS = ("TRJ", "MDCRD", "CRDBOX", "TRZ", "DATA")  # Their readers must be told the number of atoms.
# Parsers pass over a line that starts with a byte-order mark, which loses an atom or the cell unless it is a title.
_HIDDEN_LINE = re.compile(rb"\xef\xbb\xbf(?!HEADER|TITLE|REMARK)")


def quietly() -> contextlib.AbstractContextManager[Any]:
    """Silences MDAnalysis, which warns about every optional column that a file lacks."""
    return warnings.catch_warnings(action="ignore")


@contextlib.contextmanager
def reading(what: str) -> Iterator[None]:
    """Turns the many kinds of exception that parsers raise into one that names the file."""
    try:
        with quietly():
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        _release_quietly(error)
        raise InputError(f"cannot read {what}: {_explain(error)}") from error


def _explain(error: Exception) -> str:
    reason = re.sub(r"^Failed to .*? with parser <.*?'>\. Error: ", "", " ".join(str(error).split()))
    if "codec can't decode" in reason:
        return f"its text is not UTF-8 ({reason}); save it as UTF-8"
    if isinstance(error, IndexError) or not reason:
        return "it ends too early or is not in the format that its name says"
    return reason


def _release_quietly(error: Exception) -> None:
    """Frees the half-made reader that a traceback holds. Its destructor fails, which would print another traceback."""
    hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
    traceback.clear_frames(error.__traceback__)
    sys.unraisablehook = hook


def file_format(path: str) -> str:
    """The format that a file's name gives, such as "PDB". The file must exist and have something in it."""
    if not os.path.isfile(path):
        raise InputError(f"cannot read {path}: {'it is not a file' if os.path.exists(path) else 'no such file'}")
    if os.path.getsize(path) == 0:
        raise InputError(f"cannot read {path}: it is empty")
    with reading(path), openany(path, "rb") as file:
        kind = str(guess_format(path))
        if kind != "GRO" and _HIDDEN_LINE.match(file.read(16)):
            raise InputError(f"cannot read {path}: a byte-order mark hides its first line; save it as plain UTF-8")
        return kind


def open_structure(path: str) -> mda.Universe:
    """The atoms of a file, with its coordinates if it has any."""
    kind = file_format(path)
    if kind not in MMCIF_FORMATS and kind not in mda._PARSERS:
        hint = "; give the structure first and the trajectories after it" if kind in mda._READERS else ""
        raise InputError(f"cannot read {path}: .{kind.lower()} is not a known structure format{hint}")
    with reading(path):
        universe = _open_mmcif(path) if kind in MMCIF_FORMATS else mda.Universe(path)
    if not len(universe.atoms):
        raise InputError(f"cannot read {path}: it has no atoms")
    if hasattr(universe.atoms, "names") and not all(column(universe.atoms, "elements")):
        universe.add_TopologyAttr("elements", [name * (name in SYMB2Z) for name in _group_elements(universe.atoms)])
    return universe


def open_coordinates(path: str, num_atoms: int) -> Any:
    """An MDAnalysis reader of a file's frames. `num_atoms` is for formats that do not record it."""
    kind = file_format(path)
    if kind not in MMCIF_FORMATS and kind not in mda._READERS:
        raise InputError(f"cannot read {path}: .{kind.lower()} is not a known trajectory format")
    options = {"n_atoms": num_atoms} if kind in _UNCOUNTED_FORMATS else {}
    with reading(path):
        return _open_mmcif(path).trajectory if kind in MMCIF_FORMATS else get_reader_for(path)(path, **options)


def _open_mmcif(path: str) -> mda.Universe:
    from openmm.app import PDBxFile

    with openany(path) as text:
        file = PDBxFile(text)
    models = [file.getPositions(True, model).value_in_unit(unit.angstrom) for model in range(file.getNumFrames())]
    if len({len(model) for model in models}) > 1:
        raise ValueError("its models have different numbers of atoms")
    vectors = file.topology.getPeriodicBoxVectors()
    cell = None if vectors is None else triclinic_box(*vectors.value_in_unit(unit.angstrom))
    universe = mda.Universe(file.topology, np.array(models, np.float32), format=MemoryReader, dimensions=cell)
    # MDAnalysis numbers the residues of an OpenMM Topology from 1, but selections mean the file's numbers.
    residues = list(file.topology.residues())
    universe.residues.resids = universe.residues.resnums = [int(residue.id) for residue in residues]
    universe.add_TopologyAttr("icodes", [residue.insertionCode.strip(" ?.") for residue in residues])
    universe.segments.segids = [chain.id for chain in file.topology.chains()]
    return universe


def column(atoms: mda.AtomGroup, name: str, default: object = "") -> NDArray[Any]:
    """An attribute of each atom, or the default if the file does not have that attribute."""
    values = getattr(atoms, name) if hasattr(atoms, name) else np.full(len(atoms), default)
    return np.asarray(values, type(default))


def later_locations(universe: mda.Universe) -> NDArray[np.bool_]:
    """Marks the atoms of every alternate location but the first of each residue."""
    labels = column(universe.atoms, "altLocs")
    later = np.zeros(len(labels), bool)
    marked = universe.atoms[labels != ""]
    first: dict[tuple[Any, ...], str] = {}
    places = zip(*(column(marked, name) for name in ("segids", "chainIDs", "resids", "icodes")), strict=True)
    for index, place in zip(marked.indices, places, strict=True):
        later[index] = first.setdefault(place, labels[index]) != labels[index]
    return later


def identify(atoms: mda.AtomGroup) -> Atoms:
    """The atoms' identities, as result files record them."""
    chains = column(atoms, "chainIDs")
    return Atoms(
        name=column(atoms, "names"),
        element=column(atoms, "elements"),
        residueIndex=atoms.resindices,
        residueName=column(atoms, "resnames"),
        residueId=np.char.add(column(atoms, "resids"), column(atoms, "icodes")),
        chainId=np.where(chains != "", chains, np.char.replace(column(atoms, "segids"), "SYSTEM", "")),
    )


def name_atom(universe: mda.Universe, index: int) -> str:
    """An atom as a message names it: "atom 4 (CA of MET 1)"."""
    name, residue, number = (column(universe.atoms[[index]], key)[0] for key in ("names", "resnames", "resids"))
    return f"atom {index} ({name} of {residue} {number})" if name and residue else f"atom {index}"
