"""The formats that MDAnalysis reads right, but for the orientation of boxes."""

import contextlib
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.inputs import Floats
from ..boxes import NO_BOX, vectors_of_cell
from ..structure import Structure
from .frames import CRYSTAL, Frame, FrameReader
from .opening import PlainFile, open_text, relaying_warnings

# An ITP file is not copied, since it includes its neighbors.
_AS_THEY_ARE = ("TPR", "TNG", "TRZ", "MMTF", "DMS", "COOR", "GSD", "ITP")
_UNITLESS = ("GSD", "XML")


def read_structure(path: str, kind: str) -> Structure:
    """The atoms of a file, whose format MDAnalysis calls `kind`."""
    import MDAnalysis as mda
    from MDAnalysis.topology.core import get_parser_for

    plain = PlainFile(path, is_text=kind not in _AS_THEY_ARE)
    with relaying_warnings(path), get_parser_for(plain.path, format=kind)(plain.path) as parser:
        topology = parser.parse()
        if not topology.n_atoms:
            raise ValueError("it has no atoms")
        if hasattr(topology, "models") and len(set(topology.models.values)) > 1:
            raise ValueError("it has several models, which MDAnalysis joins into one; use the entry's mmCIF file")
        universe = mda.Universe(topology, to_guess=())
        if kind == "ITP" and hasattr(universe.atoms, "elements"):
            universe.del_TopologyAttr("elements")  # They are guessed from the types, so that every opls_N is oxygen.
    return Structure.from_universe(universe, may_have_guessed=False, units="lj" if kind in _UNITLESS else "")


class ReaderFrames(FrameReader):
    """The frames of a file, whose format MDAnalysis calls `kind`."""

    def __init__(self, path: str, structure: Structure, kind: str) -> None:
        self._plain = PlainFile(path, is_text=kind not in _AS_THEY_ARE)
        self._kind, self._options = kind, {"n_atoms": len(structure)} if kind == "TRZ" else {}
        self.no_box = CRYSTAL if kind == "MMTF" else ""
        self._vectors = _VECTORS[kind](self._plain.path) if kind in _VECTORS else None
        self._only: Frame | None = None
        with relaying_warnings(path):
            self._reader: Any = self._open()
            self.num_atoms, self.count = self._reader.n_atoms, len(self._reader)
            self._only = self.read_frame(0) if self.count == 1 else None  # Opening again would parse the file again.
            try:
                self._reader[self.count - 1]
            except (OSError, EOFError, ValueError, IndexError, StopIteration):
                self.count, self.is_cut = self.count - 1, True
            if self.count > 0:  # Reading every time would be reading the file.
                self.clock = np.linspace(self.read_frame(0).time, self.read_frame(self.count - 1).time, self.count)

    def _open(self) -> Any:
        from MDAnalysis.coordinates.core import get_reader_for

        return get_reader_for(self._plain.path, format=self._kind)(self._plain.path, **self._options)

    def read_frame(self, frame: int) -> Frame:
        if self._only:
            return self._only
        if self._reader is None:
            self._reader = self._open()
        step = self._reader[frame]
        if not step.has_positions:
            raise ValueError("there are no positions")
        box = NO_BOX if step.dimensions is None or self.no_box else vectors_of_cell(step.dimensions)
        if self._vectors is not None:
            box = self._vectors[min(frame, len(self._vectors) - 1)] if self._vectors.size else NO_BOX
        return Frame(step.positions.copy(), box, step.data.get("time", math.nan))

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


# The boxes in Å of the formats that store vectors in any orientation: one for each frame, one for all, or none.
_VECTORS: dict[str, Callable[[str], Floats]] = {
    "CONFIG": lambda path: _dl_poly_vectors(path, ""),
    "HISTORY": lambda path: _dl_poly_vectors(path, "timestep"),
    "FHIAIMS": _aims_vectors,
    "DMS": _desmond_vectors,
}
