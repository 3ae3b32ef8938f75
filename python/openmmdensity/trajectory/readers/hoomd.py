"""HOOMD-blue's GSD trajectories, through its own library."""

from typing import Any

import numpy as np

from ..boxes import NO_BOX
from ..structure import Structure
from .frames import OPEN_AXES, Frame, FrameReader, find_shifts
from .opening import PlainFile


class GsdFrames(FrameReader):
    """The frames of a file, which has steps but no times, and no units."""

    per_nm, has_steps = np.nan, True

    def __init__(self, path: str, structure: Structure) -> None:
        self._plain, self._structure = PlainFile(path), structure
        self._file: Any = None
        self.count = len(self._open())
        self.num_atoms = int(self._open()[0].particles.N) if self.count else 0
        chunks, step = self._open().file, "configuration/step"
        steps = (chunks.read_chunk(at, step)[0] if chunks.chunk_exists(at, step) else 0 for at in range(self.count))
        self.clock = np.fromiter(steps, np.float64)

    def _open(self) -> Any:
        import gsd.hoomd

        if self._file is None:
            self._file = gsd.hoomd.open(self._plain.path, "r")
        return self._file

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    def read_frame(self, frame: int) -> Frame:
        stored = self._open()[frame]
        particles, shifts = stored.particles, None
        x, y, z, xy, xz, yz = np.asarray(stored.configuration.box, np.float64)  # Lengths, and tilts as parts of them.
        box = np.array([[x, 0, 0], [xy * y, y, 0], [xz * z, yz * z, z]])
        if stored.configuration.dimensions == 2:
            box, self.no_box = NO_BOX, OPEN_AXES
        if particles.body.max(initial=-1) >= 0:
            shifts = find_shifts(particles.image, box, self._structure, particles.body + 1)
        return Frame(particles.position, box, kinds=np.array(particles.types)[particles.typeid], shifts=shifts)
