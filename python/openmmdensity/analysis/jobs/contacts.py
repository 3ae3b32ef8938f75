"""The pairs of residues, or of other groups, that touch in each frame."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.analyzer import Analyzer
from ...core.inputs import Floats, Frames, InputError, Length
from ...core.pairoptions import AtomLists, as_atom_lists, as_contact_options
from ...files import FrameFile, Table
from ...files.kinds.contacts import ContactFile, ContactMap, describe_contacts, require_dense, split_contacts
from ...files.output import PathLike
from ...trajectory.trajectory import Trajectory
from ..groups import ContactGroups
from ..outputs import FRAMES, PLOT, SERIES, SUMMARY, Exporter, Output
from ..reference import read_frame, read_structure
from ..runner import Runner
from ..selection import AtomChoice, follow_atoms, identities
from . import Batch, Job


class ContactJob(Job):
    """The pairs of groups that have a selected atom and a source within the cutoff."""

    def __init__(
        self,
        trajectory: Trajectory,
        select: AtomChoice,
        cutoff: Length | None,
        sources: "AtomChoice | None" = None,
        groups: str | ArrayLike = "residue",
        native: PathLike | int | None = None,
        separation: int = 4,
        follow: bool | None = False,
    ) -> None:
        selection, atoms = follow_atoms(trajectory, select, sources, None, follow), identities(trajectory)
        found = ContactGroups(atoms, selection.read, _label_atoms(trajectory, groups))
        #: The number of groups.
        self.size = found.count
        selection.per_atom["groups"] = found.numbers
        super().__init__(selection)
        cutoff = found.choose_cutoff(cutoff)
        pairs = np.empty((0, 2), np.int32)
        if native is not None:
            positions, box, lists = self._read_native(trajectory, native, select, sources)
            pairs = found.find_native(positions, box, cutoff, lists, separation)
        self._options = as_contact_options(cutoff, as_atom_lists(), pairs, by_frame=True)
        whole = selection.particles, selection.sources, found.numbers
        self.description = describe_contacts(cutoff, bool(trajectory.periodic), atoms, whole, found.constants, pairs)
        self.description.attributes |= selection.followed_attributes()

    def compute(self, analyzer: Analyzer, batch: Batch) -> dict[str, Any]:
        """Each frame's pairs, the lower first and in ascending order, and its fraction of the native ones."""
        options = self._options._replace(atoms=as_atom_lists(**batch.arguments))
        if options.atoms.is_empty:
            nothing = {"pairs": [np.empty((0, 2), np.int32)], "nativeFractions": [0.0]}
            return {name: nothing[name] for name in self.description.fields}
        return split_contacts(analyzer._native.contacts(Frames(batch.positions, batch.boxes).native(), options))

    def _read_native(
        self, trajectory: Trajectory, native: PathLike | int, select: AtomChoice, sources: "AtomChoice | None"
    ) -> tuple[Floats, Floats | None, AtomLists]:
        """The positions of the atoms that are read, the box, and which of the atoms take part."""
        selection, arguments = self.selection, self.selection.for_analyzer()
        if isinstance(native, int | np.integer):
            frame = read_frame(trajectory, selection.read, int(native))
            lists = as_atom_lists(**arguments | selection.choose_in_frame(trajectory, frame.frames[0]))
            return frame.positions[0], None if frame.boxes is None else frame.boxes[0], lists
        if selection.followed:
            raise InputError("with follow=True, the native contacts must be those of a frame and not of a file")
        positions = np.empty((len(selection.read), 3))
        for atoms, choice in ((selection.particles, select), (selection.sources, sources)):
            if atoms is not None and choice is not None:
                positions[selection.rows(atoms)] = read_structure(trajectory, atoms, native, choice)
        return positions, None, as_atom_lists(**arguments)


def _label_atoms(trajectory: Trajectory, groups: str | ArrayLike) -> ArrayLike | None:
    """A label for every atom, or None for residues."""
    if not isinstance(groups, str):
        return groups
    labels = {
        "residue": None,
        "chain": identities(trajectory).chainId,
        "segment": trajectory.structure.column("segids"),
    }
    if groups not in labels:
        raise InputError(f"groups must be 'residue', 'chain', 'segment' or a label for every atom, got {groups!r}")
    return labels[groups]


