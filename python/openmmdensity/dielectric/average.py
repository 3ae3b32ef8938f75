"""The mean dielectric map of many frames, each fitted to a reference."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._inputs import Floats, Frames, InputError, Length, Lengths, as_lengths
from ..grid import Grid
from .fitting import superpose
from .maps import DielectricMap
from .model import Dielectric


class MapAverage:
    """Adds up the maps of frames, in constant memory.

    Each frame is first rotated and moved so that its ``fit`` atoms lie closest to those of ``reference``, which is one
    frame of all atoms. ``fit`` is a list of indices, True for the solute, or False to leave frames where they are.
    Without a ``grid``, the map reaches ``padding`` beyond the reference's solute, in steps of ``spacing``.
    """

    def __init__(
        self,
        dielectric: Dielectric,
        reference: Lengths,
        grid: Grid | None = None,
        *,
        fit: ArrayLike | bool = True,
        spacing: Length = 0.05,
        padding: Length = 1.0,
    ) -> None:
        self._dielectric = dielectric
        #: The positions that frames are fitted to, in nm.
        self.reference: Floats = as_lengths("reference", reference).copy()
        if self.reference.shape != (len(dielectric.radii), 3):
            raise InputError(f"reference must have shape ({len(dielectric.radii)}, 3), got {self.reference.shape}")
        self._fit = None if fit is False else dielectric.checkAtoms("fit", dielectric.solute if fit is True else fit)
        self._must_hold_solute = grid is None
        self.grid = grid or _aligned(Grid.around(self.reference[dielectric.solute], spacing, padding))
        #: The number of frames so far.
        self.count = 0
        self._sum: Floats | None = None

    def add(self, positions: Lengths, *, box: Lengths | None = None, firstFrame: int | None = None) -> None:
        """Adds one frame or a stack. The fitted atoms must be in one piece; a ``box`` adds the solute's images.

        ``firstFrame`` is the number that messages give the first frame, by default the number of frames so far.
        """
        first = self.count if firstFrame is None else firstFrame
        frames = Frames(positions, box)
        if (frames.numAtoms, frames.dimensions) != self.reference.shape:
            raise InputError(f"positions must have the shape {self.reference.shape}, got {frames.positions.shape}")
        for index in range(frames.count):
            frame, boxes, *_ = frames.native(index)
            frame, rotation = frame.reshape(-1, 3), np.eye(3)
            if self._fit is not None:
                frame, rotation = superpose(frame, self.reference, self._fit, first + index)
            vectors = None if boxes is None else boxes[0] @ rotation
            values = self._dielectric.onGrid(frame, self.grid, box=vectors, firstFrame=first + index).values
            if self._must_hold_solute and boxes is None:
                self._warn_if_cut_off(frame[self._dielectric.solute], first + index)
            self._sum = values if self._sum is None else np.add(self._sum, values, out=self._sum)
            self.count += 1

    def getMap(self) -> DielectricMap:
        """The mean of the frames so far."""
        if self._sum is None:
            raise InputError("there is no map yet, as no frame has been added")
        return DielectricMap(self._sum / self.count, self.grid)

    def _warn_if_cut_off(self, solute: NDArray[Any], frame: int) -> None:
        steps = (solute - self.grid.origin) / self.grid.spacing
        if (steps < -0.5).any() or (steps > np.array(self.grid.shape) - 0.5).any():
            self._must_hold_solute = False
            warnings.warn(
                f"part of the solute lies outside the map in frame {frame}; raise the padding, and check that "
                "the solute is not split across the periodic box",
                stacklevel=3,
            )


def _aligned(grid: Grid) -> Grid:
    """A grid that covers this one and starts at a whole number of steps, which every viewer of MRC files honours."""
    first = np.floor(grid.origin / grid.spacing)
    last = np.ceil(grid.origin / grid.spacing + grid.shape) - 1
    return Grid(first * grid.spacing, grid.spacing, (last - first + 1).astype(np.int64))
