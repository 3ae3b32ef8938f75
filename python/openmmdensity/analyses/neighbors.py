"""Each frame's neighbor list."""

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..core.analyzer import Analyzer
from ..core.inputs import Floats, Frames, Length, as_length
from ..core.lists import list_stack
from ..core.neighborlist import NeighborList
from ..files import Description, Field, FrameFile, Table
from ..files.averages import average
from ..files.identities import label_atoms
from ..forces import NeighborListForce
from ..running.analysis import Arrays, PairAnalysis
from ..running.options import Options, option, required
from ..running.outputs import FRAMES, Exporter
from ..running.reporter import ForceReporter
from ..running.runner import FrameRun
from ..running.selection import Selection, find_everything
from ..running.simulation import SimulationSource
from ..running.sources import Source
from ..trajectory.trajectory import Batch, Trajectory

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ENTRY_FIELDS = {
    "distances": Field("float64", unit="nm", ragged=True),
    "vectors": Field("float64", (3,), "nm", ragged=True),
    "shifts": Field("int32", (3,), ragged=True),
}
_ATOMS_PER_NM3 = 100  # In a liquid.


class _Entries(Options):
    """What a file has of each entry of a list, beside its index."""

    _: KW_ONLY
    distances: bool = option(False, "also store the distances")
    vectors: bool = option(False, "also store the vectors from each atom to its neighbors")
    shifts: bool = option(False, "also store the neighbors' periodic images")


class Neighbors(_Entries, PairAnalysis):
    """List the neighbors of each atom in each frame.

    The summary has each atom's mean number of neighbors, and the series the length of each frame's list.

    ``load(output)[i]`` is the NeighborList of frame i.
    """

    output_help: ClassVar[str] = "every frame's list (.h5), whose indices count all atoms of the structure"
    is_for_frames: ClassVar[bool] = True

    cutoff: Length = option(0.5, "pairs strictly closer than this, in nm, are listed", "NM")
    _: KW_ONLY
    half: bool = option(False, "list each pair once")

    def prepare(self, source: Source) -> None:
        self.describe(source, self._select_pairs(source, find_everything(source)))

    def describe(self, source: Source, selection: Selection, by_type: Arrays | None = None) -> None:
        """The part of `prepare` that is left once the atoms are known. `by_type` has a Force's cutoffs and types."""
        self.selection, self._cutoff, atoms = selection, as_length("cutoff", self.cutoff), source.atoms
        entry_fields = {name: field for name, field in _ENTRY_FIELDS.items() if getattr(self, name)}
        fields = {"offsets": Field("int64", (len(selection.particles) + 1,)), "indices": Field("int32", ragged=True)}
        fields |= entry_fields | ({"boxes": Field("float64", (3, 3), "nm")} if selection.periodic else {})
        if "particles" in selection.followed:
            fields["selected"] = Field("uint8", selection.particles.shape)
        attributes = {
            "cutoff": self._cutoff,
            "periodic": selection.periodic,
            "half": bool(self.half),
            "numAtoms": len(atoms),
        }
        constants = atoms.selection(**selection.for_file()) | atoms.constants() | (by_type or {})
        self._cutoffs: float | Floats = self._cutoff
        if by_type:
            self._cutoffs, selection.per_atom["types"] = by_type["cutoffs"], by_type["types"]
        self.description = Description("neighbors", fields, attributes | selection.followed_attributes(), constants)
        self.shows_images = bool(self.shifts)
        share = len(selection.all_sources) / len(atoms)
        entries = 4 / 3 * np.pi * min(self._cutoff, 1e3) ** 3 * _ATOMS_PER_NM3 * share if self._cutoff > 0 else 0
        self.weight += int(entries * (1 + 2 * self.distances + 6 * self.vectors + 3 * self.shifts) / 6)

    def compute(self, analyzer: Analyzer, batch: Batch, atoms: Arrays) -> Arrays:
        flags = {name: bool(getattr(self, name)) for name in (*_ENTRY_FIELDS, "half")}
        arrays = list_stack(analyzer, Frames(batch.positions, batch.boxes), self._cutoffs, atoms, **flags)
        lengths, offsets = np.diff(arrays.pop("frameOffsets")), arrays["offsets"]
        self.selection.renumber(arrays["indices"])
        if "particles" in self.selection.followed:
            selected, counts = np.zeros((2, 1, len(self.selection.read)), np.int64)
            selected[0, atoms["particles"]], counts[0, atoms["particles"]] = 1, np.diff(offsets[0])
            arrays["selected"], offsets = selected.astype(np.uint8), np.pad(counts.cumsum(1), ((0, 0), (1, 0)))
        boxes = {} if batch.boxes is None else {"boxes": batch.boxes}
        return arrays | boxes | {"offsets": offsets, "lengths": lengths}

    def list_formats(self, trajectory: Trajectory) -> dict[str, Exporter | None]:
        return FRAMES


