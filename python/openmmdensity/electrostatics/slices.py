"""A picture of three slices through a map."""

from typing import NamedTuple

import numpy as np

from ..core.grid import Grid
from ..core.inputs import Floats
from ..files.pictures import tidy_labels

_AXES = "xyz"


class Colors(NamedTuple):
    """The scale of a picture. `extend` names the ends beyond which there are values, as Matplotlib does."""

    label: str
    colormap: str
    low: float
    high: float
    extend: str


def draw_slices(values: Floats, grid: Grid, path: str, colors: Colors) -> None:
    """Saves the three planes through the middle of the grid, side by side and on one scale."""
    from matplotlib.figure import Figure

    lengths = grid.spacing * grid.shape
    low = grid.origin - grid.spacing / 2
    planes = [(0, 1, 2), (0, 2, 1), (1, 2, 0)]
    figure = Figure(figsize=(10, 3.5), layout="compressed")
    panels = figure.subplots(1, 3, width_ratios=[lengths[across] / lengths[up] for across, up, _ in planes])
    for panel, (across, up, normal) in zip(panels, planes, strict=True):
        middle = grid.shape[normal] // 2
        image = panel.imshow(
            np.take(values, middle, axis=normal).T,
            origin="lower",
            extent=(low[across], low[across] + lengths[across], low[up], low[up] + lengths[up]),
            vmin=colors.low,
            vmax=colors.high,
            cmap=colors.colormap,
            interpolation="bilinear",
        )
        height = grid.origin[normal] + middle * grid.spacing[normal]
        panel.set(
            title=f"{_AXES[normal]} = {height:.2f} nm", xlabel=f"{_AXES[across]} (nm)", ylabel=f"{_AXES[up]} (nm)"
        )
    figure.colorbar(image, ax=panels, label=colors.label, extend=colors.extend)
    tidy_labels(figure)
    figure.savefig(path, dpi=110, bbox_inches="tight")
