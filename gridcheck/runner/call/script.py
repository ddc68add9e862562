"""Follows the host code on the given values, to the launches that it makes and the buffers that they share."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, groupby

from gridcheck.engine.analyzer import Analyzer
from gridcheck.errors import GridcheckError
from gridcheck.interpreter.layout import scalar_of
from gridcheck.interpreter.scalars import Array, Scalar
from gridcheck.ir.nodes import Function
from gridcheck.ir.parameters import kernel_slots
from gridcheck.ir.program import Program
from gridcheck.ir.types import ArrayType, FloatType, IntType, PointerType, ReferenceType, Type, VectorType
from gridcheck.kernel.library import Instance
from gridcheck.link.arguments import options
from gridcheck.planner.point import Point, launch_terms, open_names, path_of
from gridcheck.planner.reading import Read
from gridcheck.planner.session import Session
from gridcheck.planner.settings import Setting
from gridcheck.planner.trial import Given, Trial
from gridcheck.project.knowledge import Knowledge
from gridcheck.project.listing.python import is_python
from gridcheck.records.launch import MAX_THREADS, PIPELINE_LIMIT, BufferSlice
from gridcheck.records.run import HostRun
from gridcheck.replay.concrete import ConcreteLaunch, Unsettled, Values, concrete
from gridcheck.runner.call.arrays import BufferRole, as_bytes, find_buffer, python_shapes
from gridcheck.runner.call.floats import FloatTrial, run_with_floats
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import mentions, substitute, symbols
from gridcheck.symbolic.show import show
from gridcheck.symbolic.solver import Solver
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import alternatives

_MOST_ROUNDS = 1 << 14


class GivenValues(Values):
    """What the user gave, and the `counters` of the host's loops. A pointer is set unless the user says otherwise."""

    def __init__(self, point: Point, counters: Mapping[Term, int]) -> None:
        super().__init__()
        self._point, self.counters = point, counters

    def value_of(self, symbol: Term) -> int:
        if symbol in self.counters:
            return self.counters[symbol]
        given = self._point(t.truth(symbol) if symbol.kinds & t.HANDLE else symbol).value
        return super().value_of(symbol) if given is None else given


@dataclass(frozen=True)
class Scheduled:
    """One launch of the call. It has no `instance` if its kernel is missing or cannot be read."""

    read: Read
    values: GivenValues
    launch: ConcreteLaunch
    instance: Instance | None


@dataclass
class CallScript:
    """`contents` has the given arrays, and `lengths` the bytes of each buffer whose length is stated."""

    session: Session
    launches: list[Scheduled]
    roles: dict[Term, BufferRole]
    contents: dict[Term, bytes]
    lengths: dict[Term, int]
    notes: list[str] = field(default_factory=list)

    def lacks(self, what: str, open_: Sequence[Term | None]) -> GridcheckError:
        return _lacks(self.session, self.launches[0].read, what, open_)


def script_of(
    analyzer: Analyzer, function: str | None, given: Mapping[str, Setting], arrays: Mapping[str, Array]
) -> CallScript:
    """The host is followed twice where it reads a length or an offset, which the first time tells the names of."""
    session, reads = _followed(analyzer, function, given, arrays)
    implied, notes = _implied(reads, arrays)
    if implied:
        session, reads = _followed(analyzer, function, {**implied, **given}, arrays)
    reads = session.launches({}, judged=True) or reads
    roles = _roles(reads)
    contents = _contents(roles, arrays)
    run, values = reads[0].run, GivenValues(reads[0].point, {})
    lengths = {buffer: length for buffer in roles if (length := _stated_length(reads, buffer, values)) is not None}
    for buffer, data in contents.items():
        if buffer in run.allocations and len(data) > lengths.get(buffer, len(data)):
            name = roles[buffer].name
            raise GridcheckError(f"`{name}` is given {len(data)} bytes, and the host allocates {lengths[buffer]}")
        if buffer not in run.allocations:
            lengths[buffer] = len(data)
    reached = list(_in_order(session, reads, {}))
    if not reached:
        raise GridcheckError(f"nothing is launched: {session.function.name} reaches no launch")
    notes += _assumed(session, reached, {run.length_of(buffer) for buffer in roles})
    launches = [_scheduled(session, read, values) for read, values in reached]
    return CallScript(session, launches, roles, contents, lengths, notes)


