"""Gives each argument that a kernel reads the value that the host bound, by buffer index and byte layout."""

from __future__ import annotations

from dataclasses import dataclass, replace

from gridcheck.ir.types import SIZE, IntType, Type
from gridcheck.kernel.parameters import argument_ids
from gridcheck.link.threads import WordReader
from gridcheck.records.footprint import Argument, Footprint, Holder, Region, Space
from gridcheck.records.launch import BufferSlice, Constant, Launch, Pipeline, Placed, Step
from gridcheck.records.resources import Texture, read_buffer, slice_at
from gridcheck.records.run import HostRun
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import exact_quotient
from gridcheck.symbolic.rewrite import Rewriter, branches
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Bytes, Record, Value, alternatives, handle


@dataclass(frozen=True)
class Option:
    """One thing that a slot may hold. `value` is 0 where nothing is set, and a handle where that is unknown."""

    condition: Term
    value: Value
    at: Step | None
    constant: Constant | None = None

    @property
    def data_type(self) -> Type | None:
        return self.constant.data_type if self.constant else None


def options(table: Value, slot: int | str) -> list[Option]:
    """What a table of bindings, lengths or function constants may hold in a slot."""
    found = []
    for chosen, leaf in alternatives(table):
        entry = leaf.get(slot) if isinstance(leaf, Record) else leaf
        for held, placed in alternatives(entry):
            inner, at = (placed.value, placed.at) if isinstance(placed, Placed) else (placed, None)
            split = [(t.TRUE, inner)] if isinstance(inner, Term) else alternatives(inner)
            constant = placed if isinstance(placed, Constant) else None
            found += [Option(t.all_of((chosen, held, also)), value, at, constant) for also, value in split]
    return [option for option in found if option.condition is not t.FALSE]


def constant_options(pipeline: Pipeline, slot: int | str, name: str) -> list[Option]:
    """A function constant can be set by its index or by its name."""
    found = options(pipeline.constants, slot)
    if all(option.value is t.ZERO for option in found):
        found = options(pipeline.constants, name.rpartition("::")[2])
    return [replace(each, at=each.constant.set_for(pipeline)) if each.constant else each for each in found]


def launch_tables(launch: Launch) -> dict[Space, Record]:
    return {
        "buffer": launch.bindings,
        "texture": launch.textures,
        "sampler": launch.samplers,
        "scratch": launch.scratch,
    }


def is_empty(value: Value) -> bool:
    """Whether a slot was never set, or was set to nil."""
    if isinstance(value, BufferSlice | Texture):
        value = value.buffer if isinstance(value, BufferSlice) else value.identity
    return value is t.ZERO


def unwritten_word(place: BufferSlice, type_: IntType) -> Term:
    """A word that the host's code does not write. It is the same for every kernel that reads it."""
    index = exact_quotient(place.offset, t.const(type_.size))
    name = f"{show(place.buffer)}[{'…' if index is None else show(index)}]#{place.buffer.rank} at {place.offset.rank} "
    return t.symbol(name, 0, type_.highest, t.DATA)


