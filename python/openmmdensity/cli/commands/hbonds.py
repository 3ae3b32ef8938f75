"""Find the hydrogen bonds of each frame, and how often each occurs."""

import argparse

from .. import options, runs

_MOST_PRINTED_BONDS = 2000


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the command's arguments."""
    options.add_input(parser)
    group = parser.add_argument_group("hydrogen bonds")
    group.add_argument("--sources", metavar="TEXT", help="take only bonds between --select and this selection")
    group.add_argument("--donors", metavar="TEXT", help="the heavy atoms that donate (default: nitrogen and oxygen)")
    group.add_argument("--acceptors", metavar="TEXT", help="the atoms that accept (default: nitrogen and oxygen)")
    group.add_argument(
        "--cutoff", type=float, default=0.3, metavar="NM", help="from donor to acceptor (default: %(default)s nm)"
    )
    group.add_argument(
        "--angle", type=float, default=150, metavar="DEGREES", help="the least at the hydrogen (default: %(default)s)"
    )
    runs.add_follow(group)
    output = runs.add_report(parser, "each frame's bonds", "each bond's occupancy", "the count and the occupancies")
    output.add_argument("--series", metavar="FILE", help="write each frame's number of bonds (.csv)")


def run(args: argparse.Namespace) -> None:
    """Runs the command."""
    names = ("select", "sources", "donors", "acceptors", "cutoff", "angle", "follow", "series", *runs.REPORT)
    with runs.running(args, args.output, args.summary, args.series, args.plot) as (analyzer, trajectory):
        table = analyzer.hydrogenBonds(trajectory, **runs.keywords(args, *names))
        if table is not None and table.numRows > _MOST_PRINTED_BONDS and not (args.output or args.summary):
            print(table.text(_MOST_PRINTED_BONDS // 100), "--summary FILE writes all the rows.", sep="\n")
        else:
            runs.show(args, table)
