"""The polar solvation energy of each frame, from the Poisson-Boltzmann equation, and each residue's share."""

import argparse

from .. import models, options, runs


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the command's arguments."""
    parser.epilog = models.SOLUTE
    options.add_input(parser, select="solute", periodic=False)
    group = parser.add_argument_group("energies")
    text = "a selection such as a ligand: give the energy of the solute, less that of this part and that of the rest"
    group.add_argument("--part", metavar="TEXT", help=text)
    group.add_argument("--per-atom", action="store_true", help="give the shares of atoms, not of residues")
    models.add_model(parser, "molecular", solves=True)
    output = runs.add_run(parser, ".h5: each frame's energy and shares; or .csv: each frame's energy", required=False)
    output.add_argument("--summary", metavar="FILE", help="write the table of the mean shares (.csv)")
    output.add_argument("--plot", metavar="FILE", help="draw the energy over time, and the shares (.png, .pdf, .svg)")


def run(args: argparse.Namespace) -> None:
    """Runs the command."""
    with runs.running(args, args.output, args.summary, args.plot) as (analyzer, trajectory):
        table = analyzer.solvation(
            trajectory,
            model=models.read_model(args),
            solver=models.read_solver(args),
            extraRadii=dict(args.radius),
            perAtom=args.per_atom,
            **runs.keywords(args, "select", "part", "radii", *runs.REPORT),
        )
        runs.show(args, table)
