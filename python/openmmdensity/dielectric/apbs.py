"""Everything that APBS needs to solve Poisson's equation in our dielectric."""

import contextlib
import re
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from .._inputs import InputError, Length, Lengths, as_md_units, as_numbers
from ..files.output import PathLike
from ..files.publish import publishing
from ..grid import Grid
from .average import MapAverage
from .maps import ANGSTROMS_PER_NM
from .model import Dielectric

# APBS coarsens its grid several times. It changes any number of points that is not one more than a multiple of this.
_MULTIGRID_STEPS = 32

_INPUT = """\
# Run APBS in the folder of this file.
# The result is the reaction-field energy: that in the mapped dielectric less that in a uniform one. There is no salt.
read
    mol pqr {pqr}
    diel dx {x} {y} {z}
end
elec name solvated
{common}
    sdie {outside}
    usemap diel 1
    write pot dx {stem}_potential
end
elec name uniform
{common}
    sdie {inside}
end
print elecEnergy solvated - uniform end
quit
"""

# APBS insists on the surface settings, although the maps replace them.
_COMMON = """\
    mg-manual
    dime {shape}
    grid {spacing}
    gcent {centre}
    mol 1
    lpbe
    bcfl mdh
    chgm spl2
    srfm mol
    srad 0
    sdens 10
    swin 0.3
    temp 298.15
    calcenergy total
    calcforce no
    pdie {inside}"""


def warn_of_other_frames() -> None:
    """Warns that the maps are not those of the positions that the charges have."""
    warnings.warn(
        "the input for APBS has the charges of the reference in a map of other frames, where some of them lie in the "
        "solvent, so its energy can be far too negative and is not the mean over the frames; give one structure at a "
        "time, or use the command 'solvation'",
        stacklevel=3,
    )


class ApbsInput:
    """The three dielectric maps that APBS reads, each shifted by half a step along one axis, and its other files.

    ``charges`` has the charge of every atom, in proton charges. They stay at the ``reference`` positions. The maps are
    those of the reference until frames are added, and then their mean. The rest is as for ``MapAverage``; the grid is
    widened to a size that APBS accepts.
    """

    def __init__(
        self,
        dielectric: Dielectric,
        reference: Lengths,
        charges: ArrayLike,
        *,
        fit: ArrayLike | bool = True,
        spacing: Length = 0.05,
        padding: Length = 1.0,
    ) -> None:
        self._dielectric = dielectric
        plain = [as_md_units(charge) for charge in charges] if isinstance(charges, list) else as_md_units(charges)
        self._charges = as_numbers("charges", plain).copy()
        if self._charges.shape != dielectric.radii.shape or not np.isfinite(self._charges).all():
            raise InputError(f"charges must be {len(dielectric.radii)} finite numbers, got shape {self._charges.shape}")
        unshifted = MapAverage(dielectric, reference, fit=fit, spacing=spacing, padding=padding)
        self._reference, self._fit, tight = unshifted.reference, fit, unshifted.grid
        extra = -(np.array(tight.shape) - 1) % _MULTIGRID_STEPS
        #: The points at which APBS finds the potential.
        self.grid = Grid(tight.origin - extra // 2 * tight.spacing, tight.spacing, tight.shape + extra)
        self._averages = self._new_averages()

    def add(self, positions: Lengths) -> None:
        """Adds one frame or a stack to the mean."""
        for average in self._averages:
            average.add(positions)

    @staticmethod
    def getFiles(path: PathLike) -> dict[str, Path]:
        """The files that ``save`` writes: "input", and beside it "pqr", "x", "y" and "z"."""
        stem = re.sub(r"[^A-Za-z0-9_.+-]", "_", Path(path).stem)  # APBS splits names at spaces, commas and more.
        ends = {"pqr": "_charges.pqr", "x": "_x.dx", "y": "_y.dx", "z": "_z.dx"}
        return {"input": Path(path)} | {key: Path(path).with_name(stem + end) for key, end in ends.items()}

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Writes the input file ``path``, and beside it the maps and the charges. Run APBS in that folder."""
        files = self.getFiles(path)
        with contextlib.ExitStack() as stack:
            new = {key: Path(stack.enter_context(publishing(file, overwrite))) for key, file in files.items()}
            averages = self._averages
            if averages[0].count > 1:
                warn_of_other_frames()
            elif not averages[0].count:
                averages = self._new_averages()
                for average in averages:
                    average.add(self._reference)
            for axis, average in zip("xyz", averages, strict=True):
                average.getMap().save(new[axis])
            new["pqr"].write_text(self._pqr_text())
            new["input"].write_text(self._input_text(files))

    def _shifted_grids(self) -> dict[str, Grid]:
        grid = self.grid
        shifts = zip("xyz", np.diag(grid.spacing / 2), strict=True)
        return {axis: Grid(grid.origin + shift, grid.spacing, grid.shape) for axis, shift in shifts}

    def _new_averages(self) -> list[MapAverage]:
        grids = self._shifted_grids().values()
        return [MapAverage(self._dielectric, self._reference, grid, fit=self._fit) for grid in grids]

    def _pqr_text(self) -> str:
        """APBS reads only the five numbers. Spaces separate them however wide they are."""
        lengths = np.column_stack([self._reference, self._dielectric.radii]) * ANGSTROMS_PER_NM
        return "".join(
            "ATOM {:6d} X    UNK     1    {:9.4f} {:9.4f} {:9.4f} {charge:9.6f} {:7.4f}\n".format(
                atom + 1, *lengths[atom], charge=self._charges[atom]
            )
            for atom in self._dielectric.solute
        )

    def _input_text(self, files: dict[str, Path]) -> str:
        grid, model = self.grid, self._dielectric
        centre = grid.origin + (np.array(grid.shape) - 1) * grid.spacing / 2
        common = _COMMON.format(
            shape=" ".join(map(str, grid.shape)),
            spacing=" ".join(f"{step:.7g}" for step in grid.spacing * ANGSTROMS_PER_NM),
            centre=" ".join(f"{coordinate:.6f}" for coordinate in centre * ANGSTROMS_PER_NM),
            inside=model.inside,
        )
        names = {key: file.name for key, file in files.items()}
        stem = names["x"].removesuffix("_x.dx")
        return _INPUT.format(**names, stem=stem, common=common, inside=model.inside, outside=model.outside)
