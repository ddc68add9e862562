"""Pipelines and buffers that one function makes and keeps in a field or a global, for another to launch with.

The functions that store them are run first, with the record that holds them taken as the program's only one.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from gridcheck.host.effects import makes_objects, makes_pipelines
from gridcheck.host.evaluator import HostEvaluator
from gridcheck.host.kinds import may_hold_pipeline
from gridcheck.host.library.containers import owned_by
from gridcheck.host.metal.buffers import contents_cell
from gridcheck.host.metal.state import is_encoder_cell
from gridcheck.host.writers import Slot, constructors, homes_of, nodes_of, only_releases, slots_in, users, writers
from gridcheck.ir import nodes as ir
from gridcheck.ir.types import BOOL, IntType, PointerType, RecordType
from gridcheck.ir.walk import walk
from gridcheck.records.launch import Launch, Pipeline, holds_pipeline, replays_record
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.state import State
from gridcheck.symbolic.evaluator.statements import OutOfSteps
from gridcheck.symbolic.rewrite import Rewriter, assuming, subterms, symbols
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Wildcard, all_parts
from gridcheck.symbolic.values import (
    Pointer,
    Record,
    Sequence,
    Value,
    alternatives,
    handle,
    map_terms,
    pointed_at,
    terms_in,
)

_MAX_WRITERS = 64
_MAX_CLIMB = 3
_SETUP_STEPS = 30_000
_ALL_SETUP_STEPS = 30_000  # after which no further function is begun
_SETTING_STEPS = 1_500


@dataclass(frozen=True)
class Setup:
    functions: tuple[ir.Function, ...] = ()
    singletons: frozenset[str] = frozenset()
    settings: frozenset[ir.Function] = frozenset()  # those of `functions` that are run only for a number
    queues: frozenset[Slot] = frozenset()  # containers of launches, which hold just what `functions` put there
    reader: str = ""  # the function that launches from an indirect buffer, whose own writes to it are followed

    def extended(self, functions: list[ir.Function], record: str) -> Setup:
        together = tuple(dict.fromkeys((*self.functions, *functions)))
        return Setup(together, self.singletons | {record} - {""}, self.settings, self.queues)


def _unresolved(host: HostEvaluator, launch: Launch) -> Iterator[Term]:
    """The handles that stand where a launch needs a pipeline or an indirect buffer."""
    if replays_record(launch, host.parameters):
        return
    yield from (symbol for symbol in symbols(*terms_in(launch.pipeline), kinds=t.LOST) if symbol in host.rival_objects)
    for _, pipeline in alternatives(launch.pipeline):
        if isinstance(pipeline, Term):
            yield from [pipeline] if pipeline.value is None else host.caches.missed
        elif isinstance(pipeline, Pipeline) and not host.knowledge.entries:
            unknown = (part.handle for part in all_parts(pipeline.name) if isinstance(part, Wildcard))
            yield from (each for each in unknown if each not in host.parameters)
    yield from _queue_of(host, launch)
    for _, buffer in alternatives(launch.indirect.buffer) if launch.indirect else ():
        if isinstance(buffer, Term) and buffer.value is None and buffer not in host.metal.allocations:
            yield buffer


def _queue_of(host: HostEvaluator, launch: Launch) -> list[Term]:
    """The field or global with the list of records, if the grid is read as it stands from one of them."""
    bare = [size for size in launch.grid or () if size.op == "sym"]
    if len(bare) < 2 or host.knowledge.entries:
        return []
    items = ({part for part in subterms([size]) if part.role is Role.ELEMENT} for size in bare)
    shared = (item for item in set.intersection(*items) if item.kinds & t.HANDLE)
    return sorted((held for item in shared if (held := pointed_at(item.parts[0])) in host.fields), key=show)


def missing_objects(host: HostEvaluator) -> int:
    """How many launches lack a pipeline, a whole name or an indirect buffer."""
    if not host.metal.launches:
        return bool(host.caches.missed)
    return sum(next(_unresolved(host, launch), None) is not None for launch in _relevant(host))


def _relevant(host: HostEvaluator) -> list[Launch]:
    """Those of the function under study. Others matter only if they may write its grid."""
    wanted, wrappers = host.focus.wanted, host.focus.wrappers
    if any(launch.indirect for launch in host.metal.launches):
        return host.metal.launches
    own = [each for each in host.metal.launches if each.stack[-1].key in wanted or each.stack[-1].key in wrappers]
    return own or host.metal.launches


def _slots(host: HostEvaluator, handles: list[Term]) -> list[Slot]:
    """The fields and globals on the way to each handle, outermost first, if there is but one object to hold them."""
    chains = (reversed(list(subterms([handle]))) for handle in handles)
    slots = dict.fromkeys(host.fields[part] for chain in chains for part in chain if part in host.fields)
    return [slot for slot in slots if _is_alone(host, slot.record)]


def _is_alone(host: HostEvaluator, record: str) -> bool:
    instances = host.instances.get(record, set())
    is_item = any(part.role is Role.ELEMENT for part in subterms(instances))
    return len(instances) < 2 and not is_item and not host.knowledge.is_described(record)


def possible_setups(host: HostEvaluator, entry: ir.Function, known: Setup, hopeless: set[Setup]) -> Iterator[Setup]:
    """The caller adds to `hopeless` each set-up whose callers would do no better."""
    program = host.program
    handles = [handle for launch in _relevant(host) for handle in _unresolved(host, launch)]
    on_the_way = set(_slots(host, handles))
    for_pipelines = {host.fields[holder] for holder in host.holders}
    if not handles or any(handle.kinds & t.LOST for handle in handles):  # the search for it left no trail
        handles += [*host.caches.missed, *host.holders]
    queues = {host.fields[held] for launch in host.metal.launches for held in _queue_of(host, launch)}
    setup_needs_buffers = any(launch.indirect for launch in host.metal.launches)

    def ways_to_fill(slot: Slot) -> Iterator[Setup | None]:
        """One for the slot's writers, one for their callers and so on, with None where these make nothing."""
        found = writers(program, slot) or (constructors(program, slot.record) if slot.record else [])
        functions = [function for function in found if function.key != entry.key]
        declared = host.knowledge.declares_pipelines or slot in queues
        makes = makes_pipelines if slot in for_pipelines and not setup_needs_buffers else makes_objects
        for _ in range(_MAX_CLIMB):
            if not 0 < len(functions) <= _MAX_WRITERS:
                return
            makers = [function for function in functions if declared or makes(program, function)]
            setup = replace(known.extended(makers, slot.record), queues=known.queues | (queues & {slot}))
            yield setup if makers else None
            # A writer that is told what to store means something only in its callers. But a record with room for
            # one pipeline, of any name, is likely to have an object for each kernel.
            if setup in hopeless or (slot.record and slot not in host.tables):
                return
            above = [program.callers(function) if function.parameter_types else [] for function in functions]
            if not any(above):
                return
            climbed = (c for function, callers in zip(functions, above, strict=True) for c in callers or [function])
            functions = list({c.key: c for c in climbed if c.key != entry.key}.values())

    # The rarest name first, since finding a common one's writers means parsing most of the tree.
    slots = sorted(_slots(host, handles), key=lambda slot: (slot not in on_the_way, len(homes_of(program, slot))))
    # Callers do more than set up, so no slot's are tried before each slot's own writers.
    for near in (True, False):
        ways = [ways_to_fill(slot) for slot in slots if (slot in on_the_way or not on_the_way) == near]
        for _ in range(_MAX_CLIMB):
            yield from filter(None, (next(way, None) for way in ways))


