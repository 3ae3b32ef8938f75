"""The analyses of the command line, for Python."""

import contextlib
import os
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray
from tqdm import tqdm

from .. import files
from .._inputs import Floats, Length, as_length
from ..analyzer import Analyzer
from ..files.output import PathLike
from ..files.publish import publishing, require_output
from ..measure import Measure, native_measure
from ..reading.structure import identify
from ..trajectory import Trajectory
from . import export
from .jobs import ContactJob, DensityJob, DistanceJob, Job, NeighborJob, Result, Task
from .selection import Radii, select_atoms
from .store import HDF5, Compute, Store

PICTURES = (".png", ".pdf", ".svg", ".jpg")

_Exporter = Callable[[files.FrameFile, str], None]

# In nm: the usual contact distances between residues given by their atoms, and by one atom each.
_ATOM_CONTACT = 0.45
_BEAD_CONTACT = 0.8


class ContactMap(NamedTuple):
    """How often each pair of residues touches."""

    #: The fraction of frames, shape (R, R). It is symmetric, with 1 on the diagonal.
    frequencies: Floats
    #: The index, name, id and chainId of each residue.
    residues: dict[str, NDArray[Any]]
    #: In nm.
    cutoff: float


class TrajectoryAnalyzer:
    """Analyses Trajectories of any length into files, in constant memory.

    ``platform`` and ``properties`` are an Analyzer's. With a Dask ``client``, its workers do the work, each with one
    Analyzer. ``progress`` shows a bar on a terminal.

    ``select`` and ``sources`` are MDAnalysis selections, and ``exclude`` leaves out the pairs within a "residue" or
    "segment". An existing output is refused unless ``overwrite`` is set, to replace it once the new one is complete,
    or ``resume``, to finish an interrupted run.
    """

    def __init__(
        self,
        platform: str | None = None,
        properties: Mapping[str, object] | None = None,
        *,
        client: Any = None,
        progress: bool = False,
    ) -> None:
        self._progress = progress
        if client is None:
            analyzer = Analyzer(platform, properties)
            #: The name of the platform in use.
            self.platform = analyzer.platform
            self._compute: Compute = partial(_compute_here, analyzer)
        else:
            from .cluster import Cluster

            cluster = Cluster(client, platform, properties or {})
            self.platform, self._compute = cluster.platform, cluster.compute

    def density(
        self,
        trajectory: Trajectory,
        output: PathLike,
        measure: Measure | None = None,
        *,
        select: str = "all",
        sources: str | None = None,
        exclude: str | None = None,
        radii: Radii = None,
        perResidue: bool = False,
        plot: PathLike | None = None,
        overwrite: bool = False,
        resume: bool = False,
    ) -> None:
        """Writes a measure's values as .h5, .csv, .npy or .pdb, and draws them in the picture ``plot``.

        ``radii`` are for ``Measure.gaussian``: one for every atom of the structure, or what ``getRadii`` takes as
        ``extra``. By default they are those of ``getRadii``.
        """
        measure = Measure(native_measure(measure))
        selection = select_atoms(trajectory, select, sources, exclude)
        selection.find_radii(trajectory.universe, measure, radii)
        job = DensityJob(selection, identify(trajectory.universe.atoms), trajectory.periodic, measure, perResidue)
        self._write_values(trajectory, job, output, overwrite, resume, plot)

    def neighbors(
        self,
        trajectory: Trajectory,
        output: PathLike,
        cutoff: Length,
        *,
        select: str = "all",
        sources: str | None = None,
        exclude: str | None = None,
        half: bool = False,
        distances: bool = False,
        vectors: bool = False,
        shifts: bool = False,
        overwrite: bool = False,
        resume: bool = False,
    ) -> None:
        """Writes neighbor lists as .h5. Their indices count all atoms of the structure."""
        selection, atoms = select_atoms(trajectory, select, sources, exclude), identify(trajectory.universe.atoms)
        options = {"half": half, "distances": distances, "vectors": vectors, "shifts": shifts}
        job = NeighborJob(selection, atoms, trajectory.periodic, as_length("cutoff", cutoff), options)
        self._run(trajectory, job, output, {}, overwrite, resume)

    def distances(
        self,
        trajectory: Trajectory,
        output: PathLike,
        *,
        select: str = "all",
        dtype: DTypeLike = np.float64,
        overwrite: bool = False,
        resume: bool = False,
    ) -> None:
        """Writes each frame's distances, in the order of SciPy's ``pdist``, as .h5 or .npy."""
        job = DistanceJob(
            select_atoms(trajectory, select), identify(trajectory.universe.atoms), trajectory.periodic, dtype
        )
        self._run(trajectory, job, output, {".npy": export.write_npy}, overwrite, resume)

    def contacts(self, trajectory: Trajectory, cutoff: Length | None = None, *, select: str = "all") -> ContactMap:
        """The fraction of frames in which two residues have selected atoms closer than the cutoff.

        The cutoff is by default 0.45 nm, or 0.8 nm if no residue has more than one selected atom.
        """
        selection = select_atoms(trajectory, select, exclude="residue")
        atoms = trajectory.universe.atoms[selection.particles]
        first = identify(atoms[np.unique(atoms.resindices, return_index=True)[1]])
        default = _BEAD_CONTACT if len(first) == len(atoms) else _ATOM_CONTACT
        cutoff = default if cutoff is None else as_length("cutoff", cutoff)
        job = ContactJob(selection, cutoff)
        counts = np.zeros((job.size, job.size), np.int32)
        with self._show_progress(trajectory, job) as progress:
            for result in self._compute(trajectory, job, job.list_tasks(trajectory, trajectory.frames)):
                for places in result.arrays["contacts"]:
                    counts.flat[places] += 1
                progress(trajectory.frames.index(result.frames[-1]) + 1)
        frequencies = (counts + counts.T) / len(trajectory)
        np.fill_diagonal(frequencies, 1)
        residues = {"index": first.residueIndex, "name": first.residueName, "id": first.residueId}
        residues["chainId"] = first.chainId
        return ContactMap(frequencies, {name: np.asarray(column) for name, column in residues.items()}, cutoff)

    def _write_values(
        self,
        trajectory: Trajectory,
        job: Job,
        output: PathLike,
        overwrite: bool,
        resume: bool,
        plot: PathLike | None = None,
    ) -> None:
        """Runs a job whose file is a density file, which has the most formats."""
        pdb = partial(export.write_pdb, trajectory=trajectory)
        exporters: dict[str, _Exporter] = {".csv": export.write_csv, ".npy": export.write_npy, ".pdb": pdb}
        self._run(trajectory, job, output, exporters, overwrite, resume, plot)

    def _run(
        self,
        trajectory: Trajectory,
        job: Job,
        output: PathLike,
        exporters: dict[str, _Exporter],
        overwrite: bool,
        resume: bool,
        plot: PathLike | None = None,
    ) -> None:
        extension = require_output(output, (*HDF5, *exporters), True, trajectory.paths)
        store = Store(os.fspath(output), overwrite, resume)
        if store.is_finished:
            warnings.warn(f"{output} has no unfinished run to resume, so it is left as it is", stacklevel=3)
            return
        replace = overwrite or store.resumes
        if plot is not None:
            require_output(plot, PICTURES, replace)
        with (
            self._show_progress(trajectory, job) as progress,
            store.filled(trajectory, job, self._compute, progress) as file,
        ):
            if plot is not None:
                from .plots import plot_density

                with publishing(plot, replace) as temporary:
                    plot_density(file, temporary)
            if extension in exporters:
                with publishing(output, replace) as temporary:
                    exporters[extension](file, temporary)

    @contextlib.contextmanager
    def _show_progress(self, trajectory: Trajectory, job: Job) -> Iterator[Callable[[int], object]]:
        """Gives a function to call with the number of frames done."""
        # Reading no frames finds the molecules, so that any warning about them is shown here and before the bar.
        trajectory.read(trajectory.universe.atoms[job.read], range(0))
        with tqdm(total=len(trajectory), unit="frame", leave=False, disable=None if self._progress else True) as bar:
            yield lambda done: bar.update(done - bar.n)


def _compute_here(
    analyzer: Analyzer, trajectory: Trajectory, job: Job, tasks: Iterator[Task]
) -> Generator[Result, None, None]:
    return (job.run(analyzer, trajectory, task) for task in tasks)
