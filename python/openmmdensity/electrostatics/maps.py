"""Maps of the dielectric and the potential, and their files: OpenDX, MRC and pictures."""

import dataclasses
import os
from typing import ClassVar

import numpy as np

from ..core.grid import Grid
from ..core.inputs import Floats, InputError
from ..core.warning import warn
from ..files.output import PathLike
from ..files.publish import publishing, require_writable
from .slices import Colors, draw_slices

ANGSTROMS_PER_NM = 10
MAP_EXTENSIONS = (".dx", ".mrc", ".ccp4")
PICTURE_EXTENSIONS = (".png", ".pdf", ".svg")

_WHOLE_STEP = 1e-6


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
        extension = check_map_file(path, overwrite)
        with publishing(path, overwrite) as temporary:
            if extension in PICTURE_EXTENSIONS:
                draw_slices(self.values, self.grid, temporary, self._choose_colors())
            else:
                self._export(temporary, extension)

    def _choose_colors(self) -> Colors:
        return Colors("dielectric constant", "YlGnBu_r", self.values.min(), self.values.max(), "neither")

    def _export(self, path: str, extension: str) -> None:
        import gridData
        import mrcfile

        origin, spacing = self.grid.origin * ANGSTROMS_PER_NM, self.grid.spacing * ANGSTROMS_PER_NM
        exported = gridData.Grid(
            self.values.astype(np.float32), origin=origin, delta=spacing, metadata={"values": self._contents}
        )
        if extension == ".dx":
            exported.export(path, "dx", type="double", typequote="")  # The only spelling that APBS reads.
            return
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


def check_map_file(path: PathLike, overwrite: bool) -> str:
    """The extension of a file that a map can be saved to. Raises if it cannot."""
    extension = os.path.splitext(path)[1].lower()
    if extension not in MAP_EXTENSIONS + PICTURE_EXTENSIONS:
        raise InputError(
            f"cannot write {path}: the name of a map must end in {', '.join(MAP_EXTENSIONS + PICTURE_EXTENSIONS)}"
        )
    require_writable(path, overwrite)
    return extension
