"""Arrays of other libraries, such as PyTorch, CuPy and JAX, by way of DLPack."""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from .device import DeviceArray

_CUDA_DEVICE_TYPES = (2, 13)  # plain and managed memory
#: The stream that a producer makes wait for its own. The engine then waits for it.
_DEFAULT_STREAM = 1
_DLPACK_VERSION = 1, 0
#: What producers raise for a tensor that they cannot hand over.
EXPORT_ERRORS = (BufferError, RuntimeError, TypeError, ValueError)


def _is_tensor(value: object) -> bool:
    # A Quantity has the attributes of its value, but its type has not.
    return not isinstance(value, np.ndarray) and hasattr(type(value), "__dlpack__")


def _without_gradient(tensor: Any) -> Any:
    return tensor.detach() if getattr(tensor, "requires_grad", False) else tensor


def _on_its_gpu(tensor: Any) -> AbstractContextManager[object]:
    """Makes the tensor's GPU its library's current one: PyTorch exports from no other, and CuPy waits for no other."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    manager: AbstractContextManager[object] = nullcontext()
    if torch and isinstance(tensor, torch.Tensor):
        manager = torch.cuda.device(tensor.device.index)
    elif cupy and isinstance(tensor, cupy.ndarray):
        manager = cupy.cuda.Device(tensor.device.id)
    return manager


def _export(tensor: Any) -> object:
    with _on_its_gpu(tensor):
        try:
            return tensor.__dlpack__(stream=_DEFAULT_STREAM, max_version=_DLPACK_VERSION)
        except TypeError:  # The producer is older than DLPack 1.0.
            return tensor.__dlpack__(stream=_DEFAULT_STREAM)


def is_on_gpu(value: Any) -> bool:
    """Whether this is a tensor in CUDA memory."""
    return _is_tensor(value) and value.__dlpack_device__()[0] in _CUDA_DEVICE_TYPES


def to_host(value: Any) -> Any:
    """A tensor as a NumPy array, which is a copy only if the tensor is on a GPU. Anything else stays as it is."""
    if not _is_tensor(value):
        return value
    tensor = _without_gradient(value)
    if not is_on_gpu(tensor):
        return np.from_dlpack(tensor)
    with _on_its_gpu(tensor):
        return np.from_dlpack(tensor, device="cpu")


class GpuTensor:
    """A tensor in CUDA memory that the engine reads where it is. The capsule keeps it alive."""

    __slots__ = ("_tensor", "capsule", "shape")

    def __init__(self, tensor: Any) -> None:
        self._tensor = _without_gradient(tensor)
        self.shape: tuple[int, ...] = tuple(tensor.shape)
        is_own = isinstance(tensor, DeviceArray)
        self.capsule: object = tensor._capsule if is_own else _export(self._tensor)

    def __getitem__(self, frames: slice) -> "GpuTensor":
        return GpuTensor(self._tensor[frames])
