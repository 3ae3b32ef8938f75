"""Tables for people to read, on a terminal or as CSV."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._binary import swig
from ..core.inputs import PathLike
from .output import require_output
from .publish import publishing

_FORMULA = re.compile(r"(?!-\d+\Z)(\s*[=+\-@]|[\t\r])")  # A negative residue number is harmless.
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_TYPES: dict[str, Any] = {"i": np.int64, "g": np.float32, "S": None}
_ROWS_AT_ONCE = 1 << 16


class Table(dict[str, NDArray[Any]]):
    """A dict of columns of one length, which prints as a table. ``pandas.DataFrame(table)`` takes it as it is.

    Parameters
    ----------
    columns
        The values under each heading. A heading ends in its unit, as in "areaNm2".
    note
        A sentence or two, such as a mean over the rows, that is printed below the table but not saved.
    formats
        How to print some columns, as in ``{"timePs": ".3f"}``. Other floats are printed with four digits, and
        a column with None is not printed.

    Raises
    ------
    ValueError
        If the columns are not lists of one length.
    """

    def __init__(
        self, columns: Mapping[str, ArrayLike], note: str = "", formats: Mapping[str, str | None] | None = None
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
            if form is None:
                continue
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
        require_output(path, (".csv",), overwrite=overwrite)
        with publishing(path, overwrite) as temporary:
            write_table(self, temporary)

    def __str__(self) -> str:
        return self.text()


def write_table(table: Table, path: str, *, continued: bool = False) -> None:
    """Write a table as CSV, straight to `path`. A `continued` one adds its rows to those already there."""
    with open(path, "ab" if continued else "wb") as file:
        if not continued:
            file.write((",".join(map(csv_cell, table)) + "\n").encode())
        for start in range(0, table.numRows, _ROWS_AT_ONCE):
            file.write(
                format_rows(*(_as_cells(column[start : start + _ROWS_AT_ONCE]) for column in table.values())).data
            )


def _as_cells(column: NDArray[Any]) -> tuple[str, NDArray[Any]]:
    if column.dtype.kind in "fi":
        return column.dtype.kind, column
    cells = {item: csv_cell(str(item)).encode() for item in set(column.tolist())}
    return "S", np.array([cells[item] for item in column.tolist()])


def format_rows(*columns: tuple[str, NDArray[Any]], separator: str = ",") -> NDArray[np.uint8]:
    """Return the text of some columns, each with its kind, as bindings/TextRows.h lists those."""
    ends = [separator] * (len(columns) - 1) + ["\n"]
    described = [
        {"kind": kind, "cells": np.ascontiguousarray(cells, _TYPES.get(kind, np.float64)), "end": end}
        for (kind, cells), end in zip(columns, ends, strict=True)
    ]
    return np.asarray(swig.formatRows(described)["text"])


def csv_cell(text: str) -> str:
    """Return text as one CSV cell that a spreadsheet will not evaluate."""
    text = "'" + text if _FORMULA.match(text) else text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
