"""The weights of an analysis, as a user names them."""

import os
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..core.inputs import Floats, InputError, as_atom_values
from ..files.output import PathLike
from ..trajectory.structure import Structure
from .selection import Selection

#: "mass" or "charge" for those of the structure, a number for every atom, or a file of such numbers.
Weights: TypeAlias = ArrayLike | PathLike

_COLUMNS = {"mass": "masses", "charge": "charges"}


def add_weights(selection: Selection, structure: Structure, weights: Weights) -> list[PathLike]:
    """Gives the selection its weights. Returns the files that it read."""
    paths: list[PathLike] = []
    if isinstance(weights, str) and weights in _COLUMNS:
        values = _take_column(structure, weights, selection)
    elif isinstance(weights, str | os.PathLike):
        values = _read(weights)
        paths.append(weights)
    else:
        values = as_atom_values("weights", weights)
    if len(values) != len(structure):
        raise InputError(
            f"weights must have one number for each of the structure's {len(structure)} atoms, got {len(values)}"
        )
    for atom in np.flatnonzero(~np.isfinite(values))[:1]:
        raise InputError(f"weights must be finite, got {values[atom]} for atom {atom}")
    selection.per_atom["weights"] = values
    return paths


def _take_column(structure: Structure, name: str, selection: Selection) -> Floats:
    values = structure.masses if name == "mass" else structure.columns.get("charges", np.zeros(len(structure)))
    of_sources = values[selection.particles if selection.sources is None else selection.sources]
    if not np.isfinite(of_sources).all() or not of_sources.any():
        raise InputError(
            f"the structure gives the sources no {name} to use as weights; use a topology that has {_COLUMNS[name]},"
            " such as a PSF, prmtop or TPR file, or give the numbers"
        )
    return np.nan_to_num(np.asarray(values, np.float64))


def _read(path: PathLike) -> Floats:
    if not os.path.isfile(path):
        raise InputError(f"weights must be 'mass', 'charge' or a file of numbers, and there is no file '{path}'")
    try:
        is_array = os.fspath(path).lower().endswith(".npy")
        return as_atom_values("weights", np.load(path) if is_array else np.loadtxt(path, ndmin=1, encoding="utf-8-sig"))
    except (ValueError, EOFError) as error:
        raise InputError(
            f"cannot read weights from {path}, which must hold one number for each atom: {error}"
        ) from None
