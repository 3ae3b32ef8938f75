"""DCD files of CHARMM, NAMD, OpenMM, LAMMPS and others, as blocks of Fortran records.

They are read here because MDAnalysis loses the orientation of CHARMM's box, and chemfiles refuses some files that
MDAnalysis has written. Each record stands between two copies of its length in bytes.
"""

import os
from typing import IO, Any

import numpy as np

from ...core.inputs import Floats
from ..boxes import vectors_of_cell
from ..residues import Integers
from ..structure import Structure
from .binary import read_positions, read_records
from .frames import FrameError, FrameReader
from .opening import PlainFile
from .units import time_in_ps

_HEADER_BYTES = 84
_TITLE_LINE, _MOST_TITLE_LINES = 80, 10_000
# Places among the twenty integers that follow "CORD".
_FIRST_STEP, _INTERVAL, _FIXED_ATOMS, _STEP_SIZE, _HAS_CELL, _HAS_FOURTH_AXIS, _VERSION = 1, 2, 8, 9, 10, 11, 19
_LAST_IMITATED_VERSION = 25  # Other programs claim to be CHARMM 24 or so. Its own later versions store a matrix.
_FIRST_MATRIX_VERSION = 22  # Earlier ones, which cpptraj claims to be for a tilted box, store lengths and then angles.
_CPPTRAJ_VERSION = 35  # It claims this one both for a matrix and for cosines.
_USUAL_COSINES = (0, 0.3333, 0.5)
# LAMMPS writes the step in a unit that it does not name, and VMD, MDTraj and cpptraj write a placeholder.
_WITHOUT_TIMES = (b"LAMMPS", b"Created by DCD plugin", b"Cpptraj", b"HOOMD")


