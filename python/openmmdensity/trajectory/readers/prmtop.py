"""Amber's topologies. They are read here because MDAnalysis refuses CHARMM's, and OpenMM renames atoms."""

import math
import re

import numpy as np

from ..elements import SYMBOLS
from ..residues import Strings, changes
from ..structure import Columns, Structure
from .opening import open_text

_SECTION = re.compile(r"^%FLAG +(\w+).*\n((?:%(?!FLAG).*\n)*)((?:(?!%FLAG).*\n)*)", re.MULTILINE)
_WIDTH = re.compile(r"%FORMAT *\( *\d*\(?[A-Za-z](\d+)")
_ATOMS, _BONDS_WITH_HYDROGEN, _RESIDUES, _OTHER_BONDS, _KIND_OF_BOX = 0, 2, 11, 12, 27  # Places among the POINTERS.
_ANGLES = (90, math.degrees(math.acos(-1 / 3)))  # Of a rectangular box and a truncated octahedron.
_CHARGE_UNIT = 18.2223


def read_structure(path: str) -> Structure:
    """The atoms and bonds of a prmtop file, and the angles of its box."""
    with open_text(path) as file:
        text = file.read() + "\n"
    if re.search(r"^\s*(#include|\[ *(defaults|moleculetype|system) *\])", text[:100_000], re.MULTILINE):
        raise ValueError("it is a GROMACS topology, not Amber's; give the run's .tpr or .gro file")
    sections = {match[1]: (match[2], match[3]) for match in _SECTION.finditer(text)}
    if not sections:
        raise ValueError("it has no section %FLAG; if it is older than Amber 7, write it again with cpptraj")

    def read(name: str, count: int | None = None) -> Strings:
        heading, body = sections.get(name, ("", ""))
        width = int(match[1]) if (match := _WIDTH.search(heading)) else 80
        lines = map(str.rstrip, body.splitlines())
        fields = [line[at : at + width].strip() for line in lines for at in range(0, len(line), width)]
        if (len(fields) != count) if count is not None else not fields:
            raise ValueError(f"its section {name} has {len(fields)} entries, not {count or 'enough'}")
        return np.array(fields, str)

    pointers = read("POINTERS").astype(np.intp).tolist()
    count, num_residues = pointers[_ATOMS], pointers[_RESIDUES]
    resindices = read("RESIDUE_POINTER", num_residues).astype(np.intp).searchsorted(np.arange(count) + 1, "right") - 1
    columns: Columns = {"names": read("ATOM_NAME", count), "resnames": read("RESIDUE_LABEL", num_residues)[resindices]}
    columns |= {"resids": resindices + 1, "masses": read("MASS", count).astype(np.float64)}
    columns["charges"] = read("CHARGE", count).astype(np.float64) / _CHARGE_UNIT

    def has(name: str) -> bool:
        return bool(sections.get(name, ("", ""))[1].strip())

    if has("AMBER_ATOM_TYPE"):
        columns["types"] = read("AMBER_ATOM_TYPE", count)
    if has("ATOMIC_NUMBER"):
        columns["elements"] = np.array(["", *SYMBOLS, ""])[read("ATOMIC_NUMBER", count).astype(np.intp).clip(0, 104)]
    if has("RESIDUE_CHAINID") and len(chains := read("RESIDUE_CHAINID")) == num_residues:
        columns["segids"] = columns["chainIDs"] = chains[resindices]
    # Each bond is its atoms' places in an array of coordinates, and its type.
    with_hydrogen = read("BONDS_INC_HYDROGEN", 3 * pointers[_BONDS_WITH_HYDROGEN])
    others = read("BONDS_WITHOUT_HYDROGEN", 3 * (pointers[_OTHER_BONDS] or pointers[3]))
    bonds = np.append(with_hydrogen, others).astype(np.intp).reshape(-1, 3)[:, :2] // 3
    structure = Structure(
        columns, resindices, changes(columns.get("segids", resindices * 0)).cumsum() - 1, lambda: bonds
    )
    if pointers[_KIND_OF_BOX] in (1, 2) and has("BOX_DIMENSIONS"):  # Only one angle is stored.
        for angle in (angle for angle in _ANGLES if abs(float(read("BOX_DIMENSIONS")[0]) - angle) < 0.01):
            structure.angles = np.full(3, angle, np.float64)
    return structure
