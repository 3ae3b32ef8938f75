"""Tables for people to read, on a terminal or as CSV."""

import csv
import io
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .output import PathLike
from .publish import publishing, require_output

_FORMULA = re.compile(r"(?!-\d+\Z)(\s*[=+\-@]|[\t\r])")  # A negative residue number is harmless.


class Table(dict[str, NDArray[Any]]):
    """A dict of columns of one length, which prints as a table. ``pandas.DataFrame(table)`` takes it as it is.

    Parameters
    ----------
    columns
        The values under each heading. A heading ends in its unit, as in "areaNm2".
    note
        A sentence or two, such as a mean over the rows, that is printed below the table but not saved.
    formats
        How to print some columns, as in ``{"timePs": ".3f"}``. Other floats are printed with four digits.

    Raises
    ------
    ValueError
        If the columns are not lists of one length.
    """

    def __init__(
        self, columns: Mapping[str, ArrayLike], note: str = "", formats: Mapping[str, str] | None = None
    ) -> None:
        super().__init__({name: np.asarray(values) for name, values in columns.items()})
        shapes = {column.shape for column in self.values()}
        if [len(shape) for shape in shapes] != [1]:
            raise ValueError(f"a table's columns must be lists of one length, not of the shapes {sorted(shapes)}")
        self.note = note
        self._formats = dict(formats or {})

    @property
    def numRows(self) -> int:
        """The length of the columns."""
        return len(next(iter(self.values())))

    def text(self, limit: int | None = None) -> str:
        """Return the headings, the first ``limit`` rows or all of them, and the note, with the columns aligned."""
        columns = []
        for name, column in self.items():
            form = self._formats.get(name, ".4g" if column.dtype.kind == "f" else "")
            cells = [name, *(format(item, form) for item in column[:limit].tolist())]
            width = max(map(len, cells))
            columns.append([cell.ljust(width) if column.dtype.kind == "U" else cell.rjust(width) for cell in cells])
        lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
        if limit is not None and limit < self.numRows:
            lines.append(f"... and {self.numRows - limit} more rows")
        return "\n".join(filter(None, [*lines, self.note]))

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the headings and rows as CSV, with every digit.

        Parameters
        ----------
        path
            A name ending in .csv. The file appears only once it is complete.
        overwrite
            Whether to replace an existing file, which otherwise raises FileExistsError.
        """
        require_output(path, (".csv",), overwrite)
        with publishing(path, overwrite) as temporary:
            write_table(self, temporary)

    def __str__(self) -> str:
        return self.text()


def write_table(table: Table, path: str, *, continued: bool = False) -> None:
    """Write a table as CSV, straight to `path`. A `continued` one adds its rows to those already there."""
    cells = [map(csv_cell if column.dtype.kind == "U" else str, column.tolist()) for column in table.values()]
    with open(path, "a" if continued else "w", encoding="utf-8", newline="") as file:
        if not continued:
            file.write(",".join(map(csv_cell, table)) + "\n")
        file.writelines(",".join(row) + "\n" for row in zip(*cells, strict=True))


def csv_cell(text: str) -> str:
    """Return text as one CSV cell that a spreadsheet will not evaluate."""
    row = io.StringIO()
    csv.writer(row).writerow(["'" + text if _FORMULA.match(text) else text, ""])
    return row.getvalue().removesuffix(",\r\n")
