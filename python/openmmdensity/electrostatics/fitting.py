"""Least-squares superposition of frames on a reference, by Kabsch's method."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.inputs import Floats, Indices, InputError


def superpose(frame: NDArray[Any], reference: Floats, atoms: Indices, number: int) -> tuple[Floats, Floats]:
    """The frame with ``atoms`` as close as can be to the reference's, and the rotation, which acts on rows.

    ``number`` is what an error message calls the frame.
    """
    moving, fixed = frame[atoms].astype(np.float64), reference[atoms]
    for name, points in ((f"frame {number}", moving), ("the reference", fixed)):
        if (bad := atoms[~np.isfinite(points).all(axis=1)]).size:
            raise InputError(f"particle {bad[0]} of {name} has a NaN or infinite coordinate")
    start, end = moving.mean(axis=0), fixed.mean(axis=0)
    left, _, right = np.linalg.svd((moving - start).T @ (fixed - end))
    left[:, 2] *= np.sign(np.linalg.det(left @ right))  # Never a mirror image.
    rotation = left @ right
    return (frame - start) @ rotation + end, rotation