def with_settings(host: HostEvaluator, entry: ir.Function, known: Setup) -> Setup:
    """Adds the one function that sets each number which the launches read from the engine's own state."""
    parts = tuple(
        (each.condition, each.pipeline, each.grid, each.threads, each.bindings) for each in host.metal.launches
    )
    numbers = [symbol for symbol in symbols(*terms_in(parts)) if not symbol.kinds & (t.HANDLE | t.LOST)]
    handles = [handle(symbol.name, symbol.own_kinds, symbol.parts) for symbol in numbers]
    for slot in _slots(host, handles):
        if not slot.record or slot.record in host.engines:
            functions = writers(host.program, slot) or (constructors(host.program, slot.record) if slot.record else [])
            writer = functions[0] if len(functions) == 1 else entry
            launches = writer.key == entry.key or writer.key in host.focus.skipped or writer.name == "main"
            if not launches and not _is_counter(writer, slot):
                settings = known.settings | ({writer} - set(known.functions))
                known = replace(known.extended([writer], slot.record), settings=settings)
    return known


def _is_counter(function: ir.Function, slot: Slot) -> bool:
    """A value that is stepped, unlike one that is set, depends on how often its writer has run."""
    nodes = walk(function.body.block) if function.body else ()
    stepped = (n.target for n in nodes if isinstance(n, ir.Increment) or (isinstance(n, ir.Assign) and n.op))
    return any((slot.record, slot.name) in slots_in(target) for target in stepped)


