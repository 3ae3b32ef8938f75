"""The options that say what to read: files, frames and the box."""

import argparse

import numpy as np

from ..core.inputs import Floats, InputError
from ..trajectory.boxes import box_of_cell
from ..trajectory.trajectory import Trajectory


def add_input(parser: argparse.ArgumentParser, has_images: bool = True) -> None:
    """Adds STRUCTURE, TRAJECTORY..., the choice of frames and the treatment of the box."""
    parser.add_argument("structure", metavar="STRUCTURE", help="PDB, mmCIF, PQR, GRO, PSF, prmtop, TPR, XYZ, ...")
    text = "DCD, XTC, TRR, NetCDF, ..., read in a row (default: the structure's own frames)"
    parser.add_argument("trajectories", metavar="TRAJECTORY", nargs="*", default=[], help=text)
    add = parser.add_argument_group("frames").add_argument
    add("--start", type=int, metavar="N", help="the first frame, from 0; negative counts from the end")
    add("--stop", type=int, metavar="N", help="the first frame to leave out")
    add("--stride", type=int, default=1, metavar="N", help="take every Nth frame")
    if has_images:
        text = "measure between nearest periodic images (default: if the chosen atoms include solvent or lipids)"
        add("--periodic", action=argparse.BooleanOptionalAction, help=text)
    else:
        add("--no-periodic", dest="periodic", action="store_false", default=None, help="select without periodic images")
    add("--as-stored", dest="asStored", action="store_true", help="do not make molecules whole")
    add("--box", metavar="A,B,C[,ALPHA,BETA,GAMMA]", help="a box in nm and degrees, in place of the files' own")
    add("--timestep", type=float, metavar="PS", help="the time between saved frames, in place of the files' times")
    text = "the unit of length in nm, for files that state none or have reduced units"
    add("--file-unit", dest="lengthUnit", type=float, metavar="NM", help=text)


def open_trajectory(args: argparse.Namespace) -> Trajectory:
    """The Trajectory of `add_input`."""
    names = ("start", "stop", "stride", "periodic", "asStored", "timestep", "lengthUnit")
    box = None if args.box is None else _parse_box(args.box)
    return Trajectory(args.structure, args.trajectories, box=box, **{name: getattr(args, name) for name in names})


def _parse_box(text: str) -> Floats:
    try:
        numbers = [float(number) for number in text.split(",")]
        if len(numbers) in (3, 6):
            box: Floats = box_of_cell([10, 10, 10, *(numbers[3:] or [90, 90, 90])]) * np.array(numbers[:3])[:, None]
            if np.isfinite(box).all() and (box.diagonal() > 0).all():
                return box
    except ValueError:
        pass
    raise InputError(f"--box must be three lengths in nm, with or without a cell's three angles, got '{text}'")


def add_platform(group: "argparse._ArgumentGroup", meaning: str) -> None:
    """Adds --platform and --precision."""
    names = {name.lower(): name for name in ("CUDA", "OpenCL", "CPU", "Reference")}
    text = f"CUDA, OpenCL, CPU or Reference ({meaning})"
    group.add_argument("--platform", type=lambda name: names.get(name.lower(), name), metavar="NAME", help=text)
    group.add_argument("--precision", choices=("single", "mixed", "double"), help="for CUDA and OpenCL")
