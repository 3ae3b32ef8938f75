"""The options of commands that run a TrajectoryAnalyzer: sources, resuming and clusters."""

import argparse
import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import options

if TYPE_CHECKING:
    from ..analysis.analyzer import TrajectoryAnalyzer
    from ..files import Table
    from ..trajectory.trajectory import Trajectory

_PREVIEW_ROWS = 20


def add_sources(group: "argparse._ArgumentGroup") -> None:
    """Adds --sources and --exclude."""
    group.add_argument("--sources", metavar="TEXT", help="a selection of the atoms that count (default: --select)")
    group.add_argument("--exclude", choices=("residue", "segment"), help="leave out the pairs within one of these")


def add_follow(group: "argparse._ArgumentGroup") -> None:
    """Adds --follow and --no-follow."""
    text = "evaluate selections that depend on positions, such as 'around 6 protein', anew in each frame"
    group.add_argument("--follow", action=argparse.BooleanOptionalAction, help=text)


def add_run(parser: argparse.ArgumentParser, formats: str, *, required: bool = True) -> "argparse._ArgumentGroup":
    """Adds the options for the output and for where to compute, and returns the output's group."""
    output = options.add_output(parser, formats, required=required)
    output.add_argument("--resume", action="store_true", help="continue an interrupted run of the same command")
    cluster = options.add_platform(parser).add_mutually_exclusive_group()
    cluster.add_argument("--workers", type=int, metavar="N", help="start N Dask workers on this machine")
    cluster.add_argument("--scheduler", metavar="ADDRESS", help="use the workers of a running Dask scheduler")
    return output


def add_report(parser: argparse.ArgumentParser, frames: str, summary: str, plot: str) -> "argparse._ArgumentGroup":
    """`add_run` for a command whose answer is a table, with --summary and --plot. The texts say what each file has."""
    output = add_run(parser, f".h5: {frames}; or .csv: the table (default: only print the table)", required=False)
    output.add_argument("--summary", metavar="FILE", help=f"write the table (.csv): {summary}")
    output.add_argument("--plot", metavar="FILE", help=f"draw {plot} (.png, .pdf, .svg, .jpg)")
    return output


#: The arguments of `add_report` that an analysis takes.
REPORT = ("output", "summary", "plot", "overwrite", "resume")


def keywords(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """These arguments, for an analysis whose keywords have the same names."""
    return {name: getattr(args, name) for name in names}


def show(args: argparse.Namespace, table: "Table | None") -> None:
    """Prints a command's answer: all of it unless a file has it, and otherwise its first rows."""
    is_saved = args.output or getattr(args, "summary", None)
    if table is not None and not (is_saved and args.quiet):
        print(table.text(_PREVIEW_ROWS if is_saved else None))


@contextlib.contextmanager
def running(args: argparse.Namespace, *outputs: str | None) -> Iterator[tuple["TrajectoryAnalyzer", "Trajectory"]]:
    """Opens the input and the platform or cluster, and afterwards prints the closing line."""
    from ..analysis.analyzer import TrajectoryAnalyzer

    where, progress = (args.platform, options.platform_properties(args)), not args.quiet
    if args.workers is None and args.scheduler is None:
        # A GPU opens while the files do. It stays open as long as the arguments, so that `program` need not close it.
        args.analyzer = analyzer = TrajectoryAnalyzer(*where, progress=progress, wait=False)
        trajectory = options.open_trajectory(args)
        yield analyzer, trajectory
    else:
        from ..analysis import cluster

        trajectory = options.open_trajectory(args)
        with cluster.connect(args.scheduler) if args.workers is None else cluster.start_workers(args.workers) as client:
            analyzer = TrajectoryAnalyzer(*where, client=client, progress=progress)
            yield analyzer, trajectory
    frames = f"{len(trajectory)} frame{'s' * (len(trajectory) != 1)}"
    written = ", ".join(filter(None, outputs))
    options.summarize(args, f"{written}: {frames}" if written else frames, analyzer.platform)
