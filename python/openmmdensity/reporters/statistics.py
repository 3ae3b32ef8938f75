"""Reporters of RDFs, contacts and hydrogen bonds. They need no Force, and download no positions."""

import abc
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from openmm import Context, State

from .. import files
from .._binary import swig
from ..analysis.groups import ContactGroups
from ..core.inputs import Floats, Indices, InputError, Length, Lengths, as_lengths
from ..core.pairoptions import Angle, as_atom_lists, as_bond_options, as_contact_options, as_rdf_options
from ..files.kinds.contacts import describe_contacts, split_contacts
from ..files.kinds.hbonds import describe_hydrogen_bonds
from ..files.kinds.rdf import describe_rdf, split_rdf
from ..files.output import PathLike
from ..trajectory.donors import Chemistry
from .base import FileReporter, Frame

if TYPE_CHECKING:
    from openmm import app


def _require_atoms(name: str, indices: Indices | None, count: int) -> Indices:
    """Return the indices, by default all. There must be some, and they must be below `count`."""
    if indices is None:
        return np.arange(count, dtype=np.int32)
    if not len(indices):
        raise InputError(f"the selection is empty: {name} has no atoms")
    for index in indices[(indices < 0) | (indices >= count)][:1]:
        raise InputError(f"{name} contains index {index}, which is out of range for {count} particles")
    return indices


class _StatisticsReporter(FileReporter):
    """Completes its settings from the Simulation when that first steps. It is periodic if the System is."""

    _periodic: bool
    _statistics: swig.PairStatistics

    def _continue_after(self, simulation: "app.Simulation", step: int) -> files.Writer:
        if self._writer is None:
            self._periodic = simulation.system.usesPeriodicBoundaryConditions()
            self._statistics = swig.PairStatistics(self._periodic)
            self._set_up(simulation)
        return super()._continue_after(simulation, step)

    @abc.abstractmethod
    def _set_up(self, simulation: "app.Simulation") -> None:
        """Fill in the settings that come from the Topology or the System."""


class RdfReporter(_StatisticsReporter):
    """Writes a histogram of distances at regular steps. ``load(file).rdf()`` gives g(r) of all the frames.

    Parameters
    ----------
    file : str or path
        An HDF5 file (.h5, .hdf5).
    reportInterval : int
        A frame is written whenever the step count is a multiple of this.
    cutoff, bins, particles, sources, groups
        As for ``Analyzer.rdf``.
    append, overwrite, background
        As for a DensityReporter.

    Raises
    ------
    OpenMMException
        When the simulation steps, if its System is not periodic, the cutoff is beyond half the box, or a selection is
        empty.
    """

    def __init__(
        self,
        file: PathLike,
        reportInterval: int,
        cutoff: Length,
        bins: int = 200,
        *,
        particles: ArrayLike | None = None,
        sources: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        append: bool = False,
        overwrite: bool = False,
        background: bool = False,
    ) -> None:
        self._options = as_rdf_options(cutoff, bins, as_atom_lists(particles, sources, groups), by_frame=True)
        super().__init__(file, reportInterval, "rdf", append=append, overwrite=overwrite, background=background)

    def _set_up(self, simulation: "app.Simulation") -> None:
        if not self._periodic:
            raise InputError("an RDF needs a box, and the System is not periodic; use a method such as PME")
        particles = self._options.atoms.particles
        self._count = simulation.system.getNumParticles() if particles is None else len(particles)

    def _describe(self, atoms: files.Atoms) -> files.Description:
        return describe_rdf(self._options.cutoff, self._options.bins, atoms, *self._options.atoms)

    def _compute(self, context: Context, state: State) -> Frame:
        fields = split_rdf(self._statistics.rdf(context, self._options), self._count)
        return {name: stack[0] for name, stack in fields.items()}


