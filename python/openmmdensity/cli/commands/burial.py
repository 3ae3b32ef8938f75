"""Find how buried each residue is: its accessible area, coordination and depth."""

import argparse

from .. import options, runs


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the command's arguments."""
    options.add_input(parser, select="protein")
    group = parser.add_argument_group("burial (hydrogens are left out)")
    group.add_argument("--sources", metavar="TEXT", help="a selection of the atoms that can bury (default: --select)")
    group.add_argument("--probe", type=float, default=0.14, metavar="NM", help="solvent radius (default: %(default)s)")
    group.add_argument("--points", type=int, default=960, metavar="N", help="on each atom (default: %(default)s)")
    options.add_radius(group)
    output = runs.add_report(parser, "each frame's values", "a row for each residue", "the residues' profiles")
    output.add_argument("--pdb", metavar="FILE", help="write the first frame with the relative areas as B-factors")


def run(args: argparse.Namespace) -> None:
    """Runs the command."""
    keywords = runs.keywords(args, "select", "sources", "probe", "points", "pdb", *runs.REPORT)
    with runs.running(args, args.output, args.summary, args.plot, args.pdb) as (analyzer, trajectory):
        runs.show(args, analyzer.burial(trajectory, radii=dict(args.radius) or None, **keywords))
