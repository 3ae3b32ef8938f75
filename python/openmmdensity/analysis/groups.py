"""The groups whose contacts a file records, and which of those contacts are native."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.analyzer import Analyzer
from ..core.inputs import Floats, Indices, InputError, Length, as_integer, as_length
from ..core.pairoptions import AtomLists
from ..files import Atoms

# In nm: the usual contact distances between residues given by their atoms, and by one atom each.
_ATOM_CONTACT = 0.45
_BEAD_CONTACT = 0.8


class ContactGroups:
    """Numbers the groups of the `used` atoms from 0: their residues, or else by a label for every atom."""

    def __init__(self, atoms: Atoms, used: NDArray[Any], labels: ArrayLike | None) -> None:
        values = np.asarray(atoms.residueIndex if labels is None else labels)
        if values.shape != (len(atoms),):
            raise InputError(f"groups must have a label for each of the {len(atoms)} atoms, got shape {values.shape}")
        names, numbers = np.unique(values[used], return_inverse=True)
        #: How many there are.
        self.count = len(names)
        #: Each atom's group. It is 0 for atoms that are not used.
        self.numbers = np.zeros(len(atoms), np.int32)
        self.numbers[used] = numbers
        #: The table that names them in a file.
        self.constants = (
            atoms.residue_constants(used.astype(np.int32))
            if labels is None
            else {"labels/name": np.array([str(name) for name in names.tolist()])}
        )
        self._has_beads = self.count == len(used)

    def choose_cutoff(self, cutoff: Length | None) -> float:
        """The cutoff in nm, which by default depends on whether groups have several atoms."""
        default = _BEAD_CONTACT if self._has_beads else _ATOM_CONTACT
        return default if cutoff is None else as_length("cutoff", cutoff)

    def find_native(
        self, positions: Floats, box: Floats | None, cutoff: float, atoms: AtomLists, separation: int
    ) -> Indices:
        """The contacts of one frame, but for residues of one chain that are fewer than `separation` apart."""
        if as_integer("separation", separation) < 1:
            raise InputError(f"separation must be at least 1, got {separation}")
        if atoms.is_empty:
            return np.empty((0, 2), np.int32)
        found = Analyzer("CPU").contacts(positions, cutoff, box=box, **atoms._asdict()).tocoo()
        pairs: Indices = np.column_stack([found.row, found.col])[found.row < found.col].astype(np.int32)
        if "residues/index" not in self.constants:
            return pairs
        indices, chains = (self.constants[f"residues/{name}"][pairs] for name in ("index", "chainId"))
        return pairs.compress((indices[:, 1] - indices[:, 0] >= separation) | (chains[:, 0] != chains[:, 1]), 0)
