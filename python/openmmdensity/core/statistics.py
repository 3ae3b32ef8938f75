"""The Analyzer's methods that reduce pairs as they are found: RDFs, contacts and hydrogen bonds."""

import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._binary import swig
from .inputs import (
    Angle,
    Floats,
    Frames,
    Indices,
    InputError,
    Length,
    Lengths,
    Periodic,
    as_degrees,
    as_indices,
    as_integer,
    as_length,
    as_pairs,
    as_selection,
)

if TYPE_CHECKING:
    from scipy.sparse import csr_array, sparray

#: Pairs of groups as rows, or as the entries of a sparse array that are not zero.
GroupPairs: TypeAlias = "ArrayLike | sparray"


class RadialDistribution(NamedTuple):
    """A radial distribution function, summed over frames. All but ``edges`` have one value for each bin."""

    #: In nm. Bin k holds the distances from ``edges[k]`` up to, but not including, ``edges[k + 1]``.
    edges: Floats
    #: The counts relative to those of an ideal gas in the same boxes.
    g: Floats
    #: The running coordination number: the mean number of sources around a particle, up to each bin's upper edge.
    cumulative: Floats
    #: The ordered pairs. Two atoms that are both particles and sources count twice.
    counts: NDArray[np.int64]

    @property
    def centers(self) -> Floats:
        """The middle of each bin, in nm."""
        return (self.edges[:-1] + self.edges[1:]) / 2


class HydrogenBonds:
    """The hydrogen bonds of some frames. ``len()`` is the number of frames, and ``found[f]`` the bonds of frame f."""

    def __init__(self, bonds: Indices, frameOffsets: NDArray[np.int64]) -> None:
        #: Heavy atom, hydrogen and acceptor, shape (M, 3). The frames lie end to end, and bonds ascend within each.
        self.bonds = bonds
        #: Frame f has the bonds from ``frameOffsets[f]`` up to ``frameOffsets[f + 1]``.
        self.frameOffsets = frameOffsets

    @property
    def counts(self) -> NDArray[np.int64]:
        """The number of bonds in each frame, shape (F,)."""
        return np.diff(self.frameOffsets)

    def occupancy(self) -> tuple[Indices, Floats]:
        """Tell how often each bond occurs.

        Returns
        -------
        bonds : array of shape (K, 3)
            The bonds that any frame has, ascending.
        fractions : array of shape (K,)
            The fraction of the frames that have each.
        """
        bonds, counts = np.unique(self.bonds, axis=0, return_counts=True)
        return bonds, counts / max(len(self), 1)

    def __len__(self) -> int:
        return len(self.frameOffsets) - 1

    def __getitem__(self, frame: int) -> Indices:
        if not -len(self) <= operator.index(frame) < len(self):
            raise IndexError(f"there is no frame {frame} among these {len(self)}")
        frame %= len(self)
        return self.bonds[self.frameOffsets[frame] : self.frameOffsets[frame + 1]]

    def __iter__(self) -> Iterator[Indices]:
        return (self[frame] for frame in range(len(self)))

    def __repr__(self) -> str:
        return f"<HydrogenBonds: {len(self.bonds)} in {len(self)} frame{'s' * (len(self) != 1)}>"


def count_distances(
    analyzer: "StatisticsMethods", frames: Frames, cutoff: Length, bins: int, atoms: dict[str, Any], by_frame: bool
) -> dict[str, Any]:
    """The arrays of C++'s RadialDistribution. `atoms` are the particles, sources and groups."""
    options = {"cutoff": as_length("cutoff", cutoff), "bins": as_integer("bins", bins), "byFrame": by_frame}
    return analyzer._native.rdf(frames.native(), as_selection(**atoms) | options)


def find_contacts(
    analyzer: "StatisticsMethods",
    frames: Frames,
    cutoff: Length,
    atoms: dict[str, Any],
    native: Indices | None,
    by_frame: bool,
) -> dict[str, Any]:
    """The arrays of C++'s Contacts. `atoms` are the particles, sources and groups."""
    options = {"cutoff": as_length("cutoff", cutoff), "native": native, "byFrame": by_frame}
    return analyzer._native.contacts(frames.native(), as_selection(**atoms) | options)


