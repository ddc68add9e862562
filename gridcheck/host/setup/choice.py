"""Chooses the functions to run before one that launches."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from gridcheck.host.effects import callees, makes_objects, makes_pipelines
from gridcheck.host.evaluator import HostEvaluator
from gridcheck.host.kinds import record_in
from gridcheck.host.metal.pipelines import DEVICE_LIMITS
from gridcheck.host.setup.plan import Setup
from gridcheck.host.virtuals import as_called, class_name, lineages, relatives
from gridcheck.host.writers import (
    Slot,
    constructors,
    copied_property,
    homes_of,
    is_counter,
    is_widely_named,
    last_word,
    nodes_of,
    only_releases,
    writers,
)
from gridcheck.ir import nodes as ir
from gridcheck.ir.types import RecordType
from gridcheck.records.inputs import InputKey
from gridcheck.records.launch import Launch, Pipeline, comes_from, replays_record
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import branches, subterms, symbols
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Wildcard, all_parts
from gridcheck.symbolic.values import (
    alternatives,
    handle,
    is_handle,
    pointed_at,
    terms_in,
)

_MAX_WRITERS = 64
_MAX_CLIMB = 3
_MAX_SETTERS = 4


def _unresolved(host: HostEvaluator, launch: Launch) -> Iterator[Term]:
    """The handles that stand where a launch needs a pipeline or an indirect buffer."""
    if replays_record(launch, host.parameters):
        return
    yield from (symbol for symbol in symbols(*terms_in(launch.pipeline), kinds=t.LOST) if symbol in host.rival_objects)
    for _, pipeline in alternatives(launch.pipeline):
        if isinstance(pipeline, Term):
            yield from [pipeline] if pipeline.value is None else host.caches.missed
        elif isinstance(pipeline, Pipeline) and not host.is_declared_entry:
            unknown = (part.handle for part in all_parts(pipeline.name) if isinstance(part, Wildcard))
            yield from (each for each in unknown if each not in host.parameters)
    yield from _queue_of(host, launch)
    for _, buffer in alternatives(launch.indirect.buffer) if launch.indirect else ():
        if isinstance(buffer, Term) and buffer.value is None and buffer not in host.metal.allocations:
            yield buffer


def _queue_of(host: HostEvaluator, launch: Launch) -> list[Term]:
    """The field or global with the list of records, if the grid is read as it stands from one of them."""
    bare = [size for size in launch.grid or () if size.op == "sym"]
    if len(bare) < 2 or host.is_declared_entry:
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


def _setters(host: HostEvaluator, slot: Slot) -> list[ir.Function]:
    found = writers(host.program, slot, relatives(host, slot))
    return found or (constructors(host.program, slot.record) if slot.record else [])


def _able_to_precede(
    host: HostEvaluator, entry: ir.Function, slot: Slot, functions: Iterable[ir.Function]
) -> list[ir.Function]:
    """Not the methods of a class beside the entry's own, nor a function that launches with an object of its own."""
    family = lineages(host.program, last_word(slot.record))
    own = family.get(class_name(entry.owner), ())

    comes_from_caller = any(comes_from(each, host.parameters) for each in host.instances.get(slot.record, ()))

    def is_beside(function: ir.Function) -> bool:
        other = family.get(class_name(function.owner), ())
        return bool(own and other) and own[0] not in other and other[0] not in own

    def keeps_it_to_itself(function: ir.Function) -> bool:
        passes_on = function.owner or any(map(record_in, (function.result, *function.parameter_types)))
        passes_on = passes_on and not _has_on_its_stack(function, slot.record)
        calls = (callee.key for callee in callees(function))
        return comes_from_caller and not passes_on and entry.key in calls

    called = dict.fromkeys(as_called(host, each) for each in functions if each.key != entry.key)
    return [each for each in called if each.key != entry.key and not is_beside(each) and not keeps_it_to_itself(each)]


