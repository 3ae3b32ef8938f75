"""Results that stay on the GPU, and the last step of every query's results."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._binary import swig

_DLPACK_HOST = 1, 0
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
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        own = self.__dlpack_device__()
        wanted = own if dl_device is None else tuple(dl_device)
        is_versioned = max_version is not None and max_version[0] >= 1
        if wanted == own:
            capsule = swig.copyDeviceArray(self._capsule) if copy else self._capsule
            tensor = swig.exportDeviceArray(capsule, is_versioned)
        elif wanted != _DLPACK_HOST:
            raise BufferError(f"a DeviceArray goes to its own GPU {own} or to the host, not to DLPack device {wanted}")
        elif copy is False:
            raise BufferError("a DeviceArray reaches the host only as a copy, but copy is False")
        elif is_versioned and np.lib.NumpyVersion(np.__version__) >= "2.1.0":
            tensor = self.numpy().__dlpack__(max_version=max_version)
        else:
            tensor = self.numpy().__dlpack__()
        if copy or wanted != own:
            swig.markAsCopy(tensor)
        return tensor

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a DeviceArray reaches the host only as a copy, but copy is False")
        return np.asarray(self.numpy(), dtype)

    def numpy(self) -> NDArray[Any]:
        """A copy on the host."""
        (array,) = swig.downloadDeviceArray(self._capsule).values()
        return np.asarray(array)


def take(arrays: dict[str, Any], name: str) -> Any:
    """One result of a query: a NumPy array, a DeviceArray, or None if it was not asked for."""
    array = arrays.get(name)
    return array if array is None or isinstance(array, np.ndarray) else DeviceArray(array)
