"""From frames of all the atoms to what the Analyzer takes: chosen atoms, in nm, with their molecules whole."""

from collections.abc import Sequence

import numpy as np

from .._binary import swig
from ..core.inputs import Floats, InputError
from .boxes import NO_BOX, is_box
from .composition import Composition
from .molecules import Molecules
from .residues import Integers
from .structure import Structure


class AtomExtractor:
    """Takes some atoms out of frames.

    With a `composition`, and the frame in nm that it was found in, it makes their molecules whole and puts those of the
    solute in one image.
    """

    def __init__(
        self,
        structure: Structure,
        atoms: Integers,
        composition: Composition | None = None,
        positions: Floats | None = None,
        box: Floats = NO_BOX,
    ) -> None:
        self._structure = structure
        self._read, self._molecules, self._assembly = np.unique(atoms), None, None
        if composition is not None and positions is not None:
            self._molecules = Molecules(structure, composition.links, atoms, positions, box)
            self._read = self._molecules.indices
            if is_box(box):
                labels = np.where(composition.is_solvent, -1, composition.molecules)[self._read]
                self._assembly = swig.Assembly(labels.astype(np.int32)) if composition.has_molecules else None
        #: The ascending atoms that `finish` needs.
        self.atoms_read = self._read
        self._kept = None if np.array_equal(self._read, atoms) else np.searchsorted(self._read, atoms)

    def take(self, positions: Floats, box: Floats, frame: int = 0) -> Floats:
        """The atoms of one frame of all, in nm."""
        return np.asarray(self.finish(np.asarray(positions, np.float64)[None, self.atoms_read], box[None], [frame])[0])

    def finish(self, positions: Floats, boxes: Floats, frames: Sequence[int]) -> Floats:
        """The chosen atoms, from frames of `atoms_read` in nm, which it may change. A box of NaN is none."""
        if not np.isfinite(positions).all():
            row, atom = np.argwhere(~np.isfinite(positions).all(2))[0].tolist()
            raise InputError(
                f"{self._structure.name_atom(self._read[atom])} has a NaN or infinite coordinate in frame "
                f"{frames[row]}; stop={frames[row]} leaves out that frame and the later ones"
            )
        if self._molecules is not None:
            self._molecules.join(positions.transpose(0, 2, 1), boxes, frames)
        if self._assembly is not None and self._assembly.getNumMolecules() > 1:
            self._assembly.assemble(positions, np.ascontiguousarray(boxes))
        return positions if self._kept is None else positions.take(self._kept, 1)
