"""Maps of the dielectric and the potential, and their files: OpenDX, MRC and pictures."""

import dataclasses
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ..core.grid import Grid
from ..core.inputs import Floats, PathLike
from ..core.threads import map_ahead
from ..core.warning import warn
from ..files.output import require_output
from ..files.pictures import PICTURES
from ..files.publish import publishing
from ..files.table import format_rows
from .slices import Colors, draw_slices

ANGSTROMS_PER_NM = 10
MAP_EXTENSIONS = (".dx", ".mrc", ".ccp4")

_WHOLE_STEP = 1e-6
_DX_BLOCK = 3 << 16
_DX_HEAD = """\
# values = {}
object 1 class gridpositions counts {}
origin {:.6f} {:.6f} {:.6f}
{}object 2 class gridconnections counts {}
object 3 class array type double rank 0 items {} data follows
"""
_DX_TAIL = """\
attribute "dep" string "positions"
object "density" class field
component "positions" value 1
component "connections" value 2
component "data" value 3
"""


@dataclasses.dataclass(frozen=True, eq=False)
class DielectricMap:
    """The dielectric constant at every point of a grid. ``values`` has the grid's shape."""

    values: Floats
    grid: Grid
    #: What a file says that it holds.
    _contents: ClassVar[str] = "dielectric constant"

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Writes OpenDX (.dx) or MRC (.mrc, .ccp4), in angstroms, or a picture of slices (.png, .pdf, .svg).

        Parameters
        ----------
        path
            Its extension picks the format. The file appears only once it is complete.
        overwrite
            Whether to replace an existing file.

        Raises
        ------
        FileExistsError
            If the file exists and ``overwrite`` is not set.
        InputError
            If the extension is none of those.
        """
        extension = require_output(path, MAP_EXTENSIONS + PICTURES, overwrite=overwrite)
        with publishing(path, overwrite) as temporary:
            if extension in PICTURES:
                draw_slices(self.values, self.grid, temporary, self._choose_colors())
            else:
                self._export(temporary, extension)

    def _choose_colors(self) -> Colors:
        return Colors("dielectric constant", "YlGnBu_r", self.values.min(), self.values.max(), "neither")

    def _export(self, path: str, extension: str) -> None:
        origin, spacing = self.grid.origin * ANGSTROMS_PER_NM, self.grid.spacing * ANGSTROMS_PER_NM
        if extension == ".dx":
            _write_dx(path, self.values.astype(np.float32), origin, spacing, self._contents)
            return
        import gridData
        import mrcfile

        exported = gridData.Grid(self.values.astype(np.float32), origin=origin, delta=spacing)
        exported.export(path, "mrc")
        with mrcfile.open(path, "r+") as file:
            file.add_label(f"values = {self._contents}")
        # A header places a map by NSTART, in whole steps, and in MRC files also by ORIGIN. Readers differ in which
        # they use, so only a map that starts at a whole number of steps lies right in all of them.
        steps = np.round(origin / spacing)
        rest = origin - steps * spacing
        if np.abs(rest / spacing).max() > _WHOLE_STEP:
            is_ccp4 = extension == ".ccp4"
            with mrcfile.open(path, "r+") as file:
                file.header.nxstart, file.header.nystart, file.header.nzstart = steps.astype(int) * is_ccp4
                file.header.origin = tuple(rest if is_ccp4 else origin)
            shift = np.linalg.norm(rest if is_ccp4 else origin) / ANGSTROMS_PER_NM
            warn(
                f"the grid does not start at a whole number of steps, so programs that place a {extension} map by "
                f"NSTART alone show it {shift:.2g} nm from its structure; save it as .dx, or use MapAverage's own grid"
            )


class PotentialMap(DielectricMap):
    """The potential in kJ/mol/e at every point of a grid. It is saved as a ``DielectricMap`` is."""

    _contents = "potential in kJ/mol/e; divide by 2.479 for kT/e at 298.15 K"

    def _choose_colors(self) -> Colors:
        limit = float(np.percentile(np.abs(self.values), 95))  # The charges' own peaks would hide the rest.
        return Colors("potential (kJ/mol/e)", "RdBu", -limit, limit, "both")


class NumberDensityMap(DielectricMap):
    """The number of atoms to the nm^3 around every point of a grid. It is saved as a ``DielectricMap`` is."""

    _contents = "number density in atoms/nm^3"

    def _choose_colors(self) -> Colors:
        counted = self.values[self.values > 0]
        limit = float(np.percentile(counted, 99)) if counted.size else 1
        return Colors("number density (atoms/nm³)", "Blues", 0, limit, "max")


def _write_dx(path: str, values: NDArray[np.float32], origin: Floats, spacing: Floats, contents: str) -> None:
    """Writes OpenDX in the spelling that APBS reads, with three values in a line."""
    shape, numbers = " ".join(map(str, values.shape)), values.ravel()
    deltas = "".join(f"delta {x:.7g} {y:.7g} {z:.7g}\n" for x, y, z in np.diag(spacing))
    with open(path, "wb") as file:
        file.write(_DX_HEAD.format(contents, shape, *origin, deltas, shape, len(numbers)).encode())
        whole = len(numbers) // 3 * 3
        blocks = [numbers[start : min(start + _DX_BLOCK, whole)].reshape(-1, 3) for start in range(0, whole, _DX_BLOCK)]
        blocks += [numbers[None, whole:]] if whole < len(numbers) else []
        file.writelines(map_ahead(lambda rows: format_rows(*(("g", x) for x in rows.T), separator=" ").data, blocks, 4))
        file.write(_DX_TAIL.encode())
