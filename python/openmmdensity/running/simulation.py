"""A running simulation as a source of frames, and the hooks by which it is sampled without Python at every step."""

import functools
import inspect
import traceback
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray
from openmm import unit

from .._binary import swig
from ..core.inputs import Floats, as_lengths
from ..files import Atoms
from ..trajectory.boxes import NO_BOX, is_box
from ..trajectory.residues import Integers
from ..trajectory.scene import Scene
from ..trajectory.structure import Structure
from ..trajectory.trajectory import Batch
from .sources import Source

if TYPE_CHECKING:
    from openmm import app


class SimulationSource(Source):
    """The current state of a Simulation, and the user's `choice` of periodicity."""

    name = "the Topology"

    def __init__(self, simulation: "app.Simulation", choice: bool | None = None) -> None:
        self.context, system = simulation.context, simulation.system
        state, periodic = self.context.getState(positions=True), system.usesPeriodicBoundaryConditions()
        box = as_lengths("box", state.getPeriodicBoxVectors(asNumpy=True)) if periodic else NO_BOX
        self._named = Atoms.fromTopology(simulation.topology, system.getNumParticles())
        positions = as_lengths("positions", state.getPositions(asNumpy=True))
        super().__init__(Scene(self._read_structure(simulation), positions, box, choice, as_stored=True))
        self.choice = self.scene.periodic = choice
        if choice:
            self.require_box("periodic=True")

    @functools.cached_property
    def atoms(self) -> Atoms:
        return Atoms(**vars(self._named) | {"chainId": self.scene.composition.chains})

    def read_frame(self, atoms: Integers, periodic: bool, frame: int | None = None, solute: bool = False) -> Batch:
        batch = super().read_frame(atoms, periodic, frame)
        if not periodic and (assemble := self.find_assembly(atoms, atoms if solute else None)) is not None:
            assemble(batch.positions, self.scene.box[None])
        return batch

    def find_assembly(
        self, atoms: NDArray[Any], solute: NDArray[Any] | None
    ) -> Callable[[Floats, Floats], object] | None:
        """What puts a solute's molecules in one image, in frames of these atoms with boxes, if there are several.

        They are those of the atoms `solute`, by default all that is not solvent. OpenMM keeps each of them whole.
        """
        if not is_box(self.scene.box):
            return None
        labels, is_solvent = np.empty(len(self.structure), np.int32), self.scene.composition.is_solvent
        for number, molecule in enumerate(self.context.getMolecules()):
            labels[list(molecule)] = number
        is_moved = ~is_solvent if solute is None else np.isin(labels, labels[solute])
        is_moved &= ~self.structure.is_water | (not is_moved[self.structure.is_water].all())
        labels = np.where(is_moved, labels, -1)[atoms]
        if len(np.unique(labels[labels >= 0])) < 2:
            return None
        native = swig.Extractor(numAtoms=len(atoms), ends=np.empty(0, np.int32), limits=np.empty(0), labels=labels)
        return lambda frames, boxes: native.finish(
            positions=frames, boxes=boxes, chosen=np.empty(0, np.intp), out=np.empty((len(frames), 0, 3))
        )

    def _explain_no_box(self) -> str:
        return "the System is not periodic; use a method such as PME"

    def _read_structure(self, simulation: "app.Simulation") -> Structure:
        named, system = self._named, simulation.system
        count = system.getNumParticles()
        masses: Floats = np.array([system.getParticleMass(index).value_in_unit(unit.dalton) for index in range(count)])
        # An atom that is held in place has no mass either.
        masses[[index for index in np.flatnonzero(masses == 0).tolist() if not system.isVirtualSite(index)]] = np.nan
        ids = np.asarray(named.residueId, str)
        numbers = np.char.rstrip(ids, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
        is_number = np.char.isdigit(np.char.lstrip(numbers, "-"))
        columns = {
            "names": np.asarray(named.name, str),
            "elements": np.asarray(named.element, str),
            "resnames": np.asarray(named.residueName, str),
            "resids": np.where(is_number, numbers, "0").astype(np.int64),
            "chainIDs": np.asarray(named.chainId, str),
            "segids": np.asarray(named.chainId, str),
            "masses": masses,
        }
        residues = np.asarray(named.residueIndex)
        residues = np.where(residues < 0, residues.max(initial=0) + 1 + np.arange(count), residues)
        segments = np.unique(columns["segids"], return_inverse=True)[1]
        bonds = [(first.index, second.index) for first, second in simulation.topology.bonds()]
        return Structure(columns, np.unique(residues, return_inverse=True)[1], segments, lambda: bonds)


class Sampled(Protocol):
    """What the hooks need of a reporter's recording."""

    sampler: swig.Sampler
    background: bool
    interval: int

    def is_reporting_to(self, simulation: "app.Simulation") -> bool: ...
    def pass_on(self, step: int) -> None: ...
    def flush(self) -> None: ...
    def release_context(self) -> None: ...


class Hooks:
    """Stands in front of some methods of one Simulation, its Context and its Integrator, for its recordings.

    OpenMM has no hook at the end of a step. So `step` takes the steps in C++, and samples between them.
    """

    def __init__(self, simulation: "app.Simulation") -> None:
        self.recordings: weakref.WeakSet[Sampled] = weakref.WeakSet()
        self._simulation, self._context = weakref.ref(simulation), weakref.ref(simulation.context)
        self._samples_steps = False
        #: The number of coming steps that are known to need no sample.
        self.quiet_steps = 0
        _precede(simulation.context, "reinitialize", self._release_context)

    @classmethod
    def of(cls, simulation: "app.Simulation") -> "Hooks":
        """The hooks of a Simulation, which its Context keeps."""
        hooks: Hooks | None = vars(simulation.context).get("_densityHooks")
        if hooks is None or hooks._simulation() is not simulation:
            hooks = vars(simulation.context)["_densityHooks"] = cls(simulation)
        return hooks

    def sample_steps(self, simulation: "app.Simulation") -> None:
        """From now on samples the recordings in the background, and flushes them before any report or checkpoint."""
        if not self._samples_steps:
            self._samples_steps = True
            integrator = weakref.ref(simulation.integrator)
            vars(simulation.integrator)["step"] = lambda steps: self._step(integrator(), steps)
            _precede(simulation, "_generate_reports", self._flush)
            _precede(simulation, "saveState", self._flush)
            _precede(simulation.context, "createCheckpoint", self._flush)

    def _list_background(self) -> list[Sampled]:
        simulation = self._simulation()
        return [each for each in self.recordings if each.background and simulation and each.is_reporting_to(simulation)]

    def _release_context(self) -> None:
        for recording in list(self.recordings):
            recording.release_context()

    def _flush(self) -> None:
        for recording in self._list_background():
            recording.flush()

    def _step(self, integrator: Any, steps: int) -> None:
        own_step = type(integrator).step
        self.quiet_steps -= steps
        if self.quiet_steps >= 0 or not is_simulating() or not (recordings := self._list_background()):
            own_step(integrator, steps)
            return
        context: Any = self._context()
        samplers = [each.sampler for each in recordings]
        is_native = own_step.__module__ == "openmm.openmm"
        while steps > 0:
            if is_native:
                steps -= swig.stepAndSample(context, samplers, steps)
            else:  # An Integrator with a step of its own in Python.
                own_step(integrator, 1)
                steps -= 1
                swig.sampleIfDue(context, samplers)
            step = context.getStepCount()
            for recording in recordings:
                recording.pass_on(step)
            self.quiet_steps = min(each.interval - 1 - step % each.interval for each in recordings)


def is_simulating() -> bool:
    """Whether the caller is within a Simulation's own loop. Steps that are taken elsewhere give no reports."""
    return any(frame.f_code.co_name == "_simulate" for frame, _ in traceback.walk_stack(inspect.currentframe()))


def _precede(owner: Any, name: str, first: Callable[[], object]) -> None:
    """Makes one object's method call a function first. The object gets no cycle, so it ends when it is dropped."""
    reference, earlier = weakref.ref(owner), vars(owner).get(name)

    def method(*arguments: Any, **keywords: Any) -> Any:
        first()
        return (earlier or getattr(type(reference()), name).__get__(reference()))(*arguments, **keywords)

    vars(owner)[name] = method
