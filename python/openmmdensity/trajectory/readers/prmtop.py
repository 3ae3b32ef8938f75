"""Amber's topologies. They are read here because MDAnalysis refuses CHARMM's, and OpenMM renames atoms."""

import math
import re

import numpy as np

from ...core.inputs import Floats
from ..elements import SYMBOLS
from ..residues import Integers, Strings, changes
from ..structure import Columns, Structure
from .opening import open_text

_SECTION = re.compile(r"^%FLAG +(\w+).*\n((?:%(?!FLAG).*\n)*)((?:(?!%FLAG).*\n)*)", re.MULTILINE)
_WIDTH = re.compile(r"%FORMAT *\( *\d*\(?[A-Za-z](\d+)")
_ATOMS, _BONDS_WITH_HYDROGEN, _RESIDUES, _OTHER_BONDS, _KIND_OF_BOX = 0, 2, 11, 12, 27  # Places among the POINTERS.
_ANGLES = (90, math.degrees(math.acos(-1 / 3)))  # Of a rectangular box and a truncated octahedron.
_TYPES = 1
_CHARGE_UNIT, _KJ_PER_KCAL = 18.2223, 4.184
#: The power of 1/r that each section has the factors of, its sign, and that of the indices that point into it.
_PAIR_TERMS = {
    "LENNARD_JONES_ACOEF": (12, 1, 1),
    "LENNARD_JONES_BCOEF": (6, -1, 1),
    "LENNARD_JONES_CCOEF": (4, -1, 1),
    "HBOND_ACOEF": (12, 1, -1),
    "HBOND_BCOEF": (10, -1, -1),
}


class _Sections:
    """The sections of a file, by their flags."""

    def __init__(self, path: str) -> None:
        with open_text(path) as file:
            text = file.read() + "\n"
        if re.search(r"^\s*(#include|\[ *(defaults|moleculetype|system) *\])", text[:100_000], re.MULTILINE):
            raise ValueError("it is a GROMACS topology, not Amber's; give the run's .tpr or .gro file")
        self._sections = {match[1]: (match[2], match[3]) for match in _SECTION.finditer(text)}
        if not self._sections:
            raise ValueError("it has no section %FLAG; if it is older than Amber 7, write it again with cpptraj")

    def read(self, name: str, count: int | None = None) -> Strings:
        heading, body = self._sections.get(name, ("", ""))
        width = int(match[1]) if (match := _WIDTH.search(heading)) else 80
        lines = map(str.rstrip, body.splitlines())
        fields = [line[at : at + width].strip() for line in lines for at in range(0, len(line), width)]
        if (len(fields) != count) if count is not None else not fields:
            raise ValueError(f"its section {name} has {len(fields)} entries, not {count or 'enough'}")
        return np.array(fields, str)

    def has(self, name: str) -> bool:
        return bool(self._sections.get(name, ("", ""))[1].strip())


def read_nonbonded(path: str) -> tuple[Integers, dict[int, Floats], Floats | None]:
    """Each atom's type; for each power of 1/r, its factors for the pairs of types; and any radii. In nm and kJ/mol."""
    sections = _Sections(path)

    def is_set(name: str) -> bool:
        return sections.has(name) and bool(sections.read(name).astype(np.float64).any())

    if is_set("IPOL") or sections.has("AMOEBA_FORCEFIELD"):
        raise ValueError("its force field is polarizable; give one with fixed charges")
    pointers = sections.read("POINTERS").astype(np.intp).tolist()
    count, types = pointers[_ATOMS], pointers[_TYPES]
    places = sections.read("NONBONDED_PARM_INDEX", types * types).astype(np.intp).reshape(types, types)
    tables: dict[int, Floats] = {}
    for name, (power, sign, place_sign) in _PAIR_TERMS.items():
        if name == "LENNARD_JONES_ACOEF" or is_set(name):
            factors = np.append(0, sections.read(name).astype(np.float64))[(place_sign * places).clip(0)]
            tables[power] = tables.get(power, 0) + sign * _KJ_PER_KCAL * factors / 10.0**power
    radii = np.round(sections.read("RADII", count).astype(np.float64) / 10, 7) if is_set("RADII") else None
    return sections.read("ATOM_TYPE_INDEX", count).astype(np.intp) - 1, tables, radii


def read_structure(path: str) -> Structure:
    """The atoms and bonds of a prmtop file, and the angles of its box."""
    sections = _Sections(path)
    read, has = sections.read, sections.has
    pointers = read("POINTERS").astype(np.intp).tolist()
    count, num_residues = pointers[_ATOMS], pointers[_RESIDUES]
    resindices = read("RESIDUE_POINTER", num_residues).astype(np.intp).searchsorted(np.arange(count) + 1, "right") - 1
    columns: Columns = {"names": read("ATOM_NAME", count), "resnames": read("RESIDUE_LABEL", num_residues)[resindices]}
    columns |= {"resids": resindices + 1, "masses": read("MASS", count).astype(np.float64)}
    columns["charges"] = read("CHARGE", count).astype(np.float64) / _CHARGE_UNIT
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
