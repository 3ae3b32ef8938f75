"""Making molecules whole across a periodic box.

Atoms are tied by *links*: the structure's bonds and, where it has none, guesses from one frame's geometry. A link
that spans the box in some frame moves everything beyond it, in a spanning tree, by whole box vectors.

The graphs are handled without SciPy, whose import would take longer than the work.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..core.inputs import Floats, InputError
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
_SPLIT = 2.0  # A link this long is a split even if no box explains it.

_REMEDY = "use periodic=True for nearest images, or asStored=True to take the coordinates as they are"


class _Tree(NamedTuple):
    """The atoms in depth-first order, so that those beyond a link are a range of it, from `first` to `end`."""

    #: Each atom's place in the order.
    rank: Integers
    #: +1 for a link from parent to child, -1 for the reverse, and 0 for one that closes a ring.
    direction: Integers
    first: Integers
    end: Integers


class Molecules:
    """The molecules that contain some atoms. `positions` (nm, all atoms) and `box` are those of any one frame."""

    def __init__(self, structure: Structure, links: Links, atoms: Integers, positions: Floats, box: Floats) -> None:
        self._structure = structure
        labels = label_molecules(links, len(positions))
        wanted = np.isin(labels, labels[atoms])
        #: The indices of all atoms of these molecules, ascending.
        self.indices = np.flatnonzero(wanted)
        links = links[:, wanted[links[0]]]
        lengths = np.nan_to_num(nearest_lengths(positions[links[1]] - positions[links[0]], box))
        plausible = max(1.0, 4 * float(np.median(lengths))) if len(lengths) else 0
        self._limits = 2 * np.minimum(lengths, plausible) + 0.2
        self._links = np.searchsorted(self.indices, links)
        self._roots = np.flatnonzero(labels[self.indices] == self.indices)

    @functools.cached_property
    def _tree(self) -> _Tree:
        size = len(self.indices)
        low, high = self._links
        ends = np.concatenate([low, high])
        neighbors = np.concatenate([high, low])[np.argsort(ends, kind="stable")].tolist()
        starts = [0, *np.bincount(ends, minlength=size).cumsum().tolist()]
        order, parents, waiting = [], [-1] * size, self._roots.tolist()
        for root in waiting:
            parents[root] = size
        while waiting:
            order.append(atom := waiting.pop())
            for neighbor in neighbors[starts[atom] : starts[atom + 1]]:
                if parents[neighbor] < 0:
                    parents[neighbor] = atom
                    waiting.append(neighbor)
        counts = [1] * (size + 1)
        for atom in reversed(order):
            counts[parents[atom]] += counts[atom]
        rank, parent = np.argsort(order), np.array(parents)
        direction = (parent[high] == low).astype(np.intp) - (parent[low] == high)
        children = np.where(direction > 0, high, low)
        return _Tree(rank, direction, rank[children], rank[children] + np.array(counts)[children])

    def join(self, planes: Floats, boxes: Floats, frames: Sequence[int]) -> None:
        """Makes the molecules whole in place, leaving each one's first atom. `planes` has shape (F, 3, `indices`)."""
        low, high = self._links
        vectors = planes.take(high, 2)
        vectors -= planes.take(low, 2)
        has_box = ~np.isnan(boxes[:, :1, :1])
        inverses = np.linalg.inv(np.where(has_box, boxes, np.eye(3))) * has_box
        boxes = np.nan_to_num(boxes)
        reach = max(vectors.max(initial=0), -vectors.min(initial=0))
        if reach < _SPLIT / 2 and reach * np.abs(inverses).sum(1).max() < 0.5:
            return
        rows, long = np.nonzero(np.einsum("fji,fji->fi", vectors, vectors) > self._limits.min() ** 2)
        stretched = vectors[rows, :, long]
        images = np.rint(np.einsum("ij,ijk->ik", stretched, inverses[rows]))
        crosses = images.any(1)
        lengths = np.linalg.norm(stretched - np.einsum("ij,ijk->ik", images, boxes[rows]), axis=1)
        for at in np.flatnonzero((lengths > self._limits[long]) & (crosses | (lengths > _SPLIT)))[:1]:
            cause = "a box that does not join them (was it rotated or fitted?)" if has_box[rows[at]] else "no box"
            raise InputError(
                f"a molecule is split in frame {frames[rows[at]]}: {self._name_link(long[at])} are "
                f"{np.linalg.norm(stretched[at]):.2f} nm apart, and the frame has {cause}; make the molecules whole "
                f"beforehand, give the right box with box=..., {_REMEDY}"
            )
        if crosses.any():
            self._move(planes, boxes, rows[crosses], long[crosses], images[crosses])
            self._require_closed_rings(planes, inverses, frames)

    def _move(self, planes: Floats, boxes: Floats, rows: Integers, links: Integers, images: Floats) -> None:
        """Takes `images` box vectors off each of these links, each in its own frame."""
        tree = self._tree
        moves = images * tree.direction[links, None]
        steps = np.zeros((len(planes), 3, len(self.indices) + 1))
        for axis in range(3):
            np.subtract.at(steps[:, axis], (rows, tree.first[links]), moves[:, axis])
            np.add.at(steps[:, axis], (rows, tree.end[links]), moves[:, axis])
        planes += boxes.transpose(0, 2, 1) @ steps.cumsum(2, out=steps).take(tree.rank, 2)

    def _require_closed_rings(self, planes: Floats, inverses: Floats, frames: Sequence[int]) -> None:
        rings = np.flatnonzero(self._tree.direction == 0)
        low, high = self._links[:, rings]
        spans = np.linalg.norm(planes[:, :, high] - planes[:, :, low], axis=1)
        in_widths = spans * np.linalg.norm(inverses, axis=1).max(1, keepdims=True)
        for row, ring in np.argwhere((spans > self._limits[rings]) & (in_widths > 0.5))[:1].tolist():
            raise InputError(
                f"a molecule cannot be made whole in frame {frames[row]}: through "
                f"{self._name_link(int(rings[ring]))} it is bonded to its own periodic image; {_REMEDY}"
            )

    def _name_link(self, link: int) -> str:
        return " and ".join(self._structure.name_atom(atom) for atom in self.indices[self._links[:, link]])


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
    if "resnames" not in structure.columns or "names" not in structure.columns:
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
    keep &= (labels[children] != labels[parents]) & ((lengths < _SPLIT / 2) | (not is_box(box)))
    return np.array([parents[keep], children[keep]])


def _is_typical(lengths: Floats, limit: float) -> bool:
    return bool(lengths.size and _OVERLAP < np.median(lengths) < limit)