class ContactReporter(_StatisticsReporter):
    """Writes the pairs of residues that touch at regular steps, and the fraction of the native contacts.

    Distances are between nearest images if the System is periodic. ``load(file).summary()`` gives the frequencies.

    Parameters
    ----------
    file : str or path
        An HDF5 file (.h5, .hdf5).
    reportInterval : int
        A frame is written whenever the step count is a multiple of this.
    cutoff : float, optional
        In nm: by default 0.45, or 0.8 if no group has more than one of the atoms.
    particles, sources : array of int, optional
        The atoms on the two sides of a contact: by default all, and the particles.
    groups : array of shape (N,), optional
        A number or name for every particle of the System. By default the groups are the Topology's residues.
    native : array of shape (N, 3), optional
        The positions of the native structure in nm, with its molecules whole.
    separation : int
        A native contact's residues are at least this far apart in their chain.
    append, overwrite, background
        As for a DensityReporter.

    Raises
    ------
    OpenMMException
        When the simulation first steps, if a selection is empty or does not fit the System.
    """

    def __init__(
        self,
        file: PathLike,
        reportInterval: int,
        cutoff: Length | None = None,
        *,
        particles: ArrayLike | None = None,
        sources: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        native: Lengths | None = None,
        separation: int = 4,
        append: bool = False,
        overwrite: bool = False,
        background: bool = False,
    ) -> None:
        self._cutoff, self._labels, self._separation = cutoff, groups, separation
        self._atoms = as_atom_lists(particles, sources)
        self._native = None if native is None else as_lengths("native", native).copy()
        super().__init__(file, reportInterval, "contacts", append=append, overwrite=overwrite, background=background)

    def _set_up(self, simulation: "app.Simulation") -> None:
        count = simulation.system.getNumParticles()
        particles, sources, _ = self._atoms
        used = _require_atoms("particles", particles, count)
        used = np.union1d(used, used if sources is None else _require_atoms("sources", sources, count))
        self._groups = ContactGroups(files.Atoms.fromTopology(simulation.topology, count), used, self._labels)
        cutoff, atoms = self._groups.choose_cutoff(self._cutoff), self._atoms._replace(groups=self._groups.numbers)
        pairs = np.empty((0, 2), np.int32)
        if self._native is not None:
            if self._native.shape != (count, 3):
                raise InputError(f"native must have shape ({count}, 3), got shape {self._native.shape}")
            pairs = self._groups.find_native(self._native, None, cutoff, atoms, self._separation)
        self._options = as_contact_options(cutoff, atoms, pairs, by_frame=True)

    def _describe(self, atoms: files.Atoms) -> files.Description:
        cutoff, lists, native, _ = self._options
        return describe_contacts(cutoff, self._periodic, atoms, lists, self._groups.constants, native)

    def _compute(self, context: Context, state: State) -> Frame:
        fields = split_contacts(self._statistics.contacts(context, self._options))
        return {name: stack[0] for name, stack in fields.items()}


class HydrogenBondReporter(_StatisticsReporter):
    """Writes the hydrogen bonds at regular steps. ``load(file).summary()`` gives each bond's occupancy.

    Distances are between nearest images if the System is periodic.

    Parameters
    ----------
    file : str or path
        An HDF5 file (.h5, .hdf5).
    reportInterval : int
        A frame is written whenever the step count is a multiple of this.
    donors, acceptors : array of int, optional
        As for ``Analyzer.hydrogenBonds``. By default they come from the Topology, as with ``getDonorsAndAcceptors``.
    particles : array of int, optional
        The atoms among which to look for those defaults: by default all.
    cutoff, angle, groups
        As for ``Analyzer.hydrogenBonds``.
    append, overwrite, background
        As for a DensityReporter.

    Raises
    ------
    OpenMMException
        When the simulation first steps, if there are no hydrogens or no acceptors.
    """

    def __init__(
        self,
        file: PathLike,
        reportInterval: int,
        donors: ArrayLike | None = None,
        acceptors: ArrayLike | None = None,
        *,
        particles: ArrayLike | None = None,
        cutoff: Length = 0.3,
        angle: Angle = 150,
        groups: ArrayLike | None = None,
        append: bool = False,
        overwrite: bool = False,
        background: bool = False,
    ) -> None:
        self._finds_donors, self._finds_acceptors = donors is None, acceptors is None
        self._particles = as_atom_lists(particles).particles
        self._options = as_bond_options(
            () if donors is None else donors, () if acceptors is None else acceptors, cutoff, angle, groups
        )
        super().__init__(file, reportInterval, "hbonds", append=append, overwrite=overwrite, background=background)

    def _set_up(self, simulation: "app.Simulation") -> None:
        def get_frame() -> tuple[Floats, Floats | None]:
            state = simulation.context.getState(getPositions=True)
            box = as_lengths("box", state.getPeriodicBoxVectors(asNumpy=True)) if self._periodic else None
            return as_lengths("positions", state.getPositions(asNumpy=True)), box

        if self._finds_donors or self._finds_acceptors:
            count, particles = simulation.topology.getNumAtoms(), self._particles
            chemistry = Chemistry.of_topology(simulation.topology, get_frame)
            polar = chemistry.find_polar(_require_atoms("particles", particles, count))
            self._options = self._options._replace(
                donors=chemistry.find_donors(polar) if self._finds_donors else self._options.donors,
                acceptors=polar if self._finds_acceptors else self._options.acceptors,
            )

    def _describe(self, atoms: files.Atoms) -> files.Description:
        return describe_hydrogen_bonds(self._options, self._periodic, atoms)

    def _compute(self, context: Context, state: State) -> Frame:
        return {"bonds": self._statistics.hydrogenBonds(context, self._options)["bonds"]}
