"""DCD files of CHARMM, NAMD, OpenMM, LAMMPS and others, as blocks of Fortran records.

They are read here because MDAnalysis loses the orientation of CHARMM's box, and chemfiles refuses some files that
MDAnalysis has written. Each record stands between two copies of its length in bytes.
"""

import os
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ...core.inputs import Floats
from ..boxes import box_of_cell
from ..structure import Structure
from .frames import Block, FrameReader
from .opening import PlainFile

_HEADER_BYTES = 84
_TITLE_LINE, _MOST_TITLE_LINES = 80, 10_000
# Places among the twenty integers that follow "CORD".
_FIRST_STEP, _INTERVAL, _FIXED_ATOMS, _STEP_SIZE, _HAS_CELL, _HAS_FOURTH_AXIS, _VERSION = 1, 2, 8, 9, 10, 11, 19
_LAST_IMITATED_VERSION = 25  # Other programs claim to be CHARMM 24 or so. Its own later versions store a matrix.
_AKMA = 0.04888821  # CHARMM's unit of time, in ps.
# LAMMPS writes the step in a unit that it does not name, and VMD, MDTraj and cpptraj write a placeholder.
_WITHOUT_TIMES = (b"LAMMPS", b"Created by DCD plugin", b"Cpptraj", b"HOOMD")


