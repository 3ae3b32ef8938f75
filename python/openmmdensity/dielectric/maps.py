"""A dielectric map, and its files: OpenDX, MRC and pictures."""

import dataclasses
import os

import numpy as np

from .._inputs import Floats, InputError
from ..files.output import PathLike
from ..files.publish import publishing, require_writable
from ..grid import Grid
from .slices import draw_slices

ANGSTROMS_PER_NM = 10
MAP_EXTENSIONS = (".dx", ".mrc", ".ccp4")
PICTURE_EXTENSIONS = (".png", ".pdf", ".svg")


@dataclasses.dataclass(frozen=True, eq=False)
class DielectricMap:
    """The dielectric constant at every point of a grid. ``values`` has the grid's shape."""

    values: Floats
    grid: Grid

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Writes OpenDX (.dx) or MRC (.mrc, .ccp4), in angstroms, or a picture of slices (.png, .pdf, .svg)."""
        extension = check_map_file(path, overwrite)
        with publishing(path, overwrite) as temporary:
            if extension in PICTURE_EXTENSIONS:
                draw_slices(self.values, self.grid, temporary)
            else:
                self._export(temporary, extension)

    def _export(self, path: str, extension: str) -> None:
        import gridData
        import mrcfile

        origin, spacing = self.grid.origin * ANGSTROMS_PER_NM, self.grid.spacing * ANGSTROMS_PER_NM
        exported = gridData.Grid(self.values.astype(np.float32), origin=origin, delta=spacing)
        if extension == ".dx":
            exported.export(path, "dx", type="double", typequote="")  # The only spelling that APBS reads.
            return
        exported.export(path, "mrc")
        # GridDataFormats rounds the origin to whole steps, which would move any other map by up to half a step.
        if not np.allclose(origin / spacing, np.round(origin / spacing), rtol=0, atol=1e-6):
            with mrcfile.open(path, "r+") as file:
                file.header.nxstart = file.header.nystart = file.header.nzstart = 0
                file.header.origin = tuple(origin)


def check_map_file(path: PathLike, overwrite: bool) -> str:
    """The extension of a file that a map can be saved to. Raises if it cannot."""
    extension = os.path.splitext(path)[1].lower()
    if extension not in MAP_EXTENSIONS + PICTURE_EXTENSIONS:
        raise InputError(
            f"cannot write {path}: the name of a map must end in {', '.join(MAP_EXTENSIONS + PICTURE_EXTENSIONS)}"
        )
    require_writable(path, overwrite)
    return extension
