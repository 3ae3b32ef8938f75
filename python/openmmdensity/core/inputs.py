"""Turns what users pass into the plain, contiguous arrays in nm that the C++ API takes."""

import numbers
import operator
import os
from typing import Any, TypeAlias

import numpy as np
import openmm
from numpy.typing import ArrayLike, DTypeLike, NDArray
from openmm import unit

from .tensors import EXPORT_ERRORS, GpuTensor, is_on_gpu, to_host

#: A number in nm, or a Quantity.
Length: TypeAlias = float | unit.Quantity
#: A number in degrees, or a Quantity.
Angle: TypeAlias = float | unit.Quantity
#: An array in nm, a Quantity, or nested lists of either.
Lengths: TypeAlias = ArrayLike | unit.Quantity
PathLike: TypeAlias = str | os.PathLike[str]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int32]

_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


class InputError(openmm.OpenMMException, ValueError):  # type: ignore[misc]
    """An argument of the wrong kind or shape."""


def _in_nanometers(name: str, value: Any) -> Any:
    if isinstance(value, unit.Quantity):
        if not value.unit.is_compatible(unit.nanometer):
            raise InputError(f"{name} must be a length, got the unit {value.unit}")
        plain = value._value
        if value.unit == unit.nanometer:
            return plain
        # Dividing by 10 rounds once, and multiplying by 0.1 twice: 3 angstroms are 0.3 nm only this way.
        return as_numbers(name, plain) / float(f"{unit.nanometer.conversion_factor_to(value.unit):.15g}")
    if isinstance(value, list | tuple) and value and not isinstance(value[0], numbers.Real):
        return [_in_nanometers(name, item) for item in value]
    return value


def _as_plain(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    return array.astype(dtype, "C", copy=not array.flags.aligned)


def as_numbers(name: str, value: Any, *, keep_float32: bool = False) -> NDArray[Any]:
    """A contiguous float64 array, or float32 if that is what was given and it may stay so."""
    try:
        array = np.asarray(to_host(value))
    except EXPORT_ERRORS as error:
        raise InputError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name} must hold real numbers, got {array.dtype}")
    dtype = np.float32 if keep_float32 and array.dtype == np.float32 else np.float64
    return _as_plain(array, dtype)


def as_lengths(name: str, value: Lengths, *, keep_float32: bool = False) -> NDArray[Any]:
    """An array in nm."""
    # The usual case, since a small query on a GPU takes only tens of microseconds.
    if type(value) is np.ndarray and (value.dtype is _FLOAT64 or (keep_float32 and value.dtype is _FLOAT32)):
        return _as_plain(value, value.dtype)
    return as_numbers(name, _in_nanometers(name, value), keep_float32=keep_float32)


def as_length(name: str, value: Length) -> float:
    """A single number in nm."""
    if isinstance(value, float):
        return value
    array = as_lengths(name, value)
    if array.ndim != 0:
        raise InputError(f"{name} must be a single number, got shape {array.shape}")
    return float(array)


def as_md_units(value: Any) -> Any:
    """The value without its unit, in nm, ps and kJ/mol."""
    return value.value_in_unit_system(unit.md_unit_system) if isinstance(value, unit.Quantity) else value


def as_integer(name: str, value: Any, bits: int = 32) -> int:
    """A whole number that fits a signed integer of this many bits."""
    try:
        number = operator.index(value)
    except TypeError:
        raise InputError(f"{name} must be an integer, got {value!r}") from None
    if number >> (bits - 1) not in (0, -1):
        raise InputError(f"{name} is out of range, got {number}")
    return number


def as_integers(name: str, value: Any, dtype: DTypeLike) -> NDArray[Any]:
    """A contiguous array of this integer type. Nothing is rounded or wrapped to fit."""
    try:
        array = np.asarray(to_host(value))
    except EXPORT_ERRORS as error:
        raise InputError(f"{name} must be a rectangular array of integers: {error}") from None
    if array.size and array.dtype != dtype:
        if array.dtype.kind not in "iu":
            hint = "; numpy.flatnonzero turns a mask into indices" if array.dtype == np.bool_ else ""
            raise InputError(f"{name} must hold integers, got {array.dtype}{hint}")
        limits = np.iinfo(np.dtype(dtype).name)
        for extreme in (int(array.min()), int(array.max())):
            if not limits.min <= extreme <= limits.max:
                raise InputError(f"{name} contains {extreme}, which is out of range for {limits.dtype}")
    return _as_plain(array, dtype)


