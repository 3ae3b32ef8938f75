"""Compare every platform and precision with Reference on some frames of your own."""

import argparse
import csv

import numpy as np

from ... import validation
from ..._inputs import InputError
from ...files.publish import publishing, require_output
from .. import measures, options, runs


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the command's arguments."""
    options.add_input(parser)
    runs.add_sources(measures.add_measure(parser))
    group = parser.add_argument_group("what to check")
    group.add_argument(
        "--samples", type=int, default=3, metavar="N", help="evenly spaced frames (default: %(default)s)"
    )
    group.add_argument("--neighbor-cutoff", type=float, default=0.5, metavar="NM", help="(default: %(default)s)")
    group.add_argument("--platform", type=options.platform_name, metavar="NAME", help="only this platform")
    group.add_argument("--precision", choices=("single", "mixed", "double"), help="only this precision")
    options.add_output(parser, "also write the table as .csv", required=False)


def run(args: argparse.Namespace) -> None:
    """Runs the command."""
    from ...analysis.selection import select_atoms
    from ...analysis.weights import add_weights

    if args.samples < 1:
        raise InputError(f"--samples must be at least 1, got {args.samples}")
    if args.output:
        require_output(args.output, (".csv",), args.overwrite)
    measure = measures.make_measure(args)
    trajectory = options.open_trajectory(args)
    selection = select_atoms(trajectory, args.select, args.sources, args.exclude)
    stride = max(1, (len(trajectory) - 1) // (args.samples - 1)) if args.samples > 1 else 1
    batch = trajectory.read(trajectory.universe.atoms[selection.read], trajectory.frames[::stride][: args.samples])
    pairs = selection.for_analyzer()
    selection.find_radii(trajectory, measure, dict(args.radius) or None)
    if args.weights is not None:
        add_weights(selection, trajectory.structure, args.weights)
    comparisons = [
        validation.compare_density(batch.positions, measure, box=batch.boxes, **selection.for_analyzer()),
        validation.compare_neighbors(batch.positions, args.neighbor_cutoff, box=batch.boxes, **pairs),
    ]

    def wanted(platform: str, precision: str | None) -> bool:
        return args.platform in (None, platform) and args.precision in (None, precision)

    checks = validation.print_checks(validation.check_platforms(comparisons, wanted))
    if not checks:
        raise InputError("there is no such platform to compare with Reference; 'openmm-density info' lists them")
    if args.output:
        with publishing(args.output, args.overwrite) as temporary, open(temporary, "w", newline="") as file:
            csv.writer(file).writerows([(*validation.Check._fields, "passed"), *((*c, c.passed) for c in checks)])
    validation.require_passed(checks)
    if not args.quiet:
        print(f"All within bounds, for {len(selection.particles)} atoms in frames {np.array(batch.frames)}")
