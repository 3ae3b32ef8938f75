"""Files that appear only once they are complete, and never replace another by surprise."""

import contextlib
import errno
import os
from collections.abc import Iterator

from ..core.inputs import PathLike
from .output import extension_of, holding, move_into_place, require_output, temporary_name


@contextlib.contextmanager
def publishing(path: PathLike, overwrite: bool) -> Iterator[str]:
    """Give a temporary name with the same extension, and move that file to `path` if nothing goes wrong."""
    require_output(path, overwrite=overwrite)
    with _temporary(path) as temporary:
        yield temporary
        publish(temporary, path, overwrite)


def publish(finished: str, path: PathLike, overwrite: bool) -> None:
    """Move a finished file to `path`, unless a writer holds that, or it exists and `overwrite` is not set."""
    require_output(path, overwrite=overwrite)
    with holding(path) as earlier:
        move_into_place(finished, path, earlier if overwrite else None)


class RewrittenFile:
    """A file that is published again and again, such as a running mean. Other writers are kept off until `close`."""

    def __init__(self, path: PathLike, overwrite: bool) -> None:
        self._path, self._overwrite = path, overwrite
        self._held = contextlib.ExitStack()
        self._last: tuple[int, int] | None = None

    @contextlib.contextmanager
    def rewriting(self) -> Iterator[str]:
        """As `publishing`. After the first time it replaces only the file that it wrote last, unchanged."""
        with _temporary(self._path) as temporary:
            yield temporary
            is_own = os.path.exists(self._path) and _identify(self._path) == self._last
            if self._last is not None and os.path.exists(self._path) and not is_own:
                raise FileExistsError(f"{self._path} is no longer the file that this run wrote; move it away")
            self._held.close()
            self._held.enter_context(holding(temporary))
            written = _identify(temporary)
            publish(temporary, self._path, is_own or self._overwrite)
            self._last = written

    def close(self) -> None:
        """Let other writers have the file."""
        self._held.close()


def _identify(path: PathLike) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


@contextlib.contextmanager
def _temporary(path: PathLike) -> Iterator[str]:
    """Give a name for what is to become `path`, and remove what is left under it."""
    temporary = temporary_name(path) + extension_of(path)
    try:
        yield temporary
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise OSError(error.errno, f"cannot write {path}: {os.strerror(error.errno)}") from error
        raise
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)
