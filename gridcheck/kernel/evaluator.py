"""Evaluates a kernel once for all its threads, and records what it touches."""

from __future__ import annotations

import itertools
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cache

from gridcheck.ir import nodes as ir
from gridcheck.ir.types import (
    ArrayType,
    FloatType,
    IntType,
    OtherType,
    PointerType,
    RecordType,
    ReferenceType,
    Type,
    VectorType,
)
from gridcheck.kernel import natives
from gridcheck.kernel.builtins import builtin_value
from gridcheck.records.footprint import Access, Argument, Call, Footprint, Loop, Narrowing, Region, Space, contents_name
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Evaluator, Invocation
from gridcheck.symbolic.evaluator.expressions import Frame
from gridcheck.symbolic.evaluator.memory import Gap, components
from gridcheck.symbolic.evaluator.statements import OutOfSteps
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import FLOAT, Address, Pointer, Record, Value, handle

MAX_STEPS = 120_000
_MAX_MEMBERS = 64
_ON_THE_GPU = t.THREAD | t.DATA | t.LOST | t.PENDING


def trace(
    function: ir.Function, signed: frozenset[str] = frozenset(), skip: frozenset[Loop] | None = None
) -> Footprint:
    """Arguments are taken to be non-negative, except those named in `signed`. The linker checks that.

    With `skip`, only stores to buffers are recorded, and those loops are left out.
    """
    return KernelEvaluator(function, signed, skip).run()


@cache
def holds_only_floats(type_: Type) -> bool:
    if isinstance(type_, ArrayType | VectorType):
        return holds_only_floats(type_.element)
    if isinstance(type_, RecordType):
        return type_.size is not None and all(holds_only_floats(member.type) for member in type_.fields)
    return isinstance(type_, FloatType)


def _is_float_data(type_: Type) -> bool:
    if type(type_) is IntType or type(type_) is PointerType:
        return False
    return holds_only_floats(type_) and not (isinstance(type_, RecordType) and not type_.fields)


def scalar_size(type_: Type) -> int:
    return scalar_size(type_.element) if isinstance(type_, ArrayType | VectorType) else type_.size or 1


@dataclass(slots=True)
class _Entry:
    """How a running call was reached."""

    path: tuple[Term, ...]
    callers: tuple[Call, ...] | None = None


