"""The dataset "checks", which tells whether a frame reached the disk, and which coordinates it was made from.

Frames are not forced to the disk, so after a power cut the first page may count frames whose pages were lost. They read
as zeros. Each frame therefore has the sum of all its numbers' bits, which readers check at the end of the file.
"""

import h5py
import numpy as np
from numpy.typing import NDArray
from openmm import OpenMMException

from .._binary import swig
from .description import Description, Field

#: For each frame its checksum, and its witness or 0.
CHECKS = Field("uint64", (2,))
#: A frame with more bytes is forced to the disk instead, since checking it would hold up every reader.
LARGEST_CHECKED = 1 << 24
#: What a checksum starts from, so that it is not that of zeros.
SEED = 1

_TRUSTED_BYTES = 1 << 24  # The system writes a file's pages in order, so no loss lies before this many sound ones.
_BLOCK_BYTES = 1 << 20

Sums = NDArray[np.uint64]


def count_sound_frames(file: h5py.File, description: Description) -> int:
    """Return the number of frames before the first that did not reach the disk."""
    sound = end = len(file["steps"])
    if "checks" not in file or len(file["checks"]) != end:
        return sound
    frame_bytes = sum(file[name].nbytes for name in description.datasets() if name in file) // max(end, 1) + 1
    size, trusted = max(1, _BLOCK_BYTES // frame_bytes), 0
    while end and trusted < _TRUSTED_BYTES:
        start = max(0, end - size)
        first_bad = _find_first_bad(file, description, start, end)
        sound, trusted = (first_bad, 0) if first_bad < end else (sound, trusted + (end - start) * frame_bytes)
        end = start
    return sound


def _find_first_bad(file: h5py.File, description: Description, start: int, end: int) -> int:
    """Return that frame of this range, or its end."""
    try:
        stored = file["checks"][start:end, 0]
        if (stored == SEED).all():  # They were forced to the disk.
            return end
        ranges = file["ranges"][start:end] if "ranges" in description.datasets() else np.zeros((end - start, 2), int)
        if any(field.ragged and len(file[name]) < ranges.max() for name, field in description.fields.items()):
            return end  # No loss but an edit, which the caller reports.
        lengths = ranges[:, 1] - ranges[:, 0]
        if (lengths >= 0).all() and (ranges[1:, 0] == ranges[:-1, 1]).all() and stored.any():
            sums = np.full(end - start, SEED, np.uint64)
            for name, field in description.datasets().items():
                rows = slice(ranges[0, 0], ranges[-1, 1]) if field.ragged else slice(start, end)
                swig.addBitSums(file[name][rows], lengths if field.ragged else None, sums, False)
            return start + int(np.append((sums != stored) & (stored != SEED), True).argmax())
        if not stored.any():
            return start
    except (OSError, IndexError, OpenMMException):  # A lost page of the index of chunks.
        pass
    if end - start == 1:
        return start
    middle = (start + end) // 2
    found = _find_first_bad(file, description, start, middle)
    return found if found < middle else _find_first_bad(file, description, middle, end)
