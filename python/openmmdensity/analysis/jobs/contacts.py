"""The pairs of residues that touch in each frame."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._inputs import InputError, Length, as_length
from ...analyzer import Analyzer
from ...files.kinds.contacts import ContactFile, ContactMap, describe_contacts
from ...files.output import PathLike
from ...trajectory import Trajectory
from ..outputs import FRAMES, PLOT, SUMMARY, Exporter, Output
from ..runner import Runner
from ..selection import AtomChoice, identities, select_atoms
from . import LIST_WEIGHT, Batch, Job

# In nm: the usual contact distances between residues given by their atoms, and by one atom each.
_ATOM_CONTACT = 0.45
_BEAD_CONTACT = 0.8
_MAX_MAP_RESIDUES = 8192


class ContactJob(Job):
    """The pairs of residues that have selected atoms within the cutoff."""

    def __init__(self, trajectory: Trajectory, select: AtomChoice, cutoff: Length | None) -> None:
        selection = select_atoms(trajectory, select, exclude="residue")
        super().__init__(selection, LIST_WEIGHT)
        residues, self._rows = np.unique(selection.per_atom["groups"][selection.read], return_inverse=True)
        self._size = len(residues)
        if self._size > _MAX_MAP_RESIDUES:
            raise InputError(
                f"a contact map holds at most {_MAX_MAP_RESIDUES} residues, but the selection has {self._size}; "
                "select fewer, such as 'protein'"
            )
        default = _BEAD_CONTACT if self._size == len(selection.read) else _ATOM_CONTACT
        self._cutoff = default if cutoff is None else as_length("cutoff", cutoff)
        self.description = describe_contacts(
            self._cutoff, identities(trajectory), selection.particles, trajectory.periodic
        )

    def compute(self, analyzer: Analyzer, batch: Batch) -> dict[str, Any]:
        """Each frame's pairs, the lower first, in ascending order."""
        lists = analyzer.neighbors(batch.positions, self._cutoff, box=batch.boxes, half=True, **batch.arguments)
        return {"pairs": [self._between_residues(neighbors.pairs()) for neighbors in lists]}

    def _between_residues(self, pairs: NDArray[np.int32]) -> NDArray[np.intp]:
        first, second = self._rows[pairs.T]
        places = np.unique(np.minimum(first, second) * self._size + np.maximum(first, second))
        return np.column_stack(np.divmod(places, self._size))


def _write_matrix(file: ContactFile, path: str) -> None:
    np.save(path, file.contactMap().frequencies)


_MAP = SUMMARY | {".npy": _write_matrix}


def analyze(
    self: Runner,
    trajectory: Trajectory,
    cutoff: Length | None = None,
    *,
    select: AtomChoice = "all",
    output: PathLike | None = None,
    plot: PathLike | None = None,
    overwrite: bool = False,
    resume: bool = False,
) -> ContactMap | None:
    """Finds the fraction of frames in which two residues have selected atoms closer than the cutoff.

    Parameters
    ----------
    trajectory
        The frames.
    cutoff
        In nm: by default 0.45, or 0.8 if no residue has more than one selected atom.
    select
        The atoms, of at most 8,192 residues.
    output
        A contact file with every frame's pairs (.h5), a row for each pair that ever touches (.csv), or the square
        matrix (.npy).
    plot
        A picture of the map (.png, .pdf, .svg, .jpg).
    overwrite, resume
        What to do about existing files; see the class.

    Returns
    -------
    ContactMap
        The frequencies, residues and cutoff. It is None only if ``resume`` finds the work already finished.
    """
    outputs = [Output(output, FRAMES | _MAP), Output(plot, PLOT)]
    job = ContactJob(trajectory, select, cutoff)
    return self._run(trajectory, job, outputs, overwrite, resume, ContactFile.contactMap)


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

    def export(exporter: Exporter, _: object, path: str) -> None:
        runner._run(trajectory, job, [], False, False, lambda file: exporter(file, path))

    return [
        Output(path, {extension: partial(export, exporter) for extension, exporter in formats.items() if exporter})
        for path, formats in ((table, _MAP), (plot, PLOT))
    ]