def _run_one(host: HostEvaluator, function: ir.Function, steps: int) -> None:
    """A function that replaces a pipeline may or may not have run."""
    name = function.short_name.partition(":")[0]
    before, host.step_limit = host.checkpoint(), host.steps + steps
    host.replaced_pipeline, host.earlier_pipelines = False, host.pipelines_kept.copy()
    try:
        host.enter(function, prefix=f"{name}:")
        if host.replaced_pipeline:
            host.roll_back(before)
            ran = t.truth(host.integer_input(f"after {name}", BOOL, t.INPUT, ()))
            host.branch(ran, lambda: host.enter(function, prefix=f"{name}:"), lambda: None)
    except OutOfSteps:
        host.focus.too_long.add(function.key)
        host.state.alive = False


def run_setup(host: HostEvaluator, setup: Setup) -> None:
    ran: set[str] = set()
    limit = host.step_limit
    host.setting_up = True
    for function in sorted(setup.functions, key=lambda function: not function.constructor):
        if host.steps > _ALL_SETUP_STEPS:
            host.focus.too_long.add(function.key)
        elif function.key not in ran and not only_releases(function):
            before, made = host.checkpoint(), host.pipelines_made + len(host.metal.allocations)
            host.inlined = set()
            _run_one(host, function, _SETTING_STEPS if function in setup.settings else _SETUP_STEPS)
            made_objects = host.pipelines_made + len(host.metal.allocations) > made
            if host.state.alive and (
                made_objects or setup.queues or function.constructor or function in setup.settings
            ):
                ran |= host.inlined
                _take_as_succeeded(host)
            else:
                host.roll_back(before)
    host.setup_failed = not host.focus.too_long.isdisjoint(function.key for function in setup.functions)
    host.setting_up, host.step_limit = False, host.steps + limit
    host.gaps.clear()
    host.metal.computed_slots.clear()
    host.metal.launches.clear()
    host.parameters.clear()
    host.caches.missed.clear()
    host.instances.clear()
    _keep_what_lasts(host, ran, setup)


def _take_as_succeeded(host: HostEvaluator) -> None:
    """Whatever unknown checks stood before the last pipeline was made have passed, or nothing would be launched."""
    checks = [part for condition in host.last_made_under for part in t.conjuncts(condition) if part.kinds & t.LOST]
    settle = Rewriter(assuming(checks), kinds=t.LOST)
    state = State(map_terms(host.state.heap, settle) if checks else host.state.heap)
    for condition in map(settle, host.state.path):
        state.assume(t.all_of(part for part in t.conjuncts(condition) if not part.kinds & t.LOST))
    host.state = state


def _copies_pipeline_to(slot: Slot, function: ir.Function) -> bool:
    assignments = (node for node in nodes_of(function) if isinstance(node, ir.Assign) and may_hold_pipeline(node.type))
    copies = (
        node
        for node in assignments
        if any(isinstance(n, ir.Member | ir.Local | ir.GlobalRef) for n in walk(node.value))
    )
    return any((slot.record, slot.name) in slots_in(node.target) for node in copies)


