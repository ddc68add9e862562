"""Reference decoders for the weight formats, and random weights in each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridcheck.parity.dtypes import Floats

Bytes = NDArray[np.uint8]

_IQ4_LEVELS = np.array([-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113], np.float32)


def random_bytes(rng: np.random.Generator, *shape: int) -> Bytes:
    count = int(np.prod(shape))
    return rng.bit_generator.random_raw(-(-count // 8)).view(np.uint8)[:count].reshape(shape)


def dequantize_affine(packed: Bytes, scales: Floats, biases: Floats, bits: int) -> Floats:
    """Decode MLX's layout: each row is a little-endian bit stream, with one scale and bias per group."""
    runs = packed.reshape(-1, bits)
    words = np.zeros((len(runs), 8), np.uint8)
    words[:, :bits] = runs
    shifts = np.arange(0, 8 * bits, bits, dtype=np.uint64)
    codes = (words.view("<u8") >> shifts) & np.uint64((1 << bits) - 1)
    grouped = codes.astype(np.float32).reshape(*scales.shape, -1)
    weights: Floats = grouped * scales[..., None] + biases[..., None]
    return weights.reshape(*packed.shape[:-1], -1)


@dataclass(frozen=True)
class BlockFormat:
    name: str
    gguf_type: int
    weights: int  # Per block.
    size: int  # Bytes per block.
    scale_offsets: tuple[int, ...]  # Where its half fields are.
    spread: float  # Roughly the RMS of random blocks whose half fields are 1.
    decode: Callable[[Bytes], NDArray[Any]]  # [blocks, size] -> [blocks, ...]

    def bytes_of(self, weights: int) -> int:
        return weights // self.weights * self.size

    def dequantize(self, rows: Bytes) -> Floats:
        weights = self.decode(rows.reshape(-1, self.size)).astype(np.float32, copy=False)
        return weights.reshape(*rows.shape[:-1], -1)

    def random(self, rng: np.random.Generator, *shape: int) -> Bytes:
        """Random weights of this shape. Each row has a norm near 1, so layers can be chained without overflow."""
        *outer, length = shape
        blocks = random_bytes(rng, int(np.prod(shape)) // self.weights, self.size)
        for offset in self.scale_offsets:
            scales = rng.uniform(0.5, 1.5, len(blocks)) * rng.choice((-1, 1), len(blocks)) / self.spread / length**0.5
            blocks[:, offset : offset + 2] = scales.astype("<f2")[:, None].view(np.uint8)
        return blocks.reshape(*outer, -1)


def _half(blocks: Bytes, offset: int) -> Floats:
    """A half field, shaped to scale [blocks, parts, weights]."""
    return np.ascontiguousarray(blocks[:, offset : offset + 2]).view("<f2").astype(np.float32)[:, :, None]


def _fields(data: Bytes, run: int, width: int) -> Bytes:
    """Split each run of bytes into fields of `width` bits: all the lowest fields first, then the next."""
    shifts = np.arange(0, 8, width, dtype=np.uint8)[:, None]
    fields: Bytes = (data.reshape(len(data), -1, 1, run) >> shifts) & np.uint8((1 << width) - 1)
    return fields.reshape(len(data), -1)


def _parts(codes: NDArray[Any], count: int) -> Floats:
    return codes.astype(np.float32).reshape(len(codes), count, -1)


def _q8_0(blocks: Bytes) -> NDArray[Any]:
    return _half(blocks, 0) * _parts(blocks[:, 2:].view(np.int8), 1)


def _iq4_nl(blocks: Bytes) -> NDArray[Any]:
    return _half(blocks, 0) * _parts(_IQ4_LEVELS[_fields(blocks[:, 2:], 16, 4)], 1)


def _iq4_xs(blocks: Bytes) -> NDArray[Any]:
    factors = _parts(_fields(blocks[:, 4:8], 1, 4) | (_fields(blocks[:, 2:4], 1, 2) << 4), 8) - 32
    return _half(blocks, 0) * factors * _parts(_IQ4_LEVELS[_fields(blocks[:, 8:], 16, 4)], 8)


def _k_quant(blocks: Bytes, codes: NDArray[Any]) -> NDArray[Any]:
    first, second, nibbles = blocks[:, 4:8], blocks[:, 8:12], blocks[:, 12:16]
    scales = np.hstack([first & 63, (nibbles & 15) | (first >> 6 << 4)])
    offsets = np.hstack([second & 63, (nibbles >> 4) | (second >> 6 << 4)])
    weights: Floats = _half(blocks, 0) * _parts(scales, 8) * _parts(codes, 8) - _half(blocks, 2) * _parts(offsets, 8)
    return weights


def _q4_k(blocks: Bytes) -> NDArray[Any]:
    return _k_quant(blocks, _fields(blocks[:, 16:], 32, 4))


def _q5_k(blocks: Bytes) -> NDArray[Any]:
    return _k_quant(blocks, _fields(blocks[:, 48:], 32, 4) | (_fields(blocks[:, 16:48], 32, 1) << 4))


def _q6_k(blocks: Bytes) -> NDArray[Any]:
    codes = _fields(blocks[:, :128], 64, 4) | (_fields(blocks[:, 128:192], 32, 2) << 4)
    return _half(blocks, 208) * _parts(blocks[:, 192:208].view(np.int8), 16) * (_parts(codes, 16) - 32)


def _ptq1_0(blocks: Bytes) -> NDArray[Any]:
    trits = [
        (blocks[:, start:end].astype(np.int32) * 3**digit % 256 * 3) >> 8
        for start, end, digits in ((0, 16, 5), (16, 24, 5), (24, 26, 4))
        for digit in range(digits)
    ]
    return _half(blocks, 26) * (_parts(np.hstack(trits), 1) - 1)


Q8_0 = BlockFormat("Q8_0", 8, 32, 34, (0,), 74, _q8_0)
Q4_K = BlockFormat("Q4_K", 12, 256, 144, (0, 2), 320, _q4_k)
Q5_K = BlockFormat("Q5_K", 13, 256, 176, (0, 2), 660, _q5_k)
Q6_K = BlockFormat("Q6_K", 14, 256, 210, (208,), 1370, _q6_k)
IQ4_NL = BlockFormat("IQ4_NL", 20, 32, 18, (0,), 67, _iq4_nl)
IQ4_XS = BlockFormat("IQ4_XS", 23, 256, 136, (0,), 1240, _iq4_xs)
PTQ1_0 = BlockFormat("PTQ1_0", 143, 128, 28, (26,), 0.8, _ptq1_0)
EXPERT_FORMATS = (Q4_K, Q5_K, Q6_K, Q8_0, IQ4_XS, IQ4_NL)
