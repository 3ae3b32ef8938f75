"""mmCIF files, through gemmi's parser. Atoms keep the file's order, and the author's names for chains and residues."""

import re
from typing import Any

import gemmi
import numpy as np
from numpy.typing import NDArray

from ...core.inputs import Floats
from ..boxes import NO_BOX, angles_of, vectors_of_cell
from ..residues import Strings, changes
from ..structure import Columns, Structure
from .frames import CRYSTAL, Frame, FrameReader, ends_within_row
from .opening import open_text

_TAIL = 1000  # Characters, enough for a file's last two rows.
_CELL = ("length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma")
_TEXT_COLUMNS = {
    "names": ("auth_atom_id", "label_atom_id"),
    "resnames": ("auth_comp_id", "label_comp_id"),
    "chainIDs": ("auth_asym_id", "label_asym_id"),
    "altLocs": ("label_alt_id",),
    "icodes": ("pdbx_PDB_ins_code",),
    "elements": ("type_symbol",),
    "record_types": ("group_PDB",),
}


class _Entry:
    """The block of a file that has atoms."""

    def __init__(self, path: str) -> None:
        with open_text(path) as file:
            text = file.read().replace("\xa0", " ")
        rows = text[-_TAIL:].splitlines(keepends=True)[-2:]
        is_atom = all(any(word.startswith(row[:4]) for word in ("ATOM", "HETATM")) for row in rows)
        self.is_cut = is_atom and ends_within_row(rows)
        try:
            blocks = gemmi.cif.read_string(text[: -len(rows[-1])] if self.is_cut else text)
        except ValueError as error:
            raise ValueError(re.sub(r"^string:(\d+)\S*", r"it is not valid CIF at line \1:", str(error))) from None
        found = [block for block in blocks if len(block.find_values("_atom_site.Cartn_x"))]
        if not found:
            raise ValueError("it has no atoms with Cartesian coordinates (_atom_site.Cartn_x)")
        self._block = found[0]
        models = self.text("_atom_site", "pdbx_PDB_model_num")
        #: The rows of each model.
        self.models = [np.arange(len(self._block.find_values("_atom_site.Cartn_x")))]
        if models.size:
            _, firsts, model_of = np.unique(models, return_index=True, return_inverse=True)
            parts = np.split(np.argsort(model_of, kind="stable"), np.bincount(model_of).cumsum()[:-1])
            self.models = [parts[model] for model in np.argsort(firsts)]

    def text(self, category: str, *keys: str) -> Strings:
        """For each row, the first of these items that is given. There are no rows if the file has none of them."""
        values = np.empty(0, str)
        for key in keys:
            column = self._block.find_values(f"{category}.{key}")
            if len(column) and (not values.size or (values == "").any()):
                found = np.array([gemmi.cif.as_string(value) for value in column])
                values = np.where(values == "", found, values) if values.size else found
        return values

    def numbers(self, category: str, key: str) -> Floats:
        """An item of each row, with NaN where it is not a number."""
        return np.array([gemmi.cif.as_number(value) for value in self._block.find_values(f"{category}.{key}")])

    def atoms(self, *keys: str) -> Strings:
        """`text` for the atoms of the first model."""
        values = self.text("_atom_site", *keys)
        return values[self.models[0]] if values.size else np.full(len(self.models[0]), "")

    def join(self, *items: tuple[str, ...]) -> Strings:
        """These items of the atoms of all models, with blanks between them."""
        joined = np.full(sum(map(len, self.models)), "")
        for values in (self.text("_atom_site", *keys) for keys in items):
            joined = np.char.add(joined, np.char.add(values, " ")) if values.size else joined
        return joined

    def is_crystal(self) -> bool:
        """Whether the cell is a crystal's."""
        groups = {*self.text("_symmetry", "space_group_name_H-M"), *self.text("_space_group", "name_H-M_alt")}
        methods = " ".join(self.text("_exptl", "method"))
        return bool(groups - {"", "P 1", "P1"} or re.search("DIFFRACTION|CRYSTAL", methods))

    def box(self) -> Floats:
        """The box in Å, unless it is a crystal's cell."""
        cell = np.concatenate([self.numbers("_cell", key) for key in _CELL])
        return vectors_of_cell(cell.astype(np.float32)) if len(cell) == 6 and not self.is_crystal() else NO_BOX


