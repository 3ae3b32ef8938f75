"""The local dielectric constant: a map, or values for atoms, residues or probe sites."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._inputs import Floats, InputError
from ...dielectric import ApbsInput, Dielectric, MapAverage
from ...dielectric.maps import MAP_EXTENSIONS, PICTURE_EXTENSIONS
from ...files.publish import require_writable
from .. import options, runs

if TYPE_CHECKING:
    from ...trajectory import Trajectory

_TABLE_EXTENSIONS = (".h5", ".hdf5", ".csv", ".npy", ".pdb")


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the command's arguments."""
    parser.epilog = 'The selection "solute" is everything, less any water and the single ions that come with it.'
    options.add_input(parser, select="solute")
    group = runs.add_run(
        parser,
        f"the mean map ({' '.join(MAP_EXTENSIONS)}), a picture of it ({' '.join(PICTURE_EXTENSIONS)}), "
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
    group.add_argument(
        "--radii",
        metavar="FILE",
        help="radii and charges from a .pqr, or an OpenMM System as .xml (default: a PQR structure's, or Bondi's)",
    )
    options.add_radius(group)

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
    is_table = _extension(args.output) in _TABLE_EXTENSIONS
    _check_options(args, is_table)
    if is_table:
        _write_table(args)
    else:
        _write_maps(args)


def _apbs_path(args: argparse.Namespace) -> Path:
    return Path(args.output).with_suffix(".in")


def _extension(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _check_options(args: argparse.Namespace, is_table: bool) -> None:
    """Refuses options that would have no effect, and output that cannot be written."""
    known = MAP_EXTENSIONS + PICTURE_EXTENSIONS + _TABLE_EXTENSIONS
    if _extension(args.output) not in known:
        raise InputError(f"cannot write {args.output}: its name must end in one of {' '.join(known)}")
    if args.picture and _extension(args.picture) not in PICTURE_EXTENSIONS:
        raise InputError(f"cannot write {args.picture}: a picture's name must end in {' or '.join(PICTURE_EXTENSIONS)}")
    for applies, names, reason in (
        (is_table, ("apbs", "picture"), "needs a map as OUT, such as a .dx"),
        (
            not is_table,
            ("per_residue", "probe", "resume", "workers", "scheduler"),
            "needs a table as OUT, such as a .csv",
        ),
        (_extension(args.output) == ".pdb", ("probe",), "needs a table as OUT, such as a .csv"),
        (is_table and not args.probe, ("fit", "reference"), "is only for maps and probes"),
        (args.periodic, ("apbs", "fit", "reference"), "needs whole molecules; leave out --periodic"),
    ):
        for name in names:
            if applies and getattr(args, name):
                raise InputError(f"--{name.replace('_', '-')} {reason}")
    if args.no_fit and args.reference:
        raise InputError("--reference has no effect with --no-fit; leave out one of them")
    beside = ApbsInput.getFiles(_apbs_path(args)).values() if args.apbs else []
    inputs = {
        os.path.realpath(path) for path in (args.structure, *args.trajectories, args.radii, args.reference) if path
    }
    for path in filter(None, (args.output, args.picture, *beside)):
        if os.path.realpath(path) in inputs:
            raise InputError(f"cannot write {path}: it is one of the input files")
        if not is_table:
            require_writable(path, args.overwrite)


def _read_solute(args: argparse.Namespace, trajectory: "Trajectory") -> tuple[Any, Dielectric, Floats | None]:
    """The solute's atoms, the model of just those, and their charges if the files have any."""
    from .._solute import read_parameters, select_solute

    atoms = select_solute(trajectory, args.select)
    radii, charges = read_parameters(args, atoms)
    model = Dielectric(radii, inside=args.inside, outside=args.outside, sigma=args.sigma, exponent=args.exponent)
    return atoms, model, charges


def _fitted_atoms(args: argparse.Namespace, trajectory: "Trajectory", atoms: Any) -> Any:
    """The positions in the solute of the atoms to fit on, or None."""
    if args.no_fit or args.periodic:
        return None
    rows = np.flatnonzero(np.isin(atoms.indices, trajectory.select(args.fit).indices if args.fit else atoms.indices))
    if len(rows) < min(3, len(atoms)):
        raise InputError(f"--fit '{args.fit}' matches {len(rows)} atoms of the solute, but a fit needs at least 3")
    return rows


def _write_maps(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from .._solute import read_reference

    analyzer = options.open_analyzer(args)
    trajectory = options.open_trajectory(args)
    atoms, model, charges = _read_solute(args, trajectory)
    model.analyzer = analyzer
    reference, fit = read_reference(args, trajectory, atoms), _fitted_atoms(args, trajectory, atoms)
    settings = {"fit": False if fit is None else fit, "spacing": args.spacing, "padding": args.padding}
    average = MapAverage(model, reference, **settings)
    apbs = None
    if args.apbs:
        if charges is None:
            raise InputError(f"--apbs needs charges, and {args.structure} has none; use a PQR file, or see --radii")
        apbs = ApbsInput(model, reference, charges, **settings)
    with tqdm(total=len(trajectory), unit="frame", leave=False, disable=args.quiet or None) as progress:
        for frames in trajectory.split(len(atoms), limit=8):
            batch = trajectory.read(atoms, frames)
            average.add(batch.positions, box=batch.boxes)
            if apbs:
                apbs.add(batch.positions)
            progress.update(len(frames))

    for path in dict.fromkeys(filter(None, (args.output, args.picture))):
        average.getMap().save(path, overwrite=args.overwrite)
    what = f"{args.output}: {len(trajectory)} frame{'s' * (len(trajectory) != 1)} of {len(atoms)} atoms"
    if apbs:
        apbs.save(_apbs_path(args), overwrite=args.overwrite)
        what += f", and {_apbs_path(args)} for APBS to run in its folder"
    options.summarize(args, what, analyzer.platform)


def _write_table(args: argparse.Namespace) -> None:
    from ...analysis.jobs.density import density_formats
    from ...analysis.jobs.dielectric import AtomDielectricJob, ProbeDielectricJob
    from ...analysis.outputs import Output
    from .._solute import read_reference

    with runs.running(args, args.output) as (analyzer, trajectory):
        atoms, model, _ = _read_solute(args, trajectory)
        job: AtomDielectricJob | ProbeDielectricJob
        if args.probe:
            reference, fit = read_reference(args, trajectory, atoms), _fitted_atoms(args, trajectory, atoms)
            job = ProbeDielectricJob(atoms, model, args.periodic, np.array(args.probe), reference, fit)
        else:
            job = AtomDielectricJob(atoms, model, args.periodic, args.per_residue)
        analyzer._run(trajectory, job, [Output(args.output, density_formats(trajectory))], args.overwrite, args.resume)
