"""The electric field and potential at atoms, along bonds or at fixed sites in each frame, or a map of the potential."""

import argparse

from .. import models, options, runs


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the command's arguments."""
    parser.epilog = models.SOLUTE
    options.add_input(parser, select="solute")
    group = parser.add_argument_group("sites and charges")
    sites = group.add_mutually_exclusive_group()
    sites.add_argument("--atoms", metavar="TEXT", help="the field at each atom of this selection")
    text = "the field along the bond from the atom of one selection to that of another; repeatable"
    sites.add_argument("--bond", action="append", nargs=2, metavar=("FROM", "TO"), help=text)
    models.add_probes(sites, "the field")
    text = "leave out the charges of a site's own residue, segment or atom (default: %(default)s)"
    group.add_argument("--exclude", choices=("residue", "segment", "atom"), default="residue", help=text)
    text = "a selection of the charges that count (default: the solute, or with --explicit all)"
    group.add_argument("--sources", metavar="TEXT", help=text)
    text = "use no dielectric, but sum Coulomb's law over the solvent's atoms too; see --periodic"
    group.add_argument("--explicit", action="store_true", help=text)
    models.add_model(parser, "molecular", solves=True)
    models.add_fit(parser)
    text = "each frame's values (.h5, or .csv in MV/cm); without sites, the mean map of the potential (.dx .mrc .ccp4)"
    output = runs.add_run(parser, text, required=False)
    output.add_argument("--summary", metavar="FILE", help="write the table of each site's means (.csv)")
    output.add_argument(
        "--plot", metavar="FILE", help="draw the field over time, or slices of a map (.png, .pdf, .svg)"
    )


def run(args: argparse.Namespace) -> None:
    """Runs the command."""
    with runs.running(args, args.output, args.summary, args.plot) as (analyzer, trajectory):
        table = analyzer.field(
            trajectory,
            bonds=args.bond,
            probes=args.probe,
            exclude=None if args.exclude == "atom" else args.exclude,
            model=models.read_model(args),
            solver=models.read_solver(args),
            extraRadii=dict(args.radius),
            fit=args.fit or not args.no_fit,
            **runs.keywords(args, "atoms", "select", "sources", "explicit", "radii", "reference", *runs.REPORT),
        )
        runs.show(args, table)
