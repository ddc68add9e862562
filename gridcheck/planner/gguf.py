"""Reads the header of a GGUF model file: its metadata, and the type and shape of each tensor. Weights are not read."""

from __future__ import annotations

import mmap
import os
import re
import stat
import struct
from dataclasses import dataclass, field
from pathlib import Path

from gridcheck.errors import GridcheckError

TYPE_NAMES = {
    **dict(enumerate(("F32", "F16", "Q4_0", "Q4_1"))),
    **dict(enumerate(("Q5_0", "Q5_1", "Q8_0", "Q8_1", "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "Q8_K"), 6)),
    **dict(enumerate(("IQ2_XXS", "IQ2_XS", "IQ3_XXS", "IQ1_S", "IQ4_NL", "IQ3_S", "IQ2_S", "IQ4_XS"), 16)),
    **dict(enumerate(("I8", "I16", "I32", "I64", "F64", "IQ1_M", "BF16"), 24)),
    **dict(enumerate(("TQ1_0", "TQ2_0"), 34)),
    **dict(enumerate(("MXFP4", "NVFP4", "Q1_0", "Q2_0"), 39)),
    143: "PTQ1_0",
}
MAX_LAYERS = 4096

# Far above any real model, and low enough that a damaged count is refused at once.
_MAX_KEYS = 1 << 16
_MAX_TENSORS = 1 << 18
_MAX_WALKED = 1 << 22  # strings and inner arrays, which must be stepped over one by one
_MAX_NAME = (1 << 16) - 1
_MAX_DIMENSIONS = 8
_MAX_NESTING = 4
_STRING, _ARRAY = 8, 9
_SCALARS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_SHARD = re.compile(r"(.*)-\d{5}-of-\d{5}(\.gguf)", re.IGNORECASE | re.DOTALL)
_LAYER = re.compile(r"blk\.([0-9]{1,18})\.(.+)", re.DOTALL)

Metadatum = int | float | str | tuple[int | float, ...] | None


@dataclass(frozen=True)
class TensorType:
    """A type id. Forks add their own, so any is accepted."""

    id: int

    def __str__(self) -> str:
        return TYPE_NAMES.get(self.id, f"type {self.id}")


@dataclass(frozen=True)
class GgufTensor:
    """`shape` has the innermost dimension first, as the file does."""

    type: TensorType
    shape: tuple[int, ...]


@dataclass
class Header:
    """Long strings, and arrays other than a number for each layer, have None in `metadata`."""

    metadata: dict[str, Metadatum] = field(default_factory=dict)
    tensors: dict[str, GgufTensor] = field(default_factory=dict)

    @property
    def architecture(self) -> str | None:
        name = self.metadata.get("general.architecture")
        return name if isinstance(name, str) else None

    def layers(self) -> dict[int, dict[str, GgufTensor]]:
        """The tensors of each layer, by what follows `blk.N.` in their names."""
        found: dict[int, dict[str, GgufTensor]] = {}
        for name, tensor in self.tensors.items():
            if match := _LAYER.fullmatch(name):
                found.setdefault(int(match[1]), {})[match[2]] = tensor
        return dict(sorted(found.items()))


def read_header(path: Path) -> Header:
    """The header of a model. For a split one, `path` is any of its parts."""
    header = _read_file(path)
    count = header.metadata.get("split.count")
    if not isinstance(count, int) or count <= 1:
        return header
    name = _SHARD.fullmatch(path.name)
    if name is None:
        raise GridcheckError(f"{path} is one of {count} parts, so its name should end in -00001-of-{count:05}.gguf")
    whole = Header()
    for index in range(count):
        shard = path.with_name(f"{name[1]}-{index + 1:05}-of-{count:05}{name[2]}")
        if not os.path.exists(shard):
            raise GridcheckError(f"part {index + 1} of {count} of the model is missing: {shard}")
        part = header if shard == path else _read_file(shard)
        if (part.metadata.get("split.no"), part.metadata.get("split.count")) != (index, count):
            raise GridcheckError(
                f"{shard} is not part {index + 1} of {count}, as its `split.no` and `split.count` show"
            )
        if twice := whole.tensors.keys() & part.tensors.keys():
            raise GridcheckError(f"{shard}: the tensor `{min(twice)}` is also in an earlier part")
        whole = Header(part.metadata | whole.metadata, whole.tensors | part.tensors)
    if (expected := whole.metadata.get("split.tensors.count")) not in (None, len(whole.tensors)):
        raise GridcheckError(f"{path}: `split.tensors.count` is {expected}, but the parts hold {len(whole.tensors)}")
    return whole


def _read_file(path: Path) -> Header:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise _Damaged("it is not a regular file")
        if not status.st_size:
            raise _Damaged("it is empty")
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return _Reader(data).header()
    except _Damaged as damage:
        raise GridcheckError(f"cannot read the model {path}: {damage}") from None
    except OSError as error:
        raise GridcheckError(f"cannot read the model {path}: {error.strerror}") from None


class _Damaged(Exception):
    pass


class _Reader:
    def __init__(self, data: mmap.mmap) -> None:
        self._data = data
        self._at = 0
        self._order = "<"
        self._walks_left = _MAX_WALKED

    def header(self) -> Header:
        self._preamble()
        tensors = self._count("the tensor count", 24, _MAX_TENSORS)
        keys = self._count("the metadata count", 13, _MAX_KEYS)
        header = Header()
        for index in range(keys):
            key = self._name(f"metadata key {index}")
            if key in header.metadata:
                raise _Damaged(f"the metadata key `{key[:80]}` occurs twice")
            header.metadata[key] = self._value(f"`{key[:80]}`")
        for index in range(tensors):
            name = self._name(f"the name of tensor {index}")
            if name in header.tensors:
                raise _Damaged(f"the tensor `{name[:80]}` occurs twice")
            header.tensors[name] = self._tensor(f"the tensor `{name[:80]}`")
        return header

    def _preamble(self) -> None:
        if self._data[:4] != b"GGUF":
            pointer = self._data[:23] == b"version https://git-lfs"
            raise _Damaged("it is a Git LFS pointer, not the model" if pointer else "it does not start with `GGUF`")
        self._at = 4
        version = self._integer("I", "the version")
        if version and not version & 0xFFFF:
            self._order, version = ">", int.from_bytes(self._data[4:8], "big")
        if version not in (2, 3):
            raise _Damaged(f"it has GGUF version {version}, and only 2 and 3 are known")

    def _skip(self, size: int, what: str) -> int:
        start = self._at
        if size > len(self._data) - start:
            raise _Damaged(f"it ends at byte {len(self._data):,}, within {what}")
        self._at += size
        return start

    def _numbers(self, code: str, count: int, what: str) -> tuple[int | float, ...]:
        layout = f"{self._order}{count}{code}"
        return struct.unpack_from(layout, self._data, self._skip(struct.calcsize(layout), what))

    def _integer(self, code: str, what: str) -> int:
        return int(self._numbers(code, 1, what)[0])

    def _count(self, what: str, least_size: int, limit: int | None = None) -> int:
        count = self._integer("Q", what)
        if limit is not None and count > limit:
            raise _Damaged(f"{what} is {count:,}, above the limit of {limit:,}")
        if count * least_size > len(self._data) - self._at:
            raise _Damaged(f"{what} is {count:,}, but the file ends at byte {len(self._data):,}")
        return count

    def _name(self, what: str) -> str:
        start = self._skip(self._count(f"the length of {what}", 1, _MAX_NAME), what)
        return self._data[start : self._at].decode("utf-8", "backslashreplace")

    def _value(self, what: str) -> Metadatum:
        kind = self._kind(what)
        if kind == _ARRAY:
            return self._array(what, 1)
        if kind != _STRING:
            return self._numbers(_SCALARS[kind], 1, what)[0]
        start = self._skip(self._count(f"the length of {what}", 1), what)
        return self._data[start : self._at].decode("utf-8", "replace") if self._at - start <= 256 else None

    def _kind(self, what: str) -> int:
        kind = self._integer("I", what)
        if kind not in _SCALARS and kind not in (_STRING, _ARRAY):
            raise _Damaged(f"{what} has the unknown value type {kind}")
        return kind

    def _array(self, what: str, depth: int) -> Metadatum:
        kind = self._kind(what)
        if kind in _SCALARS:
            size = struct.calcsize("<" + _SCALARS[kind])
            count = self._count(f"the item count of {what}", size)
            if count <= MAX_LAYERS:
                return self._numbers(_SCALARS[kind], count, what)
            self._skip(count * size, what)
            return None
        count = self._count(f"the item count of {what}", 8, self._walks_left)
        self._walks_left -= count
        if kind == _STRING:
            self._skip_strings(count, what)
        elif depth == _MAX_NESTING or count > _MAX_KEYS:
            raise _Damaged(f"{what} nests arrays too deeply, or too many of them")
        else:
            self._walks_left = max(0, self._walks_left - 16 * count)  # each costs as much as many strings
            for _ in range(count):
                self._array(what, depth + 1)
        return None

    def _skip_strings(self, count: int, what: str) -> None:
        """A vocabulary is most of a header, so this loop checks its bounds only once it is done."""
        length_at, data, at = struct.Struct(self._order + "Q").unpack_from, self._data, self._at
        try:
            for _ in range(count):
                at += 8 + length_at(data, at)[0]
        except (struct.error, OverflowError):
            at = len(data) + 1
        self._skip(at - self._at, what)

    def _tensor(self, what: str) -> GgufTensor:
        rank = self._integer("I", what)
        if rank > _MAX_DIMENSIONS:
            raise _Damaged(f"{what} has {rank:,} dimensions")
        shape = tuple(map(int, self._numbers("Q", rank, what)))
        if max(shape, default=0) >= 1 << 63:
            raise _Damaged(f"{what} has a dimension of {max(shape):,}")
        type_ = TensorType(self._integer("I", what))
        self._skip(8, what)  # where its weights are
        return GgufTensor(type_, shape)