def _may_fill_buffer(function: ir.Function) -> bool:
    """Whether it gets a pointer through which words of a buffer can be written."""
    casts = (node.type for node in nodes_of(function) if isinstance(node, ir.Cast))
    to_words = any(
        isinstance(to, PointerType)
        and not to.const
        and isinstance(to.target, IntType | RecordType)
        and not getattr(to.target, "library", False)
        for to in casts
    )
    return to_words or any(isinstance(n, ir.Call) and n.function.short_name == "memcpy" for n in nodes_of(function))


def _without_unknown_items(host: HostEvaluator, value: Value, is_queue: bool) -> Value:
    """A list of pipelines or of launches, whose writers have all run. None for anything else."""
    if isinstance(value, Sequence):
        owns = any(owned_by(host, item) for _, item in value.items)
        return replace(value, rest=None) if value.items and (is_queue or owns or holds_pipeline(value)) else None
    if isinstance(value, Record) and is_queue and value.items:
        return Record(value.items)
    return None


def _keep_what_lasts(host: HostEvaluator, ran: set[str], setup: Setup) -> None:
    """What the set-up stored still holds at the launch only if nothing else writes it."""

    stale: set[Hashable] = set()

    def holds_objects(value: Value) -> bool:
        return holds_pipeline(value) or any(
            isinstance(leaf, Pointer) or leaf in host.metal.allocations
            for _, leaf in alternatives(value)
            if isinstance(leaf, Pointer | Term)
        )

    def kept(slot: Slot, value: Value) -> Value:
        others = [function for function in writers(host.program, slot) if function.key not in ran]
        if holds_pipeline(value) and any(
            _copies_pipeline_to(slot, function) for function in others if not makes_objects(host.program, function)
        ):
            return host.lost_handle(f"a pipeline that is assigned to `{slot.name}` elsewhere")
        if (listed := _without_unknown_items(host, value, slot in setup.queues)) is not None:
            return listed
        filled = [cell for cell in map(contents_cell, terms_in(value)) if cell in heap]
        if filled and any(
            map(
                _may_fill_buffer,
                (f for f in users(host.program, slot) if f.key not in {*ran, setup.reader, *host.focus.skipped}),
            )
        ):
            stale.update(filled)
        pointee = host.follow(value.root, value.path) if isinstance(value, Pointer) else None
        collects = (pointee is t.ZERO or isinstance(pointee, Sequence)) and _without_unknown_items(
            host, pointee, False
        ) is None
        unread = isinstance(value, Term) and value.kinds & t.LOST  # such as a size from a model file
        if (holds_objects(value) and not collects) or (not unread and all(map(only_releases, others))):
            return value
        # Not the symbol that the set-up read: `if (ready) return;` says nothing of the flag's later value.
        later = handle(host.fresh_name(slot.name.rpartition("::")[2]), t.INPUT)
        host.fields[later] = slot
        return later

    heap = host.state.heap
    for cell, value in heap.items():
        if isinstance(cell, tuple) and cell[0] == "global":
            variable = host.globals[cell[1]]
            value = kept(Slot("", variable.name, variable.at.path), value)
        elif isinstance(cell, tuple) and cell[0] == "singleton" and isinstance(value, Record):
            items = {name: kept(Slot(cell[1], str(name)), item) for name, item in value.items.items()}
            value = Record(items, host.singleton(cell[1]))
        elif isinstance(cell, Term) and cell in host.fields and isinstance(value, Record):
            # An Objective-C collection, which a field only points to.
            listed = _without_unknown_items(host, value.get(0), host.fields[cell] in setup.queues)
            if listed is not None:
                host.lasting[cell] = Record({0: listed})
        if value is not None and not isinstance(cell, Term) and not is_encoder_cell(cell):
            host.lasting[cell] = value
    for cell in stale:
        del host.lasting[cell]
    host.state.heap = {}
    host.metal.encoders.start_over()
    host.metal.allocations = {buffer: replace(made, kept=True) for buffer, made in host.metal.allocations.items()}
