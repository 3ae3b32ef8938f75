"""A measure's value for each atom in each frame."""

from functools import partial
from typing import Any

import numpy as np

from ... import files
from ...core.analyzer import Analyzer
from ...core.inputs import Floats
from ...core.measure import Measure, native_measure
from ...files.density import count_sources, holds_product
from ...files.kinds.reduce import average_by_residue
from ...files.output import PathLike
from ...trajectory.trajectory import Trajectory
from .. import export
from ..outputs import FRAMES, PLOT, SUMMARY, Exporter, Output
from ..runner import Runner
from ..selection import AtomChoice, Radii, Selection, follow_atoms, identities
from ..weights import Weights, add_weights
from . import Batch, Job


class DensityJob(Job):
    """A measure's value for each particle, or its mean over each residue."""

    def __init__(self, trajectory: Trajectory, selection: Selection, measure: Measure, per_residue: bool) -> None:
        super().__init__(selection)
        self.description = files.describeDensity(
            measure,
            identities(trajectory),
            periodic=bool(trajectory.periodic),
            perResidue=per_residue,
            **selection.for_file(),
        )
        self.description.attributes |= selection.followed_attributes()
        if "sources" in selection.followed and holds_product(self.description):
            self.description.fields["sourceCounts"] = files.Field("float32", self.description.fields["values"].shape)
        self._measure = measure
        self._residues = self.description.constants["atoms/residueIndex"] if per_residue else None

    def compute(self, analyzer: Analyzer, batch: Batch) -> dict[str, Any]:
        """The values and, if the sources of a distance product change, their number."""
        atoms = batch.arguments
        arrays = {"values": analyzer.density(batch.positions, self._measure, box=batch.boxes, **atoms)}
        if "sourceCounts" in self.description.fields:
            arrays["sourceCounts"] = count_sources(atoms["particles"], atoms["sources"], atoms.get("groups"))[None]
        return {name: self._in_columns(array, atoms["particles"]) for name, array in arrays.items()}

    def _in_columns(self, values: Floats, particles: Any) -> Floats:
        has_gaps = "particles" in self.selection.followed
        if has_gaps:
            chosen, values = values, np.full((len(values), len(self.selection.particles)), np.nan)
            values[:, particles] = chosen
        return values if self._residues is None else average_by_residue(values, self._residues, skip_nan=has_gaps)


def density_formats(trajectory: Trajectory) -> dict[str, Exporter | None]:
    """What a density file can be written as."""
    pdb = partial(export.write_density_pdb, trajectory=trajectory)
    return FRAMES | {".csv": export.write_csv, ".npy": export.write_npy, ".pdb": pdb}


def analyze(
    self: Runner,
    trajectory: Trajectory,
    output: PathLike,
    measure: Measure | None = None,
    *,
    select: AtomChoice = "all",
    sources: "AtomChoice | None" = None,
    exclude: str | None = None,
    follow: bool | None = None,
    radii: Radii = None,
    weights: Weights | None = None,
    perResidue: bool = False,
    summary: PathLike | None = None,
    plot: PathLike | None = None,
    overwrite: bool = False,
    resume: bool = False,
) -> None:
    """Writes a measure's value for each selected atom in each frame.

    Parameters
    ----------
    trajectory
        The frames.
    output
        A density file (.h5, .csv), an array of frames by atoms (.npy), or the first frame with each atom's mean as its
        B-factor (.pdb).
    measure
        By default the distance product. The values have its unit.
    select, sources, exclude
        The atoms that get a value, those that count towards it (by default the same), and the pairs to leave out.
    follow
        Whether selections that depend on positions, such as "around 6 protein", are evaluated anew in each frame. A
        followed ``select`` gives every atom of the structure a column, with NaN where it is not chosen.
        If it is None, such selections keep their first atoms, with a warning.
    radii
        For a measure that uses radii: one for every atom of the structure in nm, or what ``getRadii`` takes as
        ``extra``. By default they are those of ``getRadii``.
    weights
        What each source's term is multiplied by: "mass" (Da) or "charge" (e) from the structure, a number for every
        atom of the structure, or the path of a text or .npy file of those.
    perResidue
        Whether to write the mean over each residue's selected atoms instead.
    summary
        A .csv file for each residue's mean and standard deviation over the frames.
    plot
        A picture (.png, .pdf, .svg, .jpg) of those, and of the change over time.
    overwrite, resume
        What to do about existing files; see the class.
    """
    measure = Measure(native_measure(measure))
    selection = follow_atoms(trajectory, select, sources, exclude, follow)
    selection.find_radii(trajectory, measure, radii)
    inputs = add_weights(selection, trajectory.structure, weights) if weights is not None else []
    outputs = [Output(output, density_formats(trajectory)), Output(summary, SUMMARY), Output(plot, PLOT)]
    self._run(
        trajectory, DensityJob(trajectory, selection, measure, perResidue), outputs, overwrite, resume, inputs=inputs
    )
