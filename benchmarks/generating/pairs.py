"""The grammar: a host function that allocates one output, and a kernel that is meant to fill it.

Each choice has a right spelling and some slips. A pair takes at most one slip, which need not break it.
"""

import random
from dataclasses import dataclass, field, replace

HOST_PRELUDE = """#include <Metal/Metal.hpp>
#include <algorithm>
#include <cstdint>
#include <stdexcept>

struct Args { uint32_t k, m, n, ld, first, count; };

static MTL::ComputePipelineState* load(MTL::Device* device, MTL::Library* library, const char* name) {
  NS::Error* error = nullptr;
  auto* constants = MTL::FunctionConstantValues::alloc()->init();
  auto* function = library->newFunction(NS::String::string(name, NS::UTF8StringEncoding), constants, &error);
  return device->newComputePipelineState(function, &error);
}
"""
KERNEL_PRELUDE = """#include <metal_stdlib>
using namespace metal;

struct Args { uint k, m, n, ld, first, count; };
"""
_HOST = """
void run_{name}(MTL::Device* device, MTL::Library* library, MTL::ComputeCommandEncoder* enc, MTL::Buffer* in,
    uint32_t k, uint32_t m, uint32_t n) {{
  if ({refused}) throw std::invalid_argument("shape");
  const uint32_t ld = {pitch};
  MTL::Buffer* out = device->newBuffer(sizeof(float) * {length}, MTL::ResourceStorageModeShared);
  enc->setComputePipelineState(load(device, library, "fill_{name}"));
  enc->setBuffer(in, 0, 0);
{launches}}}
"""
_LAUNCH = """  {opening}{{
    const uint32_t count = {count};
    Args args{{k, m, n, ld, {first}, count}};
    enc->setBuffer(out, {offset}, 1);
    enc->setBytes(&args, sizeof args, 2);
    {condition}enc->{call}(MTL::Size({grid}), MTL::Size({threads}));
  }}
"""
_KERNEL = """
kernel void fill_{name}(device const float* in [[buffer(0)]], device float* out [[buffer(1)]],
    constant Args& a [[buffer(2)]], uint3 p [[thread_position_in_grid]], uint3 g [[threadgroup_position_in_grid]],
    uint3 l [[thread_position_in_threadgroup]], uint3 size [[threads_per_threadgroup]],
    uint3 all [[threads_per_grid]]) {{
  {body}
}}
"""
_LIMITS = {"n": 4096, "m": 512, "k": 512}


@dataclass(frozen=True)
class Pair:
    """The output has `rank` axes, of which `n` is the innermost. Past it, a row is padding."""

    name: str
    host: str
    kernel: str
    rank: int


def generate(seed: int, number: int) -> Pair:
    key, name = f"{seed} {number}", f"p{number}"
    right = _Writer(random.Random(key))
    pair, chooser = right.pair(name), random.Random(f"{key} slip")
    if chooser.random() < 0.4:
        return pair
    return _Writer(random.Random(key), chooser.randrange(right.slips)).pair(name)


@dataclass(frozen=True)
class _Axis:
    """An index of the kernel, and its extent as the host and as the kernel spell it."""

    index: str
    host: str
    kernel: str
    size: str | None  # the parameter that it spans, if it spans one


