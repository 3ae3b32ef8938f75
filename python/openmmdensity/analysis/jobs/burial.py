"""How buried each residue is: its accessible area, its coordination, and its depth in the molecule."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import files
from ...core.analyzer import Analyzer
from ...core.inputs import Floats, InputError, Length
from ...core.measure import Measure
from ...files.kinds.burial import describe_burial
from ...files.kinds.reduce import average_by_residue
from ...files.output import PathLike
from ...trajectory.trajectory import Trajectory
from .. import export
from ..outputs import FRAMES, PLOT, SUMMARY, Output
from ..runner import Runner
from ..selection import AtomChoice, Radii, Selection, find_atoms, identities
from . import Batch, Job

#: The largest accessible area of each amino acid in a chain, in nm^2: the theoretical values of Tien, Meyer, Sydykova,
#: Spielman and Wilke (PLoS ONE, 2013). They are for the probe below.
_LARGEST_AREAS = {
    "ALA": 1.29, "ARG": 2.74, "ASN": 1.95, "ASP": 1.93, "CYS": 1.67, "GLN": 2.25, "GLU": 2.23, "GLY": 1.04, "HIS": 2.24,
    "ILE": 1.97, "LEU": 2.01, "LYS": 2.36, "MET": 2.24, "PHE": 2.40, "PRO": 1.59, "SER": 1.55, "THR": 1.72, "TRP": 2.85,
    "TYR": 2.63, "VAL": 1.74,
}  # fmt: skip
_WATER_PROBE = 0.14
#: The heavy atoms of each within a chain.
_HEAVY_ATOMS = dict(zip(_LARGEST_AREAS, (5, 11, 8, 8, 6, 9, 9, 4, 10, 8, 8, 9, 8, 11, 7, 6, 7, 14, 12, 7), strict=True))
#: Force fields' names for states of protonation and bonding.
_STATES = {
    "ARG": "ARGN", "ASP": "ASH ASPH ASPP", "CYS": "CYX CYM CYS1 CYS2 CYSH", "GLU": "GLH GLUH GLUP",
    "HIS": "HID HIE HIP HSD HSE HSP HISA HISB HISD HISE HISH HIS1 HIS2", "LYS": "LYN LSN LYSH LYSN", "MET": "MSE",
}  # fmt: skip
_STANDARD_NAMES = {name: name for name in _LARGEST_AREAS} | {
    state: name for name, states in _STATES.items() for state in states.split()
}

#: Of the smooth counts, this one follows the accessible area closely. It leaves out an atom's own residue.
_COORDINATION = Measure.coordination(0.7, cutoff=1.2)


class BurialJob(Job):
    """Three measures of the heavy atoms, each reduced to one number for a residue."""

    def __init__(self, trajectory: Trajectory, atoms: files.Atoms, selection: Selection, area: Measure) -> None:
        super().__init__(selection, weight=2)
        self._area = area
        residues = np.asarray(atoms.residueIndex)
        self._groups, self._residues = residues[selection.read], residues[selection.particles]
        _, first, self._sizes = np.unique(self._residues, return_index=True, return_counts=True)
        sources = selection.particles if selection.sources is None else selection.sources
        self._partners = (len(sources) - np.isin(selection.particles, sources)).astype(np.float64)
        self._partners[self._partners == 0] = np.nan
        largest = _find_largest_areas(np.asarray(atoms.residueName)[selection.particles[first]], self._sizes)
        if not np.isclose(area.parameters["probe"], _WATER_PROBE):
            largest[:] = np.nan
        settings = area.parameters | {"periodic": bool(trajectory.periodic)}
        self.description = describe_burial(atoms, selection.for_file(), largest, settings)

    def compute(self, analyzer: Analyzer, batch: Batch) -> dict[str, Any]:
        """The sum of each residue's areas, and the means of the others."""

        def measure(kind: Measure | None = None, groups: NDArray[Any] | None = None) -> Floats:
            return np.asarray(
                analyzer.density(batch.positions, kind, box=batch.boxes, groups=groups, **batch.arguments)
            )

        return {
            "areas": average_by_residue(measure(self._area), self._residues) * self._sizes,
            "coordinations": average_by_residue(measure(_COORDINATION, groups=self._groups), self._residues),
            "geometricMeanDistances": np.exp(average_by_residue(measure() / self._partners, self._residues)),
        }


