"""`mx.fast.metal_kernel`. The source is a kernel's body, around which MLX writes a signature at each call."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from gridcheck.host.frameworks import arrays, evidence, launches, shapes
from gridcheck.host.frameworks.constants import Constants, Relaxed
from gridcheck.host.frameworks.dtypes import CODES, DTYPES, dtype_code, metal_dtype
from gridcheck.host.frameworks.operators import is_real
from gridcheck.host.frameworks.reading import (
    Python,
    Unfollowed,
    constant,
    decided,
    each_of,
    function,
    integer,
    is_trial,
    items_of,
    literal,
    new_list,
    one,
    outside,
    truth,
)
from gridcheck.host.frameworks.strings import text_from
from gridcheck.host.frameworks.values import NONE, Array, Axes, Boolean, CallArguments, CustomKernel, ElementType, Items
from gridcheck.host.frameworks.variants import LaunchForms, Variant
from gridcheck.ir.types import INT, LONG
from gridcheck.project.text import mask
from gridcheck.records.launch import HostFault, Triple
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import ceil_div
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Text, literal_text
from gridcheck.symbolic.values import Value, child, terms_in

_SMALL = 8  # an input with fewer elements is in the constant address space
_SCRATCH_STEP = 16
_VECTORS = ["dispatch_threads_per_threadgroup", "grid_origin", "grid_size", "thread_position_in_grid"]
_VECTORS += ["thread_position_in_threadgroup", "threadgroup_position_in_grid", "threadgroups_per_grid"]
_VECTORS += ["threads_per_grid", "threads_per_threadgroup"]
_SCALARS = [f"{d}{g}groups_per_threadgroup" for d in ("", "dispatch_") for g in ("quad", "simd")]
_SCALARS += ["quadgroup_index_in_threadgroup", "simdgroup_index_in_threadgroup", "thread_execution_width"]
_SCALARS += [*(f"thread_index_in_{g}group" for g in ("quad", "simd", "thread")), "threads_per_simdgroup"]
_ATTRIBUTES = dict.fromkeys(_VECTORS, "uint3") | dict.fromkeys(_SCALARS, "uint")
_FLOATS = tuple(CODES[name] for name in ("float32", "float16", "bfloat16"))


@function("mlx.core.fast.metal_kernel")
def _make(host: Python, given: CallArguments) -> Value:
    def frozen(position: int, name: str) -> Value:
        return Items(items_of(host, given.get(position, name), "a list of names"))

    return CustomKernel(
        given.get(0, "name"),
        frozen(1, "input_names"),
        frozen(2, "output_names"),
        given.get(3, "source"),
        given.get(4, "header", Text()),
        given.get(5, "ensure_row_contiguous", Boolean(t.TRUE)),
        given.get(6, "atomic_outputs", Boolean(t.FALSE)),
        host.stack(),
    )


@dataclass(frozen=True)
class _Scalar:
    value: Value
    dtype: Term


def launch(host: Python, kernel: CustomKernel, given: CallArguments) -> Value:
    return launches.followed(host, lambda: _KernelCall(host, kernel, given).run())


class _KernelCall:
    """Its constructor reads the arguments, and so makes every decision between paths."""

    def __init__(self, host: Python, kernel: CustomKernel, given: CallArguments) -> None:
        self._host, self._kernel = host, kernel
        self._header, self._body = (launches.source_text(host, each) for each in (kernel.header, kernel.source))
        self._written = "0".join(part for part in self._body.parts if isinstance(part, str))
        self._code = mask("0".join(part for part in self._header.parts if isinstance(part, str)) + self._written)
        name = "n".join(part for part in text_from(host, kernel.name).parts if isinstance(part, str))
        self._name = "custom_kernel_" + re.sub(r"\W", "_", name, flags=re.ASCII)
        self._contiguous, self._atomic = (decided(host, truth(host, v)) for v in (kernel.contiguous, kernel.atomic))
        self._grid, self._threads = (self._triple(given.get(None, name), name) for name in ("grid", "threadgroup"))
        self._inputs = {name: self._input(name, value) for name, value in self._named(kernel.inputs, given, "inputs")}
        sized = [shapes.shape_of(host, each) for _, each in self._named(kernel.outputs, given, "output_shapes")]
        typed = [(name, dtype_code(host, each)) for name, each in self._named(kernel.outputs, given, "output_dtypes")]
        listed = one(host, given.get(None, "template"))
        pairs = [each_of(host, each) for each in (() if listed is NONE else each_of(host, listed, "a template"))]
        self._template = {literal(host, pair[0]): self._argument(literal(host, pair[0]), pair[-1]) for pair in pairs}
        fill = one(host, given.get(None, "init_value"))
        self._outputs = {
            name: arrays.allocate(host, shape, dtype, fill, name)
            for shape, (name, dtype) in zip(sized, typed, strict=True)
        }

    def _named(self, names: Value, given: CallArguments, keyword: str) -> list[tuple[str, Value]]:
        labels = [literal(self._host, each, "a name") for each in each_of(self._host, names)]
        values = each_of(self._host, given.get(None, keyword), f"a list of `{keyword}`")
        if len(labels) != len(values) or not all(label.isidentifier() for label in labels):
            raise Unfollowed(f"a call that MLX refuses, with {len(values)} `{keyword}` for {len(labels)} names")
        return list(zip(labels, values, strict=True))

    def _triple(self, value: Value, what: str) -> Triple:
        host = self._host
        unknown = outside(one(host, value))
        sizes = [child(unknown, t.const(axis)) for axis in range(3)] if unknown else items_of(host, value)
        if len(sizes) != 3:
            raise Unfollowed(f"a call that MLX refuses, since `{what}` needs three numbers")
        x, y, z = (integer(host, each) for each in sizes)
        return x, y, z

    def _input(self, name: str, value: Value) -> Array | _Scalar:
        host = self._host
        is_pointer = evidence.is_pointer(self._code, name)
        value = arrays.as_array(host, value) if is_pointer else one(host, value)
        if isinstance(value, Array) and value.contents and not value.shape:
            return _Scalar(one(host, value.contents.items[0]), value.dtype)
        if isinstance(value, Array) or arrays.is_array(host, value):
            array = arrays.as_array(host, value)
            is_open = any(isinstance(each, Axes) for each in array.shape)
            return replace(array, shape=()) if is_open and not is_pointer and self._is_used(name) else array
        if outside(value) and not self._is_used(name):
            return arrays.as_array(host, value)
        if outside(value) and not (launches.is_number(host, value) or evidence.is_whole_number(self._code, name)):
            return _Scalar(value, t.const(CODES["float32"]))
        return _Scalar(
            value, t.const(CODES["float32" if is_real(value) else "bool" if isinstance(value, Boolean) else "int32"])
        )

    def _is_used(self, name: str) -> bool:
        return bool(re.search(rf"\b{name}\b", mask(self._written)))

    def _argument(self, name: str, value: Value) -> ElementType | Term | bool:
        host = self._host
        value = one(host, value)
        unknown = outside(value)
        is_dtype = unknown and host.inputs.known.get((unknown.name, unknown.parts)) in host.inputs.enums
        if isinstance(value, ElementType) or is_dtype or (unknown and evidence.is_type(self._code, name)):
            return ElementType(dtype_code(host, value))
        if isinstance(value, Boolean):
            return decided(host, value.held)
        number = integer(host, value)
        return number if (fixed := constant(host, number)) is None else t.const(fixed)

    def run(self) -> Value:
        host, given = self._host, [*self._inputs.items(), *self._outputs.items()]
        held = [(name, each) for name, each in given if isinstance(each, Array)]
        self._passed = terms_in((self._grid, self._threads, self._header, self._body, *self._template.values()))
        self._passed += terms_in(tuple(each.value for each in self._inputs.values() if isinstance(each, _Scalar)))
        sizes = (size for _, each in held for size in each.shape if isinstance(size, Term))
        variants = self._variants = LaunchForms(
            host, [*self._passed, *sizes, *terms_in(tuple(each.contents for _, each in held))]
        )
        variants.fix_ranks([(each, evidence.axes_read(self._code, name)) for name, each in held])
        typed = {name: each.code for name, each in self._template.items() if isinstance(each, ElementType)}
        for code in dict.fromkeys([*typed.values(), *(each.dtype for _, each in given)]):
            variants.fix_dtype(code, lambda variant: self._liked(code, variant))  # noqa: B023
        spelling, relaxed, _ = self._spelled(variants.all[0] if variants.all else Variant())
        for name in sorted(spelling.glued | relaxed.essential):
            variants.fix_size(spelling.numbers[name])
        for variant in variants.all:
            codes = [*typed.values(), *(each.dtype for _, each in given)]
            if variant.unread or None in map(variant.value, codes):
                launches.unfollowed(host, variant.unread or "a signature whose types are not known", variant.condition)
            else:
                self._record(variant)
        return new_list(host, self._outputs.values())

    def _liked(self, code: Term, variant: Variant) -> Sequence[int]:
        """The types to try for a dtype that the code leaves open."""
        names = [name for name, each in self._inputs.items() if each.dtype is code and isinstance(each, Array)]
        words = [word for name in names if (word := evidence.element_word(self._code, name))]
        others = [name for name, each in self._template.items() if isinstance(each, ElementType)]
        found = [self._code_named(word, variant) for word in (*words, *others[:1])]
        floats = [each for each in found[len(words) :] if each in _FLOATS]
        return [each for each in (*found[: len(words)], *floats, *range(len(DTYPES))) if each is not None]

    def _code_named(self, word: str, variant: Variant) -> int | None:
        argument = self._template.get(word)
        return variant.value(argument.code) if isinstance(argument, ElementType) else metal_dtype(word)

    def _spelled(self, variant: Variant) -> tuple[launches.Spelling, Relaxed, list[str]]:
        """The source, with a mark where its signature belongs, and the template arguments that stay open."""

        def size_of(word: str) -> int | None:
            scalar, lanes = evidence.scalar_and_lanes(word)
            code = self._code_named(scalar, variant)
            return None if code is None or lanes == 3 else DTYPES[code].size * lanes

        spelling = launches.Spelling(variant)
        header, body = spelling.of(self._header), spelling.of(self._body)
        numbers = {name: each for name, each in self._template.items() if isinstance(each, Term)}
        fixed = {name: value for name, each in numbers.items() if (value := variant.value(each)) is not None}
        spelling.numbers.update((name, each) for name, each in numbers.items() if name not in fixed)
        constants = Constants(f"{header}\n\0\n{body}", spelling.numbers, size_of, len(header), fixed)
        return spelling, constants.relaxed(), [name for name in numbers if name not in fixed]

    def _record(self, variant: Variant) -> None:
        spelling, relaxed, open_ = self._spelled(variant)
        for name, each in () if self._contiguous else self._inputs.items():
            if isinstance(each, Array) and f"{name}_strides" not in self._written and self._is_used(name):
                variant = launches.taken_as_contiguous(self._host, variant, each, f"`{name}`")
        assumed = [*variant.assumed, *spelling.assumed]
        slots = [*self._input_slots(variant), *self._output_slots(variant, assumed)]
        parameters = [f"{declared} [[buffer({index})]]" for index, (declared, _) in enumerate(slots)]
        parameters += [f"threadgroup {t_}* {n} [[threadgroup({i})]]" for i, (n, t_, _) in enumerate(relaxed.shared)]
        parameters += [f"{type_} {name} [[{name}]]" for name, type_ in _ATTRIBUTES.items() if name in self._written]
        fixed = {
            name: self._written_argument(each, variant) for name, each in self._template.items() if name not in open_
        }
        signature = f"[[kernel]] void {self._name}({', '.join(parameters)}) {{"
        signature += "".join(f" const int {name} = template_{name};" for name in open_)
        ending = "\n}\n"
        if fixed:
            signature = f"template <{', '.join(f'{kind} {name}' for name, (kind, _) in fixed.items())}> {signature}"
            instance = f"{self._name}<{', '.join(value for _, value in fixed.values())}>"
            ending += f'template [[host_name("{self._name}")]] [[kernel]] decltype({instance}) {instance};\n'
        names = [f"template_{name}" if name in open_ else name for name in spelling.numbers]
        source = f"#include <mlx_custom_kernel.h>\n{launches.declarations(names)}\n{relaxed.text}{ending}"
        # A negative template argument does not compile. MLX's limit of 32 bits is no bound that the code states.
        accepted = [relaxed.compiles, *(t.at_least(spelling.numbers[name], 0) for name in open_)]
        accepted += [t.at_least(size, 0) for size in self._grid]
        request = launches.Request(
            literal_text(self._name),
            source.replace("\0", signature),
            self._kernel.made,
            self._grid,
            self._threads,
            dict(enumerate(value for _, value in slots)),
            list(spelling.numbers.values()),
            [ceil_div(size, t.const(_SCRATCH_STEP)) * _SCRATCH_STEP for _, _, size in relaxed.shared],
            list(self._unset_outputs()),
        )
        condition = t.all_of([variant.condition, *accepted])
        launches.record(self._host, replace(variant, condition=condition, assumed=tuple(assumed)), request)

    def _unset_outputs(self) -> Iterator[HostFault]:
        for name, each in self._outputs.items():
            if each.buffer not in self._host.metal.filled and evidence.only_updates(mask(self._written), name):
                message = f"the kernel only updates `{name}`, and nothing writes its elements first"
                yield HostFault("grid-undercover", message, "pass `init_value`: MLX does not clear an output")

    def _written_argument(self, argument: ElementType | Term | bool, variant: Variant) -> tuple[str, str]:
        if isinstance(argument, ElementType):
            return "typename", DTYPES[variant.value(argument.code) or 0].metal
        return ("bool", str(int(argument))) if isinstance(argument, bool) else ("int", str(variant.value(argument)))

    def _input_slots(self, variant: Variant) -> Iterator[tuple[str, Value]]:
        host, told = self._host, list(self._passed)
        for name, each in self._inputs.items():
            if isinstance(each, Array):
                told += terms_in(each.contents)
                told += [size for i, size in enumerate(variant.axes(each)) if evidence.reads_axis(self._code, name, i)]
        for name, each in self._inputs.items():
            dtype = DTYPES[variant.value(each.dtype) or 0]
            if isinstance(each, _Scalar):
                yield f"const constant {dtype.metal}& {name}", launches.copied(host, each.value, dtype.type)
                continue
            axes = variant.axes(each)
            space = "constant" if t.product(axes).hi < _SMALL else "device"
            is_dense = self._contiguous or (each.buffer in host.metal.allocations and not each.view)
            is_known = not variant.is_guess(each) and self._variants.is_related(variant, each, told, self._grid)
            # What one launch is held to must not bind another. Only a run needs to know that both get one array.
            own = each if is_trial(host) else arrays.duplicate(host, each)
            buffer = launches.bound(host, own, is_dense and is_known)
            yield f"const {space} {dtype.metal}{'*' if axes else '&'} {name}", buffer
            if axes and f"{name}_shape" in self._written:
                yield f"const constant int* {name}_shape", launches.copied(host, Items(tuple(axes)), INT)
            if axes and f"{name}_strides" in self._written:
                given = child(each.buffer, "strides")
                strides = (t.product(axes[i + 1 :]) if is_dense else child(given, t.const(i)) for i in range(len(axes)))
                yield f"const constant int64_t* {name}_strides", launches.copied(host, Items(tuple(strides)), LONG)
            if axes and f"{name}_ndim" in self._written:
                yield f"const constant int& {name}_ndim", launches.copied(host, t.const(len(axes)), INT)

    def _output_slots(self, variant: Variant, assumed: list[str]) -> Iterator[tuple[str, Value]]:
        for name, each in self._outputs.items():
            metal = DTYPES[variant.value(each.dtype) or 0].metal
            like = [axes.array for axes in each.shape if isinstance(axes, Axes)]
            is_stated = self._is_stated(name, each, variant)
            if not is_stated:
                assumed.append(
                    f"the shape of `{show(like[0])}`, which `{name}` takes, is the one that the kernel expects"
                )
            elif variant.is_guess(each):
                assumed.append(f"`{show(like[0])}` has no axes beyond those that the code reads")
            declared = f"device {f'atomic<{metal}>' if self._atomic else metal}* {name}"
            yield declared, launches.bound(self._host, each, is_stated)

    def _is_stated(self, name: str, output: Array, variant: Variant) -> bool:
        """An output may take its shape from an input of which the code reads little or nothing."""
        axes = variant.axes(output)
        if variant.is_guess(output):
            is_read = any(f"{other}_shape" in self._written for other in self._inputs)
            return is_read or len(axes) > 2 or evidence.is_indexed_flat(mask(self._written), name)
        stand_ins = [variant.stand_ins[each.array] for each in output.shape if isinstance(each, Axes)]
        return not (any(each.is_unread for each in stand_ins) and symbols(*self._grid))
