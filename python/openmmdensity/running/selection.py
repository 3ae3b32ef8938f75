"""Particles, sources and groups as a user names them, and as the Analyzer and the result files count them."""

from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._binary import swig
from ..core.inputs import Floats, InputError, as_integers, require_flat
from ..trajectory.residues import Integers, Mask
from ..trajectory.selections import Selector
from .sources import Source

if TYPE_CHECKING:
    import MDAnalysis as mda

#: A selection in MDAnalysis's language, an AtomGroup, or indices into the structure.
AtomChoice: TypeAlias = "str | mda.AtomGroup | ArrayLike"


class Default(NamedTuple):
    """The atoms that an analysis takes if none are chosen, and what to call them."""

    atoms: Integers
    words: str = ""


class Selection:
    """Indices into the whole structure. Only the atoms `read` are taken from the frames."""

    def __init__(self, particles: NDArray[Any], sources: NDArray[Any] | None = None, periodic: bool = False) -> None:
        self.particles, self.sources = particles, sources
        self.read = np.unique(particles) if sources is None else np.union1d(particles, sources)
        #: Whether distances are between nearest images.
        self.periodic = periodic
        #: Arguments of the Analyzer that have an entry for every atom of the structure, such as groups and radii.
        self.per_atom: dict[str, NDArray[Any]] = {}
        #: The "particles" or "sources" that are chosen anew in each frame, from among all atoms.
        self.followed: dict[str, Selector] = {}
        #: The atoms that those may be.
        self.allowed: Mask | None = None
        #: Whether all its molecules are put in one image, be they solvent.
        self.is_solute = False
        #: Atoms of a solute that are made whole, and put in one image, although the frames are periodic.
        self.whole: NDArray[Any] | None = None
        #: What the particles are, if they are a default.
        self.words = ""

    @property
    def all_sources(self) -> NDArray[Any]:
        """The sources, which by default are the particles."""
        return self.particles if self.sources is None else self.sources

    def list_possible(self, side: str) -> NDArray[Any]:
        """The "particles" or the "sources" that some frame may have."""
        if side not in self.followed:
            return self.particles if side == "particles" else self.all_sources
        candidates = self.followed[side].candidates
        return candidates if self.allowed is None else candidates[self.allowed[candidates]]

    def rows(self, indices: NDArray[Any]) -> NDArray[np.int32]:
        """Where these atoms of the structure are among those `read`."""
        return np.searchsorted(self.read, indices).astype(np.int32)

    def renumber(self, rows: NDArray[np.int32]) -> NDArray[np.int32]:
        """The inverse of `rows`, for a contiguous array that it changes."""
        if self.read[-1] >= len(self.read):
            swig.renumber(rows, self.read.astype(np.int32))
        return rows

    def for_file(self) -> dict[str, Any]:
        """The keyword arguments that describe a result file."""
        return {"particles": self.particles, "sources": self.sources, "groups": None} | self.per_atom

    def for_analyzer(self) -> dict[str, Any]:
        """The keyword arguments of the Analyzer, for positions of the atoms `read`."""
        lists = {"particles": self.particles, "sources": self.sources}
        found = {name: self.rows(indices) for name, indices in lists.items() if indices is not None}
        return found | {name: array[self.read] for name, array in self.per_atom.items()}

    def choose_in_frame(self, positions: Floats, box: Floats | None) -> dict[str, Any]:
        """The arguments of the Analyzer that differ from `for_analyzer` in a frame."""
        found = {selector: selector.choose(positions, box) for selector in set(self.followed.values())}
        if self.allowed is not None:
            found = {selector: atoms[self.allowed[atoms]] for selector, atoms in found.items()}
        return {name: found[selector] for name, selector in self.followed.items()}

    def followed_attributes(self) -> dict[str, str]:
        """What a result file records of `followed`."""
        return {f"followed{name.title()}": selector.text for name, selector in self.followed.items()}

    def describe(self) -> str:
        """What was chosen, for a command's last line."""
        count = len(self.particles)
        atoms = f"{count} atom{'s' * (count != 1)}{f' ({self.words})' if self.words else ''}"
        if "particles" in self.followed:
            atoms = "atoms that follow the frames"
        elif self.followed:
            atoms += " with sources that follow the frames"
        return f"{atoms}, {'between nearest images' if self.periodic else 'without periodic images'}"