class Arguments:
    """`bind` replaces a footprint's argument symbols with host terms. Launch sizes are left to `Threads`."""

    def __init__(
        self, run: HostRun, launch: Launch, pipeline: Pipeline, footprint: Footprint, word: WordReader | None = None
    ) -> None:
        self._run, self._launch, self._pipeline, self._footprint, self._word = run, launch, pipeline, footprint, word
        self._held: dict[Region, list[Option]] = {}
        self.bind = Rewriter(kinds=t.ARGUMENT, after=self._host_value)

    def held(self, region: Region) -> list[Option]:
        """What the host gives the kernel for one of its parameters, or for what it finds in an argument buffer."""
        if region not in self._held:
            self._held[region] = self._in_holder(region, region.holder) if region.holder else self._in_table(region)
        return self._held[region]

    def _in_table(self, region: Region) -> list[Option]:
        return options(launch_tables(self._launch).get(region.space), region.index)

    def _in_holder(self, region: Region, holder: Holder) -> list[Option]:
        offset = self.bind(holder.offset)
        return [
            Option(t.both(outer.condition, inner.condition), inner.value, inner.at or outer.at)
            for outer in self.held(holder.region)
            for inner in self._named_in(outer.value, offset, region, holder.region.type)
        ]

    def _named_in(self, bound: Value, offset: Term, region: Region, layout: Type) -> list[Option]:
        """An argument buffer is filled by an encoder, or with GPU addresses, or by code that is not in view."""
        memory, lost = self._run.memory, handle(f"what `{region.name}` refers to#", t.LOST)
        address: Value = None
        if isinstance(bound, BufferSlice) and bound.buffer in self._launch.encoded:
            id_ = argument_ids(layout).get(offset.value)
            return [Option(t.TRUE, lost, None)] if id_ is None else options(self._launch.encoded[bound.buffer], id_)
        if isinstance(bound, BufferSlice):
            contents = self._launch.contents(bound.buffer)
            address = read_buffer(memory, contents, bound.offset + offset, SIZE, None)[0]
        elif isinstance(bound, Bytes):
            address = memory.read_bytes(bound, offset, SIZE)
        if region.space != "buffer" or not isinstance(bound, BufferSlice | Bytes):
            return [Option(t.TRUE, lost, None)]
        outside = BufferSlice(handle(f"{region.name}#", t.INPUT, nullable=False), t.ZERO)
        addresses = branches(address).items() if isinstance(address, Term) else [(t.ONE, t.TRUE)]
        return [Option(held, slice_at(each) or outside, None) for each, held in addresses]

    def _host_value(self, term: Term) -> Term:
        argument = self._footprint.argument(term)
        if argument is None:
            return term
        offset, region = term.parts[0] if term.parts else t.ZERO, argument.region
        found = self.held(region) if region else constant_options(self._pipeline, argument.slot, argument.label)
        if argument.presence:
            known = region or all(isinstance(option.value, Bytes) or option.value is t.ZERO for option in found)
            present = t.any_of(option.condition for option in found if not is_empty(option.value))
            return present if known else self._unknown(argument, offset, t.LOST)
        # Reading what is not bound is undefined, and is another rule's matter.
        bound = [option for option in found if not is_empty(option.value) and option.value is not None]
        result = self._read(bound.pop().value, offset, argument) if bound else self._unknown(argument, offset, t.LOST)
        for option in bound:
            result = t.ite(option.condition, self._read(option.value, offset, argument), result)
        return t.truth(result) if argument.type.bits == 1 else result

    def _read(self, value: Value, offset: Term, argument: Argument) -> Term:
        memory, wanted = self._run.memory, argument.type
        result: Value = None
        if argument.measure is not None:
            result = getattr(value, argument.measure, None)
        elif isinstance(value, Bytes) and (offset + wanted.size - value.length).lo <= 0:
            found = memory.locate(value.value, value.type, value.offset + offset)
            # The low bytes of a wider integer are its value for as long as it fits.
            if found is not None and isinstance(found[1], IntType) and found[1].size >= wanted.size:
                result = memory.typed(*found)
        elif isinstance(value, BufferSlice):
            result = self._read_word(value, offset, argument)
        return result if isinstance(result, Term) else self._unknown(argument, offset, t.LOST)

    def _read_word(self, bound: BufferSlice, offset: Term, argument: Argument) -> Value:
        place, end = BufferSlice(bound.buffer, bound.offset + offset), offset.hi + argument.type.size
        stores = (store for store in self._footprint.outputs if store.region == argument.region)
        if any(store.offset.lo < end and offset.lo < store.offset.hi + store.size for store in stores):
            return self._unknown(argument, place.offset, t.DATA)  # another thread may have changed it
        contents = self._launch.contents(place.buffer)
        unwritten = unwritten_word(place, argument.type)
        initial = read_buffer(self._run.memory, contents, place.offset, argument.type, unwritten)[0]
        return self._word(place, argument.type, initial) if self._word and isinstance(initial, Term) else initial

    def _unknown(self, argument: Argument, offset: Term, kind: int) -> Term:
        name = f"{argument.label}#" if argument.measure else f"the value of `{argument.label}`#"
        return t.symbol(name, 0, argument.type.highest, kind, (offset,))
