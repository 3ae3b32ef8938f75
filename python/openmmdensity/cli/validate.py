"""Compare every platform and precision with Reference on some frames of your own."""

import argparse
import csv

from ..analyses.density import Density
from ..core.inputs import InputError
from ..core.measure import Measure
from ..files.output import require_output
from ..files.publish import publishing
from ..forces import validation
from ..running.sources import FileSource
from .flags import add_flags, read_flags
from .inputs import add_input, add_platform, open_trajectory

_OPTIONS = {name: each for name, each in Density.list_options().items() if name not in ("follow", "perResidue")}


def configure(parser: argparse.ArgumentParser, name: str) -> None:
    """Adds the command's arguments."""
    add_input(parser)
    add_flags(parser.add_argument_group("density"), _OPTIONS)
    group = parser.add_argument_group("what to check")
    group.add_argument("--samples", type=int, default=3, metavar="N", help="evenly spaced frames (default: 3)")
    group.add_argument("--neighbor-cutoff", type=float, default=0.5, metavar="NM", help="of the list (default: 0.5)")
    add_platform(group, "default: all")
    group = parser.add_argument_group("output")
    group.add_argument("-o", "--output", metavar="OUT", help="also write the table as .csv")
    group.add_argument("--overwrite", action="store_true", help="replace existing output")
    group.add_argument("-q", "--quiet", action="store_true", help="show no closing line")


def run(args: argparse.Namespace) -> None:
    """Runs the command."""
    if args.samples < 1:
        raise InputError(f"--samples must be at least 1, got {args.samples}")
    density, trajectory = Density(follow=False, **read_flags(args, _OPTIONS)), open_trajectory(args)
    density.prepare(FileSource(trajectory))
    if args.output is not None:
        require_output(args.output, (".csv",), overwrite=args.overwrite, inputs=[*trajectory.paths, *density.inputs])
    stride = max(1, (len(trajectory) - 1) // (args.samples - 1)) if args.samples > 1 else 1
    selection, atoms = density.selection, density.selection.for_analyzer()
    batch = trajectory.read(selection.read, trajectory.frames[::stride][: args.samples], selection.periodic)
    for_lists = {name: array for name, array in atoms.items() if name not in ("radii", "weights")}
    comparisons = [
        validation.compare_density(
            batch.positions, density.measure or Measure.distanceProduct(), box=batch.boxes, **atoms
        ),
        validation.compare_neighbors(batch.positions, args.neighbor_cutoff, box=batch.boxes, **for_lists),
    ]

    def is_wanted(platform: str, precision: str | None) -> bool:
        return args.platform in (None, platform) and args.precision in (None, precision)

    checks = validation.print_checks(validation.check_platforms(comparisons, is_wanted))
    if not checks:
        raise InputError("there is no such platform to compare with Reference; 'openmm-density info' lists them")
    if args.output is not None:
        with publishing(args.output, args.overwrite) as temporary, open(temporary, "w", newline="") as file:
            csv.writer(file).writerows([(*validation.Check._fields, "passed"), *((*c, c.passed) for c in checks)])
    validation.require_passed(checks)
    if not args.quiet:
        print(f"All within bounds, for {selection.describe()}, in frames [{' '.join(map(str, batch.frames))}]")
