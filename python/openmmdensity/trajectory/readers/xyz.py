"""XYZ files, plain and extended. NumPy parses the table of each frame.

MDAnalysis ignores the lattice, and chemfiles ignores which axes are periodic and columns in another order.
"""

import itertools
import math
import re
from collections.abc import Iterator

import numpy as np

from ..boxes import NO_BOX, vectors_of_cell
from ..elements import SYMBOLS, element_of_symbol
from ..residues import Strings
from ..structure import Columns, Structure
from .frames import OPEN_AXES, Frame, TextFrames, quote, take_rows
from .opening import open_text
from .pdb import read_ipi_units
from .units import count_per_nm

_ITEM = re.compile(r"""(\w+)\s*=\s*("[^"]*"|'[^']*'|\[\[.*?\]\s*\]|\[[^]]*\]|\{[^}]*\}|\S+)""")
_CP2K_TIME = re.compile(r"\s*i =\s*\d+, time =\s*([\d.]+)")  # In fs.
_LAMMPS_STEP = re.compile(r"\s*Atoms\. Timestep: (\d+)")
_IPI_CELL = re.compile(r"CELL\(abcABC\):" + r"\s+(\S+)" * 6)
_UNIT_KEYS = ("length_unit", "length_units", "unit", "units")
# Free text that may or may not be about the coordinates. Hartree/Bohr is not.
_OTHER_UNIT = re.compile(
    r"(?<![/*\w-])(bohrs?|(in|units?:) (nm|nanomet\w+|pm|(atomic|reduced|lj) units))\b", re.IGNORECASE
)


def _take(lines: Iterator[str]) -> list[str]:
    """The comment and the atoms of the next frame."""
    count = next((line for line in lines if line.strip()), None)
    if count is None:
        return []
    if not count.split()[0].isdigit():
        raise ValueError(f"{quote(count)} stands where a frame should start with its number of atoms")
    return [*take_rows(lines, 1), *take_rows(lines, int(count.split()[0]))]


def _read_items(comment: str) -> dict[str, list[str]]:
    """The keys of an extended comment in lower case, and the words of their values."""
    return {key.lower(): re.findall(r"[\w.+-]+", value) for key, value in _ITEM.findall(comment)}


def _find_columns(comment: str) -> dict[str, int]:
    """Where each property starts. They are listed as name, type and number of columns."""
    words = _read_items(comment).get("properties", ["species", "S", "1", "pos", "R", "3"])
    starts = itertools.accumulate(map(int, words[2::3]), initial=0)
    return dict(zip(map(str.lower, words[::3]), starts, strict=False))


class XyzFrames(TextFrames):
    """The frames of a file, in Å unless the first comment or the structure names another unit."""

    def __init__(self, path: str, structure: Structure) -> None:
        super().__init__(path)
        self.num_atoms = len(self.first) - 1
        comment = "".join(self.first[:1])
        self.has_steps = _LAMMPS_STEP.match(comment) is not None
        items = _read_items(comment)
        stated = [count_per_nm(word) for key in _UNIT_KEYS for word in items.get(key, [])]
        self.per_nm, self._cell_unit = read_ipi_units(comment)
        if known := [each for each in stated if not math.isnan(each)]:
            self.per_nm = known[0]
        elif "{" not in comment:
            is_reduced = {"lj", "reduced"} & {word.lower() for key in _UNIT_KEYS for word in items.get(key, [])}
            self.use_style("lj" if is_reduced or _OTHER_UNIT.search(comment) else structure.units)

    def take(self, lines: Iterator[str]) -> list[str]:
        return _take(lines)

    def read_clock(self, lines: list[str]) -> float:
        step = _LAMMPS_STEP.match(lines[0])
        return float(step[1]) if step else _read_time(lines[0])

    def parse(self, lines: list[str]) -> Frame:
        items, starts = _read_items(lines[0]), _find_columns(lines[0])
        columns = [_find_names(starts), *range(starts["pos"], starts["pos"] + 3)]
        table = np.loadtxt(lines[1:], [("name", "U8"), ("position", float, 3)], None, usecols=columns, ndmin=1)
        box = NO_BOX
        if "lattice" in items:
            if len(items["lattice"]) != 9:
                raise ValueError(f"the Lattice is not nine numbers in {quote(lines[0])}")
            if all(flag[0] in "Tt1" for flag in items.get("pbc", [])):
                box = np.array(items["lattice"], np.float64).reshape(3, 3)
            else:
                self.no_box = OPEN_AXES
        elif cell := _IPI_CELL.search(lines[0]):
            box = self._cell_unit * vectors_of_cell(np.array(cell.groups(), np.float64))
        return Frame(table["position"], box, _read_time(lines[0]), table["name"])


def _read_time(comment: str) -> float:
    time = _CP2K_TIME.match(comment)
    return float(time[1]) / 1000 if time else math.nan


def _find_names(starts: dict[str, int]) -> int:
    return starts.get("species", starts.get("z", 0))


def read_structure(path: str, /) -> Structure:
    """The atoms of the first frame, which are all one residue."""
    with open_text(path) as file:
        try:
            comment, *lines = _take(file) or [""]
        except EOFError:
            raise ValueError("it is cut short within its first frame") from None
    if not lines:
        raise ValueError("it has no atoms")
    starts = _find_columns(comment)
    rows = [line.split() for line in lines]
    for line in (line for line, row in zip(lines, rows, strict=True) if len(row) < max(starts["pos"] + 3, 4)):
        raise ValueError(f"{quote(line)} is not an atom's name and its three coordinates")
    if rows[0][0] == "1" and rows[0][1][0].isalpha():
        raise ValueError("it looks like Tinker's format, whose files must end in .txyz or .arc")
    names = np.array([row[_find_names(starts)] for row in rows])
    columns: Columns = {"names": names, "elements": _find_elements(names, "z" in starts)}
    for key in starts.keys() & {"mass", "masses"}:
        columns["masses"] = np.array([row[starts[key]] for row in rows], np.float64)
    together = np.zeros(len(names), np.intp)
    return Structure(columns | {"resids": together + 1}, together, together)


def _find_elements(names: Strings, are_numbers: bool) -> Strings:
    """The first column holds symbols, atomic numbers, LAMMPS's types 1, 2, 3..., or a force field's names."""
    kinds, kind_of = np.unique(names, return_inverse=True)
    if all(kind.isdigit() and 0 < int(kind) <= len(SYMBOLS) for kind in kinds):
        are_types = not are_numbers and max(map(int, kinds)) == len(kinds)
        symbols: Strings = np.array(["" if are_types else SYMBOLS[int(kind) - 1] for kind in kinds])[kind_of]
        return symbols
    is_backbone = set(kinds) == {"CA"} or set(kinds) >= {"N", "CA", "C"}
    are_symbols = all(element_of_symbol(kind) or kind == "X" for kind in kinds) and not is_backbone
    return names if are_symbols else np.full(len(names), "")
