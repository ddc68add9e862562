"""Turns a kernel's stores into pieces over the threads of one launch, in cases that each have a single layout."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from gridcheck.link.pairing import Pairing, open_choice, scenarios
from gridcheck.link.threads import ThreadVariable
from gridcheck.proof.layout.guards import bounds, uniform_part
from gridcheck.proof.layout.linearize import Piece, linearized
from gridcheck.proof.layout.numerators import numerators
from gridcheck.proof.layout.straighten import forwards, unclamped
from gridcheck.records.footprint import GROUP, IDS, Access, Region
from gridcheck.records.launch import BufferSlice
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import exact_quotient
from gridcheck.symbolic.rewrite import Rewriter, assuming, subterms, symbols
from gridcheck.symbolic.terms import Term

_MAX_BRANCHES = 8
_MAX_STEP_VALUES = 8


def is_held(atom: Term) -> bool:
    """A kernel argument that is kept as a symbol, so that a stride stays one even where the host passes a number."""
    return bool(atom.kinds & t.ARGUMENT) and not atom.kinds & t.THREAD


def _merged(accesses: list[Access]) -> list[Access]:
    """One access for those that differ only in their guards."""
    grouped: dict[tuple[Region, Term, int], list[Access]] = defaultdict(list)
    for access in accesses:
        grouped[access.region, access.offset, access.size].append(access)
    return [replace(alike[0], guard=t.any_of_factored(a.guard for a in alike)) for alike in grouped.values()]


def _steps(pairing: Pairing, stores: list[Access]) -> list[Term]:
    """The arguments that act as tile sizes rather than as strides or extents."""
    found: list[Term] = []
    for part in subterms((term for store in stores for term in (store.offset, store.guard)), t.ARGUMENT):
        if part.op == "pow2":
            found += symbols(part)
        elif part.op == "sym" and part.args[4] & t.CONSTANT and pairing.bind(part).finite:
            found.append(part)
    for store in stores:
        found += [s for bound in bounds(store.guard) for s in _factors(bound.varying)]
    for store in stores:
        for axis, size in enumerate(pairing.grid):
            divisor = numerators(size, pairing.run.quotients)[0].divisor
            in_tile = _factors(store.offset, but=(GROUP[axis],))
            for symbol in _factors(store.offset, only=GROUP[axis]) if divisor.value != 1 else ():
                value = pairing.bind(symbol)
                tile_like = value.finite or value in pairing.group
                if (
                    symbol not in in_tile
                    and tile_like
                    and value.value != 1
                    and exact_quotient(divisor, value) is not None
                ):
                    found.append(symbol)
    found += [symbol for store in stores for symbol in _element_strides(pairing, store)]
    return [s for s in dict.fromkeys(found) if s.args[0] in pairing.footprint.arguments]


def _element_strides(pairing: Pairing, store: Access) -> Iterator[Term]:
    """Strides in bytes that are the size of an element, and so make no dimension of their own."""
    for monomial, coefficient in t.polynomial(store.offset).items():
        held = [atom for atom in monomial if is_held(atom)]
        in_bytes = len(held) == 1 and len(monomial) > 1 and held[0].op == "sym" and coefficient % store.scalar
        if in_bytes and _bound_to(pairing, held[0], store.size):
            yield held[0]


def _bound_to(pairing: Pairing, argument: Term, value: int) -> bool:
    host = pairing.bind(argument)
    if host.value is None and host.op == "sym" and pairing.solver.implies(pairing.context, t.equal(host, value)):
        pairing.learn(host, t.const(value))
    return pairing.bind(argument).value == value


def _factors(term: Term, only: Term | None = None, but: tuple[Term, ...] = ()) -> list[Term]:
    """The arguments by which something that differs between threads is multiplied."""
    found = []
    for monomial in t.polynomial(term):
        varying = [atom for atom in monomial if atom.kinds & t.THREAD]
        if varying and (only is None or only in varying) and not any(atom in but for atom in varying):
            found += symbols(*filter(is_held, monomial))
    return found


def _live_stores(pairing: Pairing) -> list[Access]:
    """The stores with each test that the launch settles decided."""
    sizes = {size: value for size, value in pairing.threads().ids.items() if size not in IDS}
    sizes = {size: value for size, value in sizes.items() if not value.kinds & t.THREAD}
    sized = Rewriter(sizes, t.ARGUMENT)

    def decided(term: Term) -> Term:
        if term.op in t.CONDITIONS and not term.kinds & t.THREAD:
            bound = pairing.bind(sized(term))
            return bound if bound.value is not None else term
        return term

    decide = Rewriter(kinds=t.ARGUMENT, after=decided)
    stores = (replace(a, offset=decide(a.offset), guard=decide(a.guard)) for a in pairing.footprint.outputs)
    return _merged([store for store in stores if store.guard is not t.FALSE])


def _layout_choice(pairing: Pairing) -> Term | None:
    """Something that the inputs decide, and that changes the form of the grid or of an output index."""
    if choice := open_choice([*pairing.grid, *(size for size in pairing.group if size.finite)]):
        return choice
    stores = _live_stores(pairing)
    if choice := open_choice(map(pairing.bind, _steps_in_indices(pairing, stores)), _MAX_STEP_VALUES):
        return choice
    choices = [p.args[0] for p in subterms((s.offset for s in stores), 0, False) if p.op == "ite"]
    kinds = [(s, frozenset(_factors(s.offset)), IDS.intersection(symbols(s.offset))) for s in stores]
    for store, strides, ids in kinds:
        for other, other_strides, other_ids in kinds:
            if store.region == other.region and (strides, ids) != (other_strides, other_ids):
                choices += [p for p in t.conjuncts(uniform_part(store.guard)) if p not in t.conjuncts(other.guard)]
    for choice in dict.fromkeys(choices):
        if not choice.kinds & (t.THREAD | t.DATA):
            bound = pairing.on_threads(choice)[1][0]
            if bound.value is None and not bound.kinds & (t.THREAD | t.DATA) and bound not in pairing.settled:
                return bound
    return None


def _steps_in_indices(pairing: Pairing, stores: list[Access]) -> list[Term]:
    indices = [*(store.offset for store in stores), *(b.varying for store in stores for b in bounds(store.guard))]
    used = set(subterms(indices, t.ARGUMENT))
    return [step for step in _steps(pairing, stores) if step in used]


def store_cases(pairing: Pairing) -> Iterator[tuple[Pairing, dict[Region, list[Piece]]]]:
    for case in scenarios(pairing, _layout_choice):
        stores = _live_stores(case)
        threads = case.threads(*(term for store in stores for term in (store.offset, store.guard)))
        steps = {step: case.bind(step) for step in _steps(case, stores)}
        place = Rewriter({**threads.ids, **steps}, t.THREAD | t.ARGUMENT)
        pieces: dict[Region, list[Piece]] = defaultdict(list)
        for store in stores:
            offset, guard = place(store.offset), place(store.guard)
            loops = [s for s in subterms([offset, guard], t.THREAD) if _is_counter(s) and s not in threads.variables]
            variables = {**threads.variables, **{s: ThreadVariable("loop", _rounds(s, guard)) for s in loops}}
            whole = Piece(store, offset, guard, variables, threads.extra)
            for piece in _branches(whole, case):
                plain = linearized(_without_halo(unclamped(piece)), case.bind, with_loops=_is_allocated(store, case))
                pieces[store.region].append(forwards(plain, case))
        yield case, {region: found for region, found in pieces.items() if found}


def _without_halo(piece: Piece) -> Piece:
    """Threads that only load the halo of a tile store nothing, so the others are counted from the first that does."""
    used = symbols(piece.offset)
    placing = {each.axes for symbol, each in piece.variables.items() if symbol in used and each.role == "grid"}
    for symbol, variable in piece.variables.items():
        if variable.role == "local" and variable.axes in placing and symbol in used:
            tests = [test for test in t.conjuncts(piece.guard) if test.op in ("ge", "ne")]
            least = [1 if test.op == "ne" else (symbol - test.args[0]).lo for test in tests if _is_floor(test, symbol)]
            if halo := max(least, default=0):
                inner = t.symbol(f"{symbol.name} past the halo", 0, max(symbol.hi - halo, 1), t.THREAD)
                variables = {s: v for s, v in piece.variables.items() if s is not symbol}
                variables[inner] = variable._replace(size=variable.size - halo)
                piece = replace(piece.rewritten(Rewriter({symbol: inner + halo}, t.THREAD)), variables=variables)
    return piece


def _is_floor(test: Term, symbol: Term) -> bool:
    least = (symbol - test.args[0]).value
    return least is not None and (least > 0 if test.op == "ge" else least == 0)


def _is_allocated(store: Access, pairing: Pairing) -> bool:
    """Only then is there a length to fill, for which coordinates are worth the solver's work."""
    held = (option.value for option in pairing.held(store.region))
    return any(isinstance(each, BufferSlice) and each.buffer in pairing.run.allocations for each in held)


