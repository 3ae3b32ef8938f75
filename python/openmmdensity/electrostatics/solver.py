"""Potentials, fields and solvation energies, from the Poisson-Boltzmann equation or from Coulomb's law."""

import copy
import functools
import zlib
from typing import Any, Self, TypeAlias

import numpy as np
import openmm
from numpy.typing import ArrayLike, NDArray
from openmm import unit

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
    as_integer,
    as_integers,
    as_length,
    as_pairs,
    as_points,
    require_flat,
)
from .charges import Charges, as_quantity, read_bonds, read_charges
from .dielectric import Dielectric, check_atoms, sum_by_group
from .maps import PotentialMap

#: One frame, a stack of frames, or a Context for its current positions.
Positions: TypeAlias = Lengths | openmm.Context

_RECORDED = ("salt", "temperature", "padding", "tolerance")


class Electrostatics:
    """Potentials, fields and solvation energies of point charges, in nm, e and kJ/mol.

    With a Dielectric it solves the linear Poisson-Boltzmann equation for the charges of the solute, on a grid that
    follows the solute from frame to frame. With ``dielectric=None``, potentials and fields are Coulomb sums in vacuum.

    Every call takes one frame of all atoms, shape (N, 3); a stack, shape (F, N, 3), which adds a first axis to the
    result; or an OpenMM Context, whose positions then stay on its device. Only a solute of several molecules in a
    periodic Context is downloaded, to put them into one image. ``firstFrame`` is the number that error
    messages give the first frame. Results repeat bit for bit on one platform and machine. The settings, and
    those of the dielectric, are fixed when it is made.

    Parameters
    ----------
    dielectric
        The solute and its solvent, or None. In arrays of positions the solute must be in one piece. Unless the
        dielectric's surface was chosen, it is the molecular one.
    charges
        The charge of every atom of the positions, in proton charges, or a System whose NonbondedForces have them.
        Their parameter offsets count at the default values, or at the current ones if a Context is given instead.
    salt
        The concentration of a 1:1 salt, in mol/L. Its ions have a radius of 0.2 nm.
    temperature
        In kelvin. It enters only through the Debye length.
    spacing
        The grid's step in nm. By default it is 0.05 nm, or finer where a result needs that: see ``energy``.
    padding
        How far the grid reaches beyond the solute's atoms, in nm.
    covalentBonds
        Pairs of atoms, shape (B, 2). By default the System's, if the charges come from one. They tell which atoms are
        one molecule, and so share a periodic image.
    excludeBonded
        A site that follows atoms also leaves out the charges within this many covalent bonds, if those are known.
        By default that is 2, unless a call's ``groups`` say what to leave out.
    tolerance, maxIterations
        A solve ends when the norm of the residual has fallen by this factor, and fails after this many iterations.
    analyzer
        The platform for arrays of positions. By default the dielectric's, or else the fastest.

    Raises
    ------
    openmm.OpenMMException
        For a bad argument. From a call also for a site off the grid, a grid too large for memory, a solve that does
        not converge, or a result that no grid resolves.
    """

    def __init__(
        self,
        dielectric: Dielectric | None,
        charges: Charges,
        salt: float | unit.Quantity = 0,
        temperature: float | unit.Quantity = 298.15,
        spacing: Length | None = None,
        *,
        padding: Length = 1.0,
        tolerance: float = 1e-6,
        maxIterations: int = 200,
        covalentBonds: ArrayLike | None = None,
        excludeBonded: int | None = None,
        analyzer: Analyzer | None = None,
    ) -> None:
        if dielectric is not None and not isinstance(dielectric, Dielectric):
            raise InputError(f"dielectric must be a Dielectric or None, got {type(dielectric).__name__}")
        #: The model that is solved in, with the surface that it has here.
        self.dielectric = None if dielectric is None else dielectric._for_solving()
        values, system, self._parameters = read_charges(charges, None if dielectric is None else len(dielectric.radii))
        #: The charge of every atom, in proton charges.
        self.charges: Floats = values
        self.charges.flags.writeable = False
        if covalentBonds is None and system is not None:
            covalentBonds = read_bonds(system)
        #: Shape (B, 2), or None if they are not known.
        self.covalentBonds = (
            None if covalentBonds is None else as_pairs("covalentBonds", covalentBonds, "two atoms").copy()
        )
        self.excludeBonded = None if excludeBonded is None else as_integer("excludeBonded", excludeBonded)
        self.salt = as_quantity("salt", salt, unit.molar)
        self.temperature = as_quantity("temperature", temperature, unit.kelvin)
        #: In nm, or None if it is chosen for each result.
        self.spacing = None if spacing is None else as_length("spacing", spacing)
        self.padding = as_length("padding", padding)
        self.tolerance, self.maxIterations = float(tolerance), as_integer("maxIterations", maxIterations)
        self._native = self._make_native()
        if analyzer is not None:
            self.analyzer = analyzer

    @functools.cached_property
    def analyzer(self) -> Analyzer:
        """What computes with arrays of positions."""
        return Analyzer() if self.dielectric is None else self.dielectric.analyzer

    @property
    def radii(self) -> Floats:
        """The radius of every atom, which is zero without a dielectric."""
        return np.zeros(len(self.charges)) if self.dielectric is None else self.dielectric.radii

    @property
    def solute(self) -> Indices:
        """The atoms whose charges count: the dielectric's solute, or without one all."""
        return np.arange(len(self.charges), dtype=np.int32) if self.dielectric is None else self.dielectric.solute

    def checkAtoms(self, name: str, atoms: ArrayLike) -> Indices:
        """A checked copy of a list of atom indices, with the arguments and errors of ``Dielectric.checkAtoms``."""
        return check_atoms(name, atoms, len(self.charges))

    def energy(self, positions: Positions, *, part: ArrayLike | None = None, firstFrame: int = 0) -> float | Floats:
        """The polar solvation energy: that in the dielectric and salt, less that in a uniform ``inside``.

        Without a given spacing it is within 3% of the converged energy, and with ``part`` within 1 kJ/mol plus 2%. Each
        frame gets its own grid for that, whatever other frames there are.

        Parameters
        ----------
        positions, firstFrame
            As the class describes them.
        part
            Some atoms of the solute, such as a ligand. The result is then the polar term of their binding: the energy
            of the whole solute, less that of this part alone and that of the rest alone, on one grid.

        Returns
        -------
        float or ndarray, shape (F,)
            In kJ/mol.

        Warns
        -----
        UserWarning
            If a given spacing leaves the energy far from converged.
        """
        energies = self._solvate(positions, firstFrame, None, part)["energy"]
        return energies if energies.ndim else float(energies)

    def energyShares(
        self,
        positions: Positions,
        groups: ArrayLike | None = None,
        *,
        part: ArrayLike | None = None,
        firstFrame: int = 0,
    ) -> Floats:
        """Each atom's share of ``energy``: half its charge times the reaction potential there.

        Parameters
        ----------
        positions, firstFrame
            As the class describes them.
        groups
            An integer for every atom, such as its residue's index, to add up the shares by.
        part
            As for ``energy``.

        Returns
        -------
        ndarray, shape (P,) or (F, P)
            In kJ/mol, for each atom of the solute in its order, or for each of their groups in ascending order.
        """
        if groups is None:
            return self._solvate(positions, firstFrame, None, part)["shares"]
        ids = require_flat("groups", as_integers("groups", groups, np.int32))
        if len(ids) != len(self.charges):
            raise InputError(
                f"groups must have one value for each of the {len(self.charges)} particles, got {len(ids)}"
            )
        return sum_by_group(self._solvate(positions, firstFrame, None, part)["shares"], ids[self.solute])

    def potential(
        self,
        positions: Positions,
        points: Lengths | None = None,
        *,
        atoms: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sources: ArrayLike | None = None,
        box: Lengths | None = None,
        firstFrame: int = 0,
    ) -> Floats:
        """The potential at fixed points, or at sites that follow atoms.

        A charge that is exactly at a site adds no Coulomb term there.

        Parameters
        ----------
        positions, firstFrame
            As the class describes them.
        points
            Shape (Q, 3), in nm. With a dielectric they must lie within ``padding`` of the box around the solute.
        atoms
            In place of points, the indices of Q atoms. The charges of each one's own group are left out, and those
            within ``excludeBonded`` bonds, though those atoms still displace the solvent. With a dielectric, each
            different set of them costs a solve.
        groups
            An integer for every atom, such as its residue's index. By default each atom is a group of its own.
        sources
            The atoms whose charges count: by default the solute, or without a dielectric all.
        box
            Only without a dielectric: the box vectors as rows, for all frames or for each. Every molecule then counts
            whole, in the image where its centre is nearest. Without ``covalentBonds``, each atom of an array is one. A
            Context brings its own box, if its System is periodic.

        Returns
        -------
        ndarray, shape (Q,) or (F, Q)
            In kJ/mol/e.
        """
        return self._sample(positions, box, firstFrame, None, points, atoms, None, groups, sources)["potential"]

    def field(
        self,
        positions: Positions,
        points: Lengths | None = None,
        *,
        atoms: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sources: ArrayLike | None = None,
        box: Lengths | None = None,
        firstFrame: int = 0,
    ) -> Floats:
        """The electric field, which points away from positive charge. The arguments are those of ``potential``.

        Returns
        -------
        ndarray, shape (Q, 3) or (F, Q, 3)
            In kJ/mol/nm/e. One of those is 0.10364 MV/cm.
        """
        return self._sample(positions, box, firstFrame, None, points, atoms, None, groups, sources)["field"]

    def fieldAlongBonds(
        self,
        positions: Positions,
        bonds: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        sources: ArrayLike | None = None,
        box: Lengths | None = None,
        firstFrame: int = 0,
    ) -> Floats:
        """The mean of the field at two atoms, projected on the direction from the first to the second.

        Parameters
        ----------
        positions, firstFrame
            As the class describes them.
        bonds
            Shape (B, 2), the indices of the atoms. The charges that either atom would leave out are left out at both.
        groups, sources, box
            As for ``potential``.

        Returns
        -------
        ndarray, shape (B,) or (F, B)
            In kJ/mol/nm/e.
        """
        arrays = self._sample(positions, box, firstFrame, None, None, None, bonds, groups, sources)
        return arrays.get("along", arrays["potential"])  # Without bonds both are empty.

    def onGrid(
        self, positions: Positions, grid: Grid, *, box: Lengths | None = None, firstFrame: int = 0
    ) -> PotentialMap:
        """The potential of one frame at a grid's points, in kJ/mol/e. ``MapAverage`` takes the mean over many.

        Parameters
        ----------
        positions : array of shape (N, 3), or Context
            One frame, in nm.
        grid
            Where the potential is taken. The solver's own grid grows to cover it.
        box, firstFrame
            As for ``potential``.

        Raises
        ------
        InputError
            If the positions are a stack.
        """
        request = native_grid(grid, np.float64, 1, 0)
        if not isinstance(positions, openmm.Context) and (frames := Frames(positions)).isStack:
            raise InputError(f"positions must be one frame, got shape {frames.positions.shape}; see MapAverage")
        if self.dielectric is None:
            values = self.potential(positions, grid.points().reshape(-1, 3), box=box, firstFrame=firstFrame)
            return PotentialMap(values.reshape(grid.shape), grid)
        at, _kept = self._place(positions, box, firstFrame, None)
        return PotentialMap(self._native.samplePotentialMap(at, request)["values"], grid)

    def __setattr__(self, name: str, value: object) -> None:
        if name != "analyzer" and "_native" in vars(self):
            raise AttributeError(f"an Electrostatics cannot be changed; make a new one for another {name}")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_native", "analyzer")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        vars(self)["_native"] = self._make_native()

    def _make_native(self) -> swig.Electrostatics:
        names = (*_RECORDED, "spacing", "maxIterations", "covalentBonds", "excludeBonded")
        model = None if self.dielectric is None else self.dielectric._as_native()
        return swig.Electrostatics(model, self.charges, {name: getattr(self, name) for name in names})

    def _attributes(self, indices: NDArray[Any], periodic: bool = False) -> dict[str, Any]:
        """The numbers by which a file records this solver, whose atoms have these indices in the file's structure."""
        attributes: dict[str, Any] = {"surface": "none"}
        if self.dielectric is not None:
            attributes = self.dielectric._attributes() | {name: getattr(self, name) for name in _RECORDED}
            attributes["spacing"] = "chosen" if self.spacing is None else self.spacing
        if self.covalentBonds is not None and len(self.covalentBonds) and (periodic or self.excludeBonded):
            bonds = np.unique(np.sort(np.asarray(indices, "<i8")[self.covalentBonds], axis=1), axis=0)
            attributes["covalentBonds"] = f"{len(bonds)} with the CRC {zlib.crc32(bonds.tobytes()):08x}"
            attributes["excludeBonded"] = self.excludeBonded or 0
        return attributes

    def _with_bonds_of(self, system: openmm.System, reach: int) -> Self:
        """A copy with a System's bonds, of which its sites leave out `reach`, as far as this one does not say."""
        bonds = read_bonds(system) if self.covalentBonds is None else self.covalentBonds
        twin = copy.copy(self)
        twin.__setstate__(
            {"covalentBonds": bonds, "excludeBonded": reach if self.excludeBonded is None else self.excludeBonded}
        )
        return twin

    def _require_parameters(self, context: openmm.Context) -> None:
        """Refuses a Context in which parameter offsets give other charges."""
        current = context.getParameters() if self._parameters else {}
        for name, value in self._parameters.items():
            if name in current and current[name] != value:
                raise InputError(
                    f"the charges are those for {name} = {value:g}, but the Context has {current[name]:g}; make the "
                    "Electrostatics with the Context as its charges, or with a list of them to keep them fixed"
                )

    def _place(
        self, positions: Positions, box: Lengths | None, first: int, analyzer: Analyzer | None
    ) -> tuple[swig.Conformations, Frames | None]:
        """The positions as the bindings take them, and the arrays that must be kept while those are in use."""
        if not isinstance(positions, openmm.Context):
            frames = Frames(positions, box, first=first)
            return swig.Conformations.ofFrames((analyzer or self.analyzer)._native, frames.native()), frames
        if box is not None:
            raise InputError("a Context brings its own box; leave out box")
        self._require_parameters(positions)
        return swig.Conformations.ofContext(positions), None

    def _solvate(
        self, positions: Positions, first: int, analyzer: Analyzer | None, part: ArrayLike | None = None
    ) -> dict[str, Floats]:
        """Gives "energy", "shares" and each frame's "spacing". With a part also "energies": whole, part and rest."""
        at, _kept = self._place(positions, None, first, analyzer)
        return self._native.computeEnergy(at, as_indices("part", part))

    def _sample(
        self,
        positions: Positions,
        box: Lengths | None,
        first: int,
        analyzer: Analyzer | None,
        points: Lengths | None = None,
        atoms: ArrayLike | None = None,
        bonds: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sources: ArrayLike | None = None,
    ) -> dict[str, Floats]:
        if sum(sites is not None for sites in (points, atoms, bonds)) != 1:
            raise InputError("give either points or atoms")
        if points is not None and groups is not None:
            raise InputError("groups has no effect at points, which belong to no group; choose charges with sources")
        at, frames = self._place(positions, box, first, analyzer)
        sites = {
            "points": None if points is None else as_points(points, 3 if frames is None else frames.dimensions),
            "atoms": as_indices("atoms", atoms),
            "bonds": None if bonds is None else as_pairs("bonds", bonds, "two atoms"),
            "groups": as_indices("groups", groups),
            "sources": as_indices("sources", sources),
        }
        return self._native.sampleSites(at, sites)
