"""The units that files name."""

import math
from typing import NamedTuple

_BOHRS_PER_NM = 18.8972612
_PER_NM = {
    **dict.fromkeys(("angstrom", "ang", "a", "å"), 10.0),
    **dict.fromkeys(("nanometer", "nanometre", "nm"), 1.0),
    **dict.fromkeys(("bohr", "atomic_unit", "au", "a.u."), _BOHRS_PER_NM),
    **{"picometer": 1e3, "pm": 1e3, "fm": 1e6, "micrometer": 1e-3, "um": 1e-3, "centimeter": 1e-7, "meter": 1e-9},
}
_PS = {"femtosecond": 1e-3, "picosecond": 1.0, "nanosecond": 1e3, "microsecond": 1e6, "second": 1e12}
_PS |= {"fs": 1e-3, "ps": 1.0, "ns": 1e3, "us": 1e6, "s": 1e12, "sec": 1e12, "akma": 0.04888821}


class Units(NamedTuple):
    """How many of a file's units of length make a nm, and its other units in ps, daltons and elementary charges."""

    per_nm: float = 10.0
    time: float = math.nan
    mass: float = 1.0
    charge: float = 1.0


#: LAMMPS's styles of units. Without one, lengths are taken as Å.
STYLES = {
    "": Units(),
    "lj": Units(math.nan),
    "real": Units(10.0, 1e-3),
    "metal": Units(10.0, 1.0),
    "electron": Units(_BOHRS_PER_NM, 1e-3),
    "nano": Units(1.0, 1e3, 6.02214076e5),
    "micro": Units(1e-3, 1e6, 6.02214076e11, 6.241509074e6),
    "cgs": Units(1e-7, 1e12, 6.02214076e23, 2.081943327e9),
    "si": Units(1e-9, 1e12, 6.02214076e26, 6.241509074e18),
}


def count_per_nm(unit: str) -> float:
    """How many of a unit of length make a nm, or NaN if it is none that is known."""
    return _PER_NM.get(unit.strip().lower().removesuffix("s"), math.nan)


def time_in_ps(unit: str) -> float:
    """A unit of time in ps, or NaN if it is none that is known."""
    name = unit.strip().lower()
    return _PS.get(name, _PS.get(name.removesuffix("s"), math.nan))
