"""The particles that are no atoms: coarse-grained beads, and lone pairs, Drude particles and dummy masses."""

import re
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..core.inputs import Floats
from .elements import MASSLESS, MASSLESS_NAME, weights_of
from .residues import Mask, find_polymer, find_water_names, match_names, sum_over_residues

_BEAD_NAME = re.compile(r"BB1?|PO4")  # A residue with one of these and no hydrogen is Martini's.
_SITE_TYPE = re.compile(r"EP|VS|LP|DU|DRUD")  # What programs write as the element or type of a site.
_SURE_NAME = re.compile(r"EP.*|LP.*|DUM|MW")
_DUMMY_NAME = re.compile(r"M(W|[CN][A-Z]?)?\d")
_LIGHTEST_BEAD = 20  # In daltons; united atoms are lighter.
_LONGEST_BOND = 0.22  # In nm, between the elements that names suggest.
_SAMPLED_RESIDUES, _SAMPLED_ATOMS = 5, 40


class Named(Protocol):
    """What a Structure knows of its atoms before their kinds are told apart."""

    elements: NDArray[Any]
    resindices: NDArray[Any]
    is_massless: Mask

    @property
    def names(self) -> NDArray[Any]: ...
    def column(self, name: str) -> NDArray[Any]: ...
    def __len__(self) -> int: ...


def _any_in_residue(structure: Named, marked: Mask) -> Mask:
    return sum_over_residues(marked, structure.resindices) > 0


def _has_hydrogen(structure: Named) -> Mask:
    return _any_in_residue(structure, (structure.elements == "H") & np.char.startswith(structure.names, "H"))


def find_beads_by_name(structure: Named, masses: Floats) -> Mask:
    """Marks the residues that their particles' names or masses, which may be NaN, show to be made of beads."""
    elements, names = structure.elements, structure.names
    is_heavy = (masses > _LIGHTEST_BEAD) & (elements == "") & ~match_names(_DUMMY_NAME, names)
    # A bead may happen to weigh as much as a rare element.
    is_atom = (masses > 0) & (elements != "") & ((names == "") | (names.astype("U1") == elements.astype("U1")))
    is_weighed = _any_in_residue(structure, is_heavy) & ~_any_in_residue(structure, is_atom)
    is_bead = is_weighed | (_any_in_residue(structure, match_names(_BEAD_NAME, names)) & ~_has_hydrogen(structure))
    # Among nothing but beads, so are ions that have the masses of atoms.
    is_coarse = is_weighed.any() and (names != "").all() and not np.isin(elements[~is_bead], list("HCNO")).any()
    return is_bead | is_coarse


def find_sites(structure: Named, masses: Floats, is_bead: Mask, is_stated: Mask) -> Mask:
    """Marks lone pairs, Drude particles and dummy masses. `is_stated` marks the elements that the file gives."""
    elements, names, residues = structure.elements, structure.names, structure.resindices
    is_known, is_light = ~np.isnan(masses), masses < MASSLESS
    is_typed = match_names(_SITE_TYPE, structure.column("elements")) | match_names(
        _SITE_TYPE, structure.column("types")
    )
    is_named = match_names(MASSLESS_NAME, names)
    # Without a mass, a name such as M1 or DC is a bead's unless there is an atom for it to belong to.
    has_host = _any_in_residue(structure, elements != "") & ~is_bead
    is_named &= is_known | ((elements == "") & (has_host | match_names(_SURE_NAME, names)))
    is_site = (is_typed | is_named) & (is_light | ~is_known) & ~is_bead
    is_site |= is_bead & (names == "CA") & ~(masses > 0)  # Martini's sites for native contacts lie on the backbone.

    # The mass of a virtual site that stands for an atom is carried by the others of its residue.
    is_virtual = is_light & ~is_site & ~is_bead
    weights = np.nan_to_num(weights_of(elements)) * ~is_site
    carried, needed = (sum_over_residues(each, residues) for each in (np.nan_to_num(masses), weights))
    is_atom = (elements != "") & (is_stated | (elements == "H") | (carried > needed - 6) | (carried == 0))
    is_site |= is_virtual & ~is_atom
    is_dummy = (elements == "") & match_names(_DUMMY_NAME, names)
    is_site |= is_dummy & _any_in_residue(structure, is_virtual & is_atom)

    # Whatever else a water has is a site.
    is_water = find_water_names(structure.column("resnames")) & (sum_over_residues(elements == "H", residues) == 2)
    is_first = np.zeros(len(names), bool)
    oxygens = np.flatnonzero(is_water & (elements == "O"))
    is_first[oxygens[np.unique(residues[oxygens], return_index=True)[1]]] = True
    is_water &= _any_in_residue(structure, is_first) & ~_any_in_residue(structure, elements == "C")
    is_extra = is_water & ~is_first & (elements != "H") & ~is_stated & (structure.column("altLocs") == "")
    return np.asarray(is_site | (is_extra & ~is_known))


def find_beads(structure: Named, positions: Floats, is_stated: Mask) -> Mask:
    """Marks the kinds of residue whose particles are too far from each other to be atoms, in a frame in nm."""
    resnames, elements, residues = structure.column("resnames"), structure.elements, structure.resindices
    has_beads = bool(match_names(_BEAD_NAME, structure.names).any())
    is_organic = np.isin(elements, list("HBCNOFPSI"))
    # A selection from a protein is atoms however sparse it is, as are metals, and those whose element is stated.
    is_atomic = find_polymer(resnames) & ~_any_in_residue(structure, ~structure.is_massless & (elements == ""))
    has_hydrogen = _has_hydrogen(structure)
    is_atomic |= has_hydrogen | (resnames == "") | _any_in_residue(structure, is_stated & (not has_beads))
    is_open = ~is_atomic & (sum_over_residues(is_organic | (elements == ""), residues) > 1)
    is_bead, has_bonds = np.zeros(len(structure), bool), bool(has_hydrogen.any())
    for kind in np.unique(resnames[is_open]):
        rows, gaps = np.flatnonzero(is_open & (resnames == kind)), []
        for residue in np.unique(residues[rows])[:_SAMPLED_RESIDUES]:
            points = positions[rows[residues[rows] == residue][:_SAMPLED_ATOMS]]
            gaps += np.sort(np.linalg.norm(points[:, None] - points, axis=2))[:, 1].tolist()
        is_bead[rows] = np.median(gaps) > _LONGEST_BOND
        has_bonds |= not is_bead[rows[0]]
    # Among nothing but beads, so are the molecules of one, such as ions.
    return ~is_atomic if is_bead.any() and not has_bonds else is_bead
