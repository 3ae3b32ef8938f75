"""The dielectric constant of a solute in implicit solvent: for atoms and residues, at points, and on grids."""

import copy
import functools
import itertools
import math
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._binary import swig
from ..core.analyzer import Analyzer
from ..core.grid import Grid, native_grid
from ..core.inputs import (
    Floats,
    Frames,
    Indices,
    InputError,
    Length,
    Lengths,
    as_indices,
    as_integers,
    as_length,
    as_lengths,
    as_points,
    require_flat,
)
from ..core.measure import Measure
from ..forces import DensityForce
from .maps import DielectricMap

Surface: TypeAlias = Literal["gaussian", "molecular"]

# The corners of a dodecahedron. Their mean is that of the sphere for any polynomial up to the fifth degree.
_GOLDEN = (1 + math.sqrt(5)) / 2
_DIRECTIONS = np.array(
    [*itertools.product((-1, 1), repeat=3)]
    + [np.roll([0, a / _GOLDEN, b * _GOLDEN], turn) for a in (-1, 1) for b in (-1, 1) for turn in range(3)]
) / math.sqrt(3)


class Dielectric:
    """The dielectric constant of a solute in implicit solvent.

    Parameters
    ----------
    radii
        A radius in nm for every atom of the positions, as from ``getRadii``. An atom of zero radius displaces nothing.
    solute
        The indices of the atoms that displace the solvent, by default all. Leave explicit water out.
    surface
        "gaussian" is the smooth model epsilon = rho * inside + (1 - rho) * outside, where rho is the solute's Gaussian
        density. "molecular" is ``outside`` wherever a probe sphere can reach without overlapping an atom, and
        ``inside`` elsewhere. It takes no box, and has no values at atoms. If neither this, ``sigma`` nor ``exponent``
        is given, maps and values are Gaussian, while ``Electrostatics`` and ``ApbsInput`` take the molecular surface.
    probe
        The radius of that sphere, in nm. Zero gives the van der Waals surface.
    inside, outside
        The dielectric constants of the solute and of the solvent.
    sigma, exponent
        The width and steepness of the Gaussians, as for ``Measure.gaussian``: by default 0.93 and 1.
    analyzer
        The platform to compute on, by default the fastest.

    Raises
    ------
    InputError
        If an argument has the wrong shape, or is out of range.
    """

    _is_chosen = True

    def __init__(
        self,
        radii: Lengths,
        solute: ArrayLike | None = None,
        surface: Surface | None = None,
        probe: Length = 0.14,
        *,
        inside: float = 4.0,
        outside: float = 80.0,
        sigma: float | None = None,
        exponent: float | None = None,
        analyzer: Analyzer | None = None,
    ) -> None:
        for name, value in (("inside", inside), ("outside", outside)):
            if not 0 < value < math.inf:
                raise InputError(f"the dielectric constant {name} must be positive and finite, got {value}")
        if surface not in (None, "gaussian", "molecular"):
            raise InputError(f"surface must be 'gaussian' or 'molecular', got {surface!r}")
        #: The radius of every atom, in nm.
        self.radii: Floats = require_flat("radii", as_lengths("radii", radii)).copy()
        #: The indices of the solute's atoms.
        self.solute: Indices = self.checkAtoms("solute", np.arange(len(self.radii)) if solute is None else solute)
        #: The surface of maps and values.
        self.surface: Surface = surface or "gaussian"
        self.probe = as_length("probe", probe)
        if not 0 <= self.probe < math.inf:
            raise InputError(f"probe must be finite and not negative, got {self.probe}")
        self.inside, self.outside = float(inside), float(outside)
        shape = {name: value for name, value in (("sigma", sigma), ("exponent", exponent)) if value is not None}
        self.measure = Measure.gaussian(**shape)
        self._is_chosen = surface is not None or bool(shape)
        if analyzer is not None:
            self.analyzer = analyzer

    @functools.cached_property
    def analyzer(self) -> Analyzer:
        """What computes the density: the one given, or else one on the fastest platform."""
        return Analyzer()

    def checkAtoms(self, name: str, atoms: ArrayLike) -> Indices:
        """A checked copy of a list of atom indices.

        Parameters
        ----------
        name
            What an error message calls the list.
        atoms
            The indices.

        Raises
        ------
        InputError
            If the list is empty, or an index is out of range.
        """
        return check_atoms(name, atoms, len(self.radii))

    def fromDensity(self, rho: ArrayLike) -> Floats:
        """The dielectric constants that belong to Gaussian densities.

        Parameters
        ----------
        rho
            Values of ``measure``, from 0 to 1. The result has their shape.

        Raises
        ------
        InputError
            If the surface is the molecular one.
        """
        self._require_gaussian("fromDensity")
        return self.outside + (self.inside - self.outside) * np.asarray(rho, np.float64)

    def ofAtoms(
        self, positions: Lengths, residues: ArrayLike, *, box: Lengths | None = None, firstFrame: int = 0
    ) -> Floats:
        """The constant at each atom of the solute, with its own residue left out.

        Parameters
        ----------
        positions : array of shape (N, 3), or (F, N, 3) for a stack
            Of all atoms, in nm.
        residues : integers of shape (N,)
            The residue of every atom.
        box, firstFrame
            As for an ``Analyzer``. With a box, periodic images count.

        Returns
        -------
        float64 array of shape (P,) or (F, P)
            In the order of ``solute``.

        Raises
        ------
        InputError
            If the surface is the molecular one.
        """
        self._require_gaussian("a value at each atom")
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
        self,
        positions: Lengths,
        residues: ArrayLike,
        *,
        distance: Length = 0,
        box: Lengths | None = None,
        firstFrame: int = 0,
    ) -> Floats:
        """The mean of ``ofAtoms``, or of the constant around the atoms, over each residue that is in the solute.

        Parameters
        ----------
        positions, residues, box, firstFrame
            As for ``ofAtoms``.
        distance
            Unless it is 0, an atom has the mean of ``at`` over a sphere of this radius, in nm. At 0.4 that tells a
            protein's core from its surface.

        Returns
        -------
        float64 array of shape (R,) or (F, R)
            In ascending order of residue.

        Raises
        ------
        InputError
            If the surface is the molecular one.
        """
        if reach := as_distance(distance):
            values = self._around_atoms(Frames(positions, box, first=firstFrame), reach)
        else:
            values = self.ofAtoms(positions, residues, box=box, firstFrame=firstFrame)
        of_solute = as_integers("residues", residues, np.int32)[self.solute]
        return sum_by_group(values, of_solute) / np.unique(of_solute, return_counts=True)[1]

    def at(self, positions: Lengths, points: Lengths, *, box: Lengths | None = None, firstFrame: int = 0) -> Floats:
        """The constant at probe sites. The whole solute contributes to each.

        Parameters
        ----------
        positions : array of shape (N, 3), or (F, N, 3) for a stack
            Of all atoms, in nm.
        points : array of shape (Q, 3)
            The sites, in nm.
        box, firstFrame
            As for an ``Analyzer``. With a box, periodic images count.

        Returns
        -------
        float64 array of shape (Q,) or (F, Q)
            The constant at each site.

        Raises
        ------
        InputError
            If a box is given with the molecular surface.
        """
        if self.surface == "molecular":
            frames, solver = self._open_frames(positions, box, firstFrame), self._make_solver()
            sites = as_points(points, frames.dimensions)
            depths = np.empty((frames.count, len(sites)), np.float32)
            for index in range(frames.count):
                depths[index] = solver.computeDepths(self._place(frames, index), sites)["depth"]
            return self._from_depth(depths if frames.isStack else depths[0])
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
        """The map of one frame. ``MapAverage`` takes many.

        Parameters
        ----------
        positions : array of shape (N, 3)
            Of all atoms, in nm.
        grid
            Where the constant is taken.
        box, firstFrame
            As for an ``Analyzer``. With a box, periodic images count.

        Raises
        ------
        InputError
            If the positions are a stack, or a box is given with the molecular surface.
        """
        frame = as_lengths("positions", positions, keep_float32=True)
        if frame.ndim != 2:
            raise InputError(f"positions must be one frame, shape (N, 3), got shape {frame.shape}; see MapAverage")
        if self.surface == "molecular":
            return DielectricMap(self._from_depth(self._solver_maps(frame, grid, box, firstFrame)["depth"]), grid)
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

    def createForce(self, residues: ArrayLike, periodic: bool | None = None) -> DensityForce:
        """An observer for a running simulation. ``fromDensity`` turns its values or means into those of ``ofAtoms``.

        Parameters
        ----------
        residues : integers of shape (N,)
            The residue of every atom.
        periodic
            Whether periodic images count, in the Context's box. By default they do if the System is periodic.

        Raises
        ------
        InputError
            If the surface is the molecular one.
        """
        self._require_gaussian("createForce")
        force = DensityForce(self.measure, periodic)
        force.setParticles(self.solute)
        force.setRadii(self.radii)
        force.setGroups(residues)
        return force

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "analyzer"}

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def _for_solving(self) -> Self:
        """This model as the Poisson-Boltzmann equation takes it: no practical grid resolves the default Gaussians."""
        if self._is_chosen:
            return self
        sharp = copy.copy(self)
        sharp.surface, sharp._is_chosen = "molecular", True
        return sharp

    def _attributes(self) -> dict[str, str | int | float | bool]:
        """The numbers that define this model, as files record them."""
        shape = {"probe": self.probe} if self.surface == "molecular" else self.measure.parameters
        return {"surface": self.surface, "inside": self.inside, "outside": self.outside, **shape}

    def _require_gaussian(self, what: str) -> None:
        if self.surface != "gaussian":
            raise InputError(
                f"{what} needs the Gaussian surface; within the molecular one the constant is {self.inside}"
            )

    def _around_atoms(self, frames: Frames, distance: float) -> Floats:
        self._require_gaussian("a value around each atom")
        values = np.empty((frames.count, len(self.solute)))
        for index in range(frames.count):
            frame, boxes = (frames.native(index)[name] for name in ("positions", "boxes"))
            frame, box = frame.reshape(-1, 3), None if boxes is None else boxes[0]
            points = np.nan_to_num(frame[self.solute, None] + distance * _DIRECTIONS).reshape(-1, 3)
            found = self.at(frame, points, box=box, firstFrame=frames.first + index)
            values[index] = found.reshape(len(self.solute), -1).mean(1)
        return values if frames.isStack else values[0]

    def _from_depth(self, depths: NDArray[np.float32]) -> Floats:
        return np.where(depths > 0, self.inside, self.outside)

    def _open_frames(self, positions: Lengths, box: Lengths | None, first: int) -> Frames:
        if box is not None:
            raise InputError("the molecular surface has no periodic images; make the solute whole and give no box")
        return Frames(positions, first=first)

    def _place(self, frames: Frames, index: int) -> swig.Conformations:
        return swig.Conformations.ofFrames(self.analyzer._native, frames.native(index))

    def _as_native(self) -> dict[str, Any]:
        """The members of the C++ Dielectric."""
        return {"radii": self.radii, "solute": self.solute, **self._attributes()}

    def _make_solver(self) -> swig.Electrostatics:
        """One without charges, for its maps."""
        return swig.Electrostatics(self._as_native(), np.zeros(len(self.radii)), {})

    def _solver_maps(
        self, frame: Lengths, grid: Grid, box: Lengths | None = None, first: int = 0
    ) -> dict[str, NDArray[np.float32]]:
        """What the solver would use on this grid: "x", "y", "z", "ions" and, if the surface is sharp, "depth"."""
        frames = self._open_frames(frame, box, first)
        return self._make_solver().computeMaps(self._place(frames, 0), native_grid(grid, np.float32, 1, 0))


def as_distance(distance: Length) -> float:
    """The radius of the spheres around atoms, in nm."""
    if not 0 <= (reach := as_length("distance", distance)) < math.inf:
        raise InputError(f"distance must be finite and not negative, got {reach}")
    return reach


def check_atoms(name: str, atoms: ArrayLike, count: int) -> Indices:
    """A copy of a list of indices among ``count`` atoms, which must not be empty or out of range."""
    indices = np.array(as_indices(name, atoms), np.int32)
    if not indices.size:
        raise InputError(f"{name} must have at least one atom")
    if (outside := indices[(indices < 0) | (indices >= count)]).size:
        raise InputError(f"{name} contains {outside[0]}, but there are radii for {count} atoms")
    return indices


def sum_by_group(values: Floats, groups: Indices) -> Floats:
    """The sums along the last axis for each group, in ascending order of group."""
    order = np.argsort(groups, kind="stable")
    starts = np.unique(groups[order], return_index=True)[1]
    return np.asarray(np.add.reduceat(values[..., order], starts, axis=-1))
