"""Converting a finished HDF5 result to NPY, CSV or PDB, in constant memory."""

import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from MDAnalysis.lib.mdamath import triclinic_box

from .. import files
from .._inputs import Floats
from ..reading.structure import quietly
from ..trajectory import Trajectory

_BLOCK = 2**18  # The numbers read at once.
_LARGEST_B = 999.99


def blocks_of_rows(dataset: Any) -> Iterator[slice]:
    """Cuts the rows of a two-dimensional dataset into blocks of a few megabytes, or single rows."""
    rows = max(1, _BLOCK // dataset.shape[1])
    return (slice(start, start + rows) for start in range(0, len(dataset), rows))


def write_npy(file: files.FrameFile, path: str) -> None:
    """Writes the file's one field, frames by columns."""
    (name,) = file.description.fields
    dataset = getattr(file, name)
    with open(path, "wb") as output:
        header = {"descr": dataset.dtype.str, "fortran_order": False, "shape": dataset.shape}
        np.lib.format.write_array_header_1_0(output, header)
        for rows in blocks_of_rows(dataset):
            for start in range(0, dataset.shape[1], _BLOCK):
                output.write(dataset[rows, start : start + _BLOCK].data)


def write_csv(file: files.FrameFile, path: str) -> None:
    """Writes a density file as the reporters' table."""
    with files.DensityCsvWriter(path, file.description) as writer:
        for rows in blocks_of_rows(file.values):
            writer.extend(file.steps[rows], file.times[rows], values=file.values[rows])


def write_pdb(file: files.FrameFile, path: str, trajectory: Trajectory) -> None:
    """Writes the particles in the first frame, with their mean values over time as B-factors."""
    means: Any = sum(file.values[rows].sum(0) for rows in blocks_of_rows(file.values)) / len(file)
    if file.perResidue:
        means = means[np.unique(file.atoms["residueIndex"], return_inverse=True)[1]]
    finite = np.isfinite(means)
    if not finite.all():
        warnings.warn(f"{(~finite).sum()} atoms have no finite mean; they get occupancy and B-factor 0", stacklevel=2)
    offset, scale = _fit_to_column(means[finite])

    first = trajectory.read(trajectory.universe.atoms[file.particles], trajectory.frames[:1])
    with quietly():
        universe = trajectory.universe.copy()
        for name in ("tempfactors", "occupancies"):
            if not hasattr(universe.atoms, name):
                universe.add_TopologyAttr(name)
        atoms = universe.atoms[file.particles]
        atoms.positions = first.positions[0] * 10
        atoms.tempfactors = np.where(finite, (means - offset) / scale, 0)
        atoms.occupancies = finite
        universe.dimensions = None if first.boxes is None else triclinic_box(*first.boxes[0] * 10)
        atoms.write(path, bonds=None, remarks="openmm-density")
    remarks = (
        f"REMARK 999 B-factor: mean {file.measure} over {len(file)} frames\n"
        f"REMARK 999 unit: {file.units['values']}\n"
        f"REMARK 999 value = {offset:.15g} + {scale:g} * B\n"
    )
    before, cell, after = Path(path).read_text().partition("CRYST1")
    Path(path).write_text(before + remarks + cell + after)


def _fit_to_column(values: Floats) -> tuple[float, float]:
    """An offset and a power of ten that bring the values between 0 and 999.99, with as many digits as fit."""
    low, high = (float(values.min()), float(values.max())) if len(values) else (0, 0)
    scale = 10.0 ** math.ceil(math.log10((high - low or abs(high) or 900) / 900))
    return 0 if low >= 0 and high / scale <= _LARGEST_B else math.floor(low / scale / 10) * 10 * scale, scale
