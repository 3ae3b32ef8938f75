"""From frames of all the atoms to what the Analyzer takes: chosen atoms, in nm, with their molecules whole."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.inputs import Floats, InputError
from .boxes import is_box
from .molecules import Molecules
from .residues import Integers
from .structure import Structure


class AtomExtractor:
    """Takes some atoms out of frames. If `whole`, it learns the molecules from the frame given here, in nm."""

    def __init__(self, structure: Structure, atoms: Integers, whole: bool, positions: Floats, box: Floats) -> None:
        self._structure = structure
        self._molecules = Molecules(structure, atoms, positions, box) if whole else None
        self._read = atoms if self._molecules is None else self._molecules.indices
        self._reads_all = np.array_equal(self._read, np.arange(len(structure)))
        self._kept = None if np.array_equal(self._read, atoms) else np.searchsorted(self._read, atoms)
        if self._molecules is not None and self._molecules.count > 1 and is_box(box):
            warnings.warn(
                f"the atoms belong to {self._molecules.count} molecules in a periodic box, and each stays where the "
                "file has it; use periodic=True to measure between nearest images",
                stacklevel=2,
            )

    def extract(self, stored: NDArray[Any], per_nm: float, boxes: Floats, frames: Sequence[int], out: Floats) -> None:
        """Fills `out`, of shape (F, atoms, 3) and in nm, from the positions of all atoms in the unit of a file."""
        # NumPy gathers numbers much faster than rows of three, so the work is done on planes of x, y and z.
        planes = stored.transpose(0, 2, 1)
        planes = np.divide(planes if self._reads_all else planes[:, :, self._read], per_nm, dtype=np.float64, order="C")
        if not np.isfinite(planes).all():
            row, atom = np.argwhere(~np.isfinite(planes).all(1))[0].tolist()
            raise InputError(
                f"{self._structure.name_atom(self._read[atom])} has a NaN or infinite coordinate in frame "
                f"{frames[row]}; stop={frames[row]} leaves out that frame and the later ones"
            )
        if self._molecules is not None:
            self._molecules.join(planes, boxes, frames)
        kept = planes if self._kept is None else planes.take(self._kept, 2)
        for axis in range(3):
            out[:, :, axis] = kept[:, axis]
