"""Particles, sources and groups as MDAnalysis atoms, and as the Analyzer and the result files count them."""

from collections.abc import Mapping
from typing import Any

import MDAnalysis as mda
import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats, InputError, Length, Lengths, as_lengths
from ..measure import Measure
from ..radii import getRadii
from ..trajectory import Trajectory

#: A radius for every atom of the structure, or additions to Bondi's table.
Radii = Lengths | Mapping[str, Length] | None

_GROUPS = {"residue": "resindices", "segment": "segindices"}


class Selection:
    """Indices into the whole structure. Only the atoms `read` are taken from the frames."""

    def __init__(self, particles: mda.AtomGroup, sources: mda.AtomGroup | None, exclude: str | None) -> None:
        if exclude is not None and exclude not in _GROUPS:
            raise InputError(f"exclude must be 'residue' or 'segment', got {exclude!r}")
        self.particles = particles.indices
        self.sources = None if sources is None else sources.indices
        self.groups = None if exclude is None else getattr(particles.universe.atoms, _GROUPS[exclude])
        self.radii: Floats | None = None
        self.read = np.unique(self.particles) if self.sources is None else np.union1d(self.particles, self.sources)

    def find_radii(self, universe: mda.Universe, measure: Measure, radii: Radii) -> None:
        """Sets the radii, if the measure uses them. Only sources need one."""
        if measure.name != "gaussian":
            if radii is not None:
                raise InputError(f"only the measure gaussian uses radii, not {measure.name}")
        elif radii is None or isinstance(radii, Mapping):
            sources = self.particles if self.sources is None else self.sources
            self.radii = np.zeros(len(universe.atoms))
            self.radii[sources] = getRadii(universe.atoms[sources], radii)
        else:
            self.radii = as_lengths("radii", radii)
            if self.radii.shape != (len(universe.atoms),):
                raise InputError(f"radii must have {len(universe.atoms)} entries, got shape {self.radii.shape}")

    def for_file(self) -> dict[str, Any]:
        """The keyword arguments that describe a result file."""
        return {name: array for name, array in vars(self).items() if name != "read" and array is not None}

    def for_analyzer(self) -> dict[str, Any]:
        """The keyword arguments of the Analyzer, for positions of the atoms `read`."""
        return {
            name: np.searchsorted(self.read, array) if name in ("particles", "sources") else array[self.read]
            for name, array in self.for_file().items()
        }


def select_atoms(
    trajectory: Trajectory, select: str, sources: str | None = None, exclude: str | None = None
) -> Selection:
    """The Selection that these MDAnalysis selections make."""
    if not isinstance(trajectory, Trajectory):
        raise InputError(f"trajectory must be a Trajectory, got {trajectory!r}")
    return Selection(trajectory.select(select), None if sources is None else trajectory.select(sources), exclude)


def average_by_residue(values: Floats, residues: NDArray[Any]) -> Floats:
    """The mean of each row over the columns of each residue, in order of residue index."""
    order = np.argsort(residues, kind="stable")
    _, starts, counts = np.unique(residues[order], return_index=True, return_counts=True)
    return np.asarray(np.add.reduceat(values[:, order], starts, axis=1) / counts)