def _find_largest_areas(names: NDArray[Any], sizes: NDArray[Any]) -> Floats:
    """For residues of these names and numbers of heavy atoms. It is NaN but for whole amino acids."""
    areas = np.full(len(names), np.nan)
    for index, (name, size) in enumerate(zip(np.char.upper(names).tolist(), sizes.tolist(), strict=True)):
        # Amber's ends of chains are NALA and CALA.
        standard = _STANDARD_NAMES.get(name) or (_STANDARD_NAMES.get(name[1:]) if name[:1] in "NC" else None)
        if standard is not None and size >= _HEAVY_ATOMS[standard]:
            areas[index] = _LARGEST_AREAS[standard]
    return areas


def _find_heavy_atoms(trajectory: Trajectory, name: str, choice: AtomChoice) -> NDArray[Any]:
    indices = find_atoms(trajectory, name, choice)
    structure = trajectory.structure
    heavy = indices[~np.isin(structure.elements[indices], ("H", "D", "T")) & ~structure.is_massless[indices]]
    if not len(heavy):
        raise InputError(f"{name} has no heavy atoms, and burial is measured on those")
    return np.asarray(heavy)


def _warn_of_missing_protein(atoms: files.Atoms, particles: NDArray[Any]) -> None:
    """A part of a protein, taken alone, is exposed wherever the rest would cover it."""
    is_protein = np.isin(np.asarray(atoms.residueName), list(_STANDARD_NAMES))
    is_protein &= np.isin(np.asarray(atoms.element), ("C", "N", "O", "S"))
    if missing := int(is_protein.sum() - is_protein[particles].sum()):
        warnings.warn(
            f"{missing} heavy atoms of the protein are not selected, and so bury nothing; "
            "to count them, give the sources 'protein'",
            stacklevel=3,
        )


def _write_pdb(file: files.FrameFile, path: str, trajectory: Trajectory) -> None:
    table = file.summary()
    is_relative = bool(np.isfinite(table["relativeArea"]).all())
    means = table["relativeArea" if is_relative else "areaNm2"]
    meaning = f"the residue's mean {'relative ' * is_relative}accessible area over {len(file)} frames"
    of_atoms = means[np.unique(file.atoms["residueIndex"], return_inverse=True)[1]]
    export.write_pdb(path, trajectory, file.particles, of_atoms, meaning, "dimensionless" if is_relative else "nm^2")


def analyze(
    self: Runner,
    trajectory: Trajectory,
    *,
    select: AtomChoice = "protein",
    sources: "AtomChoice | None" = None,
    radii: Radii = None,
    probe: Length = _WATER_PROBE,
    points: int = 960,
    output: PathLike | None = None,
    summary: PathLike | None = None,
    plot: PathLike | None = None,
    pdb: PathLike | None = None,
    overwrite: bool = False,
    resume: bool = False,
) -> files.Table | None:
    """Finds how buried each residue is. Hydrogens and massless sites are left out.

    Parameters
    ----------
    trajectory
        The frames.
    select
        The atoms whose residues get a row.
    sources
        The atoms that can bury them. By default the same.
    radii
        One for every atom of the structure in nm, or what ``getRadii`` takes as ``extra``. By default those of
        ``getRadii``.
    probe, points
        The radius of the solvent in nm, and the test points on each atom.
    output
        A burial file with every frame (.h5), the table (.csv), or the same as ``pdb``.
    summary, plot
        A .csv file for the table, and a picture of it (.png, .pdf, .svg, .jpg).
    pdb
        The first frame, with each residue's mean relative area as its B-factor. If a residue has none, all get their
        absolute area instead.
    overwrite, resume
        What to do about existing files; see the class.

    Returns
    -------
    Table or None
        For each residue, the mean and standard deviation over the frames of its accessible area (nm^2), its relative
        area, its coordination, and its geometric mean distance to the sources (nm). None if a resumed run had already
        finished and kept no frames.
    """
    area = Measure.surfaceArea(probe, points)
    particles = _find_heavy_atoms(trajectory, "select", select)
    selection = Selection(particles, None if sources is None else _find_heavy_atoms(trajectory, "sources", sources))
    selection.find_radii(trajectory, area, radii)
    atoms = identities(trajectory)
    if sources is None:
        _warn_of_missing_protein(atoms, particles)
    coloured = {".pdb": partial(_write_pdb, trajectory=trajectory)}
    outputs = [
        Output(output, FRAMES | SUMMARY | coloured),
        Output(summary, SUMMARY),
        Output(plot, PLOT),
        Output(pdb, coloured),
    ]
    job = BurialJob(trajectory, atoms, selection, area)
    return self._run(trajectory, job, outputs, overwrite, resume, files.FrameFile.summary)
