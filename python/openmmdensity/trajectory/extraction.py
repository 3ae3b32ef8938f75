"""From frames of all the atoms to what the Analyzer takes: chosen atoms, in nm, with their molecules whole."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
        self._structure, self._count = structure, len(atoms)
        self._read, self._molecules, self._assembly = atoms, None, None
        if composition is not None and positions is not None:
            self._molecules = Molecules(structure, composition.links, atoms, positions, box)
            self._read = self._molecules.indices
            if is_box(box):
                labels = np.where(composition.is_solvent, -1, composition.molecules)[self._read]
                self._assembly = swig.Assembly(labels.astype(np.int32)) if composition.has_molecules else None
        self._reads_all = np.array_equal(self._read, np.arange(len(structure)))
        self._kept = None if np.array_equal(self._read, atoms) else np.searchsorted(self._read, atoms)

    def take(self, positions: Floats, box: Floats, frame: int = 0) -> Floats:
        """The atoms of one frame of all, in nm."""
        out = np.empty((1, self._count, 3))
        self.extract(positions[None], 1, box[None], [frame], out)
        return np.asarray(out[0])

    def extract(self, stored: NDArray[Any], per_nm: float, boxes: Floats, frames: Sequence[int], out: Floats) -> None:
        """Fills `out`, of shape (F, atoms, 3) and in nm, from the positions of all atoms in the unit of a file."""
        # NumPy gathers numbers much faster than rows of three, so the work is done on planes of x, y and z.
        planes = stored.transpose(0, 2, 1)
        planes = np.divide(planes if self._reads_all else planes[:, :, self._read], per_nm, dtype=np.float64, order="C")
        if not np.isfinite(planes).all():
            row, atom = np.argwhere(~np.isfinite(planes).all(1))[0].tolist()
            raise InputError(
                f"{self._structure.name_atom(self._read[atom])} has a NaN or infinite coordinate in frame "
                f"{frames[row]}; stop={frames[row]} leaves out that frame and the later ones"
            )
        if self._molecules is not None:
            self._molecules.join(planes, boxes, frames)
        if self._assembly is not None and self._assembly.getNumMolecules() > 1:
            rows = np.ascontiguousarray(planes.transpose(0, 2, 1))
            self._assembly.assemble(rows, np.ascontiguousarray(boxes))
            planes = rows.transpose(0, 2, 1)
        kept = planes if self._kept is None else planes.take(self._kept, 2)
        for axis in range(3):
            out[:, :, axis] = kept[:, axis]
