"""The options of the pair statistics, as the bindings take them."""

from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from openmm import unit

from .inputs import Indices, InputError, Length, as_indices, as_integer, as_integers, as_length, as_numbers

if TYPE_CHECKING:
    from scipy.sparse import sparray

#: A number in degrees, or a Quantity.
Angle: TypeAlias = float | unit.Quantity
#: Pairs of groups as rows, or as the entries of a sparse array that are not zero.
GroupPairs: TypeAlias = "ArrayLike | sparray"


class AtomLists(NamedTuple):
    """Which atoms take part."""

    particles: Indices | None
    sources: Indices | None
    groups: Indices | None

    @property
    def is_empty(self) -> bool:
        """Whether a side has no atoms, as a selection that follows the frames may."""
        return any(side is not None and not len(side) for side in (self.particles, self.sources))


class RdfOptions(NamedTuple):
    """As in C++."""

    cutoff: float
    bins: int
    atoms: AtomLists
    by_frame: bool


class ContactOptions(NamedTuple):
    """As in C++."""

    cutoff: float
    atoms: AtomLists
    native: Indices
    by_frame: bool


class HydrogenBondOptions(NamedTuple):
    """As in C++."""

    donors: Indices
    acceptors: Indices
    cutoff: float
    angle: float
    groups: Indices | None


def as_atom_lists(
    particles: ArrayLike | None = None, sources: ArrayLike | None = None, groups: ArrayLike | None = None
) -> AtomLists:
    """The three lists as int32."""
    return AtomLists(as_indices("particles", particles), as_indices("sources", sources), as_indices("groups", groups))


def as_rdf_options(cutoff: Length, bins: int, atoms: AtomLists, *, by_frame: bool = False) -> RdfOptions:
    """The options of an RDF."""
    return RdfOptions(as_length("cutoff", cutoff), as_integer("bins", bins), atoms, by_frame)


def as_contact_options(
    cutoff: Length, atoms: AtomLists, native: GroupPairs = (), *, by_frame: bool = False
) -> ContactOptions:
    """The options of contacts."""
    if hasattr(native, "tocoo"):
        entries = native.tocoo()
        native = np.column_stack([entries.row, entries.col])[entries.data != 0]
    return ContactOptions(as_length("cutoff", cutoff), atoms, as_pairs("native", native, "two groups"), by_frame)


def as_bond_options(
    donors: ArrayLike, acceptors: ArrayLike, cutoff: Length, angle: Angle, groups: ArrayLike | None = None
) -> HydrogenBondOptions:
    """The options of hydrogen bonds."""
    accepting = as_indices("acceptors", acceptors)
    if accepting is None:
        raise InputError("acceptors must be a list of atoms, got None; getDonorsAndAcceptors finds them in a topology")
    return HydrogenBondOptions(
        as_donors(donors), accepting, as_length("cutoff", cutoff), _as_degrees(angle), as_indices("groups", groups)
    )


def as_donors(donors: ArrayLike) -> Indices:
    """Heavy atoms and their hydrogens, shape (D, 2)."""
    return as_pairs("donors", donors, "a heavy atom and one of its hydrogens")


def as_pairs(name: str, value: ArrayLike, meaning: str) -> Indices:
    """Rows of two int32."""
    pairs = as_integers(name, value, np.int32)
    if pairs.shape != (0,) and pairs.shape[1:] != (2,):
        raise InputError(f"{name} must have shape (K, 2), with {meaning} in each row, got shape {pairs.shape}")
    return pairs.reshape(-1, 2)


def _as_degrees(angle: Angle) -> float:
    if isinstance(angle, unit.Quantity):
        if not angle.unit.is_compatible(unit.degree):
            raise InputError(f"angle must be an angle, got the unit {angle.unit}")
        angle = angle.value_in_unit(unit.degree)
    number = as_numbers("angle", angle)
    if number.ndim:
        raise InputError(f"angle must be a single number, got shape {number.shape}")
    return float(number)