class CifFrames(FrameReader):
    """The models of a file, all of which are held in memory."""

    def __init__(self, path: str, _: Structure) -> None:
        entry = _Entry(path)
        self._models, self._box = entry.models, entry.box()
        self.no_box = CRYSTAL if entry.is_crystal() else ""
        self._positions = np.column_stack([entry.numbers("_atom_site", f"Cartn_{axis}") for axis in "xyz"])
        self.num_atoms = len(self._models[0])
        is_short = len(self._models[-1]) < self.num_atoms or (entry.is_cut and len(self._models) == 1)
        self.count, self.is_cut = len(self._models) - is_short, is_short or entry.is_cut
        self.shares_box = self.count > 1
        self._kinds = entry.join(_TEXT_COLUMNS["names"], _TEXT_COLUMNS["resnames"])
        self._places = entry.join(_TEXT_COLUMNS["chainIDs"], ("auth_seq_id", "label_seq_id"))

    def read_frame(self, frame: int) -> Frame:
        rows = self._models[frame]
        return Frame(self._positions[rows].astype(np.float32), self._box, np.nan, self._kinds[rows], self._places[rows])


def read_structure(path: str) -> Structure:
    """The atoms of the first model."""
    entry = _Entry(path)
    columns: Columns = {name: entry.atoms(*keys) for name, keys in _TEXT_COLUMNS.items()}
    for name, key, kind in (
        ("ids", "id", np.int64),
        ("occupancies", "occupancy", np.float64),
        ("tempfactors", "B_iso_or_equiv", np.float64),
    ):
        if (values := entry.numbers("_atom_site", key)).size:
            columns[name] = np.nan_to_num(values[entry.models[0]]).astype(kind)
    numbers, parts = entry.atoms("auth_seq_id", "label_seq_id"), entry.atoms("label_asym_id")
    structure = Structure.from_records(columns, numbers, 9, breaks=changes(parts), bonds=_list_bonds(entry, numbers))
    structure.angles = angles_of(entry.box() / 10)
    return structure


def _list_bonds(entry: _Entry, numbers: Strings) -> list[tuple[int, int]]:
    """The links that a PDB file would have as CONECT records."""
    kinds = entry.text("_struct_conn", "conn_type_id")

    def item(*keys: str) -> list[str]:
        return entry.text("_struct_conn", *keys).tolist() or [""] * len(kinds)

    if not kinds.size:
        return []
    keys: list[NDArray[Any]] = [entry.atoms("label_asym_id"), numbers, entry.atoms("label_atom_id")]
    keys.append(entry.atoms("pdbx_PDB_ins_code"))
    index = {key: at for at, key in reversed(list(enumerate(zip(*(key.tolist() for key in keys), strict=True))))}
    ends = [
        zip(
            item(f"{end}_label_asym_id"),
            item(f"{end}_auth_seq_id", f"{end}_label_seq_id"),
            item(f"{end}_label_atom_id"),
            item(f"pdbx_{end}_PDB_ins_code"),
            strict=True,
        )
        for end in ("ptnr1", "ptnr2")
    ]
    rows = zip(kinds, item("ptnr1_symmetry"), item("ptnr2_symmetry"), *ends, strict=True)
    return [
        (index[first], index[second])
        for kind, one_copy, other_copy, first, second in rows
        if kind.startswith(("covale", "disulf", "metalc"))
        and one_copy == other_copy
        and {first, second} <= index.keys()
    ]
