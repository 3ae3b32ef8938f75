"""Each atom's element, from the best evidence in a file: its element column, then its masses, then its names."""

import re
from collections.abc import Callable

import gemmi
import numpy as np

from ..core.inputs import Floats
from .residues import Integers, Strings, name_monomer

_TABLE = [gemmi.Element(number) for number in range(1, 104)]  # The symbols of later ones, such as NH, are atoms' names.
#: The elements, from the atomic number 1.
SYMBOLS = [element.name for element in _TABLE]
#: Standard atomic weights in daltons.
WEIGHTS = {element.name: element.weight for element in _TABLE}
#: A particle lighter than this, in daltons, is a virtual site or a Drude particle.
MASSLESS = 0.9
#: The names that common force fields give to lone pairs, Drude particles and dummy masses.
MASSLESS_NAME = re.compile(
    r"MW\d?|M\d?|OM|EP.*|LP.*|VS\d*|DUM|M[CN][A-Z]?\d|D[CNOSP].*|DMAG|DM\d+|DZN|DLIT|DBR.*|DF\d*"
)

_ISOTOPES = [("H", 2.014), ("H", 3.016), ("C", 12.0), ("C", 13.003), ("N", 15.0), ("O", 16.999), ("O", 17.999)]
# Beyond bismuth, masses are more likely those of coarse-grained beads.
_BY_MASS = [*list(WEIGHTS.items())[:83], ("Th", WEIGHTS["Th"]), ("U", WEIGHTS["U"]), *_ISOTOPES]
_HEAVIEST_HYDROGEN = 5.0  # With mass moved to it from its neighbor, to allow longer time steps.
_UNITED_HYDROGENS = 4.2  # The most that a united atom weighs above its element.

# Within a molecule CA, CD, NA or HG is carbon, nitrogen or hydrogen. These are the exceptions.
_TWO_LETTERS = re.compile(r"(BR|CL).*|(CU|FE|MG|MN|MO|NI|SE|SI|ZN)[\d+]*|ZN[A-Z]|(SE|SI)[A-Z]{2}")
_IONS = {"SOD": "Na", "POT": "K", "CLA": "Cl", "CAL": "Ca", "LIT": "Li", "CES": "Cs", "RUB": "Rb", "MAG": "Mg"}
_IONS |= {"BAR": "Ba", "IOD": "I", "OW": "O", "OH": "O"}  # The last two are water without its hydrogens.
_DRUDE_MASS = 0.4  # What its atom has given to it, in nearly every force field.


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
    """The standard weight of each element, and NaN for none."""
    kinds, kind_of = np.unique(elements, return_inverse=True)
    return np.array([WEIGHTS.get(kind, np.nan) for kind in kinds], np.float64)[kind_of]


def assign_elements(
    stated: Strings,
    masses: Floats,
    names: Strings,
    resnames: Strings,
    resindices: Integers,
    bonds: Callable[[], Integers],
) -> Strings:
    """Each atom's element, or an empty string. Hydrogen's isotopes are "H". Masses may be NaN."""
    elements = elements_of_symbols(stated)
    missing = np.flatnonzero(elements == "")
    if not missing.size:
        return elements
    is_alone = np.bincount(resindices)[resindices] == 1
    if (names == "").all() and np.isfinite(masses).all():
        masses = _restore_masses(masses, bonds)
    columns = (names, resnames, is_alone, np.nan_to_num(masses, nan=-1))
    atoms = list(zip(*(column[missing].tolist() for column in columns), strict=True))
    named = {atom: _element_of_name(*atom[:3]) for atom in set(atoms)}
    weighed = {mass: _element_of_mass(mass) for mass in np.unique(columns[3]).tolist()}
    # Without any usual element, light particles are in reduced units.
    is_molecular = not {"C", "N", "O"}.isdisjoint([*weighed.values(), *named.values()])
    is_repartitioned = any(name == "H" and 1.1 < mass < _HEAVIEST_HYDROGEN for (*_, mass), name in named.items())
    found = {
        atom: _reconcile(atom[3], weighed[atom[3]], name, is_molecular, is_repartitioned)
        for atom, name in named.items()
    }
    elements[missing] = [found[atom] for atom in atoms]
    return elements


def _restore_masses(masses: Floats, bonds: Callable[[], Integers]) -> Floats:
    """The masses of atoms before they gave some to their hydrogens and Drude particles, where that names an element."""
    is_light = masses < _HEAVIEST_HYDROGEN
    taken = np.where(masses < MASSLESS, masses, (masses - WEIGHTS["H"]) * (masses > 1.1)) * is_light
    pairs = np.vstack([bonds(), bonds()[:, ::-1]])
    given = np.bincount(pairs[:, 0], taken[pairs[:, 1]], len(masses))
    # Without bonds, an atom may have any number of hydrogens.
    unbonded = [count * each for each in np.unique(taken[masses > MASSLESS]) for count in (1, 2, 3) if not len(pairs)]

    def restore(mass: float, gift: float) -> float:
        trials = [mass + each for each in (gift, 0, *unbonded, gift + _DRUDE_MASS)]
        errors = [min(abs(trial - WEIGHTS[element]) for element in "CNOSPF") for trial in trials]
        best = trials[0 if errors[0] < 0.01 else int(np.argmin(errors))]
        return best if _element_of_mass(best) and mass > _HEAVIEST_HYDROGEN and min(errors) < 0.01 else mass

    masses = np.where((taken > MASSLESS) & np.isin(np.arange(len(masses)), pairs), WEIGHTS["H"], masses)
    kinds, kind_of = np.unique(masses + 1j * given, return_inverse=True)
    return np.array([restore(kind.real, kind.imag) for kind in kinds.tolist()], np.float64)[kind_of]


def _element_of_mass(mass: float) -> str:
    """The tolerance takes in the roundings of force fields, but not CH2 (14.027) as nitrogen."""
    element, weight = min(_BY_MASS, key=lambda entry: abs(entry[1] - mass))
    return element if abs(weight - mass) <= 0.002 + 0.0006 * weight else ""


def _reconcile(mass: float, weighed: str, named: str, is_molecular: bool, is_repartitioned: bool) -> str:
    """The element of an atom whose mass suggests one and whose name suggests another, or none."""
    if mass < MASSLESS:
        return named if mass <= 0 else ""  # Its mass is unknown, or it may be a virtual site that stands for an atom.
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
    in_polymer = bool(name_monomer(residue_name))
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
