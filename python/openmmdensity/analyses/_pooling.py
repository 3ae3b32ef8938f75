"""Pooling the partners of contacts and hydrogen bonds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.inputs import InputError
from ..running.options import option

#: What a table calls all water.
WATER = "water"
_POOLS = ("atom", "residue")


def pool_option() -> str | None:
    """The option that says what a row of the summary joins."""
    return option(None, "list pairs of heavy atoms or of residues, with all water as one partner", choices=_POOLS)


def record_pool(pool: str | None) -> dict[str, Any]:
    """The attribute by which a file is summed up in this way."""
    if pool is not None and pool not in _POOLS:
        raise InputError(f"pool must be 'atom', 'residue' or None, got {pool!r}")
    return {} if pool is None else {"pool": pool}


def join_water(count: int, water: NDArray[Any]) -> NDArray[Any]:
    """For each of so many partners, the one that stands for it in a table: the first water stands for all."""
    listed = np.arange(count)
    listed[water] = water[:1]
    return listed
