import json
import os
import struct

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from gridcheck.cli.main import main
from gridcheck.errors import GridcheckError
from gridcheck.kernel.metallib import kernel_names, read_metallib
from gridcheck.project.disk import MAX_FILE_BYTES

VERTEX, KERNEL = 0, 2
names = st.lists(st.text("abcXYZ_019é", min_size=1, max_size=20), max_size=8)


def library(kernels, others=()):
    records = b""
    for name, kind in [(name, KERNEL) for name in kernels] + [(name, VERTEX) for name in others]:
        tags = [(b"NAME", name.encode() + b"\0"), (b"TYPE", bytes([kind])), (b"HASH", b"ENDT" * 8)]
        body = b"".join(tag + struct.pack("<H", len(value)) + value for tag, value in tags) + b"ENDT"
        records += struct.pack("<I", 4 + len(body)) + body
    functions = struct.pack("<I", len(kernels) + len(others)) + records
    return (b"MTLB" + bytes(12) + struct.pack("<QQ", 88 + len(functions), 88)).ljust(88, b"\0") + functions


@seed(1)
@settings(deadline=None, database=None)
@given(names, names)
def test_only_kernels_are_read(kernels, others):
    assert kernel_names(library(kernels, others), "a") == sorted(set(kernels))


@seed(2)
@settings(deadline=None, database=None)
@given(names, st.data())
def test_a_file_cut_short_is_refused(kernels, data):
    whole = library(kernels)
    with pytest.raises(GridcheckError, match=r"a\.metallib is (damaged|not a Metal library)"):
        kernel_names(whole[: data.draw(st.integers(0, len(whole) - 1))], "a.metallib")


@seed(3)
@settings(max_examples=400, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 10_000), st.integers(0, 255)), min_size=1, max_size=6), st.booleans())
def test_changed_bytes_give_names_or_a_clear_error(changes, wrapped):
    data = bytearray(universal(library(["add"])) if wrapped else library(["add", "scale"]))
    for offset, value in changes:
        data[offset % len(data)] = value
    try:
        assert len(kernel_names(bytes(data), "a.metallib")) <= 2
    except GridcheckError as error:
        assert str(error).startswith("a.metallib is ")


def universal(*slices):
    table, offset = b"", 8 + 20 * len(slices)
    for data in slices:
        table += struct.pack(">5I", 0, 0, offset, len(data), 0)
        offset += len(data)
    return b"\xcb\xfe\xba\xbe" + struct.pack(">I", len(slices)) + table + b"".join(slices)


def test_a_universal_file_gives_the_union():
    assert kernel_names(universal(library(["a"]), b"native code", library(["b"])), "u") == ["a", "b"]


@pytest.mark.parametrize("wrap", [bytes, universal])
def test_a_library_may_be_larger_than_a_source_file(tmp_path, wrap):
    path = tmp_path / "large.metallib"
    path.write_bytes(wrap(library(["add", "scale"])))
    os.truncate(path, 4 * MAX_FILE_BYTES)
    assert read_metallib(path) == ["add", "scale"]


def test_an_empty_file_is_no_library(tmp_path):
    (tmp_path / "empty").touch()
    with pytest.raises(GridcheckError, match="empty is not a Metal library"):
        read_metallib(tmp_path / "empty")


@pytest.fixture
def project(tmp_path):
    (tmp_path / "k.metal").write_text("kernel void add() {}\nkernel void scale() {}\n")
    return tmp_path


def compare(project, data, *options):
    (project / "k.metallib").write_bytes(data)
    return main(["kernels", str(project), "--metallib", str(project / "k.metallib"), *options])


def test_equal_names_pass(project, capsys):
    assert compare(project, library(["scale", "add"])) == 0
    assert capsys.readouterr().out == "2 in both, 0 only in the sources, 0 only in the library\n"


def test_differences_are_listed_as_plain_text(project, capsys):
    assert compare(project, library(["add", "old\x1b[2J"])) == 1
    assert capsys.readouterr().out.splitlines()[:2] == [
        "only in the sources: scale  k.metal:2",
        "only in the library: old\\x1b[2J",
    ]


def test_differences_as_json(project, capsys):
    assert compare(project, library(["add"]), "--format", "json") == 1
    assert json.loads(capsys.readouterr().out)["metallib"] == {"only_in_sources": ["scale"], "only_in_library": []}


def test_a_damaged_or_absent_library_stops_the_command(project, capsys):
    assert compare(project, library(["add"])[:-3]) == 2
    assert "k.metallib is damaged" in capsys.readouterr().err
    assert main(["kernels", str(project), "--metallib", str(project / "absent")]) == 2
    assert "cannot read" in capsys.readouterr().err
