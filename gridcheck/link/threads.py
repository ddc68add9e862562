"""The threads of a launch as a few integer variables, in terms of which the kernel's ids are written."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gridcheck.ir.types import IntType
from gridcheck.records import footprint as f
from gridcheck.records.launch import AXES, BufferSlice
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import ceil_div, exact_quotient
from gridcheck.symbolic.rewrite import Rewriter
from gridcheck.symbolic.terms import Term

_MOST_PER_AXIS = 1 << 32

WordReader = Callable[[BufferSlice, IntType, Term], Term]


@dataclass(frozen=True)
class Grid:
    """What earlier launches make of this one. `writers` has, for an axis of an indirect grid, the line that wrote it.

    `word` gives a word of a buffer as this launch finds it, from the value that it had before any kernel ran.
    """

    sizes: tuple[Term, ...]
    writers: dict[str, f.KernelLine] = field(default_factory=dict)
    word: WordReader = lambda place, type_, initial: initial


class ThreadVariable(NamedTuple):
    """A value in `[0, size)`. A `grid` variable counts threadgroups or, if `single`, threads. `fold` is a remainder."""

    role: Literal["grid", "local", "fold", "loop"]
    size: Term
    axes: str = ""
    single: bool = False
    width: Term = t.ONE  # how many values come with each threadgroup that the host asks for
    groups: Term | None = None  # `size / width`, as the host wrote it
    rounded: bool = False  # its size is a quotient made here, which says nothing of what the host meant
    mirrored: bool = False  # it counts from the far end of an index that runs backwards, whose bound is its size

    @property
    def asked(self) -> Term:
        """The number that the host passed."""
        return self.size if self.groups is None else self.groups


@dataclass
class Threads:
    """`ids` also has the launch's sizes. `extra` is what partial threadgroups add to the variables' own ranges."""

    ids: dict[Term, Term] = field(default_factory=dict)
    variables: dict[Term, ThreadVariable] = field(default_factory=dict)
    extra: Term = t.TRUE

    def add(self, name: str, variable: ThreadVariable, at_least: int = 2) -> Term:
        # A variable with one value stays a symbol, so that the index still shows how far it would step.
        symbol = t.symbol(name, 0, min(max(variable.size.hi, at_least), _MOST_PER_AXIS) - 1, t.THREAD)
        self.variables[symbol] = variable
        return symbol

    @property
    def domain(self) -> Term:
        return t.all_of([self.extra, *(t.less(symbol, v.size) for symbol, v in self.variables.items())])


def launched(grid: Sequence[Term], group: Sequence[Term], counts_threads: bool, used: Collection[Term]) -> Threads:
    """Picks the fewest variables that can express the ids in `used`."""
    threads = Threads()
    ids = threads.ids
    sizes: list[Term] = []
    for axis, (count, width) in enumerate(zip(grid, group, strict=True)):
        name = AXES[axis]
        whole = exact_quotient(count, width) if counts_threads else count
        groups = ceil_div(count, width) if whole is None else whole
        total = count if counts_threads else count * width
        size = width
        if f.POSITION[axis] in used and not {f.GROUP[axis], f.LOCAL[axis], f.FLAT, f.GROUP_SIZE[axis]} & {*used}:
            position = ThreadVariable(
                "grid", total, name, counts_threads, t.ONE if counts_threads else width, groups=count
            )
            ids[f.POSITION[axis]] = threads.add(f"position {name}", position)
        else:
            index = ids[f.GROUP[axis]] = threads.add(f"threadgroup {name}", ThreadVariable("grid", groups, name))
            local = t.ZERO
            if f.LOCAL[axis] in used or (width.value != 1 and not _only_flat(used, group)):
                local = threads.add(f"thread {name}", ThreadVariable("local", width, name))
            ids[f.LOCAL[axis]], ids[f.POSITION[axis]] = local, index * width + local
            if whole is None:
                threads.extra = t.both(threads.extra, t.less(index * width + local, count))
                size = t.minimum(width, count - index * width)
        sizes.append(size)
        ids.update({f.GROUP_SIZE[axis]: size, f.ASKED_GROUP_SIZE[axis]: width})
        ids.update({f.GROUP_COUNT[axis]: groups, f.GRID_SIZE[axis]: total})
    if f.FLAT in used and _only_flat(used, group):
        ids[f.FLAT] = threads.add("thread", ThreadVariable("local", t.product(group), AXES), f.FLAT.hi + 1)
        if sizes != list(group):
            threads.extra = t.both(threads.extra, t.less(ids[f.FLAT], t.product(sizes)))
    elif f.FLAT in used:
        live = [axis for axis in range(3) if group[axis].value != 1]
        ids[f.FLAT] = t.total(ids[f.LOCAL[axis]] * t.product(sizes[:axis]) for axis in live)
    return threads


def another_thread(variables: Iterable[Term]) -> Rewriter:
    """Gives each variable a twin, so that one query can be about two threads."""
    return Rewriter({s: t.symbol(f"another {s.name}", s.lo, s.hi, t.THREAD) for s in variables}, t.THREAD)


def _only_flat(used: Collection[Term], group: Sequence[Term]) -> bool:
    wide = [axis for axis in range(3) if group[axis].value != 1]
    return not any(f.LOCAL[axis] in used or f.POSITION[axis] in used for axis in wide)
