"""LAMMPS's data files, through MDAnalysis, and its dumps, whose tables NumPy parses.

MDAnalysis knows neither a dump's units and times nor a general triclinic box, and chemfiles refuses gaps in the ids.
"""

import math
import os
import re
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.inputs import Floats
from ..boxes import NO_BOX
from ..structure import Columns, Structure
from . import mdanalysis
from .frames import OPEN_AXES, Frame, FrameReader, TextFrames, quote, take_rows
from .opening import open_text

# For each style of units: how many of its lengths make a nm, and its time in ps.
_UNITS = {
    "real": (10, 1e-3),
    "metal": (10, 1),
    "electron": (18.8972612, 1e-3),
    "nano": (1, 1e3),
    "micro": (1e-3, 1e6),
    "cgs": (1e-7, 1e12),
    "si": (1e-9, 1e12),
}
_MOST_HEADING_LINES = 13  # With units and time.
_COORDINATES = ("{}", "{}s", "{}u", "{}su")  # Plain, scaled, unwrapped, and both.
_COLUMNS = {"type": ("types", str), "element": ("elements", str), "mass": ("masses", float), "q": ("charges", float)}
_ATOM_STYLES = {
    "atomic": "id type x y z",
    "charge": "id type charge x y z",
    "full": "id resid type charge x y z",
    **dict.fromkeys(("molecular", "bond", "angle"), "id resid type x y z"),
}
_OTHER_STYLES = re.compile(
    r"amoeba|body|bpm|dielectric|dipole|.?dpd|electron|ellipsoid|hybrid|line|peri|sph.*|spin|template|tri"
)


def _take(lines: Iterator[str]) -> list[str]:
    """The lines of the next frame: its items, of which ATOMS is the last."""
    taken: list[str] = []
    for line in lines:
        if not taken and line.strip() and not line.startswith("ITEM:") and line.endswith("\n"):
            raise ValueError(f"{quote(line)} stands where a frame should start with ITEM:")
        if line.strip():
            taken.append(" ".join(line.split()))
        if taken and taken[-1].startswith("ITEM: ATOMS"):
            return taken + take_rows(lines, int(_Snapshot(taken).items["NUMBER"][1]))
        if len(taken) > _MOST_HEADING_LINES:
            raise ValueError("a frame lacks its line ITEM: ATOMS")
    if taken:
        raise EOFError
    return []


class _Snapshot:
    """The items of one frame by their first words. Each is a list of its heading and its lines."""

    def __init__(self, lines: list[str]) -> None:
        self.items: dict[str, list[str]] = {}
        for at, line in enumerate(lines):
            if line.startswith("ITEM:"):
                self.items[line.split()[1]] = item = []
            item.append(line)
            if line.startswith("ITEM: ATOMS"):
                self.names, self._rows = line.split()[2:], lines[at + 1 :]
                break

    def table(self, names: list[str], kind: type = float) -> NDArray[Any]:
        """These columns, in the file's order of atoms."""
        return np.loadtxt(self._rows, kind, comments=None, usecols=[self.names.index(name) for name in names], ndmin=2)

    def require_ids(self) -> None:
        if "id" not in self.names:
            raise ValueError("it has no column id, and LAMMPS writes the atoms of each frame in another order")
        if not self._rows:
            raise ValueError("it has no atoms")

    def cell(self) -> tuple[Floats, Floats]:
        """The vectors and the origin of the box."""
        heading, *lines = self.items["BOX"]
        numbers = np.loadtxt(lines, ndmin=2)
        if "abc" in heading:
            return numbers[:, :3], numbers[:, 3]
        # The bounds are those of a rectangular box around the tilted one.
        xy, xz, yz = numbers[:, 2] if numbers.shape[1] > 2 else (0, 0, 0)
        low = numbers[:, 0] - [min(0, xy, xz, xy + xz), min(0, yz), 0]
        high = numbers[:, 1] - [max(0, xy, xz, xy + xz), max(0, yz), 0]
        return np.diag(high - low) + np.array([[0, 0, 0], [xy, 0, 0], [xz, yz, 0]]), low


