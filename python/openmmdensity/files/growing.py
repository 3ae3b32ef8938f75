"""Growing HDF5 datasets in place, so that the file is valid at every instant.

The HDF5 library updates a file's metadata in no safe order. Here it only lays out the *skeleton*: attributes,
constants and empty chunked datasets, in the oldest HDF5 format, which has no checksums and no "open" flag. This module
then appends chunks and their index (version 1 B-trees, section III.A.1 of the HDF5 file format specification) itself.

Everything written lies beyond the datasets' lengths, where no reader looks, until `commit` stores the new lengths and
index roots. They all sit in the file's first page, and a kill cannot split a write within one page.
"""

import contextlib
import io
import math
import os
import struct
import zlib
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from .checks import CHECKS
from .description import Description, Field, FileFormatError, store_description
from .dimensions import name_dimensions
from .output import write_at

PAGE_BYTES = 4096

_CHUNK_BYTES = 1 << 18  # Short rows share a chunk of about this size,
_CHUNK_FRAMES = 512  # up to this many frames of them.
_MAX_CHUNK_BYTES = 1 << 20  # Longer rows are split.
_RESERVE_BYTES = 1 << 22
_MIN_HEADROOM, _MAX_HEADROOM = 1 << 23, 1 << 28

# Fixed by the HDF5 format.
_UNDEFINED = 2**64 - 1
_END_OF_FILE_AT = 40
_DATASPACE_MESSAGE, _LAYOUT_MESSAGE = 1, 8
_FANOUT = 64
_NODE_HEADER = struct.Struct("<4sBBHQQ")  # "TREE", type, level, entries used, left and right sibling
_USED_AT, _RIGHT_SIBLING_AT = 6, 16
_U16, _U64 = struct.Struct("<H"), struct.Struct("<Q")

_BLANK_SEAL = b"skeleton:" + b"?" * 24


def build_skeleton(description: Description) -> bytes:
    """Return a complete HDF5 file with no frames."""
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", libver="earliest") as file:
        fields = description.datasets() | {"checks": CHECKS}
        # Datasets made before any name or attribute have their headers together at the start of the file.
        datasets = [
            file.create_dataset(
                None,
                (0, *field.shape),
                field.dtype,
                maxshape=(None, *(size or None for size in field.shape)),
                chunks=_chunk_shape(field),
                track_times=False,
            )
            for field in fields.values()
        ]
        for (name, field), dataset in zip(fields.items(), datasets, strict=True):
            file[name] = dataset
            if field.unit:
                dataset.attrs["unit"] = field.unit
        file.attrs["seal"] = np.bytes_(_BLANK_SEAL)
        store_description(file, description)
        name_dimensions(file, description)
        headers = header_addresses(file, description)
    skeleton = buffer.getvalue().ljust(PAGE_BYTES, b"\0")
    if any(_locate(skeleton, header) is None for header in headers.values()):
        raise ValueError(f"{len(description.fields)} fields are too many for one file")
    return skeleton.replace(_BLANK_SEAL, _seal(skeleton, headers), 1)


def header_addresses(file: h5py.File, description: Description) -> dict[str, int]:
    """Return where each growing dataset's object header is."""
    names = [*description.datasets(), *["checks"] * ("checks" in file)]
    return {name: h5py.h5o.get_info(file[name].id).addr for name in names}


def shorten_page(page: bytes, file: h5py.File, description: Description, frames: int) -> bytes:
    """Return the first page that a file would have with only its first frames."""
    fields, shortened = description.datasets(), bytearray(page)
    for name, header in header_addresses(file, description).items():
        is_ragged = frames and name in fields and fields[name].ragged
        rows_at, _ = _locate(page, header) or (0, 0)
        _U64.pack_into(shortened, rows_at, int(file["ranges"][frames - 1, 1]) if is_ragged else frames)
    return bytes(shortened)


