"""Adding Forces to a simulation that is already running."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import openmm

from .._binary import swig
from ..core.inputs import InputError

if TYPE_CHECKING:
    from openmm import app


def attach(simulation: "app.Simulation | openmm.Context", *forces: openmm.Force) -> None:
    """Add Forces to a running Simulation, and keep its whole state.

    Observers, which are this package's Forces without an energy function, join the live Context at once: the trajectory
    goes on exactly as it would have. Any other Force makes OpenMM rebuild the Context. That keeps the positions,
    velocities, box, time, step count, parameters, the integrator's state and random numbers, and the running averages.

    Parameters
    ----------
    simulation : openmm.app.Simulation or openmm.Context
        Its System takes over the Forces, as with ``System.addForce``.
    *forces : openmm.Force
        Any Forces that are in no System yet, such as a DensityForce or a CustomCVForce that holds one.

    Raises
    ------
    InputError
        If an argument is no Force, or already belongs to a System or to another Force.
    openmm.OpenMMException
        If a Force does not fit the System. None of the Forces is then added, and the simulation can go on.
    """
    context = getattr(simulation, "context", simulation)
    if not isinstance(context, openmm.Context):
        raise InputError(f"simulation must be a Simulation or a Context, got a {type(simulation).__name__}")
    _require_free(forces)
    natives = [native for force in forces if (native := _as_native(force)) is not None]
    for native in natives:
        swig.requireFits(native, context)

    if len(natives) == len(forces) and all(map(swig.canJoin, natives)):
        # All are in the System first, since one may make it periodic.
        for force in forces:
            context.getSystem().addForce(force)
        for native in natives:
            swig.joinContext(native, context)
    else:
        _rebuild_with(context, forces)


def _require_free(forces: Sequence[openmm.Force]) -> None:
    """Two owners would each delete the C++ object."""
    for index, force in enumerate(forces):
        if not isinstance(force, openmm.Force):
            raise InputError(f"attach takes Forces, each as an argument of its own, got a {type(force).__name__}")
        if not force.thisown or any(force is earlier for earlier in forces[:index]):
            raise InputError(
                f"this {type(force).__name__} already belongs to a System or to another Force, or is given twice; "
                "attach a copy.deepcopy of it, or call context.reinitialize(preserveState=True) if it is in this System"
            )


def _as_native(force: openmm.Force) -> swig.SelectionForce | None:
    return swig.DensityForce.downcast(force) or swig.NeighborListForce.downcast(force)


def _rebuild_with(context: openmm.Context, forces: Sequence[openmm.Force]) -> None:
    system = context.getSystem()
    count, checkpoint = system.getNumForces(), context.createCheckpoint()
    for force in forces:
        system.addForce(force)
    try:
        context.reinitialize(preserveState=True)
    except openmm.OpenMMException:
        while system.getNumForces() > count:
            system.removeForce(count)
        context.reinitialize()
        context.loadCheckpoint(checkpoint)
        raise
