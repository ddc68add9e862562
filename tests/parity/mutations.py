"""The bugs that the shipped kernels correct, each as an edit that puts it back into a copy of metal/."""

import shutil
from dataclasses import dataclass

from gridcheck.data import data_folder


@dataclass(frozen=True)
class Mutation:
    name: str
    family: str
    edits: tuple[tuple[str, str, str], ...]  # File, old text, new text.
    parity_says: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()  # `check` reports an error of one of these.

    def apply(self, parent):
        """Return a changed copy of metal/ inside `parent`."""
        folder = shutil.copytree(data_folder("metal"), parent / "metal")
        for file, old, new in self.edits:
            text = (folder / file).read_text()
            assert text.count(old) == 1, f"{self.name}: {old!r} must occur once in {file}"
            (folder / file).write_text(text.replace(old, new))
        return folder


MUTATIONS = (
    Mutation(
        "constant-grid",
        "moe",
        (("moe.cpp", "layer.ffn_width / gate_up.tn;", "layer.ffn_width / 64;"),),
        ("layer 1 `hidden`: columns 160..639 never written",),
        ("grid-undercover",),
    ),
    Mutation(
        "k-quant-tn-64",
        "moe",
        (("moe.cpp", '{"_16_16_128_2", 16}', '{"_16_16_128_2", 64}'),),
        ("columns 160..639 never written", "tile refused: gck_moe_gate_up_q4_k_16_16_128_2 has TN = 16", "TN were 64"),
        ("tile-name-mismatch", "grid-undercover"),
    ),
    Mutation(
        "aligned-from-32",
        "qmm",
        (("qmm.cpp", "shape.N % tile.bn == 0", "shape.N % 32 == 0"),),
        ("M=4096 N=96", "bm128_bn64_alN_true: thread", "reads bytes"),
        ("aligned-mismatch",),
    ),
    Mutation(
        "loader-wrong-axis",
        "qmm",
        (("qmm_loaders.h", "if (row < valid.y) {", "if (row < valid.x) {"),),
        ("columns 96..99 wrong", "reads bytes"),
        ("edge-guard",),
    ),
    Mutation(
        "partial-tile-unchecked",
        "matvec",
        (
            ("matvec.metal", "GCK_FULL_TILES ? column0 + c : min(column0 + c, args.columns - 1)", "column0 + c"),
            ("matvec.metal", " && (GCK_FULL_TILES || column0 + c < args.columns)", ""),
        ),
        ("columns=5", "columns=7", "of `buffers.x`"),
        ("edge-guard", "grid-overrun"),
    ),
    Mutation(
        "partial-tile-stores",
        "matvec",
        (("matvec.metal", " && (GCK_FULL_TILES || column0 + c < args.columns)", ""),),
        ("writes bytes 280..283 of `buffers.y`, which has 280",),
        ("edge-guard", "grid-overrun"),
    ),
    Mutation(
        "missing-instantiation",
        "qmm",
        (("qmm.metal", "GCK_QMM_LARGE(bfloat)\n", ""),),
        ("the library has no kernel gck_qmm_t_bfloat_gs32_b8_bm128_bn64_alN_false",),
        ("missing-kernel",),
    ),
)
