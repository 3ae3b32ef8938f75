"""Comparing the platforms with Reference on a few frames of a trajectory."""

import csv

from ..core.inputs import InputError
from ..core.measure import Measure
from ..files.output import PathLike
from ..files.publish import publishing, require_output
from ..forces import validation
from ..trajectory.trajectory import Trajectory
from .selection import AtomChoice, Radii, select_atoms
from .weights import Weights, add_weights


def validate_frames(
    trajectory: Trajectory,
    measure: Measure,
    *,
    select: AtomChoice,
    sources: "AtomChoice | None",
    exclude: str | None,
    radii: Radii,
    weights: Weights | None,
    samples: int,
    neighbor_cutoff: float,
    platform: str | None,
    precision: str | None,
    output: PathLike | None,
    overwrite: bool,
) -> str:
    """Prints the checks of a density and a neighbor list, and says what passed. Raises ValidationError otherwise."""
    selection = select_atoms(trajectory, select, sources, exclude)
    for_lists = selection.for_analyzer()
    selection.find_radii(trajectory, measure, radii)
    inputs = [] if weights is None else add_weights(selection, trajectory.structure, weights)
    if output is not None:
        require_output(output, (".csv",), overwrite, [*trajectory.paths, *inputs])
    stride = max(1, (len(trajectory) - 1) // (samples - 1)) if samples > 1 else 1
    batch = trajectory.read(selection.read, trajectory.frames[::stride][:samples])
    comparisons = [
        validation.compare_density(batch.positions, measure, box=batch.boxes, **selection.for_analyzer()),
        validation.compare_neighbors(batch.positions, neighbor_cutoff, box=batch.boxes, **for_lists),
    ]

    def is_wanted(its_platform: str, its_precision: str | None) -> bool:
        return platform in (None, its_platform) and precision in (None, its_precision)

    checks = validation.print_checks(validation.check_platforms(comparisons, is_wanted))
    if not checks:
        raise InputError("there is no such platform to compare with Reference; 'openmm-density info' lists them")
    if output is not None:
        with publishing(output, overwrite) as temporary, open(temporary, "w", newline="") as file:
            csv.writer(file).writerows([(*validation.Check._fields, "passed"), *((*c, c.passed) for c in checks)])
    validation.require_passed(checks)
    return f"All within bounds, for {len(selection.particles)} atoms in frames [{' '.join(map(str, batch.frames))}]"
