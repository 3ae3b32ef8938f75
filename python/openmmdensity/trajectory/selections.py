"""Selections in MDAnalysis's language, with our idea of water and of the solute, and our own search for `around`."""

import functools
import re
import threading
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.inputs import Floats, InputError
from .boxes import cell_of_box, is_turned, turn_to_cell
from .proximity import count_near
from .residues import Integers, Mask

if TYPE_CHECKING:
    import MDAnalysis as mda

#: The keywords that this package defines.
OWN_KEYWORD = re.compile(r"(?<![^\s(])(water|solute)(?![^\s)])")

_MEASURING = {"around", "sphzone", "sphlayer", "isolayer", "point", "cyzone", "cylayer"}
_INCLUSIVE = 1 + 1e-6  # MDAnalysis includes the cutoff, and works in single precision.
_LOCK = threading.Lock()  # Its parser has one state for the whole process.


class _Node(NamedTuple):
    """A part of a selection: "atoms" that never change, "and", "or", "not", "same", "around", or "other"."""

    kind: str
    #: The mask of "atoms", the labels that "same" compares, the nm of "around", or MDAnalysis's keyword for "other".
    value: Any = None
    parts: tuple["_Node", ...] = ()


def show_frame(universe: "mda.Universe", positions: Floats, box: Floats | None) -> None:
    """Puts a frame, in nm, into a Universe that holds one."""
    universe.atoms.positions = positions * 10
    universe.dimensions = None if box is None else cell_of_box(box)


class Selector:
    """A parsed selection. `groups` has the atoms of each of our own keywords that it uses."""

    def __init__(self, text: str, universe: "mda.Universe", groups: dict[str, Mask]) -> None:
        from MDAnalysis.core.selection import Parser

        self.text, self._universe = text, universe
        self._expanded = OWN_KEYWORD.sub(r"group \1", text)
        self._groups = {name: universe.atoms[marked] for name, marked in groups.items()}
        self._everything = np.ones(len(universe.atoms), bool)
        try:
            with _LOCK:
                self._root = self._compile(Parser.parse(self._expanded if text.strip() else "not all", self._groups))
        except Exception as error:  # The parser also raises TypeError, IndexError and AttributeError.
            raise InputError(f"cannot select '{text}': {error}") from error

    @property
    def depends_on_positions(self) -> bool:
        """Whether it may choose other atoms in another frame."""
        return self._root.kind != "atoms"

    @functools.cached_property
    def candidates(self) -> Integers:
        """The atoms that it could choose in some frame."""
        return np.flatnonzero(self._bound(self._root))

    @functools.cached_property
    def involved(self) -> Integers:
        """The candidates, and the atoms from which it measures distances."""
        centres = [self._bound(part) for node in _walk(self._root) if node.kind == "around" for part in node.parts]
        return np.flatnonzero(np.any([self._bound(self._root), *centres], 0))

    def choose(self, positions: Floats, box: Floats | None) -> Integers:
        """The atoms in one frame of the whole structure, in nm. With a box, distances are between nearest images."""
        others = {node.value for node in _walk(self._root) if node.kind == "other"}
        if not others:
            return np.flatnonzero(self._evaluate(self._root, self._everything, positions, box))
        measures = bool(others & _MEASURING) or any(node.kind == "around" for node in _walk(self._root))
        if box is not None and measures and is_turned(box):
            if others & {"point", "cyzone", "cylayer", "prop"}:
                raise InputError(
                    f"cannot select '{self.text}': the box is turned against the axes, and MDAnalysis can then measure "
                    "periodic distances or use coordinates, but not both"
                )
            positions = turn_to_cell(positions, box)
        with _LOCK:
            universe = self._universe
            kept = universe.atoms.positions, None if universe.dimensions is None else +universe.dimensions
            show_frame(universe, positions, box)
            try:
                return np.asarray(universe.select_atoms(self._expanded, **self._groups).indices)
            except Exception as error:
                raise InputError(f"cannot select '{self.text}': {error}") from error
            finally:
                universe.atoms.positions, universe.dimensions = kept

    def _compile(self, parsed: Any) -> _Node:
        """Turns MDAnalysis's tree into ours, in which all that does not depend on positions is already evaluated."""
        atoms, token, attribute = self._universe.atoms, parsed.token, getattr(parsed, "prop", None)
        parts = [getattr(parsed, name) for name in ("lsel", "rsel", "sel") if hasattr(parsed, name)]
        nodes = tuple(sorted(map(self._compile, parts), key=lambda node: node.kind != "atoms"))
        if token == "around":
            return _Node("around", parsed.cutoff / 10 * _INCLUSIVE, nodes)
        if token in _MEASURING or attribute in ("x", "y", "z"):
            return _Node("other", token, nodes)
        if all(node.kind == "atoms" for node in nodes):
            marked = ~self._everything
            marked[parsed.apply(atoms).indices] = True
            return _Node("atoms", marked)
        if token == "byres" or (token == "same" and parsed.prop_trans[attribute]):
            labels = getattr(atoms, "resindices" if token == "byres" else parsed.prop_trans[attribute])
            return _Node("same", np.unique(labels, return_inverse=True)[1], nodes)
        return _Node(token, None, nodes) if token in ("and", "or", "not") else _Node("other", token, nodes)

    def _bound(self, node: _Node) -> Mask:
        if node.kind in ("and", "or"):
            first, second = map(self._bound, node.parts)
            return first & second if node.kind == "and" else first | second
        if node.kind == "same":
            return np.isin(node.value, node.value[self._bound(node.parts[0])])
        return node.value if node.kind == "atoms" else self._everything

    def _evaluate(self, node: _Node, among: Mask, positions: Floats, box: Floats | None) -> Mask:
        """Marks those of the atoms `among` that the node chooses."""

        def part(index: int, among: Mask) -> Mask:
            return self._evaluate(node.parts[index], among, positions, box)

        if node.kind == "atoms":
            return np.asarray(node.value & among)
        if node.kind == "and":
            return part(1, part(0, among))
        if node.kind == "or":
            return part(0, among) | part(1, among)
        if node.kind == "not":
            return among & ~part(0, among)
        inner = part(0, self._everything)
        if node.kind == "same":
            return np.asarray(among & (np.bincount(node.value, inner) > 0)[node.value])
        return count_near(positions, box, among & ~inner & (node.value > 0), inner, node.value) > 0


def _walk(node: _Node) -> list[_Node]:
    return [node, *(each for part in node.parts for each in _walk(part))]
