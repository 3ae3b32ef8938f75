"""What a system is made of: heavy atoms, molecules, chains, and which of them are solute, solvent or a bulk phase."""

import functools
import itertools
import re
import string
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.inputs import Floats
from .boxes import is_box
from .molecules import Links, find_links, label_molecules
from .proximity import count_near, get_host_analyzer
from .residues import Integers, Mask, Strings, find_polymer, match_names
from .structure import Structure

#: This many copies of a molecule are a phase of their own, unless they are bound.
_MANY = 8
#: Particles to the nm^3, hydrogens apart. Liquids and crystals have about 30, and a protein in its water box under 10.
_DENSE = 20
_TOUCHING, _COVALENT, _WIDEST_BOND = 0.6, 0.18, 0.25  # In nm.
_FEWEST_OF_SHEET = 64

_LIPID = re.compile(
    r"[DPSO][A-Z]P[ACEGIS]\w?|[DPS][A-Z]SM|[PS]SM|CHL1?|CHOL|ERG|T[LMO]CL\d?|CDL\d?|DPC|SDS|LMT|BOG|P[ACES]|PGR|OL|MY|ST"
)
_ION_BEAD = re.compile(r"(NA|CL|K|CA|MG)[+-]?\d?|T?Q[AD5]?")
_NO_IONS = ["H", "C", "N", "O", "P", "S", "B", "Si", "Se", "He", "Ne", "Ar", "Kr", "Xe", ""]
_MONOVALENT = ["Li", "Na", "K", "Rb", "Cs", "F", "Cl", "Br", "I"]
# An ion is bound if this many of the solute's N, O and S lie within this many nm. Singly charged ions also visit the
# surface, where they touch one or two.
_LIGANDS_OF_MONOVALENT, _LIGANDS_OF_OTHERS = (3, 0.35), (1, 0.29)


