"""Opening an output file: no silent replacement, one writer at a time, and never a half-made file."""

import contextlib
import fcntl
import gc
import io
import itertools
import os
import stat
import time
import warnings
from collections.abc import Iterable, Iterator

from ..core.inputs import InputError, PathLike

HDF5 = (".h5", ".hdf5")

_LOCK_ATTEMPTS = 10
_LOCK_PAUSE_SECONDS = 0.02


def extension_of(path: PathLike) -> str:
    """Return the extension of a name, in lower case."""
    return os.path.splitext(path)[1].lower()


def require_output(
    path: PathLike,
    extensions: Iterable[str] = (),
    *,
    overwrite: bool,
    append: bool | None = None,
    inputs: Iterable[PathLike] = (),
) -> str:
    """The guard of every output. It returns the name's extension, or raises now what writing would raise later.

    If there are `extensions`, the name must have one. `append` is None for a file that cannot be continued. Nothing is
    created or changed.
    """
    if (known := list(extensions)) and extension_of(path) not in known:
        raise InputError(f"cannot write {path}: its name must end in {', '.join(known)}")
    if overwrite and append:
        raise ValueError("overwrite=True and append=True contradict each other; pass one of them")
    if os.path.realpath(path) in map(os.path.realpath, inputs):
        raise ValueError(f"cannot write {path}: it is one of the input files, and none of the inputs is ever replaced")
    folder, exists = os.path.dirname(os.path.realpath(path)), os.path.exists(path)
    if not os.path.isdir(folder):
        raise FileNotFoundError(f"cannot write {path}: the folder {folder} does not exist")
    if exists and not os.path.isfile(path):
        raise ValueError(f"cannot write {path}: it is not a regular file")
    if exists and not (overwrite or append):
        remedy = "" if append is None else "append=True to continue it or "
        raise FileExistsError(f"{path} already exists; use {remedy}overwrite=True to replace it")
    if not os.access(path if exists else folder, os.W_OK):
        raise PermissionError(f"cannot write {path}: permission denied")
    if append is None:  # A file of frames is locked when its writer opens, by when an earlier writer may have ended.
        with holding(path):
            pass
    return extension_of(path)


def name_aside(path: PathLike) -> str:
    """Return an unused name for frames that a run replaces: "run.old1.h5" for "run.h5"."""
    stem, extension = os.path.splitext(os.path.realpath(path))
    return next(name for n in itertools.count(1) if not os.path.lexists(name := f"{stem}.old{n}{extension}"))


def open_output(path: PathLike, header: bytes | memoryview, *, overwrite: bool, append: bool) -> io.FileIO:
    """Return the file, locked against other writers. A new file appears with `header` already in it."""
    require_output(path, overwrite=overwrite, append=append)
    with contextlib.ExitStack() as stack:
        earlier = _hold(path) if overwrite or append else None
        if earlier is not None:
            if append and os.fstat(earlier.fileno()).st_size > 0:
                return earlier
            stack.callback(release, earlier)
        temporary = temporary_name(path)
        try:
            with contextlib.ExitStack() as unfinished:
                file = unfinished.enter_context(io.FileIO(temporary, "x+"))
                _lock(file, path)
                write_at(file.fileno(), header, 0)
                os.fsync(file.fileno())
                move_into_place(temporary, path, earlier)
                unfinished.pop_all()
        except OSError as error:
            raise OSError(error.errno, f"cannot create {path}: {error.strerror}") from error
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(temporary)
        return file


@contextlib.contextmanager
def holding(path: PathLike) -> Iterator[io.FileIO | None]:
    """Keep other writers from a file, and give it, or None if there is none. Raises if another writer has it."""
    file = _hold(path)
    try:
        yield file
    finally:
        if file is not None:
            release(file)


def temporary_name(path: PathLike) -> str:
    """Return an unused name in the folder of `path`."""
    return f"{os.path.realpath(path)}.{os.urandom(4).hex()}.tmp"


def move_into_place(finished: str, path: PathLike, earlier: io.FileIO | None) -> None:
    """Give a file its final name. It replaces only `earlier`, which the caller holds, and takes its mode and group."""
    target = os.path.realpath(path)
    if earlier is None:
        try:
            os.link(finished, target)  # Unlike a rename, this fails if the target has appeared.
        except OSError:
            if os.path.exists(target):
                raise
            # Otherwise the file system has no hard links.
        else:
            os.unlink(finished)
            return
    else:
        status = os.fstat(earlier.fileno())
        with contextlib.suppress(OSError):  # Only a member of the group may, and not on every file system.
            os.chown(finished, -1, status.st_gid)
        if stat.S_IMODE(os.stat(finished).st_mode) != stat.S_IMODE(status.st_mode):
            os.chmod(finished, stat.S_IMODE(status.st_mode))
    os.replace(finished, target)


def release(file: io.FileIO) -> None:
    """Unlock and close. Closing alone would leave the lock with any process forked in the meantime."""
    with file, contextlib.suppress(OSError):
        fcntl.flock(file, fcntl.LOCK_UN)


def write_at(descriptor: int, data: bytes | bytearray | memoryview, offset: int, durable: bool = False) -> None:
    """Write all the bytes of `data` at `offset`. If `durable`, wait until these, but no others, are on the disk."""
    done = os.pwritev(descriptor, [data], offset, os.RWF_DSYNC) if durable else os.pwrite(descriptor, data, offset)
    while done < len(data):
        done += os.pwrite(descriptor, data[done:], offset + done)


def write_failure(error: OSError, path: PathLike, frames: int) -> OSError:
    """Restate an error from the system, such as a full disk, with what became of the file."""
    return OSError(
        error.errno,
        f"cannot write to {path}: {error.strerror}. The {frames} frames written before are intact; "
        "make room on the disk and continue the file with append=True",
    )


def _hold(path: PathLike) -> io.FileIO | None:
    try:
        file = io.FileIO(path, "r+")
    except FileNotFoundError:
        return None
    try:
        _lock(file, path)
        if not os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
            raise BlockingIOError(f"{path} has just been replaced by another writer")
    except BaseException:
        file.close()
        raise
    return file


def _lock(file: io.FileIO, path: PathLike) -> None:
    """Prove that nobody else has the file, then keep a shared lock: it admits HDF5's readers but no writer."""
    for attempt in range(_LOCK_ATTEMPTS):
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return
        except BlockingIOError:
            if attempt == 0:
                gc.collect()  # A discarded Simulation may still hold its reporter in a reference cycle.
            time.sleep(_LOCK_PAUSE_SECONDS)
        except OSError as error:  # File systems without locks answer with many codes, some of them their own.
            folder = os.path.dirname(os.path.realpath(path))
            warnings.warn(
                f"the file system cannot lock files in {folder} ({error.strerror}), "
                "so a second writer would go unnoticed",
                stacklevel=1,
            )
            return
    raise BlockingIOError(f"{path} is in use by another writer or an open h5py.File; close that first")
