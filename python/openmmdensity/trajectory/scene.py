"""A structure with its first frame: all that is needed to choose atoms, and to decide what a user leaves unsaid."""

import functools
from typing import TYPE_CHECKING

import numpy as np

from ..core.inputs import Floats, InputError
from .boxes import is_box
from .composition import Composition
from .extraction import AtomExtractor
from .proximity import count_near
from .residues import Integers
from .selections import OWN_KEYWORD, Selector, show_frame
from .structure import Structure

if TYPE_CHECKING:
    import MDAnalysis as mda

_CLASH, _CLASH_OF_MOLECULES = 0.08, 0.19  # In nm. No two heavy atoms are this close, or none of two molecules.
_FEW_CLASHES = 3


class Scene:
    """The atoms of trajectory files, of a simulation or of a Universe.

    `positions` and `box` are the first frame as it is stored, in nm. `periodic` is the user's choice, if there is one,
    and `as_stored` tells not to make molecules whole. `lost_box` says why a simulation's box is unknown.
    """

    def __init__(
        self,
        structure: Structure,
        positions: Floats,
        box: Floats,
        periodic: bool | None,
        as_stored: bool = False,
        lost_box: str = "",
    ) -> None:
        self.structure, self.positions, self.box = structure, positions, box
        self.periodic = False if periodic is None and as_stored else periodic
        self.as_stored, self.lost_box = as_stored, lost_box
        self.composition = Composition(structure, positions, box)
        self._selectors: dict[str, Selector] = {}

    @functools.cached_property
    def universe(self) -> "mda.Universe":
        """The atoms and the frame for MDAnalysis."""
        from MDAnalysis.coordinates.memory import MemoryReader

        universe = self.structure.make_universe()
        universe.load_new(np.zeros((1, len(self.structure), 3), np.float32), format=MemoryReader)
        show_frame(universe, self.positions, self.box if is_box(self.box) else None)
        return universe

    def is_periodic(self, atoms: Integers) -> bool:
        """Whether distances among these atoms are between nearest images: as chosen, or else if they are in a bulk."""
        if self.periodic is not None:
            return self.periodic
        if not (is_box(self.box) or self.lost_box) or not self.composition.has_bulk(atoms):
            return False
        if self.lost_box:
            raise InputError(
                f"the chosen atoms include solvent or another bulk phase, which needs periodic images, but "
                f"{self.lost_box}; give the box with box=..., or use periodic=False to do without images"
            )
        return True

    def require_fitting_box(self, positions: Floats, box: Floats, frame: int) -> None:
        """Refuses a frame of all atoms whose images run into it, as they do if it was rotated and its box was not."""
        heavy = self.composition.is_heavy & ~self.structure.is_later_location & np.isfinite(positions).all(1)
        reach, groups = (
            (_CLASH_OF_MOLECULES, self.composition.molecules) if self.composition.has_molecules else (_CLASH, None)
        )
        with_images, without = (
            count_near(positions, each, heavy, heavy, reach, 1, groups).sum() for each in (box, None)
        )
        if with_images > 2 * (without + _FEW_CLASHES):
            raise InputError(
                f"in frame {frame}, {with_images} atoms overlap with periodic images, so the frames were probably "
                "fitted after their box was recorded; analyse those from before the fit, or use periodic=False to "
                "do without images, or periodic=True to take the box as it is"
            )

    def make_extractor(self, atoms: Integers, periodic: bool, solute: bool = False) -> AtomExtractor:
        """What takes these atoms out of frames. Without images, it makes molecules whole and assembles the solute."""
        if periodic or self.as_stored:
            return AtomExtractor(self.structure, atoms)
        return AtomExtractor(self.structure, atoms, self.composition, self.positions, self.box, solute)

    def parse(self, selection: str) -> Selector:
        """A selection in MDAnalysis's language, with the keywords "water" and "solute"."""
        if selection not in self._selectors:
            marks = {"water": lambda: self.structure.is_water, "solute": lambda: self.composition.is_solute}
            groups = {name: marks[name]() for name in OWN_KEYWORD.findall(selection)}
            self._selectors[selection] = Selector(selection, self.universe, groups)
        return self._selectors[selection]

    def depends_on_positions(self, selection: str) -> bool:
        """Whether a selection may choose other atoms in another frame."""
        return selection.strip() not in ("all", "solute") and self.parse(selection).depends_on_positions

    def find(self, selection: str, frame: tuple[Floats, Floats] | None = None) -> Integers:
        """The atoms of a selection in a stored frame and its box; or in the first, where there must be some."""
        if selection.strip() in ("all", "solute"):  # These do without MDAnalysis, which takes long to import.
            is_solute = selection.strip() == "solute"
            found = np.flatnonzero(self.composition.is_solute) if is_solute else np.arange(len(self.structure))
        else:
            selector, (positions, box) = self.parse(selection), frame or (self.positions, self.box)
            periodic = selector.depends_on_positions and self.is_periodic(selector.involved)
            if selector.depends_on_positions and not periodic:
                whole = self.make_extractor(selector.involved, False).take(positions, box)
                positions = positions.copy()
                positions[selector.involved] = whole
            found = selector.choose(positions, box if periodic else None)
        found = self.count_once(found, selection)
        if not len(found) and frame is None:
            raise InputError(f"the selection '{selection}' matches none of the {len(self.structure)} atoms")
        return found

    def count_once(self, atoms: Integers, selection: str = "") -> Integers:
        """These atoms without each residue's later alternate locations, unless their selection mentions those."""
        return atoms if "altloc" in selection.lower() else atoms[~self.structure.is_later_location[atoms]]