def require_flat(name: str, array: NDArray[Any]) -> NDArray[Any]:
    """The array, which must have one dimension."""
    if array.ndim != 1:
        raise InputError(f"{name} must be one-dimensional, got shape {array.shape}")
    return array


def as_indices(name: str, value: ArrayLike | None) -> Indices | None:
    """A list of int32, or None for the default. An MDAnalysis AtomGroup stands for its indices in its Universe."""
    if value is None:
        return None
    group: Any = value
    if hasattr(group, "universe") and name not in ("groups", "types"):
        value = group.atoms.indices
    return require_flat(name, as_integers(name, value, np.int32))


def as_radii(value: Lengths | None) -> Floats | None:
    """A list of lengths, or None."""
    return None if value is None else require_flat("radii", as_lengths("radii", value))


def as_atom_values(name: str, values: ArrayLike) -> Floats:
    """A list of numbers, each of which may be a Quantity and is then taken in OpenMM's units."""
    plain = [as_md_units(value) for value in values] if isinstance(values, list | tuple) else as_md_units(values)
    return require_flat(name, as_numbers(name, plain))


def as_weights(value: ArrayLike | None) -> Floats | None:
    """A number for each atom, or None."""
    return None if value is None else as_atom_values("weights", value)


def as_selection(
    particles: ArrayLike | None = None,
    sources: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    radii: Lengths | None = None,
    weights: ArrayLike | None = None,
) -> dict[str, Any]:
    """A Selection as the bindings take it."""
    return {
        "particles": as_indices("particles", particles),
        "sources": as_indices("sources", sources),
        "groups": as_indices("groups", groups),
        "radii": as_radii(radii),
        "weights": as_weights(weights),
    }


def as_pairs(name: str, value: ArrayLike, meaning: str) -> Indices:
    """Rows of two int32."""
    pairs = as_integers(name, value, np.int32)
    if pairs.shape != (0,) and pairs.shape[1:] != (2,):
        raise InputError(f"{name} must have shape (K, 2), with {meaning} in each row, got shape {pairs.shape}")
    return pairs.reshape(-1, 2)


def as_degrees(angle: Angle) -> float:
    """A single angle."""
    if isinstance(angle, unit.Quantity):
        if not angle.unit.is_compatible(unit.degree):
            raise InputError(f"angle must be an angle, got the unit {angle.unit}")
        angle = angle.value_in_unit(unit.degree)
    number = as_numbers("angle", angle)
    if number.ndim:
        raise InputError(f"angle must be a single number, got shape {number.shape}")
    return float(number)


def as_points(value: Lengths, dimensions: int = 3) -> Floats:
    """Points as rows of three numbers."""
    points = as_lengths("points", value)
    if points.shape == (0,):
        points = points.reshape(0, dimensions)
    if points.ndim != 2 or points.shape[1] != dimensions:
        raise InputError(f"points must have shape (Q, {dimensions}), got shape {points.shape}")
    return points if dimensions == 3 else np.pad(points, ((0, 0), (0, 1)))


def float_size(dtype: DTypeLike) -> int:
    """The bytes in a float32 or a float64."""
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise InputError(f"dtype must be float32 or float64, got {np.dtype(dtype)}")
    return np.dtype(dtype).itemsize


def as_range(start: int, count: int | None, dtype: DTypeLike) -> dict[str, Any]:
    """A range of a packed array."""
    count = None if count is None else as_integer("count", count, 64)
    return {"start": as_integer("start", start, 64), "count": count, "itemSize": float_size(dtype)}


def as_fingerprint_format(length: int, resolution: Length) -> dict[str, Any]:
    """The length of a fingerprint and its step."""
    return {"length": as_integer("length", length), "resolution": as_length("resolution", resolution)}


#: Which box vectors are periodic: one flag, one for each vector, or a row of those for each system.
Periodic: TypeAlias = bool | ArrayLike


