"""Find how often residues touch, and each frame's fraction of the native contacts."""

import argparse

from .. import options, runs


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the command's arguments."""
    options.add_input(parser, select="not water and not element H")
    group = parser.add_argument_group("contacts")
    group.add_argument("--sources", metavar="TEXT", help="take only contacts between --select and this selection")
    group.add_argument(
        "--groups", choices=("residue", "chain", "segment"), default="residue", help="what touches (default: residue)"
    )
    group.add_argument(
        "--cutoff", type=float, metavar="NM", help="in nm (default: 0.45, or 0.8 with one atom for each residue)"
    )
    native = group.add_mutually_exclusive_group()
    native.add_argument("--native", metavar="FILE", help="the native structure (default: the first chosen frame)")
    native.add_argument("--native-frame", type=int, metavar="N", help="take this frame of the trajectory as native")
    group.add_argument(
        "--separation",
        type=int,
        default=4,
        metavar="N",
        help="native contacts join residues at least this far apart in their chain (default: %(default)s)",
    )
    runs.add_follow(group)
    output = runs.add_report(
        parser, "each frame's contacts; .npy: the square map", "each pair's frequency", "the map and native fraction"
    )
    output.add_argument("--series", metavar="FILE", help="write each frame's contacts and native fraction (.csv)")


def run(args: argparse.Namespace) -> None:
    """Runs the command."""
    from ...analysis.jobs.contacts import tabulate

    with runs.running(args, args.output, args.summary, args.series, args.plot) as (analyzer, trajectory):
        frame = trajectory.frames[0] if args.native_frame is None else args.native_frame
        settings = runs.keywords(args, "select", "sources", "groups", "cutoff", "follow", "separation")
        outputs = runs.keywords(args, "series", *runs.REPORT)
        runs.show(args, tabulate(analyzer, trajectory, settings | {"native": args.native or frame}, **outputs))
