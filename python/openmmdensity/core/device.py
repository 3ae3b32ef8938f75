"""Results that stay on the GPU, and the last step of every query's results."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._binary import swig

_DLPACK_CUDA = 2


class DeviceArray:
    """A finished result in CUDA memory, for ``torch.from_dlpack`` and ``cupy.from_dlpack``.

    The data are complete, so any stream may read them at once. They stay valid after later queries and after the
    Context is deleted, for as long as this object or a tensor made from it exists.
    """

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    @property
    def shape(self) -> tuple[int, ...]:
        """The extent of each dimension."""
        return swig.describeDeviceArray(self._capsule)[0]

    @property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy type of an element."""
        return np.dtype(swig.describeDeviceArray(self._capsule)[1])

    @property
    def device(self) -> int:
        """The CUDA device ordinal."""
        return swig.describeDeviceArray(self._capsule)[2]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> "DeviceArray":
        """Some consecutive rows, which share this array's memory."""
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise TypeError(f"a DeviceArray takes only a slice of consecutive rows, got {rows!r}; see numpy()")
        first, end, _ = rows.indices(len(self))
        return DeviceArray(swig.sliceDeviceArray(self._capsule, first, max(first, end)))

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device={self.device})"

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CUDA, self.device

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: object = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("a DeviceArray is shared on its own device and not copied; numpy() copies it to the host")
        return swig.exportDeviceArray(self._capsule)

    def numpy(self) -> NDArray[Any]:
        """A copy on the host."""
        (array,) = swig.downloadDeviceArray(self._capsule).values()
        return np.asarray(array)


def take(arrays: dict[str, Any], name: str) -> Any:
    """One result of a query: a NumPy array, a DeviceArray, or None if it was not asked for."""
    array = arrays.get(name)
    return array if array is None or isinstance(array, np.ndarray) else DeviceArray(array)
