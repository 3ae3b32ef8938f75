"""Trajectory files in a row, with their frames counted through."""

import bisect
import itertools
import threading
import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from ...core.inputs import InputError
from ..boxes import without_placeholders
from ..structure import Structure
from .formats import open_frames
from .frames import Block
from .opening import reading

_BLOCK_ATOMS = 2**18  # Frames times atoms that are read at once, however few of the atoms are wanted.
_KEPT_BYTES = 30 * 2**20


class Segment:
    """The frames of one file, which must be those of the structure's atoms."""

    def __init__(self, path: str, structure: Structure, structure_name: str) -> None:
        self.path = path
        self.frames = frames = open_frames(path, structure)
        if not frames.count:
            cause = "it is cut short within its first frame" if frames.is_cut else "it has no frame with positions"
            raise InputError(f"cannot read {path}: {cause}")
        if frames.num_atoms != len(structure):
            raise InputError(
                f"{structure_name} has {len(structure)} atoms but {path} has {frames.num_atoms}; "
                "give the structure of exactly the atoms that were saved"
            )
        if frames.is_cut:
            warnings.warn(f"the last frame of {path} is cut short; using the {frames.count} before it", stacklevel=4)
        self._lock = threading.Lock()
        #: Whether the file records the times of its frames. Some programs write 0 for each instead.
        self.has_times = True
        first = self.read(range(1)).times[0]
        is_constant = frames.count > 2 and not np.isnan(first) and (self.read(range(1, 3)).times == first).all()
        self.has_times = not (np.isnan(first) or is_constant)
        frames.close()

    def read(self, frames: range) -> Block:
        """These frames, counted within the file. A placeholder is no box."""
        with self._lock, reading(self.path):
            block = self.frames.read(frames)
        times = block.times if self.has_times else np.full(len(frames), np.nan)
        return Block(block.positions, without_placeholders(block.boxes), times)

    def close(self) -> None:
        """Releases the file until it is next read."""
        with self._lock:
            self.frames.close()


class Segments:
    """Any number of files, of which one is open at a time."""

    def __init__(self, paths: Sequence[str], structure: Structure, structure_name: str) -> None:
        self.segments = [Segment(path, structure, structure_name) for path in paths]
        self._starts = [0, *itertools.accumulate(segment.frames.count for segment in self.segments)]
        self._block_frames = max(1, _BLOCK_ATOMS // len(structure))
        self._open = self.segments[0]
        # glibc keeps freed memory up to twice the largest block freed so far. Without this, every block of frames
        # would get fresh pages from the kernel, which takes as long as reading it.
        np.empty(_KEPT_BYTES, np.uint8)

    def __len__(self) -> int:
        return self._starts[-1]

    def read(self, frames: range) -> Iterator[tuple[range, Block, float]]:
        """These ascending frames in blocks: their numbers, the Block, and its units of length to a nm."""
        while frames:
            at = bisect.bisect_right(self._starts, frames[0]) - 1
            segment, start, stop = self.segments[at], *self._starts[at : at + 2]
            if segment is not self._open:
                self._open.close()
                self._open = segment
            part = frames[: min(bisect.bisect_left(frames, stop), self._block_frames)]
            yield part, segment.read(range(part[0] - start, part[-1] + 1 - start, part.step)), segment.frames.per_nm
            frames = frames[len(part) :]

    def explain_no_box(self, frame: int) -> str:
        """Why a frame has no box."""
        at = bisect.bisect_right(self._starts, frame) - 1
        segment = self.segments[at]
        if segment.frames.no_box:
            return f"{segment.path} gives no box: {segment.frames.no_box}"
        return f"frame {frame - self._starts[at]} of {segment.path} has no box, or only a placeholder"
