"""GROMACS's files. Those that hold box vectors keep them, since a fitted frame's box may be turned.

GRO is read here because MDAnalysis adds 100,000 to the numbers from a residue 0 on, and gives no vectors.
"""

import functools
import math
import os
import re
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.inputs import Floats, InputError
from ..boxes import NO_BOX, angles_of
from ..molecules import nearest_lengths
from ..structure import Columns, Structure
from . import mdanalysis
from .frames import Block, Frame, FrameReader, fixed_numbers, quote, stack, take_rows
from .opening import PlainFile, open_text
from .pdb import TIME_IN_TITLE

_GRO_BOX = ([0, 1, 2, 0, 0, 1, 1, 2, 2], [0, 1, 2, 1, 2, 0, 2, 0, 1])  # The row and the column of each number.
_GRO_COORDINATES = 20  # Their first column.

# After the magic number and the name: the bytes of ir, e, box, vir, pres, top, sym, x, v and f, and the atoms.
_TRR_HEADER = struct.Struct(">i20x11i8x")
_TRR_MAGIC = 1993

_SHORTEST_BOND, _LONGEST_BOND = 0.03, 1.5  # In nm; only restraints are longer.


def _take_gro(lines: Iterator[str]) -> tuple[str, list[str], Floats]:
    """The title, the atoms and the box."""
    try:
        title, count = take_rows(lines, 2)
        if not count.strip().isdigit():
            raise ValueError(f"its second line, {quote(count)}, is not the number of atoms")
        atoms, (last,) = take_rows(lines, int(count)), take_rows(lines, 1)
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


class GroFrames(FrameReader):
    """The one frame of a GRO file."""

    count = 1

    def __init__(self, path: str, _: Structure) -> None:
        with open_text(path) as file:
            title, atoms, box = _take_gro(file)
            if any(line.strip() for line in file):
                raise ValueError("it has several frames, but only one can be read from a GRO file; convert it to XTC")
        first_point = atoms[0].find(".", _GRO_COORDINATES)
        width = max(atoms[0].find(".", first_point + 1) - first_point, 1)
        time = TIME_IN_TITLE.search(title)
        positions = fixed_numbers(atoms, _GRO_COORDINATES, width, 3) * 10
        self._block = stack([(positions, box, float(time[1]) if time else math.nan)])
        self.num_atoms = len(atoms)

    def read(self, frames: range) -> Block:
        return self._block


class _XdrFrames(FrameReader):
    """Frames through MDAnalysis's low-level files, which leave no index beside the file."""

    def __init__(self, path: str, file_class: Any) -> None:
        self._plain = PlainFile(path)
        self._open = functools.partial(file_class, self._plain.path)
        self._size = os.path.getsize(self._plain.path)
        with self._open() as file:
            self.num_atoms = file.n_atoms
        #: Where each frame starts in the file.
        self._offsets = np.empty(0, np.int64)

    def _read_some(self, frames: Any) -> list[Frame]:
        read: list[Frame] = []
        with self._open() as file:
            file.set_offsets(self._offsets)
            for frame in frames:
                file.seek(frame)
                found = file.read()
                read.append((found.x * 10, found.box, found.time))
        return read


class XtcFrames(_XdrFrames):
    """The frames of an XTC file."""

    def __init__(self, path: str, _: Structure) -> None:
        from MDAnalysis.lib.formats.libmdaxdr import XTCFile

        super().__init__(path, XTCFile)
        with self._open() as file:
            self._offsets = file.offsets
            self.count = max(len(self._offsets) - 1, 0)
            try:
                file.seek(self.count)
                for _frame in iter(file.read, None):
                    self.count += 1
                self.is_cut = self._size % 4 != 0
            except (OSError, EOFError):
                self.is_cut = True

    def read(self, frames: range) -> Block:
        return stack(self._read_some(frames))


class TrrFrames(_XdrFrames):
    """Those frames of a TRR file that have positions. The others have only velocities or forces."""

    def __init__(self, path: str, _: Structure) -> None:
        from MDAnalysis.lib.formats.libmdaxdr import TRRFile

        super().__init__(path, TRRFile)
        rows = np.array(list(self._walk()), np.int64).reshape(-1, 3)
        self._offsets = rows[:, 0].copy()
        self._frames, self._has_box = np.flatnonzero(rows[:, 1]), rows[:, 2] > 0
        self.count = len(self._frames)

    def _walk(self) -> Iterator[tuple[int, int, int]]:
        """Each whole frame's offset and its bytes of positions and of the box, from the headers alone."""
        offset = 0
        with open(self._plain.path, "rb", buffering=0) as file:
            while offset + _TRR_HEADER.size <= self._size:
                file.seek(offset)
                magic, *sizes, atoms = _TRR_HEADER.unpack(file.read(_TRR_HEADER.size))
                if magic != _TRR_MAGIC or atoms != self.num_atoms or min(sizes) < 0:
                    raise ValueError(f"the frame at byte {offset} is damaged, or has another number of atoms")
                real = sizes[2] // 9 or max(sizes[7:]) // (3 * atoms)
                end = offset + _TRR_HEADER.size + 2 * real + sum(sizes)  # The time and lambda end the header.
                if end > self._size:
                    break
                yield offset, sizes[7], sizes[2]
                offset = end
        self.is_cut = offset < self._size

    def read(self, frames: range) -> Block:
        chosen = self._frames[frames.start : frames.stop : frames.step]
        block = stack(self._read_some(chosen))
        block.boxes[~self._has_box[chosen]] = NO_BOX
        return block


def require_tpr_reader() -> None:
    """Refuses an MDAnalysis that gives a TPR file's coordinates ten times too small, and no box."""
    import MDAnalysis

    if MDAnalysis.__version__.startswith("2.10."):
        raise InputError(
            f"MDAnalysis {MDAnalysis.__version__} misreads the coordinates in TPR files; "
            "install 2.11 or later, or take them from a GRO file or a trajectory"
        )


class TprFrames(mdanalysis.ReaderFrames):
    """The starting coordinates of a run.

    MDAnalysis looks for them in the wrong place if the topology has intermolecular interactions, and does not notice.
    It then takes integers for coordinates, which makes them tiny or huge, and tears the bonds.
    """

    def __init__(self, path: str, structure: Structure) -> None:
        require_tpr_reader()
        super().__init__(path, structure, "TPR")
        if self.count and self.num_atoms == len(structure):
            block = self.read(range(1))
            if _is_misread(block.positions[0].astype(np.float64) / 10, block.boxes[0], structure):
                raise ValueError(
                    "MDAnalysis misreads its coordinates, as it does with intermolecular interactions; "
                    "take them from a GRO file or a trajectory"
                )


def _is_misread(positions: Floats, box: Floats, structure: Structure) -> bool:
    sizes = np.abs(positions)
    if not ((sizes == 0) | ((sizes > 1e-25) & (sizes < 1e6))).all() or not (sizes[:2].any() or len(sizes) == 1):
        return True
    low, high = structure.bonds.T
    lengths = nearest_lengths(positions[high] - positions[low], box)
    return len(lengths) > 0 and bool(0 < np.median(lengths) < _SHORTEST_BOND or np.mean(lengths > _LONGEST_BOND) > 0.05)
