"""Periodic boxes. A box is three vectors as rows, in nm; in a stack of boxes, NaN stands for "none"."""

import numpy as np
from numpy.typing import ArrayLike

from ..core.inputs import Floats

NO_BOX: Floats = np.full((3, 3), np.nan)

_PLACEHOLDER = 0.1001  # A cell with no edge longer than this, in nm, stands for "none".
_FLAT = 1e-6  # So does one whose volume is less than this part of the product of its edges.
_TURNED = 1e-6  # Relative to the longest edge.


def box_of_cell(cell: ArrayLike) -> Floats:
    """The boxes of cells given as three lengths in Å and three angles in degrees."""
    return vectors_of_cell(cell) / 10


def vectors_of_cell(cell: ArrayLike) -> Floats:
    """The vectors of cells, in the unit of their lengths: a along x, b in the xy plane."""
    cells = np.asarray(cell, np.float64)
    lengths, angles = cells[..., :3], cells[..., 3:]
    with np.errstate(invalid="ignore", divide="ignore"):
        alpha, beta, gamma = np.moveaxis(np.where(angles == 90, 0, np.cos(np.radians(angles))), -1, 0)
        units = np.zeros((*cells.shape[:-1], 3, 3))
        units[..., 0, 0] = 1
        units[..., 1, 0] = gamma
        units[..., 1, 1] = np.sqrt(1 - gamma**2)
        units[..., 2, 0] = beta
        units[..., 2, 1] = (alpha - beta * gamma) / units[..., 1, 1]
        units[..., 2, 2] = np.sqrt(1 - beta**2 - units[..., 2, 1] ** 2)
        is_cell = ((lengths > 0) & (angles > 0) & (angles < 180)).all(-1, keepdims=True)
        return np.where(np.asarray(is_cell)[..., None], units * lengths[..., None], np.nan)


def cell_of_box(box: Floats) -> Floats:
    """The lengths in Å and the angles in degrees of one box, which do not say how it is turned."""
    lengths = np.linalg.norm(box, axis=1)
    a, b, c = box / lengths[:, None]
    return np.concatenate([lengths * 10, np.degrees(np.arccos([b @ c, a @ c, a @ b]))])


def without_placeholders(boxes: Floats) -> Floats:
    """The same boxes, with NaN for those that are placeholders, flat or not finite."""
    with np.errstate(invalid="ignore", over="ignore"):
        lengths = np.linalg.norm(boxes, axis=-1)
        is_box = (lengths.max(-1) > _PLACEHOLDER) & (np.abs(np.linalg.det(boxes)) > _FLAT * lengths.prod(-1))
    return np.where(is_box[..., None, None], boxes, np.nan)


def is_box(box: Floats) -> bool:
    """Whether there is a box."""
    return not np.isnan(box[0, 0])


def angles_of(box: Floats) -> Floats | None:
    """The three angles of a box in degrees, or None if it is none or a placeholder."""
    return cell_of_box(box)[3:] if is_box(without_placeholders(box)) else None


def is_turned(box: Floats) -> bool:
    """Whether a box is other than the one that its lengths and angles give."""
    return bool(np.abs(box - box_of_cell(cell_of_box(box))).max() > _TURNED * np.abs(box).max())


def turn_to_cell(positions: Floats, box: Floats) -> Floats:
    """The positions turned with their box, for a format or a library that knows only lengths and angles."""
    return positions @ np.linalg.solve(box, box_of_cell(cell_of_box(box))) if is_turned(box) else positions
