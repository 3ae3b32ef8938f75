"""Neighbor files: a CSR neighbor list in every frame."""

from numpy.typing import ArrayLike

from ..core.neighborlist import NeighborList
from .description import Description, Field
from .identities import Atoms
from .reader import FrameFile


def describeNeighbors(
    cutoff: float,
    atoms: Atoms,
    *,
    periodic: bool = False,
    particles: ArrayLike | None = None,
    sources: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    half: bool = False,
    distances: bool = False,
    vectors: bool = False,
    shifts: bool = False,
) -> Description:
    """Describe a file of neighbor lists.

    Parameters
    ----------
    cutoff
        In nm.
    atoms
        All the atoms of the system.
    periodic
        Whether the lists are of periodic images. The file then has the field "boxes", 3x3 with the vectors as rows.
    particles, sources, groups, half
        As for ``Analyzer.neighbors``.
    distances, vectors, shifts
        Whether the file has those fields of a NeighborList, beside "offsets" and "indices".

    Returns
    -------
    Description
        For a FrameWriter.
    """
    constants = atoms.selection(particles, sources, groups) | atoms.constants()
    fields = {
        "offsets": (True, Field("int64", (len(constants["particles"]) + 1,))),
        "indices": (True, Field("int32", ragged=True)),
        "distances": (distances, Field("float64", unit="nm", ragged=True)),
        "vectors": (vectors, Field("float64", (3,), "nm", ragged=True)),
        "shifts": (shifts, Field("int32", (3,), ragged=True)),
        "boxes": (periodic, Field("float64", (3, 3), "nm")),
    }
    return Description(
        "neighbors",
        {name: field for name, (wanted, field) in fields.items() if wanted},
        {"cutoff": float(cutoff), "periodic": bool(periodic), "half": bool(half), "numAtoms": len(atoms)},
        constants,
    )


class NeighborFile(FrameFile):
    """A neighbor file. `file[i]` is the NeighborList of frame i."""

    def __getitem__(self, index: int) -> NeighborList:
        frame = self.frame(index)
        return NeighborList(
            offsets=frame["offsets"],
            indices=frame["indices"],
            distances=frame.get("distances"),
            vectors=frame.get("vectors"),
            shifts=frame.get("shifts"),
            particles=self.particles.copy(),
            numAtoms=self.numAtoms,
            half=self.half,
        )
