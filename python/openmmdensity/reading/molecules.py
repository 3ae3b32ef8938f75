"""Making molecules whole across a periodic box.

Atoms are tied by *links*: the structure's bonds and, where it has none, guesses from one frame's geometry. A link
that spans the box in some frame moves everything beyond it, in a spanning tree, by whole box vectors.
"""

from typing import Any, TypeAlias

import MDAnalysis as mda
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csgraph

from .._inputs import Floats, InputError
from .structure import column, name_atom

Links: TypeAlias = NDArray[np.intp]  # Atom indices, shape (2, links).

_LOOK_BACK = 40  # An atom without bonds is tied to the nearest of this many atoms before it.
# All in nm.
_COVALENT = 0.18  # Heavy atoms of consecutive residues are bonded below this,
_BEAD_SPACING = 0.8  # and those of a protein or nucleic acid below this, so that C-alpha traces count too.
_BEAD_SIZE = 0.6  # The beads of a coarse-grained residue are typically closer than this,
_OVERLAP = 0.01  # and no molecule's atoms as close as this.
_SPLIT = 2.0  # A link this long is a split even if no box explains it.

_REMEDY = "use periodic=True for nearest images, or asStored=True to take the coordinates as they are"


class Molecules:
    """The molecules that contain some atoms. `positions` (nm, all atoms) and `box` are those of any one frame."""

    def __init__(self, atoms: mda.AtomGroup, positions: Floats, box: Floats | None) -> None:
        self._universe = universe = atoms.universe
        bonds = _list_bonds(universe)
        links = np.hstack([bonds, _guess_links(universe, bonds, positions, box)])
        labels = _label(links, len(positions))
        wanted = np.isin(labels, labels[atoms.indices])
        #: The indices of all atoms of these molecules, ascending.
        self.indices = np.flatnonzero(wanted)
        links = links[:, wanted[links[0]]]
        lengths = np.nan_to_num(_nearest_lengths(positions[links[1]] - positions[links[0]], box))
        plausible = max(1.0, 4 * float(np.median(lengths))) if len(lengths) else 0
        self._limits = 2 * np.minimum(lengths, plausible) + 0.2
        self._links = np.searchsorted(self.indices, links)
        roots = np.unique(labels[self.indices], return_index=True)[1]
        #: The number of molecules.
        self.count = len(roots)
        self._plant_tree(np.sort(roots))

    def _plant_tree(self, roots: NDArray[np.intp]) -> None:
        """Orders the atoms depth first, so that those beyond a link are a range, `_first` to `_end`, of that order."""
        size = len(self.indices)
        graph = _graph(np.hstack([self._links, [roots[:-1], roots[1:]]]), size)
        order, parents = csgraph.depth_first_order(graph, 0, directed=False)
        counts = [1] * size
        for atom, parent in zip(order[:0:-1].tolist(), parents[order[:0:-1]].tolist(), strict=True):
            counts[parent] += counts[atom]
        self._rank = np.argsort(order)
        low, high = self._links
        #: +1 for a link from parent to child, -1 for the reverse, and 0 for one that closes a ring.
        self._direction = (parents[high] == low).astype(int) - (parents[low] == high)
        children = np.where(self._direction > 0, high, low)
        self._first = self._rank[children]
        self._end = self._first + np.array(counts)[children]

    def join(self, positions: Floats, box: Floats | None, frame: int) -> None:
        """Makes the molecules whole in place, leaving each one's first atom where it is. Rows follow `indices`."""
        low, high = self._links
        vectors = positions.take(high, 0) - positions.take(low, 0)
        inverse = np.zeros((3, 3)) if box is None else np.linalg.inv(box)
        reach = max(vectors.max(initial=0), -vectors.min(initial=0))
        if reach < _SPLIT / 2 and reach * np.abs(inverse).sum(0).max() < 0.5:
            return
        long = np.flatnonzero(np.einsum("ij,ij->i", vectors, vectors) > self._limits.min() ** 2)
        images = np.rint(vectors[long] @ inverse)
        crosses = images.any(1)
        lengths = np.linalg.norm(vectors[long] if box is None else vectors[long] - images @ box, axis=1)
        for link in long[(lengths > self._limits[long]) & (crosses | (lengths > _SPLIT))][:1]:
            cause = "has no box" if box is None else "has a box that does not join them (was it rotated or fitted?)"
            raise InputError(
                f"a molecule is split in frame {frame}: {self._name_link(link)} are "
                f"{np.linalg.norm(vectors[link]):.2f} nm apart, and the frame {cause}; make the molecules whole "
                f"beforehand, give the right box with box=..., {_REMEDY}"
            )
        if box is None or not crosses.any():
            return
        crossing, images = long[crosses], images[crosses]
        steps = np.zeros((len(positions) + 1, 3))
        np.subtract.at(steps, self._first[crossing], images * self._direction[crossing, None])
        np.add.at(steps, self._end[crossing], images * self._direction[crossing, None])
        positions += steps.cumsum(0).take(self._rank, 0) @ box
        rings = np.flatnonzero(self._direction == 0)
        spans = np.linalg.norm(positions[high[rings]] - positions[low[rings]], axis=1)
        for link in rings[spans > np.maximum(self._limits[rings], 1 / np.linalg.norm(inverse, axis=0).max() / 2)][:1]:
            raise InputError(
                f"a molecule cannot be made whole in frame {frame}: through {self._name_link(link)} it is bonded to "
                f"its own periodic image; {_REMEDY}"
            )

    def _name_link(self, link: int) -> str:
        return " and ".join(name_atom(self._universe, atom) for atom in self.indices[self._links[:, link]])


