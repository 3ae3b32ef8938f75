"""Warnings that point at the user's line, however deep in this package or in OpenMM they arise."""

import sys
import warnings


def warn(message: str) -> None:
    """Issue a UserWarning. The C++ library's warnings come through here."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("openmmdensity", "openmm"):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)
