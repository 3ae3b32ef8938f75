"""Numbers at known places of a binary file."""

import os
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...core.inputs import Floats
from ..residues import Integers


def read_records(path: str, offsets: Integers, layout: DTypeLike) -> NDArray[Any]:
    """What stands at each of these offsets."""
    size = np.dtype(layout).itemsize
    with open(path, "rb") as file:
        content = b"".join(os.pread(file.fileno(), size, offset) for offset in offsets.tolist())
    if len(content) < size * len(offsets):
        raise ValueError("it has become shorter since it was opened")
    return np.frombuffer(content, layout)


def read_positions(
    path: str, offsets: Integers, kind: np.dtype[Any], axis_bytes: int, per_nm: float, atoms: Integers, out: Floats
) -> None:
    """Fills `out` from arrays that start at these offsets, in which an atom's y comes `axis_bytes` after its x."""
    if len(atoms):
        step = axis_bytes // kind.itemsize
        places = atoms[:, None] * (3 if step == 1 else 1) + np.arange(3) * step
        for row in range(len(offsets)):
            out[row] = read_records(path, offsets[row : row + 1], (kind, (places.max() + 1,)))[0][places]
        out[np.abs(out) > 1e30] = np.nan
        out /= per_nm
