"""The Forces' kernels on plain arrays."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, Self, TypedDict, Unpack, overload

import numpy as np
import openmm
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._binary import swig
from .device import DeviceArray, take
from .grid import Grid, native_grid
from .inputs import (
    Floats,
    Frames,
    InputError,
    Length,
    Lengths,
    as_fingerprint_format,
    as_numbers,
    as_points,
    as_range,
    as_selection,
    require_flat,
)
from .lists import ListMethods
from .measure import MEASURE_TYPES, Measure, Parameters, native_measure, native_parameters
from .statistics import StatisticsMethods


class _SourceOptions(TypedDict, total=False):
    box: Lengths | None
    periodic: bool | Sequence[bool]
    sources: ArrayLike | None
    radii: Lengths | None
    weights: ArrayLike | None
    parameters: Parameters | None
    firstFrame: int


class _DensityOptions(_SourceOptions, total=False):
    systems: ArrayLike | None
    particles: ArrayLike | None
    groups: ArrayLike | None
    points: Lengths | None


class _MapOptions(_SourceOptions, total=False):
    dtype: DTypeLike
    scale: float
    offset: float


class Analyzer(ListMethods, StatisticsMethods):
    """Runs the Forces' kernels on plain arrays, with no System. It is reusable at any size.

    ``platform`` is the name of an OpenMM platform, by default the fastest that works, and ``properties`` are that
    platform's, such as ``{"Precision": "double"}``. Calls release the GIL, and Ctrl-C stops them. A copy or a pickle
    has the same two arguments, and opens its own platform when it is first used.

    Positions have shape (N, 3), or (F, N, 3) for a stack of frames; two columns are a plane. ``box`` holds the vectors
    as rows, for all frames or for each; without one nothing is periodic. ``periodic`` is one flag, or one for each
    vector. ``firstFrame`` is the number that error messages give the first frame. With ``device=True``, on CUDA,
    results are DeviceArrays.
    """

    def __init__(
        self, platform: str | openmm.Platform | None = None, properties: Mapping[str, object] | None = None
    ) -> None:
        name = platform.getName() if isinstance(platform, openmm.Platform) else platform or ""
        self._arguments = name, {key: str(value) for key, value in (properties or {}).items()}
        self._native = swig.Analyzer(*self._arguments)

    @cached_property
    def _native(self) -> swig.Analyzer:  # type: ignore[override]
        return swig.Analyzer(*self._arguments)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_native", "_origin")}

    @classmethod
    def _beside(cls, sampler: swig.Sampler, context: openmm.Context) -> Self:
        """The Analyzer that a Sampler has on the device of a live Context."""
        analyzer = cls.__new__(cls)
        vars(analyzer).update(_native=sampler.openAnalyzer(context), _owner=sampler)
        return analyzer

    @property
    def platform(self) -> str:
        """The name of the platform in use."""
        return self._native.getPlatformName()

    @property
    def properties(self) -> dict[str, str]:
        """The value in use of each property of the platform."""
        return dict(self._native.getProperties())

    def __repr__(self) -> str:
        return f"Analyzer({self.platform!r})"

    @overload
    def density(
        self,
        positions: Lengths,
        measure: Measure | None = None,
        *,
        device: Literal[False] = False,
        **options: Unpack[_DensityOptions],
    ) -> Floats: ...
    @overload
    def density(
        self, positions: Lengths, measure: Measure | None = None, *, device: bool, **options: Unpack[_DensityOptions]
    ) -> Floats | DeviceArray: ...
    def density(
        self,
        positions: Lengths,
        measure: Measure | None = None,
        *,
        box: Lengths | None = None,
        periodic: bool | Sequence[bool] = True,
        systems: ArrayLike | None = None,
        particles: ArrayLike | None = None,
        sources: ArrayLike | None = None,
        radii: Lengths | None = None,
        weights: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        parameters: Parameters | None = None,
        points: Lengths | None = None,
        device: bool = False,
        firstFrame: int = 0,
    ) -> Floats | DeviceArray:
        """A measure's value for each particle, or at each of some points.

        Parameters
        ----------
        positions : array of shape (N, 3), or (F, N, 3) for a stack of frames
            In nm.
        measure : Measure, optional
            By default the distance product.
        box, periodic, firstFrame
            As the class describes them.
        systems : integers of shape (S + 1,), optional
            Makes the positions a ragged batch: system s is atoms ``systems[s]:systems[s + 1]``, and gets the values
            that it would have alone. ``box`` and ``periodic`` may then have an entry for each system.
        particles, sources : indices, optional
            The atoms that get a value, by default all, and those that count towards it, by default the particles.
        radii, weights, groups : arrays of shape (N,), optional
            Each atom's radius in nm, for measures that need one; what its term as a source is multiplied by; and an
            integer, within which pairs are left out.
        parameters : dict, optional
            The names that a formula uses: each is a number, an array of shape (N,), or an OpenMM tabulated function.
        points : array of shape (Q, 3), optional
            Places in nm that get the values instead of the particles.
        device : bool
            Whether to leave the result on the GPU, as a DeviceArray.

        Returns
        -------
        float64 array of shape (P,) or (Q,), after F for a stack
            In the measure's unit.

        Raises
        ------
        OpenMMException
            If an argument is bad or a coordinate or a formula's value is not finite. The message names it.
        """
        if points is not None and systems is not None:
            raise InputError("points cannot be combined with systems; make a call for each system")
        native = native_measure(measure)
        # The host checks that a box is large enough for an area.
        gpu_boxes = box is not None and points is None and not MEASURE_TYPES[native.getName()].is_area
        frames = Frames(positions, box, periodic, firstFrame, systems, gpu_boxes=gpu_boxes)
        selection = as_selection(particles, sources, groups, radii, weights) | native_parameters(parameters)
        job = frames.native(), native, selection
        if points is None:
            arrays = self._native.density(*job, bool(device))
        else:
            arrays = self._native.densityAt(*job, as_points(points, frames.dimensions), bool(device))
        values: Floats | DeviceArray = take(arrays, "values")
        return values

    @overload
    def densityOnGrid(
        self,
        positions: Lengths,
        measure: Measure | None,
        grid: Grid,
        *,
        device: Literal[False] = False,
        **options: Unpack[_MapOptions],
    ) -> NDArray[Any]: ...
    @overload
    def densityOnGrid(
        self, positions: Lengths, measure: Measure | None, grid: Grid, *, device: bool, **options: Unpack[_MapOptions]
    ) -> NDArray[np.floating] | DeviceArray: ...
    def densityOnGrid(
        self,
        positions: Lengths,
        measure: Measure | None,
        grid: Grid,
        *,
        box: Lengths | None = None,
        periodic: bool | Sequence[bool] = True,
        sources: ArrayLike | None = None,
        radii: Lengths | None = None,
        weights: ArrayLike | None = None,
        parameters: Parameters | None = None,
        dtype: DTypeLike = np.float64,
        scale: float = 1,
        offset: float = 0,
        device: bool = False,
        firstFrame: int = 0,
    ) -> NDArray[np.floating] | DeviceArray:
        """A map: ``offset + scale * value`` at every point of a grid. Every source contributes to each point.

        Parameters
        ----------
        positions, measure, box, periodic, sources, radii, weights, parameters, firstFrame
            As for ``density``.
        grid : Grid
            Where the measure is taken.
        dtype : float64 or float32
            Of the result.
        scale, offset : float
            Turn each value into what the map holds, such as a dielectric constant.
        device : bool
            On CUDA, leaves the result on the GPU.

        Returns
        -------
        numpy.ndarray or DeviceArray
            Of the grid's shape, after F for a stack.

        Raises
        ------
        openmm.OpenMMException
            If a position is not finite, the measure has no value away from atoms, or the maps do not fit in memory.
        """
        frames = Frames(positions, box, periodic, firstFrame).native()
        selection = as_selection(sources=sources, radii=radii, weights=weights) | native_parameters(parameters)
        request = native_grid(grid, dtype, scale, offset)
        maps: NDArray[np.floating] | DeviceArray = take(
            self._native.densityOnGrid(frames, native_measure(measure), selection, request, bool(device)), "values"
        )
        return maps

    @overload
    def tripletSums(
        self, values: ArrayLike, *, start: int = 0, count: int | None = None, device: Literal[False] = False
    ) -> NDArray[np.floating]: ...
    @overload
    def tripletSums(
        self, values: ArrayLike, *, start: int = 0, count: int | None = None, device: bool
    ) -> NDArray[np.floating] | DeviceArray: ...
    def tripletSums(
        self, values: ArrayLike, *, start: int = 0, count: int | None = None, device: bool = False
    ) -> NDArray[np.floating] | DeviceArray:
        """A range of ``values[z] + values[y] + values[x]`` for z <= y <= x, with z outermost.

        Parameters
        ----------
        values : array of shape (n,)
            Any numbers.
        start, count
            The place of the first sum, as `tripletToIndex` gives it, and their number. By default all.
        device
            On CUDA, leaves the result on the GPU.

        Returns
        -------
        numpy.ndarray or DeviceArray of shape (count,)
            float32 for float32 values, and otherwise float64.

        Raises
        ------
        openmm.OpenMMException
            If the range goes beyond ``countTriplets(n)``, or the sums do not fit in memory.
        """
        array = require_flat("values", as_numbers("values", values, keep_float32=True))
        arrays = self._native.sumTriplets(array, as_range(start, count, array.dtype), bool(device))
        sums: NDArray[np.floating] | DeviceArray = take(arrays, "sums")
        return sums

    def fingerprints(
        self,
        positions: Lengths,
        *,
        particles: ArrayLike | None = None,
        length: int = 1024,
        resolution: Length = 0.05,
        firstFrame: int = 0,
    ) -> NDArray[np.uint8]:
        """Bytes that describe a conformation, whatever its position and orientation.

        Parameters
        ----------
        positions, particles, firstFrame
            As for ``density``. Molecules must be whole.
        length
            The number of bytes.
        resolution
            The distance in nm that one step of a byte stands for.

        Returns
        -------
        uint8 array of shape (length,), or (F, length) for a stack
            The distance of each of `fingerprintPairs`, in steps.

        Raises
        ------
        openmm.OpenMMException
            If a distance exceeds 255 steps, or there are fewer than two particles.
        """
        frames = Frames(positions, first=firstFrame).native()
        arrays = self._native.fingerprints(frames, as_selection(particles), as_fingerprint_format(length, resolution))
        return np.asarray(arrays["fingerprints"])