def _followed(
    analyzer: Analyzer, function: str | None, given: Mapping[str, Setting], arrays: Mapping[str, Array]
) -> tuple[Session, list[Read]]:
    def trial(program: Program, knowledge: Knowledge, entry: Function, known: Given) -> tuple[HostRun, Trial]:
        implied = python_shapes(arrays) if is_python(entry.at.path) else {}
        return run_with_floats(program, knowledge, entry, replace(known, implied=implied))

    session = Session(analyzer, function, given, trial=trial)
    for name in session.trial.unfollowed:
        raise GridcheckError(f"cannot run {session.function.name}: the call to {name} cannot be followed")
    found = session.launches({}, judged=False) or session.second_look({}, judged=False)
    if isinstance(found, str):
        raise GridcheckError(f"nothing is launched: {found}")
    return session, found


def _bound(read: Read) -> Iterator[tuple[int, BufferSlice]]:
    launch = read.placement.launch
    for slot in (slot for slot in launch.bindings.items if isinstance(slot, int)):
        for option in options(launch.bindings, slot):
            if isinstance(option.value, BufferSlice) and read.point(option.condition) is not t.FALSE:
                yield slot, option.value
    if launch.indirect:
        yield -1, launch.indirect


def _instance(read: Read) -> Instance | None:
    return read.subject.library.instantiate(read.kernels[:1])[0] if read.kernels else None


def _roles(reads: list[Read]) -> dict[Term, BufferRole]:
    roles: dict[Term, BufferRole] = {}
    for read in reads:
        instance = _instance(read)
        slots = kernel_slots(instance.function) if instance and instance.function else {}
        parameters = {index: parameter for parameter, (table, index, _, _) in slots.items() if table == "buffer"}
        for slot, bound in _bound(read):
            for held, buffer in alternatives(bound.buffer):
                if isinstance(buffer, Term) and buffer.value is None and read.point(held) is not t.FALSE:
                    role = roles.setdefault(buffer, BufferRole(_host_name(read.run, buffer)))
                    if slot in parameters:
                        role.parameters.append(parameters[slot].name)
                        role.element = role.element or _element(parameters[slot].type)
    taken: set[str] = set()
    for role in roles.values():
        stem = role.name or next(iter(role.parameters), "buffer")
        role.name = next(name for n in count(1) if (name := stem if n == 1 else f"{stem}_{n}") not in taken)
        taken.add(role.name)
    return roles


def _host_name(run: HostRun, buffer: Term) -> str:
    if buffer in run.allocations:
        return run.allocations[buffer].name
    return "" if buffer.kinds & t.LOST else show(buffer)


def _element(type_: Type) -> Scalar | None:
    while isinstance(type_, PointerType | ReferenceType | ArrayType | VectorType):
        type_ = type_.target if isinstance(type_, PointerType | ReferenceType) else type_.element
    return scalar_of(type_) if isinstance(type_, FloatType | IntType) and type_.size > 1 else None


def _contents(roles: Mapping[Term, BufferRole], arrays: Mapping[str, Array]) -> dict[Term, bytes]:
    contents: dict[Term, bytes] = {}
    for name, array in arrays.items():
        buffer = find_buffer(name, roles)
        if buffer in contents:
            raise GridcheckError(f"`{roles[buffer].name}` is given twice")
        contents[buffer] = as_bytes(name, array, roles[buffer])
    return contents


def _implied(reads: list[Read], arrays: Mapping[str, Array]) -> tuple[dict[str, Setting], list[str]]:
    """The values that need not be given: the arrays' lengths, offsets of 0, and a device that allows the most."""
    run, point = reads[0].run, reads[0].point
    used = {symbol for read in reads for symbol in symbols(*map(point, launch_terms(read.placement.launch)))}
    contents = _contents(_roles(reads), arrays)
    lengths = {run.length_of(buffer): len(data) for buffer, data in contents.items() if buffer not in run.allocations}
    offsets = (symbols(point(bound.offset)) for read in reads for _, bound in _bound(read))
    counters = {loop.counter for read in reads for loop in read.placement.launch.loops}
    defaults = {found[0]: 0 for found in offsets if len(found) == 1 and found[0] not in counters}
    defaults = {symbol: 0 for symbol in defaults if not any(_shapes(read, symbol) for read in reads)}
    defaults[PIPELINE_LIMIT] = MAX_THREADS
    chosen = {s: value for s, value in (defaults | lengths).items() if s in used and open_names(s)}
    taken = [f"{path_of(symbol)} = {value}" for symbol, value in chosen.items() if symbol in defaults]
    notes = [f"not given, and so taken as: {', '.join(taken)}"] if taken else []
    return {path_of(symbol): value for symbol, value in chosen.items()}, notes


def _shapes(read: Read, symbol: Term) -> bool:
    launch = read.placement.launch
    return symbol in symbols(*(launch.grid or ()), *launch.threads)