def _write_matrix(file: ContactFile, path: str) -> None:
    np.save(path, file.contactMap().frequencies)


_MAP = SUMMARY | {".npy": _write_matrix}


def analyze(
    self: Runner,
    trajectory: Trajectory,
    cutoff: Length | None = None,
    *,
    select: AtomChoice = "all",
    sources: "AtomChoice | None" = None,
    groups: str | ArrayLike = "residue",
    native: PathLike | int | None = None,
    separation: int = 4,
    follow: bool | None = None,
    output: PathLike | None = None,
    summary: PathLike | None = None,
    series: PathLike | None = None,
    plot: PathLike | None = None,
    overwrite: bool = False,
    resume: bool = False,
) -> ContactMap | None:
    """Finds the fraction of frames in which two residues, or other groups, have atoms closer than the cutoff.

    Parameters
    ----------
    trajectory
        The frames.
    cutoff
        In nm: by default 0.45, or 0.8 if no group has more than one selected atom.
    select, sources
        The atoms on the two sides of a contact, by default the same. They lie in at most 8,192 groups.
    groups
        "residue", "chain", "segment", or a number or name for every atom of the structure.
    native
        What has the native contacts: a structure file with the selected atoms in the same order, or the number of a
        frame. Each frame's fraction of them then goes to the contact file, the series and the plot.
    separation
        A native contact's residues are at least this far apart in their chain.
    follow
        Whether selections that depend on positions, such as "around 6 protein", are evaluated anew in each frame.
    output
        A contact file with every frame's pairs (.h5), a row for each pair that ever touches (.csv), or the square
        matrix (.npy).
    summary
        A file for those rows (.csv).
    series
        A file for each frame's number of contacts and native fraction (.csv).
    plot
        A picture of the map (.png, .pdf, .svg, .jpg).
    overwrite, resume
        What to do about existing files; see the class.

    Returns
    -------
    ContactMap
        The frequencies, residues and cutoff. It is None only if ``resume`` finds the work already finished.
    """
    job = ContactJob(trajectory, select, cutoff, sources, groups, native, separation, follow)
    require_dense(job.size)
    outputs = _list_outputs(output, summary, series, plot)
    return self._run(trajectory, job, outputs, overwrite, resume, ContactFile.contactMap, _list_inputs(native))


def tabulate(
    runner: Runner,
    trajectory: Trajectory,
    settings: dict[str, Any],
    *,
    output: PathLike | None,
    summary: PathLike | None,
    series: PathLike | None,
    plot: PathLike | None,
    overwrite: bool,
    resume: bool,
) -> Table | None:
    """`analyze` for any number of groups, which gives the table in place of the matrix. `settings` are the job's."""
    job = ContactJob(trajectory, **settings)
    if str(output).lower().endswith(".npy"):
        require_dense(job.size)
    outputs = _list_outputs(output, summary, series, plot)
    return runner._run(trajectory, job, outputs, overwrite, resume, FrameFile.summary, _list_inputs(settings["native"]))


def _list_outputs(
    output: PathLike | None, summary: PathLike | None, series: PathLike | None, plot: PathLike | None
) -> list[Output]:
    return [Output(output, FRAMES | _MAP), Output(summary, SUMMARY), Output(series, SERIES), Output(plot, PLOT)]


def _list_inputs(native: PathLike | int | None) -> list[PathLike | None]:
    return [] if isinstance(native, int | np.integer) else [native]


def map_beside(
    runner: Runner,
    trajectory: Trajectory,
    select: AtomChoice,
    cutoff: Length | None,
    table: PathLike | None,
    plot: PathLike | None,
) -> list[Output]:
    """A contact map and its picture as further outputs of another job. They are computed once that has finished."""
    job = ContactJob(trajectory, select, cutoff)
    require_dense(job.size)

    def export(exporter: Exporter, _: object, path: str) -> None:
        runner._run(trajectory, job, [], False, False, lambda file: exporter(file, path))

    return [
        Output(path, {extension: partial(export, exporter) for extension, exporter in formats.items() if exporter})
        for path, formats in ((table, _MAP), (plot, PLOT))
    ]
