"""Reading the frames of a result file on demand."""

import functools
import operator
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Self

import h5py
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.inputs import PathLike
from .description import Description, FileFormatError
from .identities import RESIDUE_COLUMNS
from .output import require_output
from .pictures import PICTURES, draw_series, drawing, time_axis
from .publish import publishing
from .reduce import BLOCK
from .snapshot import open_snapshot
from .table import Table, write_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class FrameFile:
    """The frames that a result file held when `load` opened it. `len()` is their number.

    Every field, constant and attribute of the file is an attribute of this object. A field is an `h5py.Dataset`, which
    reads only what is indexed. `file[i]` is frame i, as a dict of arrays unless the kind has a form of its own.
    """

    #: The subclass for each kind of file, as far as its analysis has been imported.
    _kinds: ClassVar[dict[str, type["FrameFile"]]] = {}
    _step_heading = "step"

    def __init_subclass__(cls, kind: str = "") -> None:
        cls._kinds[kind] = cls

    def __init__(self, path: PathLike, file: h5py.File, description: Description) -> None:
        self.path = os.fspath(path)
        self.description = description
        self.kind = description.kind
        self._file = file
        self._datasets = {name: file[name] for name in description.datasets()}
        self._frames = len(self._datasets["steps"])

    @functools.cached_property
    def steps(self) -> NDArray[np.int64]:
        """The step of each frame."""
        return np.asarray(self._dataset("steps")[:])

    @functools.cached_property
    def times(self) -> NDArray[np.float64]:
        """The time of each frame, in ps."""
        return np.asarray(self._dataset("times")[:])

    @property
    def atoms(self) -> dict[str, NDArray[Any]]:
        """The atoms' index, name, element, residueIndex, residueName, residueId and chainId."""
        return self.description.table("atoms")

    @property
    def residues(self) -> dict[str, NDArray[Any]]:
        """The residues' index, name, id and chainId, if the file has values for residues; otherwise empty."""
        return self.description.table("residues")

    @property
    def units(self) -> dict[str, str]:
        """The unit of each field, as text."""
        return {name: field.unit for name, field in self.description.datasets().items()}

    def frame(self, index: int) -> dict[str, NDArray[Any]]:
        """Read every field of one frame. A negative index counts from the end.

        Raises
        ------
        IndexError
            If there is no such frame.
        """
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no frame {index} in {self.path}, which has {len(self)}")
        rows = slice(*self._dataset("ranges")[index]) if "ranges" in self._datasets else None
        fields = self.description.fields
        return {name: self._dataset(name)[rows if field.ragged else index] for name, field in fields.items()}

    def summary(self) -> Table:
        """Return the table that sums up the frames, as the command of this kind of file gives it.

        Raises
        ------
        ValueError
            If the file has no frames, or its kind has no summary.
        """
        self._require_frames()
        return self._summarize()

    def series(self, frames: slice = slice(None)) -> Table:
        """Return the table of the command's ``--series``, which has a row for each frame.

        Parameters
        ----------
        frames
            Which of the file's frames to list, by default all.

        Raises
        ------
        ValueError
            If its kind has no value for each frame.
        """
        values, steps, times = self._list_values(frames), self.steps[frames], self.times[frames]
        repeats = len(next(iter(values.values()))) // max(1, len(steps))
        columns = {self._step_heading: steps.repeat(repeats), "timePs": times.repeat(repeats)}
        return Table(columns | values, formats={"timePs": ".3f"})

    def plot(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Draw the picture that the command of this kind of file draws.

        Parameters
        ----------
        path
            A name ending in .png, .pdf, .svg or .jpg.
        overwrite
            Whether to replace an existing file, which otherwise raises FileExistsError.

        Raises
        ------
        ValueError
            If the file has no frames, or its kind has no picture.
        """
        self._require_frames()
        require_output(path, PICTURES, overwrite=overwrite)
        with publishing(path, overwrite) as temporary, drawing(temporary) as figure:
            self._draw(figure)

    def close(self) -> None:
        """Release the file."""
        self._file.close()

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_"):
            if name in self._datasets:
                return self._dataset(name)
            for entries in (self.description.constants, self.description.attributes):
                if name in entries:
                    return entries[name]
        raise AttributeError(f"the file has no field, constant or attribute '{name}'")

    def __len__(self) -> int:
        return self._frames

    def __getitem__(self, index: int) -> Any:
        return self.frame(index)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{self.kind} file {self.path!r}: {len(self)} frames of {', '.join(self.description.fields)}>"

    def _summarize(self) -> Table:
        raise ValueError(f"a {self.kind} file has no summary")

    def _draw(self, figure: "Figure") -> None:
        raise ValueError(f"a {self.kind} file has no picture")

    def _list_values(self, frames: slice) -> dict[str, NDArray[Any]]:
        """Return the columns of the series after the step and the time. They have equally many rows for each frame."""
        raise ValueError(f"a {self.kind} file has no series")

    def _write_series(self, path: str) -> None:
        size = max(1, BLOCK // 8 // self.series(slice(1)).numRows)
        for start in range(0, len(self), size):
            write_table(self.series(slice(start, start + size)), path, continued=start > 0)

    def _draw_series(self, axes: "Axes", values: ArrayLike, label: str | None = None) -> Any:
        return draw_series(axes, time_axis(self.times, self.steps), values, label)

    def _count_rows(self, frames: slice = slice(None)) -> NDArray[np.int64]:
        """Return the number of ragged rows in each frame."""
        return np.asarray(np.diff(self.ranges[frames])[:, 0])

    def _residue_columns(self) -> dict[str, NDArray[Any]]:
        """Return the columns that name each residue in a summary: of the table of residues, or else of the atoms'."""
        if self.residues:
            return {heading: self.residues[name] for name, heading in RESIDUE_COLUMNS.items()}
        _, first = np.unique(self.atoms["residueIndex"], return_index=True)
        return {heading: self.atoms[heading][first] for heading in RESIDUE_COLUMNS.values()}

    def _require_frames(self) -> None:
        if not len(self):
            raise ValueError(f"{self.path} has no frames yet")

    def _dataset(self, name: str) -> h5py.Dataset:
        if not self._file:
            raise ValueError(f"{self.path} has been closed")
        return self._datasets[name]


def open_file(path: PathLike, verify: bool = True) -> FrameFile:
    """Open a file of frames, in the class for its kind."""
    file, description = open_snapshot(path, verify)
    if not description.fields:
        file.close()
        raise FileFormatError(f"{path} holds {description.kind} rather than frames; open it with FrameIndex.load")
    return FrameFile._kinds.get(description.kind, FrameFile)(path, file, description)
