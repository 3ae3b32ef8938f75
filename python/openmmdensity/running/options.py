"""Options that are declared once, and give a signature, its documentation and a command's flags."""

import copy
import dataclasses
import inspect
import re
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, cast, dataclass_transform

import numpy as np

Value = TypeVar("Value")


class Flag(NamedTuple):
    """An option of a command. Its `metavar` tells what it takes, such as NM or FILE; without one it is a switch."""

    names: str
    help: str
    metavar: str | tuple[str, ...] = ""
    #: For an option that is a dict, the entry that this flag sets.
    key: str = ""
    #: Further arguments of argparse's `add_argument`.
    more: dict[str, Any] | None = None


class Option(NamedTuple):
    """What `option` notes of a field."""

    help: str
    #: The flags that set it, of which the first may leave its names and its help to the option.
    flags: Sequence[Flag]
    #: What Python takes beyond what the command does.
    python: str
    #: Turns what the flags give into the option's value.
    convert: Callable[[Any], Any] | None


def option(
    default: Value,
    help: str,
    metavar: str = "",
    *,
    python: str = "",
    choices: Sequence[str] | None = None,
    flags: Sequence[Flag] | None = None,
    convert: Callable[[Any], Any] | None = None,
) -> Value:
    """Declares a field of Options. Unless `flags` are given, a command has one of the field's own name."""
    own = [Flag("", "", metavar, more={"choices": choices} if choices else None)]
    noted = Option(help, own if flags is None else flags, python, convert)
    return dataclasses.field(default=default, metadata={"option": noted})


def required(help: str) -> Any:
    """Declares a field that has no default, and no flag."""
    return option(dataclasses.MISSING, help, flags=())


@dataclass_transform(eq_default=False, field_specifiers=(required,))
class Options:
    """Makes each subclass a dataclass, whose docstring gets the help of all its fields."""

    #: The docstring as it was written.
    about: ClassVar[str]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.about = cls.__doc__ = inspect.cleandoc(cls.__doc__ or "Options.")
        dataclasses.dataclass(eq=False, repr=False)(cls)
        cls.__doc__ = document(cls.about, cls.list_options())

    @classmethod
    def list_options(cls) -> dict[str, tuple[Any, Option]]:
        """Each option's default and its notes, in the order of the signature."""
        fields = sorted(dataclasses.fields(cast(Any, cls)), key=lambda field: field.kw_only is True)
        return {field.name: (field.default, field.metadata["option"]) for field in fields if field.metadata}

    @classmethod
    def copy_from(cls, other: "Options", **changes: Any) -> Self:
        """An object of this class with those options of another that it has too."""
        names = cls.list_options().keys() & other.list_options().keys()
        return cls(**{name: getattr(other, name) for name in names} | changes)

    def _copy_arrays(self) -> None:
        """Makes the options independent of the caller's arrays and lists, for an object that uses them later."""
        for name in self.list_options():
            if isinstance(value := getattr(self, name), np.ndarray | list) or hasattr(value, "_value"):
                setattr(self, name, copy.deepcopy(value))


def spell_flag(name: str) -> str:
    """The flag of an option: "--per-residue" for "perResidue"."""
    return "--" + re.sub("[A-Z]", r"-\g<0>", name).lower()


def document(about: str, options: dict[str, tuple[Any, Option]]) -> str:
    """A docstring with a section of parameters, which goes before its other sections."""
    lines = ["Parameters", "----------"]
    for name, (_, noted) in options.items():
        text = " ".join(filter(None, [f"{noted.help[0].upper()}{noted.help[1:]}.", noted.python]))
        lines += [name, textwrap.indent(text, "    ")]
    summary, *sections = re.split(r"\n\n(?=\w+\n-+\n)", about, maxsplit=1)
    return "\n\n".join([summary, "\n".join(lines), *sections])
