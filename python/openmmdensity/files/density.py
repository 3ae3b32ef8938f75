"""Density files: one value for each particle, or each residue, in every frame."""

import json
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.measure import MEASURE_TYPES, Measure
from .description import Description, Field
from .identities import Atoms


def describeDensity(
    measure: Measure,
    atoms: Atoms,
    *,
    periodic: bool = False,
    particles: ArrayLike | None = None,
    sources: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    radii: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    perResidue: bool = False,
) -> Description:
    """Describe a file of a Measure's "values".

    Parameters
    ----------
    measure
        What the values are of. It gives their unit.
    atoms
        All the atoms of the system.
    periodic
        Whether distances are between nearest images.
    particles, sources, groups, radii, weights
        As for ``Analyzer.density``, with radii in nm. There is a column for each particle.
    perResidue
        Whether there is instead a column for each residue that has a particle, in order of residue index.

    Returns
    -------
    Description
        For ``openWriter``.
    """
    constants = atoms.selection(particles, sources, groups)
    columns = len(constants["particles"])
    if radii is not None:
        constants["radii"] = np.array(radii, np.float64)
    if weights is not None:
        constants["weights"] = np.array(weights, np.float64)
    constants |= atoms.constants(constants["particles"])
    if perResidue:
        constants |= atoms.residue_constants(constants["particles"])
        columns = len(constants["residues/index"])
    unit = measure.unit if weights is None else f"{measure.unit}, times that of the weights"
    return Description(
        "density",
        {"values": Field("float64", (columns,), unit)},
        {
            "measure": measure.name,
            "measureParameters": json.dumps(measure.parameters, sort_keys=True),
            "periodic": bool(periodic),
            "perResidue": bool(perResidue),
            "numAtoms": len(atoms),
        },
        constants,
        {"values": ("residue" if perResidue else "particle",)},
    )


def holds_product(description: Description) -> bool:
    """Tell whether the values are logarithms of plain products of distances, and so give a geometric mean."""
    kind = MEASURE_TYPES.get(str(description.attributes["measure"]))
    return kind is not None and kind.is_log_product and "weights" not in description.constants


def source_counts(description: Description) -> NDArray[Any]:
    """Count the sources of each particle of a file."""
    constants = description.constants
    return count_sources(constants["particles"], constants["sources"], constants.get("groups"))


def count_sources(particles: NDArray[Any], sources: NDArray[Any], groups: NDArray[Any] | None) -> NDArray[Any]:
    """Count the sources of each particle: all but those in its group, which without groups is the particle alone."""
    of_sources, own = (np.sort(sources), particles) if groups is None else (np.sort(groups[sources]), groups[particles])
    return np.asarray(len(of_sources) - (of_sources.searchsorted(own, "right") - of_sources.searchsorted(own, "left")))


def has_gaps(description: Description) -> bool:
    """Tell whether the particles follow the frames, so that NaN marks one that is not chosen."""
    return "followedParticles" in description.attributes
