"""What the analyses in implicit solvent share: the solute, its radii and charges, and the options of its models."""

import os
from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
import openmm
from numpy.typing import ArrayLike, NDArray

from ..core.inputs import Floats, InputError, Length, PathLike
from ..electrostatics.charges import read_charges
from ..electrostatics.dielectric import Dielectric
from ..electrostatics.solver import Electrostatics
from ..running.analysis import Analysis, Arrays
from ..running.options import Flag, option, spell_flag
from ..running.selection import AtomChoice, Default, Selection, find_solute, select_atoms
from ..running.sources import Source
from ..trajectory.matching import match_atoms
from ..trajectory.radii import getRadii, radii_of_structure
from ..trajectory.readers.formats import extension_of, read_structure
from ..trajectory.readers.opening import open_text, reading
from ._measures import radii_option

_SURFACE = (
    "a smooth dielectric, or the solvent-excluded surface (default: gaussian for its values, molecular to solve in)"
)
_MODEL = [
    Flag("--surface", _SURFACE, key="surface", more={"choices": ("gaussian", "molecular")}),
    Flag("--inside", "the dielectric constant of the solute (default: {})", "X", "inside"),
    Flag("--outside", "that of the solvent (default: 80)", "X", "outside"),
    Flag("--sigma", "gaussian: the width of an atom, in radii (default: 0.93)", "X", "sigma"),
    Flag("--exponent", "gaussian: above 1, atoms get sharper edges (default: 1)", "X", "exponent"),
    Flag("--probe-radius", "molecular: the radius of a solvent molecule (default: 0.14)", "NM", "probe"),
]
_SOLVER = {
    "salt": ("the concentration of a 1:1 salt (default: 0)", "MOLAR"),
    "temperature": ("for the salt's Debye length (default: 298.15)", "K"),
    "spacing": ("the grid's step (default: fine enough for the result)", "NM"),
    "padding": ("its margin around the solute (default: {padding})", "NM"),
    "tolerance": ("the factor by which a solve's residual must fall (default: {tolerance:g})", "X"),
    "maxIterations": ("before a solve fails (default: 200)", "N"),
}


def model_option(inside: float = 4) -> Mapping[str, Any] | None:
    """The option for the keywords of a Dielectric, whose help gives this default."""
    flags = [flag._replace(help=flag.help.format(inside)) for flag in _MODEL]
    return option(None, 'keywords of ``Dielectric``, such as ``{"inside": 2}``', flags=flags)


def solver_option(padding: float = 1, tolerance: float = 1e-6) -> Mapping[str, Any] | None:
    """The option for the keywords of an Electrostatics, whose help gives these defaults."""
    defaults = {"padding": padding, "tolerance": tolerance}
    flags = [
        Flag(spell_flag(name), text.format(**defaults), metavar, name) for name, (text, metavar) in _SOLVER.items()
    ]
    return option(None, 'keywords of ``Electrostatics``, such as ``{"salt": 0.15}``', flags=flags)


class SoluteAnalysis(Analysis):
    """An analysis of a solute in a dielectric."""

    _: KW_ONLY
    select: "AtomChoice | None" = option(
        None, "the solute: by default all but water, free ions and other solvent", "TEXT"
    )
    model: Mapping[str, Any] | None = model_option()
    radii: PathLike | None = option(
        None,
        "a PQR file or an OpenMM System as .xml, with radii and charges for all atoms or for the solute's: by default "
        "those of the structure, or radii by element",
        "FILE",
    )
    extraRadii: Mapping[str, Length] | None = radii_option(python='It is a dict such as ``{"Gd": 0.24}``.')

    def _select_solute(self, source: Source, has_images: bool, default: Default | None = None) -> Selection:
        if source.choice and not has_images:
            raise InputError("a solute in implicit solvent must be whole; leave out periodic=True")
        select = (default or find_solute(source)) if self.select is None else self.select
        selection = select_atoms(source, select, follow=self.follow, can_follow=(), has_images=has_images)
        selection.is_solute = True
        return selection

    def _read_parameters(self, source: Source, atoms: NDArray[Any], needs_radii: bool = True) -> tuple[Floats, Floats]:
        """The radii and charges of these atoms. The charges are zero if there are none."""
        structure, zeros = source.structure, np.zeros(len(atoms))
        path = "" if self.radii is None else os.fspath(self.radii)
        self.inputs += [path] if path else []
        if path and extension_of(path) == "xml":
            system = open_system(path)
            rows = find_rows(source, atoms, system.getNumParticles(), path)
            has_charges = any(isinstance(force, openmm.NonbondedForce) for force in system.getForces())
            radii = getRadii(system, self.extraRadii)[rows] if needs_radii else zeros
            return radii, read_charges(system, None).values[rows] if has_charges else zeros
        if path:
            if extension_of(path) != "pqr":
                raise InputError(f"radii=... takes a .pqr file or an OpenMM System as .xml, got {path}")
            structure = read_structure(path)
            atoms = match_atoms(source.structure, atoms, structure, path)
        try:
            radii = radii_of_structure(structure, atoms, self.extraRadii) if needs_radii else zeros
        except InputError as error:
            error.add_note("See extraRadii=..., select=... and radii=...")
            raise
        return radii, np.asarray(structure.column("charges", 0.0)[atoms], np.float64)

    def _require_charges(self, charges: Floats) -> Floats:
        if not charges.any():
            raise InputError(
                f"{self.radii or 'the structure'} has no charges for these atoms; use a PQR, PSF, prmtop or TPR file "
                "as the structure, or give a PQR file or a serialized System with radii=..."
            )
        return charges

    def _make_dielectric(self, radii: Floats, solute: ArrayLike | None = None, solves: bool = False) -> Dielectric:
        """The Dielectric of `model`, none of whose keywords may be without effect."""
        model = dict(self.model or {})
        dielectric = Dielectric(radii, solute, **model)
        dielectric = dielectric._for_solving() if solves else dielectric
        for name in {"sigma", "exponent", "probe"} & (model.keys() - dielectric._attributes().keys()):
            other = "gaussian" if dielectric.surface == "molecular" else "molecular"
            raise InputError(f"{name}=... has no effect on the {dielectric.surface} surface; see surface='{other}'")
        return dielectric


def find_rows(source: Source, atoms: NDArray[Any], count: int, path: str) -> NDArray[Any]:
    """Where these atoms are in a System, whose `count` particles are those or all of the structure's."""
    if count not in (len(atoms), total := len(source.structure)):
        raise InputError(f"{path} has {count} atoms, but the structure has {total} and the solute {len(atoms)}")
    return atoms if count == total else np.argsort(np.argsort(atoms))


def open_system(path: str) -> openmm.System:
    """The System in an XML file."""
    with reading(path), open_text(path) as text:
        system = openmm.XmlSerializer.deserialize(text.read())
    if not isinstance(system, openmm.System):
        raise InputError(f"{path} holds a {type(system).__name__}, not a System")
    return system


def record_solver(
    solver: Electrostatics, atoms: NDArray[Any], periodic: bool = False
) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The attributes and the constants by which a file records a solver, which has these atoms of the structure."""
    constants: Arrays = {"particles": atoms[solver.solute].astype(np.int32), "charges": solver.charges[solver.solute]}
    return solver._attributes(atoms, periodic), constants | (
        {} if solver.dielectric is None else {"radii": solver.radii[solver.solute]}
    )
