"""Frames that were saved twice, because a run went on from a checkpoint before its last frame.

The frames are cut into parts whose clocks ascend. A part that starts at a time which the run has passed, with about
the positions of that time, replaces the run's frames from there on. One that starts when the run did is a replica.
"""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np

from ...core.inputs import Floats, InputError
from ..residues import Integers
from .segment import Segment

_SAMPLES = 1000  # Atoms that are compared.
# How far two copies of a frame may be apart, in units of the motion from one frame to the next. They have diverged for
# less than that time. Within a file, one time twice in a row may also be rounding, and must be the very same frame.
_DIVERGED, _SAME = 1.5, 0.1


@dataclasses.dataclass
class _Part:
    segment: Segment
    start: int
    clock: Floats

    def find(self, time: float) -> int | None:
        """The place of a time, which files hold in single precision."""
        return next(iter(np.flatnonzero(np.abs(self.clock - time) <= 2e-7 * abs(time)).tolist()), None)

    @property
    def is_fresh(self) -> bool:
        """Whether its clock started at 0."""
        return bool(self.clock[0] <= 1.001 * np.ptp(self.clock[:2]))

    def read(self, place: int) -> Floats:
        count = self.segment.frames.num_atoms
        atoms = np.arange(0, count, 1 + count // _SAMPLES)
        positions = np.empty((1, len(atoms), 3))
        self.segment.read(np.array([self.start + place]), atoms, positions)
        return np.asarray(positions[0])


def find_unrepeated(segments: Sequence[Segment], may_jump: bool) -> list[Integers | None]:
    """The frames of each file that count, or None for all. Unless the clock `may_jump`, it must make sense."""
    repeated: list[tuple[Segment, slice]] = []
    run: list[_Part] = []
    for segment in segments:
        clock = segment.clock
        if not len(clock) or (run and run[-1].segment.frames.has_steps != segment.frames.has_steps):
            run = []
        cuts = [0, *(np.flatnonzero(clock[1:] <= clock[:-1]) + 1).tolist(), len(clock)] if len(clock) else []
        for start, stop in itertools.pairwise(cuts):
            run = _extend(run, _Part(segment, start, clock[start:stop]), repeated, may_jump)
    marks = {segment: np.ones(segment.frames.count, bool) for segment, _ in repeated}
    for segment, frames in repeated:
        marks[segment][frames] = False
    return [np.flatnonzero(marks[segment]) if segment in marks else None for segment in segments]


def _extend(run: list[_Part], part: _Part, repeated: list[tuple[Segment, slice]], may_jump: bool) -> list[_Part]:
    """The run that the part belongs to. Notes the frames that it makes `repeated`."""
    if not run or run[0].find(part.clock[0]) == 0:
        return [part]
    last = run[-1]
    if part.clock[0] > last.clock[-1] and last.find(part.clock[0]) is None:
        return [*run, part]
    at = max(sum(each.clock[0] <= part.clock[0] for each in run) - 1, 0)
    place = run[at].find(part.clock[0])
    if place is not None and _continues(run[at], place, part):
        if part.clock[-1] <= last.clock[-1]:
            repeated.append((part.segment, slice(part.start, part.start + len(part.clock))))
            return run
        for each, first in zip(run[at:], itertools.chain([place], itertools.repeat(0)), strict=False):
            repeated.append((each.segment, slice(each.start + first, each.start + len(each.clock))))
        run[at].clock = run[at].clock[:place]
        return [*run[: at + (place > 0)], part]
    is_snapshot = len(part.clock) == 1 and place is None
    if part.start > 0 or may_jump or is_snapshot or (part.is_fresh and run[0].is_fresh):
        return [part]
    when = "step {:g}" if part.segment.frames.has_steps else "{:g} ps"
    raise InputError(
        f"{part.segment.path} starts at {when.format(part.clock[0])}, but {last.segment.path} before it goes on to "
        f"{when.format(last.clock[-1])}, and it does not continue that run; give the files in the order of their "
        "times, or take them all as they are by giving the time between frames with timestep=..."
    )


def _continues(earlier: _Part, place: int, part: _Part) -> bool:
    def measure(one: Floats, other: Floats) -> float:
        return float(np.quantile(np.linalg.norm(one - other, axis=1), 0.8))  # The rest may have been wrapped.

    if not place and len(part.clock) == 1:
        return False
    before, first = earlier.read(place), part.read(0)
    motion = measure(before, earlier.read(place - 1)) if place else measure(first, part.read(1))
    may_be_rounding = part.start > 0 and place == len(earlier.clock) - 1
    return measure(before, first) <= (_SAME if may_be_rounding else _DIVERGED) * motion