class DumpFrames(TextFrames):
    """The frames of a dump, with the atoms in order of their ids. Lengths are in Å unless it names its units."""

    def __init__(self, path: str, _: Structure) -> None:
        super().__init__(path)
        self._ids: Floats | None = None
        if not self.first:
            return
        items = _Snapshot(self.first).items
        self.num_atoms = int(items["NUMBER"][1])
        style = items["UNITS"][1].strip() if "UNITS" in items else ""
        self.per_nm, self._ps = _UNITS.get(style, (10, math.nan))
        if style == "lj":
            warnings.warn(f"{os.path.basename(path)} is in reduced units; its lengths are taken as Å", stacklevel=2)

    def take(self, lines: Iterator[str]) -> list[str]:
        return _take(lines)

    def parse(self, lines: list[str]) -> Frame:
        snapshot = _Snapshot(lines)
        snapshot.require_ids()
        choices = ([form.format(axis) for axis in "xyz"] for form in _COORDINATES)
        names = next((names for names in choices if set(names) <= set(snapshot.names)), None)
        if names is None:
            raise ValueError(f"there are no coordinates among the columns {' '.join(snapshot.names)}")
        table = snapshot.table(["id", *names])
        table = table[np.argsort(table[:, 0])]
        self._ids = table[:, 0].copy() if self._ids is None else self._ids
        if len(table) == len(self._ids) and not np.array_equal(table[:, 0], self._ids):
            raise ValueError("the atoms have other ids than in the first; dump a group that does not change")
        vectors, origin = snapshot.cell()
        positions = table[:, 1:] @ vectors + origin if "s" in names[0] else table[:, 1:]
        box = vectors / self.per_nm
        if re.search(r"\b[fsm]{2}\b", snapshot.items["BOX"][0]):
            box, self.no_box = NO_BOX, OPEN_AXES
        return positions, box, float(snapshot.items["TIME"][1]) * self._ps if "TIME" in snapshot.items else math.nan


def read_dump_structure(path: str) -> Structure:
    """The atoms of a dump's first frame. Its molecules are the residues."""
    with open_text(path) as file:
        try:
            snapshot = _Snapshot(_take(file) or ["ITEM: ATOMS id"])
        except EOFError:
            raise ValueError("it is cut short within its first frame") from None
    snapshot.require_ids()
    ids = snapshot.table(["id"], int)[:, 0]
    order = np.argsort(ids)
    columns: Columns = {"ids": ids[order], "resids": np.ones(len(ids), int)}
    for key, (name, kind) in (_COLUMNS | {"mol": ("resids", int)}).items():
        if key in snapshot.names:
            columns[name] = snapshot.table([key], kind)[order, 0]
    if "elements" in columns and len(set(columns["elements"])) == 1 < len(set(columns.get("types", ""))):
        del columns["elements"]  # LAMMPS calls every atom C unless it is told the elements.
    resindices = np.unique(columns["resids"], return_inverse=True)[1]
    return Structure(columns, resindices, np.zeros(len(ids), np.intp))


class _DataHeader:
    """What MDAnalysis overlooks in a data file: the number of atoms, and the style that gives their columns."""

    def __init__(self, path: str) -> None:
        self.count = 0
        with open_text(path) as file:
            file.readline()
            for line in file:
                words, _, comment = (part.split() for part in line.partition("#"))
                if words[1:] == ["atoms"]:
                    self.count = int(words[0])
                elif words[3:] == ["avec"]:
                    raise ValueError("its box is general triclinic; write it without triclinic/general")
                elif words == ["Atoms"]:
                    break
            else:
                raise ValueError("it has no section Atoms")
            columns = len(next((row for row in file if row.strip()), "").partition("#")[0].split())
        style = comment[0].partition("/")[0] if comment else ""
        if _OTHER_STYLES.fullmatch(style):
            raise ValueError(f"its atom style is {style}, not one of {', '.join(_ATOM_STYLES)}")
        if style not in _ATOM_STYLES:  # Three image flags may follow the coordinates.
            style = "atomic" if columns in (5, 8) else "full" if columns in (7, 10) else "molecular"
        self.columns = _ATOM_STYLES[style]


def read_data_structure(path: str) -> Structure:
    """The atoms of a data file."""
    header = _DataHeader(path)
    structure = mdanalysis.read_structure(path, "DATA", atom_style=header.columns)
    if len(structure) < header.count:
        raise ValueError(f"it is cut short after {len(structure)} of its {header.count} atoms")
    return structure


def open_data_frames(path: str, structure: Structure) -> FrameReader:
    """The coordinates of a data file."""
    return mdanalysis.ReaderFrames(path, structure, "DATA", atom_style=_DataHeader(path).columns)
