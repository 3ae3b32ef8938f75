"""The options that describe a dielectric and its solver, and the sites and the fit of maps and probes."""

import argparse
from typing import Any

from . import options

SOLUTE = 'The selection "solute" is everything, less any water and the single ions that come with it.'

_DIELECTRIC = {
    "inside": ("X", "the dielectric constant of the solute (default: 4)"),
    "outside": ("X", "that of the solvent (default: 80)"),
    "sigma": ("X", "gaussian: the width of an atom, in radii (default: 0.93)"),
    "exponent": ("X", "gaussian: above 1, atoms get sharper edges (default: 1)"),
    "probe_radius": ("NM", "molecular: the radius of a solvent molecule (default: 0.14)"),
}
_SOLVER = {
    "salt": ("MOLAR", "the concentration of a 1:1 salt (default: 0)"),
    "temperature": ("K", "for the salt's Debye length (default: 298.15)"),
    "spacing": ("NM", "the grid's step (default: 0.05)"),
    "padding": ("NM", "its margin around the solute (default: 1)"),
}


def add_model(parser: argparse.ArgumentParser, surface: str, *, solves: bool) -> None:
    """Adds the options of a Dielectric whose default is this surface, and those of its grid."""
    group = parser.add_argument_group("model")
    text = f"a smooth dielectric, or the solvent-excluded surface (default: {surface})"
    group.add_argument("--surface", choices=("gaussian", "molecular"), help=text)
    for name, (metavar, meaning) in (_DIELECTRIC | _SOLVER).items():
        prefix = "with --apbs: " * (not solves and name in ("salt", "temperature"))
        group.add_argument(f"--{name.replace('_', '-')}", type=float, metavar=metavar, help=prefix + meaning)
    options.add_radii(group)
    if solves:
        text = "the factor by which a solve's residual must fall (default: 1e-6)"
        group.add_argument("--tolerance", type=float, metavar="X", help=text)
        group.add_argument("--max-iterations", type=int, metavar="N", help="before a solve fails (default: 200)")


def read_model(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords of a Dielectric that were given."""
    given = {name.removesuffix("_radius"): getattr(args, name) for name in ("surface", *_DIELECTRIC)}
    return {name: value for name, value in given.items() if value is not None}


def read_solver(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords of an Electrostatics that were given."""
    given = {name: getattr(args, name, None) for name in (*_SOLVER, "tolerance")}
    given["maxIterations"] = getattr(args, "max_iterations", None)
    return {name: value for name, value in given.items() if value is not None}


def add_probes(group: "argparse._ActionsContainer", meaning: str) -> None:
    """Adds --probe, which gives a list of points or None."""
    text = f"{meaning} at this site of the reference, in nm; repeatable"
    group.add_argument("--probe", action="append", nargs=3, type=float, metavar=("X", "Y", "Z"), help=text)


def add_fit(parser: argparse.ArgumentParser) -> None:
    """Adds --reference, --fit and --no-fit."""
    group = parser.add_argument_group("maps and probes")
    group.add_argument(
        "--reference", metavar="FILE", help="fit frames to this (default: STRUCTURE, or else the first frame)"
    )
    fitting = group.add_mutually_exclusive_group()
    fitting.add_argument("--fit", metavar="TEXT", help="the atoms of the solute to fit on (default: all)")
    fitting.add_argument("--no-fit", action="store_true", help="leave frames where they are, as --periodic does")
