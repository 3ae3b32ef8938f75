"""Compare every platform and precision with Reference on some frames of your own."""

import argparse

from ...core.inputs import InputError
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
    from ...analysis.validate import validate_frames

    if args.samples < 1:
        raise InputError(f"--samples must be at least 1, got {args.samples}")
    measure = measures.make_measure(args)
    atoms = runs.keywords(args, "select", "sources", "exclude", "weights")
    checks = runs.keywords(args, "samples", "neighbor_cutoff", "platform", "precision", "output", "overwrite")
    passed = validate_frames(options.open_trajectory(args), measure, radii=dict(args.radius) or None, **atoms, **checks)
    if not args.quiet:
        print(passed)
