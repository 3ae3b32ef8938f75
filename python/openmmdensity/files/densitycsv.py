"""Densities as a CSV table, with one row for each frame and particle."""

import csv
import io
import itertools
import json
import math
import os
import re
import shutil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.inputs import PathLike
from .density import has_gaps, holds_product, source_counts
from .description import FORMAT, FORMAT_VERSION, Description, FileFormatError, require_same, require_version
from .output import write_at
from .table import csv_cell, format_rows
from .writer import Rows, Writer

_STEP_AND_TIME = re.compile(rb"-?\d+,[^,\n]*,")
_CUT_STEP_AND_TIME = re.compile(rb"-?\d*(,[^,\n]*)?")


class DensityCsvWriter(Writer):
    """Writes the frames of a `describeDensity` description as CSV. It is used like a FrameWriter.

    A kill can leave the last frame incomplete; `append` removes such a frame.
    """

    def __init__(
        self, path: PathLike, description: Description, *, overwrite: bool = False, append: bool = False
    ) -> None:
        attributes = description.attributes
        group = "residue" if attributes["perResidue"] else "atom"
        table = {
            group + name.title() if name in ("index", "name", "id") else name: column.tolist()
            for name, column in description.table(f"{group}s").items()
        }
        identities = [",".join(csv_cell(str(item)) for item in row) for row in zip(*table.values(), strict=True)]
        self._identities = np.array([identity.encode() for identity in identities])
        if not identities:
            raise ValueError(f"cannot write {path}: no particles are selected, so a frame would have no rows")
        self._lines_per_frame = sum(identity.count("\n") + 1 for identity in identities)
        self._summary = {"format": FORMAT, "formatVersion": FORMAT_VERSION} | description.summary()
        self._summary["unit"] = description.fields["values"].unit
        self._is_product = holds_product(description) and group == "atom"
        self._source_counts = source_counts(description) if self._is_product else 0
        self._length_unit = json.loads(str(attributes["measureParameters"])).get("lengthUnit", 1.0)
        derived = ["geometricMeanDistanceNm", "product"] if self._is_product else []
        self._header = (",".join(["step", "timePs", *table, "value", *derived, "description"]) + "\n").encode()
        super().__init__(path, description, self._header, overwrite, append)

    def _attach(self, file: io.FileIO) -> None:
        self._descriptor = file.fileno()
        with open(self.path, newline="", encoding="utf-8", errors="replace") as text:
            try:
                first = next(csv.DictReader(text), None)
                stored = dict(json.loads(first["description"])) if first else None
            except (csv.Error, KeyError, TypeError, ValueError):
                stored = None
        if stored is not None:
            require_version(self.path, stored.get("formatVersion"))
            require_same(self.path, stored, self._summary, with_chains=True)
        if os.pread(self._descriptor, len(self._header), 0) != self._header:
            raise FileFormatError(f"cannot append to {self.path}: its columns are not {self._header.decode().strip()}")
        self._whole = _, frames, _ = self._scan(math.inf)
        if stored is None and frames:
            raise FileFormatError(f"cannot append to {self.path}: the description in its first row has been edited")

    def _scan(self, last_step: float) -> tuple[int, int, int | None]:
        """Return the end, the number and the last step of the whole frames up to a step, and check their rows."""
        end, frames, step = len(self._header), 0, None
        identities = [identity + b"," for identity in self._identities.tolist()]
        with open(self.path, "rb") as file:
            file.seek(end)
            while text := b"".join(itertools.islice(file, self._lines_per_frame)):
                text = text.partition(b"\0")[0]  # What a power cut lost reads as zeros.
                if not _is_start_of_frame(text, identities):
                    raise FileFormatError(f"cannot append to {self.path}: frame {frames} has been edited")
                if text.count(b"\n") < self._lines_per_frame or (found := int(text[: text.index(b",")])) > last_step:
                    break
                end, frames, step = end + len(text), frames + 1, found
        return end, frames, step

    def _write(self, rows: Rows) -> None:
        values = self._convert("values", rows.arrays["values"], (len(rows.steps), len(self._identities)))
        end, frames, _ = self._whole
        kept = ~np.isnan(values) if has_gaps(self.description) else np.ones(values.shape, bool)
        counts = np.broadcast_to(rows.arrays.get("sourceCounts", self._source_counts), values.shape)[kept]
        starts = format_rows(("i", rows.steps), ("f", rows.times)).tobytes().splitlines()
        row, column = np.nonzero(kept)
        cells = [("S", np.array(starts)[row]), ("S", self._identities[column]), ("f", values[kept])]
        if self._is_product:
            means = self._length_unit * np.exp(values[kept] / np.where(counts > 0, counts, np.nan))
            cells += [("o", means), ("p", values[kept])]
        notes = np.zeros(len(row), "S1")
        if len(row) and end == len(self._header):
            first = [(kind, array[:1]) for kind, array in cells]
            end += self._write_text(end, *first, ("S", np.array([csv_cell(json.dumps(self._summary)).encode()])))
            cells, notes = [(kind, array[1:]) for kind, array in cells], notes[1:]
        end += self._write_text(end, *cells, ("S", notes))
        self._whole = (end, frames + len(rows.steps), int(rows.steps[-1]))

    def _write_text(self, offset: int, *columns: tuple[str, NDArray[Any]]) -> int:
        text = format_rows(*columns)
        write_at(self._descriptor, text.data, offset)
        return len(text)

    def _rollback(self, closing: bool = False) -> None:
        end, self._frames, self.lastStep = self._whole
        os.ftruncate(self._descriptor, end)

    def _shorten(self, step: int, aside: str) -> None:
        kept = self._scan(step)
        with open(self.path, "rb") as file, open(aside, "xb") as copy:
            file.seek(kept[0])
            first = b"".join(itertools.islice(file, self._identities[0].count(b"\n") + 1))
            note = csv_cell(json.dumps(self._summary)).encode() * (kept[1] > 0)
            copy.write(self._header + first.removesuffix(b"\n") + note + b"\n")
            shutil.copyfileobj(file, copy)
        self._whole = kept


def _is_start_of_frame(text: bytes, identities: list[bytes]) -> bool:
    """Tell whether `text` is a frame with these rows, or what a kill could leave of one."""
    start = _STEP_AND_TIME.match(text)
    if start is None:
        return _CUT_STEP_AND_TIME.fullmatch(text) is not None
    at = 0
    for identity in identities:
        expected = start[0] + identity
        if not expected.startswith(text[at : at + len(expected)]):
            return False
        at = text.find(b"\n", at + len(expected)) + 1
        if not at:
            break
    return True
