"""List the neighbors of each atom in each frame."""

import argparse

from .. import options, runs

_FLAGS = {
    "half": "list each pair once",
    "distances": "also store the distances",
    "vectors": "also store the vectors from each atom to its neighbors",
    "shifts": "also store the neighbors' periodic images",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the command's arguments."""
    options.add_input(parser)
    group = parser.add_argument_group("neighbors")
    group.add_argument("--cutoff", type=float, default=0.5, metavar="NM", help="in nm (default: %(default)s)")
    runs.add_sources(group)
    runs.add_follow(group)
    for name, text in _FLAGS.items():
        group.add_argument(f"--{name}", action="store_true", help=text)
    runs.add_run(parser, ".h5")


def run(args: argparse.Namespace) -> None:
    """Runs the command."""
    names = ("select", "sources", "exclude", "follow", *_FLAGS, "overwrite", "resume")
    with runs.running(args, args.output) as (analyzer, trajectory):
        analyzer.neighbors(trajectory, args.output, args.cutoff, **runs.keywords(args, *names))
