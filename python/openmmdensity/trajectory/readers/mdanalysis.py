"""The formats that MDAnalysis reads right, but for the orientation of boxes."""

import contextlib
import itertools
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.inputs import Floats
from ..boxes import NO_BOX, box_of_cell
from ..residues import changes
from ..structure import Structure
from .frames import CRYSTAL, Block, Frame, FrameReader, stack
from .opening import PlainFile, open_text, relaying_warnings

# An ITP file is not copied, since it includes its neighbors.
_AS_THEY_ARE = ("TPR", "TNG", "TRZ", "H5MD", "MMTF", "DMS", "COOR", "GSD", "ITP")
_PSF_CODE = re.compile(r"\s*\d+\s+\S+\s+-?\d+([A-Za-z])\s")  # After the serial, the segment and the number.
_UNCOUNTED = ("TRZ", "DATA")  # Their readers must be told the number of atoms.


def read_structure(path: str, kind: str, **options: str) -> Structure:
    """The atoms of a file, whose format MDAnalysis calls `kind`."""
    import MDAnalysis as mda
    from MDAnalysis.topology.core import get_parser_for

    plain = PlainFile(path, is_text=kind not in _AS_THEY_ARE)
    with relaying_warnings(path), get_parser_for(plain.path, format=kind)(plain.path) as parser:
        topology = parser.parse(**options)
        if not topology.n_atoms:
            raise ValueError("it has no atoms")
        if hasattr(topology, "models") and len(set(topology.models.values)) > 1:
            raise ValueError("it has several models, which MDAnalysis joins into one; use the entry's mmCIF file")
        universe = mda.Universe(topology, to_guess=())
    return Structure.from_universe(universe, may_have_guessed=False)


def read_psf_structure(path: str) -> Structure:
    """The atoms of a PSF file, with the insertion codes without which MDAnalysis joins residues 52 and 52A."""
    structure = read_structure(path, "PSF")
    with open_text(path) as file:
        _, *lines = itertools.islice(itertools.dropwhile(lambda line: "!NATOM" not in line, file), len(structure) + 1)
    codes = np.array([match[1] if (match := _PSF_CODE.match(line)) else "" for line in lines])
    if (codes == "").all():
        return structure
    resindices = changes(structure.resindices, codes).cumsum() - 1
    return Structure(structure.columns | {"icodes": codes}, resindices, structure.segindices, lambda: structure.bonds)


class ReaderFrames(FrameReader):
    """The frames of a file, whose format MDAnalysis calls `kind`."""

    def __init__(self, path: str, structure: Structure, kind: str, **options: Any) -> None:
        self._plain = PlainFile(path, is_text=kind not in _AS_THEY_ARE)
        self._kind = kind
        self._options = options | ({"n_atoms": len(structure)} if kind in _UNCOUNTED else {})
        self.no_box = CRYSTAL if kind == "MMTF" else ""
        with relaying_warnings(path):
            self._reader: Any = self._open()
            self.num_atoms, self.count = self._reader.n_atoms, len(self._reader)
            self._only = self._read_one(0) if self.count == 1 else None  # Opening again would parse the file again.
            try:
                self._reader[self.count - 1]
            except (OSError, EOFError, ValueError, IndexError, StopIteration):
                self.count, self.is_cut = self.count - 1, True
        self._vectors = _VECTORS[kind](self._plain.path) / 10 if kind in _VECTORS else None

    def _open(self) -> Any:
        from MDAnalysis.coordinates.core import get_reader_for

        return get_reader_for(self._plain.path, format=self._kind)(self._plain.path, **self._options)

    def read(self, frames: range) -> Block:
        block = stack([self._only or self._read_one(frame) for frame in frames])
        if self._vectors is not None:
            block.boxes[:] = self._vectors[np.minimum(frames, len(self._vectors) - 1)] if self._vectors.size else NO_BOX
        return block

    def _read_one(self, frame: int) -> Frame:
        if self._reader is None:
            self._reader = self._open()
        step = self._reader[frame]
        if not step.has_positions:
            raise ValueError(f"frame {frame} has no positions")
        box = NO_BOX if step.dimensions is None or self.no_box else box_of_cell(step.dimensions)
        return step.positions.copy(), box, step.data.get("time", math.nan)

    def close(self) -> None:
        if self._reader is not None:
            self._reader.close()
            self._reader = None


def _dl_poly_vectors(path: str, heading: str) -> Floats:
    """The three lines after each heading. Other kinds of boundary than 1 to 3 are no parallelepipeds."""
    with open_text(path) as file:
        file.readline()
        if int(file.readline().split()[1]) not in (1, 2, 3):
            return np.empty((0, 3, 3))
        if not heading:
            return np.loadtxt(itertools.islice(file, 3))[None]
        blocks = (list(itertools.islice(file, 3)) for line in file if line.startswith(heading))
        return np.array([np.loadtxt(rows) for rows in blocks if len(rows) == 3 and len(rows[2].split()) == 3])


def _aims_vectors(path: str) -> Floats:
    with open_text(path) as file:
        rows = [line.split()[1:4] for line in file if line.lstrip().startswith("lattice_vector")]
    return np.array(rows, np.float64).reshape(-1, 3, 3)


def _desmond_vectors(path: str) -> Floats:
    import sqlite3

    with contextlib.closing(sqlite3.connect(path)) as database:
        return np.array([database.execute("SELECT x, y, z FROM global_cell").fetchall()], np.float64)


def _h5md_vectors(path: str) -> Floats:
    import h5py

    with h5py.File(path, "r") as file:
        box = next(iter(file["particles"].values()))["box"]
        if "edges" not in box or any(kind not in ("periodic", b"periodic") for kind in box.attrs.get("boundary", [])):
            return np.empty((0, 3, 3))
        is_constant = isinstance(box["edges"], h5py.Dataset)
        stored = box["edges"] if is_constant else box["edges/value"]
        edges = np.array(stored[()][None] if is_constant else stored, np.float64)
        unit = np.array(stored.attrs.get("unit", "Angstrom"), str).item()
    angstroms = {"nm": 10, "Angstrom": 1, "angstrom": 1, "A": 1, "fm": 1e-5}[unit]
    return np.asarray(angstroms * (edges if edges.ndim == 3 else edges[:, :, None] * np.eye(3)))


# The boxes in Å of the formats that store vectors in any orientation: one for each frame, one for all, or none.
_VECTORS: dict[str, Callable[[str], Floats]] = {
    "CONFIG": lambda path: _dl_poly_vectors(path, ""),
    "HISTORY": lambda path: _dl_poly_vectors(path, "timestep"),
    "FHIAIMS": _aims_vectors,
    "DMS": _desmond_vectors,
    "H5MD": _h5md_vectors,
}
