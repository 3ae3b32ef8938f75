"""The frame loop, through which batches go whether they come from files, a simulation or a Universe."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import openmm

from .._binary import swig
from ..core.analyzer import Analyzer
from ..core.exclusions import allowing_no_pairs
from ..files.checks import Sums
from ..files.writer import Rows
from ..trajectory.trajectory import Batch
from .analysis import Analysis, Arrays


class Work(NamedTuple):
    """A batch, or one part of a frame whose result is too large for memory."""

    batch: Batch
    part: int = 0
    witnesses: Sums | None = None


def find_witnesses(batch: Batch) -> Sums:
    """A number for each frame that changes with any of its coordinates."""
    sums = np.ones(len(batch.frames), np.uint64)
    for array in (batch.positions, batch.boxes):
        if array is not None:
            swig.addBitSums(np.ascontiguousarray(array), None, sums, True)
    return sums


class FrameLoop:
    """Turns batches into the rows of a file. `place` is how an error names a frame, before its number."""

    def __init__(self, analysis: Analysis, analyzer: Analyzer, place: str = "in frame") -> None:
        self._analysis, self._analyzer, self._place = analysis, analyzer, place
        #: The Analyzer's arguments that choose atoms.
        self.atoms = analysis.selection.for_analyzer()

    def run(self, works: Iterable[Work]) -> Iterator[Rows]:
        """The rows of each batch. If a frame fails, those before it come first, and then an error that names it."""
        for batch, part, witnesses in works:
            count = len(batch.frames)
            try:
                arrays = None if count > 1 and self._analysis.selection.followed else self._compute(batch, part)
            except openmm.OpenMMException as error:
                if count == 1:
                    error.args = (self._locate(str(error), batch.frames[0]),)
                    raise
                arrays = None
            if arrays is None:
                for row in range(count):
                    witness = None if witnesses is None else witnesses[row : row + 1]
                    yield from self.run([Work(cut_batch(batch, row, row + 1), 0, witness)])
            else:
                lengths = arrays.pop("lengths", None)
                yield Rows(np.array(batch.frames, np.int64), batch.times, arrays, lengths, witnesses)

    def _compute(self, batch: Batch, part: int) -> Arrays:
        analysis, atoms = self._analysis, self.atoms
        if analysis.selection.followed:
            box = None if batch.boxes is None else batch.boxes[0]
            with allowing_no_pairs():
                chosen = analysis.selection.choose_in_frame(batch.positions[0], box)
                return analysis.compute(self._analyzer, batch, atoms | chosen)
        return analysis.compute(self._analyzer, batch, atoms | {"part": part} if analysis.parts > 1 else atoms)

    def _locate(self, message: str, frame: int) -> str:
        """The kernels count only the atoms that were read, and the frames of their own call."""
        read = self._analysis.selection.read
        message = re.sub(r"(?<=particle )\d+", lambda row: str(read[min(int(row[0]), len(read) - 1)]), message)
        message, count = re.subn(r"(in|of) frame \d+", f"{self._place} {frame}", message)
        return message if count else f"{self._place} {frame}, {message}"


def cut_batch(batch: Batch, first: int, end: int | None = None) -> Batch:
    """Some consecutive frames of a batch."""
    return Batch._make(None if rows is None else rows[first:end] for rows in batch)
