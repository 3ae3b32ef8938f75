"""Frames from a user's own MDAnalysis Universe, with the boxes that its files really have."""

import contextlib
import os
import warnings

import MDAnalysis as mda
import numpy as np
from MDAnalysis.coordinates.memory import MemoryReader

from ..core.inputs import Floats, InputError
from .boxes import NO_BOX, box_of_cell, cell_of_box, is_box, is_turned, without_placeholders
from .readers.formats import read_structure
from .readers.frames import CRYSTAL
from .readers.segments import Segments
from .readers.tpr import require_tpr_reader
from .scene import Scene
from .structure import Structure

# MDAnalysis's names for the formats in which it always gets the box right.
_RIGHT_BOXES = ("NCDF", "NC", "TPR", "TNG", "TRZ", "DATA", "MOL2")
_RIGHT_UNLESS_TURNED = ("XTC", "TRR", "DCD")
_TURNED = "the file's box is turned against the axes, which the Universe has lost"


class UniverseFrames:
    """Gives a Universe's current frame.

    MDAnalysis keeps a box as lengths and angles, which lose its orientation, and for some formats misses or invents
    them. So the box is read again from the file, unless the user has changed it.
    """

    def __init__(self, universe: mda.Universe, periodic: bool | None, as_stored: bool) -> None:
        self._reader = universe.trajectory
        self._structure = Structure.from_universe(universe)
        self._readers = getattr(self._reader, "readers", [self._reader])
        if any(np.isin(reader.format, "TPR").any() for reader in self._readers):
            require_tpr_reader()
        self._files = self._open_files(universe) if periodic or not as_stored else None
        self._is_box_lost = False
        if self._files is not None:
            count = len(self._files)
            samples = self._files.read_boxes(range(0, count, max(1, (count - 1) // 3)))
            any_turned = any(is_turned(box) for box in samples)
            if count != len(self._reader):  # The Universe holds only some frames, and we cannot tell which.
                self._files, self._is_box_lost = None, any_turned
            elif not any_turned and self._has_formats(_RIGHT_UNLESS_TURNED):
                self._files = None
        lost_box = _TURNED if self._is_box_lost else ""
        #: The atoms, in the frame that was current at the start.
        self.scene = Scene(self._structure, *self.read(False), periodic, as_stored, lost_box)

    def read(self, needs_box: bool) -> tuple[Floats, Floats]:
        """The positions and the box of the current frame, in nm."""
        step, box = self._reader.ts, self._find_box()
        if needs_box and self._is_box_lost:
            raise InputError(f"{_TURNED}; use a Trajectory")
        if needs_box and not is_box(box):
            problem = self._files.explain_no_box(step.frame) if self._files else f"frame {step.frame} has no box"
            raise InputError(f"{problem}; use periodic=False to do without images")
        return np.divide(step.positions, 10, dtype=np.float64), box

    def _has_formats(self, names: tuple[str, ...]) -> bool:
        return all(np.isin(reader.format, names).any() for reader in self._readers)

    def _open_files(self, universe: mda.Universe) -> Segments | None:
        """The Universe's files, if its frames come from files whose boxes it may get wrong."""
        paths = [getattr(reader, "filename", None) for reader in self._readers]
        are_files = all(isinstance(path, str | os.PathLike) and os.path.isfile(path) for path in paths)
        if not are_files or self._has_formats(_RIGHT_BOXES):
            return None
        # The user may have named the format, or given a file that only MDAnalysis reads.
        with contextlib.suppress(InputError), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "the last frame of")
            if any("MDCRD" in reader.format for reader in self._readers) and universe.filename:
                self._structure.angles = read_structure(str(universe.filename)).angles
            return Segments([str(path) for path in paths], self._structure, "the Universe")
        return None

    def _find_box(self) -> Floats:
        step = self._reader.ts
        given = NO_BOX if step.dimensions is None else without_placeholders(box_of_cell(step.dimensions))
        if self._files is None:
            return NO_BOX if self._is_box_lost else given
        stored: Floats = self._files.read_boxes(range(step.frame, step.frame + 1))[0]
        may_be_changed = (
            self._reader.transformations or len(self._reader) == 1 or isinstance(self._reader, MemoryReader)
        )
        if not may_be_changed or not is_box(given) or self._files.segments[0].frames.no_box == CRYSTAL:
            return stored
        return stored if is_box(stored) and np.allclose(cell_of_box(stored), step.dimensions, 1e-4) else given
