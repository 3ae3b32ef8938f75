"""PDB and PDBQT files.

They are read here because each library loses something that simulations write: gemmi reorders atoms and cuts
four-letter residue names, and gemmi and MDAnalysis both misread OpenMM's hexadecimal numbers.
"""

import collections
import contextlib
import itertools
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.inputs import Floats
from ..boxes import NO_BOX, angles_of, vectors_of_cell
from ..residues import Mask, Strings, decode_numbers
from ..structure import Columns, Structure
from .frames import CRYSTAL, Frame, TextFrames, fixed_numbers, quote
from .opening import open_text
from .units import count_per_nm

_ATOM = ("ATOM", "HETATM")
_ENDS = ("END", "ENDMDL", "MODEL")
_ENDS_WITH_CELL = ("END", "CRYST1", "MODEL")  # Where each cell follows its model.
_TEXT_COLUMNS = {"names": (12, 16), "altLocs": (16, 17), "resnames": (17, 21), "chainIDs": (21, 22)}
_END_OF_COORDINATES = 54
_END_OF_NUMBERS = 66  # The last column of the B-factor.
_CRYSTAL = re.compile(r"CRYST1.{49}(?!P ?1 *\d* *$)[A-Z]|EXPDTA.*(DIFFRACTION|CRYSTAL)")
# A record that starts within the line of another, as when files without a last line end are joined.
_JOINED = re.compile(
    r"([^\w\s#!;].*?|END|ENDMDL|(TER|CONECT|MASTER|ATOM|HETATM).*?) *(ATOM +\d+ |HETATM *\d+ |REMARK |CRYST1 |MODEL\s)"
)
_LONGEST_RECORD = 100
_IPI_UNITS = re.compile(r"(positions|x_centroid|cell)\{(\w+)\}")
#: How GROMACS gives a frame's time in a title.
TIME_IN_TITLE = re.compile(r"\bt= *(-?\d+\.?\d*(?:e[-+]?\d+)?)")


#: Says whether an atom's record at the very end of a file is incomplete, given the record before it.
IsCut = Callable[[str, str], bool]


def _is_cut(record: str, before: str) -> bool:
    return len(record) < max(min(len(before.rstrip()), _END_OF_NUMBERS), _END_OF_COORDINATES)


def take_model(lines: Iterator[str], is_cut: IsCut, ends: tuple[str, ...] = _ENDS) -> list[str]:
    """The lines up to one of the `ends` that follows some atoms, or none if no atoms are left."""
    taken: list[str] = []
    last_atom = ""
    for line in lines:
        taken.append(line := line.replace("\xa0", " ").lstrip(" \t\ufeff"))
        is_atom = line.startswith(_ATOM)
        if (not is_atom or len(line) > _LONGEST_RECORD) and _JOINED.match(line):
            raise ValueError(
                f"{quote(line)} has a record that does not start its line; were files without a last line end joined?"
            )
        if is_atom:
            if line[-1] != "\n" and is_cut(line, last_atom):
                raise EOFError
            last_atom = line
        elif last_atom and line[:6].rstrip() in ends:
            return taken
    if not last_atom and any(line.startswith(("MODEL", "CRYST1")) for line in taken):
        raise EOFError
    return taken if last_atom else []


def atom_lines(lines: list[str]) -> list[str]:
    """The ATOM and HETATM records."""
    return [line for line in lines if line.startswith(_ATOM)]


def _find_box(lines: list[str]) -> Floats | None:
    """The vectors of the first cell, in the file's unit."""
    for line in lines:
        if line.startswith("CRYST1"):
            numbers = re.findall(r"-?\d+\.?\d*", line[6:])[:6]
            return vectors_of_cell(np.array(numbers, np.float32)) if len(numbers) == 6 else NO_BOX
    return None


def _is_crystal(lines: list[str]) -> bool:
    """Whether the cell is a crystal's. It is then no box, since the file lacks the cell's other molecules."""
    return any(_CRYSTAL.match(line) for line in lines if line.startswith(("CRYST1", "EXPDTA")))