class GrowingFile:
    """The space of an open HDF5 file, and its growing datasets. Call `rollback` before the first write."""

    def __init__(self, file: io.FileIO, view: h5py.File, description: Description, path: object) -> None:
        """Take over `file`, which h5py has open for reading as `view`."""
        self.descriptor = file.fileno()
        self.path = path
        headers = header_addresses(view, description)
        seal = bytes(view.attrs.get("seal", b""))
        self._skeleton_bytes = int(seal[9:25], 16) if len(seal) == len(_BLANK_SEAL) else 0
        skeleton = os.pread(self.descriptor, self._skeleton_bytes, 0)
        if not skeleton or seal != _seal(skeleton.replace(seal, _BLANK_SEAL, 1), headers):
            raise FileFormatError(f"cannot append to {path}: another program has edited it; write to a new file")
        self._page = bytearray(skeleton[:PAGE_BYTES])
        self._headers_start = min(headers.values())
        self._end = self._declared_end = self._reserved_end = 0
        # The view may have left out frames that a power cut lost.
        write_at(self.descriptor, shorten_page(skeleton[:PAGE_BYTES], view, description, len(view["steps"])), 0)
        self.columns = {name: Column(self, view[name], skeleton, header) for name, header in headers.items()}

    def allocate(self, size: int) -> int:
        """Return the address of `size` new bytes."""
        address = self._end
        self._end += size
        # A reader refuses a file shorter than the end it declares, and addresses beyond the end that it saw on
        # opening. So the declared end runs ahead of the data, and the file, which is sparse, further still.
        headroom = min(max(self._end, _MIN_HEADROOM), _MAX_HEADROOM)
        if self._end + headroom > self._declared_end:
            declared = self._end + 2 * headroom
            try:
                write_at(self.descriptor, b"\0", declared + 3 * headroom - 1, durable=True)
            except OSError:  # Close to a limit on the file's size, do without.
                declared = max(self._end, self._declared_end)
                os.ftruncate(self.descriptor, declared)
            self._declare_end(declared)
        if self._end > self._reserved_end and hasattr(os, "posix_fallocate"):
            # Writing to blocks that are already reserved is quicker. If the disk is full, the write will say so.
            self._reserved_end = min(self._end + _RESERVE_BYTES, self._declared_end)
            with contextlib.suppress(OSError):
                os.posix_fallocate(self.descriptor, address, self._reserved_end - address)
        return address

    def commit(self) -> None:
        """Show readers all the whole rows written so far, in every dataset at once."""
        for column in self.columns.values():
            _U64.pack_into(self._page, column.rows_at, column.rows)
            _U64.pack_into(self._page, column.root_at, column.spine[-1] if column.spine else _UNDEFINED)
        write_at(self.descriptor, self._page[self._headers_start :], self._headers_start)

    def shorten(self, rows: dict[str, int]) -> None:
        """Cut the datasets to these lengths. Call `rollback` next."""
        for name, column in self.columns.items():
            column.rows = rows[name]
        self.commit()

    def rollback(self, headroom: bool) -> None:
        """Return to the last commit, and give back the space beyond it, leaving `headroom` if more is to come."""
        page = os.pread(self.descriptor, PAGE_BYTES, 0)
        ends = [column.restore(page) for column in self.columns.values()]
        self.commit()
        self._end = self._reserved_end = max(self._skeleton_bytes, *ends)
        self._declare_end(self._end)
        os.ftruncate(self.descriptor, self._end)
        if headroom:
            self.allocate(0)

    def _declare_end(self, end: int) -> None:
        # A file that a power cut leaves shorter than its declared end would not open.
        write_at(self.descriptor, _U64.pack(end), _END_OF_FILE_AT, durable=end < self._declared_end)
        self._declared_end = end


