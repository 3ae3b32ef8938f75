"""The Analyzer's methods that reduce pairs as they are found: RDFs, contacts and hydrogen bonds."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .._binary import swig
from .inputs import Floats, Frames, InputError, Length, Lengths, Periodic
from .pairoptions import (
    Angle,
    GroupPairs,
    as_atom_lists,
    as_bond_options,
    as_contact_options,
    as_rdf_options,
)
from .pairresults import HydrogenBonds, RadialDistribution

if TYPE_CHECKING:
    from scipy.sparse import csr_array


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
        options = as_rdf_options(cutoff, bins, as_atom_lists(particles, sources, groups))
        arrays = self._native.rdf(Frames(positions, box, first=firstFrame).native(), options)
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

        atoms = as_atom_lists(particles, sources, groups)
        frames = Frames(positions, box, periodic, firstFrame)
        arrays = self._native.contacts(frames.native(), as_contact_options(cutoff, atoms))
        size = int(np.max(np.asarray(atoms.groups))) + 1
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
        firstFrame: int = 0,
    ) -> Floats:
        """Compute the fraction of the native contacts that each frame has.

        Parameters
        ----------
        positions, cutoff, groups, box, periodic, particles, sources, firstFrame
            As for `contacts`.
        native : sparse array, or array of shape (K, 2)
            What `contacts` gives for the native structure, or pairs of groups. A pair counts once, in either order.

        Returns
        -------
        array of shape (F,), or () for one frame

        Raises
        ------
        OpenMMException
            As `contacts` does, or if there are no native pairs.
        """
        frames = Frames(positions, box, periodic, firstFrame)
        options = as_contact_options(cutoff, as_atom_lists(particles, sources, groups), native)
        if not len(options.native):
            raise InputError("native has no pairs, so there is no fraction of them")
        if options.atoms.groups is not None and not (known := np.isin(options.native, options.atoms.groups)).all():
            raise InputError(f"native contains {options.native[~known][0]}, which is the group of no atom")
        fractions: Floats = self._native.contacts(frames.native(), options)["nativeFractions"]
        return fractions if frames.isStack else fractions.reshape(())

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
        frames = Frames(positions, box, periodic, firstFrame).native()
        arrays = self._native.hydrogenBonds(frames, as_bond_options(donors, acceptors, cutoff, angle, groups))
        return HydrogenBonds(arrays["bonds"], arrays["frameOffsets"])
