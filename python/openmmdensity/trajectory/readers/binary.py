"""Numbers at known places of a binary file, which all threads read."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..._binary import swig
from ...core.inputs import Floats
from ..residues import Integers

_SHORTER = "it has become shorter since it was opened"


def read_records(path: str, offsets: Integers, layout: DTypeLike) -> NDArray[Any]:
    """What stands at each of these offsets."""
    content = np.empty((len(offsets), np.dtype(layout).itemsize), np.uint8)
    with open(path, "rb", buffering=0) as file:
        if swig.readBytes(file=file.fileno(), offsets=np.ascontiguousarray(offsets), out=content) >= 0:
            raise ValueError(_SHORTER)
    return np.frombuffer(content, layout)


def read_positions(
    path: str, offsets: Integers, kind: np.dtype[Any], axis_bytes: int, per_nm: float, atoms: Integers, out: Floats
) -> None:
    """Fills `out` from arrays that start at these offsets, in which an atom's y comes `axis_bytes` after its x."""
    with open(path, "rb", buffering=0) as file:
        missing = swig.readArrays(
            file=file.fileno(),
            offsets=offsets,
            numberBytes=kind.itemsize,
            isBigEndian=kind.str[0] == ">",
            axisBytes=axis_bytes,
            perNm=per_nm,
            atoms=atoms,
            out=out,
        )
    if missing >= 0:
        raise ValueError(_SHORTER)
