"""The mean number density of some atoms on a grid, in frames that are fitted to a solute."""

import itertools
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.analyzer import Analyzer
from ..core.grid import Grid
from ..core.inputs import Floats, InputError, Length, PathLike
from ..electrostatics.average import align_grid
from ..electrostatics.maps import NumberDensityMap
from ..files import Description, Field
from ..running.analysis import Analysis, Arrays, refuse
from ..running.options import Options, option
from ..running.outputs import Output
from ..running.selection import AtomChoice, Default, find_atoms, select_atoms
from ..running.sources import Source
from ..trajectory.fitting import superpose
from ..trajectory.trajectory import Batch, Trajectory
from ._maps import MapReporter, SummedMap, find_reference, fit_option, reference_option

_SPACING, _PADDING = 0.1, 1.0
_MOST_POINTS = 2**28
_MOST_IMAGES = 2**26  # In one frame.
_POINTS_AT_ONCE = 2**21


class MapOptions(Options):
    """Where a solvent map lies."""

    _: KW_ONLY
    fit: "AtomChoice | bool" = fit_option("for a map, the atoms to fit on: by default the heavy ones of any solute")
    reference: PathLike | None = reference_option("a map")
    spacing: Length | None = option(None, f"a map's step in nm: by default {_SPACING}", "NM")
    padding: Length | None = option(None, f"its margin around the fitted atoms in nm: by default {_PADDING:g}", "NM")

    def list_given(self) -> dict[str, bool]:
        """Which of them the user has given."""
        given = {f"{name}=...": getattr(self, name) is not None for name in ("reference", "spacing", "padding")}
        return given | {"fit=...": not isinstance(self.fit, bool), "fit=False": self.fit is False}


