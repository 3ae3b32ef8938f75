"""The options that commands share. Each ``add_*`` has a function that turns its arguments into an object."""

import argparse
import sys
from typing import TYPE_CHECKING

import numpy as np

from .._inputs import Floats, InputError
from ..analyzer import Analyzer

if TYPE_CHECKING:
    from ..trajectory import Trajectory


def add_input(parser: argparse.ArgumentParser, *, select: str = "all", periodic: bool = True) -> None:
    """Adds STRUCTURE, TRAJECTORY..., --select, the choice of frames and the treatment of the box."""
    parser.add_argument("structure", metavar="STRUCTURE", help="PDB, mmCIF, PQR, GRO, PSF, prmtop, TPR, XYZ, ...")
    parser.add_argument(
        "trajectories",
        metavar="TRAJECTORY",
        nargs="*",
        default=[],
        help="DCD, XTC, TRR, NetCDF, ..., read in a row (default: the structure's own frames)",
    )
    group = parser.add_argument_group("atoms and frames")
    group.add_argument(
        "--select", default=select, metavar="TEXT", help="an MDAnalysis selection (default: %(default)s)"
    )
    group.add_argument("--start", type=int, metavar="N", help="the first frame, from 0; negative counts from the end")
    group.add_argument("--stop", type=int, metavar="N", help="the first frame to leave out")
    group.add_argument("--stride", type=int, default=1, metavar="N", help="take every Nth frame")
    parser.set_defaults(periodic=False)
    if periodic:
        group.add_argument("--periodic", action="store_true", help="measure between nearest periodic images")
    group.add_argument("--as-stored", action="store_true", help="do not make molecules whole")
    group.add_argument(
        "--box", metavar="A,B,C[,ALPHA,BETA,GAMMA]", help="a box in nm and degrees, in place of the files' own"
    )


def open_trajectory(args: argparse.Namespace) -> "Trajectory":
    """The Trajectory of `add_input`. The atoms are ``trajectory.select(args.select)``."""
    from ..trajectory import Trajectory

    return Trajectory(
        args.structure,
        args.trajectories,
        start=args.start,
        stop=args.stop,
        stride=args.stride,
        periodic=args.periodic,
        asStored=args.as_stored,
        box=None if args.box is None else _parse_box(args.box),
    )


def _parse_box(text: str) -> Floats:
    from MDAnalysis.lib.mdamath import triclinic_vectors

    try:
        numbers = [float(number) for number in text.split(",")]
        with np.errstate(invalid="ignore"):
            box: Floats = triclinic_vectors(numbers + [90, 90, 90] * (len(numbers) == 3), np.float64)
        if box[2, 2] > 0:
            return box
    except ValueError:
        pass
    raise InputError(f"--box must be three lengths in nm, with or without a cell's three angles, got '{text}'")


def add_radius(group: "argparse._ArgumentGroup") -> None:
    """Adds --radius, which gives a list of (element, nm)."""
    text = "add to or change Bondi's radii, as in Fe=0.2; repeatable"
    group.add_argument("--radius", action="append", default=[], type=_parse_radius, metavar="ELEMENT=NM", help=text)


def _parse_radius(text: str) -> tuple[str, float]:
    element, _, radius = text.partition("=")
    try:
        return element, float(radius)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected an element and nm, as in Fe=0.2, got '{text}'") from None


def add_output(parser: argparse.ArgumentParser, formats: str, *, required: bool = True) -> "argparse._ArgumentGroup":
    """Adds -o, --overwrite and --quiet, and returns their group. Write files through ``files.publish.publishing``."""
    group = parser.add_argument_group("output")
    group.add_argument("-o", "--output", required=required, metavar="OUT", help=formats)
    group.add_argument("--overwrite", action="store_true", help="replace existing output, once the new is complete")
    group.add_argument("-q", "--quiet", action="store_true", help="show no progress bar and no summary")
    return group


def add_platform(parser: argparse.ArgumentParser) -> "argparse._ArgumentGroup":
    """Adds --platform, --precision and --device, and returns their group."""
    group = parser.add_argument_group("where to compute")
    group.add_argument(
        "--platform", type=platform_name, metavar="NAME", help="CUDA, OpenCL, CPU or Reference (default: the fastest)"
    )
    group.add_argument("--precision", choices=("single", "mixed", "double"), help="for CUDA and OpenCL")
    group.add_argument("--device", type=int, metavar="N", help="the index of the GPU")
    return group


def platform_name(text: str) -> str:
    """A platform's name as OpenMM spells it."""
    return {name.lower(): name for name in ("CUDA", "OpenCL", "CPU", "Reference")}.get(text.lower(), text)


def platform_properties(args: argparse.Namespace) -> dict[str, object]:
    """The platform's properties that `add_platform` set."""
    given = {"Precision": args.precision, "DeviceIndex": args.device}
    return {name: value for name, value in given.items() if value is not None}


def open_analyzer(args: argparse.Namespace) -> Analyzer:
    """The Analyzer of `add_platform`."""
    return Analyzer(args.platform, platform_properties(args))


def summarize(args: argparse.Namespace, what: str, platform: str) -> None:
    """Prints a command's closing line, which says which platform ran."""
    if not args.quiet:
        print(f"{what}, on the {platform} platform", file=sys.stderr)
