"""One file of a trajectory: its whole frames, and whether its cell is a simulation's box."""

import collections
import itertools
import os
import re
import warnings
from collections.abc import Iterator
from typing import Any

from MDAnalysis.lib.util import openany

from .._inputs import Floats, InputError
from .gather import box_of_cell
from .structure import MMCIF_FORMATS, file_format, open_coordinates, reading

_CRYSTAL = re.compile(
    r"^CRYST1.{49}(?!P ?1 *\d* *$)[A-Z]|^EXPDTA.*(DIFFRACTION|CRYSTAL)|^_exptl\.method .*(DIFFRACTION|CRYSTAL)"
    r"|^_symmetry\.space_group_name_H-M +['\"](?!P 1['\"])",
    re.MULTILINE,
)
_CELL = re.compile(r"^CRYST1" + r"( *\d+\.\d{3})" * 3 + r"( *\d+\.\d{2})" * 3, re.MULTILINE)
_END_OF_NUMBERS = 66  # The last column of the B-factor.


class Header:
    """What the start of a PDB or mmCIF file says about its cell. Any other file, or none, says nothing."""

    def __init__(self, path: object) -> None:
        self._name = path if isinstance(path, str) else "the trajectory"
        text = ""
        if isinstance(path, str) and os.path.isfile(path) and file_format(path) in ("PDB", "ENT", *MMCIF_FORMATS):
            with reading(path), openany(path) as lines:
                text = "".join(itertools.takewhile(lambda line: not line.startswith(("ATOM", "HETATM")), lines))
        self._is_crystal = _CRYSTAL.search(text) is not None
        # MDAnalysis misses a cell that is given once for all the models.
        cell = _CELL.search(text)
        self._box = box_of_cell([float(number) for number in cell.groups()]) if cell else None

    def choose_box(self, stored: Floats | None) -> Floats | None:
        """The box of a frame. A crystal's cell is none, since the file lacks the cell's other molecules."""
        return None if self._is_crystal else self._box if stored is None else stored

    def explain_no_box(self, frame: int) -> str:
        """Why `choose_box` gave none."""
        if self._is_crystal:
            return f"the cell of {self._name} is a crystal's, not a simulation's box"
        return f"frame {frame} of {self._name} has no box, or only a placeholder"


class Segment:
    """The frames of one file, which `reader` may have open already. Reading after `close` opens it again."""

    def __init__(self, path: str, structure: str, num_atoms: int, reader: Any = None) -> None:
        self.path = path
        self._absolute_path = os.path.abspath(path)
        self._num_atoms = num_atoms
        self._format = file_format(path)
        self._reader: Any = open_coordinates(path, num_atoms) if reader is None else reader
        if self._reader.n_atoms != num_atoms:
            raise InputError(
                f"{structure} has {num_atoms} atoms but {path} has {self._reader.n_atoms}; "
                "give the structure of exactly the atoms that were saved"
            )
        self.header = Header(path)
        with reading(path):
            #: The number of whole frames.
            self.count, is_cut = self._count_frames()
        if not self.count:
            raise InputError(f"cannot read {path}: it is cut short within its first frame")
        if is_cut:
            warnings.warn(f"the last frame of {path} is cut short; using the {self.count} before it", stacklevel=2)

    def read(self, frames: range) -> Iterator[tuple[Any, Floats | None, float]]:
        """The positions in angstroms, the box in nm and the time in ps of each frame. Use them before the next."""
        if self._reader is None:
            self._reader = open_coordinates(self._absolute_path, self._num_atoms)
        cell, box = b"", self.header.choose_box(None)
        for frame in frames:
            with reading(f"frame {frame} of {self.path}"):
                step = self._reader[frame]
                time = step.time
            dimensions = step.dimensions
            if cell != (cell := b"" if dimensions is None else dimensions.tobytes()):
                box = self.header.choose_box(box_of_cell(dimensions))
            yield step.positions, box, time

    def close(self) -> None:
        """Releases the file until it is next read."""
        if self._reader is not None:
            self._reader.close()
            self._reader = None

    def _count_frames(self) -> tuple[int, bool]:
        """The number of whole frames, and whether a part of another follows them."""
        reader, size = self._reader, os.path.getsize(self.path)
        count = len(reader)
        try:
            reader[count - 1]
        except (OSError, EOFError, ValueError, IndexError, StopIteration):
            return count - 1, True
        # These readers pass over what follows their last frame in silence.
        if self._format == "DCD":
            file = reader._file
            return count, (size - file._header_size - file._firstframesize) % file._framesize != 0
        if self._format in ("XTC", "TRR"):
            return count, reader._xdr._bytes_tell() < size
        if self._format in ("XYZ", "GRO"):
            with openany(self.path) as lines:
                used = count * (self._num_atoms + (2 if self._format == "XYZ" else 3))
                more = any(line.strip() for line in itertools.islice(lines, used, None))
            if more and self._format == "GRO":
                raise ValueError("it has several frames, but only one can be read from a GRO file; convert it to XTC")
            return count, more
        if self._format in ("PDB", "ENT") and _ends_within_atom(self.path):
            return count - 1, True
        return count, False


def _ends_within_atom(path: str) -> bool:
    """Whether a PDB file stops among the numbers of an atom's record."""
    with openany(path) as lines:
        before, last = collections.deque(itertools.chain([""], lines), 2)
    is_atom = last.startswith(("ATOM", "HETATM")) and not last.endswith("\n")
    return is_atom and len(last) < min(len(before.rstrip()), _END_OF_NUMBERS)
