"""The memory of a kernel under evaluation: what its buffers hold, and a record of each access."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace

from gridcheck.ir import nodes as ir
from gridcheck.ir.parameters import handle_table
from gridcheck.ir.types import BOOL, IntType, PointerType, RecordType, Type, VectorType
from gridcheck.kernel.types import is_float_data, scalar_size
from gridcheck.records.footprint import (
    Access,
    Argument,
    Footprint,
    FunctionConstant,
    Holder,
    KernelLine,
    Narrowing,
    Region,
    Texel,
    Use,
)
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Evaluator
from gridcheck.symbolic.evaluator.expressions import Frame
from gridcheck.symbolic.evaluator.memory import Gap, components
from gridcheck.symbolic.rewrite import Rewriter
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import FLOAT, Address, Pointer, Record, Value, handle

MAX_MEMBERS = 64
_ON_THE_GPU = t.THREAD | t.DATA | t.LOST | t.PENDING


@dataclass(slots=True)
class _CallEntry:
    """How a running call was reached."""

    path: tuple[Term, ...]
    callers: tuple[KernelLine, ...] | None = None


class Recorder(Evaluator):
    """With `stores_only`, nothing but the stores to buffers and textures is recorded."""

    counter_kind = t.THREAD
    unroll_first = False

    def __init__(self, function: ir.Function, signed: frozenset[str], stores_only: bool) -> None:
        super().__init__()
        self.kernel = function
        self.signed = signed
        self.stores_only = stores_only
        self.stores = 0
        self.footprint = Footprint(function.name, function.at)
        self.logs += [self.footprint.accesses, self.footprint.narrowings, self.footprint.uses]
        self._has_data = False
        self._entries: list[_CallEntry] = []
        self._sources: dict[str, Region] = {}
        self._in_loops: dict[str, Region] = {}
        self._made = Counter[tuple[str, str]]()
        self._lasting_names: dict[str, str] = {}

    def fresh_name(self, name: str) -> str:
        """A serial number counts all that came before, so each symbol also gets a name that counts only its like."""
        fresh, key = super().fresh_name(name), (name, self.frame.function.name if self.frame.function else "")
        self._made[key] += 1
        self._lasting_names[fresh] = f"{name}#{self._made[key]} in {key[1]}"
        return fresh

    def finished(self) -> Footprint:
        """The footprint with its loops resolved, and its symbols under their lasting names."""
        footprint, names, in_loops = self.footprint, self._lasting_names, self.resolver()

        def renamed(term: Term) -> Term:
            if term.op != "sym" or term.name not in names:
                return term
            if term.name in self._in_loops and term.kinds & t.DATA:  # data decides the loop's index after all
                self._sources[term.name] = self._in_loops[term.name]
            kinds = t.DATA if term.name in self._sources else term.own_kinds
            return t.symbol(names[term.name], term.lo, term.hi, kinds, term.parts)

        rename = Rewriter(kinds=_ON_THE_GPU, after=renamed)
        resolve = footprint.resolve = lambda term: rename(in_loops(term))

        def resolved(access: Access) -> Access:
            value, texel = access.value and resolve(access.value), access.texel
            if texel is not None:
                coordinates, extents = (tuple(map(resolve, terms)) for terms in texel[:2])
                texel = Texel(coordinates, extents, resolve(texel.level))
            return replace(access, offset=resolve(access.offset), guard=resolve(access.guard), value=value, texel=texel)

        accesses = dict.fromkeys(map(resolved, dict.fromkeys(footprint.accesses)))
        footprint.accesses = [access for access in accesses if access.guard is not t.FALSE]
        narrowings = ((n, resolve(n.value)) for n in dict.fromkeys(footprint.narrowings))
        footprint.narrowings = [
            replace(n, value=value, guard=resolve(n.guard))
            for n, value in narrowings
            if not value.kinds & (t.DATA | t.LOST) and (value.lo < n.type.lowest or value.hi > n.type.highest)
        ]
        footprint.uses = [replace(use, guard=resolve(use.guard)) for use in dict.fromkeys(footprint.uses)]
        footprint.origins = {names.get(name, name): gap for name, gap in self.origins.items()}
        footprint.sources = {names[name]: region for name, region in self._sources.items()}
        footprint.steps = self.steps
        footprint.gaps = list(dict.fromkeys(self.gaps))
        return footprint

    def entered(self, frame: Frame) -> None:
        del self._entries[len(self.frames) - 2 :]
        self._entries.append(_CallEntry(self.state.path))

    def calls(self) -> tuple[KernelLine, ...]:
        return self._calls_to(len(self.frames) - 1, self.at) or (KernelLine(self.kernel.name, self.kernel.at),)

    def line(self) -> ir.Location:
        return self.calls()[-1].at if self.frame.function and self.frame.function.library else self.at

    def _calls_to(self, depth: int, at: ir.Location) -> tuple[KernelLine, ...]:
        """The lines being run in the first `depth` frames. Those of a frame's callers stay while it runs."""
        if not depth:
            return ()
        frame, entry = self.frames[depth], self._entries[depth - 1]
        if entry.callers is None:
            entry.callers = self._calls_to(depth - 1, frame.called_at)
        function = frame.function
        if function is None or function.library:
            return entry.callers
        return (*entry.callers, KernelLine(function.name, at, function.at, t.all_of(entry.path)))

    def became_float(self, value: Value) -> None:
        """Until floats are read from memory, a test of one is a test of the thread's place, which may be a guard."""
        if not self._has_data and value is not FLOAT:
            lanes = value.items.values() if isinstance(value, Record) else [value]
            kinds = [lane.kinds for lane in lanes if isinstance(lane, Term)]
            if any(kind & t.DATA for kind in kinds):
                self.met_data()
            elif any(kind & t.THREAD for kind in kinds):
                self.float_kind = t.LOST

    def met_data(self) -> None:
        self._has_data, self.float_kind = True, t.DATA

    def touch(
        self,
        address: Address,
        type_: Type,
        store: bool,
        value: Value = None,
        atomic: bool = False,
        texel: Texel | None = None,
    ) -> None:
        region = address.region
        if self.state.alive and isinstance(region, Region):
            setting = region.constant and not address.offset.kinds & _ON_THE_GPU
            if not (self._has_data or store or setting) and is_float_data(type_):
                self.met_data()
            output = store and region.in_device
            self.stores += output
            if output or not self.stores_only:
                size, scalar, guard = type_.size or 1, scalar_size(type_), self.state.condition
                stored = value if isinstance(value, Term) and (atomic or isinstance(type_, IntType)) else None
                access = Access(region, address.offset, size, guard, store, scalar, self.calls(), stored, atomic, texel)
                self.footprint.accesses.append(access)

    def use(self, needed: Region | FunctionConstant) -> None:
        if self.state.alive and not self.stores_only:
            self.footprint.uses.append(Use(needed, self.state.condition, self.calls()[-1]))

    def load_raw(self, address: Address, type_: Type) -> Value:
        self.touch(address, type_, store=False)
        return self._contents(address, type_)

    def _contents(self, address: Address, type_: Type) -> Value:
        region, offset = address.region, address.offset
        assert isinstance(region, Region)
        if is_float_data(type_):
            return FLOAT
        uniform = region.space == "buffer" and not offset.kinds & _ON_THE_GPU
        if uniform and (held := _resource_at(region, offset, type_)):
            return Address(held, t.ZERO)
        parts = components(type_)
        if 0 < len(parts) <= MAX_MEMBERS:
            return Record({key: self._contents(Address(region, offset + at), inner) for key, inner, at in parts})
        if not isinstance(type_, IntType):
            return handle(self.fresh_name(region.name), t.DATA, (offset,))
        if uniform:
            name = f"{_place(region)} {offset.value} {type_.bits}"
            return self.argument(name, Argument(_label(region, offset), type_, region), (offset,))
        if region.constant and offset.kinds & _ON_THE_GPU == t.PENDING:
            # Not data: unrolling the loop would tell which argument this is.
            entry = self.integer(self.unknown(type_, f"`{region.name}` at a loop's index", t.LOST, (offset,)))
            self._in_loops[entry.name] = region
            return entry
        return self.word_of(region, offset, type_)

    def word_of(self, region: Region, offset: Term, type_: IntType) -> Term:
        word = self.integer(self.unknown(type_, f"`{region.name}`", t.DATA, (offset,)))
        self._sources[word.name] = region
        return word

    def argument(self, name: str, argument: Argument, parts: tuple[Term, ...] = ()) -> Term:
        self.footprint.arguments[name] = argument
        low = argument.type.lowest if name in self.signed else int(argument.measure is not None)
        kind = t.ARGUMENT | (0 if argument.region else t.CONSTANT)
        return t.symbol(name, low, argument.type.highest, kind, parts)

    def about(self, region: Region, argument: Argument) -> Term:
        """The symbol for something that the host knows of a region as a whole."""
        return self.argument(f"{argument.measure or 'presence'} of {_place(region)}", argument)

    def condition_of(self, value: Value) -> Term:
        if isinstance(value, Address) and isinstance(region := value.region, Region) and region.in_device:
            return t.truth(self.about(region, Argument(region.name, BOOL, region, presence=True)))
        return super().condition_of(value)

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
        if type(pointer) is Pointer and is_float_data(type_):
            return FLOAT
        return super().load(pointer, type_)

    def store(self, pointer: Value, type_: Type, value: Value) -> None:
        # No index depends on a float in a thread's own memory, so those are not kept.
        if isinstance(pointer, Pointer) and not isinstance(pointer.root, Term) and is_float_data(pointer.type):
            return
        super().store(pointer, type_, value)

    def follow_pointer(self, pointer: Value) -> Value:
        return self.follow(pointer.root, pointer.path) if isinstance(pointer, Pointer) else None

    def typed(self, value: Value, type_: Type) -> Value:
        if value is FLOAT and isinstance(type_, IntType):
            return self.unknown(type_, "the bits of a float", t.DATA)
        return super().typed(value, type_)

    def may_wrap(self, value: Term, type_: IntType, converted: bool) -> None:
        if self.stores_only or type_.bits > 32 or value.kinds & (t.DATA | t.LOST):
            return
        scaled = converted or (value.op == "sum" and any(len(monomial) > 1 for monomial, _ in value.args))
        if scaled and self.state.alive:
            self.footprint.narrowings.append(Narrowing(value, type_, converted, self.state.condition, self.calls()))

    def initial(self, cell: Hashable) -> Value:
        return handle("&", cell.kinds & t.DATA, (cell,)) if isinstance(cell, Term) else super().initial(cell)


def _resource_at(holder: Region, offset: Term, type_: Type) -> Region | None:
    """What a pointer or a handle in an argument buffer leads to."""
    space = "buffer" if isinstance(type_, PointerType) else handle_table(type_)
    if space is None:
        return None
    target, writable = (type_.target, not type_.const) if isinstance(type_, PointerType) else (type_, False)
    name = _label(holder, offset)
    return Region(space, holder.index, name, target, holder.at, writable=writable, holder=Holder(holder, offset))


def _place(region: Region) -> str:
    """Tells a region from all others of its kernel."""
    if region.holder is None:
        return f"{region.space} {region.index}"
    return f"{_place(region.holder.region)} at {region.holder.offset.rank}"


def _label(region: Region, offset: Term) -> str:
    """How the kernel spells what is at an offset in a buffer."""
    if offset.value is None:
        return f"{region.name}[…]"
    index, inside = divmod(offset.lo, region.type.size or 1)
    label, type_ = region.name if region.single else f"{region.name}[{index}]", region.type
    while not handle_table(type_) and (found := [part for part in components(type_) if part[2] <= inside]):
        key, type_, start = found[-1]
        label += f".{key}" if isinstance(key, str) else f"[{key}]"
        inside -= start
    return label.replace("[0].", ".")
