"""What defines an analysis. The command, the method, the reporter and the kind of file all come from it."""

from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from ..core.analyzer import Analyzer
from ..core.inputs import InputError, PathLike
from ..files import Description, FrameFile, Table
from ..files.table import write_table
from ..trajectory.trajectory import Batch, Trajectory
from .options import Options, option
from .outputs import FRAMES, PLOT, SERIES, Exporter, Output
from .selection import AtomChoice, Default, Selection, find_groups, select_atoms
from .sources import Source

#: The arguments of `compute`, or the fields that it returns.
Arrays = dict[str, Any]


class Analysis(Options):
    """An analysis of some atoms, frame by frame.

    A subclass declares its options as fields, and the first two paragraphs of its docstring are the help of its
    command. Once it is prepared it is sent to workers, so it may hold only what can be pickled.
    """

    #: What the option `output` can be, for its help.
    output_help: ClassVar[str] = "every frame's result (.h5), or the summary (.csv)"
    #: Whether each frame's result is what users are after, so that a run with an `output` makes no summary unasked.
    is_for_frames: ClassVar[bool] = False
    #: Whether it can measure between periodic images at all.
    has_images: ClassVar[bool] = True
    #: Whether the command prints all of its table, however long.
    prints_all: ClassVar[bool] = False

    _: KW_ONLY
    select: "AtomChoice | None" = option(None, "the atoms: by default all", "TEXT")
    follow: bool | None = option(
        None,
        "whether selections that depend on positions, such as 'around 6 protein', follow the frames, as by default",
    )

    def __post_init__(self) -> None:
        if next_base := getattr(super(), "__post_init__", None):  # That of a reporter.
            next_base()
        #: `prepare` sets these two.
        self.selection: Selection
        self.description: Description
        #: The memory that an atom's result takes, in units of the atom's position. It sets the size of a batch.
        self.weight = 1
        #: Whether a frame takes so long that each is a batch of its own.
        self.is_slow = False
        #: The number of tasks for each frame. With several, the file has one field, of which each gives a piece.
        self.parts = 1
        #: Whether only the sum over the frames is kept, as for a map, where every frame's result would fill the disk.
        self.summed = False
        #: Whether `compute` hands the positions to the Analyzer untouched, so that they may lie on its device.
        self.takes_device = True
        #: Whether a reporter gives `compute` the Context in place of the positions, and no Analyzer.
        self.takes_context = False
        #: Whether a reporter leaves a solute's molecules in the images that the Context has them in.
        self.is_as_stored = False
        #: Whether, with periodic images, a result tells which image an atom is stored in.
        self.shows_images = False
        #: The "output", "summary", "series" and "plot" of a run on a Trajectory, which are known before `prepare`.
        self.wanted: dict[str, PathLike | None] = {}
        #: The files that it has read, which no output may replace.
        self.inputs: list[PathLike] = []

    def specialize(self) -> "Analysis":
        """The analysis that gives the `wanted` outputs: by default this one."""
        return self

    def prepare(self, source: Source) -> None:
        """Checks the options, decides what they leave unsaid, and sets `selection` and `description`."""
        raise NotImplementedError

    def compute(self, analyzer: Analyzer, batch: Batch, atoms: Arrays) -> Arrays:
        """The rows of each field of the file, or if `summed` their sum. Ragged ones come with "lengths", one a frame.

        The batch has the selection's atoms `read`. `atoms` are the Analyzer's arguments that choose among those, and
        with several `parts` the number of the "part".
        """
        raise NotImplementedError

    def rewind(self, file: FrameFile) -> None:
        """Tells an analysis whose results depend on earlier frames which those are: the file's."""

    def list_formats(self, trajectory: Trajectory) -> dict[str, Exporter | None]:
        """What the option `output` can be written as."""
        return FRAMES | {".csv": self._write_table}

    def list_outputs(self, trajectory: Trajectory) -> list[Output]:
        """The files of a run."""
        formats: dict[str, Mapping[str, Exporter | None]] = {
            "output": self.list_formats(trajectory),
            "summary": {".csv": self._write_table},
            "series": SERIES,
            "plot": PLOT,
        }
        return [Output(path, formats[name]) for name, path in self.wanted.items()]

    def tabulate(self, file: Any) -> Table:
        """The summary of the finished file."""
        return FrameFile.summary(file)

    def _write_table(self, file: FrameFile, path: str) -> None:
        write_table(self.tabulate(file), path)

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value.atoms.indices if hasattr(value, "universe") else value for name, value in vars(self).items()
        }


class PairAnalysis(Analysis):
    """An analysis of the pairs of a particle and a source."""

    _: KW_ONLY
    sources: "AtomChoice | None" = option(None, "the atoms that count around them: by default the same", "TEXT")
    exclude: str | ArrayLike | None = option(
        None,
        "leave out the pairs within one residue, chain or segment",
        choices=("residue", "chain", "segment"),
        python="It may also be a label for every atom.",
    )

    def _select_pairs(self, source: Source, default: Default, has_images: bool = True) -> Selection:
        select = default if self.select is None else self.select
        selection = select_atoms(source, select, self.sources, follow=self.follow, has_images=has_images)
        if self.exclude is not None:
            selection.per_atom["groups"] = find_groups(source, self.exclude)
        return selection


def is_empty(atoms: Arrays) -> bool:
    """Whether the particles or the sources are none, as those that follow the frames may be."""
    return not (len(atoms["particles"]) and len(atoms.get("sources", [0])))


def refuse(applies: bool, given: dict[str, bool], reason: str) -> None:
    """Refuses the first of the given options, which would have no effect."""
    for name, is_given in given.items():
        if applies and is_given:
            raise InputError(f"{name} {reason}")
