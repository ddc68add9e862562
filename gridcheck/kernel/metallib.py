"""Reads the function names of a compiled Metal library.

All numbers are little endian. The file starts with `MTLB`, has its own size at byte 16, and at byte 24 the offset of
the function list: a count, then one record for each function. A record is its size followed by tags, up to `ENDT`. A
tag is four letters, a 16-bit length and that many bytes. A universal file wraps several libraries in Mach-O's
big-endian table.
"""

import mmap
import struct
from collections.abc import Iterator
from pathlib import Path

from gridcheck.errors import GridcheckError
from gridcheck.project.text import read_bytes

_MAGIC = b"MTLB"
_UNIVERSAL_MAGICS = (b"\xca\xfe\xba\xbe", b"\xcb\xfe\xba\xbe")
_KERNEL_TYPE = b"\x02"

_Contents = bytes | mmap.mmap


class _DamagedError(Exception):
    pass


def read_metallib(path: str | Path) -> list[str]:
    """The sorted names of the library's compute kernels."""
    return kernel_names(_contents(path), str(path))


def _contents(path: str | Path) -> _Contents:
    """Mapped, since real libraries are larger than any source file may be, and only their function list is needed."""
    try:
        with open(path, "rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (OSError, ValueError):  # A pipe or an empty file cannot be mapped; an unreadable one is reported there.
        return read_bytes(path)


def kernel_names(data: _Contents, source: str) -> list[str]:
    if data[:4] not in (_MAGIC, *_UNIVERSAL_MAGICS):
        raise GridcheckError(f"{source} is not a Metal library: it does not start with MTLB")
    try:
        return sorted({name for library in _libraries(data) for name in _kernels(library)})
    except _DamagedError as error:
        raise GridcheckError(f"{source} is damaged: {error}") from error


def _number(layout: str, data: _Contents, offset: int, what: str) -> int:
    if offset + struct.calcsize(layout) > len(data):
        raise _DamagedError(f"{what} is cut short")
    return int(struct.unpack_from(layout, data, offset)[0])


def _libraries(data: _Contents) -> list[_Contents]:
    if data[:4] == _MAGIC:
        return [data]
    spans = set()
    for index in range(_number(">I", data, 4, "the table of architectures")):
        start = _number(">I", data, 16 + 20 * index, "the table of architectures")
        size = _number(">I", data, 20 + 20 * index, "the table of architectures")
        if data[start : start + 4] == _MAGIC:
            spans.add((start, start + size))
    if not spans:
        raise _DamagedError("none of its architectures is a Metal library")
    return [data[start:end] for start, end in sorted(spans)]


def _kernels(data: _Contents) -> Iterator[str]:
    size = _number("<Q", data, 16, "the header")
    if size > len(data):
        raise _DamagedError(f"it has {len(data)} of its {size} bytes")
    offset = _number("<Q", data, 24, "the header")
    count = _number("<I", data, offset, "the function list")
    offset += 4
    for index in range(count):
        what = f"the record of function {index}"
        end = offset + _number("<I", data, offset, what)
        if not offset + 8 <= end <= len(data):
            raise _DamagedError(f"{what} has an impossible size")
        tags = _tags(data[offset + 4 : end], what)
        try:
            name = tags.get(b"NAME", b"").rstrip(b"\0").decode()
        except UnicodeDecodeError as error:
            raise _DamagedError(f"{what} has a name that is not text") from error
        if not name:
            raise _DamagedError(f"{what} has no name")
        if tags.get(b"TYPE", _KERNEL_TYPE) == _KERNEL_TYPE:
            yield name
        offset = end


def _tags(record: bytes, what: str) -> dict[bytes, bytes]:
    tags = {}
    offset = 0
    while (tag := record[offset : offset + 4]) != b"ENDT":
        end = offset + 6 + _number("<H", record, offset + 4, what)
        tags[tag] = record[offset + 6 : end]
        offset = end
    return tags
