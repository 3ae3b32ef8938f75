"""Trajectory files in a row, with their frames counted through."""

import math
import threading
import warnings

import numpy as np

from ...core.inputs import Floats, InputError
from ..boxes import without_placeholders
from ..residues import Integers
from ..structure import Structure
from .formats import open_frames
from .opening import reading

_DENSEST = 250  # Particles to the nm^3. Diamond has 176, and a liquid in reduced units that are taken as Å has 800.
_NO_ATOMS = np.empty(0, np.intp)


class Segment:
    """The frames of one file, which must have as many atoms as the structure."""

    def __init__(self, path: str, structure: Structure, structure_name: str, length_unit: float | None) -> None:
        self.path = path
        self.frames = frames = open_frames(path, structure)
        if not frames.count:
            cause = "it is cut short within its first frame" if frames.is_cut else "it has no frame with positions"
            raise InputError(f"cannot read {path}: {'its first frame is damaged' if frames.is_damaged else cause}")
        if frames.num_atoms != len(structure):
            raise InputError(
                f"{structure_name} has {len(structure)} atoms but {path} has {frames.num_atoms}; "
                "give the structure of exactly the atoms that were saved"
            )
        if frames.is_cut:
            warnings.warn(f"the last frame of {path} is cut short; using the {frames.count} before it", stacklevel=4)
        self._lock = threading.Lock()
        #: The file's index of each of the structure's atoms, or None if that is the structure's.
        self.order: Integers | None = None
        is_constant = len(frames.clock) > 1 and (frames.clock == frames.clock[0]).all()  # Some programs write 0.
        #: Each frame's time or step, or nothing if the file has neither.
        self.clock = frames.clock[:0] if is_constant or np.isnan(frames.clock).any() else frames.clock
        self._has_times = not is_constant
        frames.per_nm = 1 / length_unit if length_unit else frames.per_nm
        boxes, _ = self.read(np.zeros(1, np.intp), _NO_ATOMS, np.empty((1, 0, 3)))
        frames.close()
        if math.isnan(frames.per_nm):
            self._refuse_unit("is in reduced units, or has none")
        volume = np.inf if length_unit or np.isnan(boxes).any() else abs(np.linalg.det(boxes[0]))
        if frames.is_unit_assumed and len(structure) > _DENSEST * volume:
            self._refuse_unit("names no unit, and in Å it would be denser than any solid")

    def _refuse_unit(self, cause: str) -> None:
        raise InputError(f"{self.path} {cause}; give its unit of length in nm with lengthUnit=... (0.1 for Å)")

    def read(self, frames: Integers, atoms: Integers, out: Floats, whole: bool = False) -> tuple[Floats, Floats]:
        """`FrameReader.read` for atoms of the structure. A placeholder is no box."""
        with self._lock, reading(self.path):
            boxes, times = self.frames.read(frames, atoms if self.order is None else self.order[atoms], out, whole)
        return without_placeholders(boxes), times if self._has_times else np.full(len(frames), np.nan)

    def close(self) -> None:
        """Releases the file until it is next read."""
        with self._lock:
            self.frames.close()
