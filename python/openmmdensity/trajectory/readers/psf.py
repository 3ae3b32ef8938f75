"""PSF files. They are read here because MDAnalysis cuts the masses of the extended layout, and OpenMM renames atoms."""

import itertools
import re
from collections.abc import Iterator

import numpy as np

from ..structure import Columns, Structure
from .frames import quote
from .opening import open_text

_REAL = r"([-+]?\d*\.\d*(?:[eE][-+]?\d+)?)"
# The serial, the segment if any, the residue's number, insertion code and name, and the name, type, charge and mass.
_ATOM = re.compile(rf"\s*(\d+)\s+(?:(\S+)\s+)?(-?\d+)([A-Za-z]?)\s+(\S+)\s+(\S+)\s+(\S+)\s+{_REAL}\s*{_REAL}\s")


def _find_count(lines: Iterator[str], section: str) -> int:
    heading = next((line for line in lines if section in line), "0")
    return int(heading.split()[0])


def read_structure(path: str) -> Structure:
    """The atoms and the bonds."""
    with open_text(path) as file:
        lines = filter(str.strip, file)
        if not next(lines, "").lstrip().upper().startswith("PSF"):
            raise ValueError("it does not start with PSF")
        count = _find_count(lines, "!NATOM")
        rows: list[tuple[str, ...]] = []
        for line in itertools.islice(lines, count):
            if (match := _ATOM.match(line)) is None:
                raise ValueError(f"{quote(line)} stands where atom {len(rows) + 1} of {count} should")
            rows.append(match.groups(""))
        if len(rows) < count or not count:
            raise ValueError(f"it is cut short after {len(rows)} of its {count} atoms" if count else "it has no atoms")
        ends = 2 * _find_count(lines, "!NBOND")
        words = list(itertools.islice((word for line in lines for word in line.split()), ends))
    if len(words) < ends or not all(word.isdigit() and 0 < int(word) <= count for word in words):
        raise ValueError(f"it does not have the {ends // 2} bonds between its atoms that it announces")
    serials, segids, numbers, icodes, resnames, names, types, charges, masses = map(np.array, zip(*rows, strict=True))
    columns: Columns = {"segids": segids, "resnames": resnames, "names": names, "types": types}
    columns |= {"charges": charges.astype(np.float64), "masses": masses.astype(np.float64)}
    columns["ids"] = serials.astype(np.int64) - 1  # As MDAnalysis's selections count them.
    if (icodes != "").any():
        columns["icodes"] = icodes
    return Structure.from_records(columns, numbers, 9, bonds=np.array(words, np.intp) - 1)
