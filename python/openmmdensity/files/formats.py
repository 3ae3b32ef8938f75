"""Choosing the reader or writer for a file."""

import os

from .density import DensityFile
from .densitycsv import DensityCsvWriter
from .description import Description, FileFormatError
from .kinds.burial import BurialFile
from .kinds.contacts import ContactFile
from .kinds.electrostatics import FieldFile, SolvationFile
from .kinds.hbonds import HydrogenBondFile
from .kinds.rdf import RdfFile
from .kinds.resemblance import ResemblanceFile
from .neighbors import NeighborFile
from .output import PathLike
from .reader import FrameFile
from .snapshot import open_snapshot
from .writer import FrameWriter, Writer

_READERS = {
    "burial": BurialFile,
    "contacts": ContactFile,
    "density": DensityFile,
    "field": FieldFile,
    "hbonds": HydrogenBondFile,
    "neighbors": NeighborFile,
    "rdf": RdfFile,
    "resemblance": ResemblanceFile,
    "solvation": SolvationFile,
}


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
    file, description = open_snapshot(path)
    if not description.fields:
        file.close()
        raise FileFormatError(f"{path} holds {description.kind} rather than frames; open it with FrameIndex.load")
    return _READERS.get(description.kind, FrameFile)(path, file, description)


def writer_class(path: PathLike, kind: str) -> type[FrameWriter | DensityCsvWriter]:
    """Return the writer that the extension of `path` selects."""
    writers: dict[str, type[FrameWriter | DensityCsvWriter]] = {".h5": FrameWriter, ".hdf5": FrameWriter}
    if kind == "density":
        writers[".csv"] = DensityCsvWriter
    extension = os.path.splitext(path)[1].lower()
    if extension not in writers:
        raise ValueError(f"cannot write {path}: the name of a {kind} file must end in {' or '.join(writers)}")
    return writers[extension]


def openWriter(path: PathLike, description: Description, *, overwrite: bool = False, append: bool = False) -> Writer:
    """Open a FrameWriter for a name ending in .h5 or .hdf5, or a DensityCsvWriter for .csv.

    The arguments and errors are those of FrameWriter. Any other extension raises ValueError.
    """
    return writer_class(path, description.kind)(path, description, overwrite=overwrite, append=append)
