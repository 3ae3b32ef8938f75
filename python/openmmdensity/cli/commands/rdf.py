"""Compute the radial distribution function g(r) and the running coordination number."""

import argparse

from .. import options, runs


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the command's arguments."""
    options.add_input(parser)
    group = parser.add_argument_group("distances, which are always between nearest periodic images")
    runs.add_sources(group)
    group.add_argument(
        "--cutoff", type=float, default=1.2, metavar="NM", help="at most half the box (default: %(default)s nm)"
    )
    group.add_argument("--bins", type=int, default=200, metavar="N", help="up to the cutoff (default: %(default)s)")
    runs.add_follow(group)
    runs.add_report(parser, "each frame's counts", "g(r) and the coordination number in each bin", "both")


def run(args: argparse.Namespace) -> None:
    """Runs the command."""
    keywords = runs.keywords(args, "select", "sources", "exclude", "follow", "cutoff", "bins", *runs.REPORT)
    args.periodic = False  # The analysis turns it on, with a better message if there is no box.
    with runs.running(args, args.output, args.summary, args.plot) as (analyzer, trajectory):
        runs.show(args, analyzer.rdf(trajectory, **keywords))
