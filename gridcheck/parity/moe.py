"""Cases for routed experts.

Layers run back to back in one submission: each reads the one before, and all share the buffer of indirect grids.
Each stage is judged against a reference fed with that stage's real input, which keeps the bounds tight and names
the kernel at fault. The relative error is that of whole layers.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from gridcheck.parity.case import POISON, ArrayPlace, Arrays, EncodeCall, Launches, ParityCase, Staged, under
from gridcheck.parity.dtypes import FLOAT, HALF, Floats
from gridcheck.parity.formats import BlockFormat
from gridcheck.parity.verdict import OutputPart, Verdict, product
from gridcheck.runner.backend import Backend, BoundLaunch, Completion, KernelFault
from gridcheck.runner.launches import BufferOffset

_PLAN_ROWS = 16  # Part of the scratch buffers' documented layout.
_LIST_POISON = 0xA5  # All ones would read as the -1 that marks padding.
_SILU_SLOPE = 1.1  # The steepest that SiLU gets.
_GEMM_NAME = re.compile(r"gck_moe_(gate_up|down)_\w+_\d+_(\d+)_\d+_\d+")


@dataclass(frozen=True)
class MoeCase(ParityCase):
    family = "moe"

    layers: tuple[tuple[BlockFormat, BlockFormat], ...]  # The types of gate/up and of down.
    ffn_width: int
    model_width: int = 256
    tokens: int = 20
    experts: int = 4
    top_k: int = 2
    # skewed: expert 1 gets every token and expert 0 none. dropped: a third of the ids are out of range.
    routing: Literal["uniform", "skewed", "dropped", "none"] = "skewed"

    def shape(self) -> dict[str, int | str]:
        names = ("tokens", "experts", "top_k", "model_width", "ffn_width", "routing")
        layers = ",".join(f"{gate.name}/{down.name}" for gate, down in self.layers)
        return {"layers": layers} | {name: getattr(self, name) for name in names}

    def calls(self) -> list[EncodeCall]:
        sizes = under("layer", tokens=self.tokens, experts=self.experts, top_k=self.top_k)
        sizes |= under("layer", model_width=self.model_width, ffn_width=self.ffn_width)
        return [
            EncodeCall(
                "encode_moe_layer",
                sizes | under("layer", gate_type=gate.gguf_type, down_type=down.gguf_type),
                self.layer_places(gate, down),
            )
            for gate, down in self.layers
        ]

    def layer_places(self, gate: BlockFormat, down: BlockFormat) -> dict[str, ArrayPlace]:
        pairs, weights = self.tokens * self.top_k, self.experts * self.ffn_width * self.model_width
        rows = (pairs + min(pairs, self.experts) * (_PLAN_ROWS - 1)) // _PLAN_ROWS * _PLAN_ROWS
        places = self.places(
            gate=(gate.bytes_of(weights), 4),
            up=(gate.bytes_of(weights), 4),
            down=(down.bytes_of(weights), 4),
            expert_ids=(pairs * 4, 4),
            route_weights=(pairs * FLOAT.size, 4),
            y=(self.tokens * self.model_width * FLOAT.size, 16),
            pair_rows=(pairs * 4, 4),
            grids=(24, 4),
            **self.row_scratch(rows),
        )
        return places | {"x": places["y"]}  # One layer's y is the next one's x.

    def row_scratch(self, rows: int) -> dict[str, tuple[int, int]]:
        """The size and alignment of the arrays that grow with the planned rows."""
        return {
            "tile_experts": (rows // _PLAN_ROWS * 4, 4),
            "row_pairs": (rows * 4, 4),
            "hidden": (rows * self.ffn_width * HALF.size, 16),
            "routed": (rows * self.model_width * FLOAT.size, 16),
        }

    def stage(self, backend: Backend, source: str, launches: Launches) -> Staged:
        rng = self.rng()
        layers: list[_Layer] = []
        steps: list[BoundLaunch] = []
        refusals: list[str] = []
        for number, layer_launches in enumerate(launches):
            layer = _Layer(self, number, backend, rng, layers[-1].arrays if layers else None)
            layers.append(layer)
            layer_steps = [BoundLaunch(source, launch, layer.arrays.parameters) for launch in layer_launches]
            refusals += self._check_tiles(backend, layer_steps)
            steps += layer_steps

        def verify(_: Completion) -> Verdict:
            verdict = Verdict()
            for layer in layers:
                if not verdict.problems:
                    layer.verify(verdict)
                layer.arrays.require_fronts_intact(verdict)
            verdict.problems += refusals
            return verdict

        return Staged(steps, verify)

    def _check_tiles(self, backend: Backend, steps: Sequence[BoundLaunch]) -> list[str]:
        """Run the planning pass alone, and refuse a GEMM whose grid was sized for another TN than its name has.

        Too wide a grid would write out of bounds, so it never runs. Too narrow a one runs, to show what it misses.
        """
        backend.run(steps[:1])
        refusals = []
        for step in steps[1:]:
            launch = step.launch
            name = _GEMM_NAME.fullmatch(launch.kernel)
            if name is None or not isinstance(launch.grid, BufferOffset):
                continue
            width, groups = self.ffn_width if name[1] == "gate_up" else self.model_width, step.grid()[0]
            if groups * int(name[2]) != width:
                implied = f", as if TN were {width / groups:g}" if groups else ""
                refusals.append(
                    f"tile refused: {launch.kernel} has TN = {name[2]}, "
                    f"but its grid has {groups} threadgroups for {width} columns{implied}"
                )
                if groups * int(name[2]) > width:
                    raise KernelFault(refusals[-1])
        return refusals

    def expert_ids(self, rng: np.random.Generator) -> NDArray[np.int32]:
        scores = rng.random((self.tokens, self.experts))
        if self.routing == "skewed":
            scores[:, :2] = (2, -1)
        ids = np.argsort(scores)[:, : self.top_k].astype(np.int32)
        if self.routing in ("dropped", "none"):
            dropped = rng.random(ids.shape) < (1 if self.routing == "none" else 1 / 3)
            ids[dropped] = rng.choice((-1, self.experts, 2**31 - 1), int(dropped.sum()))
        return ids


class _Layer:
    def __init__(
        self, case: MoeCase, number: int, backend: Backend, rng: np.random.Generator, before: Arrays | None
    ) -> None:
        self._case = case
        self._name = f"layer {number}"
        self._gate_format, self._down_format = case.layers[number]
        self._gate = self._gate_format.random(rng, case.experts, case.ffn_width, case.model_width)
        self._up = self._gate_format.random(rng, case.experts, case.ffn_width, case.model_width)
        self._down = self._down_format.random(rng, case.experts, case.model_width, case.ffn_width)
        self._ids = case.expert_ids(rng).ravel()
        self._routed = (self._ids >= 0) & (self._ids < case.experts)
        # Weights near 1 keep the activations of chained layers from fading.
        self._route_weights = rng.uniform(0.5, 1.5, (case.tokens, case.top_k)).astype(np.float32)
        counts = np.bincount(self._ids[self._routed], minlength=case.experts)
        self._rows = int((-(-counts // _PLAN_ROWS)).sum()) * _PLAN_ROWS
        arrays = self.arrays = Arrays(backend, case.layer_places(*case.layers[number]))
        arrays.upload(gate=self._gate, up=self._up, down=self._down)
        arrays.upload(expert_ids=self._ids, route_weights=self._route_weights)
        if before is None:
            arrays.upload(x=rng.standard_normal((case.tokens, case.model_width), np.float32))
            arrays.allocate("grids")
        else:
            arrays.share("x", before, "y")
            arrays.share("grids", before, "grids")
        # The host is told of room for any routing. There is only room for this one, so a tile too many is caught.
        for name, (size, _) in case.row_scratch(max(self._rows, _PLAN_ROWS)).items():
            arrays.allocate(name, size)[:] = POISON if name in ("hidden", "routed") else _LIST_POISON
        arrays.allocate("pair_rows")[:] = _LIST_POISON
        arrays.allocate("y")[:] = POISON

    def verify(self, verdict: Verdict) -> None:
        case = self._case
        pair_rows = self._read("pair_rows", np.int32, 1).ravel()
        row_pairs = self._read("row_pairs", np.int32, 1).ravel()[: self._rows]
        row_experts = np.repeat(self._read("tile_experts", np.int32, 1), _PLAN_ROWS)[: self._rows]
        if not self._is_plan_valid(pair_rows, row_pairs, row_experts):
            verdict.problems.append(f"{self._name}: the plan does not give each routed pair one row of its expert")
            return

        x = self._read("x", np.float32, case.model_width)
        inputs = np.where(row_pairs[:, None] >= 0, x[np.maximum(row_pairs, 0) // case.top_k], np.float32(0))
        hidden_bits = self._read("hidden", HALF.bits, case.ffn_width)[: self._rows]
        routed_bits = self._read("routed", FLOAT.bits, case.model_width)[: self._rows]
        hidden = np.zeros((2, *hidden_bits.shape), np.float32)  # Reference and magnitude.
        routed = np.zeros((2, *routed_bits.shape), np.float32)
        exact_routed = np.zeros(routed_bits.shape, np.float32)
        for expert in np.unique(row_experts):
            rows = row_experts == expert
            hidden[:, rows] = self._gate_up(inputs[rows], expert)
            down = self._down_format.dequantize(self._down[expert])
            with np.errstate(invalid="ignore"):
                routed[:, rows] = product(HALF.decode(hidden_bits[rows]), down)
            exact_routed[rows] = hidden[0, rows] @ down.T

        verdict.compare(OutputPart(f"{self._name} `hidden`"), hidden_bits, HALF, hidden[0], hidden[1])
        if not verdict.problems:
            verdict.compare(OutputPart(f"{self._name} `routed`"), routed_bits, FLOAT, routed[0], routed[1], HALF)
        if not verdict.problems:
            y_bits = self._read("y", FLOAT.bits, case.model_width)
            terms = self._weighted(FLOAT.decode(routed_bits), pair_rows)
            verdict.compare(
                OutputPart(f"{self._name} `y`"), y_bits, FLOAT, terms.sum(axis=1), np.abs(terms).sum(axis=1)
            )
            verdict.add_to_norm(FLOAT.decode(y_bits), self._weighted(exact_routed, pair_rows).sum(axis=1))

    def _read(self, name: str, dtype: Any, width: int) -> NDArray[Any]:
        table: NDArray[Any] = self.arrays[name].view(dtype).reshape(-1, width)
        return table

    def _is_plan_valid(self, pair_rows: NDArray[Any], row_pairs: NDArray[Any], row_experts: NDArray[Any]) -> bool:
        rows = pair_rows[self._routed]
        return bool(
            (pair_rows[~self._routed] == -1).all()
            and ((rows >= 0) & (rows < self._rows)).all()
            and (row_pairs[rows] == np.flatnonzero(self._routed)).all()
            and (row_experts[rows] == self._ids[self._routed]).all()
            and (np.delete(row_pairs, rows) == -1).all()
            and ((row_experts >= 0) & (row_experts < self._case.experts)).all()
        )

    def _gate_up(self, inputs: Floats, expert: int) -> tuple[Floats, Floats]:
        """Return silu(gate)·up, and the magnitude that the two products' bounds give it."""
        gate, gate_magnitude = product(inputs, self._gate_format.dequantize(self._gate[expert]))
        up, up_magnitude = product(inputs, self._gate_format.dequantize(self._up[expert]))
        activation = gate * (1 + np.tanh(gate / 2)) / 2
        largest_up = np.abs(up) + HALF.slack * HALF.epsilon * up_magnitude
        return activation * up, _SILU_SLOPE * gate_magnitude * largest_up + np.abs(activation) * up_magnitude

    def _weighted(self, routed: Floats, pair_rows: NDArray[Any]) -> Floats:
        """Each pair's term of y, as [token, slot, column]."""
        terms = np.zeros((self._ids.size, self._case.model_width), np.float32)
        terms[self._routed] = routed[pair_rows[self._routed]]
        weighted: Floats = terms.reshape(*self._route_weights.shape, -1) * self._route_weights[..., None]
        return weighted
