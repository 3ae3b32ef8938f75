"""The donors and acceptors of hydrogen bonds, from elements and covalent bonds."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._binary import swig
from ..core.inputs import Floats, Indices, InputError, Lengths, as_lengths
from .proximity import get_host_analyzer

if TYPE_CHECKING:
    import MDAnalysis as mda
    from openmm import app

    from .structure import Structure

_Integers: TypeAlias = NDArray[np.integer]
#: Gives the positions of one frame in nm, and its box or None.
_GetFrame: TypeAlias = Callable[[], tuple[Floats, Floats | None]]

_POLAR = ("N", "O")
_LONGEST_BOND = 0.15  # In nm. That of sulfur to hydrogen is 0.134, and no other heavy atom comes as close.
_HALFWAY = 0.118  # Between two oxygens that share a proton.


class Chemistry:
    """Each atom's element, and the covalent bonds as rows. `get_frame` is called only if a hydrogen has none."""

    def __init__(self, elements: NDArray[np.str_], bonds: _Integers, get_frame: _GetFrame) -> None:
        self._elements, self._bonds, self._get_frame = elements, bonds, get_frame

    @classmethod
    def of_topology(cls, topology: "app.Topology", get_frame: _GetFrame) -> Self:
        """From an OpenMM Topology."""
        elements = np.array([atom.element.symbol if atom.element else "" for atom in topology.atoms()], str)
        bonds = np.array([(first.index, second.index) for first, second in topology.bonds()], np.intp)
        return cls(elements, bonds.reshape(-1, 2), get_frame)

    @classmethod
    def of_structure(cls, structure: "Structure", get_frame: _GetFrame, chosen: _Integers) -> Self:
        """From a file's atoms. Of alternate locations the first count, unless later ones are among those `chosen`."""
        is_ignored = structure.is_later_location.copy()
        if is_ignored[chosen].any():
            is_ignored = structure.column("altLocs") != ""
            is_ignored[chosen] = False
        return cls(np.where(is_ignored, "", structure.elements), structure.bonds, get_frame)

    def find_polar(self, atoms: _Integers | None = None) -> Indices:
        """Those of these atoms, or of all, that are nitrogen or oxygen. There must be some."""
        is_polar = np.isin(self._elements, _POLAR)
        found = np.flatnonzero(is_polar) if atoms is None else atoms[is_polar[atoms]]
        if not len(found):
            count = len(is_polar if atoms is None else atoms)
            raise InputError(
                f"none of the {count} atoms is nitrogen or oxygen; select others, or name the donors and acceptors"
            )
        return found.astype(np.int32)

    def find_donors(self, heavy_atoms: _Integers) -> Indices:
        """A row of heavy atom and hydrogen for each hydrogen of these atoms, ascending. There must be some."""
        is_hydrogen = np.isin(self._elements, ("H", "D"))
        if not is_hydrogen.any():
            raise InputError(
                "hydrogen bonds need hydrogens, and the structure has none; add them first, as with "
                "Modeller.addHydrogens or PDBFixer"
            )
        owners = self._bonded_owners.copy()
        if len(loose := np.flatnonzero(is_hydrogen & (owners < 0))):
            positions, box = self._get_frame()
            heavy = np.flatnonzero(~is_hydrogen & (self._elements != ""))
            owners[loose] = find_holders(positions.reshape(len(owners), 3), box, loose, heavy)
        hydrogens = np.flatnonzero(np.isin(owners, heavy_atoms))
        if not len(hydrogens):
            raise InputError(f"hydrogen bonds need hydrogens, and none of the {len(heavy_atoms)} donor atoms has one")
        hydrogens = hydrogens[np.argsort(owners[hydrogens], kind="stable")]
        return np.array([owners[hydrogens], hydrogens], np.int32).T.copy()

    def find_loose(self, hydrogens: _Integers) -> _Integers:
        """The places of those of these hydrogens that have no bond, and so may move to another atom."""
        return np.flatnonzero(self._bonded_owners[hydrogens] < 0)

    @functools.cached_property
    def _bonded_owners(self) -> _Integers:
        """For each atom that is a hydrogen, the heavy atom that it is bonded to, and otherwise -1."""
        is_hydrogen, owners = np.isin(self._elements, ("H", "D")), np.full(len(self._elements), -1)
        for hydrogens, others in (self._bonds.T, self._bonds.T[::-1]):
            holds = is_hydrogen[hydrogens] & ~is_hydrogen[others] & (self._elements[others] != "")
            owners[hydrogens[holds]] = others[holds]
        return owners


