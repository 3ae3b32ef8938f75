"""Which atoms form a residue, what its number is, and which residues are water, polymer or alternates."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Strings: TypeAlias = NDArray[np.str_]
Mask: TypeAlias = NDArray[np.bool_]
Integers: TypeAlias = NDArray[np.intp]

# Force fields add a letter or digit for the charge, or put N or C in front for the ends of a chain.
_POLYMER = re.compile(
    r"[NC]?(ALA|ARG|AS[NPHF]|CY[SXM]|GL[NUHY]|HI[SDEP]|HS[DEP]|ILE|LEU|LY[SN]|MET|MSE|PHE|PRO|HYP|SE[RC]|THR|TRP|TYR"
    r"|VAL|ORN|DAB|PGL|QLN|AIB)[A-Z0-9]?|ACE|NME|[DR]?[ACGTU][35N]?|ADE|CYT|GUA|THY|URA"
)
_STANDARD = {"ASH": "ASP", "ASF": "ASP", "CYX": "CYS", "CYM": "CYS", "GLH": "GLU", "LYN": "LYS", "MSE": "MET"}
_STANDARD |= dict.fromkeys(("HID", "HIE", "HIP", "HSD", "HSE", "HSP"), "HIS")
_WATER = re.compile(r"H2O|HOH|OH2|HHO|OHH|DOD|D2O|SOLV?|WAT|T[345]P|TIP\w*|TP[345]|SPC\w*|OPC3?|SWM[46]|P?W|WF")
_NOT_A_NUMBER = "*?. "  # What programs write for a number that does not fit, or that they do not know.


def name_monomer(name: str) -> str:
    """The standard name of an amino acid, a cap or a nucleotide, which is DNA's for RNA too; empty for any other."""
    match = _POLYMER.fullmatch(name)
    if match is None or match[1] or name in ("ACE", "NME"):
        return _STANDARD.get(match[1], match[1] or name) if match else ""
    return f"D{name.lstrip('DR')[0]}".replace("DU", "U")


def match_names(pattern: re.Pattern[str], names: Strings) -> Mask:
    """Marks the names that match, in any case."""
    return np.isin(names, [kind for kind in set(names.tolist()) if pattern.fullmatch(kind.upper())])


def find_polymer(resnames: Strings) -> Mask:
    """Marks the atoms of amino acids and nucleotides."""
    return match_names(_POLYMER, resnames)


def sum_over_residues(values: NDArray[Any], resindices: Integers) -> NDArray[np.float64]:
    """For each atom, the sum over its residue."""
    return np.asarray(np.bincount(resindices, values)[resindices], np.float64)


def find_water_names(resnames: Strings) -> Mask:
    """Marks the atoms of residues that have a usual name for water."""
    return match_names(_WATER, resnames)


def find_water(resnames: Strings, elements: Strings, masses: NDArray[np.float64], resindices: Integers) -> Mask:
    """Marks water: residues of one oxygen, two hydrogens and sites without mass, and those named so without carbon."""

    def count(marked: Mask) -> NDArray[np.float64]:
        return sum_over_residues(marked, resindices)

    is_oxygen, is_hydrogen = elements == "O", elements == "H"
    is_other = ~is_oxygen & ~is_hydrogen & ((elements != "") | (masses > 1))
    is_composed = (count(is_oxygen) == 1) & (count(is_hydrogen) == 2) & (count(is_other) == 0)
    # The Protein Data Bank also has ligands named SOL, SPC and OPC.
    return np.asarray(is_composed | (find_water_names(resnames) & (count(elements == "C") == 0)))


def find_later_locations(labels: Strings, places: Sequence[NDArray[Any]]) -> Mask:
    """Marks the atoms of every alternate location but the first of each place in a chain."""
    later = np.zeros(len(labels), bool)
    marked = np.flatnonzero(labels != "")
    first: dict[tuple[Any, ...], str] = {}
    for index, *place in zip(marked, *(column[marked].tolist() for column in places), strict=True):
        later[index] = first.setdefault(tuple(place), labels[index]) != labels[index]
    return later


def changes(*columns: NDArray[Any]) -> Mask:
    """Marks the first row, and each that differs from the one before it."""
    marked = np.zeros(len(columns[0]), bool)
    marked[:1] = True
    for column in columns:
        marked[1:] |= column[1:] != column[:-1]
    return marked


