"""Result files: a crash-safe HDF5 store of frames, CSV for densities, and `load`. See docs/file-formats.md."""

from .density import DensityFile, describeDensity
from .densitycsv import DensityCsvWriter, formatProduct
from .description import FORMAT_VERSION, Description, Field, FileFormatError
from .fingerprints import describeSimilarity, loadFingerprints, saveFingerprints
from .formats import load, openWriter
from .identities import Atoms
from .neighbors import NeighborFile, describeNeighbors
from .output import checkOutput
from .reader import FrameFile
from .table import Table
from .writer import FrameWriter, Writer

__all__ = [
    "FORMAT_VERSION",
    "Atoms",
    "DensityCsvWriter",
    "DensityFile",
    "Description",
    "Field",
    "FileFormatError",
    "FrameFile",
    "FrameWriter",
    "NeighborFile",
    "Table",
    "Writer",
    "checkOutput",
    "describeDensity",
    "describeNeighbors",
    "describeSimilarity",
    "formatProduct",
    "load",
    "loadFingerprints",
    "openWriter",
    "saveFingerprints",
]
