"""The mean dielectric map of many frames, each fitted to a reference."""

import dataclasses
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._binary import swig
from ..core.device import take
from ..core.grid import Grid, native_grid
from ..core.inputs import Floats, Frames, Indices, InputError, Length, Lengths, as_lengths, as_selection
from ..core.measure import native_measure
from ..trajectory.fitting import superpose
from .dielectric import Dielectric
from .maps import DielectricMap
from .solver import Electrostatics

#: What can be mapped on a grid and averaged.
MapModel: TypeAlias = Dielectric | Electrostatics


class _DensityMean:
    """The mean of a Gaussian dielectric's maps, which are added up on the platform that makes them."""

    def __init__(self, model: Dielectric, grid: Grid) -> None:
        request = native_grid(grid, np.float64, model.inside - model.outside, model.outside)
        self._average = swig.GridAverage(model.analyzer._native, request)
        self._measure = native_measure(model.measure)
        self._selection = as_selection(sources=model.solute, radii=model.radii)
        self._grid = grid

    def add(self, frame: NDArray[np.floating], box: Floats | None, number: int) -> None:
        self._average.add(Frames(frame, box, first=number).native(), self._measure, self._selection)

    def get(self, device: bool) -> DielectricMap:
        return DielectricMap(take(self._average.getMean(device), "values"), self._grid)


class _HostMean:
    """The mean of maps that a model hands to the host."""

    def __init__(self, model: MapModel, grid: Grid) -> None:
        self._model, self._grid = model, grid
        self._sum: DielectricMap
        self._count = 0

    def add(self, frame: NDArray[np.floating], box: Floats | None, number: int) -> None:
        new = self._model.onGrid(frame, self._grid, box=box, firstFrame=number)
        if self._count:
            np.add(self._sum.values, new.values, out=self._sum.values)
        else:
            self._sum = new
        self._count += 1

    def get(self, device: bool) -> DielectricMap:
        if device:
            raise InputError("device=True needs a Dielectric with the Gaussian surface; this mean is on the host")
        return dataclasses.replace(self._sum, values=self._sum.values / self._count)


class MapAverage:
    """The mean map of many frames, in constant memory.

    Each frame is first rotated and moved so that its ``fit`` atoms lie closest to the reference's. The maps of a
    Gaussian dielectric are added up where they are made, so on a GPU only the mean crosses to the host.

    Parameters
    ----------
    dielectric : Dielectric or Electrostatics
        What is mapped: the dielectric constant, or the potential.
    reference : array_like, shape (N, 3)
        One frame of all atoms, in nm.
    grid : Grid, optional
        By default it reaches ``padding`` beyond the reference's solute, in steps of ``spacing``. One that holds
        that solute must hold it in every frame. A smaller one is a window on part of it.
    fit : array_like of int, or bool
        The atoms to superpose: their indices, True for the solute, or False to leave frames where they are.
    spacing, padding : float
        In nm.

    Raises
    ------
    InputError
        If the reference has the wrong shape, or ``fit`` is empty or out of range.
    """

    def __init__(
        self,
        dielectric: MapModel,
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
        self.grid = grid or align_grid(Grid.around(self.reference[dielectric.solute], spacing, padding))
        self._must_hold_solute = not self._find_strays(self.reference).size
        #: The number of frames so far.
        self.count = 0
        self._mean: _DensityMean | _HostMean | None = None

    def add(self, positions: Lengths, *, box: Lengths | None = None, firstFrame: int | None = None) -> None:
        """Add one frame or a stack.

        Parameters
        ----------
        positions : array_like, shape (N, 3) or (F, N, 3)
            In nm. The fitted atoms must be in one piece.
        box : array_like, shape (3, 3) or (F, 3, 3), optional
            Box vectors as rows, in nm. They add the solute's periodic images.
        firstFrame : int, optional
            The number that messages give the first frame, by default the number of frames so far.

        Raises
        ------
        openmm.OpenMMException
            If a frame has the wrong shape or a position that is not finite, or its solute leaves the map. The frames
            before it stay in the mean.
        """
        first = self.count if firstFrame is None else firstFrame
        frames = Frames(positions, box)
        if (frames.numAtoms, frames.dimensions) != self.reference.shape:
            raise InputError(f"positions must have the shape {self.reference.shape}, got {frames.positions.shape}")
        if self._mean is None:
            model = self._dielectric
            if isinstance(model, Dielectric) and model.surface == "gaussian":
                self._mean = _DensityMean(model, self.grid)
            else:
                self._mean = _HostMean(model, self.grid)
        for index in range(frames.count):
            frame, boxes = (frames.native(index)[name] for name in ("positions", "boxes"))
            frame, rotation = frame.reshape(-1, 3), np.eye(3)
            if self._fit is not None:
                (frame,), (rotation,) = superpose(frame[None], self.reference, self._fit, first + index)
            vectors = None if boxes is None else boxes[0] @ rotation
            if self._must_hold_solute and boxes is None and (strays := self._find_strays(frame)).size:
                raise InputError(
                    f"particle {strays[0]} of the solute lies outside the map in frame {first + index}; raise the "
                    "padding or widen the grid, and check that the solute is not split across the periodic box"
                )
            self._mean.add(frame, vectors, first + index)
            self.count += 1

    def getMap(self, *, device: bool = False) -> DielectricMap:
        """The mean of the frames so far.

        Parameters
        ----------
        device : bool
            For a Gaussian dielectric on CUDA, leaves the map's ``values`` on the GPU as a DeviceArray.

        Raises
        ------
        InputError
            If no frame has been added.
        """
        if self._mean is None or not self.count:
            raise InputError("there is no map yet, as no frame has been added")
        return self._mean.get(bool(device))

    def _find_strays(self, frame: NDArray[Any]) -> Indices:
        """The solute's atoms that lie off the grid."""
        steps = (frame[self._dielectric.solute] - self.grid.origin) / self.grid.spacing
        is_off = np.isfinite(steps) & ((steps < -0.5) | (steps > np.array(self.grid.shape) - 0.5))
        return np.asarray(self._dielectric.solute[is_off.any(axis=1)])


def align_grid(grid: Grid) -> Grid:
    """A grid that covers this one and starts at a whole number of steps, which every viewer of MRC files honours."""
    first = np.floor(grid.origin / grid.spacing)
    last = np.ceil(grid.origin / grid.spacing + grid.shape) - 1
    return Grid(first * grid.spacing, grid.spacing, (last - first + 1).astype(np.int64))
