"""What each analysis computes from a batch of frames. Jobs hold only arrays, so they can be sent to workers."""

import abc
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ... import files
from ..._inputs import Floats, InputError, float_size
from ...analyzer import Analyzer
from ...measure import Measure
from ...packed import countPairs
from ...trajectory import Batch, Trajectory
from ..selection import Selection, average_by_residue

_LIST_WEIGHT = 64  # An atom's row of a neighbor list counts as this many atoms in the size of a batch.
_PIECE = 2**22  # The most distances that are in memory at once.
_MAX_MAP_RESIDUES = 8192


class Task(NamedTuple):
    """A batch of frames, or one part of a frame whose result is too large for memory."""

    frames: range
    part: int


class Result(NamedTuple):
    """For each field of the file, a stack or a list with an entry for each frame."""

    frames: range
    times: Floats
    arrays: dict[str, Any]


class Job(abc.ABC):
    """An analysis of some atoms, frame by frame."""

    description: files.Description
    #: The number of tasks for each frame.
    parts = 1

    def __init__(self, selection: Selection, weight: int) -> None:
        self.read = selection.read
        self._arguments = selection.for_analyzer()
        self._weight = weight
        self._last: Batch | None = None

    def list_tasks(self, trajectory: Trajectory, frames: range) -> Iterator[Task]:
        """The tasks for these frames, in the order of their results in the file."""
        if self.parts > 1:
            return (Task(range(frame, frame + 1), part) for frame in frames for part in range(self.parts))
        return (Task(batch, 0) for batch in trajectory.split(len(self.read) * self._weight, frames))

    def run(self, analyzer: Analyzer, trajectory: Trajectory, task: Task) -> Result:
        """Reads the frames of a task and analyses them."""
        batch = self._last
        if batch is None or batch.frames != task.frames:
            batch = trajectory.read(trajectory.universe.atoms[self.read], task.frames)
        self._last = batch if self.parts > 1 else None  # The parts of a frame read it once.
        return Result(batch.frames, batch.times, self._compute(analyzer, batch, task.part))

    @abc.abstractmethod
    def _compute(self, analyzer: Analyzer, batch: Batch, part: int) -> dict[str, Any]: ...


class DensityJob(Job):
    """A measure's value for each particle, or its mean over each residue."""

    def __init__(
        self, selection: Selection, atoms: files.Atoms, periodic: bool, measure: Measure, per_residue: bool
    ) -> None:
        super().__init__(selection, 1)
        self.description = files.describeDensity(
            measure, atoms, periodic=periodic, perResidue=per_residue, **selection.for_file()
        )
        self._measure = measure
        self._residues = self.description.constants["atoms/residueIndex"] if per_residue else None

    def _compute(self, analyzer: Analyzer, batch: Batch, part: int) -> dict[str, Any]:
        values = analyzer.density(batch.positions, self._measure, box=batch.boxes, **self._arguments)
        return {"values": values if self._residues is None else average_by_residue(values, self._residues)}


class NeighborJob(Job):
    """Neighbor lists. `options` are half, distances, vectors and shifts."""

    def __init__(
        self, selection: Selection, atoms: files.Atoms, periodic: bool, cutoff: float, options: dict[str, bool]
    ) -> None:
        super().__init__(selection, _LIST_WEIGHT)
        self.description = files.describeNeighbors(cutoff, atoms, periodic=periodic, **selection.for_file(), **options)
        self._arguments |= options | {"cutoff": cutoff}

    def _compute(self, analyzer: Analyzer, batch: Batch, part: int) -> dict[str, Any]:
        lists = analyzer.neighbors(batch.positions, box=batch.boxes, **self._arguments)
        arrays = {
            name: batch.boxes if name == "boxes" else [getattr(neighbors, name) for neighbors in lists]
            for name in self.description.fields
        }
        numbers = self.read.astype(np.int32)
        return arrays | {"indices": [numbers[neighbors.indices] for neighbors in lists]}


class DistanceJob(Job):
    """The packed distances between the particles."""

    def __init__(self, selection: Selection, atoms: files.Atoms, periodic: bool, dtype: DTypeLike) -> None:
        self._pairs = countPairs(len(selection.particles))
        if not self._pairs:
            raise InputError("distances need at least two atoms, but the selection has one")
        super().__init__(selection, len(selection.particles) // 8 + 1)
        self.parts = -(-self._pairs // _PIECE)
        self._dtype = f"float{8 * float_size(dtype)}"
        particles = selection.particles.astype(np.int32)
        self.description = files.Description(
            "distances",
            {"distances": files.Field(self._dtype, (self._pairs,), "nm")},
            {"periodic": periodic, "numAtoms": len(atoms)},
            {"particles": particles} | atoms.constants(particles),
        )

    def _compute(self, analyzer: Analyzer, batch: Batch, part: int) -> dict[str, Any]:
        start = part * _PIECE
        distances = np.empty((len(batch.frames), min(_PIECE, self._pairs - start)), self._dtype)
        for row, positions in enumerate(batch.positions[:, self._arguments["particles"]]):
            box = None if batch.boxes is None else batch.boxes[row]
            distances[row] = analyzer.distances(
                positions, box=box, start=start, count=distances.shape[1], dtype=self._dtype
            )
        return {"distances": distances}


class ContactJob(Job):
    """The pairs of residues that touch in each frame, as places in a flattened square matrix. It has no file."""

    def __init__(self, selection: Selection, cutoff: float) -> None:
        super().__init__(selection, _LIST_WEIGHT)
        residues, self._rows = np.unique(self._arguments["groups"], return_inverse=True)
        #: The number of residues.
        self.size = len(residues)
        if self.size > _MAX_MAP_RESIDUES:
            raise InputError(
                f"a contact map holds at most {_MAX_MAP_RESIDUES} residues, but the selection has {self.size}; "
                "select fewer, such as 'protein'"
            )
        self._arguments |= {"cutoff": cutoff, "half": True}

    def _compute(self, analyzer: Analyzer, batch: Batch, part: int) -> dict[str, Any]:
        lists = analyzer.neighbors(batch.positions, box=batch.boxes, **self._arguments)
        return {"contacts": [self._places(neighbors.pairs()) for neighbors in lists]}

    def _places(self, pairs: NDArray[np.int32]) -> NDArray[np.intp]:
        first, second = self._rows[pairs.T]
        return np.unique(np.minimum(first, second) * self.size + np.maximum(first, second))
