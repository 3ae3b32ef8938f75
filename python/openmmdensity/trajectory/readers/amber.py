"""Amber's files. Programs give its coordinates any of many extensions, so a file's start tells the three kinds apart.

Text trajectories are read here because MDAnalysis invents right angles for their boxes, and drops a cut frame silently.
"""

import itertools
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.inputs import Floats
from ..boxes import NO_BOX, box_of_cell
from ..structure import Structure
from . import mdanalysis
from .frames import Block, Frame, FrameReader, TextFrames, fixed_numbers, stack
from .opening import PlainFile, first_bytes, open_text

_BOX_ANGLE = re.compile(r"%FLAG BOX_DIMENSIONS\s*\n(?:%.*\n)+\s*(\S+)")
_POINTERS = re.compile(r"%FLAG POINTERS\s*\n(?:%.*\n)+([^%]*)")
_KIND_OF_BOX = 27  # The place of IFBOX: 1 is rectangular, 2 a truncated octahedron, and 3 any other.
_OCTAHEDRON = math.degrees(math.acos(-1 / 3))
_WIDTH, _PER_LINE = 8, 10  # Of the numbers in a text trajectory.
_UNWRITTEN = 1e30  # NetCDF fills values that were never written with 9.97e36.


def read_structure(path: str) -> Structure:
    """The atoms of a prmtop file, and the angles of its box."""
    with open_text(path) as file:
        text = file.read()
    if re.search(r"^\s*(#include|\[ *(defaults|moleculetype|system) *\])", text, re.MULTILINE):
        raise ValueError("it is a GROMACS topology, not Amber's; give the run's .tpr or .gro file")
    structure = mdanalysis.read_structure(path, "TOP")
    # Only one angle is stored, which describes a rectangular box or a truncated octahedron, but no other.
    stored, counts = _BOX_ANGLE.search(text), _POINTERS.search(text)
    if stored and counts and counts[1].split()[_KIND_OF_BOX] in ("1", "2"):
        for angle in (90, _OCTAHEDRON):
            if abs(float(stored[1]) - angle) < 0.01:
                structure.angles = np.full(3, angle, np.float64)
    return structure


def open_frames(path: str, structure: Structure) -> FrameReader:
    """The frames of a NetCDF file, a restart file or a text trajectory."""
    start = first_bytes(path)
    if start.startswith(b"\x89HDF"):
        raise ValueError("it is a NetCDF-4 file; convert it with 'nccopy -k 64-bit-offset'")
    if start.startswith(b"CDF"):
        return NetcdfFrames(path)
    with open_text(path) as file:
        _, second = file.readline(), file.readline().split()
    if second and second[0].isdigit():
        return RestartFrames(path, float(second[1]) if len(second) > 1 else math.nan)
    return MdcrdFrames(path, structure)


class NetcdfFrames(FrameReader):
    """A NetCDF trajectory or restart file, through SciPy."""

    def __init__(self, path: str) -> None:
        self._plain = PlainFile(path)
        with self._open() as file:
            shape, units = _describe(file.variables.get("coordinates"))
        if len(shape) not in (2, 3) or shape[-1] != 3:
            raise ValueError("it has no coordinates as Amber's convention for NetCDF defines them")
        if units.lower() not in ("angstrom", "angstroms"):
            raise ValueError(f"its coordinates are in '{units}', but Amber's convention is angstrom")
        self._is_restart = len(shape) == 2
        self.count, self.num_atoms = 1 if self._is_restart else shape[0], shape[-2]

    def _open(self) -> Any:
        from scipy.io import netcdf_file

        try:
            return netcdf_file(self._plain.path, mmap=True)
        except ValueError as error:
            raise ValueError(f"it is cut short or damaged ({error})") from error

    def read(self, frames: range) -> Block:
        rows = None if self._is_restart else slice(frames.start, frames.stop, frames.step)
        with self._open() as file:  # Mapped anew each time, so that the pages read do not stay in memory.
            values = {name: _copy(file.variables.get(name), rows) for name in ("time", "cell_lengths", "cell_angles")}
            positions = _copy(file.variables["coordinates"], rows)
        assert positions is not None
        boxes = np.broadcast_to(NO_BOX, (len(frames), 3, 3))
        if values["cell_lengths"] is not None and values["cell_angles"] is not None:
            boxes = box_of_cell(np.hstack([values["cell_lengths"], values["cell_angles"]]))
        times = np.full(len(frames), np.nan) if values["time"] is None else values["time"].astype(np.float64).ravel()
        return Block(positions, boxes, times)


def _describe(variable: Any) -> tuple[tuple[int, ...], str]:
    return ((), "") if variable is None else (variable.shape, getattr(variable, "units", b"angstrom").decode())


def _copy(variable: Any, rows: slice | None) -> NDArray[Any] | None:
    if variable is None:
        return None
    values: NDArray[Any] = variable.data[rows] * float(getattr(variable, "scale_factor", 1))
    return np.where(np.abs(values) < _UNWRITTEN, values, np.nan)


class RestartFrames(FrameReader):
    """A restart file in text, through OpenMM."""

    count = 1
    per_nm = 1.0

    def __init__(self, path: str, time: float) -> None:
        from openmm import app, unit

        plain = PlainFile(path, is_text=True)
        file = app.AmberInpcrdFile(plain.path)
        positions = file.getPositions(asNumpy=True).value_in_unit(unit.nanometer)
        box = np.array([each.value_in_unit(unit.nanometer) for each in file.boxVectors]) if file.boxVectors else NO_BOX
        self._block = stack([(positions, box, time)])
        self.num_atoms = len(positions)

    def read(self, frames: range) -> Block:
        return self._block


class MdcrdFrames(TextFrames):
    """A trajectory in text. It records neither its number of atoms nor, as a rule, the angles of its box."""

    def __init__(self, path: str, structure: Structure) -> None:
        self.num_atoms, self._angles = len(structure), structure.angles
        self._rows, last = divmod(3 * self.num_atoms - 1, _PER_LINE)
        self._widths = [_WIDTH * _PER_LINE] * self._rows + [_WIDTH * (last + 1)]
        with open_text(path) as file:
            following = next(itertools.islice(file, len(self._widths) + 1, None), "")
        box_width = len(following.rstrip())
        if box_width in (3 * _WIDTH, 6 * _WIDTH) and box_width != self._widths[0]:
            self._widths.append(box_width)
            if box_width == 3 * _WIDTH and self._angles is None:
                self.no_box = "it has only the lengths, and the structure does not have the three angles"
        super().__init__(path)

    def skip_header(self, lines: Iterator[str]) -> None:
        next(lines, None)

    def take(self, lines: Iterator[str]) -> list[str]:
        taken = list(itertools.islice(lines, len(self._widths)))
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
            box = box_of_cell(cell[0])
        elif cell and self._angles is not None:
            box = box_of_cell([*cell[0], *self._angles])
        return np.concatenate([full, last]).reshape(-1, 3), box, math.nan
