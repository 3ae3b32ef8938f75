"""The local dielectric constant: a map, or values for atoms, residues or probe sites."""

import argparse

from ..._inputs import InputError
from .. import options, runs


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the command's arguments."""
    parser.epilog = 'The selection "solute" is everything, less any water and the single ions that come with it.'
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
    columns.add_argument(
        "--probe",
        action="append",
        nargs=3,
        type=float,
        metavar=("X", "Y", "Z"),
        help="write the value at this site of the reference, in nm, not at atoms; repeatable",
    )

    group = parser.add_argument_group("model")
    for name, default, meaning in (
        ("inside", 4.0, "the dielectric constant at the centre of an atom"),
        ("outside", 80.0, "that of the solvent"),
        ("sigma", 0.93, "the width of an atom's Gaussian, in radii"),
        ("exponent", 1.0, "above 1, atoms get sharper edges"),
    ):
        group.add_argument(
            f"--{name}", type=float, default=default, metavar="X", help=f"{meaning} (default: {default})"
        )
    options.add_radii(group)

    group = parser.add_argument_group("maps and probes")
    group.add_argument("--spacing", type=float, default=0.05, metavar="NM", help="the grid's step (default: 0.05)")
    group.add_argument("--padding", type=float, default=1.0, metavar="NM", help="its margin (default: 1.0)")
    group.add_argument(
        "--reference", metavar="FILE", help="fit frames to this (default: STRUCTURE, or else the first frame)"
    )
    fitting = group.add_mutually_exclusive_group()
    fitting.add_argument("--fit", metavar="TEXT", help="the atoms of the solute to fit on (default: all)")
    fitting.add_argument("--no-fit", action="store_true", help="leave frames where they are, as --periodic does")


def run(args: argparse.Namespace) -> None:
    """Runs the command."""
    if args.periodic and args.fit:
        raise InputError("--fit needs whole molecules; leave out --periodic")
    shared = runs.keywords(args, "select", "radii", "spacing", "padding", "reference", "picture", "apbs")
    with runs.running(args, args.output, args.picture, "input for APBS" * args.apbs) as (analyzer, trajectory):
        analyzer.dielectric(
            trajectory,
            args.output,
            model=runs.keywords(args, "inside", "outside", "sigma", "exponent"),
            extraRadii=dict(args.radius),
            perResidue=args.per_residue,
            probes=args.probe,
            fit=args.fit or not args.no_fit,
            overwrite=args.overwrite,
            resume=args.resume,
            **shared,
        )
