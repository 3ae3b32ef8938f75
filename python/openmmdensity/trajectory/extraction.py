"""From frames of all the atoms to what the Analyzer takes: chosen atoms, in nm, with their molecules whole."""

from collections.abc import Sequence

import numpy as np

from .._binary import swig
from ..core.inputs import Floats, InputError
from .boxes import NO_BOX, is_box
from .composition import Composition
from .molecules import label_molecules, nearest_lengths
from .residues import Integers
from .structure import Structure

_REMEDY = "use periodic=True for nearest images, or asStored=True to take the coordinates as they are"


class AtomExtractor:
    """Takes some atoms out of frames. Several threads may use one.

    With a `composition`, and the frame in nm that it was found in, it makes their molecules whole and puts those of the
    solute in one image. `solute` says that the atoms are one, even those of solvent, unless they have all of that.
    """

    def __init__(
        self,
        structure: Structure,
        atoms: Integers,
        composition: Composition | None = None,
        positions: Floats | None = None,
        box: Floats = NO_BOX,
        solute: bool = False,
    ) -> None:
        is_read = np.zeros(len(structure), bool)
        is_read[atoms] = True
        self._structure, self._links = structure, np.empty((2, 0), np.intp)
        limits: Floats = np.empty(0)
        labels: Integers = np.empty(0, np.intp)
        if composition is not None and positions is not None:
            linked = label_molecules(composition.links, len(structure))
            is_read = np.isin(linked, linked[atoms])
            self._links = low, high = composition.links[:, is_read[composition.links[0]]]
            lengths = np.nan_to_num(nearest_lengths(positions[high] - positions[low], box))
            limits = 2 * np.minimum(lengths, max(1.0, 4 * float(np.median(lengths))) if len(lengths) else 0) + 0.2
            if is_box(box) and composition.has_molecules:
                is_loose = composition.is_solvent & (not solute or is_read[composition.is_solvent].all())
                labels = np.where(is_loose, -1, composition.molecules)[is_read]
        #: The ascending atoms that `finish` needs.
        self.atoms_read = np.flatnonzero(is_read)
        rows = is_read.cumsum() - 1
        self._chosen = None if np.array_equal(self.atoms_read, atoms) else rows[atoms]
        self._moves = bool(len(limits) or len(labels))
        self._native = swig.Extractor(
            numAtoms=len(self.atoms_read),
            ends=rows[self._links.T].astype(np.int32).ravel(),
            limits=limits,
            labels=labels.astype(np.int32),
        )

    def take(self, positions: Floats, box: Floats, frame: int = 0) -> Floats:
        """The atoms of one frame of all, in nm."""
        return np.asarray(self.finish(positions[None, self.atoms_read], box[None], [frame])[0])

    def finish(self, positions: Floats, boxes: Floats | None, frames: Sequence[int]) -> Floats:
        """The chosen atoms, from a stack of `atoms_read` in nm, which it may change and may return.

        A box of NaN is none. `frames` are what error messages call the frames.
        """
        positions = np.require(positions, np.float64, ["C", "W"] if self._moves else ["C"])
        if positions.shape != (len(frames), len(self.atoms_read), 3):
            raise InputError(f"{len(frames)} frames of {len(self.atoms_read)} atoms have the shape {positions.shape}")
        boxes = np.ascontiguousarray(np.broadcast_to(NO_BOX if boxes is None else boxes, (len(frames), 3, 3)), float)
        chosen = self.atoms_read[:0] if self._chosen is None else self._chosen
        out = np.empty((len(frames), len(chosen), 3))
        fault = self._native.finish(positions=positions, boxes=boxes, chosen=chosen, out=out)
        if fault.frame >= 0:
            raise InputError(self._explain(fault, frames[fault.frame], is_box(boxes[fault.frame])))
        return positions if self._chosen is None else out

    def _explain(self, fault: swig.FrameFault, frame: int, has_box: bool) -> str:
        if fault.atom >= 0:
            return (
                f"{self._structure.name_atom(int(self.atoms_read[fault.atom]))} has a NaN or infinite coordinate in "
                f"frame {frame}; stop={frame} leaves out that frame and the later ones"
            )
        link = " and ".join(map(self._structure.name_atom, self._links[:, fault.link].tolist()))
        if fault.isRing:
            return (
                f"a molecule cannot be made whole in frame {frame}: through {link} it is bonded to its own periodic "
                f"image; {_REMEDY}"
            )
        cause = "a box that does not join them (was it rotated or fitted?)" if has_box else "no box"
        return (
            f"a molecule is split in frame {frame}: {link} are {fault.length:.2f} nm apart, and the frame has {cause}; "
            f"make the molecules whole beforehand, give the right box with box=..., {_REMEDY}"
        )
