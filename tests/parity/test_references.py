"""The reference decoders agree with the packages that define the formats."""

import numpy as np
import pytest

from gridcheck.parity.dtypes import BFLOAT, FLOAT, HALF
from gridcheck.parity.formats import EXPERT_FORMATS, PTQ1_0, dequantize_affine
from gridcheck.parity.verdict import OutputPart, Verdict, product


@pytest.mark.parametrize("format", EXPERT_FORMATS, ids=lambda format: format.name)
def test_block_formats_match_gguf(format):
    gguf = pytest.importorskip("gguf")
    kind = gguf.GGMLQuantizationType[format.name]
    assert (kind.value, *gguf.GGML_QUANT_SIZES[kind]) == (format.gguf_type, format.weights, format.size)
    rows = format.random(np.random.default_rng(1), 9, 768)
    ours = format.dequantize(rows)
    np.testing.assert_array_equal(ours, gguf.quants.dequantize(rows, kind))
    assert 0.5 < np.linalg.norm(ours, axis=1).mean() < 2


@pytest.mark.parametrize("group", [32, 64, 128])
@pytest.mark.parametrize("bits", [2, 3, 4, 5, 6, 8])
def test_affine_format_matches_mlx(group, bits):
    mx = pytest.importorskip("mlx.core")
    rng = np.random.default_rng(bits)
    layout = {"group_size": group, "bits": bits}
    packed, scales, biases = mx.quantize(mx.array(rng.standard_normal((128, 256), np.float32)), **layout)
    ours = dequantize_affine(np.array(packed).view(np.uint8), np.array(scales), np.array(biases), bits)
    np.testing.assert_allclose(ours, np.array(mx.dequantize(packed, scales, biases, **layout)), atol=1e-6)
    for transpose, matrix in ((True, ours), (False, ours.T)):
        x = rng.standard_normal((3, matrix.shape[1]), np.float32)
        theirs = mx.quantized_matmul(mx.array(x), packed, scales, biases, transpose=transpose, **layout)
        np.testing.assert_allclose(product(x, matrix)[0], np.array(theirs), atol=1e-3)


def test_ternary_block_decodes_a_known_vector():
    block = np.frombuffer(bytes.fromhex("0284f70e8eab2cfd0584e40eaaac81f7 81f70eaa0080ff02 c846 0038"), np.uint8)
    element = np.arange(128)
    weights = PTQ1_0.dequantize(block)
    np.testing.assert_array_equal(weights, ((element + element // 7) % 3 - 1) * 0.5)
    assert weights @ element == -42


def test_bfloat_rounds_as_mlx_does():
    mx = pytest.importorskip("mlx.core")
    values = np.append(np.random.default_rng(0).standard_normal(5000), [1 + 2**-8, 1 + 3 * 2**-8]).astype(np.float32)
    theirs = np.array(mx.array(values).astype(mx.bfloat16).astype(mx.float32))
    np.testing.assert_array_equal(BFLOAT.decode(BFLOAT.encode(values)), theirs)


def judge(bits, dtype, reference, magnitude):
    verdict = Verdict()
    verdict.compare(OutputPart("y"), bits, dtype, reference, magnitude)
    verdict.add_to_norm(dtype.decode(bits), reference)
    return verdict


def test_one_bad_element_fails_although_the_norm_hides_it():
    reference = np.ones((1000, 1000), np.float32)
    output = reference.copy()
    output[999, 7] = 1.1
    verdict = judge(HALF.encode(output), HALF, reference, reference * 10)
    assert verdict.relative_error < HALF.epsilon / 4
    assert verdict.problems[0].startswith("y: row 999, column 7 wrong")


def test_cancellation_passes_although_the_norm_is_large():
    one = np.ones((1, 1), np.float32)
    verdict = judge(HALF.encode(one * 2e-3), HALF, one * 1e-3, one * 10)
    assert verdict.relative_error > 0.9
    assert not verdict.problems


def test_a_computed_nan_is_wrong_and_poison_is_unwritten():
    reference = np.ones((4, 6), np.float32)
    bits = FLOAT.encode(reference)
    bits[0, 0] = 0x7FC00000
    bits[2:] = FLOAT.poison
    unwritten, wrong = judge(bits, FLOAT, reference, reference).problems
    assert unwritten == "y: rows 2..3 never written"
    assert wrong.startswith("y: row 0, column 0 wrong; the worst is nan")
