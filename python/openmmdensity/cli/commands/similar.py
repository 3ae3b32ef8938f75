"""List the frames whose conformation is nearest to a structure or to one of the frames."""

import argparse

from ...core.inputs import InputError
from .. import options, runs


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the command's arguments."""
    options.add_input(parser, select="protein and name CA", periodic=False)
    group = parser.add_argument_group("search")
    query = group.add_mutually_exclusive_group()
    query.add_argument("--query", metavar="FILE", help="the structure to look for (default: STRUCTURE)")
    query.add_argument("--frame", type=int, metavar="N", help="look for this frame of the trajectory instead")
    group.add_argument("-k", "--count", type=int, default=10, metavar="N", help="frames to list (default: %(default)s)")
    group.add_argument("--length", type=int, default=1024, metavar="N", help="of a fingerprint (default: %(default)s)")
    group.add_argument(
        "--resolution", type=float, default=0.05, metavar="NM", help="of a fingerprint (default: %(default)s)"
    )
    output = runs.add_run(parser, ".csv, or .h5 for every frame's distance (default: print the list)", required=False)
    output.add_argument("--plot", metavar="FILE", help="draw every frame's distance (.png, .pdf)")


def run(args: argparse.Namespace) -> None:
    """Runs the command."""
    if args.count < 1:
        raise InputError(f"-k must be at least 1, got {args.count}")
    names = ("select", "count", "length", "resolution", "output", "plot", "overwrite", "resume")
    with runs.running(args, args.output, args.plot) as (analyzer, trajectory):
        query = args.query if args.frame is None else args.frame
        runs.show(args, analyzer.similar(trajectory, query, **runs.keywords(args, *names)))
