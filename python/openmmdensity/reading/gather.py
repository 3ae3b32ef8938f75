"""From an MDAnalysis Timestep to what the Analyzer takes: chosen atoms and a box, in nm, molecules whole."""

import warnings
from typing import Any

import MDAnalysis as mda
import numpy as np
from MDAnalysis.lib.mdamath import triclinic_vectors

from .._inputs import Floats, InputError
from .molecules import Molecules
from .structure import name_atom

_PLACEHOLDER = 1.001  # A cell no larger than this, in angstroms, stands for "none".


def box_of_cell(cell: Any) -> Floats | None:
    """The box vectors in nm of a cell in angstroms and degrees, or None if it is a placeholder or has no volume."""
    if cell is None or not np.isfinite(cell).all() or max(cell[:3]) <= _PLACEHOLDER:
        return None
    with np.errstate(invalid="ignore"):
        box: Floats = triclinic_vectors(cell, np.float64) / 10
    return box if box[2, 2] > 0 else None


class Gather:
    """Takes some atoms out of frames. If `whole`, it learns the molecules from the frame given here."""

    def __init__(self, atoms: mda.AtomGroup, whole: bool, angstroms: Any, box: Floats | None) -> None:
        self._universe = atoms.universe
        self._molecules = Molecules(atoms, angstroms.astype(np.float64) / 10, box) if whole else None
        self._read = atoms.indices if self._molecules is None else self._molecules.indices
        is_all = np.array_equal(self._read, atoms.indices)
        self._kept = None if is_all else np.searchsorted(self._read, atoms.indices)
        if self._molecules is not None and self._molecules.count > 1 and box is not None:
            warnings.warn(
                f"the atoms belong to {self._molecules.count} molecules in a periodic box, and each stays where the "
                "file has it; use periodic=True to measure between nearest images",
                stacklevel=2,
            )

    def __call__(self, angstroms: Any, box: Floats | None, frame: int) -> Floats:
        """The atoms' positions in nm."""
        positions: Floats = np.divide(angstroms.take(self._read, 0), 10, dtype=np.float64)
        if not np.isfinite(positions).all():
            atom = self._read[np.flatnonzero(~np.isfinite(positions).all(1))[0]]
            raise InputError(
                f"{name_atom(self._universe, atom)} has a NaN or infinite coordinate in frame {frame}; "
                f"stop={frame} leaves out that frame and the later ones"
            )
        if self._molecules is not None:
            self._molecules.join(positions, box, frame)
        return positions if self._kept is None else positions.take(self._kept, 0)