def _borrow(name: str, tensor: Any) -> GpuTensor:
    try:
        return GpuTensor(tensor)
    except EXPORT_ERRORS as error:
        raise InputError(f"{name} cannot be read on GPU {tensor.__dlpack_device__()[1]}: {error}") from None


def _as_native(array: NDArray[Any] | GpuTensor | None) -> object:
    return array.capsule if isinstance(array, GpuTensor) else array


class Frames:
    """The positions and boxes of one frame, a stack of frames, or a ragged batch of `systems`.

    Positions on a GPU stay there. So do boxes with `gpu_boxes`, for a query whose host code does not read them.
    """

    def __init__(
        self,
        positions: Lengths,
        box: Lengths | None = None,
        periodic: Periodic = True,
        first: int = 0,
        systems: ArrayLike | None = None,
        gpu_boxes: bool = False,
    ) -> None:
        array: NDArray[Any] | GpuTensor
        if is_on_gpu(positions):
            array = _borrow("positions", positions)
        else:
            array = as_lengths("positions", positions, keep_float32=True)
            array = array.reshape(0, 3) if array.shape == (0,) else array
        shape: tuple[int, ...] = array.shape
        if len(shape) not in (2, 3) or shape[-1] not in (2, 3):
            raise InputError(f"positions must have shape (N, 3) or (F, N, 3), or 2 for a plane, got shape {shape}")
        self.isStack = len(shape) == 3
        self.positions = array
        self.count = shape[0] if self.isStack else 1
        self.numAtoms, self.dimensions = shape[-2:]
        self.systems = None if systems is None else require_flat("systems", as_integers("systems", systems, np.int64))
        if self.systems is not None and not len(self.systems):
            raise InputError("systems must hold the first atom of each system and then the number of atoms, got none")
        #: The number of frames, or of systems.
        self.numSystems = self.count if self.systems is None else len(self.systems) - 1
        self.boxes = None if box is None else self._as_boxes(box, gpu_boxes)
        self.periodic = self._as_flags(periodic)
        self.first = as_integer("firstFrame", first, 64)

    def _as_boxes(self, box: Lengths, gpu_boxes: bool) -> Floats | GpuTensor:
        boxes = _borrow("box", box) if gpu_boxes and is_on_gpu(box) else as_lengths("box", box)
        size = self.dimensions
        if boxes.shape != (size, size) and boxes.shape != (self.numSystems, size, size):
            each = "" if self.systems is None else f", one for each of the {self.numSystems} systems"
            raise InputError(
                f"box must have shape ({size}, {size}) or ({self.numSystems}, {size}, {size}){each}, "
                f"got shape {boxes.shape}"
            )
        if isinstance(boxes, GpuTensor):
            return boxes
        if size == 3:
            return boxes.reshape(-1, 3, 3)
        padded = np.zeros((boxes.size // 4, 3, 3))
        padded[:, :2, :2] = boxes
        return padded

    def _as_flags(self, periodic: Periodic) -> tuple[bool, ...] | NDArray[np.bool_]:
        if isinstance(periodic, bool):
            return (periodic,) * 3
        flags, size = np.asarray(to_host(periodic)), self.dimensions
        if flags.dtype.kind not in "biu" or flags.shape not in ((), (size,), (self.numSystems, size)):
            raise InputError(
                f"periodic must be one flag or {size}, or have shape ({self.numSystems}, {size}), got {periodic!r}"
            )
        if flags.ndim < 2:
            return (*map(bool, np.broadcast_to(flags, size)), False)[:3]
        padded = np.zeros((len(flags), 3), np.bool_)
        padded[:, :size] = flags
        return padded

    def native(self, part: int | slice | None = None) -> dict[str, Any]:
        """All frames, one, or a range, as the bindings take them."""
        positions, boxes, periodic, first = self.positions, self.boxes, self.periodic, self.first
        if part is not None and self.isStack:
            own = part if isinstance(part, slice) else slice(part, part + 1)
            boxes = boxes if boxes is None or boxes.shape[:-2] in ((), (1,)) else boxes[own]
            periodic = periodic if isinstance(periodic, tuple) else periodic[own]
            positions, first = positions[own], first + own.start
        arrays = {"positions": _as_native(positions), "boxes": _as_native(boxes), "systems": self.systems}
        return arrays | {"periodic": periodic, "firstFrame": first}
