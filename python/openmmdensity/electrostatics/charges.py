"""The charges and the covalent bonds of an Electrostatics, as they are given or from a System."""

from typing import NamedTuple, TypeAlias

import numpy as np
import openmm
from numpy.typing import ArrayLike
from openmm import unit

from .._binary import swig
from ..core.inputs import Floats, Indices, InputError, as_numbers

#: Numbers in proton charges, a Quantity or a list of them, or a System with a NonbondedForce, or a Context of one.
Charges: TypeAlias = ArrayLike | unit.Quantity | openmm.System | openmm.Context


class ReadCharges(NamedTuple):
    """Checked charges, and what came with them."""

    values: Floats
    #: The System that they came from.
    system: openmm.System | None
    #: The values of its global parameters that they depend on.
    parameters: dict[str, float]


def read_charges(charges: Charges | None, count: int | None) -> ReadCharges:
    """A new array in proton charges, of this length if one is given."""
    context = charges if isinstance(charges, openmm.Context) else None
    system = charges if isinstance(charges, openmm.System) else context.getSystem() if context else None
    parameters = {}
    if system is not None:
        try:
            found = swig.readSystemCharges(system, context)
        except openmm.OpenMMException as error:
            raise InputError(str(error)) from None
        charges, parameters = found["charges"], found["parameters"]
    if charges is None:
        raise InputError("charges are missing; give a System, or take them from a PQR, PSF, prmtop or TPR file")
    if isinstance(charges, unit.Quantity):
        charges = charges.value_in_unit(unit.elementary_charge)
    elif isinstance(charges, list | tuple):
        charges = [as_quantity("a charge", charge, unit.elementary_charge) for charge in charges]
    array = as_numbers("charges", charges).copy()
    if array.ndim != 1 or count not in (None, len(array)):
        raise InputError(f"charges must be {count or 'a list of'} finite numbers, got shape {array.shape}")
    for index in np.flatnonzero(~np.isfinite(array))[:1]:
        raise InputError(f"charges must be {len(array)} finite numbers, got {array[index]} for particle {index}")
    return ReadCharges(array, system, parameters)


def read_bonds(system: openmm.System) -> Indices:
    """A System's covalent bonds, shape (B, 2). A Drude particle counts as its atom does."""
    forces = [force for force in system.getForces() if isinstance(force, openmm.DrudeForce)]
    riders = [force.getParticleParameters(k)[:2] for force in forces for k in range(force.getNumParticles())]
    return np.asarray(swig.readSystemBonds(system, np.array(riders, np.int32))["bonds"])


def as_quantity(name: str, value: float | unit.Quantity, wanted: unit.Unit) -> float:
    """A single number in this unit."""
    if isinstance(value, unit.Quantity):
        if not value.unit.is_compatible(wanted):
            raise InputError(f"{name} must be in a unit like {wanted}, got {value.unit}")
        value = value.value_in_unit(wanted)
    if (array := as_numbers(name, value)).ndim:
        raise InputError(f"{name} must be a single number, got shape {array.shape}")
    return float(array)
