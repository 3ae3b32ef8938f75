"""The ``openmm-density`` command, which only parses: the work is in ``analysis``. See docs/command-line.md."""

import argparse
import atexit
import functools
import importlib
import os
import pkgutil
import re
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import numpy as np
import openmm

from .. import __version__
from . import commands

COMMANDS = [module.name for module in pkgutil.iter_modules(commands.__path__)]

_PROGRAM = "openmm-density"
_LARGE_BLOCK = 30 << 20  # glibc adapts to blocks of up to 32 MB.
# The package's messages name their remedies as Python's keywords. "perResidue=True" and "box=..." become the options of
# the same name, and these become others.
_KEYWORD = re.compile(r" ([a-z]\w*)=(?:True|\.\.\.)")
_OPTIONS = {
    " append=True": " --resume",
    " bonds=...": " --bond",
    " extraRadii=...": " --radius",
    " fit=False": " --no-fit",
    " follow=False": " --no-follow",
    " probe=...": " --probe-radius",
    " probes=...": " --probe",
    " query=FILE": " --query FILE",
    " query=FRAME": " --frame N",
    " stop=": " --stop ",
    " surface='gaussian'": " --surface gaussian",
    " surface='molecular'": " --surface molecular",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{_PROGRAM}: error: {message} (see '{self.prog} --help')\n")


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog=_PROGRAM, description="Densities, neighbors and distances of the atoms of saved trajectories."
    )
    parser.add_argument("--version", action="version", version=f"{_PROGRAM} {__version__}")
    parsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = importlib.import_module(f".{name}", commands.__name__)
        summary = str(module.__doc__).splitlines()[0]
        command = parsers.add_parser(name, help=summary, description=summary)
        command.add_argument("--traceback", action="store_true", help="show where an error was raised")
        command.set_defaults(run=module.run)
        module.configure(command)
    if argv and argv[0] in COMMANDS:  # Only a command's own parser can take files that follow options.
        return parsers.choices[argv[0]].parse_intermixed_args(argv[1:])
    return parser.parse_args(argv)


def _report(args: argparse.Namespace, kind: str, message: object) -> None:
    def as_option(keyword: re.Match[str]) -> str:
        name = re.sub("[A-Z]", r"_\g<0>", keyword[1]).lower()
        return f" --{name.replace('_', '-')}" if name in args else keyword[0]

    line = f"{_PROGRAM}: {kind}: {' '.join(str(message).split())}"
    for keyword, option in _OPTIONS.items():
        line = line.replace(keyword, option)
    print(_KEYWORD.sub(as_option, line), file=sys.stderr)


def _explain(error: BaseException) -> str:
    text = "interrupted" if isinstance(error, KeyboardInterrupt) else str(error)
    if isinstance(error, OSError) and error.strerror and not error.filename:
        text = error.strerror
    elif not isinstance(error, ValueError | OSError | ImportError | KeyboardInterrupt | openmm.OpenMMException):
        text = f"{type(error).__name__}: {text} (--traceback shows where)"
    return ". ".join([text, *getattr(error, "__notes__", [])])


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command, by default that of ``sys.argv``, and returns its exit status."""
    return _run(_parse(sys.argv[1:] if argv is None else argv))


def program() -> NoReturn:
    """Runs the command of ``sys.argv`` as the whole of this process, which lets it start and end sooner."""
    # Once it has freed a block this large, glibc keeps smaller ones for reuse. Otherwise it hands every batch's
    # arrays back to the system, and faults them in again page by page.
    np.empty(_LARGE_BLOCK, np.uint8)
    args = _parse(sys.argv[1:])
    status = _run(args)
    if status == 0:
        atexit.register(_end_now, args)
    sys.exit(status)


def _end_now(args: argparse.Namespace) -> None:
    """Runs the other exit handlers, but leaves the modules and the GPU in `args` to the system, which is quicker."""
    atexit.unregister(_end_now)
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


def _run(args: argparse.Namespace) -> int:
    warn_once = functools.cache(lambda text: _report(args, "warning", text))
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: warn_once(str(message))
        try:
            args.run(args)
        except (Exception, KeyboardInterrupt) as error:
            if args.traceback:
                raise
            _report(args, "error", _explain(error))
            return 130 if isinstance(error, KeyboardInterrupt) else 1
    return 0
