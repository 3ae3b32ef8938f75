"""Reading the frames of a result file on demand."""

import functools
import operator
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

import h5py
import numpy as np
from numpy.typing import NDArray

from .description import Description
from .identities import RESIDUE_COLUMNS
from .output import PathLike
from .pictures import PICTURES, drawing
from .publish import publishing, require_output
from .table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class FrameFile:
    """The frames that a result file held when `load` opened it. `len()` is their number.

    Every field, constant and attribute of the file is an attribute of this object. A field is an `h5py.Dataset`, which
    reads only what is indexed. `file[i]` is frame i, as a dict of arrays unless the kind has a form of its own.
    """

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
        require_output(path, PICTURES, overwrite)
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
