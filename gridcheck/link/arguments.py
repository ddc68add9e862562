"""Gives each argument that a kernel reads the value that the host bound, by buffer index and byte layout."""

from __future__ import annotations

from dataclasses import dataclass

from gridcheck.ir.types import IntType
from gridcheck.records.footprint import Argument, Footprint
from gridcheck.records.launch import BufferSlice, Launch, Pipeline, Placed, Step
from gridcheck.records.resources import read_buffer
from gridcheck.records.run import HostRun
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import Rewriter
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Bytes, Record, Value, alternatives, pointed_at


@dataclass(frozen=True)
class Option:
    """One thing that a slot may hold. `value` is 0 where nothing is set, and a handle where that is unknown."""

    condition: Term
    value: Value
    at: Step | None


def options(table: Value, slot: int | str) -> list[Option]:
    """What a table of bindings, lengths or function constants may hold in a slot."""
    found = []
    for chosen, leaf in alternatives(table):
        entry = leaf.get(slot) if isinstance(leaf, Record) else leaf
        for held, placed in alternatives(entry):
            inner, at = (placed.value, placed.at) if isinstance(placed, Placed) else (placed, None)
            split = [(t.TRUE, inner)] if isinstance(inner, Term) else alternatives(inner)
            found += [Option(t.all_of((chosen, held, also)), value, at) for also, value in split]
    return [option for option in found if option.condition is not t.FALSE]


def constant_options(pipeline: Pipeline, argument: Argument) -> list[Option]:
    """A function constant can be set by its index or by its name."""
    by_index = options(pipeline.constants, argument.slot)
    if any(option.value is not t.ZERO for option in by_index):
        return by_index
    return options(pipeline.constants, argument.label.rpartition("::")[2])


class Arguments:
    """`bind` replaces a footprint's argument symbols with host terms. Launch sizes are left to `Threads`."""

    def __init__(self, run: HostRun, launch: Launch, pipeline: Pipeline, footprint: Footprint) -> None:
        self._run, self._launch, self._pipeline, self._footprint = run, launch, pipeline, footprint
        self.bind = Rewriter(kinds=t.ARGUMENT, after=self._host_value)

    def _host_value(self, term: Term) -> Term:
        argument = self._footprint.arguments.get(term.args[0]) if term.op == "sym" else None
        if argument is None:
            return term
        if argument.region is None:
            found, offset = constant_options(self._pipeline, argument), t.ZERO
        else:
            found, offset = options(self._launch.bindings, argument.region.index), term.args[1][0]
        if argument.presence:
            known = all(isinstance(option.value, Bytes) or option.value is t.ZERO for option in found)
            present = t.any_of(option.condition for option in found if option.value is not t.ZERO)
            return present if known else self._unknown(argument, offset, t.LOST)
        # Reading what is not bound is undefined, and is another rule's matter.
        bound = [option for option in found if option.value is not t.ZERO and option.value is not None]
        result = self._read(bound.pop().value, offset, argument) if bound else self._unknown(argument, offset, t.LOST)
        for option in bound:
            result = t.ite(option.condition, self._read(option.value, offset, argument), result)
        return t.truth(result) if argument.type.bits == 1 else result

    def _read(self, value: Value, offset: Term, argument: Argument) -> Term:
        memory, wanted = self._run.memory, argument.type
        result: Value = None
        if isinstance(value, Bytes) and (offset + wanted.size - value.length).lo <= 0:
            found = memory.locate(value.value, value.type, value.offset + offset)
            # The low bytes of a wider integer are its value for as long as it fits.
            if found is not None and isinstance(found[1], IntType) and found[1].size >= wanted.size:
                result = memory.typed(*found)
        elif isinstance(value, BufferSlice):
            contents = (self._launch.memory or {}).get(pointed_at(value.buffer))
            unwritten = self._unknown(argument, offset, t.DATA)
            result = read_buffer(memory, contents, value.offset + offset, wanted, unwritten)[0]
        return result if isinstance(result, Term) else self._unknown(argument, offset, t.LOST)

    def _unknown(self, argument: Argument, offset: Term, kind: int) -> Term:
        name = f"the value of `{argument.label}`#"
        return t.symbol(name, 0, argument.type.highest, kind, (offset,))
