"""Files that appear only once they are complete, and never replace another by surprise."""

import contextlib
import errno
import os
import secrets
from collections.abc import Iterator, Sequence

from .output import PathLike, checkOutput


def require_writable(path: PathLike, overwrite: bool) -> None:
    """Raises now, before any work is done, if `publishing` would."""
    checkOutput(path, overwrite=True)
    if os.path.exists(path) and not overwrite:
        raise FileExistsError(f"{path} already exists; use overwrite=True to replace it")
    if not os.access(path if os.path.exists(path) else os.path.dirname(os.path.realpath(path)), os.W_OK):
        raise PermissionError(f"cannot write {path}: permission denied")


def require_output(path: PathLike, extensions: Sequence[str], overwrite: bool, inputs: Sequence[str] = ()) -> str:
    """Returns the extension of `path` in lower case, after checking that it is one of these and can be written."""
    extension = os.path.splitext(path)[1].lower()
    if extension not in extensions:
        raise ValueError(f"cannot write {path}: its name must end in {', '.join(extensions)}")
    if os.path.realpath(path) in map(os.path.realpath, inputs):
        raise ValueError(f"cannot write {path}: it is one of the inputs")
    require_writable(path, overwrite)
    return extension


@contextlib.contextmanager
def publishing(path: PathLike, overwrite: bool) -> Iterator[str]:
    """Gives a temporary name with the same extension, and moves that file to `path` if nothing goes wrong."""
    require_writable(path, overwrite)
    target = os.path.realpath(path)
    temporary = f"{target}.{secrets.token_hex(4)}.tmp{os.path.splitext(path)[1].lower()}"
    try:
        yield temporary
        require_writable(path, overwrite)
        os.replace(temporary, target)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise OSError(error.errno, f"cannot write {path}: {os.strerror(error.errno)}") from error
        raise
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)