def find_holders(positions: Floats, box: Floats | None, hydrogens: _Integers, heavy_atoms: _Integers) -> _Integers:
    """The nearest heavy atom that is within a bond's length of each hydrogen, or -1."""
    found: Any = get_host_analyzer().nearest(
        positions, 1, _LONGEST_BOND, box=box, particles=hydrogens, sources=heavy_atoms
    )
    holders = np.full(len(hydrogens), -1)
    holders[found.counts() > 0] = found.indices
    return holders


def have_moved(frames: Floats, boxes: Floats | None, donors: _Integers) -> bool:
    """Whether, in any of these frames, a hydrogen is so far from its heavy atom that another may be nearer."""
    return swig.isStretched(np.ascontiguousarray(frames), boxes, np.ascontiguousarray(donors, np.int32), _HALFWAY)


def getDonorsAndAcceptors(
    source: "app.Topology | mda.Universe | mda.AtomGroup", positions: Lengths | None = None
) -> tuple[Indices, Indices]:
    """Find the atoms for ``Analyzer.hydrogenBonds``: nitrogen and oxygen accept, and donate each of their hydrogens.

    A hydrogen that has no covalent bond in the topology belongs to the nearest heavy atom within 0.15 nm.

    Parameters
    ----------
    source : Topology, Universe or AtomGroup
        An OpenMM Topology, or MDAnalysis's atoms. Those of an AtomGroup donate their hydrogens even if it leaves them
        out, and indices count through its whole Universe.
    positions : array of shape (N, 3), optional
        In nm, for hydrogens without bonds. MDAnalysis's atoms bring those of their current frame.

    Returns
    -------
    donors : array of shape (D, 2)
        A heavy atom and one of its hydrogens in each row.
    acceptors : array of shape (A,)

    Raises
    ------
    InputError
        If there is no nitrogen or oxygen, if they have no hydrogens, or if positions are needed and missing.
    """

    def get_frame() -> tuple[Floats, Floats | None]:
        if positions is None:
            raise InputError("some hydrogens have no bonds in the topology; give positions to find their heavy atoms")
        if (frame := as_lengths("positions", positions)).shape[1:] != (3,):
            raise InputError(f"positions must be one frame of shape (N, 3), got shape {frame.shape}")
        return frame, None

    if hasattr(source, "select_atoms"):
        from .structure import Structure

        universe = source.universe
        has_frame = positions is None and hasattr(universe, "trajectory")
        frame = (lambda: _get_current_frame(universe)) if has_frame else get_frame
        atoms = source.atoms.indices
        chemistry = Chemistry.of_structure(Structure.from_universe(universe), frame, atoms)
    elif hasattr(source, "getNumAtoms"):
        chemistry, atoms = Chemistry.of_topology(source, get_frame), None
    else:
        raise InputError(f"donors and acceptors need a Topology or MDAnalysis's atoms, got {type(source).__name__}")
    acceptors = chemistry.find_polar(atoms)
    return chemistry.find_donors(acceptors), acceptors


def _get_current_frame(universe: "mda.Universe") -> tuple[Floats, Floats | None]:
    from .boxes import is_box, without_placeholders

    vectors = universe.trajectory.ts.triclinic_dimensions
    box = None if vectors is None else without_placeholders(vectors.astype(np.float64) / 10)
    return universe.atoms.positions / 10, box if box is not None and is_box(box) else None