class PdbFrames(TextFrames):
    """The models of a file. One without a cell has that of the first."""

    def __init__(self, path: str, _: Structure, is_cut: IsCut = _is_cut) -> None:
        self._is_record_cut = is_cut
        self.num_atoms = 0
        with open_text(path) as file, contextlib.suppress(EOFError):
            self._ends: tuple[str, ...] = _ENDS
            first = take_model(file, is_cut)
            if _find_box(first) is None and file.readline().startswith("CRYST1") and first[-1].startswith("ENDMDL"):
                self._ends = _ENDS_WITH_CELL
        super().__init__(path)
        self.no_box = CRYSTAL if _is_crystal(self.first) else ""
        box = _find_box(self.first)
        self._first_box = NO_BOX if box is None else box
        self.per_nm, self._cell_unit = read_ipi_units(_title(self.first))

    def take(self, lines: Iterator[str]) -> list[str]:
        taken = take_model(lines, self._is_record_cut, self._ends)
        if taken and self.num_atoms and not self.shares_box:
            self.shares_box = _find_box(taken) is None
        self.num_atoms = self.num_atoms or len(atom_lines(taken))
        if taken and not taken[-1].startswith(self._ends) and len(atom_lines(taken)) < self.num_atoms:
            raise EOFError
        return taken

    def read_clock(self, lines: list[str]) -> float:
        time = TIME_IN_TITLE.search(_title(lines))
        return float(time[1]) if time else math.nan

    def parse(self, lines: list[str]) -> Frame:
        box = NO_BOX if self.no_box else _find_box(lines)
        positions, kinds, places = self.parse_atoms(atom_lines(lines))
        box = self._cell_unit * (self._first_box if box is None else box)
        return Frame(positions, box, self.read_clock(lines), kinds, places)

    def parse_atoms(self, atoms: list[str]) -> tuple[NDArray[np.float32], Strings, Strings]:
        """The coordinates, kinds and places of these records."""
        kinds, places = [f"{line[12:16]} {line[17:21]}" for line in atoms], [line[21:27] for line in atoms]
        return fixed_numbers(atoms, _END_OF_COORDINATES - 24, 8, 3), np.array(kinds), np.array(places)


def _title(lines: list[str]) -> str:
    heading = itertools.takewhile(lambda line: not line.startswith(_ATOM), lines)
    return "".join(line for line in heading if line.startswith("TITLE"))


def read_ipi_units(title: str) -> tuple[float, float]:
    """How many units of the positions make a nm, and how many make a unit of the cell. Both are Å unless named."""
    named = {key == "cell": count_per_nm(unit) for key, unit in _IPI_UNITS.findall(title)}
    return named.get(False, 10.0), named.get(False, 10.0) / named.get(True, 10.0)


