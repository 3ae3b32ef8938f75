"""Regular grids of points."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .inputs import Floats, InputError, Length, Lengths, as_integers, as_length, as_lengths, float_size


class Grid:
    """Points at ``origin + (i, j, k) * spacing``.

    Parameters
    ----------
    origin : array_like, shape (3,)
        The position of point (0, 0, 0), in nm.
    spacing : float or array_like, shape (3,)
        The step in nm, for all axes or for each.
    shape : array_like of int, shape (3,)
        The number of points along each axis. A map has this shape, so z varies fastest.

    Raises
    ------
    InputError
        If an argument has the wrong shape or unit.
    """

    def __init__(self, origin: Lengths, spacing: Lengths, shape: ArrayLike) -> None:
        steps = as_lengths("spacing", spacing)
        #: The position of point (0, 0, 0).
        self.origin: Floats = as_lengths("origin", origin).copy()
        #: The step along each axis.
        self.spacing: Floats = np.full(3, steps) if steps.ndim == 0 else steps.copy()
        counts = as_integers("shape", shape, np.int64)
        for name, array in (("origin", self.origin), ("spacing", self.spacing), ("shape", counts)):
            if array.shape != (3,):
                raise InputError(f"a grid's {name} must have three numbers, got {array.tolist()}")
        #: The number of points along each axis.
        self.shape: tuple[int, ...] = tuple(counts.tolist())

    @staticmethod
    def around(positions: Lengths, spacing: Length = 0.05, padding: Length = 0.5) -> "Grid":
        """The smallest grid, centred on the positions, that reaches at least ``padding`` beyond all of them.

        Parameters
        ----------
        positions : array_like, shape (N, 3) or (F, N, 3)
            In nm.
        spacing, padding : float
            In nm.

        Raises
        ------
        InputError
            If there are no positions, one is not finite, the spacing is not positive or the padding is negative.
        """
        points = as_lengths("positions", positions)
        step, margin = as_length("spacing", spacing), as_length("padding", padding)
        if points.size == 0 or points.shape[-1:] != (3,) or not np.isfinite(points).all():
            raise InputError(f"positions must be finite, with shape (N, 3) and N > 0, got shape {points.shape}")
        if not (0 < step < np.inf and 0 <= margin < np.inf):
            raise InputError(f"spacing must be positive and padding not negative, got {step} and {margin}")
        low, high = points.reshape(-1, 3).min(axis=0), points.reshape(-1, 3).max(axis=0)
        steps = np.ceil((high - low + 2 * margin) / step)
        return Grid((low + high - steps * step) / 2, step, [int(count) + 1 for count in steps])

    def points(self) -> Floats:
        """All positions in nm, with shape ``shape + (3,)``."""
        return np.asarray(self.origin + np.moveaxis(np.indices(self.shape), 0, -1) * self.spacing, dtype=np.float64)

    def __repr__(self) -> str:
        return f"Grid(origin={self.origin.tolist()}, spacing={self.spacing.tolist()}, shape={self.shape})"


def native_grid(grid: Grid, dtype: DTypeLike, scale: float, offset: float) -> dict[str, Any]:
    """A map request as the bindings take it."""
    if not isinstance(grid, Grid):
        raise InputError(f"grid must be a Grid, got {type(grid).__name__}")
    points = {"origin": grid.origin, "spacing": grid.spacing, "shape": grid.shape}
    return points | {"itemSize": float_size(dtype), "scale": float(scale), "offset": float(offset)}
