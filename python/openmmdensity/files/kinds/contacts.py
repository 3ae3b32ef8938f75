"""Contact files: the pairs of residues that touch in every frame."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._inputs import Floats
from ..description import Description, Field
from ..identities import Atoms
from ..pictures import lay_out_residues
from ..reader import FrameFile
from ..table import Table
from .reduce import tally

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ContactMap(NamedTuple):
    """How often each pair of residues touches."""

    #: The fraction of frames, shape (R, R). It is symmetric, with 1 on the diagonal.
    frequencies: Floats
    #: The index, name, id and chainId of each residue.
    residues: dict[str, NDArray[Any]]
    #: In nm.
    cutoff: float


def describe_contacts(cutoff: float, atoms: Atoms, particles: NDArray[Any], periodic: bool) -> Description:
    """Describe a file whose "pairs" are rows of the table "residues", which has those with one of the particles."""
    particles = particles.astype(np.int32)
    return Description(
        "contacts",
        {"pairs": Field("int32", (2,), ragged=True)},
        {"cutoff": float(cutoff), "periodic": bool(periodic), "numAtoms": len(atoms)},
        {"particles": particles} | atoms.residue_constants(particles),
    )


class ContactFile(FrameFile):
    """A contact file."""

    def contactMap(self) -> ContactMap:
        """Return the fraction of frames in which each pair of residues touches, as a square matrix."""
        pairs, counts = tally(self.pairs)
        frequencies = np.eye(len(self.residues["index"]))
        frequencies[*pairs.T] = frequencies[*pairs.T[::-1]] = counts / len(self)
        return ContactMap(frequencies, self.residues, self.cutoff)

    def _summarize(self) -> Table:
        pairs, counts = tally(self.pairs)
        columns = {
            f"{name}{side}": column[rows]
            for side, rows in zip("12", pairs.T, strict=True)
            for name, column in self._residue_columns().items()
        }
        return Table(columns | {"frequency": counts / len(self)})

    def _draw(self, figure: "Figure") -> None:
        frequencies, residues, cutoff = self.contactMap()
        figure.set_size_inches(6.6, 5.6)
        axes = figure.subplots()
        lay_out_residues(axes.yaxis, residues["id"], residues["chainId"])
        x = lay_out_residues(axes.xaxis, residues["id"], residues["chainId"])
        edges = (x[0] - 0.5, x[-1] + 0.5)
        image = axes.imshow(frequencies, "Blues", origin="lower", extent=(*edges, *edges), vmin=0, vmax=1)
        figure.colorbar(image, label=f"fraction of frames with atoms closer than {cutoff:g} nm", pad=0.02)
