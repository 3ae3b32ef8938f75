"""Least-squares superposition of frames on a reference."""

import numpy as np
from numpy.typing import ArrayLike

from .._binary import swig
from ..core.inputs import Floats, InputError


def superpose(stack: ArrayLike, reference: Floats, rows: ArrayLike, first_frame: int) -> tuple[Floats, Floats]:
    """New frames whose atoms `rows` are as close as can be to the reference's, and the rotations, which act on rows.

    `stack` has the shape (F, N, 3) and `reference` (N, 3). An error message counts the frames from `first_frame`.
    """
    stack = np.ascontiguousarray(stack, np.float64)
    if stack.ndim != 3 or stack.shape[1:] != (len(reference), 3):
        raise InputError(f"frames of shape {stack.shape} cannot be fitted to a reference of shape {reference.shape}")
    atoms = np.arange(len(reference), dtype=np.int32)[np.asarray(rows)] if np.size(rows) else None
    if atoms is None:
        raise InputError("a fit needs at least one atom")
    fixed = _require_finite(reference, atoms, "the reference")
    out, rotations = np.empty_like(stack), np.empty((len(stack), 3, 3))
    bad = swig.superposeFrames(positions=stack, rows=atoms, reference=fixed, out=out, rotations=rotations)
    if bad >= 0:
        _require_finite(stack[bad], atoms, f"frame {first_frame + bad}")
        raise InputError(f"the coordinates of frame {first_frame + bad} are too large to be fitted")
    return out, rotations


def _require_finite(frame: Floats, atoms: ArrayLike, name: str) -> Floats:
    points = np.ascontiguousarray(frame[np.asarray(atoms)], np.float64)
    for atom in np.asarray(atoms)[~np.isfinite(points).all(1)][:1]:
        raise InputError(f"particle {atom} of {name} has a NaN or infinite coordinate")
    return points
