"""Which atoms are near others, in one frame and on the host."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.analyzer import Analyzer
from ..core.exclusions import allowing_no_pairs
from ..core.inputs import Floats
from .residues import Mask


@functools.cache
def get_host_analyzer() -> Analyzer:
    """The Analyzer for the small searches that prepare an analysis."""
    return Analyzer("CPU")


def count_near(
    positions: Floats, box: Floats | None, these: Mask, others: Mask, reach: float, most: int = 1, groups: Any = None
) -> NDArray[np.int64]:
    """For each of these atoms, how many others outside its group are within reach, up to `most`; else 0."""
    counts = np.zeros(len(these), np.int64)
    if these.any() and others.any():
        particles, sources = np.flatnonzero(these), np.flatnonzero(others)
        with allowing_no_pairs():
            found: Any = get_host_analyzer().nearest(
                positions, most, reach, box=box, particles=particles, sources=sources, groups=groups
            )
        counts[these] = found.counts()
    return counts