def _rounds(counter: Term, guard: Term) -> Term:
    """How many values a loop's counter takes. A constant of the pipeline may allow fewer than its range."""
    own = (bound for bound in bounds(guard) if bound.always and bound.varying is counter)
    return t.const(min([counter.hi + 1, *(bound.limit.lo for bound in own if (bound.limit.value or 0) > 0)]))


def _is_counter(term: Term) -> bool:
    return term.op == "sym" and term.args[4] == t.THREAD


def _branches(piece: Piece, pairing: Pairing, budget: int = _MAX_BRANCHES) -> Iterator[Piece]:
    """The piece, split wherever its index is a choice that differs between threads."""
    if piece.guard is t.FALSE:
        return
    tests = (part for part in subterms([piece.offset], t.THREAD, False) if part.op in ("eq", "ne"))
    for counter in symbols(*tests, kinds=t.THREAD):
        variable = piece.variables.get(counter)
        if variable and variable.role == "loop" and variable.size.hi <= budget:  # it walks a table of offsets
            for value in range(variable.size.hi):
                row = piece.rewritten(Rewriter({counter: t.const(value)}, t.THREAD))
                yield from _branches(row, pairing, budget // variable.size.hi)
            return
    choices = (p for p in subterms([piece.offset], t.THREAD, False) if p.op == "ite" and p.args[0].kinds & t.THREAD)
    choice = next(choices, None)
    if choice is None or budget < 2:
        yield piece
        return
    sides = []
    for held in (choice.args[0], t.negate(choice.args[0])):
        side = piece.rewritten(Rewriter(assuming([held]), t.THREAD))
        side = replace(side, guard=t.both(side.guard, held))
        if pairing.solver.possible(pairing.context, pairing.bind(t.both(side.guard, side.domain))):
            sides.append(side)
    for side in sides:
        yield from _branches(side, pairing, budget // len(sides))
