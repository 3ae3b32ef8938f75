"""Particles, sources and groups as a user names them, and as the Analyzer and the result files count them."""

import re
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.inputs import Floats, InputError, Length, Lengths, as_integers, as_lengths, require_flat
from ..core.measure import MEASURE_TYPES, Measure
from ..files import Atoms
from ..trajectory.radii import radii_of_structure
from ..trajectory.structure import Structure
from ..trajectory.trajectory import Trajectory

if TYPE_CHECKING:
    import MDAnalysis as mda

#: A selection in MDAnalysis's language, an AtomGroup, or indices into the structure.
AtomChoice: TypeAlias = "str | mda.AtomGroup | ArrayLike"
#: A radius for every atom of the structure, or additions to Bondi's table.
Radii: TypeAlias = Lengths | Mapping[str, Length] | None

_GROUPS = {"residue": "resindices", "segment": "segindices"}
# The keywords of MDAnalysis's language that look at positions.
_GEOMETRIC = re.compile(
    r"(?<![^\s(])(around|sphzone|sphlayer|isolayer|cyzone|cylayer|point|same\s+[xyz]\s+as"
    r"|prop\s+(abs\s+)?([xyz](?=[\s<>=!])|\S+?\s*[<>=!]+\s*(abs\s+)?[xyz]\b))(?!\w)"
)


class Selection:
    """Indices into the whole structure. Only the atoms `read` are taken from the frames."""

    def __init__(
        self, particles: NDArray[Any], sources: NDArray[Any] | None = None, groups: NDArray[Any] | None = None
    ) -> None:
        self.particles = particles
        self.sources = sources
        #: Arguments of the Analyzer that have an entry for every atom of the structure, such as groups and radii.
        self.per_atom: dict[str, NDArray[Any]] = {} if groups is None else {"groups": groups}
        #: The texts of the "particles" or "sources" that are chosen anew in each frame, from among all atoms.
        self.followed: dict[str, str] = {}
        self.read = np.unique(particles) if sources is None else np.union1d(particles, sources)

    def find_radii(self, owner: "Trajectory | mda.AtomGroup", measure: Measure, radii: Radii) -> None:
        """Sets the radii, if the measure uses them."""
        if not MEASURE_TYPES[measure.name].uses_radii:
            if radii is not None:
                first, *others = (name for name, kind in MEASURE_TYPES.items() if kind.uses_radii)
                users = f"{first} uses radii, along with {' and '.join(others)}"
                raise InputError(f"only the measure {users}; {measure.name} does not")
            return
        structure = owner.structure if isinstance(owner, Trajectory) else Structure.from_universe(owner.universe)
        if radii is None or isinstance(radii, Mapping):
            sources = self.particles if self.sources is None else self.sources
            sized = self.read if MEASURE_TYPES[measure.name].is_area else sources  # No other atom needs a radius.
            found: Floats = np.zeros(len(structure))
            found[sized] = radii_of_structure(structure, sized, radii)
        else:
            found = as_lengths("radii", radii)
            if found.shape != (len(structure),):
                raise InputError(f"radii must have {len(structure)} entries, got shape {found.shape}")
        self.per_atom["radii"] = found

    def rows(self, indices: NDArray[Any]) -> NDArray[np.intp]:
        """Where these atoms of the structure are among those `read`."""
        return np.searchsorted(self.read, indices)

    def for_file(self) -> dict[str, Any]:
        """The keyword arguments that describe a result file."""
        return self._lists() | self.per_atom

    def for_analyzer(self) -> dict[str, Any]:
        """The keyword arguments of the Analyzer, for positions of the atoms `read`."""
        lists = {name: self.rows(indices) for name, indices in self._lists().items()}
        return lists | {name: array[self.read] for name, array in self.per_atom.items()}

    def choose_in_frame(self, trajectory: Trajectory, frame: int) -> dict[str, Any]:
        """The arguments of the Analyzer that differ from `for_analyzer` in this frame."""
        found = {text: trajectory.indices(text, frame) for text in set(self.followed.values())}
        for text in (text for text, indices in found.items() if not len(indices)):
            warnings.warn(f"the selection '{text}' matches no atoms in frame {frame}", stacklevel=2)
        return {name: self.rows(found[text]) for name, text in self.followed.items()}

    def followed_attributes(self) -> dict[str, str]:
        """What a result file records of `followed`."""
        return {f"followed{name.title()}": text for name, text in self.followed.items()}

    def _lists(self) -> dict[str, NDArray[Any]]:
        return {"particles": self.particles} | ({} if self.sources is None else {"sources": self.sources})


