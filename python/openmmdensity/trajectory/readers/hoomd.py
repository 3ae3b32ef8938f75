"""HOOMD-blue's GSD trajectories, through its own library."""

import math
import os
import warnings
from typing import Any

import numpy as np

from ..boxes import NO_BOX
from ..structure import Structure
from .frames import OPEN_AXES, Block, Frame, FrameReader, require_same_atoms, stack
from .opening import PlainFile


class GsdFrames(FrameReader):
    """The frames of a file, which has steps but no times, and no units."""

    def __init__(self, path: str, _: Structure) -> None:
        self._plain = PlainFile(path)
        self._file: Any = None
        self.count = len(self._open())
        self.num_atoms = int(self._open()[0].particles.N) if self.count else 0
        warnings.warn(f"{os.path.basename(path)} has no unit of length; its lengths are taken as Å", stacklevel=2)

    def _open(self) -> Any:
        import gsd.hoomd

        if self._file is None:
            self._file = gsd.hoomd.open(self._plain.path, "r")
        return self._file

    def read(self, frames: range) -> Block:
        return stack([self._convert(self._open()[frame], frame) for frame in frames])

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    def _convert(self, stored: Any, frame: int) -> Frame:
        require_same_atoms(frame, stored.particles.N, self.num_atoms)
        x, y, z, xy, xz, yz = np.asarray(stored.configuration.box, np.float64)  # Lengths, and tilts as parts of them.
        box = np.array([[x, 0, 0], [xy * y, y, 0], [xz * z, yz * z, z]]) / 10
        if stored.configuration.dimensions == 2:
            box, self.no_box = NO_BOX, OPEN_AXES
        return stored.particles.position, box, math.nan
