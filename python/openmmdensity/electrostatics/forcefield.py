"""A force field's charges and van der Waals terms, as formulas for the energy between two sets of atoms."""

import copy
import re
from typing import Any, NamedTuple

import numpy as np
import openmm
from numpy.typing import NDArray
from openmm import unit

from ..core.inputs import Floats, InputError
from ..core.measure import Measure
from ..trajectory.readers.prmtop import read_nonbonded
from .charges import read_bonds, read_charges

#: In kJ nm / (mol e^2).
COULOMB_CONSTANT = 138.93545764438198

#: Forces that hold no energy between two molecules: bonded terms, restraints, implicit solvents, thermostats and so on.
_LEFT_OUT = re.compile(
    r"Harmonic\w+|\w+TorsionForce|Custom(Angle|Bond|CentroidBond|CompoundBond|CV|External|GB|Volume)Force|GBSAOBCForce"
    r"|LCPOForce|RMSDForce|RGForce|OrientationRestraintForce|CMMotionRemover|\w+Barostat|\w+Thermostat"
    r"|DensityForce|NeighborListForce"
)
_COULOMB_TERM = re.compile(r"138\.93|\b(q|charge)[12]\b")
_LORENTZ_BERTHELOT = "sum(4*root1*root2*(x6*x6-x6)); x6=((sigma1+sigma2)/(2*r))^6"


class PairTerm(NamedTuple):
    """A formula for the energy of an atom with all its sources, and its parameters."""

    text: str
    parameters: dict[str, Any]

    @property
    def measure(self) -> Measure:
        """The formula, without a cutoff."""
        return Measure.formula(self.text)

    def of(self, atoms: NDArray[Any]) -> "PairTerm":
        """The same for some of the atoms."""
        chosen = {name: each[atoms] if isinstance(each, np.ndarray) else each for name, each in self.parameters.items()}
        return PairTerm(self.text, chosen)


class ForceField(NamedTuple):
    """What acts between molecules."""

    charges: Floats
    van_der_waals: list[PairTerm]
    #: The covalent bonds, and the further pairs that those terms do not hold for. Both have the shape (pairs, 2).
    bonds: NDArray[Any]
    exceptions: NDArray[Any]
    #: For implicit solvent, if it has any.
    radii: Floats | None = None

    def of(self, atoms: NDArray[Any]) -> "ForceField":
        """The same for some of the atoms."""
        rows = np.full(len(self.charges), -1)
        rows[atoms] = np.arange(len(atoms))
        bonds, exceptions = (rows[pairs][(rows[pairs] >= 0).all(1)] for pairs in (self.bonds, self.exceptions))
        terms, radii = [term.of(atoms) for term in self.van_der_waals], self.radii
        return ForceField(self.charges[atoms], terms, bonds, exceptions, None if radii is None else radii[atoms])


def make_coulomb(charges: Floats, inside: float) -> PairTerm:
    """Coulomb's law in a uniform medium."""
    return PairTerm("k*q*sum(q2/r)", {"k": COULOMB_CONSTANT / inside, "q": charges})


def read_prmtop(path: str, charges: Floats, bonds: NDArray[Any]) -> ForceField:
    """That of a prmtop file, whose structure has these charges and bonds."""
    types, tables, radii = read_nonbonded(path)
    parameters: dict[str, Any] = {"type": types.astype(np.float64)}
    for power, table in tables.items():
        parameters[f"c{power}"] = openmm.Discrete2DFunction(*table.shape, table.ravel())
    text = "+".join(f"c{power}(type1,type2)/r^{power}" for power in tables)
    return ForceField(charges, [PairTerm(f"sum({text})", parameters)], bonds, bonds[:0], radii)


def read_system(system: openmm.System) -> ForceField:
    """That of a System, with its global parameters at their default values."""
    terms, exceptions, charged = [], [], 0
    for force in system.getForces():
        if isinstance(force, openmm.NonbondedForce):
            charges, sigmas, epsilons = _list_particles(force).T
            charged += charges.any()
            if epsilons.any():
                terms.append(PairTerm(_LORENTZ_BERTHELOT, {"sigma": sigmas, "root": np.sqrt(epsilons)}))
            exceptions += [force.getExceptionParameters(index)[:2] for index in range(force.getNumExceptions())]
        elif isinstance(force, openmm.CustomNonbondedForce):
            terms.append(_read_custom(force))
            exceptions += [force.getExclusionParticles(index) for index in range(force.getNumExclusions())]
        else:
            _require_left_out(force)
    if charged > 1:
        raise _refuse("charges in several NonbondedForces")
    if not any(isinstance(force, openmm.NonbondedForce) for force in system.getForces()):
        raise _refuse("no NonbondedForce")
    pairs = np.array(exceptions, np.intp).reshape(-1, 2)
    return ForceField(read_charges(system, None).values, terms, read_bonds(system), pairs)


def _refuse(cause: str) -> InputError:
    return InputError(
        f"the System has {cause}, so its energy between molecules cannot be told as Coulomb and Lennard-Jones terms; "
        "give one of a force field with fixed charges, such as Amber's, CHARMM's or OPLS"
    )


def _require_left_out(force: openmm.Force) -> None:
    kind = type(force).__name__
    if kind == "Force":  # OpenMM has no class for a plugin's.
        kind = "".join(re.findall(r'\btype="(\w+)"', openmm.XmlSerializer.serialize(force))[:1])
    if not _LEFT_OUT.fullmatch(kind):
        raise _refuse(f"the Force {kind}")
    for index in range(force.getNumCollectiveVariables() if kind == "CustomCVForce" else 0):
        inner = openmm.XmlSerializer.clone(force.getCollectiveVariable(index))  # This has its own class.
        if isinstance(inner, openmm.NonbondedForce):
            raise _refuse("a NonbondedForce inside a CustomCVForce")


def _list_defaults(force: openmm.Force) -> dict[str, Any]:
    indices = range(force.getNumGlobalParameters())
    return {force.getGlobalParameterName(index): force.getGlobalParameterDefaultValue(index) for index in indices}


def _list_particles(force: openmm.NonbondedForce) -> Floats:
    """The charge, sigma and epsilon of each."""
    rows = map(force.getParticleParameters, range(force.getNumParticles()))
    values = np.array([[each.value_in_unit_system(unit.md_unit_system) for each in row] for row in rows]).reshape(-1, 3)
    defaults = _list_defaults(force)
    for name, atom, *scales in map(force.getParticleParameterOffset, range(force.getNumParticleParameterOffsets())):
        values[atom] += defaults[name] * np.array(scales)
    return values


def _read_custom(force: openmm.CustomNonbondedForce) -> PairTerm:
    """A formula's language is that of this Force, so its expression is taken as it is."""
    energy, *definitions = filter(str.strip, force.getEnergyFunction().split(";"))
    if _COULOMB_TERM.search(force.getEnergyFunction()):
        raise _refuse("charges in a CustomNonbondedForce")
    if force.getNumInteractionGroups():
        raise _refuse("a CustomNonbondedForce with interaction groups")
    definitions += ["=".join(force.getComputedValueParameters(index)) for index in range(force.getNumComputedValues())]
    parameters = _list_defaults(force)
    columns = np.array([force.getParticleParameters(atom) for atom in range(force.getNumParticles())]).T
    parameters |= {force.getPerParticleParameterName(index): column for index, column in enumerate(columns)}
    for index in range(force.getNumTabulatedFunctions()):
        parameters[force.getTabulatedFunctionName(index)] = copy.copy(force.getTabulatedFunction(index))
    return PairTerm("; ".join([f"sum({energy})", *definitions]), parameters)
