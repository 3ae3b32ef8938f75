"""The analyses. Each module without an underscore defines one, and is a command and a method of TrajectoryAnalyzer.

It has an Analysis, a class ``Call`` that runs that on a Trajectory, the class of its kind of file, and any reporter.
"""

import importlib
import pkgutil
from typing import Any

from ..core.inputs import PathLike
from ..files.reader import FrameFile, open_file

#: The names of the modules, and so of the commands.
NAMES = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]


def find_call(name: str) -> Any:
    """The class ``Call`` of an analysis."""
    return importlib.import_module(f".{name}", __name__).Call


def load(path: PathLike) -> FrameFile:
    """Open an HDF5 result file, reading frames only when they are asked for.

    Parameters
    ----------
    path
        A file from a reporter, a command or a TrajectoryAnalyzer. It may still be being written.

    Returns
    -------
    FrameFile
        The frames that were complete at this call, in the subclass for the file's kind if it has one.

    Raises
    ------
    FileFormatError
        If the file is truncated, edited, of a newer format version, or no file of frames.
    """
    for name in NAMES:
        find_call(name)  # Each module registers its kinds of file.
    return open_file(path)
