"""The positions that a trajectory is compared with: those of one of its frames, or of a structure file."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.inputs import Floats, InputError
from ..files.output import PathLike
from ..trajectory.structure import column, name_atom
from ..trajectory.trajectory import Batch, Trajectory
from .selection import AtomChoice, select_atoms


def read_frame(trajectory: Trajectory, particles: NDArray[Any], frame: int) -> Batch:
    """One frame of these atoms. A negative number counts from the end."""
    if not -trajectory.numFrames <= frame < trajectory.numFrames:
        raise InputError(f"there is no frame {frame} among the {trajectory.numFrames} of the trajectory")
    frame %= trajectory.numFrames
    return trajectory.read(particles, range(frame, frame + 1))


def read_structure(
    trajectory: Trajectory, particles: NDArray[Any], path: PathLike | None, select: AtomChoice
) -> Floats:
    """The positions in a file, by default the trajectory's structure, of the atoms that `select` chose."""
    structure, atoms = trajectory.paths[0], trajectory.universe.atoms[particles]
    if path is None and not trajectory.structureHasFrames:
        raise InputError(f"{structure} has no coordinates to look for; give query=FILE or query=FRAME")
    query = Trajectory(path or structure, stop=1, asStored=trajectory.asStored)
    found = query.universe.atoms[select_atoms(query, particles if path is None else select).particles]
    if len(found) != len(atoms):
        raise InputError(f"{select!r} selects {len(found)} atoms of {path}, but {len(atoms)} of {structure}")
    for at in np.flatnonzero(column(found, "names") != column(atoms, "names"))[:1]:
        raise InputError(
            f"{path} has {name_atom(query.universe, found[at].index)} where {structure} has "
            f"{name_atom(trajectory.universe, atoms[at].index)}; select atoms that both have in the same order"
        )
    return np.asarray(query.read(found, query.frames).positions[0])
