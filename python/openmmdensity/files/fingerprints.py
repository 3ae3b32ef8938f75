"""Files of fingerprints: a saved FrameIndex, and the log of each frame's nearest earlier one."""

import io

import h5py
import numpy as np
from numpy.typing import NDArray

from ..core.inputs import PathLike
from .description import Description, FileFormatError, store_description
from .dimensions import name_dimensions
from .output import open_output, release, require_output
from .snapshot import open_snapshot


def save_fingerprints(path: PathLike, fingerprints: NDArray[np.uint8], *, overwrite: bool = False) -> None:
    """Write rows of bytes as an HDF5 file. It appears, or replaces an earlier file, only once it is complete.

    Raises
    ------
    ValueError
        If ``fingerprints`` is not uint8 of shape (rows, length).
    FileExistsError
        If the file exists and ``overwrite`` is not set.
    """
    if fingerprints.dtype != np.uint8 or fingerprints.ndim != 2:
        raise ValueError(f"fingerprints must be rows of uint8, not {fingerprints.dtype} of shape {fingerprints.shape}")
    require_output(path, overwrite=overwrite)
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        description = Description("fingerprints", constants={"fingerprints": fingerprints})
        description.dimensions["fingerprints"] = ("row", "byte")
        store_description(file, description)
        name_dimensions(file, description)
    release(open_output(path, buffer.getbuffer(), overwrite=overwrite, append=False))


def load_fingerprints(path: PathLike) -> NDArray[np.uint8]:
    """Read the rows that `save_fingerprints` or a SimilarityReporter wrote, as uint8 of shape (rows, length).

    Raises
    ------
    FileFormatError
        If the file is damaged or of another kind.
    """
    file, description = open_snapshot(path)
    with file:
        if description.kind == "similarity":
            return np.asarray(file["fingerprints"][...])
        if description.kind != "fingerprints":
            raise FileFormatError(f"{path} is a {description.kind} file; it holds no fingerprints")
        return description.constants["fingerprints"]
