"""The last layer of the evaluator: calls, constructors and globals. The host and kernel sides both extend it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from gridcheck.ir import nodes as ir
from gridcheck.ir.types import VOID, ArrayType, PointerType, RecordType, ReferenceType, Type, VectorType
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.expressions import Frame, is_float
from gridcheck.symbolic.evaluator.loops import Loops
from gridcheck.symbolic.evaluator.memory import Gap
from gridcheck.symbolic.evaluator.state import RESULT, State
from gridcheck.symbolic.evaluator.statements import Exits
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import FLOAT, Closure, Record, Value, handle

MAX_CALL_DEPTH = 48
MAX_RECURSION = 3


@dataclass
class Invocation:
    """A call with its operands evaluated. `receiver`, and an argument passed by reference, are pointers."""

    function: ir.Function
    receiver: Value
    arguments: list[Value]
    types: list[Type]  # of the argument expressions
    result: Type
    at: ir.Location
    receiver_type: Type = VOID

    def by_reference(self, index: int) -> bool:
        declared = self.function.parameter_types
        return index < len(declared) and isinstance(declared[index], ReferenceType)


class Evaluator(Loops):
    def __init__(self) -> None:
        super().__init__()
        self._initial_values: dict[str, Value] = {}
        self.lasting: dict[Hashable, Value] = {}  # cells that a global's initializer, or a set-up, made

    def dispatch(self, call: Invocation) -> Value:
        """Carry out a call: by a model, by inlining, or as unknown."""
        raise NotImplementedError

    def entered(self, frame: Frame) -> None:
        """Called when an inlined call starts."""

    def global_value(self, variable: ir.Global) -> Value:
        """What a global holds before this evaluation writes it."""
        initializer = variable.initializer if variable.const else None
        if initializer is None:
            return handle(variable.name, t.INPUT)
        return self.evaluate_apart(initializer, variable.type)

    def evaluate_apart(self, expression: ir.Expr, type_: Type) -> Value:
        """Evaluate an initializer outside the current paths, since it holds on all of them."""
        saved = self.state, self.frame, self.exits, self.at
        self.state, self.frame = State(), Frame(None, self.at)
        try:
            value = self.initializer(expression, type_)
            self.lasting.update(self.state.heap)
            return value
        finally:
            self.state, self.frame, self.exits, self.at = saved

    def initial(self, cell: Hashable) -> Value:
        if isinstance(cell, tuple) and cell[0] == "global" and cell not in self.lasting:
            if cell[1] not in self._initial_values:
                variable = self.globals[cell[1]]
                self._initial_values[cell[1]] = handle(variable.name, t.INPUT)  # in case it refers to itself
                self._initial_values[cell[1]] = self.global_value(variable)
            return self._initial_values[cell[1]]
        return self.lasting[cell] if cell in self.lasting else super().initial(cell)

    def operand(self, call: Invocation, index: int) -> Value:
        """An argument's value, however it was passed."""
        argument = call.arguments[index]
        return self.load(argument, call.types[index]) if call.by_reference(index) else argument

    def returned(self, call: Invocation, value: Value) -> Value:
        """A model's result in the form that the function declares."""
        return self.temporary(call.result, value) if isinstance(call.function.result, ReferenceType) else value

    def call(self, call: ir.Call | ir.IndirectCall) -> tuple[Value, bool]:
        if isinstance(call, ir.IndirectCall):
            target = self.value(call.target)
            places = [self.place(argument) for argument in call.arguments]
            self.at = call.at
            return self.call_value(target, places, [a.type for a in call.arguments], call.type), False
        receiver = None if call.receiver is None else self.place(call.receiver)
        invocation = self._invocation(call.function, receiver, call.arguments, call.type, call.at)
        if call.receiver is not None:
            invocation.receiver_type = call.receiver.type
        if not self.state.alive:
            return None, False
        result = self.dispatch(invocation)
        self.at = call.at
        return result, isinstance(call.function.result, ReferenceType)

    def _invocation(
        self, function: ir.Function, receiver: Value, arguments: tuple[ir.Expr, ...], result: Type, at: ir.Location
    ) -> Invocation:
        declared = function.parameter_types
        values = [self.initializer(a, declared[i] if i < len(declared) else a.type) for i, a in enumerate(arguments)]
        self.at = at
        return Invocation(function, receiver, values, [argument.type for argument in arguments], result, at)

    def call_value(self, target: Value, places: list[Value], types: list[Type], result: Type) -> Value:
        """Call a function pointer, lambda or block, given pointers to its arguments."""

        def call_one(closure: Value) -> Value:
            if not isinstance(closure, Closure) or closure.function is None:
                return None if closure is t.ZERO else self.call_unknown(places, types, result)
            call = Invocation(closure.function, None, list(places), types, result, self.at)
            call.arguments = [p if call.by_reference(i) else self.load(p, types[i]) for i, p in enumerate(places)]
            body = closure.function.body
            if body is not None and (closure.scope or closure.this is not None):
                value = self.inline(call, closure.function, closure)
            else:
                value = self.dispatch(call)
            return self.load(value, result) if isinstance(closure.function.result, ReferenceType) else value

        return self.for_each_choice(target, call_one)

    def call_unknown(self, places: list[Value], types: list[Type], result: Type) -> Value:
        return self.unknown(result, "a call through an unknown pointer")

    def can_inline(self, function: ir.Function) -> bool:
        running = [frame.function and frame.function.key for frame in self.frames].count(function.key)
        return function.body is not None and len(self.frames) < MAX_CALL_DEPTH and running < MAX_RECURSION

    def inline(self, call: Invocation, function: ir.Function, closure: Closure | None = None) -> Value:
        """Run `function`, which is the callee or another definition of it."""
        body = function.body
        assert body is not None
        if closure is None and function.short_name == "operator()":
            receiver = self.load(call.receiver, call.receiver_type) if call.receiver is not None else None
            closure = receiver if isinstance(receiver, Closure) else None
        caller, exits, state = self.frame, self.exits, self.state
        frame = Frame(function, call.at, dict(closure.scope) if closure else {})
        frame.this = closure.this if closure else call.receiver
        self.frame, self.exits = frame, Exits()
        self.frames.append(frame)
        self.entered(frame)
        self.gaps += [Gap(damage.at, damage.reason, self.state.path) for damage in body.damage]
        for parameter, argument in zip(body.parameters, call.arguments, strict=False):
            by_reference = isinstance(parameter.type, ReferenceType)
            frame.scope[parameter] = argument if by_reference else self.temporary(parameter.type, argument)
        if function.constructor and function.owner is not None:
            self._initialize_members(function.owner, body)
        self._run_all(body.block.statements)
        self.state.heap[RESULT] = None
        self.state = state.become(self.merged([*frame.returns, self.state]))
        result = self.state.heap.pop(RESULT, None)
        if isinstance(function.result, ReferenceType):
            caller.cells += frame.cells  # the reference may be to a temporary that stands for a constant
        else:
            for cell in frame.cells:
                self.state.heap.pop(cell, None)
        self.frames.pop()
        self.frame, self.exits = caller, exits
        return result

    def _initialize_members(self, owner: Type, body: ir.Body) -> None:
        this = self.frame.this
        named = {name for name, _ in body.initializers}
        delegated = [value for name, value in body.initializers if name is None]
        inherited = {m.name for value in delegated if isinstance(value.type, RecordType) for m in value.type.fields}
        for value in delegated:
            if isinstance(value, ir.Construct):
                self.construct(this, value)
            elif isinstance(value.type, RecordType):
                source = self.place(value)
                for member in value.type.fields:
                    item = self.load(self.field(source, value.type, member.name, member.type), member.type)
                    self.store(self.field(this, owner, member.name, member.type), member.type, item)
        for member in owner.fields if isinstance(owner, RecordType) else ():
            target = self.field(this, owner, member.name, member.type)
            if member.name in named:
                self._initialize(target, member.type, next(v for name, v in body.initializers if name == member.name))
            elif member.name not in inherited:
                self._initialize(target, member.type, member.default() if member.default else None)

    def _initialize(self, target: Value, type_: Type, value: ir.Expr | None) -> None:
        if isinstance(value, ir.Construct) and not isinstance(type_, ReferenceType):
            self.construct(target, value)
        elif value is not None:
            self.store(target, type_, self.initializer(value, type_))
        elif isinstance(type_, RecordType):
            self._construct_default(target, type_)

    def _construct_default(self, target: Value, type_: RecordType) -> None:
        if type_.library:
            self.store(target, type_, t.ZERO)
            return
        outer, self.frame.this = self.frame.this, target
        for member in type_.fields:
            if member.default or isinstance(member.type, RecordType):
                inner = self.field(target, type_, member.name, member.type)
                self._initialize(inner, member.type, member.default() if member.default else None)
        self.frame.this = outer

    def construct(self, target: Value, construct: ir.Construct) -> None:
        type_ = construct.type
        if isinstance(type_, VectorType):
            self.store(target, type_, self._vector(construct, type_))
        elif isinstance(type_, ArrayType):
            library = isinstance(type_.element, RecordType) and type_.element.library
            self.store(target, type_, Record({}, t.ZERO if library else None))
        elif construct.constructor is not None:
            call = self._invocation(construct.constructor, target, construct.arguments, type_, construct.at)
            call.receiver_type = type_
            if self.state.alive:
                self.dispatch(call)
        elif isinstance(type_, RecordType):
            self._construct_default(target, type_)

    def _vector(self, construct: ir.Construct, type_: VectorType) -> Value:
        lanes: list[Value] = []
        for argument in construct.arguments:
            value, source = self.value(argument), argument.type
            if not is_float(type_):
                self.at = construct.at
                count, inner = (source.lanes, source.element) if isinstance(source, VectorType) else (1, source)
                lanes += [self.converted(lane, inner, type_.element) for lane in self.lanes(value, source, count)]
        if is_float(type_):
            return FLOAT
        return Record(dict(enumerate(lanes * type_.lanes if len(lanes) == 1 else lanes)), t.ZERO)

    def forget_outputs(self, call: Invocation, reason: str) -> None:
        """An unknown callee may have written whatever it was given a mutable pointer or reference to."""
        for argument, declared in zip(call.arguments, call.function.parameter_types, strict=False):
            if isinstance(declared, PointerType | ReferenceType) and not declared.const:
                self.forget(argument, declared.target, reason)

    def forget(self, pointer: Value, type_: Type, reason: str) -> None:
        if not isinstance(pointer, Term):
            self.store(pointer, type_, self.lost_handle(reason))
