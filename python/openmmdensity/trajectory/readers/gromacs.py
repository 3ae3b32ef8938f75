"""GROMACS's files. Those that hold box vectors keep them, since a fitted frame's box may be turned.

GRO is read here because MDAnalysis adds 100,000 to the numbers from a residue 0 on, and gives no vectors.
"""

import array
import math
import os
import re
import struct
from collections.abc import Iterator

import numpy as np

from ..._binary import swig
from ...core.inputs import Floats
from ..boxes import NO_BOX, angles_of
from ..residues import Integers
from ..structure import Columns, Structure
from .binary import read_positions, read_records
from .frames import Frame, FrameError, FrameReader, OneFrame, ends_within_row, fixed_numbers, quote, take_rows
from .opening import PlainFile, open_text
from .pdb import TIME_IN_TITLE

_GRO_BOX = ([0, 1, 2, 0, 0, 1, 1, 2, 2], [0, 1, 2, 1, 2, 0, 2, 0, 1])  # The row and the column of each number.
_GRO_COORDINATES = 20  # Their first column.

# After the magic number and the name: the bytes of ir, e, box, vir, pres, top, sym, x, v and f, and the atoms.
# The time, lambda and the box follow.
_TRR_HEADER = struct.Struct(">i20x11i8x")
_TRR_MAGIC = 1993


def _take_gro(lines: Iterator[str]) -> tuple[str, list[str], Floats]:
    """The title, the atoms and the box."""
    try:
        title, count = take_rows(lines, 2)
        if not count.strip().isdigit():
            raise ValueError(f"its second line, {quote(count)}, is not the number of atoms")
        atoms, (last,) = take_rows(lines, int(count)), take_rows(lines, 1)
        if not last.endswith("\n") and ends_within_row(last.split()):
            raise EOFError
    except EOFError:
        raise ValueError("it is cut short within its first frame") from None
    if not atoms:
        raise ValueError("it has no atoms")
    fields = last.split()
    if any(field.count(".") > 1 for field in fields):  # Numbers from 1,000 nm touch.
        fields = re.findall(r"-?\d+\.\d{5}", last)
    try:
        numbers = np.array(fields, np.float64)
        box = np.zeros((3, 3))
        box[_GRO_BOX] = np.pad(numbers, (0, 6)) if len(numbers) == 3 else numbers
    except ValueError:
        raise ValueError(f"{quote(last)} follows its {len(atoms)} atoms, and is not a box of 3 or 9 numbers") from None
    return title, atoms, box


def read_gro_structure(path: str) -> Structure:
    """The atoms of the first frame."""
    with open_text(path) as file:
        _, atoms, box = _take_gro(file)
    numbers, resnames, names = (np.array([line[at : at + 5].strip() for line in atoms]) for at in (0, 5, 10))
    for at in np.flatnonzero(names == "")[:1]:
        raise ValueError(f"line {at + 3} has no atom's name in columns 11 to 15")
    columns: Columns = {"resnames": resnames, "names": names}
    structure = Structure.from_records(columns, numbers, 5)
    structure.angles = angles_of(box)
    return structure


def read_gro_frame(path: str, _: Structure) -> OneFrame:
    """The one frame of a GRO file."""
    with open_text(path) as file:
        title, atoms, box = _take_gro(file)
        if any(line.strip() for line in file):
            raise ValueError("it has several frames, but only one can be read from a GRO file; convert it to XTC")
    first_point = atoms[0].find(".", _GRO_COORDINATES)
    width = max(atoms[0].find(".", first_point + 1) - first_point, 1)
    time = TIME_IN_TITLE.search(title)
    angstroms = fixed_numbers(atoms, _GRO_COORDINATES, width, 3) * 10  # Rounded as in a Universe of the same file.
    return OneFrame(Frame(angstroms.astype(np.float64) / 10, box, float(time[1]) if time else math.nan), per_nm=1)


class XtcFrames(FrameReader):
    """The frames of an XTC file."""

    per_nm = 1.0

    def __init__(self, path: str, _: Structure) -> None:
        self._plain = PlainFile(path)
        with open(self._plain.path, "rb", buffering=0) as file:
            self._index = index = swig.XtcFile(file.fileno())
        self.num_atoms, self.is_cut, self.is_damaged = index.getNumAtoms(), index.isCut(), index.isDamaged()
        self.clock = index.giveTimes()["times"]
        self.count = len(self.clock)

    def read(self, frames: Integers, atoms: Integers, out: Floats, whole: bool) -> tuple[Floats, Floats]:
        boxes = np.empty((len(frames), 3, 3))
        with open(self._plain.path, "rb", buffering=0) as file:
            bad = self._index.decode(
                file=file.fileno(), frames=frames, atoms=atoms, perNm=self.per_nm, out=out, boxes=boxes
            )
        if bad >= 0:
            raise FrameError(frames[bad], f"frame {frames[bad]} is damaged")
        return boxes / self.per_nm, self.clock[frames]


class TrrFrames(FrameReader):
    """Those frames of a TRR file that have positions. The others have only velocities or forces."""

    per_nm = 1.0

    def __init__(self, path: str, _: Structure) -> None:
        self._plain, self.num_atoms, self._real = PlainFile(path), 0, np.dtype(">f4")
        self._times, self._boxes, self._positions = np.array(array.array("q", self._walk())).reshape(-1, 3).T
        self.count = len(self._times)
        self.clock = read_records(self._plain.path, self._times, self._real).astype(np.float64)

    def _walk(self) -> Iterator[int]:
        """The offsets of each whole frame's time, its box or 0, and its positions, from the headers alone."""
        offset, size = 0, os.path.getsize(self._plain.path)
        with open(self._plain.path, "rb", buffering=0) as file:
            while offset + _TRR_HEADER.size <= size:
                magic, *sizes, atoms = _TRR_HEADER.unpack(os.pread(file.fileno(), _TRR_HEADER.size, offset))
                real = sizes[2] // 9 or max(sizes[7:]) // max(3 * atoms, 1)
                if not offset and real in (4, 8):
                    self.num_atoms, self._real = atoms, np.dtype(f">f{real}")
                is_like_first = magic == _TRR_MAGIC and atoms == self.num_atoms and real == self._real.itemsize
                if not is_like_first or min(sizes) < 0 or {*sizes[7:]} - {0, 3 * atoms * real}:
                    self.is_damaged = True
                    return
                time = offset + _TRR_HEADER.size
                if (end := time + 2 * real + sum(sizes)) > size:
                    break
                if sizes[7]:
                    yield from (time, time + 2 * real if sizes[2] else 0, end - sum(sizes[7:]))
                offset = end
        self.is_cut = offset < size

    def read(self, frames: Integers, atoms: Integers, out: Floats, whole: bool) -> tuple[Floats, Floats]:
        read_positions(
            self._plain.path, self._positions[frames], self._real, self._real.itemsize, self.per_nm, atoms, out
        )
        boxes = read_records(self._plain.path, self._boxes[frames], (self._real, (3, 3))).astype(np.float64)
        return np.where(self._boxes[frames, None, None] > 0, boxes / self.per_nm, NO_BOX), self.clock[frames]