def _stated_length(reads: list[Read], buffer: Term, values: GivenValues) -> int | None:
    """What the host allocates, or the least that its checks accept."""
    length = reads[0].run.length_of(buffer)
    if (known := values.known(length)) is not None or length.op != "sym":
        return known
    conditions = (read.point(read.placement.launch.condition) for read in reads)
    checks = t.all_of(part for each in conditions for part in t.conjuncts(each) if symbols(part) == [length])
    solver = Solver()
    model = solver.attempt(checks) if checks is not t.TRUE else None
    least = model and solver.minimize(checks, model, [length])(length)
    return least if least and least > 1 else None


def _condition(read: Read) -> Term:
    return t.both(read.placement.launch.condition, read.placement.held)


def _in_order(session: Session, reads: list[Read], counters: dict[Term, int]) -> Iterator[tuple[Read, GivenValues]]:
    """Unrolls the loops of which one round stands for all. Launches that the values rule out are left out."""
    depth = len(counters)
    for loops, group in groupby(reads, lambda read: read.placement.launch.loops[depth : depth + 1]):
        inside = list(group)
        values = GivenValues(inside[0].point, counters)
        if not loops:
            yield from ((read, values) for read in inside if values.known(_condition(read)) != 0)
            continue
        counter, subject = loops[0].counter, inside[0].subject
        fixed = {outer: t.const(value) for outer, value in counters.items()}
        conditions = [substitute(read.point(_condition(read)), fixed) for read in inside]
        tests = (part for each in conditions for part in t.conjuncts(each) if mentions(part, counter))
        inner = {loop.counter for read in inside for loop in read.placement.launch.loops}
        if open_ := [symbol for symbol in symbols(*tests) if symbol not in inner and values.known(symbol) is None]:
            raise _lacks(session, inside[0], f"the loop at {subject.where(loops[0].at)}", open_)
        if (rounds := _rounds(t.any_of(conditions), counter)) > _MOST_ROUNDS:
            raise GridcheckError(f"the loop at {subject.where(loops[0].at)} has more than {_MOST_ROUNDS:,} rounds")
        for round_ in range(rounds):
            yield from _in_order(session, inside, {**counters, counter: round_})


def _rounds(launches: Term, counter: Term) -> int:
    """How many rounds there are up to the last that launches."""
    solver = Solver()

    def is_past(round_: int) -> bool:
        return not solver.possible(t.TRUE, t.both(launches, t.at_least(counter, round_)))

    return bisect_left(range(_MOST_ROUNDS + 1), True, key=is_past)


def _assumed(session: Session, reached: list[tuple[Read, GivenValues]], lengths: set[Term]) -> list[str]:
    """An open test that all the launches need is taken to pass. One that picks among them must be settled."""
    undecided = [
        {part for part in t.conjuncts(read.point(_condition(read))) if values.known(part) is None}
        for read, values in reached
    ]
    shared = set.intersection(*undecided)
    for (read, values), parts in zip(reached, undecided, strict=True):
        inputs = symbols(*parts - shared)
        if picking := [symbol for symbol in inputs if symbol not in lengths and values.known(symbol) is None]:
            raise _lacks(session, read, f"whether {read.subject.where(read.site.at)} launches", picking)
    names = open_names(
        *(symbol for symbol in symbols(*shared) if symbol not in lengths and not symbol.kinds & t.HANDLE)
    )
    return [f"the host's checks of {', '.join(names)} are taken to pass"] if names else []


def _scheduled(session: Session, read: Read, values: GivenValues) -> Scheduled:
    launch, where = read.placement.launch, read.subject.where(read.site.at)
    if names := [*read.launch.name_missing, *(read.launch.missing if not launch.loops else ())]:
        raise GridcheckError(f"the launch at {where} needs more values; {_advice(names)}")
    try:
        found = concrete(read.run, launch, values)
    except Unsettled as unsettled:
        raise _lacks(session, read, f"the launch at {where}", [unsettled.symbol]) from None
    return Scheduled(read, values, found, _instance(read) if len(read.kernels) == 1 else None)


def _advice(names: Sequence[str]) -> str:
    return f"add --set {','.join(f'{name}=...' for name in dict.fromkeys(names))}"


def _lacks(session: Session, read: Read, what: str, open_: Sequence[Term | None]) -> GridcheckError:
    """None stands for a float."""
    assert isinstance(session.trial, FloatTrial)
    inputs = [symbol for symbol in open_ if symbol is not None]
    if lost := read.subject.lost(*inputs):
        return GridcheckError(f"{what} depends on what cannot be followed: {lost}")
    if names := [*open_names(*inputs), *(session.trial.open_floats if None in open_ else ())]:
        return GridcheckError(f"{what} needs more values; {_advice(names)}")
    return GridcheckError(f"{what} needs a value that the host code computes in a way that cannot be followed")
