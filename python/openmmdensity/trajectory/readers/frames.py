"""What a reader of frames must offer, and the part that all readers of text have in common."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from ...core.inputs import Floats
from ..boxes import NO_BOX
from ..residues import Integers
from ..structure import Structure
from .opening import is_compressed, open_text
from .units import STYLES

CRYSTAL = "its cell is a crystal's, not a simulation's box"
OPEN_AXES = "its box is not periodic along all three axes"

_NOTHING = np.empty(0)


class Frame(NamedTuple):
    """All the atoms of a frame, in the file's unit of length."""

    positions: NDArray[Any]
    box: Floats = NO_BOX
    #: In ps.
    time: float = math.nan
    #: Each atom's name, type or element, which must be those of the first frame.
    kinds: NDArray[Any] = _NOTHING
    #: Each atom's residue and chain, which may be renumbered but must not change places.
    places: NDArray[Any] = _NOTHING
    #: What brings each atom to its molecule, by the file's image flags.
    shifts: NDArray[Any] | None = None


class FrameError(ValueError):
    """A fault in one frame, which is counted within its file."""

    def __init__(self, frame: int, message: str) -> None:
        super().__init__(message)
        self.frame = frame


class FrameReader:
    """The frames of one file. A subclass has `read_frame`, or else a `read` of its own."""

    num_atoms: int
    #: The number of whole frames.
    count: int
    #: Whether a part of another frame follows them, or a damaged one that hides the rest.
    is_cut = is_damaged = False
    #: How many of the file's units of length make a nm; NaN if it has none.
    per_nm = 10.0
    #: Whether that is Å only because the file names no other.
    is_unit_assumed = False
    #: Each frame's time, or its step if the file `has_steps`; empty or NaN if it has neither.
    clock: Floats = _NOTHING
    has_steps = False
    #: Why frames have no box although the file describes one.
    no_box = ""
    #: Whether later frames have the box of the first for want of their own.
    shares_box = False
    #: The kinds and places of the first frame that was read.
    _first_atoms: tuple[NDArray[Any], NDArray[Any]] | None = None

    def use_style(self, style: str) -> None:
        """Takes the unit of length from a style of LAMMPS, which may be empty."""
        self.per_nm, self.is_unit_assumed = STYLES[style].per_nm, not style

    def read_frame(self, frame: int) -> Frame:
        """One frame."""
        raise NotImplementedError

    def read(self, frames: Integers, atoms: Integers, out: Floats, whole: bool) -> tuple[Floats, Floats]:
        """Fills `out` with these atoms of these ascending frames in nm, and returns their boxes and times.

        With `whole`, image flags are applied.
        """
        boxes, times = np.empty((len(frames), 3, 3)), np.empty(len(frames))
        for row, number in enumerate(frames.tolist()):
            try:
                frame = self.read_frame(number)
            except ValueError as error:
                raise FrameError(number, f"in frame {number}, {error}") from None
            self._require_same_atoms(number, frame)
            out[row], boxes[row], times[row] = frame.positions[atoms], frame.box, frame.time
            if whole and frame.shifts is not None:
                out[row] += frame.shifts[atoms]
        out /= self.per_nm
        return boxes / self.per_nm, times

    def _require_same_atoms(self, number: int, frame: Frame) -> None:
        if len(frame.positions) != self.num_atoms:
            raise FrameError(
                number, f"frame {number} has {len(frame.positions)} atoms, but the first has {self.num_atoms}"
            )
        kinds, places = self._first_atoms = self._first_atoms or (frame.kinds, frame.places)
        if not np.array_equal(frame.kinds, kinds):
            if frame.kinds.shape != kinds.shape:
                raise FrameError(number, f"frame {number} does not give its atoms' types as the first does")
            for atom in np.flatnonzero(frame.kinds != kinds):
                now, before = (" ".join(str(each[atom]).split()) for each in (frame.kinds, kinds))
                if now != before:
                    raise FrameError(number, f"atom {atom} is {now} in frame {number}, but {before} in the first")
        if not np.array_equal(frame.places, places) and np.array_equal(np.sort(frame.places), np.sort(places)):
            raise FrameError(number, f"frame {number} has its residues in another order than the first")

    def has_atoms_of(self, other: "FrameReader") -> bool:
        """Whether both files name their residues and atoms, and do so alike."""
        mine, theirs = self._first_atoms, other._first_atoms
        return bool(mine and theirs and len(mine[1]) and all(map(np.array_equal, mine, theirs)))

    def close(self) -> None:
        """Releases the file until it is next read. Most readers hold it only while they read."""


class OneFrame(FrameReader):
    """A file of one frame, which is held in memory."""

    count = 1

    def __init__(self, frame: Frame, per_nm: float = 10.0) -> None:
        self._frame, self.per_nm = frame, per_nm
        self.num_atoms, self.clock = len(frame.positions), np.array([frame.time])

    def read_frame(self, frame: int) -> Frame:
        return self._frame


