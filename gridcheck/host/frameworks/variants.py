"""The forms that one launch takes: for each rank, dtype and compile-time size that has to be fixed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gridcheck.host.frameworks import shapes
from gridcheck.host.frameworks.dtypes import DTYPES
from gridcheck.host.frameworks.reading import Python, admitted, sample
from gridcheck.host.frameworks.values import Array, Axes
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.model import Model
from gridcheck.symbolic.rewrite import substitute, symbols
from gridcheck.symbolic.show import show
from gridcheck.symbolic.solver import Solver
from gridcheck.symbolic.terms import Term

MOST_VARIANTS = 12
_MOST_OPEN_AXES = 3  # of an input that reads are held to; the solver gives up on longer products
_FEW_DTYPES = 4
_FEW_SIZES = 8
_LARGEST_BOUND = 1 << 16
_USUAL_SIZES = (128, 64, 32, 4, 256, 8, 2, 1)
_ODD_SIZES = (48, 33, 96, 40, 6, 3)


@dataclass(frozen=True)
class Variant:
    """`doubts` keep it from being judged, and with `unread` it stands for values that no variant has."""

    condition: Term = t.TRUE
    fixed: Mapping[Term, int] = field(default_factory=dict)
    stand_ins: Mapping[Term, shapes.StandIn] = field(default_factory=dict)
    assumed: tuple[str, ...] = ()
    guessed: tuple[Term, ...] = ()  # the dtypes that the code leaves open
    doubts: tuple[str, ...] = ()
    unread: str | None = None

    @property
    def assumptions(self) -> tuple[str, ...]:
        types = ", ".join(f"`{show(each)}` is {DTYPES[self.fixed[each]].name}" for each in self.guessed)
        return tuple(dict.fromkeys([*self.assumed, *[f"one choice of types stands for all: {types}"] * bool(types)]))

    def with_value(self, term: Term, value: int) -> Variant:
        return replace(self, condition=t.both(self.condition, t.equal(term, value)), fixed={**self.fixed, term: value})

    def value(self, term: Term) -> int | None:
        if term in self.fixed:
            return self.fixed[term]
        return substitute(term, {each: t.const(value) for each, value in self.fixed.items()}).value

    def axes(self, array: Array) -> list[Term]:
        def spelled(axes: Axes) -> Sequence[Term]:
            every = self.stand_ins[axes.array].axes
            return every[axes.start : len(every) + axes.stop]

        return [size for each in array.shape for size in (spelled(each) if isinstance(each, Axes) else [each])]

    def is_guess(self, array: Array) -> bool:
        return any(self.stand_ins[each.array].is_guess for each in array.shape if isinstance(each, Axes))


class LaunchForms:
    """`used` are the symbols that the launch or the way to it mentions."""

    def __init__(self, host: Python, terms: Iterable[Term]) -> None:
        self._host, self._solver = host, Solver()
        self._tested = {*symbols(host.state.condition)}
        self.used = {*symbols(*terms), *self._tested}
        self.all = [Variant()]

    def _refine(self, each: Callable[[Variant, Term], Iterable[Variant]]) -> None:
        whole = self._host.state.condition
        found = [new for old in self.all for new in ([old] if old.unread else each(old, t.both(whole, old.condition)))]
        rest = Variant(unread=f"one of more than {MOST_VARIANTS} forms of the kernel")
        self.all = found if len(found) <= MOST_VARIANTS else [*found[: MOST_VARIANTS - 1], rest]

    def is_related(self, variant: Variant, array: Array, told: Iterable[Term], grid: Sequence[Term]) -> bool:
        """Whether the array's size follows from what the kernel is `told`. Python seldom says that two shapes agree,
        so any other size is no limit to hold the kernel to.
        """
        axes = variant.axes(array)
        own, related = {*symbols(*axes)}, {*symbols(*told)}
        if sum(size.value is None for size in axes) > _MOST_OPEN_AXES:
            return False
        # An axis of one may stand for a size that callers keep at one.
        if variant.doubts or (own and t.ONE in axes and not own.issuperset(symbols(*grid))):
            return False
        tests = t.conjuncts(t.both(self._host.state.condition, variant.condition))
        sides = [[{*symbols(*each)} for each in t.polynomial(test.args[0])] for test in tests if test.op == "eq"]
        for _ in sides:
            for equation in sides:
                if len(loose := [each for each in equation if not each <= related]) == 1:
                    related |= loose[0]
        # A size that is held to be at least one of those is a capacity.
        for test in (test for test in tests if test.op == "ge"):
            terms = t.polynomial(test.args[0])
            above, below = ({*symbols(*(a for m in terms if terms[m] * sign > 0 for a in m))} for sign in (1, -1))
            related |= above if len(above) == 1 and set() < below <= related | {*symbols(*grid)} else set()
        return own <= related

    def fix_ranks(self, arrays: Sequence[tuple[Array, int]]) -> None:
        """Each array comes with how many of its axes the kernel reads."""
        host = self._host
        spans = [(each, least - len(a.shape) + 1) for a, least in arrays for each in a.shape if isinstance(each, Axes)]
        for root in dict.fromkeys([*(axes.array for axes, _ in spans), *shapes.arrays_read(host, self.used)]):
            own = [axes for axes, _ in spans if axes.array is root]
            least = max((n + axes.start - axes.stop for axes, n in spans if axes.array is root and n > 0), default=0)
            self._refine(lambda old, context: self._ranks(old, context, root, own, least))  # noqa: B023

    def _ranks(self, old: Variant, context: Term, root: Term, spans: list[Axes], least: int) -> Iterator[Variant]:
        rank = shapes.rank_input(self._host, root)
        listed = admitted(self._solver, context, rank, 5) if rank in self._tested else None
        ranks: Sequence[int | None] = listed or [rank.value]
        for each in ranks:
            found = shapes.stand_in(self._host, root, self.used, spans, each, least)
            if found.ties is not t.FALSE:
                yield replace(
                    old, condition=t.both(old.condition, found.ties), stand_ins={**old.stand_ins, root: found}
                )

    def fix_dtype(self, code: Term, liked: Callable[[Variant], Sequence[int]]) -> None:
        """All the dtypes that the code admits, or else the first of the `liked` that it does."""

        def of_symbol(symbol: Term, old: Variant, context: Term) -> list[Variant]:
            if old.value(symbol) is not None:
                return [old]
            is_free = symbol not in self._tested
            if not is_free and (few := admitted(self._solver, context, symbol, _FEW_DTYPES)) is not None:
                return [old.with_value(symbol, each) for each in few]
            fitting = (each for each in liked(old) if is_free or self._solver.possible(context, t.equal(symbol, each)))
            if (chosen := next(fitting, None)) is None:
                return [old]
            return [replace(old.with_value(symbol, chosen), guessed=(*old.guessed, symbol))]

        for symbol in (each for each in symbols(code) if each in self._host.inputs.enums):
            self._refine(lambda old, context: of_symbol(symbol, old, context))  # noqa: B023
        self._refine(lambda old, context: self._cases(old, context, code))

    def _cases(self, old: Variant, context: Term, code: Term) -> list[Variant]:
        few = None if old.value(code) is not None or code.op != "ite" else admitted(self._solver, context, code, 4)
        return [old] if few is None else [old.with_value(code, each) for each in few]

    def fix_size(self, size: Term) -> None:
        self._refine(lambda old, context: [old] if old.value(size) is not None else self._sizes(old, context, size))

    def _sizes(self, old: Variant, context: Term, size: Term) -> list[Variant]:
        """Samples can show a fault only where the code itself bounds the size. They never prove."""
        solver = self._solver
        if (few := admitted(solver, context, size, _FEW_SIZES)) is not None:
            return [old.with_value(size, each) for each in few]
        usual = sample(solver, context, size, _USUAL_SIZES)
        what = f"`{show(size)}`, which the kernel needs as a constant"
        if usual is None:
            return [replace(old, unread=f"a source that depends on {what}")]
        if old.doubts or solver.possible(context, t.less(t.const(_LARGEST_BOUND), size)):
            return [
                replace(
                    old.with_value(size, usual), doubts=(*old.doubts, f"nothing in view lists the values of {what}")
                )
            ]
        values = {usual, sample(solver, context, size, _ODD_SIZES) or usual, self._greatest(context, size, usual)}
        rest = replace(old, unread=f"a source that was read for only {len(values)} values of {what}")
        return [*(old.with_value(size, each) for each in sorted(values)), rest]

    def _greatest(self, context: Term, size: Term, low: int) -> int:
        high, context = _LARGEST_BOUND, self._solver.related(context, size)
        while low < high:
            model: Model | None = self._solver.attempt(context, t.at_least(size, middle := (low + high + 1) // 2))
            low, high = (model(size), high) if model else (low, middle - 1)
        return low
