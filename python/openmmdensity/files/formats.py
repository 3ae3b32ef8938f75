"""Choosing the writer for a file."""

from ..core.inputs import PathLike
from .densitycsv import DensityCsvWriter
from .description import Description
from .output import HDF5, extension_of, require_output
from .writer import FrameWriter, Writer


def openWriter(path: PathLike, description: Description, *, overwrite: bool = False, append: bool = False) -> Writer:
    """Open a FrameWriter for a name ending in .h5 or .hdf5, or the like for a density's .csv.

    The arguments and errors are those of FrameWriter. Any other extension raises ValueError.
    """
    require_output(path, (*HDF5, ".csv") if description.kind == "density" else HDF5, overwrite=overwrite, append=append)
    kind = DensityCsvWriter if extension_of(path) == ".csv" else FrameWriter
    return kind(path, description, overwrite=overwrite, append=append)
