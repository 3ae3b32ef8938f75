"""The refusal of groups that exclude every pair, for analyses whose selection changes from frame to frame."""

import contextlib
from collections.abc import Iterator

from numpy.typing import ArrayLike

from .._binary import swig
from .inputs import as_indices


def require_pairs(
    groups: ArrayLike | None, particles: ArrayLike | None = None, sources: ArrayLike | None = None
) -> None:
    """Raises the OpenMMException that any query would, if these groups of all atoms leave no pair."""
    swig.requireSomePair(
        as_indices("groups", groups), as_indices("particles", particles), as_indices("sources", sources)
    )


@contextlib.contextmanager
def allowing_no_pairs() -> Iterator[None]:
    """Within it, this thread's queries give the result of lone atoms for a selection that has no pair."""
    before = swig.setPairsRequired(False)
    try:
        yield
    finally:
        swig.setPairsRequired(before)