class Call(Neighbors, FrameRun):
    """``TrajectoryAnalyzer.neighbors``."""


class NeighborListReporter(_Entries, ForceReporter):
    """Writes a NeighborListForce's list at regular steps, and the box if the Force is periodic."""

    force: NeighborListForce = required("a Force in the simulation's System")

    def __post_init__(self) -> None:
        self._hold(NeighborListForce.cast(self.force))
        super().__post_init__()

    def _prepare(self, source: SimulationSource) -> Neighbors:
        native = self._force._native
        analysis = Neighbors.copy_from(self, cutoff=native.getCutoff(), half=native.getHalf())
        analysis.describe(source, self._select(source), native.readCutoffs())
        analysis.is_as_stored = True
        return analysis

    def _list_settings(self, force: NeighborListForce) -> dict[str, Any]:
        own = {"cutoff": force.getCutoff(), "half": force.getHalf(), **force._native.readCutoffs()}
        return super()._list_settings(force) | own


class NeighborFile(FrameFile, kind="neighbors"):
    """A neighbor file. `file[i]` is the NeighborList of frame i. Its series has the length of each frame's list."""

    def __getitem__(self, index: int) -> NeighborList:
        frame = self.frame(index)
        entries: Arrays = {name: frame.get(name) for name in _ENTRY_FIELDS}
        facts: Arrays = {"particles": self.particles.copy(), "numAtoms": self.numAtoms, "half": self.half}
        return NeighborList(offsets=frame["offsets"], indices=frame["indices"], **entries, **facts)

    def _list_values(self, frames: slice) -> dict[str, NDArray[Any]]:
        return {"pairs": self._count_rows(frames)}

    def _summarize(self) -> Table:
        counts = _Counts(self)
        mean, spread, error = average(counts, skip_nan=True)
        kept = ~np.isnan(mean)
        atoms = self.particles[kept]
        columns = {"atom": label_atoms(self.atoms, atoms), "index": atoms, "neighbors": mean[kept]}
        note = f"A frame's list has {average(self._count_rows()).describe('.1f', ' entries')}."
        return Table(columns | {"standardDeviation": spread[kept], "standardError": error[kept]}, note)

    def _draw(self, figure: "Figure") -> None:
        figure.set_size_inches(7, 5.6)
        upper, lower = figure.subplots(2)
        self._draw_series(upper, self._count_rows())
        upper.set_ylabel(f"entries within {self.cutoff:g} nm")
        lower.hist(self._summarize()["neighbors"], 40)
        lower.set(xlabel="mean number of neighbors", ylabel="atoms")


class _Counts:
    """Stands for a dataset of each particle's number of neighbors in each frame, or NaN where it is not chosen."""

    def __init__(self, file: NeighborFile) -> None:
        self._file, self.shape = file, (len(file), max(len(file.particles), len(file.indices) // len(file)))
        self._is_particle = np.isin(np.arange(file.numAtoms), file.particles) & np.isin(
            np.arange(file.numAtoms), file.sources
        )

    def __len__(self) -> int:
        return len(self._file)

    def __getitem__(self, rows: slice) -> NDArray[np.float64]:
        file = self._file
        counts = np.diff(file.offsets[rows]).astype(np.float64)
        for row, frame in enumerate(range(len(file))[rows] if file.half else ()):
            # A pair that both of its atoms would list is in the row of only one.
            pairs = file[frame].pairs()
            others = pairs[self._is_particle[pairs].all(1), 1]
            counts[row] += np.bincount(others, minlength=file.numAtoms)[file.particles]
        if "selected" in file.description.fields:
            counts[file.selected[rows] == 0] = np.nan
        return np.asarray(counts)
