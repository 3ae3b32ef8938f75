"""MOL2 files. They are read here because MDAnalysis refuses those of cpptraj and RDKit, and mixes up molecules."""

import contextlib
import re
from collections.abc import Iterator

import numpy as np

from ..boxes import NO_BOX, vectors_of_cell
from ..structure import Columns, Structure
from .frames import CRYSTAL, Frame, TextFrames, ends_within_row, quote
from .opening import open_text

_MARK = "@<TRIPOS>"
# A force field's type, such as Amber's CA or GLYCAM's Ho, is no symbol.
_SYBYL_TYPE = re.compile(r"([A-Z][a-z]?(?=\.)|(?:[HFIK]|Cl|Br|Li|Na|Mg|Al|Si|Ca|Mn|Fe|Cu|Zn|Se|Mo|Sn)$)")
_DEFAULTS = ["1", "", "0"]  # The residue's number and name, and the charge, are optional.


def _take(lines: Iterator[str]) -> list[str]:
    """The lines after one heading MOLECULE, with the next one."""
    taken = []
    for line in lines:
        taken.append(line)
        if line.strip() == f"{_MARK}MOLECULE":
            break
    return taken if any(map(str.strip, taken)) else []


class _Molecule:
    """The rows of each section, as words."""

    def __init__(self, lines: list[str]) -> None:
        self.sections: dict[str, list[list[str]]] = {}
        rows = self.sections["MOLECULE"] = []
        for line in filter(str.strip, lines[1:]):  # The first is the molecule's name.
            if line.lstrip().startswith(_MARK):
                rows = self.sections.setdefault(line.strip().removeprefix(_MARK), [])
            elif not line.lstrip().startswith("#"):
                rows.append(line.split())
        self.atoms = self.sections.get("ATOM", [])
        counts = [int(word) for row in self.sections["MOLECULE"][:1] for word in row[:2]]
        is_short = not counts or len(self.atoms) < counts[0] or len(self.sections.get("BOND", [])) < sum(counts[1:])
        is_short |= bool(rows) and rows is self.atoms and (len(rows[-1]) < 6 or ends_within_row(lines[-len(rows) :]))
        if is_short and not lines[-1].lstrip().startswith(_MARK):
            raise EOFError
        if not self.atoms or counts[:1] != [len(self.atoms)]:
            raise ValueError(f"a molecule has {len(self.atoms) or 'no'} atoms, but announces {sum(counts[:1])}")
        for row in (row for row in self.atoms if len(row) < 6):
            raise ValueError(f"{quote(' '.join(row))} is not an atom's number, name, three coordinates and type")


class Mol2Frames(TextFrames):
    """The molecules of a file, in Å."""

    def __init__(self, path: str, _: Structure) -> None:
        super().__init__(path)
        self.num_atoms = len(_Molecule(self.first).atoms) if self.first else 0

    def skip_header(self, lines: Iterator[str]) -> None:
        _take(lines)

    def take(self, lines: Iterator[str]) -> list[str]:
        taken = _take(lines)
        if taken and _MARK not in taken[-1]:
            with contextlib.suppress(ValueError):  # It is reported when the frame is read.
                _Molecule(taken)
        return taken

    def parse(self, lines: list[str]) -> Frame:
        molecule, box = _Molecule(lines), NO_BOX
        for cell in molecule.sections.get("CRYSIN", [])[:1]:
            self.no_box = "" if cell[6:7] in ([], ["1"]) else CRYSTAL
            box = NO_BOX if self.no_box else vectors_of_cell(np.array(cell[:6], np.float32))
        kinds = np.array([f"{row[1]} {row[5].partition('.')[0]}" for row in molecule.atoms])
        return Frame(np.array([row[2:5] for row in molecule.atoms], np.float32), box, kinds=kinds)


def read_structure(path: str) -> Structure:
    """The atoms of the first molecule."""
    with open_text(path) as file:
        _, lines = _take(file), _take(file)
    if not lines:
        raise ValueError(f"it has no section {_MARK}MOLECULE")
    try:
        molecule = _Molecule(lines)
    except EOFError:
        raise ValueError("it is cut short within its first frame") from None
    rows = ((row + _DEFAULTS[len(row) - 6 :])[:9] for row in molecule.atoms)
    ids, names, _, _, _, types, numbers, resnames, charges = map(np.array, zip(*rows, strict=True))
    columns: Columns = {"ids": ids.astype(np.int64), "names": names, "types": types, "resnames": resnames}
    columns["elements"] = np.array([match[1] if (match := _SYBYL_TYPE.match(kind)) else "" for kind in types])
    if ["NO_CHARGES"] not in molecule.sections["MOLECULE"] or charges.astype(np.float64).any():
        columns["charges"] = charges.astype(np.float64)
    index = {serial: at for at, serial in enumerate(ids.tolist())}
    bonds = [(index[row[1]], index[row[2]]) for row in molecule.sections.get("BOND", [])]
    columns["resids"] = numbers.astype(np.int64)
    resindices = np.unique(columns["resids"], return_inverse=True)[1]  # Hydrogens may follow all the residues.
    return Structure(columns, resindices, 0 * resindices, lambda: bonds)
