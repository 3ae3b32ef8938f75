"""LAMMPS's dumps and data files, whose tables NumPy parses.

MDAnalysis knows neither their units nor a general triclinic box, and chemfiles refuses gaps in the ids.
"""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.inputs import Floats
from ..boxes import NO_BOX
from ..residues import Integers
from ..structure import Columns, Structure
from .frames import OPEN_AXES, Frame, OneFrame, TextFrames, ends_within_row, find_shifts, quote, take_rows
from .opening import open_text
from .units import STYLES

_MOST_HEADING_LINES = 13  # With units and time.
_COORDINATES = ("{}", "{}s", "{}u", "{}su")  # Plain, scaled, unwrapped, and both.
_FLAGS = ["ix", "iy", "iz"]
_COLUMNS = {"type": ("types", str), "element": ("elements", str), "mass": ("masses", float), "q": ("charges", float)}
_ATOM_STYLES = {
    "atomic": "id type x y z",
    **dict.fromkeys(("molecular", "bond", "angle"), "id mol type x y z"),
    "charge": "id type q x y z",
    "full": "id mol type q x y z",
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
            return taken + take_rows(lines, int(_Snapshot(taken).get("NUMBER")))
        if len(taken) > _MOST_HEADING_LINES:
            raise ValueError("a frame lacks its line ITEM: ATOMS")
    if taken:
        raise EOFError
    return []


class _Table:
    """Rows of atoms with the `names` of their columns."""

    def __init__(self, names: list[str], rows: list[str]) -> None:
        self.names = names
        if "id" not in names:
            raise ValueError("it has no column id, and LAMMPS writes the atoms of each frame in another order")
        if not rows:
            raise ValueError("it has no atoms")
        kinds = {"id": np.int64, "mol": np.int64, "type": "U16", "element": "U4", "typelabel": "U16"}
        try:
            table = np.loadtxt(rows, [(f"{at}", kinds.get(name, float)) for at, name in enumerate(names)], ndmin=1)
        except ValueError as error:
            raise ValueError(
                f"its atoms do not have the columns {' '.join(names)}: {str(error).split(';')[0]}"
            ) from None
        self._table = table[np.argsort(table[f"{names.index('id')}"])]
        for twice in self["id"][1:][np.diff(self["id"]) == 0][:1]:
            raise ValueError(f"two atoms have the id {twice}")

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A column, in order of the ids."""
        return np.asarray(self._table[f"{self.names.index(name)}"])

    def find_vectors(self, form: str) -> Floats | None:
        """The three columns whose names are this with each axis, if there are such."""
        names = [form.format(axis) for axis in "xyz"]
        return np.column_stack([self[name] for name in names]) if set(names) <= set(self.names) else None

    def find_shifts(self, images: Floats | None, box: Floats, structure: Structure) -> Floats | None:
        """What makes the molecules whole."""
        return find_shifts(images, box, structure, self["mol"] if "mol" in self.names else None)

    def make_structure(self, style: str, masses: Floats | None = None, bonds: Any = ()) -> Structure:
        """The molecules are the residues."""
        ids = self["id"].copy()
        columns: Columns = {"ids": ids, "resids": self["mol"].copy() if "mol" in self.names else np.ones_like(ids)}
        columns |= {name: self[key].astype(kind) for key, (name, kind) in _COLUMNS.items() if key in self.names}
        columns |= {} if masses is None else {"masses": masses}
        if "elements" in columns and len(set(columns["elements"])) == 1 < len(set(columns.get("types", ""))):
            del columns["elements"]  # LAMMPS calls every atom C unless it is told the elements.
        if not style and "masses" in columns and columns["masses"].max() <= 1:
            style = "lj"
        for name in {"masses", "charges"} & columns.keys():
            columns[name] = columns[name] * (STYLES[style].mass if name == "masses" else STYLES[style].charge)
        return Structure(columns, np.unique(columns["resids"], return_inverse=True)[1], 0 * ids, lambda: bonds, style)


def _as_style(name: str) -> str:
    if name not in STYLES:
        raise ValueError(f"its units are '{name}', which is no style of LAMMPS")
    return name


class _Snapshot:
    """The items of one frame by their first words. Each is a list of its heading and its lines."""

    def __init__(self, lines: list[str]) -> None:
        self.items: dict[str, list[str]] = {}
        for at, line in enumerate(lines):
            if line.startswith("ITEM:"):
                self.items[line.split()[1]] = item = []
            item.append(line)
            if line.startswith("ITEM: ATOMS"):
                self._names, self._rows = line.split()[2:], lines[at + 1 :]
                break

    def get(self, name: str, default: str = "") -> str:
        """The value of an item of one line."""
        return "".join(self.items.get(name, [])[1:2]) or default

    def table(self) -> _Table:
        return _Table(self._names, self._rows)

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
    """The frames of a dump, with the atoms in order of their ids."""

    has_steps = True

    def __init__(self, path: str, structure: Structure) -> None:
        super().__init__(path)
        self._ids: Integers | None = None
        self._structure = structure
        if self.first:
            first = _Snapshot(self.first)
            self.num_atoms, style = int(first.get("NUMBER")), _as_style(first.get("UNITS", structure.units))
            self.use_style(style)
            self._ps = STYLES[style].time

    def take(self, lines: Iterator[str]) -> list[str]:
        return _take(lines)

    def read_clock(self, lines: list[str]) -> float:
        return float(_Snapshot(lines[: _MOST_HEADING_LINES + 1]).get("TIMESTEP", "nan"))

    def parse(self, lines: list[str]) -> Frame:
        snapshot = _Snapshot(lines)
        table, (box, origin) = snapshot.table(), snapshot.cell()
        self._ids = table["id"].copy() if self._ids is None else self._ids
        if len(table["id"]) == len(self._ids) and not np.array_equal(table["id"], self._ids):
            raise ValueError("the atoms have other ids than in the first; dump a group that does not change")
        found = {form: values for form in _COORDINATES if (values := table.find_vectors(form)) is not None}
        if not found:
            raise ValueError(f"there are no coordinates among the columns {' '.join(table.names)}")
        positions, *others = (values @ box + origin if "s" in form else values for form, values in found.items())
        forms, images = list(found), table.find_vectors("i{}")
        if "u" in forms[0]:
            images = None
        elif "u" in forms[-1]:
            images = np.rint((others[-1] - positions) @ np.linalg.inv(box))
        shifts = table.find_shifts(images, box, self._structure)
        if re.search(r"\b[fsm]{2}\b", snapshot.items["BOX"][0]):
            box, self.no_box = NO_BOX, OPEN_AXES
        kinds = next(
            (table[name].copy() for name in ("type", "element", "typelabel") if name in table.names), np.empty(0)
        )
        return Frame(positions, box, float(snapshot.get("TIME", "nan")) * self._ps, kinds, shifts=shifts)


def read_dump_structure(path: str) -> Structure:
    """The atoms of a dump's first frame."""
    with open_text(path) as file:
        try:
            snapshot = _Snapshot(_take(file) or ["ITEM: ATOMS id"])
        except EOFError:
            raise ValueError("it is cut short within its first frame") from None
    return snapshot.table().make_structure(_as_style(snapshot.get("UNITS")))


class _DataFile:
    """The numbers of the header by their keywords, the rows of each section, and the table of atoms."""

    def __init__(self, path: str) -> None:
        self.header: dict[str, list[str]] = {}
        self.sections: dict[str, list[str]] = {}
        style, rows = "", None
        with open_text(path) as file:
            units = re.search(r"\bunits *= *(\w+)", file.readline())
            for line in file:
                text, _, comment = line.partition("#")
                words = text.split()
                if words and all(word.isalpha() for word in words):
                    rows = self.sections[" ".join(words)] = []
                    style = "".join(comment.split()[:1]).partition("/")[0] if words == ["Atoms"] else style
                elif words and rows is not None:
                    rows.append(text)
                elif words:
                    keys = [word for word in words if word.isalpha()]
                    self.header[" ".join(keys)] = words[: -len(keys)]
        self.style = units[1] if units and units[1] in STYLES else ""
        if "Atoms" not in self.sections:
            raise ValueError("it has no section Atoms")
        rows = self._take("Atoms")
        self.table = _Table(self._name_columns(style, len(rows[0].split()) if rows else 5), rows)

    def _take(self, section: str) -> list[str]:
        rows, count = self.sections.get(section, []), int(self.header.get(section.lower(), ["0"])[0])
        if (found := len(rows) - ends_within_row(rows)) < count:
            raise ValueError(f"it is cut short after {found} of its {count} {section.lower()}")
        return rows

    def _name_columns(self, style: str, count: int) -> list[str]:
        if _OTHER_STYLES.fullmatch(style):
            raise ValueError(f"its atom style is {style}, not one of {', '.join(_ATOM_STYLES)}")
        if style not in _ATOM_STYLES:
            has_charges = any(re.match(r"\s*\S+\s+\S+\s+(-|0\s|\d*\.)", row) for row in self.sections["Atoms"])
            style = {5: "atomic", 7: "full"}.get(count - 3 * (count > 7), "charge" if has_charges else "molecular")
        names = _ATOM_STYLES[style].split()
        return names + _FLAGS * (count == len(names) + 3)

    def make_structure(self) -> Structure:
        """The atoms, with their masses and bonds."""
        labels = dict(row.split()[:2] for row in self.sections.get("Atom Type Labels", []))
        masses = {
            labels.get(kind, kind): float(mass) for kind, mass, *_ in map(str.split, self.sections.get("Masses", []))
        }
        weights = np.array([masses[labels.get(kind, kind)] for kind in self.table["type"].tolist()]) if masses else None
        index = {serial: at for at, serial in enumerate(self.table["id"].tolist())}
        bonds = [[index[int(word)] for word in row.split()[2:4]] for row in self._take("Bonds")]
        return self.table.make_structure(self.style, weights, bonds)

    def find_box(self) -> Floats:
        """The vectors, of a restricted or a general triclinic box."""
        if "avec" in self.header:
            return np.array([self.header[f"{axis}vec"] for axis in "abc"], np.float64)
        low, high = np.array([self.header.get(f"{axis}lo {axis}hi", [math.nan] * 2) for axis in "xyz"], np.float64).T
        xy, xz, yz = map(float, self.header.get("xy xz yz", ["0"] * 3))
        return np.asarray(np.diag(high - low) + np.array([[0, 0, 0], [xy, 0, 0], [xz, yz, 0]]))


def read_data_structure(path: str) -> Structure:
    """The atoms of a data file."""
    return _DataFile(path).make_structure()


def read_data_frame(path: str, structure: Structure) -> OneFrame:
    """The coordinates of a data file."""
    file = _DataFile(path)
    positions, box = file.table.find_vectors("{}"), file.find_box()
    assert positions is not None
    frames = OneFrame(
        Frame(positions, box, shifts=file.table.find_shifts(file.table.find_vectors("i{}"), box, structure))
    )
    frames.use_style(file.style or structure.units)
    return frames