def find_shifts(images: NDArray[Any] | None, box: Floats, structure: Structure, molecules: Any = None) -> Floats | None:
    """What joins each molecule to its first atom. They are counted from 1, and by default are the residues."""
    if images is None or len(images) != len(structure) or np.isnan(box).any():
        return None
    if molecules is None or not np.ptp(molecules):
        if structure.resindices.any():
            molecules = structure.resindices + 1
        elif molecules is None or len(structure.bonds):
            return None
    _, firsts, molecule_of = np.unique(molecules, return_index=True, return_inverse=True)
    return np.asarray((images - images[firsts[molecule_of]]) * (molecules[:, None] > 0) @ box)


class TextFrames(FrameReader):
    """Frames that follow each other as lines of text. Reading forwards never unpacks a part of the file twice."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._is_compressed = is_compressed(path)
        self._file: TextIO | None = None
        self._next = 0
        self._starts: list[int] = []
        #: The lines of the first frame.
        self.first: list[str] = []
        clock = []
        with open_text(path) as file:
            try:
                self.skip_header(_lines(file))
                while (start := file.tell(), lines := self.take(_lines(file)))[1]:
                    self._starts.append(start)
                    self.first = self.first or lines
                    clock.append(self.read_clock(lines))
            except EOFError:  # Also from a compressed file that is still being written.
                self.is_cut = True
        self.count, self.clock = len(self._starts), np.array(clock, np.float64)

    def skip_header(self, lines: Iterator[str]) -> None:
        """Takes the lines before the first frame."""

    def take(self, lines: Iterator[str]) -> list[str]:
        """The lines of the next frame, or none at the end. Raises EOFError if the frame is cut short."""
        raise NotImplementedError

    def parse(self, lines: list[str]) -> Frame:
        """The frame of these lines."""
        raise NotImplementedError

    def read_clock(self, lines: list[str]) -> float:
        """The time or the step of the frame of these lines."""
        return math.nan

    def read(self, frames: Integers, atoms: Integers, out: Floats, whole: bool) -> tuple[Floats, Floats]:
        try:
            return super().read(frames, atoms, out, whole)
        finally:
            if not self._is_compressed:
                self.close()

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self.close()

    def read_frame(self, frame: int) -> Frame:
        if self._file is None:
            self._file, self._next = open_text(self._path), self.count
        if frame < self._next or not self._is_compressed:
            self._file.seek(self._starts[frame])
        else:  # A seek could land before text that was read ahead, and unpack the file again from its start.
            for _ in range(frame - self._next):
                self.take(_lines(self._file))
        self._next = frame + 1
        return self.parse(self.take(_lines(self._file)))


def _lines(file: TextIO) -> Iterator[str]:
    return iter(file.readline, "")  # Iterating over the file itself would disable tell().


def take_rows(lines: Iterator[str], count: int) -> list[str]:
    """The next lines, which are rows of a table. Raises EOFError if the file ends before or within the last."""
    rows = list(itertools.islice(lines, count))
    if len(rows) < count or ends_within_row(rows):
        raise EOFError
    return rows


def ends_within_row(rows: list[str]) -> bool:
    """Whether the last row has no line end, and fewer fields than those before it, or fewer of their decimals."""
    if len(rows) < 2 or rows[-1].endswith("\n"):
        return False
    *before, last = (row.split() or [""] for row in rows[-20:])
    if len(last) < min(map(len, before)):
        return True
    # Only a program rounds every row alike. In a table typed by hand, a short number shows nothing.
    usual, *others = {_decimals(row) for row in before}
    found = _decimals(last)
    return not others and usual[-1] >= 3 and found[:-1] == usual[:-1] and found[-1] < usual[-1]


def _decimals(fields: list[str]) -> tuple[int, ...]:
    return tuple(len(field.partition(".")[2]) for field in fields[-2:])


def fixed_numbers(lines: Sequence[str], start: int, width: int, count: int) -> NDArray[np.float32]:
    """The numbers in `count` adjacent columns of each line, shape (lines, count)."""
    end = start + width * count

    def convert(some: Sequence[str]) -> NDArray[np.float32]:
        text = np.array([line[start:end] for line in some], f"S{end - start}")
        if np.isin(text.view(np.uint8)[end - start - 1 :: end - start], list(b"\0\n")).any():
            raise ValueError("the line ends within its last number")
        return text.view(f"S{width}").astype(np.float32).reshape(-1, count)

    try:
        return convert(lines)
    except ValueError:
        for line in lines:
            try:
                convert([line])
            except ValueError:
                raise ValueError(f"columns {start + 1} to {end} are not {count} numbers in {quote(line)}") from None
        raise


def quote(line: str) -> str:
    """A line of a file, for a message."""
    return repr(line.strip()[:90])
