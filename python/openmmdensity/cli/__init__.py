"""The ``openmm-density`` command, which only parses and prints. See docs/command-line.md."""

import argparse
import atexit
import functools
import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import numpy as np
import openmm

from .. import __version__
from ..analyses import NAMES
from ..running.interrupts import keeping_interrupts
from .flags import name_flags

_PROGRAM = "openmm-density"
#: The module of each command. It has ``configure(parser, name)`` and ``run(args)``.
_MODULES = dict.fromkeys(NAMES, "analyze") | {"info": "info", "validate": "validate"}
_LARGE_BLOCK = 30 << 20  # glibc adapts to blocks of up to 32 MB.


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{_PROGRAM}: error: {message} (see '{self.prog} --help')\n")


def _make_parser(name: str) -> _Parser:
    module, parser = importlib.import_module(f".{_MODULES[name]}", __name__), _Parser(prog=f"{_PROGRAM} {name}")
    parser.description = module.__doc__
    parser.add_argument("--traceback", action="store_true", help="show where an error was raised")
    parser.set_defaults(run=module.run, parser=parser)
    module.configure(parser, name)
    return parser


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    if argv and argv[0] in _MODULES:
        return _make_parser(argv[0]).parse_intermixed_args(argv[1:])
    parser = _Parser(prog=_PROGRAM, description="Analyse each atom's surroundings in every frame of a trajectory.")
    parser.add_argument("--version", action="version", version=f"{_PROGRAM} {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in sorted(_MODULES):
        commands.add_parser(name, help=str(_make_parser(name).description).splitlines()[0])
    parser.parse_args(argv)  # This prints the help, the version or an error.
    parser.error("the command must come first")


def _report(args: argparse.Namespace, kind: str, message: object) -> None:
    print(f"{_PROGRAM}: {kind}: {name_flags(args.parser, ' '.join(str(message).split()))}", file=sys.stderr)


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
            with keeping_interrupts():
                args.run(args)
        except (Exception, KeyboardInterrupt) as error:
            if args.traceback:
                raise
            _report(args, "error", _explain(error))
            return 130 if isinstance(error, KeyboardInterrupt) else 1
    return 0
