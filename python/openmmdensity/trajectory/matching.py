"""Which atom of another file is which atom of a structure: residues are paired first, and then their atoms by name."""

import collections
import difflib
import functools
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np

from ..core.inputs import InputError
from .residues import Integers, Strings, changes, name_monomer
from .structure import Structure

_NAME_WIDTH = 4  # PDB files cut longer names.
_SHORTEST_RUN = 4  # Fewer residues in a row may be the same by chance.
_POLYMER, _WATER = "polymer", "HOH"

#: A residue's standard name, its number with any insertion code, and its chain.
_Label = tuple[str, str, str]


def match_atoms(structure: Structure, atoms: Integers, other: Structure, other_name: str) -> Integers:
    """The index in `other` of each of these atoms of the structure. Raises InputError for the first that has none.

    `other` may have more atoms or fewer, in another order, with other numbers, and with another force field's names.
    """
    identity = ("names", "resnames", "resids", "chainIDs")
    if _is_named(structure) and all(np.array_equal(structure.column(key), other.column(key)) for key in identity):
        return atoms
    if _is_named(structure) and _is_named(other):
        partners = _match_names(_Residues(structure), atoms, _Residues(other))
    else:
        partners = _match_places(structure, atoms, other, other_name)
    for atom in atoms[partners < 0][:1]:
        raise InputError(f"{other_name} has no partner for the structure's {structure.name_atom(atom)}")
    return partners


def _is_named(structure: Structure) -> bool:
    has_names = "resnames" in structure.columns and "names" in structure.columns
    return has_names and bool(structure.resindices.any() or not _are_symbols(structure.names, structure.elements))


def _are_symbols(names: Iterable[str], elements: Iterable[str]) -> bool:
    return all(name.upper() == element.upper() for name, element in zip(names, elements, strict=True))


def _match_places(structure: Structure, atoms: Integers, other: Structure, other_name: str) -> Integers:
    """Without residues the order must be the same, which elements, types and LAMMPS's ids may disprove."""
    if len(other) not in (len(structure), len(atoms)):
        raise InputError(
            f"{other_name} has {len(other)} atoms, which cannot be matched by name; it must have all "
            f"{len(structure)} of the structure or the {len(atoms)} chosen ones, in the same order"
        )
    partners = atoms if len(other) == len(structure) else np.argsort(np.argsort(atoms))
    labels, others = _label_atoms(structure)[atoms], _label_atoms(other)[partners]
    elements, other_elements = structure.elements[atoms], other.elements[partners]
    are_nameless = "names" not in structure.columns and "names" not in other.columns
    is_number = np.char.isdigit(labels)
    are_types = (is_number == np.char.isdigit(others)) & (is_number | are_nameless) & (labels != "") & (others != "")
    differs = np.where((elements != "") & (other_elements != ""), elements != other_elements, are_types)
    differs &= ~np.char.startswith(labels, others) | is_number  # Some writers take SOD for S.
    differs = (differs | np.array_equal(np.sort(labels), np.sort(others))) & (labels != others)
    if are_nameless and "ids" in structure.columns and "ids" in other.columns:
        differs |= structure.columns["ids"][atoms] != other.columns["ids"][partners]
    return np.where(differs, -1, partners)


def _label_atoms(structure: Structure) -> Strings:
    return np.char.upper(structure.column("names" if "names" in structure.columns else "types"))


