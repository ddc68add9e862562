"""Model files, written by the `gguf` package."""

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type

MIXED = [Type.Q6_K] * 20 + [Type.Q8_0] + [Type.Q6_K] * 27


def write_model(path, gates=MIXED, *, down=Type.Q8_0, ffn=640, width=256, tokens=0, weights=False, **options):
    """A layer for each gate/up type, or a dense one for None. Without `weights`, the file ends with its header."""
    writer = gguf.GGUFWriter(path, "moe", **options)
    writer.add_block_count(len(gates))
    writer.add_expert_used_count(2)
    writer.add_feed_forward_length([ffn + layer for layer in range(len(gates))])
    if tokens:
        writer.add_token_list([f"token{number}" for number in range(tokens)])
        writer.add_token_merges([f"to ken{number}" for number in range(tokens)])
        writer.add_token_scores([0.5] * tokens)
    for layer, gate in enumerate(gates):
        tensors = {"gate_exps": (gate, ffn, width), "up_exps": (gate, ffn, width), "down_exps": (down, width, ffn)}
        for name, (type_, rows, columns) in (tensors if gate is not None else {"gate": (down, ffn, width)}).items():
            block, size = gguf.GGML_QUANT_SIZES.get(type_, (128, 28))
            shape = (4, rows, columns // block * size)
            if weights:
                writer.add_tensor(f"blk.{layer}.ffn_{name}.weight", np.zeros(shape, np.uint8), raw_dtype=type_)
            else:
                # With a float type, the writer takes the shape as it is, and so accepts any type id.
                writer.add_tensor_info(
                    f"blk.{layer}.ffn_{name}.weight", (4, rows, columns), np.float32, np.prod(shape), type_
                )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file() if weights else writer.write_ti_data_to_file()
    writer.close()
    return path
