"""Each atom's element, from the best evidence in a file: its element column, then its masses, then its names."""

import re
from typing import Any

import gemmi
import numpy as np
from numpy.typing import NDArray

from ..core.inputs import Floats
from .residues import Strings, is_polymer_name

_TABLE = [gemmi.Element(number) for number in range(1, 104)]  # The symbols of later ones, such as NH, are atoms' names.
#: The elements, from the atomic number 1.
SYMBOLS = [element.name for element in _TABLE]
#: Standard atomic weights in daltons.
WEIGHTS = {element.name: element.weight for element in _TABLE}
#: A particle lighter than this, in daltons, is a virtual site or a Drude particle.
MASSLESS = 0.9
#: The names that common force fields give to virtual sites, lone pairs and Drude particles.
MASSLESS_NAME = re.compile(r"MW\d?|M\d?|OM|EP.*|LP.*|DUM|M[CN][A-Z]?\d|D[CNOSP].*|DMAG|DZN|DLIT|DBR.*|DF\d*")

_ISOTOPES = [("H", 2.014), ("H", 3.016), ("C", 12.0), ("C", 13.003), ("N", 15.0), ("O", 16.999), ("O", 17.999)]
# Beyond bismuth, masses are more likely those of coarse-grained beads.
_BY_MASS = [*list(WEIGHTS.items())[:83], ("Th", WEIGHTS["Th"]), ("U", WEIGHTS["U"]), *_ISOTOPES]
_HEAVIEST_HYDROGEN = 5.0  # With mass moved to it from its neighbor, to allow longer time steps.
_UNITED_HYDROGENS = 4.2  # The most that a united atom weighs above its element.

# Within a molecule CA, CD, NA or HG is carbon, nitrogen or hydrogen. These are the exceptions.
_TWO_LETTERS = re.compile(r"(BR|CL).*|(CU|FE|MG|MN|MO|NI|SE|SI|ZN)[\d+]*|(SE|SI)[A-Z]{2}")
_IONS = {"SOD": "Na", "POT": "K", "CLA": "Cl", "CAL": "Ca", "LIT": "Li", "CES": "Cs", "RUB": "Rb", "MAG": "Mg"}
_IONS |= {"BAR": "Ba", "IOD": "I", "OW": "O", "OH": "O"}  # The last two are water without its hydrogens.
_BEADS = ["BB", "BB1", "PO4"]  # A residue with one of these is Martini's, whose SC1 or NC3 is no element.


def element_of_symbol(text: str) -> str:
    """The element of a symbol in any case, with or without a charge or a mass number; empty if it is none."""
    symbol = text.strip(" +-0123456789").capitalize()
    return "H" if symbol in ("D", "T") else symbol if symbol in WEIGHTS else ""


def elements_of_symbols(symbols: Strings) -> Strings:
    """`element_of_symbol` for each."""
    kinds, kind_of = np.unique(symbols, return_inverse=True)
    elements: Strings = np.array([element_of_symbol(kind) for kind in kinds], "U2")[kind_of]
    return elements


def weights_of(elements: Strings) -> Floats:
    """The standard weight of each element, and 0 for none."""
    kinds, kind_of = np.unique(elements, return_inverse=True)
    return np.array([WEIGHTS.get(kind, 0.0) for kind in kinds], np.float64)[kind_of]


def assign_elements(
    stated: Strings, masses: Floats | None, names: Strings, resnames: Strings, resindices: NDArray[Any]
) -> Strings:
    """Each atom's element, or an empty string. Hydrogen's isotopes are "H"."""
    elements = elements_of_symbols(stated)
    missing = np.flatnonzero(elements == "")
    if not missing.size:
        return elements
    is_alone = np.bincount(resindices)[resindices] == 1
    is_bead = np.isin(resindices, resindices[np.isin(names, _BEADS)])
    weights = np.zeros(len(names)) if masses is None else masses
    columns = (np.where(is_bead, "", names), resnames, is_alone, weights)
    atoms = list(zip(*(column[missing].tolist() for column in columns), strict=True))
    found = {atom: _element_of_name(*atom[:3]) for atom in set(atoms)}
    if masses is not None:
        weighed = {mass: _element_of_mass(mass) for mass in np.unique(masses).tolist()}
        # Without any usual element, light particles are in reduced units.
        is_molecular = not {"C", "N", "O"}.isdisjoint([*weighed.values(), *found.values()])
        is_repartitioned = any(named == "H" and 1.1 < mass < _HEAVIEST_HYDROGEN for (*_, mass), named in found.items())
        found = {
            atom: _reconcile(atom[3], weighed[atom[3]], named, is_molecular, is_repartitioned)
            for atom, named in found.items()
        }
    elements[missing] = [found[atom] for atom in atoms]
    return elements


def _element_of_mass(mass: float) -> str:
    """The tolerance takes in the roundings of force fields, but not CH2 (14.027) as nitrogen."""
    element, weight = min(_BY_MASS, key=lambda entry: abs(entry[1] - mass))
    return element if abs(weight - mass) <= 0.002 + 0.0006 * weight else ""


def _reconcile(mass: float, weighed: str, named: str, is_molecular: bool, is_repartitioned: bool) -> str:
    """The element of an atom whose mass suggests one and whose name suggests another, or none."""
    if mass < MASSLESS:
        return "H" if named == "H" else ""  # GROMACS can make hydrogens virtual sites.
    if mass < _HEAVIEST_HYDROGEN and (named == "H" or (is_molecular and not named and weighed != "He")):
        return "H"
    fits_name = named in WEIGHTS and 0.2 * WEIGHTS[named] < mass < WEIGHTS[named] + _UNITED_HYDROGENS
    # An oxygen that has given 2 daltons to its hydrogen weighs as much as nitrogen.
    if fits_name and is_repartitioned and named in ("C", "N", "O", "S"):
        return named
    return weighed or (named if fits_name else "")


def _element_of_name(name: str, residue_name: str, is_alone: bool) -> str:
    upper, residue_name = name.upper(), residue_name.upper()
    letters = re.search("[A-Z]+", upper)
    if letters is None:
        return ""
    in_polymer = is_polymer_name(residue_name)
    if not in_polymer and _TWO_LETTERS.fullmatch(upper):
        return upper[:2].capitalize()
    if MASSLESS_NAME.fullmatch(upper):
        return ""
    if in_polymer and not upper.startswith("CL") and (upper.startswith("SE") or _TWO_LETTERS.fullmatch(upper)):
        return upper[:2].capitalize()
    if in_polymer:  # CHARMM has carbons named CL and CLP at the end of a peptide.
        return element_of_symbol(letters[0][0])
    # CA alone in a residue of another name is part of a trace of alpha carbons.
    is_ion = is_alone or name.endswith(("+", "-")) or letters[0] == residue_name.rstrip("+-0123456789")
    if is_ion and (letters[0] != "CA" or name != upper or re.fullmatch(r"CAL?[\d+]*|ION", residue_name)):
        if ion := _IONS.get(letters[0]) or element_of_symbol(letters[0]):
            return "" if ion == "W" else ion  # Martini's water.
        if is_alone and not re.fullmatch(r"CH\d", upper):
            return ""
    if re.match("[A-GI-Z][a-z]", name) and name[:2] in WEIGHTS and name[:2] != "Os":
        return name[:2]
    first = letters[0][0]
    if first in "HDBCNOFPSI":
        return element_of_symbol(first)
    return element_of_symbol(letters[0]) if len(letters[0]) == 2 or first == "K" else ""
