"""Converting a finished HDF5 result to NPY, CSV or PDB, in constant memory."""

import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import files
from ..core.inputs import Floats
from ..files.averages import average
from ..files.density import has_gaps
from ..files.densitycsv import DensityCsvWriter
from ..files.reduce import BLOCK, blocks_of_rows
from ..trajectory.boxes import cell_of_box, turn_to_cell
from ..trajectory.structure import quietly
from ..trajectory.trajectory import Trajectory

_LARGEST_B = 999.99


def write_npy(file: files.FrameFile, path: str) -> None:
    """Writes the file's first field, frames by columns."""
    dataset = getattr(file, next(iter(file.description.fields)))
    with open(path, "wb") as output:
        header = {"descr": dataset.dtype.str, "fortran_order": False, "shape": dataset.shape}
        np.lib.format.write_array_header_1_0(output, header)
        for rows in blocks_of_rows(dataset):
            for start in range(0, dataset.shape[1], BLOCK):
                output.write(dataset[rows, start : start + BLOCK].data)


def write_csv(file: files.FrameFile, path: str) -> None:
    """Writes a density file as the reporters' table."""
    with DensityCsvWriter(path, file.description) as writer:
        for rows in blocks_of_rows(file.values):
            arrays = {name: getattr(file, name)[rows] for name in file.description.fields}
            writer.extend(file.steps[rows], file.times[rows], **arrays)


def write_density_pdb(file: files.FrameFile, path: str, trajectory: Trajectory) -> None:
    """Writes the particles of a density file, with their mean values over time as B-factors."""
    means = average(file.values, skip_nan=has_gaps(file.description)).mean
    if file.perResidue:
        means = means[np.unique(file.atoms["residueIndex"], return_inverse=True)[1]]
    meaning = f"mean {file.measure} over {len(file)} frames"
    write_pdb(path, trajectory, file.particles, means, meaning, file.units["values"], file.periodic)


def write_pdb(
    path: str, trajectory: Trajectory, particles: NDArray[Any], means: Floats, meaning: str, unit: str, periodic: bool
) -> None:
    """Writes these atoms in the first chosen frame, with a value for each as its B-factor, to colour by."""
    finite = np.isfinite(means)
    if count := np.isinf(means).sum():  # NaN is for atoms that were never chosen.
        warnings.warn(f"{count} atoms have no finite mean; they get occupancy and B-factor 0", stacklevel=2)
    offset, scale = _fit_to_column(means[finite])

    first = trajectory.read(particles, trajectory.frames[:1], bool(periodic))
    with quietly():
        universe = trajectory.universe.copy()
        for name in ("tempfactors", "occupancies"):
            if not hasattr(universe.atoms, name):
                universe.add_TopologyAttr(name)
        atoms = universe.atoms[particles]
        atoms.positions = 10 * (
            first.positions[0] if first.boxes is None else turn_to_cell(first.positions[0], first.boxes[0])
        )
        atoms.tempfactors = np.where(finite, (means - offset) / scale, 0)
        atoms.occupancies = finite
        universe.dimensions = None if first.boxes is None else cell_of_box(first.boxes[0])
        atoms.write(path, bonds=None, remarks="openmm-density")
    remarks = (
        f"REMARK 999 B-factor: {meaning}\nREMARK 999 unit: {unit}\nREMARK 999 value = {offset:.15g} + {scale:g} * B\n"
    )
    before, cell, after = Path(path).read_text().partition("CRYST1")
    Path(path).write_text(before + remarks + cell + after)


def _fit_to_column(values: Floats) -> tuple[float, float]:
    """An offset and a power of ten that bring the values between 0 and 999.99, with as many digits as fit."""
    low, high = (float(values.min()), float(values.max())) if len(values) else (0, 0)
    scale = 10.0 ** math.ceil(math.log10((high - low or abs(high) or 900) / 900))
    return 0 if low >= 0 and high / scale <= _LARGEST_B else math.floor(low / scale / 10) * 10 * scale, scale
