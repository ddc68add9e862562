"""The header reader, on files that the `gguf` package wrote and on damaged copies of them."""

import os
import struct
import time

import gguf
import pytest
from gguf import GGMLQuantizationType as Type
from hypothesis import given, settings
from hypothesis import strategies as st
from planner.model_files import write_model

from gridcheck import GridcheckError
from gridcheck.planner.gguf import TYPE_NAMES, GgufTensor, TensorType, read_header

SMALL = [Type.Q6_K, Type.Q8_0, Type.IQ4_XS]


def test_it_agrees_with_the_packages_reader(tmp_path):
    path = write_model(tmp_path / "m.gguf", SMALL, weights=True, tokens=5)
    theirs = {each.name: (each.tensor_type.name, tuple(each.shape)) for each in gguf.GGUFReader(path).tensors}
    header = read_header(path)
    assert {name: (str(tensor.type), tensor.shape) for name, tensor in header.tensors.items()} == theirs
    assert header.layers()[1]["ffn_gate_exps.weight"] == GgufTensor(TensorType(8), (256, 640, 4))
    assert (header.architecture, header.metadata["moe.feed_forward_length"]) == ("moe", (640, 641, 642))
    assert all(TYPE_NAMES.get(each.value, each.name) == each.name for each in Type)


@pytest.mark.parametrize("order", list(gguf.GGUFEndian))
def test_a_header_alone_with_an_unknown_type(tmp_path, order):
    path = write_model(tmp_path / "m.gguf", [199], tokens=5, endianess=order)
    tensor = read_header(path).tensors["blk.0.ffn_gate_exps.weight"]
    assert (str(tensor.type), tensor.shape) == ("type 199", (256, 640, 4))


def test_a_split_model_is_read_from_any_part(tmp_path):
    whole = read_header(write_model(tmp_path / "whole.gguf", SMALL, weights=True))
    write_model(tmp_path / "m.gguf", SMALL, weights=True, split_max_tensors=4)
    first, second, third = sorted(tmp_path.glob("m-*.gguf"))
    for part in (first, third):
        assert (read_header(part).tensors, read_header(part).architecture) == (whole.tensors, "moe")
    second.unlink()
    with pytest.raises(GridcheckError, match=r"part 2 of 3 of the model is missing: .*m-00002-of-00003\.gguf"):
        read_header(first)
    second.write_bytes(third.read_bytes())
    with pytest.raises(GridcheckError, match="is not part 2 of 3"):
        read_header(first)
    with pytest.raises(GridcheckError, match="is one of 3 parts"):
        read_header(first.rename(tmp_path / "renamed.gguf"))


def test_a_large_vocabulary_is_quick(tmp_path):
    path = write_model(tmp_path / "m.gguf", tokens=150_000)
    start = time.process_time()
    assert len(read_header(path).layers()) == 48
    assert time.process_time() - start < 0.5


def text(word):
    return struct.pack("<Q", len(word)) + word


def header(tensors=0, keys=0, body=b"", version=3):
    return b"GGUF" + struct.pack("<IQQ", version, tensors, keys) + body


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"PK\x03\x04", "does not start with `GGUF`"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (header(version=1), "GGUF version 1"),
        (header(tensors=2**63), "the tensor count is 9,223,372,036,854,775,808"),
        (header(keys=2**20), "the metadata count is 1,048,576"),
        (header(keys=2), "the metadata key `` occurs twice"),
        (header(keys=1, body=struct.pack("<Q", 2**30)), "the length of metadata key 0 is 1,073,741,824"),
        (header(keys=1, body=text(b"k") + struct.pack("<I", 99)), "`k` has the unknown value type 99"),
        (header(keys=1, body=text(b"k") + struct.pack("<IIQ", 9, 8, 2**26)), "the item count of `k` is 67,108,864"),
        (header(keys=1, body=text(b"k") + struct.pack("<IIQ", 9, 4, 2**60)), "the item count of `k`"),
        (header(keys=1, body=text(b"k") + struct.pack("<IIQQ", 9, 8, 2, 2**64 - 1)), "within `k`"),
        (header(keys=1, body=text(b"k") + struct.pack("<I", 9) + struct.pack("<IQ", 9, 1) * 99), "nests arrays"),
        (header(tensors=1, body=text(b"t") + struct.pack("<I", 2**31)), "`t` has 2,147,483,648 dimensions"),
        (header(tensors=1, body=text(b"t") + struct.pack("<IQ", 1, 2**63)), "`t` has a dimension of"),
    ],
)
def test_damage_is_refused_quickly_and_by_name(tmp_path, content, cause):
    """The gigabyte of zeros after it would make many an absurd count fit the file."""
    path = tmp_path / "m.gguf"
    path.write_bytes(content)
    os.truncate(path, 1 << 30)
    start = time.process_time()
    with pytest.raises(GridcheckError) as error:
        read_header(path)
    assert cause in str(error.value)
    assert time.process_time() - start < 0.5


def test_what_is_no_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "empty").touch()
    for name, cause in {
        "pipe": "not a regular file",
        "": "not a regular",
        "empty": "empty",
        "absent": "No such",
    }.items():
        with pytest.raises(GridcheckError, match=cause):
            read_header(tmp_path / name)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    path = write_model(tmp_path_factory.mktemp("fuzz") / "m.gguf", SMALL, tokens=5)
    return path, path.read_bytes()


def test_every_truncation_is_refused(sample):
    path, content = sample
    for length in range(len(content)):
        path.write_bytes(content[:length])
        with pytest.raises(GridcheckError):
            read_header(path)


_NUMBERS = st.sampled_from([0, 1, 8, 9, 255, 2**31, 2**32 - 1, 2**63, 2**64 - 1]).map(lambda n: struct.pack("<Q", n))


@settings(max_examples=600, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.integers(4, 1100), st.integers(0, 8), st.binary(max_size=8) | _NUMBERS), min_size=1))
def test_a_fuzzed_header_is_read_or_refused(sample, edits):
    path, content = sample
    for at, removed, inserted in edits:
        content = content[:at] + inserted + content[at + removed :]
    path.write_bytes(content)
    try:
        read = read_header(path)
    except GridcheckError as error:
        assert str(path) in str(error)
    else:
        assert len(read.tensors) == struct.unpack_from("<Q", content, 8)[0]
