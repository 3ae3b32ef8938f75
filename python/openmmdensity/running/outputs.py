"""The files that a run is to write: one check of them all before it starts, and which existing ones it may replace.

With ``overwrite`` a run may replace any of them. A resumed run may replace only those that its earlier attempts made,
or were allowed to replace, and only while they are unchanged. It knows them in two ways:

- An unfinished run lists them, by size and time of modification, in OUTPUT.partial.json.
- A finished HDF5 file, which can be resumed to add frames, has the very same time of modification as the files that
  were made from it.

The nanoseconds of that time are the run's *stamp*, by which a resumed run knows finished outputs that are no HDF5 file.
"""

import contextlib
import json
import os
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..core.inputs import InputError, PathLike
from ..files import FrameFile
from ..files.output import HDF5, require_output
from ..files.pictures import PICTURES, drawing
from ..files.publish import publish, publishing
from ..files.table import write_table

_SECOND = 10**9

#: Writes something made from a finished result file to a path, which is a temporary one with the right extension.
Exporter = Callable[[Any, str], None]


class Output(NamedTuple):
    """A file that a user may ask for."""

    #: None if it is not wanted.
    path: PathLike | None
    #: What writes each extension. None stands for the HDF5 result file itself, which only the first output can be.
    formats: Mapping[str, Exporter | None]


def _write_summary(file: FrameFile, path: str) -> None:
    write_table(file.summary(), path)


def _write_picture(file: FrameFile, path: str) -> None:
    with drawing(path) as figure:
        file._draw(figure)


#: The formats of an Output that is the result file, its summary, a row for each frame, or its picture. Join with `|`.
FRAMES: dict[str, Exporter | None] = dict.fromkeys(HDF5)
SUMMARY: dict[str, Exporter | None] = {".csv": _write_summary}
SERIES: dict[str, Exporter | None] = {".csv": lambda file, path: file._write_series(path)}
PLOT: dict[str, Exporter | None] = dict.fromkeys(PICTURES, _write_picture)


class Outputs:
    """The wanted files of one run, of which there is at least one. The first gives its name to the unfinished run."""

    def __init__(self, outputs: Sequence[Output], inputs: Sequence[PathLike], overwrite: bool, resume: bool) -> None:
        if overwrite and resume:
            raise InputError("overwrite=True and resume=True contradict each other; use one of them")
        self._exporters: dict[str, Exporter | None] = {}
        for path, formats in outputs:
            if path is not None:
                if os.path.realpath(path) in map(os.path.realpath, self._exporters):
                    raise InputError(f"two of the outputs are both {path}")
                self._exporters[os.fspath(path)] = formats[require_output(path, formats, overwrite=True, inputs=inputs)]
        #: The first of them.
        self.name = next(iter(self._exporters))
        #: Whether that is the result file itself.
        self.keeps_frames = self._exporters[self.name] is None
        self.overwrite = overwrite
        # A link may lead to another disk.
        stem = os.path.realpath(self.name) if os.path.islink(self.name) else self.name
        self._partial, self._ledger = f"{stem}.partial.h5", Path(f"{stem}.partial.json")
        require_output(self._partial, overwrite=True)

        exists, unfinished = os.path.exists(self.name), os.path.exists(self._partial)
        if (unfinished or exists) and not (overwrite or resume):
            problem = f"{self._partial} holds an unfinished run" if unfinished else f"{self.name} already exists"
            remedy = "resume=True to continue it or " if unfinished or self.keeps_frames else ""
            raise FileExistsError(f"{problem}; use {remedy}overwrite=True to replace it")
        is_direct = self.keeps_frames and not unfinished and not (exists and overwrite)
        #: The HDF5 file that the results go to as they are computed.
        self.store = self.name if is_direct else self._partial
        #: Whether there is a run to continue.
        self.resumes = resume and os.path.exists(self.store)
        #: Whether a resumed run finds its converted output there, and so has nothing to do.
        self.is_finished = resume and exists and not self.resumes
        self._replaceable = [] if self.is_finished else self._find_replaceable()
        self._finished_at: int | None = None

    def begin(self) -> None:
        """Call before the store is changed."""
        if self._replaceable:
            with publishing(self._ledger, True) as temporary:
                Path(temporary).write_text(json.dumps(self._replaceable))
        else:
            self._ledger.unlink(missing_ok=True)

    def require_stamp(self, stamp: int) -> None:
        """Refuses finished outputs that are not all those of this very run."""
        for path in self._exporters:
            if not os.path.exists(path) or os.stat(path).st_mtime_ns % _SECOND != stamp:
                problem = "is not known to be from these settings and frames" if os.path.exists(path) else "is missing"
                raise FileExistsError(
                    f"{self.name} has no unfinished run to resume, and {path} {problem}; "
                    "use overwrite=True to replace it"
                )

    def export(self, file: FrameFile, stamp: int) -> None:
        """Makes the outputs from the finished store. None appears until all are complete."""
        self._finished_at = (time.time_ns() - stamp) // _SECOND * _SECOND + stamp
        with contextlib.ExitStack() as stack:
            for path, exporter in self._exporters.items():
                if exporter is not None:
                    temporary = stack.enter_context(publishing(path, self._may_replace(path)))
                    exporter(file, temporary)
                    self._set_time(temporary)
                    self._replaceable.append(self._identify(path, temporary))
            self.begin()

    def hand_over(self) -> None:
        """Makes the store the first output, or removes it. Call while its writer still holds it."""
        if not self.keeps_frames:
            os.unlink(self.store)
        elif self.store != self.name:
            publish(self.store, self.name, self._may_replace(self.name))

    def end(self) -> None:
        """Call once the store's writer is closed."""
        if self.keeps_frames:
            self._set_time(self.name)
        self._ledger.unlink(missing_ok=True)

    def _find_replaceable(self) -> list[list[object]]:
        """Identifies the outputs that exist, and refuses any that this run may not replace."""
        listed = json.loads(self._ledger.read_bytes()) if self.resumes and self._ledger.exists() else []
        made_at = os.stat(self.name).st_mtime_ns if self.resumes and self.store == self.name else None
        existing = [path for path in self._exporters if path != self.store and os.path.exists(path)]
        for path in existing:
            if not (self.overwrite or self._identify(path) in listed or os.stat(path).st_mtime_ns == made_at):
                if self.resumes:
                    raise FileExistsError(
                        f"{path} already exists, and is not as the run in {self.store} left it; "
                        "move it away, or choose another name"
                    )
                require_output(path, overwrite=False)
        return [self._identify(path) for path in existing]

    def _may_replace(self, path: str) -> bool:
        return self.overwrite or (os.path.exists(path) and self._identify(path) in self._replaceable)

    def _identify(self, path: str, contents: str | None = None) -> list[object]:
        """The name of a file, and the size and time of it or of the file that is about to become it."""
        status = os.stat(contents or path)
        return [os.path.relpath(path, self._ledger.parent), status.st_size, status.st_mtime_ns]

    def _set_time(self, path: str) -> None:
        if self._finished_at is not None:
            with contextlib.suppress(PermissionError):  # Only a file's owner may.
                os.utime(path, ns=(self._finished_at, self._finished_at))
