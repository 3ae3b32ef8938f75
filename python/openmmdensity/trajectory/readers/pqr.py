"""PQR files, which have a PDB file's records with a charge and a radius after the coordinates.

They are read here because no library takes both layouts: pdb2pqr's fixed columns, which touch when numbers are long,
and the fields separated by blanks that APBS asks for.
"""

import re

import numpy as np
from numpy.typing import NDArray

from ..residues import Strings, changes
from ..structure import Structure
from .frames import ends_within_row, quote
from .pdb import FirstModel, PdbFrames

_NUMBER = r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"
_GAP = r"(?:\s+|(?=-))"
_END = rf"{_GAP}{_NUMBER}{_GAP}{_NUMBER}(?:\s+([A-Za-z]{{1,2}}))?\s*"  # GROMACS adds the element.
_FIXED = re.compile(
    r"(?:ATOM  |HETATM)(.{5}) (?= ?\S)(.{4})(.{5})(.)([ \w-]{3}\w)([ A-Za-z])   " + r"([ \d-]{3}\d\.\d{3})" * 3 + _END
)
_FREE = re.compile(
    r"(?:ATOM|HETATM)\s*(\w+)\s+(\S+)\s+(\S+)\s+(?:([A-Za-z]|\S+(?=\s))\s*)??(-?\d+)([A-Za-z]?)"
    + (_GAP + _NUMBER) * 3
    + _END
)
# With a force field's own names, pdb2pqr gives these to some atoms of a residue.
_PATCHES = ["TER", "NTER", "CTER", "5TER", "3TER", "GLYP", "PROP", "DISU", "ASPP", "GLUP", "DEO1", "DEO2"]
_PATCHES += ["BKB", "BKN", "BKC", "BK+", "BK-", "PR+", "PR-"]


def _split(atoms: list[str]) -> list[Strings]:
    """The columns: serial, name, residue, chain, number, insertion code, x, y, z, charge, radius and element."""
    rows = []
    for line in atoms:
        fixed = _FIXED.fullmatch(line)
        match = fixed if fixed and len(fixed[2].split()) == len(fixed[3].split()) == 1 else _FREE.fullmatch(line)
        if match is None:
            raise ValueError(f"{quote(line)} is not a PQR record, which ends with x, y, z, a charge and a radius")
        rows.append(match.groups(""))
    return [np.char.strip(np.array(column)) for column in zip(*rows, strict=True)]


def _is_cut(record: str, before: str) -> bool:
    """Lines may differ in length, so a cut shows as a missing field or as a radius with fewer decimals."""
    try:
        charges, radii = _split([line for line in (before, record) if line])[9:11]
    except ValueError:
        return True
    return ends_within_row([f"{charge} {radius}" for charge, radius in zip(charges, radii, strict=True)])


class PqrFrames(PdbFrames):
    """The models of a file."""

    def __init__(self, path: str, structure: Structure) -> None:
        super().__init__(path, structure, _is_cut)

    def parse_atoms(self, atoms: list[str]) -> tuple[NDArray[np.float32], Strings, Strings]:
        _, names, resnames, chains, numbers, _, *coordinates = _split(atoms)[:9]
        kinds = np.char.add(np.char.add(names, " "), resnames)
        return np.column_stack(coordinates).astype(np.float32), kinds, np.char.add(chains, numbers)


def _name_patches(resnames: Strings, places: NDArray[np.intp]) -> Strings:
    """Gives the atoms of a patch the name of the residue that has their number."""
    is_patch = np.isin(resnames, _PATCHES)
    own = dict(zip(places[~is_patch].tolist(), resnames[~is_patch].tolist(), strict=True))
    named = resnames.copy()
    named[is_patch] = [own.get(places[at], resnames[at]) for at in np.flatnonzero(is_patch)]
    return named


def read_structure(path: str) -> Structure:
    """The atoms of the first model."""
    model = FirstModel(path, _is_cut)
    serials, names, resnames, chains, numbers, icodes, _, _, _, charges, radii, elements = _split(model.atoms)
    resnames = _name_patches(resnames, changes(chains, numbers, icodes).cumsum())
    columns = {"names": names, "resnames": resnames, "chainIDs": chains, "icodes": icodes, "elements": elements}
    numeric = {"charges": charges.astype(np.float64), "radii": radii.astype(np.float64)}
    return model.make_structure({**columns, **numeric}, serials, numbers)