@dataclass
class _Writer:
    """The same random numbers give the same pair, but for the one slip that is `taken`."""

    random: random.Random
    taken: int = -1
    slips: int = 0
    refused: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    grid: list[str] = field(default_factory=list)
    threads: list[int] = field(default_factory=list)
    counts_threads: bool = False

    def spell(self, right: object, *wrong: object) -> str:
        own, self.slips = self.taken - self.slips, self.slips + len(wrong)
        return str(wrong[own] if 0 <= own < len(wrong) else right)

    def pair(self, name: str) -> Pair:
        pick = self.random.choice
        sizes = ["n", "m", "k"][: pick((1, 1, 2, 2, 2, 3))]
        self.refused = [f"{size} < 1 || {size} > {_LIMITS[size]}" for size in sizes]
        self.counts_threads = pick((False, False, True))
        pitched = len(sizes) > 1 and pick((False, False, False, True))
        split = pick(("none", "none", "none", "halves", "chunks")) if len(sizes) < 3 else "none"
        by_offset = pick((False, True))
        axes = [_Axis(f"i{size}", size, f"a.{size}", size) for size in sizes]
        if split != "none":
            axes[-1] = replace(axes[-1], host="count", kernel="a.count", size=None)
        width = pick((1, 1, 1, 2, 4)) if axes[0].size else 1
        self._indices(axes, width, pitched)
        self._store(axes, width, pitched, shifted=split != "none" and not by_offset)
        length = " * ".join(["ld", *sizes[1:]])
        host = _HOST.format(
            name=name,
            pitch=pick(("(n + 7) / 8 * 8", "n + 4")) if pitched else "n",
            length=self.spell(length, f"({length} - 1)"),
            launches=self._launches(split, sizes, by_offset),
            refused=" || ".join(self.refused),
        )
        body = "\n  ".join(self.lines)
        body += "}" * (body.count("{") - body.count("}"))
        return Pair(name, host, _KERNEL.format(name=name, body=body), len(sizes))

    def _indices(self, axes: list[_Axis], width: int, pitched: bool) -> None:
        pick, inner = self.random.choice, axes[0]
        if width > 1:
            self._require("n", width)
            inner = replace(inner, host=f"(n / {width})", kernel=f"(a.n / {width})", size=None)
        if len(axes) > 1 and pick((False, False, False, True)):
            outer = axes[1]
            self._walk(_Axis("i", f"({inner.host} * {outer.host})", f"({inner.kernel} * {outer.kernel})", None), "x")
            rows, columns = self.spell(inner.kernel, outer.kernel), self.spell(inner.kernel, outer.kernel)
            column = pick((f"i % {columns}", f"i - im * {columns}"))
            self.lines.append(f"const uint im = i / {rows}, in_ = {column};")
            rest = axes[2:]
        else:
            rest = [replace(inner, index="in_"), *axes[1:]]
            if pick((False, False, False, True)):
                rest.reverse()
        for axis, letter in zip(rest, "xyz"[len(self.grid) :], strict=False):
            # What a guard leaves of a row is padding, so a slip there would be meant.
            padded = axis.index == "in_" and len(axes) > 1
            others = [] if pitched and padded else [each.kernel for each in axes if each.size not in (None, axis.size)]
            self._walk(axis, letter, others[:1], may_stop_short=not (padded and pitched))

    def _require(self, size: str, multiple: int) -> None:
        self.refused.append(self.spell(f"{size} % {multiple} != 0", f"{size} % {max(multiple // 2, 1)} != 0"))

    def _walk(self, axis: _Axis, x: str, others: list[str] | None = None, may_stop_short: bool = True) -> None:
        """Opens the statements that give an index each of its values, and adds the axis of the grid that it takes."""
        pick, i = self.random.choice, axis.index
        threads = pick({"x": (4, 8, 16, 32), "y": (1, 2, 4), "z": (1, 1, 2)}[x])
        scheme = pick(("plain", "plain", "plain", "blocked", "interleaved", "strided", "looped"))
        items = pick((2, 3, 4) if x == "x" else (2,)) if scheme in ("blocked", "interleaved") else 1
        whole_groups = scheme == "interleaved" or not self.counts_threads
        tile = items * threads if whole_groups else items
        guard = pick(("skip", "skip", "nest", "clamp", "none"))
        if guard == "none" and tile > 1 and (axis.size is None or scheme in ("strided", "looped")):
            guard = "skip"

        def limit() -> str:
            short = [f"{axis.kernel} - 1"] * may_stop_short
            return self.spell(axis.kernel, f"{axis.kernel} + 1", *short, *(others or ()))

        count = self._rounded(axis.host, tile)
        if scheme == "looped":
            count = "1"
            step = self.spell(pick((f"size.{x}", threads)), 2 * threads)
            self.lines.append(f"for (uint {i} = l.{x}; {i} < {limit()}; {i} += {step}) {{")
        elif scheme == "strided":
            count = f"std::min<uint32_t>({count}, {pick((2, 3))})"
            step = self.spell(f"all.{x}", f"2 * all.{x}", f"all.{x} + 1")
            self.lines.append(f"for (uint {i} = p.{x}; {i} < {limit()}; {i} += {step}) {{")
        else:
            self._position(i, x, scheme, threads, items)
            if guard == "none" and tile > 1:
                self._require(axis.host, tile)
                count = pick((count, f"{axis.host} / {tile}"))
            leave = "continue" if any(line.startswith("for") for line in self.lines) else "return"
            if guard == "clamp":
                self.lines.append(f"{i} = min({i}, {limit()} - 1);")
            elif guard != "none":
                test = f"if ({i} < {limit()}) {{" if guard == "nest" else f"if ({i} >= {limit()}) {leave};"
                self.lines.append(self.spell(test, ""))
        in_groups = self.counts_threads and scheme in ("interleaved", "looped")
        self.grid.append(f"({count}) * {threads}" if in_groups else count)
        self.threads.append(int(self.spell(threads, max(threads // 2, 1), 2 * threads)))

    def _position(self, i: str, x: str, scheme: str, threads: int, items: int) -> None:
        spellings = [f"p.{x}", f"(g.{x} * {threads} + l.{x})", f"(g.{x} * size.{x} + l.{x})"]
        thread = self.random.choice(spellings[: 2 if self.counts_threads else 3])
        if scheme == "plain":
            self.lines.append(f"uint {i} = {self.spell(thread, f'g.{x}', f'l.{x}')};")
            return
        self.lines.append(f"for (uint j{x} = 0; j{x} < {self.spell(items, items - 1, items + 1)}; ++j{x}) {{")
        if scheme == "blocked":
            self.lines.append(f"uint {i} = {thread} * {self.spell(items, items + 1, items - 1)} + j{x};")
        else:
            tile, step = self.spell(threads * items, threads, 2 * threads * items), self.spell(threads, items)
            self.lines.append(f"uint {i} = g.{x} * {tile} + j{x} * {step} + l.{x};")

    def _rounded(self, extent: str, tile: int) -> str:
        if tile == 1:
            return self.spell(extent, f"{extent} + 1", f"({extent} + 1) / 2")
        forms = ("({0} + {1} - 1) / {1}", "({0} - 1) / {1} + 1", "{0} / {1} + ({0} % {1} != 0)")
        form = self.random.choice(forms)
        slips = (f"{extent} / {tile}", form.format(extent, 2 * tile), f"{extent} / {tile} + 1")
        return self.spell(form.format(extent, tile), *slips, f"({extent} + {tile // 2}) / {tile}")

    def _store(self, axes: list[_Axis], width: int, pitched: bool, shifted: bool) -> None:
        pick = self.random.choice
        indices = ["in_", "im", "ik"][: len(axes)]
        if axes[0].size and width == 1 and pick((False,) * 5 + (True,)):
            indices[0] = f"({self.spell('a.n - 1', 'a.n')} - in_)"
        if shifted:
            indices[-1] = self.spell(f"(a.first + {indices[-1]})", indices[-1])
        place = indices[0] if width == 1 else f"{indices[0]} * {self.spell(width, 2 * width)}"
        if len(axes) > 1:
            row = indices[1] if len(axes) == 2 else f"(ik * {self.spell('a.m', 'a.k')} + im)"
            pitch = self.spell("a.ld", "(a.ld + 4)") if pitched else self.spell("a.n", "a.m", "(a.n + 1)")
            place = f"{row} * {pitch} + {place}"
        self.lines.append(f"const uint at = {place};")
        if width == 1:
            self.lines.append("out[at] = in[at];")
        elif pick((False, True)):
            self.lines.append(f"*(device packed_float{width}*)(out + at) = packed_float{width}(in[at]);")
        else:
            self.lines.append(f"for (uint e = 0; e < {self.spell(width, width - 1)}; ++e) out[at + e] = in[at + e];")

    def _launches(self, split: str, sizes: list[str], by_offset: bool) -> str:
        total, row = sizes[-1], " * ld" * (len(sizes) > 1)
        padding = 3 - len(self.grid)

        def launch(opening: str, first: str, count: str, condition: str = "") -> str:
            moved = by_offset and first != "0"
            return _LAUNCH.format(
                opening=opening,
                count=count,
                first=first,
                offset=self.spell(f"sizeof(float) * ({first}){row}", "0") if moved else "0",
                condition=condition,
                call="dispatchThreads" if self.counts_threads else "dispatchThreadgroups",
                grid=", ".join(self.grid + ["1"] * padding),
                threads=", ".join(map(str, self.threads + [1] * padding)),
            )

        chunk = self.random.choice((64, 100) if len(sizes) == 1 else (4, 6))
        if split == "halves":
            head = self.random.choice((f"{total} / 2", f"{total} / {chunk} * {chunk}"))
            rest = self.spell(f"{total} - {head}", head, f"{total} - {head} + 1")
            return launch("", "0", head, "if (count > 0) ") + launch("", head, rest, "if (count > 0) ")
        if split == "chunks":
            test = self.spell(f"first < {total}", f"first + {chunk} <= {total}")
            loop = f"for (uint32_t first = 0; {test}; first += {self.spell(chunk, chunk + 1)}) "
            return launch(loop, "first", self.spell(f"std::min<uint32_t>({chunk}, {total} - first)", chunk))
        return launch("", "0", total)