def select_atoms(
    source: Source,
    select: "AtomChoice | Default",
    sources: "AtomChoice | None" = None,
    *,
    follow: bool | None,
    can_follow: tuple[str, ...] = ("particles", "sources"),
    has_images: bool = True,
) -> Selection:
    """The Selection that the options of an analysis make.

    Choices that depend on positions follow the frames if their side `can_follow`, and are refused if not, unless
    `follow` is False. An analysis without `has_images` is periodic only if the user says so, or it follows solvent.
    """
    words, select = (select.words, select.atoms) if isinstance(select, Default) else ("", select)
    choices = {"particles": select, "sources": select if sources is None else sources}
    followed = {
        side: source.scene.parse(choice)
        for side, choice in choices.items()
        if side in can_follow and isinstance(choice, str) and moves(source, choice, follow)
    }
    everything = np.arange(len(source.structure))
    particles = everything if "particles" in followed else find_atoms(source, "select", select, follow)
    found = everything if "sources" in followed else None
    if found is None and sources is not None:
        found = find_atoms(source, "sources", sources, follow)
    selection = Selection(particles, found)
    selection.followed, selection.words = followed, words
    if followed and not any("altloc" in selector.text.lower() for selector in followed.values()):
        selection.allowed = ~source.structure.is_later_location
    involved = [followed[side].involved if side in followed else selection.list_possible(side) for side in choices]
    # Solvent that follows a solute lies in any image.
    selection.periodic = source.is_periodic(np.union1d(*involved)) if has_images or followed else bool(source.choice)
    return selection


def moves(source: Source, choice: str, follow: bool | None) -> bool:
    """Whether a selection is to follow the frames."""
    return (source.moves if follow is None else follow) and source.scene.depends_on_positions(choice)


def find_atoms(source: Source, name: str, choice: AtomChoice, follow: bool | None = False) -> NDArray[Any]:
    """The atoms, of which there must be some, that the option `name` chooses for all frames."""
    if not isinstance(choice, str):
        return check_atoms(name, choice, len(source.structure))
    if moves(source, choice, follow):
        raise InputError(
            f"the selection '{choice}' depends on positions, but {name}=... cannot follow the frames here; choose "
            "atoms that stay the same, or use follow=False to keep those of the first frame"
        )
    return source.scene.find(choice)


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
        raise InputError(f"the selection is empty: {name} has no atoms")
    for index in indices[(indices < 0) | (indices >= count)][:1]:
        raise InputError(f"{name} contains {index}, but the structure has {count} atoms")
    for index in np.flatnonzero(np.bincount(indices) > 1)[:1]:
        raise InputError(f"{name} contains {index} more than once")
    return indices


def find_labels(source: Source, name: str, groups: str | ArrayLike) -> NDArray[Any]:
    """A label for every atom: those that the option `name` gives, or those of the groups that it names."""
    if not isinstance(groups, str):
        if (labels := np.asarray(groups)).shape != (count := len(source.structure),):
            raise InputError(f"{name} must have a label for each of the {count} atoms, got shape {labels.shape}")
        return labels
    if groups not in ("residue", "chain", "segment"):
        raise InputError(f"{name} must be 'residue', 'chain', 'segment' or a label for every atom, got {groups!r}")
    if groups == "segment":
        return source.structure.column("segids") if name == "groups" else source.structure.segindices
    return np.asarray(source.atoms.residueIndex if groups == "residue" else source.atoms.chainId)


def find_groups(source: Source, groups: str | ArrayLike, name: str = "exclude") -> NDArray[Any]:
    """The same as integers."""
    labels = find_labels(source, name, groups)
    return labels if labels.dtype.kind in "iu" else np.unique(labels, return_inverse=True)[1]


def add_solute(source: Source, atoms: NDArray[Any]) -> NDArray[Any]:
    """These atoms and the solute, all of which buries them. Its hydrogens count only if they have some themselves."""
    composition = source.scene.composition
    is_added = composition.is_solute & (composition.is_heavy | (not composition.is_heavy[atoms].all()))
    if source.structure.is_later_location[atoms].any():  # Those stand in for the first locations.
        is_added &= source.structure.column("altLocs") == ""
    return np.union1d(atoms, np.flatnonzero(is_added))


def find_solute(source: Source) -> Default:
    """The solute, of which there must be one."""
    if not len(atoms := np.flatnonzero(source.scene.composition.is_solute)):
        raise InputError("the structure has only solvent, such as water and ions; choose the solute with select=...")
    return Default(atoms, "the solute")


def find_everything(source: Source, with_sites: bool = True) -> Default:
    """All atoms, and unless told otherwise the massless sites too."""
    sites = source.structure.is_massless
    atoms = source.scene.count_once(np.flatnonzero(~sites | with_sites))
    return Default(atoms, "all" if with_sites or not sites.any() else "all but the massless sites")