def as_donors(donors: ArrayLike) -> Indices:
    """Heavy atoms and their hydrogens, shape (D, 2)."""
    return as_pairs("donors", donors, "a heavy atom and one of its hydrogens")


class StatisticsMethods:
    """The part of ``Analyzer`` that takes statistics of pairs, with no neighbor list in between."""

    _native: swig.Analyzer

    def rdf(
        self,
        positions: Lengths,
        cutoff: Length,
        bins: int = 200,
        *,
        box: Lengths | None = None,
        particles: ArrayLike | None = None,
        sources: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        systems: ArrayLike | None = None,
        firstFrame: int = 0,
    ) -> RadialDistribution:
        """Compute the radial distribution function of the sources around the particles, summed over frames.

        g is the counts over those of an ideal gas that has the same pairs and the same boxes. It therefore tends to 1
        for selections that overlap, with excluded pairs, and under a barostat. The counts are exact.

        Parameters
        ----------
        positions : array of shape (N, 3) or (F, N, 3)
            In nm. Two columns are a plane.
        cutoff : float
            The end of the last bin in nm: at most half the distance between an atom and its nearest periodic image.
        bins : int
            The number of equal bins, at most 2**20.
        box : array of shape (3, 3) or (F, 3, 3)
            The vectors as rows, in nm. It is required.
        particles, sources : array of int, optional
            The atoms at the centre, by default all, and those around them, by default the particles.
        groups : array of shape (N,), optional
            An integer for every atom. Pairs within one group are left out.
        systems : integers of shape (S + 1,), optional
            Makes the positions a ragged batch, as for `density`. Each system counts as a frame.
        firstFrame : int
            The number that error messages give the first frame.

        Returns
        -------
        RadialDistribution
            Its ``edges``, ``g``, ``cumulative`` and ``counts``.

        Raises
        ------
        OpenMMException
            If there is no box, the cutoff is beyond half of it, a selection is empty, or a position is not finite.
        """
        atoms = {"particles": particles, "sources": sources, "groups": groups}
        arrays = count_distances(self, Frames(positions, box, True, firstFrame, systems), cutoff, bins, atoms, False)
        return RadialDistribution(*(arrays[name] for name in RadialDistribution._fields))

    def contacts(
        self,
        positions: Lengths,
        cutoff: Length,
        groups: ArrayLike,
        *,
        box: Lengths | None = None,
        periodic: Periodic = True,
        particles: ArrayLike | None = None,
        sources: ArrayLike | None = None,
        systems: ArrayLike | None = None,
        firstFrame: int = 0,
    ) -> "csr_array":
        """Count the frames in which two different groups have a particle and a source closer than the cutoff.

        Parameters
        ----------
        positions : array of shape (N, 3) or (F, N, 3)
            In nm.
        cutoff : float
            In nm.
        groups : array of shape (N,)
            The number of each atom's group, such as its residue, from 0 up to 2**28.
        box, periodic
            The vectors as rows, for all frames or for each, and which of them are periodic. By default there is none.
        particles, sources : array of int, optional
            The atoms on the two sides of a contact: by default all, and the particles.
        systems : integers of shape (S + 1,), optional
            Makes the positions a ragged batch, as for `density`. Each system counts as a frame.
        firstFrame : int
            The number that error messages give the first frame.

        Returns
        -------
        scipy.sparse.csr_array of int64
            It has ``max(groups) + 1`` rows and columns, is symmetric, and has nothing on the diagonal. Divide it by the
            number of frames for frequencies.

        Raises
        ------
        OpenMMException
            If a selection is empty, a group is negative, or a position is not finite.
        """
        from scipy.sparse import csr_array

        atoms = as_selection(particles, sources, groups)
        arrays = find_contacts(self, Frames(positions, box, periodic, firstFrame, systems), cutoff, atoms, None, False)
        size = int(atoms["groups"].max()) + 1
        rows, columns = np.concatenate([arrays["pairs"][:, ::-1], arrays["pairs"]]).T
        return csr_array((np.tile(arrays["counts"], 2), (rows, columns)), (size, size))

    def nativeFractions(
        self,
        positions: Lengths,
        cutoff: Length,
        groups: ArrayLike,
        native: GroupPairs,
        *,
        box: Lengths | None = None,
        periodic: Periodic = True,
        particles: ArrayLike | None = None,
        sources: ArrayLike | None = None,
        systems: ArrayLike | None = None,
        firstFrame: int = 0,
    ) -> Floats:
        """Compute the fraction of the native contacts that each frame has.

        Parameters
        ----------
        positions, cutoff, groups, box, periodic, particles, sources, systems, firstFrame
            As for `contacts`.
        native : sparse array, or array of shape (K, 2)
            What `contacts` gives for the native structure, or pairs of groups. A pair counts once, in either order.

        Returns
        -------
        array of shape (F,) or (S,), or () for one frame

        Raises
        ------
        OpenMMException
            As `contacts` does, or if there are no native pairs.
        """
        frames = Frames(positions, box, periodic, firstFrame, systems)
        if hasattr(native, "tocoo"):
            entries = native.tocoo()
            native = np.column_stack([entries.row, entries.col])[entries.data != 0]
        atoms, pairs = as_selection(particles, sources, groups), as_pairs("native", native, "two groups")
        if not len(pairs):
            raise InputError("native has no pairs, so there is no fraction of them")
        if atoms["groups"] is not None and not (known := np.isin(pairs, atoms["groups"])).all():
            raise InputError(f"native contains {pairs[~known][0]}, which is the group of no atom")
        fractions: Floats = find_contacts(self, frames, cutoff, atoms, pairs, False)["nativeFractions"]
        return fractions if frames.isStack or systems is not None else fractions.reshape(())

    def hydrogenBonds(
        self,
        positions: Lengths,
        donors: ArrayLike,
        acceptors: ArrayLike,
        *,
        box: Lengths | None = None,
        periodic: Periodic = True,
        cutoff: Length = 0.3,
        angle: Angle = 150,
        groups: ArrayLike | None = None,
        firstFrame: int = 0,
    ) -> HydrogenBonds:
        """Find the hydrogen bonds of each frame. The default criterion is that of MDAnalysis.

        Parameters
        ----------
        positions : array of shape (N, 3) or (F, N, 3)
            In nm. With a box, molecules may be split across it.
        donors : array of shape (D, 2)
            A heavy atom and one of its hydrogens in each row. `getDonorsAndAcceptors` finds them in a topology.
        acceptors : array of shape (A,)
            The atoms that may accept a bond.
        box, periodic
            The vectors as rows, for all frames or for each, and which of them are periodic. By default there is none.
        cutoff : float
            The heavy atom and the acceptor must be closer than this, in nm.
        angle : float
            The angle at the hydrogen must be wider than this, in degrees. A straight bond has 180.
        groups : array of shape (N,), optional
            An integer for every atom. Bonds whose heavy atom and acceptor are of one group are left out.
        firstFrame : int
            The number that error messages give the first frame.

        Returns
        -------
        HydrogenBonds
            Each frame's bonds, their ``counts``, and each bond's ``occupancy()``.

        Raises
        ------
        OpenMMException
            If there are no donors or no acceptors, a hydrogen is given twice, or a position is not finite.
        """
        if acceptors is None:
            raise InputError("acceptors must be a list of atoms, got None; getDonorsAndAcceptors finds them")
        options: dict[str, Any] = {"donors": as_donors(donors), "acceptors": as_indices("acceptors", acceptors)}
        options |= {
            "cutoff": as_length("cutoff", cutoff),
            "angle": as_degrees(angle),
            "groups": as_indices("groups", groups),
        }
        arrays = self._native.hydrogenBonds(Frames(positions, box, periodic, firstFrame).native(), options)
        return HydrogenBonds(arrays["bonds"], arrays["frameOffsets"])
