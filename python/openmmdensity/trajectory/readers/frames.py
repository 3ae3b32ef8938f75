"""What a reader of frames must offer, and the part that all readers of text have in common."""

import abc
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from ...core.inputs import Floats
from .opening import is_compressed, open_text

CRYSTAL = "its cell is a crystal's, not a simulation's box"
OPEN_AXES = "its box is not periodic along all three axes"


class Block(NamedTuple):
    """Some frames of all the atoms of a file."""

    #: Shape (F, N, 3), in the file's unit and precision.
    positions: NDArray[Any]
    #: Shape (F, 3, 3), in nm; NaN where the file has none.
    boxes: Floats
    #: Shape (F,), in ps; NaN where the file has none.
    times: Floats


#: One row of each of a Block's arrays.
Frame = tuple[NDArray[Any], Floats, float]


def stack(frames: Sequence[Frame]) -> Block:
    """The Block of these frames."""
    positions, boxes, times = zip(*frames, strict=True)
    return Block(np.array(positions), np.array(boxes, np.float64), np.array(times, np.float64))


class FrameReader(abc.ABC):
    """The frames of one file."""

    num_atoms: int
    #: The number of whole frames.
    count: int
    #: Whether a part of another frame follows them.
    is_cut = False
    #: How many of the file's units of length make a nm.
    per_nm = 10.0
    #: Why frames have no box although the file describes one.
    no_box = ""
    #: Whether later frames have the box of the first for want of their own.
    shares_box = False

    @abc.abstractmethod
    def read(self, frames: range) -> Block:
        """These frames, of which there is at least one."""

    def close(self) -> None:  # noqa: B027
        """Releases the file until it is next read. Most readers hold it only while they read."""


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
        with open_text(path) as file:
            try:
                self.skip_header(_lines(file))
                while (start := file.tell(), lines := self.take(_lines(file)))[1]:
                    self._starts.append(start)
                    self.first = self.first or lines
            except EOFError:  # Also from a compressed file that is still being written.
                self.is_cut = True
        self.count = len(self._starts)

    def skip_header(self, lines: Iterator[str]) -> None:
        """Takes the lines before the first frame."""

    @abc.abstractmethod
    def take(self, lines: Iterator[str]) -> list[str]:
        """The lines of the next frame, or none at the end. Raises EOFError if the frame is cut short."""

    @abc.abstractmethod
    def parse(self, lines: list[str]) -> Frame:
        """The frame of these lines."""

    def read(self, frames: range) -> Block:
        try:
            return stack([self._read_one(frame) for frame in frames])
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

    def _read_one(self, frame: int) -> Frame:
        if self._file is None:
            self._file, self._next = open_text(self._path), self.count
        if frame < self._next or not self._is_compressed:
            self._file.seek(self._starts[frame])
        else:  # A seek could land before text that was read ahead, and unpack the file again from its start.
            for _ in range(frame - self._next):
                self.take(_lines(self._file))
        self._next = frame + 1
        try:
            parsed = self.parse(self.take(_lines(self._file)))
        except ValueError as error:
            raise ValueError(f"in frame {frame}, {error}") from None
        require_same_atoms(frame, len(parsed[0]), self.num_atoms)
        return parsed


def require_same_atoms(frame: int, count: int, first_count: int) -> None:
    """Refuses a frame whose number of atoms is not the first's."""
    if count != first_count:
        raise ValueError(
            f"frame {frame} has {count} atoms, but the first has {first_count}; if the frames are parts of one "
            f"structure, join them, and otherwise stop={frame} leaves out the later ones"
        )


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
        fields = np.array([line[start:end] for line in some], f"S{end - start}").view(f"S{width}")
        return fields.astype(np.float32).reshape(-1, count)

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
