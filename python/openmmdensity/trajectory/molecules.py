"""The *links* that tie atoms into molecules: the structure's bonds and, where it has none, guesses from one frame.

The graphs are handled without SciPy, whose import would take longer than the work.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..core.inputs import Floats
from .boxes import is_box
from .residues import Integers, find_polymer
from .structure import Structure

Links: TypeAlias = NDArray[np.intp]  # Atom indices, shape (2, links).

_LOOK_BACK = 40  # An atom without bonds is tied to the nearest of this many atoms before it.
# All in nm.
_COVALENT = 0.18  # Heavy atoms of consecutive residues are bonded below this,
_BEAD_SPACING = 0.8  # and those of a protein or nucleic acid below this, so that C-alpha traces count too.
_BEAD_SIZE = 0.6  # The beads of a coarse-grained residue are typically closer than this,
_OVERLAP = 0.01  # and no molecule's atoms as close as this.
_LONGEST = 1.0  # In a box, nothing that is further apart is tied.


def label_molecules(links: Links, size: int) -> Integers:
    """For each atom, the lowest atom that links connect it to."""
    labels = np.arange(size)
    while links.size:
        np.minimum.at(labels, links.max(0), links.min(0))
        while not np.array_equal(shortcuts := labels[labels], labels):
            labels = shortcuts
        links = labels[links]
        links = links[:, links[0] != links[1]]
    return labels


def nearest_lengths(vectors: Floats, box: Floats) -> Floats:
    """The lengths of the nearest images, exact for vectors shorter than half the box's width."""
    with np.errstate(invalid="ignore"):
        if is_box(box):
            vectors = vectors - np.rint(vectors @ np.linalg.inv(box)) @ box
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))


def find_links(structure: Structure, positions: Floats, box: Floats) -> Links:
    """The structure's bonds, and guesses from one frame where it has none."""
    return np.hstack([structure.bonds.T, _guess_links(structure, structure.bonds.T, positions, box)])


def _guess_links(structure: Structure, bonds: Links, positions: Floats, box: Floats) -> Links:
    """Ties an atom to the nearest earlier one of its residue, and a residue's first atom to the residue before."""
    is_named = "resnames" in structure.columns and "names" in structure.columns
    if not is_named and not structure.resindices.any():
        return np.empty((2, 0), np.intp)
    labels, residues = label_molecules(bonds, len(structure)), structure.resindices
    is_bonded = np.bincount(labels)[labels] > 1
    is_heavy = structure.elements != "H"
    children = np.flatnonzero(labels[1:] != labels[:-1]) + 1
    inside = residues[children] == residues[children - 1]
    parents, lengths = children - 1, np.full(len(children), np.inf)
    active = np.arange(len(children))
    for offset in range(1, _LOOK_BACK + 1):
        active = active[children[active] >= offset]
        active = active[residues[children[active] - offset] == residues[children[active] - 1]]
        candidates = children[active] - offset
        found = nearest_lengths(positions[children[active]] - positions[candidates], box)
        nearer = (found < lengths[active]) & (inside[active] | is_heavy[candidates])
        parents[active[nearer]], lengths[active[nearer]] = candidates[nearer], found[nearer]

    sizes = np.bincount(residues)[residues]
    is_polymer = find_polymer(structure.column("resnames"))
    chains = np.char.add(structure.column("segids"), structure.column("chainIDs"))
    between = ~inside & ~(is_bonded[children] & is_bonded[parents]) & is_named
    in_chain = between & is_polymer[children] & is_polymer[parents] & (chains[children] == chains[parents])
    # Residues that only gather unrelated particles show in the typical length of their links.
    is_large = sizes[children] > _LOOK_BACK
    keep = inside & is_large & _is_typical(lengths[inside & is_large], _COVALENT)
    keep |= inside & ~is_large & _is_typical(lengths[inside & ~is_large], _BEAD_SIZE)
    if inside.any() and not keep.any():
        return np.empty((2, 0), np.intp)
    keep |= in_chain & (lengths < _BEAD_SPACING) & _is_typical(lengths[in_chain], _BEAD_SPACING)
    keep |= between & (lengths < _COVALENT) & is_heavy[children] & (sizes[children] > 1) & (sizes[parents] > 1)
    keep &= (labels[children] != labels[parents]) & ((lengths < _LONGEST) | (not is_box(box)))
    return np.array([parents[keep], children[keep]])


def _is_typical(lengths: Floats, limit: float) -> bool:
    return bool(lengths.size and _OVERLAP < np.median(lengths) < limit)
