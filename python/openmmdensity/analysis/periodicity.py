"""A trajectory's box, for the analyses that need it whether or not the trajectory is periodic."""

from ..core.inputs import Floats, InputError
from ..trajectory.boxes import is_box
from ..trajectory.trajectory import Trajectory


def get_first_frame(trajectory: Trajectory) -> tuple[Floats, Floats | None]:
    """All the positions of the first chosen frame as they are stored, and its box if it has one."""
    return trajectory._scene.positions, trajectory._scene.box if is_box(trajectory._scene.box) else None


def make_periodic(trajectory: Trajectory, purpose: str) -> Trajectory:
    """The same frames with their boxes, which `purpose` needs. The files are not opened again."""
    if get_first_frame(trajectory)[1] is None:
        problem = trajectory._files.explain_no_box(trajectory.frames[0])
        raise InputError(f"{purpose} needs a box, but {problem}; give one with box=...")
    periodic = Trajectory.__new__(Trajectory)
    vars(periodic).update(vars(trajectory), periodic=True, _extractors={})
    return periodic
