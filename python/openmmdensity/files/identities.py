"""The names by which a result file identifies its atoms and residues."""

import dataclasses
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.inputs import as_indices

if TYPE_CHECKING:
    from openmm import app

#: The columns of a file's table of residues, and their names in that of atoms.
RESIDUE_COLUMNS = {"index": "residueIndex", "name": "residueName", "id": "residueId", "chainId": "chainId"}


@dataclasses.dataclass(frozen=True)
class Atoms:
    """The identity of every atom of a system, as sequences of one length.

    Parameters
    ----------
    name, element, residueName, chainId
        Text, which is empty where it is not known.
    residueIndex
        The atom's residue, counted from 0 through the whole system.
    residueId
        The structure file's residue number with any insertion code, as text.
    """

    name: ArrayLike
    element: ArrayLike
    residueIndex: ArrayLike
    residueName: ArrayLike
    residueId: ArrayLike
    chainId: ArrayLike

    @classmethod
    def fromTopology(cls, topology: "app.Topology", numAtoms: int | None = None) -> Self:
        """Take the identities from an OpenMM Topology. Particles beyond it, up to `numAtoms`, have no names.

        Raises
        ------
        ValueError
            If the Topology has more than ``numAtoms`` atoms.
        """
        rows = [
            (
                atom.name,
                atom.element.symbol if atom.element else "",
                atom.residue.index,
                atom.residue.name,
                f"{atom.residue.id}{atom.residue.insertionCode or ''}".strip(),
                atom.residue.chain.id.strip(),
            )
            for atom in topology.atoms()
        ]
        if numAtoms is not None:
            if numAtoms < len(rows):
                raise ValueError(f"the Topology has {len(rows)} atoms, but the System has only {numAtoms} particles")
            rows += [("", "", -1, "", "", "")] * (numAtoms - len(rows))
        return cls(*([row[column] for row in rows] for column in range(len(dataclasses.fields(cls)))))

    def __len__(self) -> int:
        return int(np.size(self.residueIndex))

    def constants(self, indices: NDArray[np.int32] | None = None) -> dict[str, NDArray[Any]]:
        """Return the "atoms" group of a file, for these atoms or for all."""
        indices = np.arange(len(self), dtype=np.int32) if indices is None else indices
        constants: dict[str, NDArray[Any]] = {"atoms/index": indices}
        for name, values in vars(self).items():
            column = np.asarray(values, np.int32 if name == "residueIndex" else str)
            if column.shape != (len(self),):
                raise ValueError(f"there are {len(self)} atoms, but their '{name}' has the shape {column.shape}")
            constants[f"atoms/{name}"] = column[indices]
        return constants

    def residue_constants(self, indices: NDArray[np.int32]) -> dict[str, NDArray[Any]]:
        """Return the "residues" group of a file: those that have one of these atoms, in order of residue index."""
        atoms = self.constants(indices)
        _, first = np.unique(atoms["atoms/residueIndex"], return_index=True)
        return {f"residues/{name}": atoms[f"atoms/{source}"][first] for name, source in RESIDUE_COLUMNS.items()}

    def selection(
        self, particles: ArrayLike | None, sources: ArrayLike | None, groups: ArrayLike | None
    ) -> dict[str, NDArray[Any]]:
        """Return the constants that record a selection, with the defaults for particles and sources filled in."""
        particles = np.arange(len(self)) if particles is None else particles
        given = {"particles": particles, "sources": particles if sources is None else sources, "groups": groups}
        return {name: np.array(as_indices(name, array)) for name, array in given.items() if array is not None}


def label_atoms(table: dict[str, NDArray[Any]], indices: NDArray[Any]) -> NDArray[np.str_]:
    """Return the names by which tables and pictures call these atoms of a table of atoms, such as "PHE17 CZ".

    They start with the chain if the table has several. An atom without a name is called by its index.
    """
    distinct, places = np.unique(indices, return_inverse=True)
    rows = np.searchsorted(table["index"], distinct)
    residues = label_residues(table["chainId"], table["residueName"], table["residueId"], rows)
    parts = zip(distinct.tolist(), residues.tolist(), table["name"][rows].tolist(), strict=True)
    labels = [f"{residue} {name}".strip() if name else f"atom {index}" for index, residue, name in parts]
    return np.asarray(np.array(labels, str)[places.reshape(indices.shape)])


def label_residues(
    chains: NDArray[Any], names: NDArray[Any], ids: NDArray[Any], rows: NDArray[Any] | slice = slice(None)
) -> NDArray[np.str_]:
    """Return the names of some rows of a table, such as "PHE17". They start with the chain if there are several."""
    has_chains = len(np.unique(chains)) > 1
    labels = []
    for chain, residue, number in zip(*(column[rows].tolist() for column in (chains, names, ids)), strict=True):
        prefix = chain if has_chains and chain != residue else ""
        gap = " " * residue[-1:].isdigit()  # TIP3 1 is not TIP 31.
        labels.append(f"{prefix} {residue}{gap}{number}".strip())
    return np.array(labels, str)
