"""List the frames whose conformation is nearest to a structure or to one of the frames."""

import argparse
import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..._inputs import Floats, InputError
from ...files.publish import publishing, require_output
from ...frameindex import FrameIndex
from .. import options

if TYPE_CHECKING:
    from ...trajectory import Trajectory

_BATCHES_PER_SEARCH = 64
_COLUMNS = ("rank", "frame", "timePs", "distance", "meanDifferenceNm")


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the command's arguments."""
    options.add_input(parser, select="protein and name CA", periodic=False)
    group = parser.add_argument_group("search")
    query = group.add_mutually_exclusive_group()
    query.add_argument("--query", metavar="FILE", help="the structure to look for (default: STRUCTURE)")
    query.add_argument("--frame", type=int, metavar="N", help="look for this frame of the trajectory instead")
    group.add_argument("-k", "--count", type=int, default=10, metavar="N", help="frames to list (default: %(default)s)")
    group.add_argument("--length", type=int, default=1024, metavar="N", help="of a fingerprint (default: %(default)s)")
    group.add_argument(
        "--resolution", type=float, default=0.05, metavar="NM", help="of a fingerprint (default: %(default)s)"
    )
    options.add_output(parser, ".csv (default: print the list)", required=False)
    options.add_platform(parser)


def run(args: argparse.Namespace) -> None:
    """Runs the command."""
    from tqdm import tqdm

    if args.count < 1:
        raise InputError(f"-k must be at least 1, got {args.count}")
    if args.output:
        require_output(args.output, (".csv",), args.overwrite)
    trajectory, analyzer = options.open_trajectory(args), options.open_analyzer(args)
    atoms = trajectory.select(args.select)
    form: dict[str, Any] = {"length": args.length, "resolution": args.resolution}
    query = analyzer.fingerprints(_read_query(args, trajectory, atoms), **form)

    best: NDArray[Any] = np.empty((0, 3))  # Rows of distance, frame and time.
    with tqdm(total=len(trajectory), unit="frame", leave=False, disable=args.quiet or None) as bar:
        batches = trajectory.batches(atoms)
        for first in batches:
            index = FrameIndex(np.empty((0, args.length), np.uint8), analyzer)
            places: list[tuple[int, float]] = []
            for batch in itertools.chain([first], itertools.islice(batches, _BATCHES_PER_SEARCH - 1)):
                index.add(analyzer.fingerprints(batch.positions, **form))
                places += zip(batch.frames, batch.times, strict=True)
                bar.update(len(batch.frames))
            (rows,), (distances,) = index.search(query, min(args.count, len(index)))
            best = np.vstack([best, np.column_stack([distances, np.array(places)[rows]])])
            best = best[np.argsort(best[:, 0], kind="stable")[: args.count]]

    table = [
        (rank, int(frame), f"{time:.3f}", int(distance), f"{distance * args.resolution / args.length:.4f}")
        for rank, (distance, frame, time) in enumerate(best, 1)
    ]
    line = "{},{},{},{},{}\n" if args.output else "{:>4} {:>8} {:>10} {:>9} {:>17}\n"
    text = "".join(line.format(*row) for row in [_COLUMNS, *table])
    if args.output:
        with publishing(args.output, args.overwrite) as temporary:
            Path(temporary).write_text(text)
    else:
        print(text, end="")
    options.summarize(args, f"Searched {len(trajectory)} frames by {len(atoms)} atoms", analyzer.platform)


def _read_query(args: argparse.Namespace, trajectory: "Trajectory", atoms: Any) -> Floats:
    from ...reading.structure import column, name_atom
    from ...trajectory import Trajectory

    if args.frame is not None:
        if not -trajectory.numFrames <= args.frame < trajectory.numFrames:
            raise InputError(f"there is no frame {args.frame} among the {trajectory.numFrames} of the trajectory")
        frame = args.frame % trajectory.numFrames
        return np.asarray(trajectory.read(atoms, range(frame, frame + 1)).positions[0])
    if args.query is None and not trajectory.structureHasFrames:
        raise InputError(f"{args.structure} has no coordinates to look for; give --query FILE or --frame N")
    path = args.query or args.structure
    query = Trajectory(path, stop=1, asStored=args.as_stored)
    found = query.select(args.select) if args.query else query.universe.atoms[atoms.indices]
    if len(found) != len(atoms):
        raise InputError(f"'{args.select}' selects {len(found)} atoms of {path}, but {len(atoms)} of {args.structure}")
    for at in np.flatnonzero(column(found, "names") != column(atoms, "names"))[:1]:
        raise InputError(
            f"{path} has {name_atom(query.universe, found[at].index)} where {args.structure} has "
            f"{name_atom(trajectory.universe, atoms[at].index)}; select atoms that both have in the same order"
        )
    return np.asarray(query.read(found, query.frames).positions[0])
