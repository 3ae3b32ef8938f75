"""Opening an output file: no silent replacement, one writer at a time, and never a half-made file."""

import contextlib
import errno
import fcntl
import gc
import io
import os
import secrets
import time
import warnings

PathLike = str | os.PathLike[str]

_LOCK_ATTEMPTS = 10
_LOCK_PAUSE_SECONDS = 0.02


def checkOutput(path: PathLike, *, overwrite: bool = False, append: bool = False) -> None:
    """Raise now if a writer could not use `path` with these options. Nothing is created or changed."""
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
    target = os.path.realpath(path)
    with contextlib.ExitStack() as stack:
        replace = (overwrite or append) and os.path.exists(target)
        if replace:
            earlier = stack.enter_context(io.FileIO(target, "r+"))
            _lock(earlier, path)
            if not os.path.samestat(os.fstat(earlier.fileno()), os.stat(target)):
                raise BlockingIOError(f"{path} has just been replaced by another writer")
            if append and os.path.getsize(target) > 0:
                stack.pop_all()
                return earlier
        temporary = f"{target}.{secrets.token_hex(4)}.tmp"
        try:
            with contextlib.ExitStack() as unfinished:
                file = unfinished.enter_context(io.FileIO(temporary, "x+"))
                _lock(file, path)
                write_at(file.fileno(), header, 0)
                os.fsync(file.fileno())
                _publish(temporary, target, replace)
                unfinished.pop_all()
        except OSError as error:
            raise OSError(error.errno, f"cannot create {path}: {error.strerror}") from error
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(temporary)
        return file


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
        except OSError as error:
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP):
                raise
            warnings.warn(f"the file system cannot lock {path}, so a second writer would go unnoticed", stacklevel=2)
            return
    raise BlockingIOError(f"{path} is in use by another writer or an open h5py.File; close that first")


def _publish(temporary: str, target: str, replace: bool) -> None:
    if not replace:
        try:
            os.link(temporary, target)  # Unlike a rename, this fails if the target has appeared.
            return
        except OSError:
            if os.path.exists(target):
                raise
            # Otherwise the file system has no hard links.
    os.replace(temporary, target)