def _graph(links: Links, size: int) -> Any:
    return coo_array((np.ones(links.shape[1]), tuple(links)), shape=(size, size)).tocsr()


def _label(links: Links, size: int) -> NDArray[np.int32]:
    return np.asarray(csgraph.connected_components(_graph(links, size), directed=False)[1])


def _nearest_lengths(vectors: Floats, box: Floats | None) -> Floats:
    """The lengths of the nearest images, exact for vectors shorter than half the box's width."""
    with np.errstate(invalid="ignore"):
        if box is not None:
            vectors = vectors - np.rint(vectors @ np.linalg.inv(box)) @ box
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))


def _list_bonds(universe: mda.Universe) -> Links:
    # Universe.bonds would build a Python object for each bond.
    pairs = universe._topology.bonds.values if hasattr(universe._topology, "bonds") else []
    return np.unique(np.sort(np.array(pairs, np.intp).reshape(-1, 2)), axis=0).T


def _guess_links(universe: mda.Universe, bonds: Links, positions: Floats, box: Floats | None) -> Links:
    """Ties an atom to the nearest earlier one of its residue, and a residue's first atom to the residue before."""
    atoms = universe.atoms
    if not hasattr(atoms, "resnames") or not hasattr(atoms, "names"):
        return np.empty((2, 0), np.intp)
    labels, residues = _label(bonds, len(atoms)), atoms.resindices
    is_bonded = np.bincount(labels)[labels] > 1
    is_heavy = ~np.char.startswith(np.char.lstrip(column(atoms, "names"), "0123456789"), "H")
    children = np.flatnonzero(labels[1:] != labels[:-1]) + 1
    inside = residues[children] == residues[children - 1]
    parents, lengths = children - 1, np.full(len(children), np.inf)
    active = np.arange(len(children))
    for offset in range(1, _LOOK_BACK + 1):
        active = active[children[active] >= offset]
        active = active[residues[children[active] - offset] == residues[children[active] - 1]]
        candidates = children[active] - offset
        found = _nearest_lengths(positions[children[active]] - positions[candidates], box)
        nearer = (found < lengths[active]) & (inside[active] | is_heavy[candidates])
        parents[active[nearer]], lengths[active[nearer]] = candidates[nearer], found[nearer]

    sizes = np.bincount(residues)[residues]
    is_polymer = np.isin(atoms.indices, universe.select_atoms("protein or nucleic").indices)
    chains = np.char.add(column(atoms, "segids"), column(atoms, "chainIDs"))
    between = ~inside & ~(is_bonded[children] & is_bonded[parents])
    in_chain = between & is_polymer[children] & is_polymer[parents] & (chains[children] == chains[parents])
    # Residues that only gather unrelated particles show in the typical length of their links.
    is_large = sizes[children] > _LOOK_BACK
    keep = inside & is_large & _is_typical(lengths[inside & is_large], _COVALENT)
    keep |= inside & ~is_large & _is_typical(lengths[inside & ~is_large], _BEAD_SIZE)
    if inside.any() and not keep.any():
        return np.empty((2, 0), np.intp)
    keep |= in_chain & (lengths < _BEAD_SPACING) & _is_typical(lengths[in_chain], _BEAD_SPACING)
    keep |= between & (lengths < _COVALENT) & is_heavy[children] & (sizes[children] > 1) & (sizes[parents] > 1)
    keep &= (labels[children] != labels[parents]) & ((lengths < _SPLIT / 2) | (box is None))
    return np.array([parents[keep], children[keep]])


def _is_typical(lengths: Floats, limit: float) -> bool:
    return bool(lengths.size and _OVERLAP < np.median(lengths) < limit)
