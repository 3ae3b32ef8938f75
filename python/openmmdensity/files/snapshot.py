"""Opening a result file for reading, as it stood at one instant, whatever a writer is doing."""

import atexit
import io
import os
import time
import weakref
from typing import Any

import h5py

from ..core.inputs import PathLike
from ..core.warning import warn
from .checks import count_sound_frames
from .description import Description, FileFormatError, read_description, require_datasets
from .growing import PAGE_BYTES, shorten_page

_SETTLE_SECONDS = 0.01


class _Snapshot(io.RawIOBase):
    """A file whose first page, which holds the lengths of all datasets, is frozen.

    Reading through it also keeps HDF5 from locking the file, and from sharing cached lengths with earlier readers.
    """

    def __init__(self, path: PathLike) -> None:
        self._file = io.FileIO(path)
        weakref.finalize(self, self._file.close)
        self._position = 0
        self.page = b""
        while self.is_stale():
            self.page = os.pread(self._file.fileno(), PAGE_BYTES, 0)

    def is_stale(self) -> bool:
        return self.page != os.pread(self._file.fileno(), PAGE_BYTES, 0)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = self._file.seek(offset, whence) if whence == os.SEEK_END else offset
        return self._position

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        frozen = self.page[self._position : self._position + len(view)]
        view[: len(frozen)] = frozen
        done = len(frozen)
        while done < len(view):
            count = os.preadv(self._file.fileno(), [view[done:]], self._position + done)
            if not count:
                raise OSError(
                    f"{self._file.name} ends too soon; if it has become shorter since it was opened, load it again"
                )
            done += count
        self._position += done
        return done


def open_snapshot(path: PathLike, verify: bool = True) -> tuple[h5py.File, Description]:
    """Open a result file and check its layout. Unless its frames have just been written, `verify` them too."""
    while True:
        snapshot = _Snapshot(path)
        try:
            return _open(snapshot, path, verify)
        except FileFormatError:
            time.sleep(_SETTLE_SECONDS)  # A writer may have been cutting the file to size.
            if not snapshot.is_stale():
                raise


def _open(snapshot: _Snapshot, path: PathLike, verify: bool) -> tuple[h5py.File, Description]:
    try:
        file = h5py.File(snapshot, "r")
        description = read_description(file, path)
        require_datasets(file, description, path, ragged=False)
        if verify and description.fields and (sound := count_sound_frames(file, description)) < len(file["steps"]):
            if snapshot.is_stale():
                raise FileFormatError(f"{path} has changed while it was being opened")
            lost, snapshot.page = len(file["steps"]) - sound, shorten_page(snapshot.page, file, description, sound)
            warn(f"the last {lost} frames of {path} are damaged, as after a power cut; using the {sound} before them")
            file.close()
            file = h5py.File(snapshot, "r")
        require_datasets(file, description, path, ragged=True)
        return file, description
    except (OSError, RuntimeError, OverflowError, KeyError) as error:
        raise FileFormatError(f"{path} is truncated, damaged or not an HDF5 file: {error}") from error


@atexit.register
def _close_snapshots() -> None:
    """Close what is still open, since HDF5's own clean-up would call into Python after it has shut down."""
    for identifier in h5py.h5f.get_obj_ids(types=h5py.h5f.OBJ_DATASET | h5py.h5f.OBJ_FILE):
        if identifier.valid and os.fsdecode(h5py.h5f.get_name(identifier)).startswith(f"<{__name__}."):
            h5py.File(h5py.h5i.get_file_id(identifier)).close()
