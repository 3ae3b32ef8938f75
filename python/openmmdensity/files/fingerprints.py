"""Files of fingerprints: a saved FrameIndex, and the log of each frame's nearest earlier one."""

import io
import os

import h5py
import numpy as np
from numpy.typing import ArrayLike, NDArray

from .description import Description, Field, FileFormatError, store_description
from .identities import Atoms
from .output import PathLike, open_output, release
from .snapshot import open_snapshot


def describeSimilarity(atoms: Atoms, particles: ArrayLike | None, length: int, resolution: float) -> Description:
    """Describe a file with each frame's fingerprint, and the distance and step of the nearest earlier frame.

    Parameters
    ----------
    atoms
        All the atoms of the system.
    particles
        The indices of those that the fingerprints are of, or None for all.
    length, resolution
        The bytes in a fingerprint, and the distance in nm that one unit of a byte stands for.
    """
    selected = atoms.selection(particles, None, None)["particles"]
    return Description(
        "similarity",
        {"fingerprints": Field("uint8", (length,)), "distances": Field("int64"), "nearestSteps": Field("int64")},
        {"resolution": float(resolution), "numAtoms": len(atoms)},
        {"particles": selected} | atoms.constants(selected),
    )


def saveFingerprints(path: PathLike, fingerprints: NDArray[np.uint8], *, overwrite: bool = False) -> None:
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
    if os.path.isfile(path) and not overwrite:
        raise FileExistsError(f"{path} already exists; pass overwrite=True to replace it")
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        store_description(file, Description("fingerprints", constants={"fingerprints": fingerprints}))
    release(open_output(path, buffer.getbuffer(), overwrite=overwrite, append=False))


def loadFingerprints(path: PathLike) -> NDArray[np.uint8]:
    """Read the rows that `saveFingerprints` or a SimilarityReporter wrote, as uint8 of shape (rows, length).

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
