"""From declared options to a parser's flags, and from those back to keywords and to the words of messages."""

import argparse
import re
from collections.abc import Mapping
from typing import Any

from ..running.options import Flag, Option, spell_flag

Declared = Mapping[str, tuple[Any, Option]]

_TYPES = dict.fromkeys(("NM", "X", "K", "MOLAR", "DEGREES", "PS"), float) | {"N": int}
# Messages give their remedies as Python's keywords, such as "perResidue=True", "box=..." and "stop=12".
_KEYWORD = re.compile(r"(?<![\w=])([a-z]\w*)=(True|False|\.\.\.|[A-Z]+\b|\d+|'\w+')")
_SYNONYMS = {"append": "resume"}


def add_flags(group: "argparse._ActionsContainer", options: Declared) -> None:
    """Adds the flags of some options. One that is not given leaves no attribute."""
    for name, (default, noted) in options.items():
        has_alternatives = sum(not flag.key for flag in noted.flags) > 1
        container = group.add_mutually_exclusive_group() if has_alternatives else group
        for flag in noted.flags:
            text = flag.help or re.sub("``", "", noted.help)
            if not flag.help and default is not None and not isinstance(default, bool):
                text += f" (default: {default})"
            dest = f"{name}.{flag.key}" if flag.key else name
            names = (flag.names or spell_flag(name)).split()
            container.add_argument(*names, dest=dest, default=argparse.SUPPRESS, help=text, **_describe(flag, default))


def _describe(flag: Flag, default: object) -> dict[str, Any]:
    more = flag.more or {}
    if isinstance(flag.metavar, tuple):
        return {"metavar": flag.metavar, "nargs": len(flag.metavar), "type": _TYPES.get(flag.metavar[0], str)} | more
    if flag.metavar:
        return {"metavar": flag.metavar, "type": _TYPES.get(flag.metavar, str)} | more
    return more or {"action": argparse.BooleanOptionalAction if default is None and not flag.key else "store_true"}


def read_flags(args: argparse.Namespace, options: Declared) -> dict[str, Any]:
    """The keywords for those of the options that were given."""
    given: dict[str, Any] = {}
    for dest, value in vars(args).items():
        name, _, key = dest.partition(".")
        if name in options:
            given[name] = given.get(name, {}) | {key: value} if key else value
    return {name: (options[name][1].convert or (lambda same: same))(value) for name, value in given.items()}


def name_flags(parser: argparse.ArgumentParser, message: str) -> str:
    """A message with this command's flags in place of Python's keywords."""

    def replace(keyword: re.Match[str]) -> str:
        name, value = _SYNONYMS.get(keyword[1], keyword[1]), keyword[2]
        actions = [each for each in parser._actions if each.dest == name]
        actions = actions or [each for each in parser._actions if each.dest.endswith(f".{name}")]
        actions = [each for each in actions if each.metavar == value] or actions
        flags = [flag for each in actions for flag in each.option_strings if flag.startswith("--")]
        flags = [flag for flag in flags if flag.startswith("--no-") == (value == "False")]
        if not flags:
            return keyword[0]
        return flags[0] if value in ("True", "False", "...") else " ".join([flags[0], value.strip("'")])

    # An alternative that this command lacks is left out.
    return re.sub(r"\b[a-z]\w*=(True|False) [^,;]*, or ", "", _KEYWORD.sub(replace, message))