class KernelEvaluator(Evaluator):
    counter_kind = t.THREAD
    unroll_first = False

    def __init__(self, function: ir.Function, signed: frozenset[str], skip: frozenset[Loop] | None) -> None:
        super().__init__()
        self.kernel = function
        self.signed = signed
        self.skip = skip
        self._stores = 0
        self._has_data = False
        self._entries: list[_Entry] = []
        self._idle: set[Hashable] = set()
        self._storing: set[Loop] = set()
        self.footprint = Footprint(function.name, function.at, origins=self.origins)
        self.logs += [self.footprint.accesses, self.footprint.narrowings, self.footprint.constant_reads]
        self.step_limit = MAX_STEPS
        self._shared: dict[ir.Variable, Region] = {}

    def run(self) -> Footprint:
        function, footprint = self.kernel, self.footprint
        assert function.body is not None
        self.at = function.at
        parameters = function.body.parameters
        regions = _parameter_regions(parameters)
        footprint.regions += regions.values()
        arguments = [Address(regions[p], t.ZERO) if p in regions else self._builtin(p) for p in parameters]
        try:
            call = Invocation(function, None, arguments, [p.type for p in parameters], function.result, function.at)
            self.inline(call, function)
        except OutOfSteps:
            self.gaps.append(Gap(self.at, f"the kernel takes more than the limit of {MAX_STEPS:,} steps to follow"))
        resolve = footprint.resolve = self.resolver()
        accesses = (
            replace(a, offset=resolve(a.offset), guard=resolve(a.guard), value=a.value and resolve(a.value))
            for a in dict.fromkeys(footprint.accesses)
        )
        footprint.accesses = [access for access in dict.fromkeys(accesses) if access.guard is not t.FALSE]
        narrowings = ((n, resolve(n.value)) for n in dict.fromkeys(footprint.narrowings))
        footprint.narrowings = [
            replace(n, value=value, guard=resolve(n.guard))
            for n, value in narrowings
            if not value.kinds & (t.DATA | t.LOST) and (value.lo < n.type.lowest or value.hi > n.type.highest)
        ]
        footprint.constant_reads = [(a, resolve(guard), at) for a, guard, at in dict.fromkeys(footprint.constant_reads)]
        footprint.storeless -= self._storing
        footprint.steps = self.steps
        footprint.gaps = list(dict.fromkeys(self.gaps))
        limit = function.attributes.get("max_total_threads_per_threadgroup", "")
        footprint.max_threads = int(limit) if limit.isdigit() else None
        return footprint

    def _builtin(self, parameter: ir.Variable) -> Value:
        type_ = parameter.type.target if isinstance(parameter.type, ReferenceType) else parameter.type
        lanes = next(filter(None, map(builtin_value, parameter.attributes)), None)
        value: Value
        if lanes is None:
            value = handle(parameter.name, t.DATA)
        elif isinstance(type_, VectorType):
            value = Record(dict(enumerate(lanes[: type_.lanes])), t.ZERO)
        else:
            value = lanes[0]
        return self.temporary(type_, value) if isinstance(parameter.type, ReferenceType) else value

    def entered(self, frame: Frame) -> None:
        del self._entries[len(self.frames) - 2 :]
        self._entries.append(_Entry(self.state.path))

    def calls(self) -> tuple[Call, ...]:
        return self._calls_to(len(self.frames) - 1, self.at) or (Call(self.kernel.name, self.kernel.at),)

    def _calls_to(self, depth: int, at: ir.Location) -> tuple[Call, ...]:
        """The lines being run in the first `depth` frames. Those of a frame's callers stay while it runs."""
        if not depth:
            return ()
        frame, entry = self.frames[depth], self._entries[depth - 1]
        if entry.callers is None:
            entry.callers = self._calls_to(depth - 1, frame.called_at)
        function = frame.function
        if function is None or function.library:
            return entry.callers
        return (*entry.callers, Call(function.name, at, function.at, t.all_of(entry.path)))

    def became_float(self, value: Value) -> None:
        """Until floats are read from memory, a test of one is a test of the thread's place, which may be a guard."""
        if not self._has_data and value is not FLOAT:
            lanes = value.items.values() if isinstance(value, Record) else [value]
            kinds = [lane.kinds for lane in lanes if isinstance(lane, Term)]
            if any(kind & t.DATA for kind in kinds):
                self._met_data()
            elif any(kind & t.THREAD for kind in kinds):
                self.float_kind = t.LOST

    def _met_data(self) -> None:
        self._has_data, self.float_kind = True, t.DATA

    def touch(self, address: Address, type_: Type, store: bool, value: Value = None, atomic: bool = False) -> None:
        if self.state.alive and isinstance(address.region, Region):
            if not (self._has_data or store or address.region.constant) and _is_float_data(type_):
                self._met_data()
            output = store and address.region.space == "buffer"
            self._stores += output
            if not (output or (self.skip is None and (store or address.region.space == "buffer"))):
                return
            size, guard = type_.size or 1, self.state.condition
            stored = value if isinstance(value, Term) and isinstance(type_, IntType) else None
            access = Access(
                address.region, address.offset, size, guard, store, scalar_size(type_), self.calls(), stored, atomic
            )
            self.footprint.accesses.append(access)

    def load_raw(self, address: Address, type_: Type) -> Value:
        self.touch(address, type_, store=False)
        return self._contents(address, type_)

    def _contents(self, address: Address, type_: Type) -> Value:
        region, offset = address.region, address.offset
        assert isinstance(region, Region)
        if _is_float_data(type_):
            return FLOAT
        parts = components(type_)
        if 0 < len(parts) <= _MAX_MEMBERS:
            return Record({key: self._contents(Address(region, offset + at), inner) for key, inner, at in parts})
        if not isinstance(type_, IntType):
            return handle(self.fresh_name(region.name), t.DATA, (offset,))
        if region.constant and offset.kinds & _ON_THE_GPU == t.PENDING:
            # Not data: unrolling the loop would tell which argument this is.
            return self.unknown(type_, f"`{region.name}` at a loop's index", t.LOST, (offset,))
        if region.space != "buffer" or offset.kinds & _ON_THE_GPU:
            return self.unknown(type_, contents_name(region), t.DATA, (offset,))
        name = f"buffer {region.index} {offset.value} {type_.bits}"
        return self._argument(name, Argument(_label(region, offset), type_, region), (offset,))

    def _argument(self, name: str, argument: Argument, parts: tuple[Term, ...] = ()) -> Term:
        self.footprint.arguments[name] = argument
        low = argument.type.lowest if name in self.signed else 0
        kind = t.ARGUMENT | (0 if argument.region else t.CONSTANT)
        return t.symbol(name, low, argument.type.highest, kind, parts)

    def function_constant(self, variable: ir.Global, presence: bool = False) -> Value:
        index = variable.attributes["function_constant"]
        type_ = IntType(1, False) if presence else variable.type
        if not isinstance(type_, IntType):
            return self.unknown(type_, f"the function constant `{variable.name}`")
        argument = Argument(variable.name, type_, None, int(index) if index.isdigit() else variable.name, presence)
        return self._argument(f"{'has ' * presence}constant {index}", argument)

    def _place_globalref(self, expression: ir.GlobalRef) -> Value:
        variable = expression.variable
        if "function_constant" in variable.attributes and self.frame.function is not None:
            value = self.function_constant(variable)
            if isinstance(value, Term) and (argument := self.footprint.arguments.get(value.args[0])):
                self.footprint.constant_reads.append((argument, self.state.condition, self.calls()[-1]))
        return super()._place_globalref(expression)

    def store_raw(self, address: Address, type_: Type, value: Value) -> None:
        if isinstance(value, Record) and isinstance(type_, VectorType | RecordType) and not address.offset.kinds:
            for key, inner, at in components(type_):  # word by word, since these may be an indirect grid
                self.store_raw(Address(address.region, address.offset + at), inner, value.get(key))
        else:
            self.touch(address, type_, True, value)

    def stray_store(self) -> None:
        if self.state.alive:
            self.gaps.append(Gap(self.at, "a store goes through a pointer that cannot be followed"))

    def load(self, pointer: Value, type_: Type) -> Value:
        if type(pointer) is Pointer and _is_float_data(type_):
            return FLOAT
        return super().load(pointer, type_)

    def store(self, pointer: Value, type_: Type, value: Value) -> None:
        # No index depends on a float in a thread's own memory, so those are not kept.
        if isinstance(pointer, Pointer) and not isinstance(pointer.root, Term) and _is_float_data(pointer.type):
            return
        super().store(pointer, type_, value)

    def follow_pointer(self, pointer: Value) -> Value:
        return self.follow(pointer.root, pointer.path) if isinstance(pointer, Pointer) else None

    def typed(self, value: Value, type_: Type) -> Value:
        if value is FLOAT and isinstance(type_, IntType):
            return self.unknown(type_, "the bits of a float", t.DATA)
        return super().typed(value, type_)

    def may_wrap(self, value: Term, type_: IntType, converted: bool) -> None:
        if self.skip is not None or type_.bits > 32 or value.kinds & (t.DATA | t.LOST):
            return
        scaled = converted or (value.op == "sum" and any(len(monomial) > 1 for monomial, _ in value.args))
        if scaled and self.state.alive:
            self.footprint.narrowings.append(Narrowing(value, type_, converted, self.state.condition, self.calls()))

    def global_value(self, variable: ir.Global) -> Value:
        if "function_constant" in variable.attributes:
            return self.function_constant(variable)
        if _is_float_data(variable.type):
            return FLOAT
        large = isinstance(variable.type, ArrayType) and (variable.type.length or 0) > _MAX_MEMBERS
        if variable.initializer is None or large:
            return handle(variable.name, t.DATA)
        return self.evaluate_apart(variable.initializer, variable.type)

    def _run_declare(self, declare: ir.Declare) -> None:
        variable = declare.variable
        if "threadgroup" not in variable.attributes or _refers(variable.type):
            super()._run_declare(declare)
            return
        if variable not in self._shared:
            region = Region("shared", len(self._shared), variable.name, variable.type, variable.at, single=True)
            self._shared[variable] = region
            self.footprint.regions.append(region)
        self.frame.scope[variable] = Address(self._shared[variable], t.ZERO)

    def _run_loop(self, loop: ir.Loop) -> None:
        key, stores = (self.frame.function.name if self.frame.function else "", loop.at), self._stores
        if self.skip is None or key not in self.skip:
            super()._run_loop(loop)
            (self.footprint.storeless if self._stores == stores else self._storing).add(key)
        else:
            self._met_data()

    def _value_call(self, expression: ir.Call | ir.IndirectCall) -> Value:
        if isinstance(expression, ir.Call) and "function_constant_defined" in expression.function.name:
            asked = expression.arguments[0]
            while isinstance(asked, ir.Cast):
                asked = asked.operand
            if isinstance(asked, ir.GlobalRef) and "function_constant" in asked.variable.attributes:
                return self.function_constant(asked.variable, presence=True)
        return super()._value_call(expression)

    def dispatch(self, call: Invocation) -> Value:
        function = call.function
        if function.library and (model := natives.find(function)):
            return model(self, call)
        if self._only_computes_floats(call):
            return None if function.result.size is None else self.returned(call, FLOAT)
        recursive = function in [frame.function for frame in self.frames]
        if recursive and not any(map(_may_write_through, (call.receiver_type, *function.parameter_types))):
            # It can change its own object and nothing else, and following it would take exponential time.
            reason = f"the recursion in {function.name}"
            if call.receiver is not None and not function.const:
                self.forget(call.receiver, call.receiver_type, reason)
            return self.returned(call, self.unknown(call.result, reason)) if function.result.size else None
        if self.can_inline(function):
            return self._inline_once_if_idle(call)
        if function.library:
            return natives.opaque(self, call)
        self.gaps.append(Gap(call.at, f"the body of {function.name} cannot be read"))
        return self.returned(call, self.unknown(call.result, f"the call to {function.name}"))

    def _inline_once_if_idle(self, call: Invocation) -> Value:
        """A call that turned out only to multiply what it read from threadgroup memory is not followed again."""
        function = call.function
        regions = [argument.region for argument in call.arguments if isinstance(argument, Address)]
        staged = regions and all(isinstance(region, Region) and region.space != "buffer" for region in regions)
        if not staged or function.result.size is not None or not all(map(_is_read_only, function.parameter_types)):
            return self.inline(call, function)
        key = (function, *regions)
        if key not in self._idle:
            heap, path, logged = dict(self.state.heap), self.state.path, (len(self.footprint.accesses), len(self.gaps))
            self.inline(call, function)
            same = self.state.heap.keys() == heap.keys() and all(self.state.heap[c] is v for c, v in heap.items())
            if same and self.state.path == path and logged == (len(self.footprint.accesses), len(self.gaps)):
                self._idle.add(key)
        return None

    def _only_computes_floats(self, call: Invocation) -> bool:
        """Whether a call can reach no buffer and change no integer. Most of a kernel's work is of this kind."""
        result = call.function.result
        if isinstance(result, ReferenceType) or not (_is_float_data(result) or isinstance(result, OtherType)):
            return False
        if call.receiver is not None and not (_is_private(call.receiver) and _is_inert(call.receiver_type)):
            return False
        for argument, declared in zip(call.arguments, call.function.parameter_types, strict=False):
            if isinstance(declared, PointerType | ReferenceType):
                readonly = declared.const and isinstance(declared.target, IntType | VectorType)
                if not (_is_private(argument) and (readonly or _is_inert(declared.target))):
                    return False
            elif not (isinstance(declared, IntType | VectorType) or _is_inert(declared)):
                return False
        return True

    def initial(self, cell: Hashable) -> Value:
        return handle("&", cell.kinds & t.DATA, (cell,)) if isinstance(cell, Term) else super().initial(cell)


