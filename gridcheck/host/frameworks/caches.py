"""What a program keeps between calls. A cache is read as on first use, which is right only if its key says it all."""

from __future__ import annotations

from dataclasses import replace

from gridcheck.host.frameworks.reading import Python, contents, doubt, one, remembered
from gridcheck.host.frameworks.values import Array, CustomKernel, Entries, Mutable, Shaders
from gridcheck.records.launch import HostFault, comes_from
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import Rewriter, symbols
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.show import show
from gridcheck.symbolic.solver import Solver
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Choice, Value, handle, is_handle, terms_in


def mutated(host: Python, value: Value, name: str) -> Value:
    """A container that other code changes. An empty dict is taken for a cache, and any other is unknown."""
    value = one(host, value)
    if not isinstance(value, Mutable):
        return value
    if isinstance(found := contents(host, value), Entries) and not found.pairs:
        host.state.heap[value.cell] = replace(found, cache=True)
        return value
    return handle(host.fresh_name(name), t.INPUT, nullable=False)


def _makings(value: Value) -> list[Term]:
    """The numbers and the choices that went into a value."""
    if isinstance(value, Choice):
        return [value.condition, *_makings(value.then), *_makings(value.otherwise)]
    if isinstance(value, CustomKernel):
        return terms_in((value.source, value.header))
    return terms_in((value.shape, value.contents) if isinstance(value, Array) else value)


def holds_kernel(value: Value) -> bool:
    if isinstance(value, Choice):
        return holds_kernel(value.then) or holds_kernel(value.otherwise)
    return isinstance(value, CustomKernel | Shaders)


def check_kept(host: Python, key: Value, value: Value, is_global: bool = False) -> None:
    """Two calls are compared, each with arguments of its own. The object that they are called on is the same."""
    entry = host.frames[1].function if len(host.frames) > 1 else None
    arguments = [each for each in host.parameters if each.name != "self"]
    made, keyed = _makings(value), terms_in(key)
    varying = [each for each in symbols(*made) if comes_from(each, arguments)]
    whole = [each for each in keyed if is_handle(each)]
    varying = [each for each in varying if not comes_from(each, whole)]
    if entry is None or not varying:
        return
    second = Rewriter({each: t.symbol(f"again#{each.rank}", each.lo, each.hi, t.INPUT) for each in varying})
    same_key = t.all_of(t.equal(term, second(term)) for term in keyed)
    differs = t.any_of(t.negate(t.equal(term, second(term))) for term in made)
    if Solver().possible(t.both(host.state.condition, second(host.state.condition)), same_key, differs):
        name = show(next((each for each in varying if each not in symbols(*keyed)), varying[0]))
        is_plain = not any(each.kinds & t.LOST or each.role is Role.MADE for each in symbols(*keyed, *made))
        if is_global and is_plain and holds_kernel(value):
            message = f"the kernel is made for one `{name}`, and a later call with another gets it from the cache"
            fault = HostFault("jit-mismatch", message, f"put `{name}` in the key that the kernel is kept under")
            remembered(host).faults.append((host.state.condition, fault))
        else:
            doubt(host, f"what an earlier call kept may have been made for another `{name}`")
