"""Trajectory files in a row, with their frames counted through."""

import bisect
import itertools
import os
from collections.abc import Iterator, Sequence

import numpy as np

from ...core.inputs import Floats, InputError
from ..matching import match_atoms
from ..residues import Integers
from ..structure import Structure
from .formats import format_of, read_structure
from .frames import FrameError
from .overlaps import find_unrepeated
from .segment import Segment

_DENSEST = 250  # Particles to the nm^3. Diamond has 176, and a liquid in reduced units that are taken as Å has 800.
_NO_ATOMS = np.empty(0, np.intp)


class Segments:
    """Any number of files, of which one is open at a time."""

    def __init__(
        self, paths: Sequence[str], structure: Structure, structure_name: str, length_unit: float | None = None
    ) -> None:
        self.segments = [Segment(path, structure, structure_name, length_unit) for path in paths]
        self._open = self.segments[0]
        self._keep([None] * len(paths))

    def _keep(self, kept: list[Integers | None]) -> None:
        self._kept = kept
        counts = (
            each.frames.count if some is None else len(some) for each, some in zip(self.segments, kept, strict=True)
        )
        self._starts = [0, *itertools.accumulate(counts)]

    def __len__(self) -> int:
        return self._starts[-1]

    def match(self, structure: Structure, structure_path: str) -> None:
        """Puts the atoms of the files that name theirs into the structure's order."""
        atoms, previous = np.arange(len(structure)), None
        for segment in self.segments:
            if previous and segment.frames.has_atoms_of(previous.frames):
                segment.order = previous.order
            elif format_of(segment.path).read_structure and not os.path.samefile(segment.path, structure_path):
                other = read_structure(segment.path)
                try:
                    order = match_atoms(structure, atoms, other, segment.path)
                except InputError as error:
                    raise InputError(f"{error}; give a structure with the same atoms, such as that file") from None
                segment.order = None if np.array_equal(order, atoms) else order
            previous = segment

    def drop_repeats(self, may_jump: bool) -> None:
        """Leaves out the frames that a later part of the same run has again."""
        self._keep(find_unrepeated(self.segments, may_jump))
        for segment in self.segments:
            segment.close()

    def require_sound(self, stop: int | None) -> None:
        """Refuses a file whose frames cannot be counted beyond a damaged one, unless that is not before `stop`."""
        for segment, end in zip(self.segments, self._starts[1:], strict=True):
            if segment.frames.is_damaged and (stop is None or not 0 <= stop <= end):
                raise InputError(f"cannot read {segment.path}: frame {segment.frames.count} is damaged{_cut_at(end)}")

    def read(self, frames: range, atoms: Integers, out: Floats, whole: bool = False) -> tuple[Floats, Floats]:
        """`Segment.read` for ascending frames of any of the files."""
        boxes, times, row = np.empty((len(frames), 3, 3)), np.empty(len(frames)), 0
        for segment, part, own in self._split(frames):
            if segment is not self._open:
                self._open.close()
                self._open = segment
            rows = slice(row, row := row + len(part))
            try:
                boxes[rows], times[rows] = segment.read(own, atoms, out[rows], whole)
            except InputError as error:
                if isinstance(error.__cause__, FrameError):
                    raise InputError(f"{error}{_cut_at(part[own.searchsorted(error.__cause__.frame)])}") from None
                raise
        return boxes, times

    def read_boxes(self, frames: range) -> Floats:
        """The boxes alone."""
        return self.read(frames, _NO_ATOMS, np.empty((len(frames), 0, 3)))[0]

    def _split(self, frames: range) -> Iterator[tuple[Segment, range, Integers]]:
        """Each file that has some of the frames, with those, and their numbers within it."""
        while frames:
            at = bisect.bisect_right(self._starts, frames[0]) - 1
            part = frames[: bisect.bisect_left(frames, self._starts[at + 1])]
            own, kept = np.arange(part.start, part.stop, part.step) - self._starts[at], self._kept[at]
            yield self.segments[at], part, own if kept is None else kept[own]
            frames = frames[len(part) :]

    def find_shared_box(self, frames: range) -> str:
        """The path of a file in which one of these frames has the first frame's box for want of its own, if any."""
        return next((each.path for each, _, own in self._split(frames) if each.frames.shares_box and own[-1]), "")

    def explain_no_box(self, frame: int) -> str:
        """Why a frame has no box."""
        segment, _, own = next(self._split(range(frame, frame + 1)))
        if segment.frames.no_box:
            return f"{segment.path} gives no box: {segment.frames.no_box}"
        return f"frame {own[0]} of {segment.path} has no box, or only a placeholder"


def _cut_at(frame: int) -> str:
    return f"; stop={frame} leaves out that frame and the later ones" if frame else ""
