"""Opening input files, which may be compressed, and reporting what goes wrong with them."""

import bz2
import contextlib
import gzip
import io
import lzma
import os
import re
import shutil
import sys
import tempfile
import traceback
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import IO, Any, TextIO

from ...core.inputs import InputError

_DECOMPRESSORS: dict[bytes, Callable[[str, str], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zX": lzma.open,
}
_COPY_PREFIX = "openmm-density-"
_COPY = re.compile(rf"\S*{_COPY_PREFIX}\w+/plain")
# What MDAnalysis says about columns that a file need not have.
_HARMLESS = re.compile(r"[Ee]lements?\b|`time`")


def is_compressed(path: str) -> bool:
    """Whether a file is packed by gzip, bzip2 or xz."""
    return _opener(path) is not open


def _opener(path: str) -> Callable[[str, str], Any]:
    with open(path, "rb") as file:
        start = file.read(4)
    return next((opener for magic, opener in _DECOMPRESSORS.items() if start.startswith(magic)), open)


def open_bytes(path: str) -> IO[bytes]:
    """A file's content, unpacked as it is read."""
    file: IO[bytes] = _opener(path)(path, "rb")
    return file


def open_text(path: str) -> TextIO:
    """A file's text, with any line ends, without a byte-order mark, and with one character for each stray byte."""
    return io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig", errors="replace")


def first_bytes(path: str) -> bytes:
    """The start of a file's content."""
    with open_bytes(path) as file:
        return file.read(16)


class PlainFile:
    """A file for a library that takes only a name: the file itself, or a temporary copy as long as this object lives.

    Text is always copied, as `open_text` gives it and without blank lines at its end. Other files are copied only to
    unpack them.
    """

    def __init__(self, path: str, *, is_text: bool = False) -> None:
        self.path = path
        if not is_text and not is_compressed(path):
            return
        folder = tempfile.mkdtemp(prefix=_COPY_PREFIX)
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.path = os.path.join(folder, "plain")
        if is_text:
            with open_text(path) as text, open(self.path, "w", encoding="ascii", errors="replace") as clean:
                clean.writelines(_without_last_blanks(text))
                if not clean.tell():
                    raise ValueError("it is empty")
        else:
            with open_bytes(path) as content, open(self.path, "wb") as unpacked:
                shutil.copyfileobj(content, unpacked)


def _without_last_blanks(lines: Iterator[str]) -> Iterator[str]:
    blanks = 0
    for line in lines:
        if line.isspace():
            blanks += 1
        else:
            yield "\n" * blanks + line
            blanks = 0


@contextlib.contextmanager
def reading(what: str) -> Iterator[None]:
    """Turns the many kinds of exception that parsers raise into one that names the file."""
    try:
        yield
    except (InputError, MemoryError, Warning):
        raise
    except Exception as error:
        _release_quietly(error)
        raise InputError(f"cannot read {what}: {_explain(error)}") from error


def _explain(error: Exception) -> str:
    reason = _COPY.sub("it", " ".join(str(error).split()))
    if not reason or re.search("index .*out of|generator raised StopIteration", reason):
        return "it ends too early or is not in the format that its name says"
    return f"it refers to {reason}, which it does not define" if isinstance(error, KeyError) else reason


def _release_quietly(error: Exception) -> None:
    """Frees the half-made reader that a traceback holds. Its destructor fails, which would print another traceback."""
    hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
    traceback.clear_frames(error.__traceback__)
    sys.unraisablehook = hook


@contextlib.contextmanager
def relaying_warnings(path: str) -> Iterator[None]:
    """Passes on a library's doubts about a file, with the file's name, but not its remarks on optional columns."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield
    name = os.path.basename(path)
    doubts = (str(each.message) for each in caught if issubclass(each.category, UserWarning | RuntimeWarning))
    for message in dict.fromkeys(doubts):
        if not _HARMLESS.search(message):
            warnings.warn(f"{name}: {_COPY.sub(lambda _: name, message)}", stacklevel=3)
