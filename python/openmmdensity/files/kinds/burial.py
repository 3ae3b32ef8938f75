"""Burial files: each residue's accessible area, coordination and geometric mean distance in every frame."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...core.inputs import Floats
from ..description import Description, Field
from ..identities import Atoms
from ..pictures import lay_out_residues
from ..reader import FrameFile
from ..table import Table
from .reduce import mean_and_spread

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: A residue with less than this part of its largest area is called buried.
BURIED_BELOW = 0.2


def describe_burial(
    atoms: Atoms, selection: dict[str, Any], largest_areas: Floats, settings: dict[str, Any]
) -> Description:
    """Describe a burial file. `selection` has the particles, sources and radii, and `settings` are its attributes."""
    constants = atoms.selection(selection["particles"], selection.get("sources"), None)
    particles = constants["particles"]
    constants |= {"radii": selection["radii"], "largestAreas": largest_areas}
    shape = (len(largest_areas),)
    return Description(
        "burial",
        {
            "areas": Field("float64", shape, "nm^2"),
            "coordinations": Field("float64", shape, "dimensionless"),
            "geometricMeanDistances": Field("float64", shape, "nm"),
        },
        settings | {"numAtoms": len(atoms)},
        constants | atoms.constants(particles) | atoms.residue_constants(particles),
    )


class BurialFile(FrameFile):
    """A burial file. Each field is frames by residues. Its summary has their means and standard deviations."""

    def _summarize(self) -> Table:
        columns: dict[str, NDArray[Any]] = {}
        for name, unit, (mean, spread) in self._quantities():
            columns |= {name + unit: mean, f"{name}Sd{unit}": spread}
        total, spread = mean_and_spread(self.areas, lambda rows: rows.sum(1, keepdims=True))
        note = f"The accessible area is {total[0]:.2f} ± {spread[0]:.2f} nm². Sd is the standard deviation over frames."
        relative = columns["relativeArea"]
        if known := int(np.isfinite(relative).sum()):
            note += f"\n{(relative < BURIED_BELOW).sum()} of {known} amino acids are buried: relative area below"
            note += f" {BURIED_BELOW}."
        if known < len(relative):
            note += "\nOnly whole standard amino acids, under a probe of 0.14 nm, have a relative area."
        formats = {name: ".1f" if name.startswith("coordination") else ".3f" for name in columns}
        return Table(self._residue_columns() | columns, note, formats)

    def _draw(self, figure: "Figure") -> None:
        area, relative, coordination, distance = (values for *_, values in self._quantities())
        has_relative = bool(np.isfinite(relative[0]).all())
        panels = [
            (relative, "relative area", "exposure to solvent") if has_relative else (area, "area (nm²)", "exposure"),
            (coordination, "coordination", "crowding by other residues"),
            (distance, "geometric mean\ndistance (nm)", "depth in the molecule: low at its centre"),
        ]
        figure.set_size_inches(9, 6.5)
        rows = figure.subplots(len(panels), sharex=True)
        residues = self._residue_columns()
        x = lay_out_residues(rows[-1].xaxis, residues["residueId"], residues["chainId"])
        for axes, ((mean, spread), label, title) in zip(rows, panels, strict=True):
            axes.plot(x, mean, color="C0", linewidth=1, marker="." if len(x) < 60 else "", label="mean")
            if len(self) > 1:
                axes.fill_between(x, mean - spread, mean + spread, alpha=0.3, lw=0, label="± standard deviation")
            axes.set(ylabel=label, xlim=(x[0] - 0.5, x[-1] + 0.5))
            axes.set_title(title, loc="left", fontsize="medium")
        if has_relative:
            rows[0].axhline(BURIED_BELOW, color="0.4", linewidth=0.8, linestyle="--", label="buried below this")
        rows[0].set_ylim(bottom=0)
        rows[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, borderaxespad=0)

    def _quantities(self) -> list[tuple[str, str, tuple[Floats, Floats]]]:
        """Return the name, the unit, and the mean and standard deviation of each."""
        mean, spread = mean_and_spread(self.areas)
        return [
            ("area", "Nm2", (mean, spread)),
            ("relativeArea", "", (mean / self.largestAreas, spread / self.largestAreas)),
            ("coordination", "", mean_and_spread(self.coordinations)),
            ("geometricMeanDistance", "Nm", mean_and_spread(self.geometricMeanDistances)),
        ]
