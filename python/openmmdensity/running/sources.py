"""Where frames come from, as far as an analysis must know to prepare itself."""

import functools
import os

import numpy as np

from ..core.inputs import Floats, InputError, PathLike
from ..files import Atoms, Description
from ..trajectory.boxes import is_box
from ..trajectory.matching import match_atoms
from ..trajectory.residues import Integers
from ..trajectory.scene import Scene
from ..trajectory.trajectory import Batch, Trajectory


class Source:
    """Frames of a Scene, of which only the first is at hand."""

    #: What messages call the structure.
    name = "the structure"
    #: Whether there is more than one frame.
    moves = True
    #: Whether the structure is a file with coordinates of its own.
    has_positions = False
    #: Whether those are apart from the frames.
    has_own_positions = False
    #: Whether the user has given the box.
    is_box_given = False
    #: The description of the file that a reporter is to continue, which holds what its first run took from its start.
    earlier: Description | None = None

    def __init__(self, scene: Scene) -> None:
        self.scene, self.structure = scene, scene.structure
        #: The user's choice of periodicity, if there is one.
        self.choice = scene.periodic

    @functools.cached_property
    def atoms(self) -> Atoms:
        """The names of all atoms, as result files record them."""
        column = self.structure.column
        numbers = np.char.add(column("resids").astype(str), column("icodes"))
        names = column("names"), column("elements"), self.structure.resindices, column("resnames")
        return Atoms(*names, numbers, self.scene.composition.chains)

    def is_periodic(self, atoms: Integers) -> bool:
        """Whether distances among these atoms are between nearest images."""
        return self.scene.is_periodic(atoms)

    def require_box(self, purpose: str) -> None:
        """Refuses frames that cannot be periodic."""
        if not is_box(self.scene.box):
            raise InputError(f"{purpose} needs a box, but {self._explain_no_box()}")

    def read_frame(self, atoms: Integers, periodic: bool, frame: int | None = None, solute: bool = False) -> Batch:
        """These atoms in the frame of this number, by default the first chosen."""
        if frame is not None:
            raise InputError(f"only saved trajectories have a frame {frame} to go back to; give positions or a file")
        positions = self.scene.make_extractor(atoms, periodic, solute).take(self.scene.positions, self.scene.box)
        return Batch(range(1), np.zeros(1), positions[None], self.scene.box[None] if periodic else None)

    def _explain_no_box(self) -> str:
        return "the frames have none"


class FileSource(Source):
    """The chosen frames of a Trajectory."""

    def __init__(self, trajectory: Trajectory) -> None:
        if not isinstance(trajectory, Trajectory):
            raise InputError(f"trajectory must be a Trajectory, got {trajectory!r}")
        super().__init__(trajectory._scene)
        self.trajectory, self.name, self.moves = trajectory, trajectory.paths[0], len(trajectory) > 1
        self.has_positions = trajectory.structureHasFrames
        self.is_box_given = trajectory._box is not None
        self.has_own_positions = self.has_positions and len(trajectory.paths) > 1

    def is_periodic(self, atoms: Integers) -> bool:
        return self.trajectory._is_periodic(atoms)

    def read_frame(self, atoms: Integers, periodic: bool, frame: int | None = None, solute: bool = False) -> Batch:
        count = self.trajectory.numFrames
        if frame is not None and not -count <= frame < count:
            raise InputError(f"there is no frame {frame} among the {count} of the trajectory")
        number = self.trajectory.frames[0] if frame is None else frame % count
        return self.trajectory.read(atoms, range(number, number + 1), periodic, solute=solute)

    def _explain_no_box(self) -> str:
        return f"{self.trajectory._files.explain_no_box(self.trajectory.frames[0])}; give one with box=..."


def read_other(
    source: Source, atoms: Integers, path: PathLike, periodic: bool, solute: bool = False
) -> tuple[Floats, Floats | None]:
    """Where a structure file has these atoms. They are whole, unless they may be `periodic` and the file has a box."""
    other = Trajectory(path, stop=1, asStored=source.scene.as_stored)
    is_own = other.paths[0] == source.name
    found = atoms if is_own else match_atoms(source.structure, atoms, other.structure, os.fspath(path))
    frame = other.read(found, other.frames, periodic and is_box(other._scene.box), solute=solute)
    return frame.positions[0], None if frame.boxes is None else frame.boxes[0]
