"""GROMACS's run input files, through MDAnalysis.

After the molecules it skips what it expects to find before the coordinates. If the topology has intermolecular
interactions, it lands in the wrong place. It then runs past the end, or takes integers for coordinates.
"""

import os
import tempfile

import numpy as np

from ...core.inputs import Floats, InputError
from ..molecules import nearest_lengths
from ..structure import Structure
from . import mdanalysis
from .frames import OneFrame
from .opening import open_bytes

_SHORTEST_BOND, _LONGEST_BOND = 0.03, 1.5  # In nm; only restraints are longer.
_SKIPPED_BYTES = 2**20  # More than MDAnalysis skips if it finds only zeros.
_MISREAD = (
    "MDAnalysis misreads its coordinates, as it does with intermolecular interactions; "
    "give a GRO file or a trajectory after it"
)


def require_tpr_reader() -> None:
    """Refuses an MDAnalysis that gives a TPR file's coordinates ten times too small, and no box."""
    import MDAnalysis

    if MDAnalysis.__version__.startswith("2.10."):
        raise InputError(
            f"MDAnalysis {MDAnalysis.__version__} misreads the coordinates in TPR files; "
            "install 2.11 or later, or take them from a GRO file or a trajectory"
        )


def read_structure(path: str) -> Structure:
    """The atoms. If MDAnalysis loses its way after them, it gets a copy that has only zeros there."""
    try:
        return mdanalysis.read_structure(path, "TPR")
    except EOFError:
        with open_bytes(path) as file, tempfile.TemporaryDirectory() as folder:
            with open(copy := os.path.join(folder, os.path.basename(path)), "wb") as blanked:
                blanked.write((content := file.read())[: _find_end_of_molecules(content)] + bytes(_SKIPPED_BYTES))
            return mdanalysis.read_structure(copy, "TPR")


def _find_end_of_molecules(content: bytes) -> int:
    from MDAnalysis.topology.tpr import utils

    data = utils.TPXUnpacker(content)
    header = utils.read_tpxheader(data)
    data = data if header.sizeOfTprBody is None else utils.TPXUnpacker2020.from_unpacker(data)
    utils.ndo_real(
        data, 27 * bool(header.bBox) + header.ngtc * (2 if header.fver < 69 else 1)
    )  # Boxes and thermostats.
    utils.do_symstr(data, symbols := utils.do_symtab(data))
    utils.do_ffparams(data, header.fver)
    for _ in range(data.unpack_int()):
        utils.do_moltype(data, symbols, header.fver)
    for _ in range(data.unpack_int()):
        utils.do_molblock(data)
    return int(data.get_position())


def read_frame(path: str, structure: Structure) -> OneFrame:
    """The starting coordinates of a run."""
    require_tpr_reader()
    try:
        with np.errstate(over="ignore"):
            frame = mdanalysis.ReaderFrames(path, structure, "TPR").read_frame(0)
    except EOFError:
        raise ValueError(f"it is cut short, or {_MISREAD}") from None
    positions = frame.positions.astype(np.float64) / 10
    if len(positions) == len(structure) and _is_misread(positions, frame.box / 10, structure):
        raise ValueError(_MISREAD)
    return OneFrame(frame)


def _is_misread(positions: Floats, box: Floats, structure: Structure) -> bool:
    """Integers that are taken for coordinates are tiny or huge, and tear the bonds."""
    sizes = np.abs(positions)
    if not ((sizes == 0) | ((sizes > 1e-25) & (sizes < 1e6))).all() or not (sizes[:2].any() or len(sizes) == 1):
        return True
    low, high = structure.bonds.T
    lengths = nearest_lengths(positions[high] - positions[low], box)
    return len(lengths) > 0 and bool(0 < np.median(lengths) < _SHORTEST_BOND or np.mean(lengths > _LONGEST_BOND) > 0.05)
