"""Density files: one value for each particle, or each residue, in every frame."""

import json
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..measure import Measure
from .description import Description, Field
from .identities import Atoms
from .reader import FrameFile


def describeDensity(
    measure: Measure,
    atoms: Atoms,
    *,
    periodic: bool = False,
    particles: ArrayLike | None = None,
    sources: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    radii: ArrayLike | None = None,
    perResidue: bool = False,
) -> Description:
    """Describe a file of a Measure's "values", for a system whose atoms are `atoms`. Radii are in nm.

    There is a column for each particle. With `perResidue` there is one for each residue that has a particle instead,
    in order of residue index.
    """
    constants = atoms.selection(particles, sources, groups)
    columns = len(constants["particles"])
    if radii is not None:
        constants["radii"] = np.array(radii, np.float64)
    constants |= atoms.constants(constants["particles"])
    if perResidue:
        _, first = np.unique(constants["atoms/residueIndex"], return_index=True)
        names = {"index": "residueIndex", "name": "residueName", "id": "residueId", "chainId": "chainId"}
        constants |= {f"residues/{name}": constants[f"atoms/{source}"][first] for name, source in names.items()}
        columns = len(first)
    return Description(
        "density",
        {"values": Field("float64", (columns,), measure.unit)},
        {
            "measure": measure.name,
            "measureParameters": json.dumps(measure.parameters, sort_keys=True),
            "periodic": bool(periodic),
            "perResidue": bool(perResidue),
            "numAtoms": len(atoms),
        },
        constants,
    )


class DensityFile(FrameFile):
    """A density file. `values` is frames by columns, and `file[i]` is one row of it."""

    @property
    def residues(self) -> dict[str, NDArray[Any]]:
        """The index, name, id and chainId of each column of a per-residue file; otherwise empty."""
        return self.description.table("residues")

    def __getitem__(self, index: int) -> NDArray[np.float64]:
        return np.asarray(self.frame(index)["values"])
