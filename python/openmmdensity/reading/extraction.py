"""From frames of all the atoms to what the Analyzer takes: chosen atoms, in nm, with their molecules whole."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats, InputError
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

    def __call__(self, stored: NDArray[Any], per_nm: float, boxes: Floats, frames: Sequence[int]) -> Floats:
        """The atoms' positions in nm, shape (F, atoms, 3), from those of all atoms in the unit of a file."""
        positions = np.empty((len(stored), len(self._read), 3))
        for axis in range(3):  # One at a time is quick whether a file keeps an atom's or an axis's numbers together.
            values = stored[:, :, axis] if self._reads_all else stored[:, self._read, axis]
            np.divide(values, per_nm, out=positions[:, :, axis], dtype=np.float64)
        if not np.isfinite(positions).all():
            row, atom = np.argwhere(~np.isfinite(positions))[0, :2]
            raise InputError(
                f"{self._structure.name_atom(self._read[atom])} has a NaN or infinite coordinate in frame "
                f"{frames[row]}; stop={frames[row]} leaves out that frame and the later ones"
            )
        if self._molecules is not None:
            self._molecules.join(positions, boxes, frames)
        return positions if self._kept is None else positions.take(self._kept, 1)
