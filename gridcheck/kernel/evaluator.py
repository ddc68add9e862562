"""Evaluates a kernel once for all its threads, and records what it touches."""

from __future__ import annotations

from functools import cache

from gridcheck.budget import OutOfBudget, allowance
from gridcheck.ir import nodes as ir
from gridcheck.ir.parameters import unpacked
from gridcheck.ir.types import (
    BOOL,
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
from gridcheck.kernel import natives, textures
from gridcheck.kernel.builtins import builtin_value
from gridcheck.kernel.parameters import handle_value, is_memory, parameter_regions
from gridcheck.kernel.recorder import MAX_MEMBERS, Recorder
from gridcheck.kernel.types import holds_only_floats, is_float_data
from gridcheck.records.footprint import Argument, Footprint, FunctionConstant, KernelLine, LoopKey, Narrowing, Region
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.evaluator.memory import Gap
from gridcheck.symbolic.evaluator.statements import OutOfSteps
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import FLOAT, Address, Pointer, Record, Value, handle

MAX_STEPS = 120_000


def trace(
    function: ir.Function, signed: frozenset[str] = frozenset(), skip: frozenset[LoopKey] | None = None
) -> Footprint:
    """Arguments are taken to be non-negative, except those named in `signed`. The linker checks that.

    With `skip`, only stores to buffers are recorded, and those loops are left out.
    """
    try:
        with allowance("following the kernel"):
            return KernelEvaluator(function, signed, skip).run()
    except OutOfBudget as spent:
        return Footprint(function.name, function.at, gaps=[Gap(function.at, str(spent))])


class KernelEvaluator(Recorder):
    def __init__(self, function: ir.Function, signed: frozenset[str], skip: frozenset[LoopKey] | None) -> None:
        super().__init__(function, signed, stores_only=skip is not None)
        self.step_limit = MAX_STEPS
        self._skip = skip or frozenset()
        self._storing: set[LoopKey] = set()
        self._shared: dict[ir.Variable, Region] = {}

    def run(self) -> Footprint:
        function, footprint = self.kernel, self.footprint
        assert function.body is not None
        self.at = function.at
        parameters = function.body.parameters
        members = unpacked(parameters)
        regions = parameter_regions(members)
        footprint.regions += (region for each in regions.values() for region in each)

        def value_of(parameter: ir.Variable) -> Value:
            if members[parameter]:
                return Record({member.name: value_of(member) for member in members[parameter]})
            return self._parameter(parameter, regions.get(parameter, []))

        arguments = list(map(value_of, parameters))
        try:
            call = Invocation(function, None, arguments, [p.type for p in parameters], function.result, function.at)
            self.inline(call, function)
        except OutOfSteps:
            self.gaps.append(Gap(self.at, f"the kernel takes more than the limit of {MAX_STEPS:,} steps to follow"))
        footprint.storeless -= self._storing
        footprint.max_threads = next(iter(_numbers(function, "max_total_threads_per_threadgroup")), None)
        footprint.required_threads = _numbers(function, "required_threads_per_threadgroup") or None
        return self.finished()

    def _parameter(self, parameter: ir.Variable, regions: list[Region]) -> Value:
        if regions and is_memory(regions[0]):
            return Address(regions[0], t.ZERO)
        type_ = parameter.type.target if isinstance(parameter.type, ReferenceType) else parameter.type
        value = handle_value(type_, regions) if regions else self._builtin(parameter, type_)
        return self.temporary(type_, value) if isinstance(parameter.type, ReferenceType) else value

    def _builtin(self, parameter: ir.Variable | ir.Global, type_: Type) -> Value:
        lanes = next(filter(None, map(builtin_value, parameter.attributes)), None)
        element, count = (type_.element, type_.lanes) if isinstance(type_, VectorType) else (type_, 1)
        if lanes is None or not isinstance(element, IntType):
            return handle(parameter.name, t.DATA)
        if element.bits < 32 and not self.stores_only:
            line = (KernelLine(self.kernel.name, parameter.at),)
            self.footprint.narrowings += (
                Narrowing(n, element, True, t.TRUE, line, parameter.name) for n in lanes[:count]
            )
        return Record(dict(enumerate(lanes[:count])), t.ZERO) if isinstance(type_, VectorType) else lanes[0]

    def _function_constant(self, variable: ir.Global, presence: bool = False) -> Value:
        constant = _constant_of(variable)
        if presence:
            self.footprint.constants[constant] = True
        type_ = BOOL if presence else variable.type
        if not isinstance(type_, IntType):
            return self.unknown(type_, f"the function constant `{variable.name}`")
        argument = Argument(variable.name, type_, None, constant.slot, presence)
        return self.argument(f"{'has ' * presence}constant {constant.slot}", argument)

    def _place_globalref(self, expression: ir.GlobalRef) -> Value:
        variable = expression.variable
        if "function_constant" in variable.attributes:
            self.footprint.constants.setdefault(_constant_of(variable), False)
            if self.frame.function is not None:
                self.use(_constant_of(variable))
        return super()._place_globalref(expression)

    def global_value(self, variable: ir.Global) -> Value:
        if "function_constant" in variable.attributes:
            return self._function_constant(variable)
        if any(map(builtin_value, variable.attributes)):
            return self._builtin(variable, variable.type)
        if is_float_data(variable.type):
            return FLOAT
        large = isinstance(variable.type, ArrayType) and (variable.type.length or 0) > MAX_MEMBERS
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
        key, stores = (self.frame.function.name if self.frame.function else "", loop.at), self.stores
        if key not in self._skip:
            super()._run_loop(loop)
            (self.footprint.storeless if self.stores == stores else self._storing).add(key)
        else:
            self.met_data()

    def _value_call(self, expression: ir.Call | ir.IndirectCall) -> Value:
        if isinstance(expression, ir.Call) and "function_constant_defined" in expression.function.name:
            asked = expression.arguments[0]
            while isinstance(asked, ir.Cast):
                asked = asked.operand
            if isinstance(asked, ir.GlobalRef) and "function_constant" in asked.variable.attributes:
                return self._function_constant(asked.variable, presence=True)
        return super()._value_call(expression)

    def dispatch(self, call: Invocation) -> Value:
        function = call.function
        if function.library and (model := natives.find(function) or textures.find(function)):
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
            return self.inline(call, function)
        if function.library:
            return natives.opaque(self, call)
        self.gaps.append(Gap(call.at, f"the body of {function.name} cannot be read"))
        return self.returned(call, self.unknown(call.result, f"the call to {function.name}"))

    def _only_computes_floats(self, call: Invocation) -> bool:
        """Whether a call can reach no buffer and change no integer. Most of a kernel's work is of this kind."""
        result = call.function.result
        if isinstance(result, ReferenceType) or not (is_float_data(result) or isinstance(result, OtherType)):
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


def _constant_of(variable: ir.Global) -> FunctionConstant:
    index = variable.attributes["function_constant"]
    return FunctionConstant(variable.name, variable.type, int(index) if index.isdecimal() else variable.name)


def _numbers(function: ir.Function, attribute: str) -> tuple[int, ...]:
    """The arguments of an attribute, if they are all known."""
    written = [item.strip() for item in function.attributes.get(attribute, "").split(",")]
    return tuple(map(int, written)) if all(map(str.isdecimal, written)) else ()


@cache
def _may_write_through(type_: Type) -> bool:
    if isinstance(type_, PointerType | ReferenceType):
        return not type_.const or not isinstance(type_.target, IntType | FloatType | VectorType)
    if isinstance(type_, RecordType):
        return "lambda" in type_.spelling or any(_may_write_through(member.type) for member in type_.fields)
    return isinstance(type_, ArrayType) and _may_write_through(type_.element)


def _is_private(pointer: Value) -> bool:
    return isinstance(pointer, Pointer) and not isinstance(pointer.root, Term)


def _is_inert(type_: Type) -> bool:
    closure = isinstance(type_, RecordType) and ("lambda" in type_.spelling or not type_.name)
    return holds_only_floats(type_) and not closure


def _refers(type_: Type) -> bool:
    return _refers(type_.element) if isinstance(type_, ArrayType) else isinstance(type_, PointerType | ReferenceType)
