"""Saved trajectories as batches of frames in nm, in constant memory. The package `readers` reads the files."""

import collections
import contextlib
import functools
import math
import os
import weakref
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeAlias

import numpy as np
from openmm import unit

from ..core.inputs import Floats, InputError, Length, Lengths, PathLike, as_integer, as_length, as_lengths, as_numbers
from .boxes import cell_of_box, is_box
from .extraction import AtomExtractor
from .readers.formats import format_of, read_structure
from .readers.frames import CRYSTAL
from .readers.segments import Segments
from .residues import Integers
from .scene import Scene

if TYPE_CHECKING:
    import MDAnalysis as mda

#: Some of a structure's atoms: an MDAnalysis AtomGroup, or their indices.
SomeAtoms: TypeAlias = "mda.AtomGroup | Integers | Sequence[int]"

_BATCH_ATOMS = 2**20  # Frames times atoms in a batch: 25 MB, or up to twice that to give each thread a frame.
_BATCH_FRAMES = 256
_THREADS = 16  # A batch is shared evenly among this many.
_KEPT_EXTRACTORS = 8
_KEPT_BLOCKS, _LARGE_BLOCK = 3, 2**20  # Of memory, in bytes.


def frames_per_batch(num_atoms: int) -> int:
    """The number of frames in a batch. It depends on nothing else, so every run cuts the frames in the same way."""
    fitting = _BATCH_ATOMS // max(num_atoms, 1)
    return min(max(fitting // _THREADS * _THREADS, min(2 * fitting, _THREADS), 1), _BATCH_FRAMES)


class Batch(NamedTuple):
    """Some frames of some atoms."""

    #: The numbers of the frames, counted from 0 through all the files.
    frames: range
    #: In ps, shape (F,); NaN where the files have none.
    times: Floats
    #: In nm, shape (F, N, 3).
    positions: Floats
    #: The vectors as rows, in nm, shape (F, 3, 3); None unless distances are between nearest images.
    boxes: Floats | None


class Trajectory:
    """A structure, and the frames of any number of trajectory files in a row, or without any the structure's own.

    A Trajectory pickles as its arguments.

    Parameters
    ----------
    structure : path
        The file that names the atoms. Its extension gives its format.
    trajectories : path or sequence of paths
        Files with frames of exactly those atoms. They may differ in format. Where a run went on from a checkpoint, the
        frames that it saved twice count once.
    start, stop, stride : int
        Choose frames as a slice does, counting through all the files. The stride must be positive.
    periodic : bool, optional
        Whether distances are between nearest images. By default they are if the files have a simulation's box and the
        chosen atoms include solvent, lipids or another bulk phase.
    asStored : bool
        Take the coordinates as they are, and by default without images. Otherwise, where there are no images, molecules
        are made whole and those of the solute are put in one image.
    box : array of shape (3, 3), optional
        Vectors as rows, in nm, in place of the files' boxes.
    timestep : float or Quantity, optional
        The time between consecutive frames of the files, in ps. Frame k then has the time k times this, in place of
        any that the files hold.
    lengthUnit : float or Quantity, optional
        The files' unit of length in nm, in place of their own. Files in reduced units, or without any, need it.

    Raises
    ------
    InputError
        If a file cannot be read or does not fit the structure, if no frame is chosen, or if a box is needed and cannot
        be known. Faults in later frames are raised when those are read.

    Warns
    -----
    UserWarning
        If a file's last frame is cut short, and so left out.
    """

    def __init__(
        self,
        structure: PathLike,
        trajectories: PathLike | Sequence[PathLike] = (),
        *,
        start: int | None = None,
        stop: int | None = None,
        stride: int = 1,
        periodic: bool | None = None,
        asStored: bool = False,
        box: Lengths | None = None,
        timestep: float | unit.Quantity | None = None,
        lengthUnit: Length | None = None,
    ) -> None:
        if as_integer("stride", stride, 64) < 1:
            raise InputError(f"the stride must be at least 1, got {stride}")
        #: The choice of periodicity, or None if that is left to the atoms.
        self.periodic = None if periodic is None else bool(periodic)
        #: Whether molecules are left as the files have them.
        self.asStored = bool(asStored)
        self._box = None if box is None else as_lengths("box", box)
        if self._box is not None and (self._box.shape != (3, 3) or not 0 < abs(np.linalg.det(self._box)) < np.inf):
            raise InputError(f"the box must be three independent vectors, got {self._box.tolist()}")
        self._timestep = None if timestep is None else _as_timestep(timestep)
        self._length_unit = None if lengthUnit is None else as_length("lengthUnit", lengthUnit)
        if self._length_unit is not None and not 0 < self._length_unit < np.inf:
            raise InputError(f"the unit of length must be a positive number of nm, got {lengthUnit}")
        structure = os.fspath(structure)
        listed = [trajectories] if isinstance(trajectories, str | os.PathLike) else trajectories
        paths = [os.fspath(path) for path in listed]
        #: The absolute paths of the structure and the trajectories.
        self.paths = [os.path.abspath(path) for path in (structure, *paths)]

        #: The atoms as arrays, such as ``names``, ``elements``, ``masses``, ``resindices`` and ``bonds``.
        self.structure = read_structure(structure)
        #: Whether the structure has coordinates of its own.
        self.structureHasFrames = format_of(structure).open_frames is not None
        if not paths and not self.structureHasFrames:
            raise InputError(f"{structure} has no coordinates; give a trajectory after it")
        self._files = Segments(paths or [structure], self.structure, structure, self._length_unit)
        self._files.match(self.structure, structure)
        self._files.drop_repeats(may_jump=self._timestep is not None)
        self._files.require_sound(stop if (start or 0) >= 0 else None)
        #: The number of frames in the files.
        self.numFrames = len(self._files)
        #: The numbers of the chosen frames.
        self.frames = range(self.numFrames)[start:stop:stride]
        if not self.frames:
            raise InputError(f"start {start} and stop {stop} leave none of the {self.numFrames} frames")
        positions, first_box = self._read_stored(self.frames[0])
        self.structure.find_beads(positions)
        self._scene = Scene(self.structure, positions, first_box, self.periodic, self.asStored)
        self._scene.lost_box = self._explain_lost_box()
        if self.periodic and not is_box(self._scene.box):
            self._refuse_no_box(self.frames[0])
        self._extractors: list[tuple[Integers, object, bool, AtomExtractor]] = []
        self._blocks = collections.deque[memoryview](maxlen=_KEPT_BLOCKS)
        if self.periodic:
            self._refuse_shared_box(self.frames, periodic=True)

    def _explain_lost_box(self) -> str:
        """Why the box is unknown, if the frames are of a periodic simulation."""
        if is_box(self._scene.box):
            return ""
        reason = self._files.explain_no_box(self.frames[0])
        is_described = any(segment.frames.no_box not in ("", CRYSTAL) for segment in self._files.segments)
        return reason if is_described or self.structure.angles is not None else ""

    def _refuse_no_box(self, frame: int) -> NoReturn:
        problem = self._files.explain_no_box(frame)
        raise InputError(f"{problem}; give a box with box=..., or use periodic=False to do without images")

    def _is_periodic(self, atoms: Integers) -> bool:
        """Whether these atoms have images. If that is not the user's choice, the box must fit the frames."""
        periodic = self._scene.is_periodic(atoms)
        if periodic and self.periodic is None and self._box is None:
            _ = self._has_fitting_box
        return periodic

    @functools.cached_property
    def _has_fitting_box(self) -> bool:
        """Raises if not. Any one frame may be that which the others were fitted to."""
        for frame in dict.fromkeys([self.frames[-1], self.frames[len(self.frames) // 2], self.frames[0]]):
            try:
                positions, box = self._read_stored(frame)
            except InputError:  # A damaged frame is reported in its turn.
                continue
            if is_box(box):
                self._scene.require_fitting_box(positions, box, frame)
        return True

    def _find_shared_box(self, frames: range) -> str:
        return self._files.find_shared_box(frames) if self._box is None and is_box(self._scene.box) else ""

    def _refuse_shared_box(self, frames: range, periodic: bool) -> None:
        if path := self._find_shared_box(frames):
            cell = cell_of_box(self._scene.box)
            need, remedy = ("images", "periodic=False") if periodic else ("its split molecules", "asStored=True")
            raise InputError(
                f"{path} has one cell for all its frames, but {need} need each frame's own; if the box did not change, "
                f"confirm it with box=... ({','.join(f'{x:g}' for x in (*cell[:3] / 10, *cell[3:]))} in nm and "
                f"degrees), or else use {remedy} to do without it"
            )

    def __len__(self) -> int:
        """The number of chosen frames."""
        return len(self.frames)

    def __getstate__(self) -> tuple[list[str], dict[str, Any]]:
        # Fixed frame numbers keep their meaning if a file grows.
        frames = {"start": self.frames.start, "stop": self.frames[-1] + 1, "stride": self.frames.step}
        options = {"periodic": self.periodic, "asStored": self.asStored, "box": self._box, "timestep": self._timestep}
        return self.paths, frames | options | {"lengthUnit": self._length_unit}

    def __setstate__(self, state: tuple[list[str], dict[str, Any]]) -> None:
        (structure, *trajectories), options = state
        Trajectory.__init__(self, structure, trajectories, **options)

    @property
    def universe(self) -> "mda.Universe":
        """The MDAnalysis Universe of the structure. It holds only the first chosen frame, as stored."""
        self._scene.universe.filename = self.paths[0]
        return self._scene.universe

    def select(self, selection: str = "all", frame: int | None = None) -> "mda.AtomGroup":
        """The atoms of an MDAnalysis selection.

        Of alternate locations only each residue's first is taken, unless the selection mentions ``altloc``. The
        keyword ``water`` also finds water by its composition, and ``solute`` is all that is not solvent.

        Parameters
        ----------
        selection : str
            In MDAnalysis's language, whose distances are in Å.
        frame : int, optional
            The frame in which to evaluate it, where it may match nothing. By default it is the first chosen frame,
            where it must match some atoms.

        Raises
        ------
        InputError
            If the selection is malformed, or is empty and may not be.
        """
        return self.universe.atoms[self.indices(selection, frame)]

    def indices(self, selection: str = "all", frame: int | None = None) -> Integers:
        """The indices of the atoms of `select`. For "all" this is quicker, since MDAnalysis is not loaded.

        Parameters
        ----------
        selection, frame
            As for `select`, whose errors it raises too.
        """
        if frame is None:
            return self._scene.find(selection)
        self._require_frames(range(frame, frame + 1))
        return self._scene.find(selection, self._read_stored(frame))

    def split(self, numAtoms: int, frames: range | None = None, limit: int = _BATCH_FRAMES) -> Iterator[range]:
        """Cuts frames into ranges of the size of a batch, for `read`.

        Parameters
        ----------
        numAtoms
            The number of atoms that will be read. The more there are, the fewer frames a batch has.
        frames
            Frame numbers, by default the chosen ones.
        limit
            The most frames in a range.
        """
        frames = self.frames if frames is None else frames
        size = max(1, min(frames_per_batch(numAtoms), limit))
        return (frames[at : at + size] for at in range(0, len(frames), size))

    def batches(self, atoms: "SomeAtoms | None" = None) -> Iterator[Batch]:
        """The chosen frames, up to some tens of megabytes at a time.

        Parameters
        ----------
        atoms : AtomGroup or array of int, optional
            The atoms, in the order in which they are wanted. By default those of ``select()``.

        Raises
        ------
        InputError
            As `read` does, when the batch with the fault is reached.
        """
        chosen = self.indices() if atoms is None else self._as_indices(atoms)
        periodic = self._is_periodic(chosen)
        return (self.read(chosen, frames, periodic) for frames in self.split(len(chosen)))

    def read(self, atoms: SomeAtoms, frames: range, periodic: bool | None = None, *, solute: bool = False) -> Batch:
        """Some frames of some atoms, as one batch. Several threads may call this.

        Parameters
        ----------
        atoms : AtomGroup or array of int
            The atoms, in the order in which they are wanted.
        frames : range
            Ascending frame numbers, counted through all the files. They need not be among the chosen ones.
        periodic : bool, optional
            In place of the Trajectory's own choice.
        solute : bool
            Whether, without images, chosen molecules of solvent are put in the solute's image too.

        Raises
        ------
        InputError
            If a frame is damaged, lacks a box that is needed, or has a molecule that cannot be made whole.
        """
        self._require_frames(frames)
        periodic, extractor = self._prepare(self._as_indices(atoms), periodic, solute)
        positions = self._allocate(len(frames), len(extractor.atoms_read), 3)
        boxes, times = self._read_into(positions, frames, extractor.atoms_read, whole=not self.asStored)
        if periodic:
            for row in np.flatnonzero(np.isnan(boxes[:, 0, 0]))[:1]:
                self._refuse_no_box(frames[row])
            self._refuse_shared_box(frames, periodic=True)
        stored = positions.copy() if self._find_shared_box(frames) else None
        chosen = extractor.finish(positions, boxes, frames)
        if stored is not None and not np.array_equal(positions, stored):
            self._refuse_shared_box(frames, periodic=False)
        return Batch(frames, times, chosen, boxes if periodic else None)

    def _prepare(self, atoms: Integers, choice: bool | None, solute: bool) -> tuple[bool, AtomExtractor]:
        """Whether these atoms have images, and what extracts them. The latest are remembered."""
        for known, known_choice, periodic, extractor in self._extractors:
            if known_choice == (choice, solute) and np.array_equal(known, atoms):
                return periodic, extractor
        periodic = self._is_periodic(atoms) if choice is None else choice
        extractor = self._scene.make_extractor(atoms, periodic, solute)
        self._extractors = [(atoms.copy(), (choice, solute), periodic, extractor), *self._extractors][:_KEPT_EXTRACTORS]
        return periodic, extractor

    def _allocate(self, *shape: int) -> Floats:
        """An array in the memory of a batch that nobody holds any more. Fresh pages take as long as decoding."""
        size = 8 * math.prod(shape)
        if size < _LARGE_BLOCK:
            return np.empty(shape)
        block = memoryview(b"")
        with contextlib.suppress(IndexError):
            block = self._blocks.pop()
        block = block if size <= len(block) <= 2 * size else np.empty(size, np.uint8).data
        owner = np.frombuffer(block, np.float64, size // 8)  # Every view of the batch refers to this.
        weakref.finalize(owner, self._blocks.append, block).atexit = False
        return owner.reshape(shape)

    def _as_indices(self, atoms: SomeAtoms) -> Integers:
        indices = np.asarray(getattr(atoms, "indices", atoms))
        is_list = indices.ndim == 1 and (indices.dtype.kind in "iu" or not indices.size)
        if not is_list or (indices.size and not 0 <= indices.min() <= indices.max() < len(self.structure)):
            raise InputError(f"atoms must be an AtomGroup or indices below {len(self.structure)}, got {atoms!r}")
        return indices.astype(np.intp, copy=False)

    def _require_frames(self, frames: range) -> None:
        if frames and not 0 <= frames[0] <= frames[-1] < self.numFrames:
            raise InputError(f"frames must ascend and lie within the {self.numFrames} that there are, got {frames}")

    def _read_stored(self, frame: int) -> tuple[Floats, Floats]:
        """All the positions of a frame as they are stored, and its box, in nm."""
        positions = np.empty((1, len(self.structure), 3))
        boxes, _ = self._read_into(positions, range(frame, frame + 1), np.arange(len(self.structure)), whole=False)
        return positions[0], boxes[0]

    def _read_into(self, out: Floats, frames: range, atoms: Integers, whole: bool) -> tuple[Floats, Floats]:
        """`Segments.read`, with the boxes and times that the arguments ask for."""
        boxes, times = self._files.read(frames, atoms, out, whole)
        if self._box is not None:
            boxes[:] = self._box
        if self._timestep:
            times = np.arange(frames.start, frames.stop, frames.step, dtype=np.float64) * self._timestep
        return boxes, times


def _as_timestep(value: float | unit.Quantity) -> float:
    if isinstance(value, unit.Quantity):
        if not value.unit.is_compatible(unit.picosecond):
            raise InputError(f"the timestep must be a time, got the unit {value.unit}")
        value = value.value_in_unit(unit.picosecond)
    number = as_numbers("timestep", value)
    if number.ndim or not 0 < number < np.inf:
        raise InputError(f"the timestep must be a positive number of ps, got {value}")
    return float(number)