class Column:
    """One dataset, written as a stream of bytes in row-major order.

    A *band* is the rows that share chunks. It is one chunk, or one long row split into several. Chunks are made in
    order, so every index node but the last of its level is full, and only those last nodes, the *spine*, change.
    """

    def __init__(self, file: GrowingFile, dataset: h5py.Dataset, skeleton: bytes, header: int) -> None:
        self._descriptor, self._allocate, self._path = file.descriptor, file.allocate, file.path
        self.rows_at, self.root_at = _locate(skeleton, header) or (0, 0)
        self.rows = 0
        self.spine: list[int] = []  # Leaf first.
        self.row_bytes: int = math.prod(dataset.shape[1:]) * dataset.dtype.itemsize
        self._chunk_shape: tuple[int, ...] = dataset.chunks
        self._chunk_bytes: int = math.prod(dataset.chunks) * dataset.dtype.itemsize
        self._band_bytes = self.row_bytes * self._chunk_shape[0]
        self._chunks_per_band = -(-self._band_bytes // self._chunk_bytes)
        self._key_bytes: int = 8 * (dataset.ndim + 2)
        self._node_bytes = self._child_at(_FANOUT)
        self._written = self._chunks = self._cursor = self._room = 0

    def write(self, array: NDArray[Any]) -> None:
        """Add the bytes of a contiguous array. The caller adds to `rows` once they are whole."""
        data = array.data.cast("B") if array.size else b""
        while data:
            if not self._room:
                self._cursor = self._allocate(self._chunk_bytes)
                self._room = min(self._chunk_bytes, self._band_bytes - self._written % self._band_bytes)
                self._index(self._cursor)
            piece, data = data[: self._room], data[self._room :]
            write_at(self._descriptor, piece, self._cursor)
            self._cursor += len(piece)
            self._written += len(piece)
            self._room -= len(piece)

    def read(self, row: int) -> bytes:
        """Return one row of a dataset whose rows are not split."""
        chunk, offset = divmod(row * self.row_bytes, self._chunk_bytes)
        return os.pread(self._descriptor, self.row_bytes, self._descend(self.spine[-1], chunk)[0] + offset)

    def restore(self, page: bytes) -> int:
        """Adopt the length in the file's first page, and drop later chunks. Return the end of the space in use."""
        (self.rows,) = _U64.unpack_from(page, self.rows_at)
        self._written = self.rows * self.row_bytes
        self.spine, self._chunks, self._room = [], 0, 0
        if not self._written:
            return 0
        band, last_byte = divmod(self._written - 1, self._band_bytes)
        last = band * self._chunks_per_band + last_byte // self._chunk_bytes
        chunk, *self.spine = self._descend(_U64.unpack_from(page, self.root_at)[0], last)
        for level, node in enumerate(self.spine):
            write_at(self._descriptor, _U16.pack(last // _FANOUT**level % _FANOUT + 1), node + _USED_AT)
            write_at(self._descriptor, _U64.pack(_UNDEFINED), node + _RIGHT_SIBLING_AT)
        self._chunks = last + 1
        self._cursor = chunk + last_byte % self._chunk_bytes + 1
        self._room = self._band_bytes - last_byte - 1
        return max(chunk + self._chunk_bytes, max(self.spine) + self._node_bytes)

    def _descend(self, root: int, chunk: int) -> list[int]:
        """Return the address of a chunk, then those of the nodes above it."""
        path = [root]
        while True:
            node = os.pread(self._descriptor, self._node_bytes, path[0]).ljust(self._node_bytes)
            signature, _, level, used, _, _ = _NODE_HEADER.unpack_from(node)
            slot = chunk // _FANOUT**level % _FANOUT
            if signature != b"TREE" or slot >= used or path[0] in path[1:]:
                raise FileFormatError(f"cannot append to {self._path}: its index of chunks is damaged")
            path.insert(0, _U64.unpack_from(node, self._child_at(slot))[0])
            if level == 0:
                return path

    def _index(self, child: int) -> None:
        """Enter the next chunk in the index."""
        chunk = self._chunks
        self._chunks += 1
        if not self.spine:
            self.spine.append(self._new_node(0, 0, child, _UNDEFINED))
            return
        if chunk == _FANOUT ** len(self.spine):
            self.spine.append(self._new_node(len(self.spine), 0, self.spine[-1], _UNDEFINED))
        for level, node in enumerate(self.spine):
            if slot := chunk // _FANOUT**level % _FANOUT:
                write_at(self._descriptor, _U64.pack(child), node + self._child_at(slot))
                write_at(self._descriptor, _U16.pack(slot + 1), node + _USED_AT)
                return
            child = self.spine[level] = self._new_node(level, chunk, child, node)
            write_at(self._descriptor, _U64.pack(child), node + _RIGHT_SIBLING_AT)

    def _new_node(self, level: int, first_chunk: int, child: int, left_sibling: int) -> int:
        """Write a node with one child, and the keys of all those to come: a chunk's size and its first element."""
        entries = np.zeros((_FANOUT + 1, self._key_bytes // 8 + 1), "<u8")
        bands, parts = np.divmod(first_chunk + np.arange(_FANOUT + 1) * _FANOUT**level, self._chunks_per_band)
        entries[:, 0] = self._chunk_bytes
        entries[:, 1] = bands * self._chunk_shape[0]
        if self._chunks_per_band > 1:
            entries[:, 2] = parts * self._chunk_shape[1]
        entries[0, -1] = child
        node = _NODE_HEADER.pack(b"TREE", 1, level, 1, left_sibling, _UNDEFINED) + entries.tobytes()
        address = self._allocate(self._node_bytes)
        is_new_root = level > 0 and first_chunk == 0  # Without it, all the earlier chunks would be lost too.
        write_at(self._descriptor, node[: self._node_bytes], address, durable=is_new_root)
        return address

    def _child_at(self, slot: int) -> int:
        return _NODE_HEADER.size + slot * (self._key_bytes + 8) + self._key_bytes


def _chunk_shape(field: Field) -> tuple[int, ...]:
    shape = [max(size, 1) for size in field.shape]
    row_bytes = math.prod(shape) * np.dtype(field.dtype).itemsize
    if row_bytes > _MAX_CHUNK_BYTES:
        parts = -(-row_bytes // _MAX_CHUNK_BYTES)
        return (1, -(-shape[0] // parts), *shape[1:])
    rows = max(_CHUNK_BYTES // row_bytes, 1)
    return (rows if field.ragged else min(rows, _CHUNK_FRAMES), *shape)


def _locate(skeleton: bytes, header: int) -> tuple[int, int] | None:
    """Return where a dataset's length and index root are stored, if both are in the first page in the oldest format."""
    if header + 16 > PAGE_BYTES or skeleton[header] != 1:
        return None
    found = {}
    at = header + 16
    end = min(at + struct.unpack_from("<I", skeleton, header + 8)[0], PAGE_BYTES - 24)
    while at < end:
        kind, size, version = struct.unpack_from("<HH4xB", skeleton, at)
        found[kind, version] = at + 8
        at += 8 + size
    dataspace, layout = found.get((_DATASPACE_MESSAGE, 1)), found.get((_LAYOUT_MESSAGE, 3))
    return (dataspace + 8, layout + 3) if dataspace and layout else None


def _seal(skeleton: bytes, headers: dict[str, int]) -> bytes:
    """Return the skeleton's size and a checksum of the bytes that never change.

    A program that adds to the file changes these bytes, and puts its additions where the next frames would go.
    """
    fixed = bytearray(skeleton)
    for at in (_END_OF_FILE_AT, *(at for header in headers.values() for at in _locate(skeleton, header) or ())):
        _U64.pack_into(fixed, at, 0)
    return b"skeleton:%016x%08x" % (len(fixed), zlib.crc32(fixed))
