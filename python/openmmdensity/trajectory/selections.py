"""MDAnalysis's language of selections, on frames whose boxes it cannot describe, and with our idea of water."""

import re
from typing import TYPE_CHECKING

from ..core.inputs import Floats, InputError
from .boxes import cell_of_box, is_box, is_turned, turn_to_cell
from .structure import Structure

if TYPE_CHECKING:
    import MDAnalysis as mda

_WATER = re.compile(r"(?<![^\s(])water(?![^\s)])")
_MEASURES_DISTANCES = re.compile(r"\b(around|sphzone|sphlayer|isolayer|point|cyzone|cylayer)\b")
_NAMES_AXES = re.compile(r"\b(point|cyzone|cylayer|prop\s+(abs\s+)?[xyz]|prop\s+\S+\s*[<>=!]+\s*[xyz])\b")


def show_frame(universe: "mda.Universe", positions: Floats, box: Floats) -> None:
    """Puts a frame, in nm, into a Universe that holds one."""
    universe.atoms.positions = positions * 10
    universe.dimensions = cell_of_box(box) if is_box(box) else None


def select_atoms(
    structure: Structure, universe: "mda.Universe", selection: str, positions: Floats, box: Floats, periodic: bool
) -> "mda.AtomGroup":
    """The atoms of a selection in a frame. The Universe is left as it was."""
    if not selection.strip():
        return universe.atoms[[]]
    if periodic and _MEASURES_DISTANCES.search(selection) and is_turned(box):
        if _NAMES_AXES.search(selection):
            raise InputError(
                f"cannot select '{selection}': the box is turned against the axes, and MDAnalysis can then measure "
                "periodic distances or use coordinates, but not both"
            )
        positions = turn_to_cell(positions, box)
    text, waters = _WATER.subn("group waters", selection)
    groups = {"waters": universe.atoms[structure.is_water]} if waters else {}
    kept_positions, kept_cell = universe.atoms.positions, None if universe.dimensions is None else +universe.dimensions
    show_frame(universe, positions, box)
    try:
        return universe.select_atoms(text, periodic=periodic, **groups)
    except Exception as error:  # The parser also raises TypeError, IndexError and AttributeError.
        raise InputError(f"cannot select '{selection}': {error}") from error
    finally:
        universe.atoms.positions, universe.dimensions = kept_positions, kept_cell
