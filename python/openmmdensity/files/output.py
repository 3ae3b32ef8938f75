"""Opening an output file: no silent replacement, one writer at a time, and never a half-made file."""

import contextlib
import fcntl
import gc
import io
import os
import stat
import time
import warnings
from collections.abc import Iterator

PathLike = str | os.PathLike[str]

_LOCK_ATTEMPTS = 10
_LOCK_PAUSE_SECONDS = 0.02


def checkOutput(path: PathLike, *, overwrite: bool = False, append: bool = False) -> None:
    """Raise now if a writer could not use `path` with these options. Nothing is created or changed.

    Raises
    ------
    FileExistsError
        If the file exists, and neither ``overwrite`` nor ``append`` is set.
    FileNotFoundError
        If its folder does not exist.
    ValueError
        If both are set, or ``path`` is not a regular file.
    """
    if overwrite and append:
        raise ValueError("overwrite=True and append=True contradict each other; pass one of them")
    folder = os.path.dirname(os.path.realpath(path))
    if not os.path.isdir(folder):
        raise FileNotFoundError(f"cannot write {path}: the folder {folder} does not exist")
    if os.path.exists(path) and not os.path.isfile(path):
        raise ValueError(f"cannot write {path}: it is not a regular file")
    if os.path.exists(path) and not (overwrite or append):
        raise FileExistsError(f"{path} already exists; pass append=True to continue it or overwrite=True to replace it")


def open_output(path: PathLike, header: bytes | memoryview, *, overwrite: bool, append: bool) -> io.FileIO:
    """Return the file, locked against other writers. A new file appears with `header` already in it."""
    checkOutput(path, overwrite=overwrite, append=append)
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


def write_at(descriptor: int, data: bytes | bytearray | memoryview, offset: int) -> None:
    """Write all the bytes of `data` at `offset`."""
    done = os.pwrite(descriptor, data, offset)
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