class DcdFrames(FrameReader):
    """The frames of a file, in Å."""

    def __init__(self, path: str, _: Structure) -> None:
        self._file = PlainFile(path)
        with open(self._file.path, "rb") as file:
            self._read_header(file)
            self._start = file.tell()
        self._first = self._layout(self.num_atoms)
        self._later = self._layout(self.num_atoms if self._free is None else len(self._free))
        size = os.path.getsize(self._file.path) - self._start
        # The header's count is stale if the writer was stopped.
        later, rest = divmod(size - self._first.itemsize, self._later.itemsize)
        self.count, self.is_cut = (later + 1, rest > 0) if later >= 0 else (0, size > 0)

    def _read_header(self, file: IO[bytes]) -> None:
        start = file.read(12)
        markers = [np.dtype(order + size) for order in "<>" for size in ("i4", "i8")]
        fitting = [each for each in markers if start.startswith(np.array(_HEADER_BYTES, each).tobytes() + b"CORD")]
        if not fitting:
            raise ValueError("it does not start as a DCD file of coordinates does")
        self._marker, self._order = fitting[0], fitting[0].str[0]
        file.seek(0)
        header, title, atoms = self._read_record(file), self._read_title(file), self._read_record(file)
        numbers = np.frombuffer(header, self._order + "i4", offset=4).tolist()
        self.num_atoms = int(np.frombuffer(atoms, self._order + "i4", 1)[0])
        self._version = numbers[_VERSION]  # 0 for X-PLOR, which has no cell and a step in double precision.
        self._has_cell = bool(self._version and numbers[_HAS_CELL])
        self._axes = "xyzw" if self._version and numbers[_HAS_FOURTH_AXIS] == 1 else "xyz"
        # After the first frame, only the atoms that are free to move are stored.
        self._free = np.frombuffer(self._read_record(file), self._order + "i4") - 1 if numbers[_FIXED_ATOMS] else None
        step = np.frombuffer(header, self._order + ("f4" if self._version else "f8"), 1, 4 + 4 * _STEP_SIZE)[0]
        has_times = step > 0 and numbers[_INTERVAL] > 0 and not any(name in title for name in _WITHOUT_TIMES)
        self._step_size = float(step) * _AKMA if has_times else np.nan
        self._first_step, self._interval = numbers[_FIRST_STEP], numbers[_INTERVAL]

    def _read_title(self, file: IO[bytes]) -> bytes:
        """Its number of lines gives its size, since MDAnalysis once wrote a wrong length around it."""
        count = file.read(self._marker.itemsize + 4)[self._marker.itemsize :]
        lines = int.from_bytes(count, "little" if self._order == "<" else "big")
        return file.read(min(lines, _MOST_TITLE_LINES) * _TITLE_LINE + self._marker.itemsize)

    def _read_record(self, file: IO[bytes]) -> bytes:
        marker = file.read(self._marker.itemsize)
        length = int(np.frombuffer(marker, self._marker)[0]) if len(marker) == self._marker.itemsize else -1
        record = file.read(length) if 0 <= length <= os.fstat(file.fileno()).st_size else b""
        if length < 0 or file.read(len(marker)) != marker:
            raise ValueError("its header is damaged or cut short")
        return record

    def _layout(self, atoms: int) -> np.dtype[np.void]:
        records = [("cell", "f8", 6)] * self._has_cell + [(axis, "f4", atoms) for axis in self._axes]
        fields: list[Any] = []
        for name, kind, count in records:
            fields += [(f"before {name}", self._marker), (name, self._order + kind, (count,))]
            fields.append((f"after {name}", self._marker))
        return np.dtype(fields)

    def read(self, frames: range) -> Block:
        with open(self._file.path, "rb") as file:
            if self._free is None:
                positions, cells = self._read_records(file, frames, self._first)
            else:
                first, first_cell = self._read_records(file, range(1), self._first)
                positions, cells = first.repeat(len(frames), 0), first_cell.repeat(len(frames), 0)
                if later := frames[frames[0] == 0 :]:
                    rows = slice(len(frames) - len(later), None)
                    positions[rows, self._free], cells[rows] = self._read_records(file, later, self._later)
        times = (self._first_step + self._interval * np.array(frames, np.float64)) * self._step_size
        return Block(positions, self._boxes(cells), times)

    def _read_records(self, file: IO[bytes], frames: range, layout: np.dtype[np.void]) -> tuple[NDArray[Any], Floats]:
        content = np.empty((len(frames), layout.itemsize), np.uint8)
        for frame, part in zip(frames, [content] if frames.step == 1 else content, strict=False):
            file.seek(self._start + (self._first.itemsize + (frame - 1) * self._later.itemsize if frame else 0))
            if file.readinto(part.data) != part.nbytes:  # type: ignore[attr-defined]
                raise ValueError("it has become shorter since it was opened")
        records = content.view(layout)[:, 0]
        x = records["x"]
        for row in np.flatnonzero((records["before x"] != x[0].nbytes) | (records["after z"] != x[0].nbytes))[:1]:
            raise ValueError(f"frame {frames[row]} is damaged; stop={frames[row]} leaves it out, and the later ones")
        axis_bytes = x[0].nbytes + 2 * self._marker.itemsize
        positions = np.lib.stride_tricks.as_strided(x, (*x.shape, 3), (*x.strides, axis_bytes))
        return positions, records["cell"].astype(np.float64) if self._has_cell else np.zeros((len(frames), 6))

    def _boxes(self, cells: Floats) -> Floats:
        """The six numbers are a symmetric matrix's lower triangle, or lengths with angles or their cosines."""
        lengths, others = cells[:, [0, 2, 5]], cells[:, [4, 3, 1]]
        are_cosines = np.abs(others).max(1) <= 1
        angles = np.where(are_cosines[:, None], 90 - np.degrees(np.arcsin(others.clip(-1, 1))), others)
        if self._version > _LAST_IMITATED_VERSION:
            is_matrix = (others != 90).any(1)
        else:
            is_matrix = ((angles <= 0) | (angles >= 180)).any(1) & ~are_cosines
        is_matrix &= (lengths > 0).all(1)
        matrices = cells[:, [[0, 1, 3], [1, 2, 4], [3, 4, 5]]] / 10
        # Single precision, like the positions, makes a right angle exact whatever the writer's cosine of it.
        by_angles = box_of_cell(np.hstack([lengths, angles]).astype(np.float32))
        return np.where(np.reshape(is_matrix, (-1, 1, 1)), matrices, by_angles)
