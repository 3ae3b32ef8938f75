"""The command of an analysis, which is made from its definition."""

import argparse
import contextlib
import sys
from typing import Any

from ..analyses import find_call
from ..files import Table
from ..running.runner import Run, Runner
from .flags import add_flags, read_flags
from .inputs import add_input, add_platform, open_trajectory

_HEAD_ROWS, _SHORT_TABLE = 20, 50


def configure(parser: argparse.ArgumentParser, name: str) -> None:
    """Adds the command's arguments."""
    call = find_call(name)
    definition, options = call.get_definition(), call.list_options()
    parser.description = "\n".join(definition.about.split("\n\n")[:2])
    parser.set_defaults(call=call)
    add_input(parser, definition.has_images)
    add_flags(parser.add_argument_group("analysis"), {name: options[name] for name in definition.list_options()})
    group = parser.add_argument_group("output")
    add_flags(group, {name: options[name] for name in Run.list_options()})
    group.add_argument("-q", "--quiet", action="store_true", help="show no progress bar and no closing line")
    group = parser.add_argument_group("where to compute")
    add_platform(group, "default: the fastest")
    group.add_argument("--device", type=int, metavar="N", help="the index of the GPU")
    cluster = group.add_mutually_exclusive_group()
    cluster.add_argument("--workers", type=int, metavar="N", help="share the frames among N processes on this machine")
    cluster.add_argument("--scheduler", metavar="ADDRESS", help="use the workers of a running Dask scheduler")


def run(args: argparse.Namespace) -> None:
    """Runs the command."""
    given = read_flags(args, args.call.list_options())
    with contextlib.ExitStack() as stack:
        # A GPU opens while the files do. It stays open as long as the arguments, so that `program` need not close it.
        is_local = args.workers is None and args.scheduler is None
        args.runner = _open_runner(args, stack) if is_local else None
        call = args.call(args.runner, open_trajectory(args), **given)
        analysis = call.prepare_analysis()
        call.runner = args.runner or _open_runner(args, stack)
        written = [str(each.path) for each in analysis.list_outputs(call.trajectory) if each.path is not None]
        is_silent = analysis.summed or (written and (args.quiet or analysis.is_for_frames))
        if (table := call.execute(analysis, None if is_silent else analysis.tabulate)) is not None:
            _print(table, analysis.prints_all, call.summary)
    if not args.quiet:
        frames = f"{len(call.trajectory)} frame{'s' * (len(call.trajectory) != 1)} of {analysis.selection.describe()}"
        files = f"{', '.join(written)}: " * bool(written) + "already complete, " * call.was_finished
        print(f"{files}{frames}, on the {call.runner.platform} platform", file=sys.stderr)


def _open_runner(args: argparse.Namespace, stack: contextlib.ExitStack) -> Runner:
    given = {"Precision": args.precision, "DeviceIndex": args.device}
    properties = {name: value for name, value in given.items() if value is not None}
    client: Any = None
    if args.workers is not None or args.scheduler is not None:
        from ..running.workers import LocalWorkers, connect

        client = (
            connect(args.scheduler) if args.workers is None else LocalWorkers(args.workers, args.platform, properties)
        )
        stack.callback(client.close)
    return Runner(args.platform, properties, client=client, progress=not args.quiet, wait=False)


def _print(table: Table, prints_all: bool, saved: str | None) -> None:
    rest = f"which are in {saved}" if saved else "which --summary FILE.csv saves"
    print(
        table.text(None if prints_all or table.numRows <= _SHORT_TABLE else _HEAD_ROWS).replace(
            " more rows", f" more rows, {rest}"
        )
    )
