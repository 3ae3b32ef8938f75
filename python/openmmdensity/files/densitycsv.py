"""Densities as a CSV table, with one row for each frame and particle."""

import csv
import io
import itertools
import json
import math
import os
import re

import numpy as np
from numpy.typing import NDArray

from .density import has_gaps, holds_product, source_counts
from .description import FORMAT, FORMAT_VERSION, Description, FileFormatError, require_same, require_version
from .output import PathLike, write_at, write_failure
from .table import csv_cell
from .writer import Pieces, Writer

_STEP_AND_TIME = re.compile(rb"-?\d+,[^,\n]*,")
_CUT_STEP_AND_TIME = re.compile(rb"-?\d*(,[^,\n]*)?")


class DensityCsvWriter(Writer):
    """Writes the frames of a `describeDensity` description as CSV. It is used like a FrameWriter.

    A kill can leave the last frame incomplete; `append` removes such a frame.
    """

    def __init__(
        self, path: PathLike, description: Description, *, overwrite: bool = False, append: bool = False
    ) -> None:
        if description.kind != "density":
            raise ValueError(f"cannot write {path}: CSV holds densities, not {description.kind}; use .h5")
        attributes = description.attributes
        group = "residue" if attributes["perResidue"] else "atom"
        table = {
            group + name.title() if name in ("index", "name", "id") else name: column.tolist()
            for name, column in description.table(f"{group}s").items()
        }
        self._identities = [",".join(csv_cell(str(item)) for item in row) for row in zip(*table.values(), strict=True)]
        if not self._identities:
            raise ValueError(f"cannot write {path}: no particles are selected, so a frame would have no rows")
        self._lines_per_frame = sum(identity.count("\n") + 1 for identity in self._identities)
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
            require_same(self.path, stored, self._summary)
        if os.pread(self._descriptor, len(self._header), 0) != self._header:
            raise FileFormatError(f"cannot append to {self.path}: its columns are not {self._header.decode().strip()}")
        self._scan(math.inf)
        _, frames, _ = self._whole
        if stored is None and frames:
            raise FileFormatError(f"cannot append to {self.path}: the description in its first row has been edited")

    def _scan(self, last_step: float) -> None:
        """Find the end of the whole frames up to `last_step`, checking that their rows are those of this writer."""
        end, frames, step = len(self._header), 0, None
        identities = [f"{identity},".encode() for identity in self._identities]
        with open(self.path, "rb") as file:
            file.seek(end)
            while text := b"".join(itertools.islice(file, self._lines_per_frame)):
                if not _is_start_of_frame(text, identities):
                    raise FileFormatError(f"cannot append to {self.path}: frame {frames} has been edited")
                if text.count(b"\n") < self._lines_per_frame or (found := int(text[: text.index(b",")])) > last_step:
                    break
                end, frames, step = end + len(text), frames + 1, found
        self._whole = (end, frames, step)

    def _write(
        self, steps: NDArray[np.int64], times: NDArray[np.float64], arrays: dict[str, Pieces], block: tuple[int, ...]
    ) -> None:
        values = self._convert("values", arrays["values"], (*block, len(self._identities))).reshape(len(steps), -1)
        end, frames, _ = self._whole
        counts = np.asarray(arrays.get("sourceCounts", self._source_counts))
        for step, time, frame, sources in zip(
            steps.tolist(), times.tolist(), values, np.broadcast_to(counts, values.shape), strict=True
        ):
            chosen = np.flatnonzero(~np.isnan(frame)) if has_gaps(self.description) else np.arange(len(frame))
            cells = zip(chosen.tolist(), self._numbers(frame[chosen], sources[chosen]), strict=True)
            rows = [f"{step},{time},{self._identities[column]},{numbers}," for column, numbers in cells]
            if rows and end == len(self._header):
                rows[0] += csv_cell(json.dumps(self._summary))
            data = "\n".join([*rows, ""]).encode()
            try:
                write_at(self._descriptor, data, end)
            except OSError as error:
                raise write_failure(error, self.path, self._frames) from error
            end += len(data)
        self._whole = (end, frames + len(steps), int(steps[-1]))

    def _numbers(self, values: NDArray[np.float64], counts: NDArray[np.int64]) -> list[str]:
        if not self._is_product:
            return [repr(value) for value in values.tolist()]
        means = self._length_unit * np.exp(values / np.maximum(counts, 1))
        return [
            f"{value},{mean if count else ''},{formatProduct(value)}"
            for value, mean, count in zip(values.tolist(), means.tolist(), counts.tolist(), strict=True)
        ]

    def _rollback(self, closing: bool = False) -> None:
        end, self._frames, self.lastStep = self._whole
        os.ftruncate(self._descriptor, end)

    def _shorten(self, step: int) -> None:
        self._scan(step)


def formatProduct(logarithm: float) -> str:
    """Return exp(logarithm) as decimal text with six digits, however large or small: "3.10000e+4523"."""
    if not math.isfinite(logarithm):
        return "0" if logarithm < 0 else str(logarithm)
    exponent, fraction = divmod(logarithm / math.log(10), 1)
    mantissa, carry = f"{10**fraction:.5e}".split("e")
    return f"{mantissa}e{int(exponent) + int(carry):+03d}"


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
