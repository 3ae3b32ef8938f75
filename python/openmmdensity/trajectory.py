"""Saved trajectories as batches of frames in nm, in constant memory. MDAnalysis reads the files."""

import bisect
import itertools
import os
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import MDAnalysis as mda
import numpy as np
from MDAnalysis.coordinates.memory import MemoryReader
from MDAnalysis.lib.mdamath import triclinic_box

from ._inputs import Floats, InputError, Lengths, as_integer, as_lengths
from .files.output import PathLike
from .reading.gather import Gather
from .reading.segment import Segment
from .reading.structure import later_locations, open_structure, quietly

_BATCH_ATOMS = 2**18  # Frames times atoms in a batch: enough to fill a GPU, and 6 MB.
_BATCH_FRAMES = 32


def frames_per_batch(num_atoms: int) -> int:
    """The number of frames in a batch. It depends on nothing else, so every run cuts the frames in the same way."""
    return max(1, min(_BATCH_ATOMS // max(num_atoms, 1), _BATCH_FRAMES))


class Batch(NamedTuple):
    """Some frames of some atoms."""

    #: The numbers of the frames, counted from 0 through all the files.
    frames: range
    #: In ps, shape (F,).
    times: Floats
    #: In nm, shape (F, N, 3).
    positions: Floats
    #: The vectors as rows, in nm, shape (F, 3, 3); None unless the Trajectory is periodic.
    boxes: Floats | None


class Trajectory:
    """A structure, and the frames of any number of trajectory files in a row, or without any the structure's own.

    ``start``, ``stop`` and ``stride`` choose frames as a slice does. If ``periodic``, every frame must have a box.
    Otherwise molecules that the box has split are made whole, unless ``asStored``. ``box`` (3x3, nm) replaces the
    files' boxes. A Trajectory pickles as these arguments.
    """

    def __init__(
        self,
        structure: PathLike,
        trajectories: PathLike | Sequence[PathLike] = (),
        *,
        start: int | None = None,
        stop: int | None = None,
        stride: int = 1,
        periodic: bool = False,
        asStored: bool = False,
        box: Lengths | None = None,
    ) -> None:
        if as_integer("stride", stride, 64) < 1:
            raise InputError(f"the stride must be at least 1, got {stride}")
        #: Whether batches have boxes.
        self.periodic = bool(periodic)
        self._whole = not periodic and not asStored
        self._box = None if box is None else as_lengths("box", box)
        if self._box is not None and (self._box.shape != (3, 3) or not 0 < abs(np.linalg.det(self._box)) < np.inf):
            raise InputError(f"the box must be three independent vectors, got {self._box.tolist()}")
        structure = os.fspath(structure)
        listed = [trajectories] if isinstance(trajectories, str | os.PathLike) else trajectories
        paths = [os.fspath(path) for path in listed]
        options = {"start": start, "stop": stop, "stride": stride, "periodic": periodic, "asStored": asStored}
        #: The absolute paths of the structure and the trajectories.
        self.paths = [os.path.abspath(path) for path in (structure, *paths)]
        self._options = options | {"box": self._box}

        #: The MDAnalysis Universe of the structure. It holds only the first chosen frame, as stored.
        self.universe = open_structure(structure)
        #: Whether the structure has coordinates of its own.
        self.structureHasFrames = hasattr(self.universe, "trajectory")
        if not paths and not self.structureHasFrames:
            raise InputError(f"{structure} has no coordinates; give a trajectory after it")
        own_reader = None if paths else self.universe.trajectory
        self._segments: list[Segment] = []
        for path in paths or [structure]:
            if self._segments:  # One file is open at a time, so any number can be in a row.
                self._segments[-1].close()
            self._segments.append(Segment(path, structure, len(self.universe.atoms), own_reader))
        self._starts = [0, *itertools.accumulate(segment.count for segment in self._segments)]
        #: The number of frames in the files.
        self.numFrames = self._starts[-1]
        #: The numbers of the chosen frames.
        self.frames = range(self.numFrames)[start:stop:stride]
        if not self.frames:
            raise InputError(f"start {start} and stop {stop} leave none of the {self.numFrames} frames")

        _, angstroms, self._first_box, _ = next(self._read(self.frames[:1]))
        cell = None if self._first_box is None else triclinic_box(*self._first_box * 10)
        self.universe.load_new(angstroms[None].copy(), format=MemoryReader, dimensions=cell)
        self._first_positions = angstroms.copy()
        self._gathers: dict[bytes, Gather] = {}

    def __len__(self) -> int:
        """The number of chosen frames."""
        return len(self.frames)

    def __getstate__(self) -> tuple[list[str], dict[str, Any]]:
        # Fixed frame numbers keep their meaning if a file grows.
        return self.paths, self._options | {"start": self.frames.start, "stop": self.frames[-1] + 1}

    def __setstate__(self, state: tuple[list[str], dict[str, Any]]) -> None:
        (structure, *trajectories), options = state
        Trajectory.__init__(self, structure, trajectories, **options)

    def select(self, selection: str = "all") -> mda.AtomGroup:
        """The atoms of an MDAnalysis selection, in the first chosen frame. There must be some.

        Of alternate locations only each residue's first is taken, unless the selection mentions ``altloc``.
        """
        try:
            with quietly():
                atoms = self.universe.select_atoms(selection, periodic=self.periodic)
        except Exception as error:  # The parser also raises TypeError, IndexError and AttributeError.
            raise InputError(f"cannot select '{selection}': {error}") from error
        if "altloc" not in selection.lower() and (later := later_locations(self.universe)[atoms.indices]).any():
            warnings.warn(
                f"left out {later.sum()} atoms at alternate locations; a selection that mentions altloc chooses others",
                stacklevel=2,
            )
            atoms = atoms[~later]
        if not atoms:
            raise InputError(f"the selection '{selection}' matches none of the {len(self.universe.atoms)} atoms")
        return atoms

    def split(self, numAtoms: int, frames: range | None = None, limit: int = _BATCH_FRAMES) -> Iterator[range]:
        """Cuts frames, by default the chosen ones, into ranges of the size of a batch, at most ``limit``."""
        frames = self.frames if frames is None else frames
        size = max(1, min(frames_per_batch(numAtoms), limit))
        return (frames[at : at + size] for at in range(0, len(frames), size))

    def batches(self, atoms: mda.AtomGroup | None = None) -> Iterator[Batch]:
        """The chosen frames of these atoms, in their order, a few megabytes at a time. The default is ``select()``."""
        atoms = self.select() if atoms is None else atoms
        return (self.read(atoms, frames) for frames in self.split(len(atoms)))

    def read(self, atoms: mda.AtomGroup, frames: range) -> Batch:
        """These frames of these atoms, as one batch."""
        if frames and not 0 <= frames[0] <= frames[-1] < self.numFrames:
            raise InputError(f"frames must ascend and lie within the {self.numFrames} that there are, got {frames}")
        key = atoms.indices.tobytes()
        if key not in self._gathers:
            self._gathers[key] = Gather(atoms, self._whole, self._first_positions, self._first_box)
        count = len(frames)
        boxes = np.empty((count, 3, 3)) if self.periodic else None
        batch = Batch(frames, np.empty(count), np.empty((count, len(atoms), 3)), boxes)
        for row, (frame, angstroms, box, time) in enumerate(self._read(frames)):
            batch.times[row] = time
            batch.positions[row] = self._gathers[key](angstroms, box, frame)
            if boxes is not None:
                boxes[row] = box
        return batch

    def _read(self, frames: range) -> Iterator[tuple[int, Any, Floats | None, float]]:
        if not frames:
            return
        for segment, (start, stop) in zip(self._segments, itertools.pairwise(self._starts), strict=True):
            part = frames[bisect.bisect_left(frames, start) : bisect.bisect_left(frames, stop)]
            if not part:
                segment.close()
                continue
            local = range(part.start - start, part.stop - start, part.step)
            for frame, (angstroms, stored, time) in zip(part, segment.read(local), strict=True):
                box = stored if self._box is None else self._box
                if box is None and self.periodic:
                    problem = segment.header.explain_no_box(frame - start)
                    raise InputError(f"{problem}; leave out periodic=True, or give a box with box=...")
                yield frame, angstroms, box, time
            if frames[-1] >= stop:
                segment.close()
