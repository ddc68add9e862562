"""Where a launch belongs: the line at which the project chooses its kernel and its grid."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from gridcheck.host.focus import calls_in
from gridcheck.ir import nodes as ir
from gridcheck.ir.program import Program
from gridcheck.records.launch import THIS, Launch, Pipeline, Step, comes_from, grid_is_given, replays_record
from gridcheck.records.run import HostRun
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import subterms
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Text, Wildcard, all_parts
from gridcheck.symbolic.values import alternatives, terms_in


class Placement(NamedTuple):
    """`launch` belongs to `site` when `held`. `owner` is the innermost function on its stack that is no wrapper."""

    site: Step
    owner: str
    launch: Launch
    held: Term


def _choosing_step(stack: tuple[Step, ...], wrappers: Collection[str], helpers: Collection[Step]) -> Step:
    return next((step for step in reversed(stack) if step.key not in wrappers and step not in helpers), stack[0])


def _shared_lambdas(run: HostRun) -> set[Step]:
    """The lines of lambdas that launch for several lines of the function that they are written in."""
    callers: dict[Step, set[Step]] = {}
    for launch in run.launches:
        for outer, inner in pairwise(launch.stack):
            if outer.key == inner.key and outer.at.line > inner.at.line:
                callers.setdefault(inner, set()).add(outer)
    return {inner for inner, outers in callers.items() if len(outers) > 1}


def placements(run: HostRun, wrappers: Collection[str]) -> Iterator[Placement]:
    helpers = _shared_lambdas(run)
    for launch in run.launches:
        direct = _choosing_step(launch.stack, wrappers, helpers)
        # A list of pipelines that is filled elsewhere is no queue if the grid is worked out here.
        own_grid = any(comes_from(size, run.parameters) for size in launch.grid or ())
        sites: dict[Step, list[Term]] = {}
        for held, pipeline in alternatives(launch.pipeline):
            queued = pipeline.queued if isinstance(pipeline, Pipeline) else ()
            replayed = bool(queued) and (queued[0].key == run.entry.key or not own_grid)
            sites.setdefault(_queuing_step(queued, pipeline) if replayed else direct, []).append(held)
        for site, conditions in sites.items():
            yield Placement(site, direct.key, launch, t.any_of(conditions) if len(sites) > 1 else t.TRUE)


def _queuing_step(queued: tuple[Step, ...], pipeline: object) -> Step:
    """The innermost function that both obtained the pipeline and queued it, so not a helper that only appends."""
    made = pipeline.made if isinstance(pipeline, Pipeline) else ()
    shared = [step for step, other in zip(queued, made, strict=False) if step.key == other.key]
    return shared[-1] if shared else queued[-1]


def _kernel_is_given(run: HostRun, launch: Launch) -> bool:
    """Whether the pipeline was set before the call, or it or its whole name is an argument."""
    for _, pipeline in alternatives(launch.pipeline):
        if isinstance(pipeline, Pipeline):
            parts = list(all_parts(pipeline.name))
            named = any(isinstance(part, Wildcard) and comes_from(part.handle, run.parameters) for part in parts)
            letters = "".join(letter for part in parts if isinstance(part, str) for letter in part if letter.isalpha())
            if not named or letters not in ("", "k", "kernel"):
                return False
        elif not isinstance(pipeline, Term) or not (
            pipeline.value == 0 or comes_from(pipeline, {THIS, *run.parameters})
        ):
            return False
    return True


def _is_generic(run: HostRun, launch: Launch) -> bool:
    """Whether the launch has nothing of its own: its kernel and its grid both come from outside."""
    given = grid_is_given(launch, run.parameters) and (_is_picked_apart(run, launch) or _kernel_is_given(run, launch))
    passed_on = launch.pipeline is t.ZERO and all(size.op in ("sym", "const") for size in launch.grid or ())
    return given or passed_on or replays_record(launch, run.parameters)


def _is_picked_apart(run: HostRun, launch: Launch) -> bool:
    """Whether one argument picks the kernel and others hold the grid. Reading both off a tensor is a choice."""
    sizes = launch.grid or ()
    steps = (part for part in subterms(sizes) if part.op == "sym" and part.parts)
    if not all(step.role is Role.FIELD for step in steps):
        return False
    others = [parameter for parameter in run.parameters if not any(comes_from(size, [parameter]) for size in sizes)]
    return any(comes_from(term, others) for term in terms_in(_names(launch)))


def _names(launch: Launch) -> tuple[Text, ...]:
    return tuple(leaf.name for _, leaf in alternatives(launch.pipeline) if isinstance(leaf, Pipeline))


def is_wrapper(program: Program, run: HostRun, launches: list[Launch]) -> bool:
    """Whether the function launches whatever kernel its callers choose."""
    needed = min((0 if _is_bare(run, launch) else 1 for launch in launches if _is_generic(run, launch)), default=2)
    if needed == 2 and not any(_kernel_is_given(run, launch) for launch in launches):
        return False
    if not needed or run.entry.virtual:
        return True
    # One that binds nothing is half a launch, whose other half is its callers', however few they are.
    if all(_is_bare(run, launch) and not launch.bindings.items and not launch.gaps for launch in launches):
        return True
    return sum(len(calls_to(caller, [run.entry.key])) for caller in program.callers(run.entry)) >= needed


def _is_bare(run: HostRun, launch: Launch) -> bool:
    """Whether it is of no use without a caller, unlike a launch of a pipeline that a field or a name picks."""
    pipeline = launch.pipeline
    if isinstance(pipeline, Term):
        return pipeline is t.ZERO or pipeline in run.parameters or replays_record(launch, run.parameters)
    return _kernel_is_given(run, launch)


def calls_to(function: ir.Function, keys: Collection[str]) -> list[ir.Call]:
    return [call for call in calls_in(function) if call.function.key in keys]