class FirstModel:
    """The records that describe a file's atoms."""

    def __init__(self, path: str, is_cut: IsCut = _is_cut) -> None:
        with open_text(path) as file:
            try:
                self._lines = take_model(file, is_cut)
            except EOFError:
                raise ValueError("it is cut short within its first frame") from None
            self._links = [line for line in self._lines if line.startswith("CONECT")]
            try:
                for line in file:
                    if line.startswith("CONECT"):
                        self._links.append(line)
            except EOFError:
                pass  # Those who read the frames report it.
        self.atoms = atom_lines(self._lines)
        if not self.atoms:
            raise ValueError("it has no atoms")

    def text(self, start: int, end: int) -> Strings:
        """These columns of each atom's record."""
        return np.array([line[start:end].strip() for line in self.atoms])

    def numbers(self, start: int, end: int, default: float) -> Floats:
        """These columns of each atom's record, which only selections use."""
        kinds, kind_of = np.unique(self.text(start, end), return_inverse=True)
        return np.array([float(kind) if re.fullmatch(r"[-+]?\d*\.?\d+", kind) else default for kind in kinds])[kind_of]

    def make_structure(self, columns: Columns, serials: Strings, numbers: Strings) -> Structure:
        """The Structure of these atoms. `serials` and `numbers` are those of atoms and residues, as text."""
        from_openmm = any("OPENMM" in line for line in self._lines[:10])
        columns["record_types"] = np.array(["ATOM" if line[0] == "A" else "HETATM" for line in self.atoms])
        if np.char.isdigit(serials).all():
            columns["ids"] = serials.astype(np.int64)
        else:
            columns["ids"] = np.array(decode_numbers(serials.tolist(), [False] * len(serials), 5, from_openmm))
        structure = Structure.from_records(
            columns, numbers, 4, breaks=self._find_breaks(), bonds=self._list_bonds(serials), from_openmm=from_openmm
        )
        box = None if _is_crystal(self._lines) else _find_box(self._lines)
        structure.angles = None if box is None else angles_of(box / 10)
        return structure

    def _find_breaks(self) -> Mask:
        is_end = np.array([line[0] == "T" for line in self._lines if line.startswith((*_ATOM, "TER"))])
        return np.asarray(np.append(False, is_end[:-1])[~is_end])

    def _list_bonds(self, serials: Strings) -> list[tuple[int, int]]:
        """CONECT spells a serial number as its atom's record does, so it need not be decoded.

        A bond to a number that no atom has, or several have, is left to the guess from the geometry.
        """
        if not self._links:
            return []
        counts = collections.Counter(serials.tolist())
        index = {serial: at for at, serial in enumerate(serials.tolist()) if counts[serial] == 1}
        pairs: list[tuple[str, str]] = []
        for line in self._links:
            first, *others = (line[start : start + 5].strip() for start in range(6, 31, 5))
            pairs += [(first, other) for other in others if other not in ("", "0")]
        return [(index[first], index[other]) for first, other in pairs if first in index and other in index]


def _read(model: FirstModel, more: dict[str, Any]) -> Structure:
    columns = {name: model.text(*span) for name, span in _TEXT_COLUMNS.items()} | more
    columns |= {"occupancies": model.numbers(54, 60, 0), "tempfactors": model.numbers(60, 66, 1)}
    # A number of five digits takes the place of the insertion code, and one of six that of the blanks after ATOM.
    codes = model.text(26, 27)
    spills = np.char.isdigit(codes)
    columns["icodes"] = np.where(spills, "", codes)
    numbers = np.where(spills, model.text(22, 27), model.text(22, 26)) if spills.any() else model.text(22, 26)
    serials = np.array([line[4 if line[0] == "A" else 6 : 11].strip() for line in model.atoms])
    return model.make_structure(columns, serials, numbers)


def read_structure(path: str) -> Structure:
    """The atoms of a PDB file's first model."""
    model = FirstModel(path)
    more: dict[str, Any] = {"segids": model.text(72, 76), "elements": model.text(76, 78)}
    kinds, kind_of = np.unique(model.text(78, 80), return_inverse=True)
    charges = [int(kind[::-1]) if re.fullmatch(r"\d[-+]", kind) else 0 for kind in kinds]
    if any(charges):
        more["formalcharges"] = np.array(charges)[kind_of]
    if (
        not all(re.fullmatch("[A-Za-z]*", kind) for kind in set(more["elements"].tolist()))
        or not "".join(more["segids"]).isascii()
    ):
        more = {}  # Old files number their lines in these columns.
    return _read(model, more)


def read_autodock_structure(path: str) -> Structure:
    """The atoms of a PDBQT file's first model. In AutoDock's types, A is aromatic carbon, and NA is nitrogen."""
    model = FirstModel(path)
    types = model.text(77, 79)
    elements = np.where(np.isin(types, ["HD", "HS", "NA", "NS", "OA", "OS", "SA"]), types.astype("U1"), types)
    elements[types == "A"] = "C"
    return _read(model, {"types": types, "elements": elements, "charges": fixed_numbers(model.atoms, 70, 6, 1)[:, 0]})
