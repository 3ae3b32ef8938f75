"""Write all distances between the atoms, or a map of how often residues touch."""

import argparse
import os
from typing import TYPE_CHECKING

import numpy as np

from ..._inputs import InputError
from ...files.densitycsv import _cell
from ...files.publish import publishing, require_output
from .. import options, runs

if TYPE_CHECKING:
    from ...analysis.analyzer import ContactMap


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
    from ...analysis.analyzer import PICTURES
    from ...analysis.store import partial_path

    wants_map = args.contacts or args.plot
    if not (args.output or wants_map):
        raise InputError("there is nothing to write; give -o, --contacts or --plot")
    if args.cutoff is not None and not wants_map:
        raise InputError("--cutoff is for --contacts and --plot; the command 'neighbors' lists the close pairs")
    if args.output and args.contacts and os.path.realpath(args.output) == os.path.realpath(args.contacts):
        raise InputError(f"-o and --contacts are both {args.output}")
    # An existing map is taken for the interrupted run's own only if that run has left its distances too.
    resumes = args.resume and args.output and any(map(os.path.exists, (args.output, partial_path(args.output))))
    replace = bool(args.overwrite or resumes)
    is_npy = args.contacts and require_output(args.contacts, (".csv", ".npy"), replace) == ".npy"
    if args.plot:
        require_output(args.plot, PICTURES, replace)

    with runs.running(args, args.output, args.contacts, args.plot) as (analyzer, trajectory):
        if args.output:
            analyzer.distances(
                trajectory,
                args.output,
                select=args.select,
                dtype=args.dtype,
                overwrite=args.overwrite,
                resume=args.resume,
            )
        if wants_map:
            contacts = analyzer.contacts(trajectory, args.cutoff, select=args.select)
        if args.contacts:
            with publishing(args.contacts, replace) as temporary:
                np.save(temporary, contacts.frequencies) if is_npy else _write_csv(contacts, temporary)
        if args.plot:
            from ...analysis.plots import plot_contacts

            with publishing(args.plot, replace) as temporary:
                plot_contacts(contacts, temporary)


def _write_csv(contacts: "ContactMap", path: str) -> None:
    """Writes a row for each pair of residues that ever touches."""
    residues = [",".join(_cell(str(item)) for item in row) for row in zip(*contacts.residues.values(), strict=True)]
    columns = [f"{name}{side}" for side in "12" for name in ("residueIndex", "residueName", "residueId", "chainId")]
    with open(path, "w", encoding="utf-8") as file:
        print(*columns, "frequency", sep=",", file=file)
        for first, second in np.argwhere(np.triu(contacts.frequencies, 1)):
            print(residues[first], residues[second], contacts.frequencies[first, second], sep=",", file=file)
