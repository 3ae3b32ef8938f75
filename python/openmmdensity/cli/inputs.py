"""The options that say what to read: files, atoms, frames and the box."""

import argparse
from typing import TYPE_CHECKING

import numpy as np

from ..core.inputs import Floats, InputError

if TYPE_CHECKING:
    from ..trajectory.trajectory import Trajectory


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
    group.add_argument(
        "--timestep", type=float, metavar="PS", help="the time between saved frames, in place of the files' times"
    )


def open_trajectory(args: argparse.Namespace) -> "Trajectory":
    """The Trajectory of `add_input`. The atoms are ``trajectory.select(args.select)``."""
    from ..trajectory.trajectory import Trajectory

    return Trajectory(
        args.structure,
        args.trajectories,
        start=args.start,
        stop=args.stop,
        stride=args.stride,
        periodic=args.periodic or None,
        asStored=args.as_stored,
        box=None if args.box is None else _parse_box(args.box),
        timestep=args.timestep,
    )


def _parse_box(text: str) -> Floats:
    from ..trajectory.boxes import box_of_cell

    try:
        numbers = [float(number) for number in text.split(",")]
        if len(numbers) in (3, 6):
            box: Floats = box_of_cell([10, 10, 10, *(numbers[3:] or [90, 90, 90])]) * np.array(numbers[:3])[:, None]
            if np.isfinite(box).all() and (box.diagonal() > 0).all():
                return box
    except ValueError:
        pass
    raise InputError(f"--box must be three lengths in nm, with or without a cell's three angles, got '{text}'")
