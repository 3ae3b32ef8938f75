"""Everything that APBS needs to solve the Poisson-Boltzmann equation in our dielectric."""

import contextlib
import hashlib
import os
import re
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from openmm import unit

from ..core.grid import Grid
from ..core.inputs import InputError, Length, Lengths, PathLike, as_lengths
from ..files.publish import publishing
from ..trajectory.fitting import superpose
from .average import MapAverage
from .charges import Charges
from .dielectric import Dielectric
from .maps import ANGSTROMS_PER_NM, DielectricMap
from .solver import Electrostatics

# APBS coarsens its grid several times. It changes any number of points that is not one more than a multiple of this.
_MULTIGRID_STEPS = 32
_SAME_PLACE = 1e-3  # In nm: what the rounding of coordinates in a file may move an atom by.

_INPUT = """\
# Run APBS in the folder of this file.
# The result is the reaction-field energy: that in the mapped dielectric and salt, less that in a uniform dielectric.
read
    mol pqr {pqr}
    diel dx {x} {y} {z}
    kappa dx {ions}
end
elec name solvated
{common}
    sdie {outside}
    usemap diel 1{salt}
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
    temp {temperature}
    calcenergy total
    calcforce no
    pdie {inside}"""

_IONS = """
    usemap kappa 1
    ion charge 1 conc {salt} radius 2
    ion charge -1 conc {salt} radius 2"""


class ApbsInput:
    """The input file, the charges and the maps with which APBS solves in one of our dielectrics.

    The maps are three of the dielectric, each shifted by half a step along one axis, and one of where ions can go.
    All are of the one conformation that the charges have.

    Parameters
    ----------
    dielectric
        The model, as ``Electrostatics`` takes it. For the molecular surface the maps have the values that that gives
        the grid's edges.
    reference
        One frame of all atoms, in nm.
    charges, salt, temperature, spacing
        As for ``Electrostatics``. The default spacing is the one that it chooses for the energy.
    fit, padding
        As for ``MapAverage``. The grid is widened to a size that APBS accepts.

    Raises
    ------
    openmm.OpenMMException
        If the grid does not resolve the dielectric, so that APBS's energy would mean nothing.
    """

    def __init__(
        self,
        dielectric: Dielectric,
        reference: Lengths,
        charges: Charges,
        *,
        fit: ArrayLike | bool = True,
        spacing: Length | None = None,
        padding: Length = 1.0,
        salt: float | unit.Quantity = 0,
        temperature: float | unit.Quantity = 298.15,
    ) -> None:
        self._solver = Electrostatics(dielectric, charges, salt, temperature, spacing, padding=0.4, tolerance=1e-3)
        self._dielectric = dielectric._for_solving()
        self._reference = as_lengths("reference", reference).copy()
        if self._reference.shape != (len(dielectric.radii), 3):
            raise InputError(f"reference must have shape ({len(dielectric.radii)}, 3), got {self._reference.shape}")
        self._fit = None if fit is False else dielectric.checkAtoms("fit", dielectric.solute if fit is True else fit)
        # A rough solve of our own chooses the spacing, or checks the given one.
        step = float(self._solver._solvate(self._reference, 0, None)["spacing"])
        tight = MapAverage(dielectric, self._reference, spacing=step, padding=padding).grid
        extra = -(np.array(tight.shape) - 1) % _MULTIGRID_STEPS
        #: The points at which APBS finds the potential.
        self.grid = Grid(tight.origin - extra // 2 * tight.spacing, tight.spacing, tight.shape + extra)

    def add(self, positions: Lengths) -> None:
        """Checks that frames are the reference's conformation, which is the only one that the input can have.

        Parameters
        ----------
        positions : array of shape (N, 3) or (F, N, 3)
            Of all atoms, in nm. They are fitted as by ``MapAverage.add``.

        Raises
        ------
        InputError
            For any other conformation. In a mean map some of the reference's charges would lie in the solvent.
        """
        frames = as_lengths("positions", positions)
        if frames.shape[-2:] != self._reference.shape:
            raise InputError(f"positions must have the shape {self._reference.shape}, got {frames.shape}")
        for number, frame in enumerate(frames.reshape(-1, *self._reference.shape)):
            placed = frame if self._fit is None else superpose([frame], self._reference, self._fit, number)[0][0]
            if not np.abs(placed - self._reference)[self._dielectric.solute].max() <= _SAME_PLACE:
                raise InputError(
                    "an input for APBS has the charges of one structure, and in a map of other frames its energy would "
                    "mean nothing; write an input for each frame, or take the mean of the frames' solvation energies"
                )

    @staticmethod
    def getFiles(path: PathLike) -> dict[str, Path]:
        """The files that ``save`` writes: "input", and beside it "pqr", "x", "y", "z" and "ions".

        Parameters
        ----------
        path
            The name of the input file.
        """
        given = Path(path).stem
        stem = re.sub(r"[^A-Za-z0-9_.+-]", "_", given)  # APBS splits names at spaces, commas and more.
        if stem != given:  # Different names must not share their files.
            stem += "_" + hashlib.sha256(os.fsencode(given)).hexdigest()[:8]
        ends = {"pqr": "_charges.pqr", "x": "_x.dx", "y": "_y.dx", "z": "_z.dx", "ions": "_ions.dx"}
        return {"input": Path(path)} | {key: Path(path).with_name(stem + end) for key, end in ends.items()}

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Writes the input file ``path``, and beside it the maps and the charges. Run APBS in that folder.

        Parameters
        ----------
        path
            The name of the input file, such as "protein.in". ``getFiles`` gives the others.
        overwrite
            Whether to replace existing files.

        Raises
        ------
        FileExistsError
            If one of the files exists and ``overwrite`` is not set.
        """
        files = self.getFiles(path)
        with contextlib.ExitStack() as stack:
            for key, file in files.items():
                self._write(key, files, stack.enter_context(publishing(file, overwrite)))

    def _write(self, key: str, files: dict[str, Path], path: str) -> None:
        """Writes one of the `files` under another name."""
        if key in ("input", "pqr"):
            Path(path).write_text(self._pqr_text() if key == "pqr" else self._input_text(files))
            return
        model, nodes = self._dielectric, self.grid
        grid = Grid(
            nodes.origin + np.where([key == axis for axis in "xyz"], nodes.spacing / 2, 0), nodes.spacing, nodes.shape
        )
        if model.surface == "gaussian" and key != "ions":  # It is simply taken at the middle of each edge.
            model.onGrid(self._reference, grid).save(path)
        else:
            DielectricMap(model._solver_maps(self._reference, nodes)[key].astype(np.float64), grid).save(path)

    def _pqr_text(self) -> str:
        """APBS reads only the five numbers. Spaces separate them however wide they are."""
        lengths = np.column_stack([self._reference, self._dielectric.radii]) * ANGSTROMS_PER_NM
        return "".join(
            "ATOM {:6d} X    UNK     1    {:9.4f} {:9.4f} {:9.4f} {charge:9.6f} {:7.4f}\n".format(
                atom + 1, *lengths[atom], charge=self._solver.charges[atom]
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
            temperature=self._solver.temperature,
        )
        names = {key: file.name for key, file in files.items()}
        stem = names["x"].removesuffix("_x.dx")
        salt = _IONS.format(salt=self._solver.salt) if self._solver.salt else ""
        return _INPUT.format(**names, stem=stem, salt=salt, common=common, inside=model.inside, outside=model.outside)
