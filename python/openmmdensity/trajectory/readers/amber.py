"""Amber's coordinates. Programs give them any of many extensions, so a file's start tells the three kinds apart.

Text trajectories are read here because MDAnalysis invents right angles for their boxes, and drops a cut frame silently.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...core.inputs import Floats
from ..boxes import NO_BOX, vectors_of_cell
from ..residues import Integers
from ..structure import Structure
from .binary import read_positions, read_records
from .frames import Frame, FrameError, FrameReader, OneFrame, TextFrames, fixed_numbers
from .opening import PlainFile, first_bytes, open_text
from .units import count_per_nm, time_in_ps

_WIDTH, _PER_LINE = 8, 10  # Of the numbers in a text trajectory.
_RESTART_WIDTH = 12
_REPLICA_LINES = ("REMD", "HREMD", "RXSGLD")  # One may stand before each frame.
_UNWRITTEN = 1e30  # NetCDF fills values that were never written with 9.97e36.


def open_frames(path: str, structure: Structure) -> FrameReader:
    """The frames of a NetCDF file, a restart file or a text trajectory."""
    start = first_bytes(path)
    for magic, version in ((b"\x89HDF", "NetCDF-4"), (b"CDF\x05", "CDF-5")):
        if start.startswith(magic):
            raise ValueError(f"it is a {version} file, which SciPy does not read; convert it with 'nccopy -k 2'")
    if start.startswith(b"CDF"):
        return NetcdfFrames(path)
    with open_text(path) as file:
        _, second = file.readline(), file.readline().split()
    if second and second[0].isdigit():
        return _read_restart(path, float(second[1]) if len(second) > 1 else math.nan)
    return MdcrdFrames(path, structure)


class _Variable(NamedTuple):
    """Where the values of a NetCDF variable lie, and what they mean."""

    offset: int
    frame_bytes: int
    kind: np.dtype[Any]
    shape: tuple[int, ...]
    scale: float
    unit: str


def _describe(variable: Any, is_restart: bool) -> _Variable:
    values = mapped = variable.data[None] if is_restart else variable.data
    while isinstance(mapped.base, np.ndarray):
        mapped = mapped.base
    scale, unit = float(getattr(variable, "scale_factor", 1)), getattr(variable, "units", b"").decode()
    return _Variable(
        values.ctypes.data - mapped.ctypes.data, values.strides[0], values.dtype, values.shape, scale, unit
    )


class NetcdfFrames(FrameReader):
    """A NetCDF trajectory or restart file, whose header SciPy parses."""

    def __init__(self, path: str) -> None:
        from scipy.io import netcdf_file

        self._plain = PlainFile(path)
        try:
            with netcdf_file(self._plain.path, mmap=True) as file:
                shape: Any = file.variables["coordinates"].shape if "coordinates" in file.variables else ()
                self._variables = {name: _describe(file.variables[name], len(shape) == 2) for name in file.variables}
        except (ValueError, IndexError) as error:
            raise ValueError(f"it is cut short or damaged ({error})") from error
        if len(shape) not in (2, 3) or shape[-1] != 3 or self._variables["coordinates"].kind.kind != "f":
            raise ValueError("it has no coordinates as Amber's convention for NetCDF defines them")
        self.count, self.num_atoms, _ = self._variables["coordinates"].shape
        self.per_nm, self._cell_unit = self._count_per_nm("coordinates"), 1.0
        if "cell_lengths" in self._variables and not math.isnan(self.per_nm):
            self._cell_unit = self.per_nm / self._count_per_nm("cell_lengths")
        self.clock = np.full(self.count, np.nan)
        if "time" in self._variables:
            unit = time_in_ps(self._variables["time"].unit or "ps")
            self.clock = self._read_values("time", np.arange(self.count)).ravel() * unit

    def _count_per_nm(self, name: str) -> float:
        return count_per_nm(self._variables[name].unit or "angstrom")

    def _read_values(self, name: str, frames: Integers) -> Floats:
        each = self._variables[name]
        stored = read_records(self._plain.path, each.offset + each.frame_bytes * frames, (each.kind, each.shape[1:]))
        return np.where(np.abs(stored) < _UNWRITTEN, stored.astype(np.float64) * each.scale, np.nan)

    def read(self, frames: Integers, atoms: Integers, out: Floats, whole: bool) -> tuple[Floats, Floats]:
        for name in {"id", "type"} & self._variables.keys():  # LAMMPS writes these, and by default does not sort.
            values = self._read_values(name, frames)
            is_wrong = np.diff(values) <= 0 if name == "id" else values != self._read_values(name, frames[:1] * 0)
            for frame in frames[is_wrong.any(1)][:1].tolist():
                raise FrameError(
                    frame, f"the atoms of frame {frame} have changed order or type; use dump_modify sort id"
                )
        each = self._variables["coordinates"]
        offsets = each.offset + each.frame_bytes * frames
        read_positions(self._plain.path, offsets, each.kind, each.kind.itemsize, self.per_nm / each.scale, atoms, out)
        boxes = np.tile(NO_BOX, (len(frames), 1, 1))
        if self._variables.keys() >= {"cell_lengths", "cell_angles"}:
            lengths, angles = self._read_values("cell_lengths", frames), self._read_values("cell_angles", frames)
            boxes = vectors_of_cell(np.hstack([lengths * self._cell_unit, angles])) / self.per_nm
        return boxes, self.clock[frames]


def _read_restart(path: str, time: float) -> OneFrame:
    """A restart file in text, through OpenMM."""
    from openmm import app, unit

    plain = PlainFile(path, is_text=True)
    with open_text(plain.path) as text:
        if any(len(line.rstrip()) % _RESTART_WIDTH for line in itertools.islice(text, 2, None)):
            raise ValueError(f"it is cut short, or its numbers are not in columns of {_RESTART_WIDTH} characters")
    file = app.AmberInpcrdFile(plain.path)
    box = np.array([each.value_in_unit(unit.angstrom) for each in file.boxVectors]) if file.boxVectors else NO_BOX
    return OneFrame(Frame(file.getPositions(asNumpy=True).value_in_unit(unit.angstrom), box, time))


def _without_replica_lines(lines: Iterator[str]) -> Iterator[str]:
    return (line for line in lines if not line.startswith(_REPLICA_LINES))


class MdcrdFrames(TextFrames):
    """A trajectory in text. It records neither its number of atoms nor, as a rule, the angles of its box."""

    def __init__(self, path: str, structure: Structure) -> None:
        self.num_atoms, self._angles = len(structure), structure.angles
        self._rows, last = divmod(3 * self.num_atoms - 1, _PER_LINE)
        self._widths = [_WIDTH * _PER_LINE] * self._rows + [_WIDTH * (last + 1)]
        with open_text(path) as file:
            file.readline()
            following = next(itertools.islice(_without_replica_lines(file), len(self._widths), None), "")
        box_width = len(following.rstrip())
        if box_width in (3 * _WIDTH, 6 * _WIDTH) and box_width != self._widths[0]:
            self._widths.append(box_width)
            if box_width == 3 * _WIDTH and self._angles is None:
                self.no_box = "it has only the lengths, and the structure does not have the three angles"
        super().__init__(path)

    def skip_header(self, lines: Iterator[str]) -> None:
        next(lines, None)

    def take(self, lines: Iterator[str]) -> list[str]:
        taken = list(itertools.islice(_without_replica_lines(lines), len(self._widths)))
        widths = [len(line.rstrip()) for line in taken]
        while widths and not widths[-1]:
            widths.pop()
        if not widths or widths == self._widths:
            return taken if widths else []
        if widths[:-1] == self._widths[: len(widths) - 1] and not next(lines, "").strip():
            raise EOFError
        raise ValueError(
            f"its lines are not frames of {self.num_atoms} atoms in Amber's format; "
            "give the structure of exactly the atoms that were saved"
        )

    def parse(self, lines: list[str]) -> Frame:
        full = fixed_numbers(lines[: self._rows], 0, _WIDTH, _PER_LINE).ravel()
        last, *cell = (
            fixed_numbers([line], 0, _WIDTH, len(line.rstrip()) // _WIDTH)[0] for line in lines[self._rows :]
        )
        box: Floats = NO_BOX
        if cell and len(cell[0]) == 6:
            box = vectors_of_cell(cell[0])
        elif cell and self._angles is not None:
            box = vectors_of_cell([*cell[0], *self._angles])
        return Frame(np.concatenate([full, last]).reshape(-1, 3), box)
