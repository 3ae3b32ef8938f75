"""The results of the pair statistics."""

import operator
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .inputs import Floats, Indices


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
        from ..files.kinds.reduce import tally  # The files, in turn, import this module.

        bonds, counts = tally(self.bonds)
        return bonds.astype(np.int32), counts / max(len(self), 1)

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
