"""Result files: a crash-safe HDF5 store of frames, and CSV for densities. See docs/file-formats.md."""

from .density import describeDensity
from .description import Description, Field, FileFormatError
from .formats import openWriter
from .identities import Atoms
from .reader import FrameFile
from .table import Table
from .writer import FrameWriter

__all__ = [
    "Atoms",
    "Description",
    "Field",
    "FileFormatError",
    "FrameFile",
    "FrameWriter",
    "Table",
    "describeDensity",
    "openWriter",
]
