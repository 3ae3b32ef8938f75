"""The options that commands share. Each ``add_*`` has a function that turns its arguments into an object."""

import argparse
import sys

from .inputs import add_input as add_input, open_trajectory as open_trajectory


def add_radius(group: "argparse._ArgumentGroup") -> None:
    """Adds --radius, which gives a list of (element, nm)."""
    text = "add to or change Bondi's radii, as in Fe=0.2; repeatable"
    group.add_argument("--radius", action="append", default=[], type=_parse_radius, metavar="ELEMENT=NM", help=text)


def add_radii(group: "argparse._ArgumentGroup") -> None:
    """Adds --radii and --radius, which are the file and the additions of ``analysis.solute.read_parameters``."""
    group.add_argument(
        "--radii",
        metavar="FILE",
        help="radii and charges from a .pqr, or an OpenMM System as .xml (default: a PQR structure's, or Bondi's)",
    )
    add_radius(group)


def _parse_radius(text: str) -> tuple[str, float]:
    element, _, radius = text.partition("=")
    try:
        return element, float(radius)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected an element and nm, as in Fe=0.2, got '{text}'") from None


def add_output(parser: argparse.ArgumentParser, formats: str, *, required: bool = True) -> "argparse._ArgumentGroup":
    """Adds -o, --overwrite and --quiet, and returns their group."""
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


def summarize(args: argparse.Namespace, what: str, platform: str) -> None:
    """Prints a command's closing line, which says which platform ran."""
    if not args.quiet:
        print(f"{what}, on the {platform} platform", file=sys.stderr)