class _Counts(SummedMap):
    """Counts of the atoms that are nearest to each point of a grid."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid

    def make_map(self, mean: Floats) -> NumberDensityMap:
        return NumberDensityMap(mean.reshape(self.grid.shape) / self.grid.spacing.prod(), self.grid)

    def find_cells(self, positions: Floats, box: Floats | None) -> NDArray[np.intp]:
        """The flat index of each of these atoms that is on the grid, and of each of their images."""
        shape = np.array(self.grid.shape)
        steps = (positions - self.grid.origin) / self.grid.spacing + 0.5
        if box is not None:
            steps = _list_images(steps - shape / 2, box / self.grid.spacing, shape / 2) + shape / 2
        cells = steps[((steps >= 0) & (steps < shape)).all(1)].astype(np.intp)
        return np.asarray(cells @ [shape[1] * shape[2], shape[2], 1])


def _list_images(points: Floats, box: Floats, reach: Floats) -> Floats:
    """Images of the points, among which are all that are within `reach` of the origin along each axis."""
    inverse = np.linalg.inv(box)
    fractions, limits = points @ inverse, reach @ abs(inverse)
    if len(points) * np.prod(2 * limits) > _MOST_IMAGES:
        raise InputError(f"the map would hold {np.prod(2 * limits):.3g} images of the box; use less padding=...")
    for axis, limit in enumerate(limits):
        fractions[:, axis] -= np.floor(fractions[:, axis] + limit)  # The lowest image that is within the limit.
        counts = (limit - fractions[:, axis] + 1).astype(np.intp)
        fractions = fractions.repeat(counts, 0)
        fractions[:, axis] += np.arange(len(fractions)) - (counts.cumsum() - counts).repeat(counts)
    return np.asarray(fractions @ box)


class SolventMap(MapOptions, Analysis):
    """Find the mean number density of the selected atoms around a solute, in atoms to the nm^3."""

    _: KW_ONLY
    select: "AtomChoice | None" = option(None, "the atoms that are counted: by default water's oxygens", "TEXT")

    def prepare(self, source: Source) -> None:
        tables = {f"{name}=...": self.wanted.get(name) is not None for name in ("summary", "series")}
        refuse(True, tables, "is not for a map; write a table, such as a .csv")
        select = _find_water(source) if self.select is None else self.select
        self.selection = selection = select_atoms(source, select, follow=self.follow)
        fitted = self._find_fitted(source)
        unused = {name: self.list_given()[name] for name in ("reference=...", "padding=...")}
        if len(fitted):
            selection.read = np.union1d(selection.read, fitted)
            selection.whole = fitted if selection.periodic else None
        else:
            unused["padding=..."] &= selection.periodic
            refuse(True, unused, "has no effect on frames that are not fitted; see fit=...")
        self._fit, self._reference = selection.rows(fitted), self._find_reference(source, fitted)
        padding = 0 if selection.periodic and not len(fitted) else _PADDING if self.padding is None else self.padding
        grid = align_grid(Grid.around(self._reference, _SPACING if self.spacing is None else self.spacing, padding))
        if (size := np.prod(grid.shape, dtype=np.float64)) > _MOST_POINTS:
            raise InputError(f"the map would have {size:.3g} points; use a wider spacing=... or less padding=...")
        self.mean, self.summed, self.takes_device, self.shows_images = _Counts(grid), True, False, True
        attributes: Arrays = {"periodic": selection.periodic, "grid": repr(grid)}
        self.description = Description(
            "maps",
            {"map": Field("float64", (int(size),))},
            attributes | selection.followed_attributes(),
            {"particles": selection.particles, "fit": fitted, "reference": self._reference},
            {"map": ("gridPoint",)},
        )

    def compute(self, analyzer: Analyzer, batch: Batch, atoms: Arrays) -> Arrays:
        """The counts of all the frames together."""
        counts, waiting = np.zeros(self.description.fields["map"].shape), []
        for row, frame in enumerate(batch.positions):
            points, box = frame[atoms["particles"]], None if batch.boxes is None else batch.boxes[row]
            for atom in atoms["particles"][~np.isfinite(points).all(1)][:1]:
                raise InputError(f"particle {atom} has a NaN or infinite coordinate in frame {batch.frames[row]}")
            if len(self._fit):
                fitted = frame[self._fit]
                _, (turn,) = superpose(fitted[None], self._reference, np.arange(len(fitted)), batch.frames[row])
                points = (points - fitted.mean(0)) @ turn + self._reference.mean(0)
                box = None if box is None else box @ turn
            waiting.append(self.mean.find_cells(points, box))
            if row == len(batch.frames) - 1 or sum(map(len, waiting)) > _POINTS_AT_ONCE:
                counts += np.bincount(np.concatenate(waiting), minlength=len(counts))
                waiting.clear()
        return {"map": counts}

    def list_outputs(self, trajectory: Trajectory) -> list[Output]:
        return self.mean.list_outputs(self.wanted)

    def _find_fitted(self, source: Source) -> NDArray[Any]:
        if isinstance(self.fit, bool):
            composition = source.scene.composition
            atoms = np.flatnonzero(composition.is_solute & composition.is_heavy & self.fit)
            return atoms[:0] if len(atoms) and source.choice is not False and composition.has_bulk(atoms) else atoms
        if len(atoms := np.sort(find_atoms(source, "fit", self.fit))) < 3:
            raise InputError(f"fit=... matches {len(atoms)} atoms, but a fit needs at least 3")
        return atoms

    def _find_reference(self, source: Source, fitted: NDArray[Any]) -> Floats:
        """The points that the map surrounds: the fitted atoms, or else the box's corners, or else the atoms."""
        if source.earlier is not None and self.reference is None:
            return np.asarray(source.earlier.constants["reference"])
        if len(fitted):
            self.inputs += [] if self.reference is None else [self.reference]
            return find_reference(source, fitted, self.reference)
        if self.selection.periodic:
            return np.asarray(np.array(list(itertools.product((0, 1), repeat=3))) @ source.scene.box)
        return np.asarray(source.read_frame(self.selection.list_possible("particles"), False).positions[0])


def _find_water(source: Source) -> Default:
    atoms = source.scene.count_once(np.flatnonzero(source.structure.is_water & source.scene.composition.is_heavy))
    if not len(atoms):
        raise InputError("the structure has no water to map; choose other atoms with select=...")
    return Default(atoms, "water's oxygens")


class SolventMapReporter(SolventMap, MapReporter):
    """Counts atoms on a grid at regular steps, and keeps their mean number density so far in a file.

    Frames are fitted to the starting positions. The sum that ``append`` continues is kept beside it, in FILE.sum.h5.
    """

    def _prepare(self, source: Source) -> Analysis:
        analysis = SolventMap.copy_from(self)
        analysis.prepare(source)
        self._mean = analysis.mean
        return analysis