def _has_on_its_stack(function: ir.Function, record: str) -> bool:
    types = (node.type for node in nodes_of(function) if isinstance(node, ir.Local))
    own = any(isinstance(type_, RecordType) and type_.name == record for type_ in types)
    return own and not (isinstance(function.result, RecordType) and function.result.name == record)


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
        found = _setters(host, slot)
        functions = _able_to_precede(host, entry, slot, found)
        declared = host.knowledge.declares_pipelines or slot in queues
        makes = makes_pipelines if slot in for_pipelines and not setup_needs_buffers else makes_objects
        for _ in range(_MAX_CLIMB):
            if not 0 < len(functions) <= _MAX_WRITERS:
                return
            makers = [function for function in functions if declared or makes(program, function)]
            setup = replace(known.extended(makers, [slot.record]), queues=known.queues | (queues & {slot}))
            yield setup if makers else None
            # A writer that is told what to store means something only in its callers. But a record with room for
            # one pipeline, of any name, is likely to have an object for each kernel, unless its own methods tell it.
            if setup in hopeless:
                return
            above = [program.callers(function) if function.parameter_types else [] for function in functions]
            family = lineages(program, last_word(slot.record))
            own_methods = all(class_name(caller.owner) in family for callers in above for caller in callers)
            if not any(above) or (slot.record and slot not in host.tables and not own_methods):
                return
            climbed = (c for function, callers in zip(functions, above, strict=True) for c in callers or [function])
            functions = _able_to_precede(host, entry, slot, {c.key: c for c in climbed}.values())

    # The rarest name first, since finding a common one's writers means parsing most of the tree.
    slots = sorted(_slots(host, handles), key=lambda slot: (slot not in on_the_way, len(homes_of(program, slot))))
    # Callers do more than set up, so no slot's are tried before each slot's own writers.
    for near in (True, False):
        ways = [ways_to_fill(slot) for slot in slots if (slot in on_the_way or not on_the_way) == near]
        for _ in range(_MAX_CLIMB):
            yield from filter(None, (next(way, None) for way in ways))


def _fields_read(host: HostEvaluator) -> list[Term]:
    """The handles of the numbers that the launches depend on, and of the buffers and textures that they bind."""
    launches = _relevant(host)
    parts = tuple(
        (
            None if host.focus.goal else each.condition,
            each.pipeline,
            each.grid,
            each.threads,
            each.bindings,
            each.textures,
        )
        for each in launches
    )
    numbers = [symbol for symbol in symbols(*terms_in(parts)) if not symbol.kinds & (t.HANDLE | t.LOST)]
    copied = (term for term in terms_in(tuple(each.bindings for each in launches)) if not term.kinds & t.LOST)
    handles = [leaf for term in copied for leaf in branches(term) if is_handle(leaf)]
    return [*(handle(symbol.name, symbol.own_kinds, symbol.parts) for symbol in numbers), *handles]


def with_settings(host: HostEvaluator, entry: ir.Function, known: Setup) -> Setup:
    """Adds the functions that set each number and buffer which the launches read from the engine's own state."""
    for slot in _slots(host, _fields_read(host)):
        is_state = not slot.record or (slot.record in host.engines and slot.record not in host.made_records)
        if is_state and not is_widely_named(host.program, slot, relatives(host, slot)):
            found = [function for function in _setters(host, slot) if not only_releases(function)]
            launch = (each.key == entry.key or each.key in host.focus.skipped or each.name == "main" for each in found)
            setters = _able_to_precede(host, entry, slot, found)
            if 0 < len(setters) <= _MAX_SETTERS and not any(launch) and not any(is_counter(f, slot) for f in setters):
                settings = known.settings | (set(setters) - set(known.functions))
                alike = known.alike | {(each, names) for each in setters if any(names := _shared_names(each, entry))}
                known = replace(known.extended(setters, [slot.record]), settings=settings, alike=alike)
    return known


def _shared_names(setter: ir.Function, entry: ir.Function) -> tuple[str, ...]:
    """For each parameter, the launch's own that is the same object, as in `reshape(in, out)` and `run(in, out)`.

    Only two steps of one interface are taken to share any.
    """
    own = {(name, str(type_)) for name, type_ in zip(entry.parameter_names, entry.parameter_types, strict=False)}
    given = zip(setter.parameter_names, setter.parameter_types, strict=False)
    steps = setter.virtual and entry.virtual
    return tuple(name if steps and record_in(type_) and (name, str(type_)) in own else "" for name, type_ in given)


def copied_limits(host: HostEvaluator) -> dict[InputKey, str]:
    """The inputs that are only ever copies of what a device or a pipeline reports, each with the property's name."""
    sizes = tuple((each.grid, each.threads, each.scratch) for each in host.metal.launches)
    found: dict[InputKey, str] = {}
    for symbol in symbols(*terms_in(sizes)):
        slot = host.fields.get(handle(symbol.name, symbol.own_kinds, symbol.parts))
        if slot is not None and (name := copied_property(host.program, slot, DEVICE_LIMITS)):
            found[symbol.name, symbol.parts] = name
    return found
