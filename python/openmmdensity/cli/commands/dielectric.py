"""The local dielectric constant: a map, or values for atoms, residues or probe sites."""

import argparse

from ...core.inputs import InputError
from .. import models, options, runs


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the command's arguments."""
    parser.epilog = models.SOLUTE
    options.add_input(parser, select="solute")
    group = runs.add_run(
        parser,
        "the mean map (.dx .mrc .ccp4), a picture of it (.png .pdf .svg), "
        "each atom's value in each frame (.h5 .csv .npy), or its mean as a B-factor (.pdb)",
    )
    group.add_argument("--picture", metavar="FILE", help="with a map: also draw slices through it")
    group.add_argument("--apbs", action="store_true", help="with a map: also write input for APBS, named after OUT")
    columns = group.add_mutually_exclusive_group()
    columns.add_argument("--per-residue", action="store_true", help="write values for residues, not atoms")
    models.add_probes(columns, "write, in place of the atoms' values, that")
    models.add_model(parser, "gaussian", solves=False)
    models.add_fit(parser)


def run(args: argparse.Namespace) -> None:
    """Runs the command."""
    if args.periodic and args.fit:
        raise InputError("--fit needs whole molecules; leave out --periodic")
    shared = runs.keywords(args, "select", "radii", "reference", "picture", "apbs") | models.read_solver(args)
    with runs.running(args, args.output, args.picture, "input for APBS" * args.apbs) as (analyzer, trajectory):
        analyzer.dielectric(
            trajectory,
            args.output,
            model=models.read_model(args),
            extraRadii=dict(args.radius),
            perResidue=args.per_residue,
            probes=args.probe,
            fit=args.fit or not args.no_fit,
            overwrite=args.overwrite,
            resume=args.resume,
            **shared,
        )