class Composition:
    """Sorts a structure's atoms, with the help of one frame in nm. Every mask has an entry for each atom."""

    def __init__(self, structure: Structure, positions: Floats, box: Floats) -> None:
        self._structure, self._positions, self._box = structure, positions, box

    @functools.cached_property
    def is_heavy(self) -> Mask:
        """Marks atoms and beads, but not hydrogens, lone pairs, Drude particles or dummy masses."""
        return np.asarray((self._structure.elements != "H") & ~self._structure.is_massless)

    @functools.cached_property
    def links(self) -> Links:
        """The bonds, and guesses where the structure lists none."""
        return find_links(self._structure, self._positions, self._box)

    @functools.cached_property
    def molecules(self) -> Integers:
        """For each atom, the lowest index in its molecule."""
        residues = self._structure.resindices
        links = [self.links]
        if self._has_residues:  # Virtual sites have no bonds, and an XYZ file is no molecule.
            links.append(np.array([np.unique(residues, return_index=True)[1][residues], np.arange(len(residues))]))
        return label_molecules(np.hstack(links), len(residues))

    @functools.cached_property
    def is_polymer(self) -> Mask:
        """Marks the molecules that are proteins or nucleic acids, with their modified residues."""
        return self._spread(find_polymer(self._structure.column("resnames")))

    @functools.cached_property
    def is_solvent(self) -> Mask:
        """Marks water, free ions, and lipids and other small molecules of which there are many, unless bound."""
        structure = self._structure
        if not self.has_molecules:
            return np.zeros(len(structure), bool)
        is_solvent = structure.is_water.copy()
        is_chain = self.is_polymer & self._spread(structure.resindices != structure.resindices[self.molecules])
        is_lipid = self._spread(match_names(_LIPID, structure.column("resnames"))) & ~self.is_polymer
        if self._count(is_lipid) >= _MANY:
            is_solvent |= is_lipid
        for is_kind in self._list_frequent(~is_solvent & ~is_chain & ~self._is_ion):
            is_bound = self._count_near(is_kind & self.is_heavy, is_chain & self.is_heavy, _TOUCHING) > 0
            is_bound |= self._count_near(is_kind & self.is_heavy, ~is_kind & ~is_solvent & self.is_heavy, _COVALENT) > 0
            if self._count(is_bound) < 0.9 * self._count(is_kind):
                is_solvent |= is_kind
        is_other = ~is_solvent & ~self._is_ion
        if not is_other.any() and not is_solvent.any() and self._count(self._is_ion) < _MANY:
            return is_solvent  # A few ions alone are the solute.
        is_free, can_bind = self._is_ion.copy(), is_other & np.isin(structure.elements, ("N", "O", "S"))
        is_monovalent = np.isin(structure.elements, _MONOVALENT)
        for is_kind, (count, reach) in ((is_monovalent, _LIGANDS_OF_MONOVALENT), (~is_monovalent, _LIGANDS_OF_OTHERS)):
            is_free &= ~self._spread(self._count_near(is_free & is_kind, can_bind, reach, count) >= count)
        return is_solvent | is_free

    @functools.cached_property
    def is_solute(self) -> Mask:
        """Marks all that is not solvent, with alternate locations counted once."""
        return ~self.is_solvent & ~self._structure.is_later_location

    def has_bulk(self, atoms: Integers) -> bool:
        """Whether some of these atoms belong to a phase that fills the box, and so goes on beyond its faces."""
        if self._structure.is_water[atoms].any() or self.is_solvent[atoms].any():
            return True
        if not self.has_molecules:
            return True
        is_heavy = self.is_solute & self.is_heavy
        is_dense = is_box(self._box) and is_heavy.sum() > _DENSE * abs(np.linalg.det(self._box))
        if (is_dense and not self.is_polymer.any()) or self._spans_box(atoms[~self.is_polymer[atoms]]):
            return True
        for is_kind in self._list_frequent(self.is_solute & self.is_polymer):
            if is_kind[atoms].any() and not self._is_one_complex(is_heavy, is_kind):
                return True
        return False

    @functools.cached_property
    def chains(self) -> Strings:
        """Each atom's chain. The solute's molecules get names of their own where the file does not tell them apart."""
        structure = self._structure
        named, segments = structure.column("chainIDs"), structure.column("segids")
        chains = np.where(named != "", named, np.where(segments == "SYSTEM", "", segments)).astype(object)
        # Without bonds, a named chain that lacks a loop looks like two molecules.
        has_bonds = 2 * len(structure.bonds) > (~structure.is_water).sum()
        is_unclear = ~self.is_solvent & ((chains == "") | has_bonds)
        firsts = np.unique(self.molecules[is_unclear]) if self._has_residues or has_bonds else np.empty(0, np.intp)
        used = set(chains.tolist())
        letters = (name for name in itertools.chain(string.ascii_uppercase, map(str, itertools.count(27))))
        renamed = np.full(len(structure), "", object)
        for name in dict.fromkeys(chains[firsts].tolist()):
            if len(sharing := firsts[chains[firsts] == name]) > 1:
                for number, first in enumerate(sharing, 1):
                    renamed[first] = (
                        f"{name}{number if number > 1 else ''}"
                        if name
                        else next(each for each in letters if each not in used)
                    )
        return np.where(renamed[self.molecules] != "", renamed[self.molecules], chains).astype(str)

    @property
    def has_molecules(self) -> bool:
        """Whether the structure tells its molecules at all, by residues or by bonds."""
        return self._has_residues or len(self._structure.bonds) > 0

    @property
    def _has_residues(self) -> bool:
        return "resnames" in self._structure.columns or bool(self._structure.resindices.any())

    @functools.cached_property
    def _is_ion(self) -> Mask:
        structure = self._structure
        is_bead = (structure.elements == "") & match_names(_ION_BEAD, structure.names)
        sizes = np.bincount(self.molecules, ~structure.is_massless & ~structure.is_later_location)[self.molecules]
        return self._spread((sizes == 1) & (~np.isin(structure.elements, _NO_IONS) | is_bead))

    def _spread(self, marked: Mask) -> Mask:
        """Marks every atom of the molecules that have a marked one."""
        has_one = np.zeros(len(marked), bool)
        has_one[self.molecules[marked]] = True
        return has_one[self.molecules]

    def _count(self, marked: Mask) -> int:
        """The number of molecules that have a marked atom."""
        return len(np.unique(self.molecules[marked]))

    def _list_frequent(self, marked: Mask) -> list[Mask]:
        """Marks each kind of which there are many among these molecules: those of one size and first residue."""
        firsts = np.unique(self.molecules[marked])
        names = np.unique(self._structure.column("resnames")[firsts], return_inverse=True)[1]
        sizes = np.bincount(self.molecules)[firsts]
        _, kinds, counts = np.unique(names * (len(marked) + 1) + sizes, return_inverse=True, return_counts=True)
        return [np.isin(self.molecules, firsts[kinds == kind]) for kind in np.flatnonzero(counts >= _MANY)]

    def _count_near(self, these: Mask, others: Mask, reach: float, most: int = 1) -> NDArray[Any]:
        return count_near(self._finite, self._images, these, others, reach, most)

    def _spans_box(self, atoms: Integers) -> bool:
        """Whether one of these atoms is in a sheet, a tube or a slab: a large molecule with no gap along some axis."""
        if not is_box(self._box):
            return False
        sizes, inverse = np.bincount(self.molecules, self.is_heavy), np.linalg.inv(self._box)
        for first in np.unique(self.molecules[atoms][sizes[self.molecules[atoms]] >= _FEWEST_OF_SHEET]):
            along = np.sort(self._finite[self.molecules == first] @ inverse % 1, axis=0)
            if (
                np.diff(along, axis=0, append=along[:1] + 1).max(0) < _WIDEST_BOND * np.linalg.norm(inverse, axis=0)
            ).any():
                return True
        return False

    def _is_one_complex(self, is_heavy: Mask, is_kind: Mask) -> bool:
        """Whether the molecules of a kind all hold on to each other, directly or through other marked atoms."""
        touching = get_host_analyzer().contacts(
            self._finite, _TOUCHING, self.molecules, box=self._images, particles=np.flatnonzero(is_heavy)
        )
        complexes = label_molecules(np.array(touching.nonzero(), np.intp), len(is_heavy))
        return len(np.unique(complexes[self.molecules[is_kind]])) == 1

    @property
    def _images(self) -> Floats | None:
        return self._box if is_box(self._box) else None

    @property
    def _finite(self) -> Floats:
        """The positions. Those that are not finite are reported when frames are read, if they matter."""
        return np.nan_to_num(self._positions, posinf=0, neginf=0)
