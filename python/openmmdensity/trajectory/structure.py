"""The atoms of a structure file as arrays, and as an MDAnalysis Universe for those who ask."""

import contextlib
import functools
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from ..core.inputs import Floats
from .elements import assign_elements, elements_of_symbols, weights_of
from .particles import find_beads, find_beads_by_name, find_sites
from .residues import (
    Integers,
    Mask,
    Strings,
    changes,
    decode_numbers,
    find_later_locations,
    find_residues,
    find_water,
)

if TYPE_CHECKING:
    import MDAnalysis as mda

#: For each atom, by MDAnalysis's names for the attributes and in its units.
Columns = dict[str, NDArray[Any]]

_TEXT_COLUMNS = ("names", "elements", "types", "altLocs", "resnames", "icodes", "chainIDs", "segids")
_NUMBER_COLUMNS = ("resids", "masses", "charges", "radii")
_RESIDUE_COLUMNS = ("resids", "resnames", "icodes")


class Structure:
    """The atoms of a file. Residues and segments are counted from 0, and `bonds` gives pairs of atoms."""

    #: The angles of the box in degrees, if the file has them. Amber's text trajectories do not.
    angles: Floats | None = None

    def __init__(
        self,
        columns: Columns,
        resindices: Integers,
        segindices: Integers,
        bonds: Callable[[], Any] = list,
        units: str = "",
    ) -> None:
        self.columns = columns
        self.resindices = resindices
        self.segindices = segindices
        #: The style of units in LAMMPS's terms, if the file has one. It holds for trajectories that name none.
        self.units = units
        self._list_bonds = bonds
        self._parsed: mda.Universe | None = None
        masses = self.column("masses", np.nan)
        if not (masses > 1).any() and not (masses != masses[:1])[~np.isnan(masses)].any():
            columns.pop("masses", None)  # A default, not a mass.
        if units == "lj" or not (masses > 1).any():
            masses = np.full(len(self), np.nan)  # They are not in daltons.
        stated, resnames = self.column("elements"), self.column("resnames")
        self._is_stated = elements_of_symbols(stated) != ""
        #: Each atom's element, or an empty string if it has none.
        self.elements = assign_elements(stated, masses, self.names, resnames, resindices, lambda: self.bonds)
        is_bead = find_beads_by_name(self, masses)
        #: Marks lone pairs, Drude particles and dummy masses, but no virtual site that stands for an atom or a bead.
        self.is_massless = find_sites(self, masses, is_bead, self._is_stated)
        self.elements[self.is_massless | is_bead] = ""
        self._has_masses = not np.isnan(masses).all()
        columns["elements"] = self.elements

    def find_beads(self, positions: Floats) -> None:
        """Takes the elements from beads that are named like atoms, which a frame in nm shows if no masses do."""
        if not self._has_masses and (is_bead := find_beads(self, positions, self._is_stated)).any():
            self.elements[is_bead] = ""
            self.is_massless &= ~is_bead | (self.names == "CA")
            vars(self).pop("is_water", None)

    @classmethod
    def from_records(
        cls,
        columns: Columns,
        numbers: Strings,
        width: int,
        *,
        breaks: Mask | None = None,
        bonds: Any = (),
        from_openmm: bool = False,
    ) -> Self:
        """From a file that lists its atoms. Their residues' `numbers` are text, from a column of this `width`.

        `breaks` marks atoms that start a chain although the chain's name stays the same.
        """
        if "segids" not in columns or (columns["segids"] == "").all():
            chains = columns.get("chainIDs", np.full(len(numbers), ""))
            columns["segids"] = chains if (chains != "").any() else np.full(len(numbers), "SYSTEM")
        chain_starts = changes(*(columns[name] for name in ("segids", "chainIDs") if name in columns))
        resindices = find_residues(numbers, columns, chain_starts if breaks is None else chain_starts | breaks)
        firsts = np.unique(resindices, return_index=True)[1]
        resids = decode_numbers(numbers[firsts].tolist(), chain_starts[firsts].tolist(), width, from_openmm)
        columns["resids"] = np.array(resids)[resindices]
        return cls(columns, resindices, changes(columns["segids"]).cumsum() - 1, lambda: bonds)

    @classmethod
    def from_universe(cls, universe: "mda.Universe", *, may_have_guessed: bool = True, units: str = "") -> Self:
        """From MDAnalysis's atoms. Masses that it has guessed from names are no evidence, and are left out."""
        atoms = universe.atoms
        columns = {name: column(atoms, name) for name in _TEXT_COLUMNS if hasattr(atoms, name)}
        columns |= {name: getattr(atoms, name) for name in _NUMBER_COLUMNS if hasattr(atoms, name)}
        if may_have_guessed and "masses" in columns:
            masses = np.nan_to_num(columns["masses"])
            guesses = (weights_of(elements_of_symbols(column(atoms, name))) for name in ("elements", "types"))
            is_guess = np.any([np.isclose(masses, guess, 1e-3) for guess in guesses], 0)
            if (is_guess | (masses == 0)).all():
                del columns["masses"]

        def list_bonds() -> Any:
            return atoms.bonds.indices if hasattr(atoms, "bonds") else []

        structure = cls(columns, atoms.resindices, atoms.segindices, list_bonds, units)
        structure._parsed = universe
        if hasattr(atoms, "positions"):
            structure.find_beads(atoms.positions / 10)
        return structure

    def __len__(self) -> int:
        return len(self.resindices)

    def column(self, name: str, default: object = "") -> NDArray[Any]:
        """An attribute of each atom, or the default if the file does not have that attribute."""
        return self.columns[name] if name in self.columns else np.full(len(self), default)

    @property
    def names(self) -> Strings:
        """Each atom's name."""
        return self.column("names")

    @property
    def masses(self) -> Floats:
        """In daltons: the file's, or else the element's; 0 for what `is_massless`, and NaN if it is unknown."""
        stated = self.column("masses", np.nan)
        return np.where(np.isnan(stated), np.where(self.is_massless, 0, weights_of(self.elements)), stated)

    @functools.cached_property
    def bonds(self) -> Integers:
        """The bonds that the file lists, each once and with the lower atom first: shape (bonds, 2)."""
        low, high = np.sort(np.array(self._list_bonds(), np.intp).reshape(-1, 2)).T
        codes = np.sort((low * len(self) + high)[low != high])
        return np.column_stack(np.divmod(codes[changes(codes)], len(self)))

    @functools.cached_property
    def is_water(self) -> Mask:
        """Marks the atoms of water, which is known by its composition or its name."""
        return find_water(self.column("resnames"), self.elements, self.masses, self.resindices)

    @functools.cached_property
    def is_later_location(self) -> Mask:
        """Marks the atoms of every alternate location but the first of each residue."""
        places = [self.column(name) for name in ("segids", "chainIDs", "resids", "icodes")]
        return find_later_locations(self.column("altLocs"), places)

    def name_atom(self, index: int) -> str:
        """An atom as a message names it: "atom 4 (CA of MET 1)"."""
        name, residue, number = (self.column(key)[index] for key in ("names", "resnames", "resids"))
        return f"atom {index} ({name} of {residue} {number})" if name and residue else f"atom {index}"

    def make_universe(self) -> "mda.Universe":
        """These atoms for MDAnalysis, without coordinates. It is the parser's own Universe if MDAnalysis read them."""
        universe = self._build_universe() if self._parsed is None else self._parsed
        universe.add_TopologyAttr("elements", self.elements.astype(object))
        types = np.where(self.is_massless, "EP", np.char.upper(self.elements))
        for name, values in (("types", types.astype(object)), ("masses", np.nan_to_num(self.masses))):
            if not hasattr(universe.atoms, name):
                universe.add_TopologyAttr(name, values)
        return universe

    def _build_universe(self) -> "mda.Universe":
        import MDAnalysis as mda

        residues, segments = (np.unique(each, return_index=True)[1] for each in (self.resindices, self.segindices))
        universe = mda.Universe.empty(
            len(self),
            len(residues),
            len(segments),
            atom_resindex=self.resindices,
            residue_segindex=self.segindices[residues],
        )
        defaults = {"ids": np.arange(len(self)) + 1, "resids": self.resindices + 1}
        for name, values in (defaults | {"segids": np.full(len(self), "SYSTEM")} | self.columns).items():
            rows = segments if name == "segids" else residues if name in _RESIDUE_COLUMNS else slice(None)
            universe.add_TopologyAttr(name, values[rows].astype(object if values.dtype.kind == "U" else values.dtype))
        universe.add_TopologyAttr("resnums", universe.residues.resids)
        if len(self.bonds):
            universe.add_TopologyAttr("bonds", list(map(tuple, self.bonds.tolist())))
        return universe


def column(atoms: "mda.AtomGroup", name: str, default: object = "") -> NDArray[Any]:
    """`Structure.column` for MDAnalysis's atoms."""
    values = getattr(atoms, name) if hasattr(atoms, name) else np.full(len(atoms), default)
    return np.asarray(values, type(default))


def quietly() -> contextlib.AbstractContextManager[Any]:
    """Silences MDAnalysis's writers, which warn about every optional column that atoms lack. Not for reading."""
    return warnings.catch_warnings(action="ignore")