def select_atoms(
    trajectory: Trajectory, select: AtomChoice, sources: "AtomChoice | None" = None, exclude: str | None = None
) -> Selection:
    """The Selection that the arguments of an analysis make, in the first chosen frame."""
    selection = _select_once(trajectory, select, sources, exclude)
    _warn_if_frozen(trajectory, sources, "choose all that could be near, or give indices to keep just these")
    return selection


def follow_atoms(
    trajectory: Trajectory, select: AtomChoice, sources: "AtomChoice | None", exclude: str | None, follow: bool | None
) -> Selection:
    """`select_atoms` for a job whose atoms may differ from frame to frame, as they do if `follow` is set."""
    if not follow:
        selection = _select_once(trajectory, select, sources, exclude)
        for choice in (select, sources) if follow is None else ():
            _warn_if_frozen(trajectory, choice, "use follow=True to choose them in each frame, or follow=False")
        return selection
    choices = {"particles": select, "sources": select if sources is None else sources}
    followed = {name: str(choice) for name, choice in choices.items() if _depends_on_positions(choice)}
    everything = np.arange(len(require_trajectory(trajectory).structure))
    selection = _select_once(
        trajectory,
        everything if "particles" in followed else select,
        everything if "sources" in followed else sources,
        exclude,
    )
    selection.followed = followed
    return selection


def _select_once(
    trajectory: Trajectory, select: AtomChoice, sources: "AtomChoice | None", exclude: str | None
) -> Selection:
    particles = find_atoms(trajectory, "select", select)
    found = None if sources is None else find_atoms(trajectory, "sources", sources)
    return Selection(particles, found, find_groups(trajectory.structure, exclude))


def _depends_on_positions(choice: "AtomChoice | None") -> bool:
    return isinstance(choice, str) and _GEOMETRIC.search(choice) is not None


def _warn_if_frozen(trajectory: Trajectory, choice: "AtomChoice | None", remedy: str) -> None:
    if _depends_on_positions(choice) and len(trajectory) > 1:
        warnings.warn(
            f"the selection {choice!r} depends on positions, but keeps the atoms that it has in the first frame, "
            f"wherever they go; {remedy}",
            stacklevel=4,
        )


def require_trajectory(trajectory: Trajectory) -> Trajectory:
    """The argument, which must be a Trajectory."""
    if not isinstance(trajectory, Trajectory):
        raise InputError(f"trajectory must be a Trajectory, got {trajectory!r}")
    return trajectory


def find_atoms(trajectory: Trajectory, name: str, choice: AtomChoice) -> NDArray[Any]:
    """The indices of the atoms that the argument `name` chooses. There must be some."""
    require_trajectory(trajectory)
    if isinstance(choice, str):
        return trajectory.indices(choice)
    return check_atoms(name, choice, len(trajectory.structure))


def check_atoms(name: str, choice: "mda.AtomGroup | ArrayLike", count: int) -> NDArray[Any]:
    """An AtomGroup or a list as the indices of some distinct atoms, of a structure that has `count`."""
    group: Any = choice
    if hasattr(group, "universe"):
        if hasattr(group, "update_selection"):
            raise InputError(f"the atoms must be the same in every frame, but {name} has updating=True")
        if len(group.universe.atoms) != count:
            raise InputError(f"{name} belongs to a Universe of {len(group.universe.atoms)} atoms, not of {count}")
        group = group.atoms.indices
    indices = require_flat(name, as_integers(name, group, np.int64))
    if not len(indices):
        raise InputError(f"{name} has no atoms")
    for index in indices[(indices < 0) | (indices >= count)][:1]:
        raise InputError(f"{name} contains {index}, but the structure has {count} atoms")
    for index in np.flatnonzero(np.bincount(indices) > 1)[:1]:
        raise InputError(f"{name} contains {index} more than once")
    return indices


def find_groups(atoms: Any, exclude: str | None) -> NDArray[Any] | None:
    """The residue or segment of each of these atoms, as `exclude` asks."""
    if exclude is not None and exclude not in _GROUPS:
        raise InputError(f"exclude must be 'residue' or 'segment', got {exclude!r}")
    return None if exclude is None else getattr(atoms, _GROUPS[exclude])


def identities(trajectory: Trajectory) -> Atoms:
    """The names of all atoms of the structure, as result files record them."""
    return trajectory.structure.identify()