@cache
def _may_write_through(type_: Type) -> bool:
    if isinstance(type_, PointerType | ReferenceType):
        return not type_.const or not isinstance(type_.target, IntType | FloatType | VectorType)
    if isinstance(type_, RecordType):
        return "lambda" in type_.spelling or any(_may_write_through(member.type) for member in type_.fields)
    return isinstance(type_, ArrayType) and _may_write_through(type_.element)


def _is_read_only(type_: Type) -> bool:
    return isinstance(type_, PointerType) and type_.const


def _is_private(pointer: Value) -> bool:
    return isinstance(pointer, Pointer) and not isinstance(pointer.root, Term)


def _is_inert(type_: Type) -> bool:
    closure = isinstance(type_, RecordType) and ("lambda" in type_.spelling or not type_.name)
    return holds_only_floats(type_) and not closure


def _refers(type_: Type) -> bool:
    return _refers(type_.element) if isinstance(type_, ArrayType) else isinstance(type_, PointerType | ReferenceType)


def _parameter_regions(parameters: tuple[ir.Variable, ...]) -> dict[ir.Variable, Region]:
    """A parameter with no index takes the first that is free."""
    regions = {}
    spaces: dict[Space, str] = {"buffer": "buffer", "scratch": "threadgroup"}
    for space, attribute in spaces.items():
        members = [
            parameter
            for parameter in parameters
            if isinstance(parameter.type, PointerType | ReferenceType)
            and ("threadgroup" in parameter.attributes) == (space == "scratch")
            and not any(map(builtin_value, parameter.attributes))
        ]
        given = {p: int(p.attributes[attribute]) for p in members if p.attributes.get(attribute, "").isdigit()}
        free = (index for index in itertools.count() if index not in given.values())
        for parameter in members:
            index = given[parameter] if parameter in given else next(free)
            declared = parameter.type
            assert isinstance(declared, PointerType | ReferenceType)
            single = isinstance(declared, ReferenceType)
            constant, optional = "constant" in parameter.attributes, "function_constant" in parameter.attributes
            regions[parameter] = Region(
                space, index, parameter.name, declared.target, parameter.at, single, constant, optional
            )
    return regions


def _label(region: Region, offset: Term) -> str:
    """How the kernel spells what is at an offset in a buffer."""
    if offset.value is None:
        return f"{region.name}[…]"
    index, inside = divmod(offset.lo, region.type.size or 1)
    label, type_ = region.name if region.single else f"{region.name}[{index}]", region.type
    while found := [part for part in components(type_) if part[2] <= inside]:
        key, type_, start = found[-1]
        label += f".{key}" if isinstance(key, str) else f"[{key}]"
        inside -= start
    return label.replace("[0].", ".")
