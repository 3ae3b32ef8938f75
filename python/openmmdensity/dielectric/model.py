"""The dielectric constant of a solute in implicit solvent: for atoms and residues, at points, and on grids."""

import functools
import math

import numpy as np
from numpy.typing import ArrayLike

from .._inputs import Floats, Indices, InputError, Lengths, as_indices, as_integers, as_lengths, require_flat
from ..analyzer import Analyzer
from ..forces import DensityForce
from ..grid import Grid
from ..measure import Measure
from .maps import DielectricMap


class Dielectric:
    """The model epsilon = rho * inside + (1 - rho) * outside, where rho is the Gaussian density of a solute.

    ``radii`` has a radius for every atom of the positions, as from ``getRadii``. ``solute`` lists the atoms that
    displace the solvent, by default all: leave explicit water out. ``sigma`` and ``exponent`` are those of
    ``Measure.gaussian``. Positions, boxes and ``firstFrame`` are as for ``Analyzer.density``.
    """

    def __init__(
        self,
        radii: Lengths,
        solute: ArrayLike | None = None,
        *,
        inside: float = 4.0,
        outside: float = 80.0,
        sigma: float = 0.93,
        exponent: float = 1,
        analyzer: Analyzer | None = None,
    ) -> None:
        for name, value in (("inside", inside), ("outside", outside)):
            if not 0 < value < math.inf:
                raise InputError(f"the dielectric constant {name} must be positive and finite, got {value}")
        #: The radius of every atom, in nm.
        self.radii: Floats = require_flat("radii", as_lengths("radii", radii)).copy()
        #: The indices of the solute's atoms.
        self.solute: Indices = self.checkAtoms("solute", np.arange(len(self.radii)) if solute is None else solute)
        self.inside, self.outside = float(inside), float(outside)
        self.measure = Measure.gaussian(sigma, exponent)
        if analyzer is not None:
            self.analyzer = analyzer

    @functools.cached_property
    def analyzer(self) -> Analyzer:
        """What computes the density: the one given, or else one on the fastest platform."""
        return Analyzer()

    def checkAtoms(self, name: str, atoms: ArrayLike) -> Indices:
        """A copy of a list of atom indices, which must not be empty or out of range."""
        indices = np.array(as_indices(name, atoms), np.int32)
        if not indices.size:
            raise InputError(f"{name} must have at least one atom")
        if (outside := indices[(indices < 0) | (indices >= len(self.radii))]).size:
            raise InputError(f"{name} contains {outside[0]}, but there are radii for {len(self.radii)} atoms")
        return indices

    def fromDensity(self, rho: ArrayLike) -> Floats:
        """The dielectric constants that belong to Gaussian densities."""
        return self.outside + (self.inside - self.outside) * np.asarray(rho, np.float64)

    def ofAtoms(
        self, positions: Lengths, residues: ArrayLike, *, box: Lengths | None = None, firstFrame: int = 0
    ) -> Floats:
        """The constant at each atom of the solute, with its own residue left out. ``residues`` numbers every atom's."""
        return self.fromDensity(
            self.analyzer.density(
                positions,
                self.measure,
                box=box,
                particles=self.solute,
                radii=self.radii,
                groups=residues,
                firstFrame=firstFrame,
            )
        )

    def ofResidues(
        self, positions: Lengths, residues: ArrayLike, *, box: Lengths | None = None, firstFrame: int = 0
    ) -> Floats:
        """The mean of ``ofAtoms`` over each residue that has an atom in the solute, in ascending order of residue."""
        values = self.ofAtoms(positions, residues, box=box, firstFrame=firstFrame)
        of_solute = as_integers("residues", residues, np.int32)[self.solute]
        order = np.argsort(of_solute, kind="stable")
        _, starts, counts = np.unique(of_solute[order], return_index=True, return_counts=True)
        return np.asarray(np.add.reduceat(values[..., order], starts, axis=-1) / counts)

    def at(self, positions: Lengths, points: Lengths, *, box: Lengths | None = None, firstFrame: int = 0) -> Floats:
        """The constant at probe sites, shape (Q, 3). The whole solute contributes to each."""
        return self.fromDensity(
            self.analyzer.density(
                positions,
                self.measure,
                box=box,
                sources=self.solute,
                radii=self.radii,
                points=points,
                firstFrame=firstFrame,
            )
        )

    def onGrid(
        self, positions: Lengths, grid: Grid, *, box: Lengths | None = None, firstFrame: int = 0
    ) -> DielectricMap:
        """The map of one frame. ``MapAverage`` takes many."""
        frame = as_lengths("positions", positions, keep_float32=True)
        if frame.ndim != 2:
            raise InputError(f"positions must be one frame, shape (N, 3), got shape {frame.shape}; see MapAverage")
        values = self.analyzer.densityOnGrid(
            frame,
            self.measure,
            grid,
            box=box,
            sources=self.solute,
            radii=self.radii,
            scale=self.inside - self.outside,
            offset=self.outside,
            firstFrame=firstFrame,
        )
        return DielectricMap(values, grid)

    def createForce(self, residues: ArrayLike, periodic: bool = False) -> DensityForce:
        """An observer for a running simulation. ``fromDensity`` turns its values or means into those of ``ofAtoms``."""
        force = DensityForce(self.measure, periodic)
        force.setParticles(self.solute)
        force.setRadii(self.radii)
        force.setGroups(residues)
        return force
