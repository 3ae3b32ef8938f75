"""Write all distances between the atoms, or a map of how often residues touch."""

import argparse

from ...core.inputs import InputError
from .. import options, runs


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the command's arguments."""
    options.add_input(parser)
    output = runs.add_run(parser, ".h5 or .npy: frames by pairs, in nm and in SciPy's pdist order", required=False)
    output.add_argument("--dtype", choices=("float32", "float64"), default="float64", help="(default: %(default)s)")
    group = parser.add_argument_group("contact map")
    group.add_argument("--contacts", metavar="FILE", help="write each pair of residues' frequency (.csv or .npy)")
    group.add_argument("--plot", metavar="FILE", help="draw the map (.png, .pdf)")
    group.add_argument(
        "--cutoff", type=float, metavar="NM", help="in nm (default: 0.45, or 0.8 with one atom for each residue)"
    )


def run(args: argparse.Namespace) -> None:
    """Runs the command."""
    wants_map = args.contacts or args.plot
    if not (args.output or wants_map):
        raise InputError("there is nothing to write; give -o, --contacts or --plot")
    if args.cutoff is not None and not wants_map:
        raise InputError("--cutoff is for --contacts and --plot; the command 'neighbors' lists the close pairs")
    shared = runs.keywords(args, "select", "cutoff", "plot", "overwrite", "resume")
    with runs.running(args, args.output, args.contacts, args.plot) as (analyzer, trajectory):
        if args.output:
            analyzer.distances(trajectory, args.output, dtype=args.dtype, contacts=args.contacts, **shared)
        else:
            analyzer.contacts(trajectory, output=args.contacts, follow=False, **shared)
