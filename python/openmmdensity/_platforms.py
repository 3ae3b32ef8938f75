"""Trying every platform and precision."""

from collections.abc import Iterator

import openmm

from ._binary import loadFailures
from .analyzer import Analyzer


def name_target(platform: str, precision: str | None) -> str:
    """A platform and its precision, if it has a choice of them: "CUDA mixed"."""
    return f"{platform} {precision}" if precision else platform


def try_platforms() -> Iterator[tuple[str, str | None, Analyzer | str]]:
    """Each platform, fastest first, in each precision: with an Analyzer, or the reason there is none.

    Those that did not load come last.
    """
    platforms = [openmm.Platform.getPlatform(index) for index in range(openmm.Platform.getNumPlatforms())]
    for platform in sorted(platforms, key=lambda platform: -platform.getSpeed()):
        name = platform.getName()
        if name in loadFailures:
            continue
        for precision in ("single", "mixed", "double") if "Precision" in platform.getPropertyNames() else (None,):
            try:
                outcome: Analyzer | str = Analyzer(name, {"Precision": precision} if precision else {})
            except openmm.OpenMMException as error:
                outcome = " ".join(str(error).split())
            yield name, precision, outcome
    for name, reason in loadFailures.items():
        yield name, None, reason