class DcdFrames(FrameReader):
    """The frames of a file, in Å unless LAMMPS or HOOMD-blue wrote it."""

    def __init__(self, path: str, structure: Structure) -> None:
        self._file = PlainFile(path)
        with open(self._file.path, "rb") as file:
            self._read_header(file)
            self._start = file.tell()
        if structure.units or b"LAMMPS" in self._title or b"HOOMD" in self._title:
            self.use_style("lj" if b"HOOMD" in self._title else structure.units)
        self._first = self._layout(self.num_atoms)
        self._later = self._layout(self.num_atoms if self._free is None else len(self._free))
        size = os.path.getsize(self._file.path) - self._start
        # The header's count is stale if the writer was stopped.
        later, rest = divmod(size - self._first.itemsize, self._later.itemsize)
        self.count, self.is_cut = (later + 1, rest > 0) if later >= 0 else (0, size > 0)
        self.clock = self._first_step + self._interval * np.arange(self.count, dtype=np.float64)
        self.has_steps = b"LAMMPS" in self._title or b"HOOMD" in self._title
        self.clock *= 1 if self.has_steps else self._step_size

    def _read_header(self, file: IO[bytes]) -> None:
        start = file.read(12)
        markers = [np.dtype(order + size) for order in "<>" for size in ("i4", "i8")]
        fitting = [each for each in markers if start.startswith(np.array(_HEADER_BYTES, each).tobytes() + b"CORD")]
        if not fitting:
            raise ValueError("it does not start as a DCD file of coordinates does")
        self._marker, self._order = fitting[0], fitting[0].str[0]
        file.seek(0)
        header, self._title, atoms = self._read_record(file), self._read_title(file), self._read_record(file)
        numbers = np.frombuffer(header, self._order + "i4", offset=4).tolist()
        self.num_atoms = int(np.frombuffer(atoms, self._order + "i4", 1)[0])
        self._version = numbers[_VERSION]  # 0 for X-PLOR, which has no cell and a step in double precision.
        self._has_cell = bool(self._version and numbers[_HAS_CELL])
        self._axes = "xyzw" if self._version and numbers[_HAS_FOURTH_AXIS] == 1 else "xyz"
        # After the first frame, only the atoms that are free to move are stored.
        self._free = np.frombuffer(self._read_record(file), self._order + "i4") - 1 if numbers[_FIXED_ATOMS] else None
        step = np.frombuffer(header, self._order + ("f4" if self._version else "f8"), 1, 4 + 4 * _STEP_SIZE)[0]
        has_times = step > 0 and numbers[_INTERVAL] > 0 and not any(name in self._title for name in _WITHOUT_TIMES)
        self._step_size = float(step) * time_in_ps("AKMA") if has_times else np.nan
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

    def read(self, frames: Integers, atoms: Integers, out: Floats, whole: bool) -> tuple[Floats, Floats]:
        first = int(frames[0] == 0) if self._free is not None else len(frames)
        cells = self._read_records(frames[:first], self._first, atoms, out[:first])
        if self._free is not None and first < len(frames):
            self._read_records(frames[:1] * 0, self._first, atoms, out[first:][:1])
            out[first + 1 :] = out[first]
            places = np.full(self.num_atoms, -1)
            places[self._free] = range(len(self._free))
            is_free = places[atoms] >= 0
            moving = np.empty((len(frames) - first, is_free.sum(), 3))
            cells = np.vstack([cells, self._read_records(frames[first:], self._later, places[atoms][is_free], moving)])
            out[first:, is_free] = moving
        return self._boxes(cells) / self.per_nm, self.clock[frames] * (np.nan if self.has_steps else 1)

    def _read_records(self, frames: Integers, layout: Any, atoms: Integers, out: Floats) -> Floats:
        """Fills `out`, and returns the cells."""
        path, (x, at_x), at_y = self._file.path, layout.fields["x"], layout.fields["y"][1]
        starts = self._start + np.where(frames, self._first.itemsize + (frames - 1) * self._later.itemsize, 0)
        heads = read_records(path, starts, layout.descr[: layout.names.index("x")])
        ends = read_records(path, starts + layout.fields["after z"][1], self._marker)
        for frame in frames[(heads["before x"] != x.itemsize) | (ends != x.itemsize)][:1].tolist():
            raise FrameError(frame, f"frame {frame} is damaged")
        read_positions(path, starts + at_x, x.base, at_y - at_x, self.per_nm, atoms, out)
        return heads["cell"].astype(np.float64) if self._has_cell else np.zeros((len(frames), 6))

    def _boxes(self, cells: Floats) -> Floats:
        """The six numbers are a symmetric matrix's lower triangle, or lengths with angles or their cosines."""
        lengths, others = cells[:, [0, 2, 5]], cells[:, [4, 3, 1]]
        are_cosines = np.abs(others).max(1) <= 1
        angles = np.where(are_cosines[:, None], 90 - np.degrees(np.arcsin(others.clip(-1, 1))), others)
        if self._version > _LAST_IMITATED_VERSION:
            is_matrix = (others != 90).any(1) & (np.abs(others).max(1) < lengths.max(1))
        else:
            is_matrix = ((angles <= 0) | (angles >= 180)).any(1) & ~are_cosines
        if self._version == _CPPTRAJ_VERSION:
            are_usual = np.isin(np.abs(others).round(4), _USUAL_COSINES).all(1)
            is_matrix &= ~are_cosines | ~(are_usual | (b"Cpptraj" in self._title))
        # Single precision, like the positions, makes a right angle exact whatever the writer's cosine of it.
        by_angles = np.hstack([lengths, angles]).astype(np.float32)
        if 0 < self._version < _FIRST_MATRIX_VERSION:
            is_plain = (cells > 1).all(1)
            by_angles[is_plain], is_matrix = cells[is_plain], is_matrix & ~is_plain
        is_matrix &= (lengths > 0).all(1)
        return np.where(
            is_matrix[:, None, None], cells[:, [[0, 1, 3], [1, 2, 4], [3, 4, 5]]], vectors_of_cell(by_angles)
        )