class _Residues:
    """A structure's residues, each with its `atoms`, its `labels`, and the `families` within which it is paired."""

    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        self.names = np.char.upper(structure.names).astype(f"U{_NAME_WIDTH}")
        order = np.argsort(structure.resindices, kind="stable")
        starts = np.flatnonzero(changes(structure.resindices[order]))
        self.atoms, firsts = np.split(order, starts[1:]), order[starts]
        resnames = structure.column("resnames")[firsts].tolist()
        self.monomers = list(map(functools.cache(name_monomer), resnames))
        is_water = structure.is_water[firsts].tolist()
        self.families = []
        for atoms, resname, monomer, wet in zip(self.atoms, resnames, self.monomers, is_water, strict=True):
            ion = structure.elements[atoms[0]] if len(atoms) == 1 and not wet and not monomer else ""
            self.families.append(_POLYMER if monomer else _WATER if wet else ion or resname[:3])
            if ion:
                self.names[atoms] = ion.upper()
        numbers = np.char.add(structure.column("resids")[firsts].astype(str), structure.column("icodes")[firsts])
        chains, segments = (structure.column(name)[firsts] for name in ("chainIDs", "segids"))
        kinds = [monomer or family for monomer, family in zip(self.monomers, self.families, strict=True)]
        places = numbers.tolist(), np.where(chains != "", chains, segments).tolist()
        self.labels: list[_Label] = list(zip(kinds, *places, strict=True))

    def group(self, shared: set[str]) -> dict[Hashable, list[int]]:
        """The residues of each family. One whose name is not among those `shared` goes by the names of its atoms."""
        groups = collections.defaultdict[Hashable, list[int]](list)
        for at, family in enumerate(self.families):
            groups[family if family in shared else frozenset(self.names[self.atoms[at]].tolist())].append(at)
        return groups

    def describe(self, residue: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The names and the elements of a residue's atoms."""
        atoms = self.atoms[residue]
        return tuple(self.names[atoms].tolist()), tuple(self.structure.elements[atoms].tolist())


def _match_names(mine: _Residues, atoms: Integers, theirs: _Residues) -> Integers:
    are_alike = (
        (mine.names == theirs.names) | (mine.structure.names == theirs.structure.names)
        if len(mine.names) == len(theirs.names)
        else False
    )
    if np.all(are_alike) and _is_in_order(mine, theirs):
        return atoms
    partners, is_chosen = np.full(len(mine.names), -1), np.zeros(len(mine.names), bool)
    is_chosen[atoms] = True
    shared = set(mine.families) & set(theirs.families)
    candidates, pair_atoms = theirs.group(shared), functools.cache(_pair_atoms)
    for family, residues in mine.group(shared).items():
        wanted = [at for at, residue in enumerate(residues) if is_chosen[mine.atoms[residue]].any()]
        others = candidates[family]
        found = _align([mine.labels[at] for at in residues], [theirs.labels[at] for at in others], wanted, family)
        for residue, other in ((residues[at], others[found[at]]) for at in wanted if found[at] >= 0):
            places = pair_atoms(mine.labels[residue][0], *mine.describe(residue), *theirs.describe(other))
            partners[mine.atoms[residue]] = np.append(theirs.atoms[other], -1)[places]
    return np.asarray(partners[atoms])


def _is_in_order(mine: _Residues, theirs: _Residues) -> bool:
    """Whether atoms whose names agree are the same, and not of other monomers or of copies that changed places."""
    if len(mine.labels) != len(theirs.labels):
        return True
    differs = any(one and other and one != other for one, other in zip(mine.monomers, theirs.monomers, strict=True))
    return not differs and (mine.labels == theirs.labels or sorted(mine.labels) != sorted(theirs.labels))


def _look_up(keys: Iterable[Hashable], others: Iterable[Hashable]) -> list[int]:
    """The place of each key among the others, or -1. Equal keys are paired in their order."""
    places = collections.defaultdict[Hashable, collections.deque[int]](collections.deque)
    for at, key in enumerate(others):
        places[key].append(at)
    return [places[key].popleft() if places[key] else -1 for key in keys]


def _align(mine: list[_Label], theirs: list[_Label], wanted: list[int], family: Hashable) -> Sequence[int]:
    """Each residue's partner or -1, by the first way that pairs all the wanted ones, or else that pairs the most."""
    best: Sequence[int] = [-1] * len(mine)
    for found in _list_alignments(mine, theirs, wanted, family):
        best = max(best, found, key=lambda each: sum(each[at] >= 0 for at in wanted))
        if all(best[at] >= 0 for at in wanted):
            break
    return best


def _list_alignments(
    mine: list[_Label], theirs: list[_Label], wanted: list[int], family: Hashable
) -> Iterator[Sequence[int]]:
    kinds, others = ([label[0] if family == _POLYMER else "" for label in each] for each in (mine, theirs))
    if kinds == others and sorted(mine) != sorted(theirs):
        yield range(len(mine))
    for end in (3, 2):  # By number with the chain and without, unless equal numbers are often other monomers.
        found = _look_up((label[1:end] for label in mine), (label[1:end] for label in theirs))
        agreeing = [at if at >= 0 and others[at] == kind else -1 for kind, at in zip(kinds, found, strict=True)]
        if len(mine) - agreeing.count(-1) >= 0.9 * (len(mine) - found.count(-1)):
            yield agreeing
    if [kinds[at] for at in wanted] == others:
        yield _look_up(range(len(mine)), wanted)
    if family == _POLYMER:
        yield _align_sequences(kinds, others)


def _align_sequences(kinds: list[str], others: list[str]) -> list[int]:
    """Pairs runs of the same monomers, the longest first, so that chains may also have changed places."""
    found = [-1] * len(kinds)
    while True:
        start, other, size = difflib.SequenceMatcher(None, kinds, others, autojunk=False).find_longest_match()
        if size < _SHORTEST_RUN:
            return found
        found[start : start + size] = range(other, other + size)
        kinds[start : start + size], others[other : other + size] = ["paired"] * size, ["taken"] * size


def _pair_atoms(
    kind: str, names: Sequence[str], elements: Sequence[str], others: Sequence[str], other_elements: Sequence[str]
) -> list[int]:
    """The place of each of a residue's atoms in its partner, or -1."""
    if sorted(names) == sorted(others):
        return _look_up(names, others)
    if elements == other_elements and (_are_symbols(names, elements) or _are_symbols(others, elements)):
        return list(range(len(names)))
    return _look_up(_standardise(kind, names, elements), _standardise(kind, others, other_elements))


def _standardise(kind: str, names: Sequence[str], elements: Sequence[str]) -> list[str]:
    """The Protein Data Bank's names, from OpenMM's table of those that force fields use."""
    from openmm.app import PDBFile

    PDBFile._loadNameReplacementTables()
    table = PDBFile._atomNameReplacements.get(kind, {})
    if kind == _WATER:
        return [
            table.get(name, name) if element == "H" else element for name, element in zip(names, elements, strict=True)
        ]
    turned = (name if name in table else re.sub(r"^(\d)(.+)", r"\2\1", name).replace("*", "'") for name in names)
    return [table.get(name, name) for name in turned]