def find_residues(numbers: Strings, columns: Mapping[str, NDArray[Any]], chain_starts: Mask) -> Integers:
    """Each atom's residue, counted from 0. `numbers` are as the file spells them.

    A residue is a run of atoms, so numbers may start again or repeat elsewhere in the file.
    """
    resnames = columns["resnames"]
    starts = chain_starts | changes(numbers, *(columns[name] for name in ("icodes",) if name in columns))
    places = starts.cumsum()
    has_alternates = np.isin(places, places[columns["altLocs"] != ""] if "altLocs" in columns else [])
    starts |= changes(resnames) & ~has_alternates
    starts |= _find_repeats(starts, numbers, columns["names"], resnames) & ~has_alternates
    resindices = starts.cumsum() - 1
    if (changes(resnames) & ~starts).any():  # The atoms of alternates that are different residues may take turns.
        kind_of = np.unique(resnames, return_inverse=True)[1]
        _, firsts, which = np.unique(resindices * len(kind_of) + kind_of, return_index=True, return_inverse=True)
        resindices = np.argsort(np.argsort(firsts))[which]
    return np.asarray(resindices)


def _find_repeats(starts: Mask, numbers: Strings, names: Strings, resnames: Strings) -> Mask:
    """Marks where a run of atoms with one number starts a further copy of the same molecule."""
    firsts = np.append(np.flatnonzero(starts), len(starts))
    runs = starts.cumsum() - 1
    again = ~starts & (names == names[firsts[runs]])
    repeats = np.zeros(len(starts), bool)
    for run in np.flatnonzero(np.bincount(runs[again])):
        start, end = firsts[run : run + 2]
        period = int(again[start:end].argmax())
        unit = names[start : start + period].tolist()
        is_numbered = bool(str(numbers[start]).strip(_NOT_A_NUMBER))
        # Some programs name a ligand's atoms by their elements alone, and these repeat by chance.
        has_own_names = len(set(unit)) == period > 1 and any(len(name) > 1 for name in unit)
        is_copy = (has_own_names or _WATER.fullmatch(str(resnames[start]))) and (end - start) % period == 0
        if not is_numbered or (is_copy and (names[start:end].reshape(-1, period) == unit).all()):
            repeats[start:end] = again[start:end]
    return repeats


def decode_numbers(fields: list[str], chain_starts: list[bool], width: int, from_openmm: bool = False) -> list[int]:
    """The numbers of consecutive residues or atoms, from a column of `width` characters that some do not fit.

    Beyond 9999, GROMACS starts again at 0, VMD writes 2710 in hexadecimal, OpenMM writes A000 and goes on in
    hexadecimal, hybrid-36 does so in base 36, and others write stars. A field that is one of these spellings of the
    next number is that number.
    """
    limit = 10**width
    base = 16 if _is_hexadecimal(fields, from_openmm) else 36
    numbers, number, offset, previous = [], 0, 0, ""
    for field, is_first in zip(fields, chain_starts, strict=True):
        following = number + 1
        if not field.strip(_NOT_A_NUMBER):
            number = following
        elif field == previous and not is_first:
            pass
        elif following >= limit and not is_first and field == str(following % limit):
            number, offset = following, following - following % limit
        elif following >= limit and not is_first and field.upper() in _hexadecimal_spellings(following, width):
            number = following
        else:
            written = _decode(field, width, base)
            offset *= not is_first and field.isdigit() and written + offset > number
            number = written + offset
        numbers.append(number)
        previous = field
    return numbers


def _hexadecimal_spellings(number: int, width: int) -> tuple[str, str]:
    return f"{number:X}", f"{(number - 10**width + 10 * 16 ** (width - 1)) % 16**width:X}"


def _is_hexadecimal(fields: list[str], from_openmm: bool) -> bool:
    """Whether numbers such as A010 are OpenMM's: no digit is beyond F, and the one after F is 0."""
    lettered = "\n".join(field for field in fields if field[:1].isalpha())
    return not re.search("[G-Za-z]", lettered) and (from_openmm or re.search(r"F\n\w+0\b", lettered) is not None)


def _decode(field: str, width: int, base: int) -> int:
    try:
        if not field[0].isalpha():
            return int(field, 10 if field.lstrip("+-").isdigit() else 16)
        if len(field) < width:
            return int(field, 16)
        lower_case = 26 * 36 ** (width - 1) * field[0].islower()
        return int(int(field, base) - 10 * base ** (width - 1) + 10**width + lower_case)
    except ValueError:
        raise ValueError(f"'{field}' stands where the number of a residue or an atom should") from None
