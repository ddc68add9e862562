"""A Dispatcher that runs the dispatch code in the analyzer's evaluator, so that nothing need be compiled or built."""

from collections.abc import Mapping
from pathlib import Path

from gridcheck.errors import GridcheckError
from gridcheck.frontend.host.program import HostProgram
from gridcheck.ir.nodes import Function
from gridcheck.ir.types import IntType, Type
from gridcheck.link.arguments import options
from gridcheck.planner.point import open_names
from gridcheck.planner.trial import Given, Trial, run_trial
from gridcheck.project.discovery import discover
from gridcheck.project.knowledge import Knowledge
from gridcheck.records import launch as host
from gridcheck.runner.launches import BufferOffset, RecordedLaunch, Refused, Size
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.memory import components
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import pattern
from gridcheck.symbolic.values import Bytes, Record, Value, alternatives, is_handle


class EvaluatedDispatcher:
    """No config applies: a declared fact could make the launches differ from those of the compiled code."""

    def __init__(self, folder: Path) -> None:
        self._program = HostProgram(discover(folder, exclude=["examples"]))
        self._knowledge = Knowledge()

    def launches(
        self, function: str, values: Mapping[str, int], environment: Mapping[str, str]
    ) -> list[RecordedLaunch]:
        given = Given({**values, **{f"${name}": value for name, value in environment.items()}})
        run, trial = run_trial(self._program, self._knowledge, self._function(function), given)
        for gap in (*filter(None, [run.stopped]), *trial.gaps):
            raise GridcheckError(f"cannot run {function}: {gap.reason} at {self._where(gap.at.path, gap.at.line)}")
        for name in trial.unfollowed:
            raise GridcheckError(f"cannot run {function}: the call to {name} cannot be followed")
        if not trial.state.alive:
            raise Refused(trial.thrown[-1].message if trial.thrown else f"{function} aborts")
        recorded = []
        for launch in run.launches:
            try:
                recorded.append(_recorded(launch, trial))
            except _Unknown as unknown:
                where = self._where(launch.at.path, launch.at.line)
                raise GridcheckError(f"cannot tell what {function} launches at {where}: {unknown}") from None
        return recorded

    def _function(self, name: str) -> Function:
        found = [function for function in self._program.named(name) if function.body]
        for problem in self._program.problems:
            if problem.fatal or not found:
                where = self._where(problem.at.path, problem.at.line)
                raise GridcheckError(f"cannot read the code of {name}: {where}: {problem.message}")
        if len(found) != 1:
            count = "more than one" if found else "no"
            raise GridcheckError(f"{count} C++ file in {self._program.tree.root} defines {name}")
        return found[0]

    def _where(self, path: str, line: int) -> str:
        return f"{self._program.tree.relative(path)}:{line}"


class _Unknown(Exception):
    """A part of a launch is not settled by the values of a case."""


def _recorded(launch: host.Launch, trial: Trial) -> RecordedLaunch:
    # What is left of the condition may only ask whether Metal's objects exist.
    if undecided := [s for s in symbols(launch.condition) if not is_handle(s) or s.kinds & t.LOST]:
        raise _Unknown(f"whether it launches depends on {', '.join(map(show, undecided))}")
    pipelines = [pipeline for _, pipeline in alternatives(launch.pipeline)]
    pipeline = pipelines[0]
    if len(pipelines) > 1 or not isinstance(pipeline, host.Pipeline):
        raise _Unknown("its pipeline is not known")
    if pipeline.name.literal is None:
        raise _Unknown(f"its kernel is {pattern(pipeline.name)}")
    return RecordedLaunch(
        kernel=pipeline.name.literal,
        grid=_slice(launch.indirect) if launch.indirect else _size(launch.grid or (), "its grid"),
        threads=_size(launch.threads, "its threadgroup"),
        counts_threads=launch.counts_threads,
        constants={index: _constant(value, trial) for index, value in _slots(pipeline.constants, "constant").items()},
        threadgroup_memory={
            index: _number(size, "a length") for index, size in _slots(launch.scratch, "length").items()
        },
        bindings={index: _binding(value, trial) for index, value in _slots(launch.bindings, "buffer").items()},
    )


def _number(value: Value, what: str) -> int:
    if isinstance(value, Term) and value.value is not None:
        return value.value
    names = open_names(value) if isinstance(value, Term) else []
    raise _Unknown(f"{what} depends on {', '.join(names)}" if names else f"{what} is not a known integer")


def _size(sizes: tuple[Term, ...], what: str) -> Size:
    x, y, z = (_number(size, what) for size in sizes)
    return x, y, z


def _slots(table: Value, kind: str) -> dict[int, Value]:
    """What is set at each index."""
    if not isinstance(table, Record) or table.rest not in (None, t.ZERO):
        raise _Unknown(f"a {kind} is set at an index that is not known")
    found: dict[int, Value] = {}
    for index in table.items:
        choices = options(table, index)
        if len(choices) != 1 or not isinstance(index, int):
            raise _Unknown(f"{kind} {index} is not settled")
        if choices[0].at is not None:
            found[index] = choices[0].value
    return dict(sorted(found.items()))


def _slice(bound: host.BufferSlice) -> BufferOffset:
    if not is_handle(bound.buffer):
        raise _Unknown("a buffer is null, or not one of the arguments")
    return BufferOffset(show(bound.buffer), _number(bound.offset, "a buffer's offset"))


def _binding(value: Value, trial: Trial) -> bytes | BufferOffset:
    return _slice(value) if isinstance(value, host.BufferSlice) else _bytes(value, trial)


def _constant(value: Value, trial: Trial) -> bool | int:
    type_ = value.type if isinstance(value, Bytes) else None
    if not isinstance(type_, IntType):
        raise _Unknown("a function constant is not an integer")
    number = int.from_bytes(_bytes(value, trial), "little", signed=type_.signed)
    return bool(number) if type_.bits == 1 else number


def _bytes(value: Value, trial: Trial) -> bytes:
    """The copied memory, as the compiler would lay it out. Padding reads as zero."""
    if not isinstance(value, Bytes):
        raise _Unknown("an argument is neither a buffer nor bytes")
    start, length = _number(value.offset, "an argument"), _number(value.length, "an argument's length")
    memory = bytearray(value.type.size or 0)
    if not 0 <= start <= start + length <= len(memory):
        raise _Unknown(f"{length} bytes are copied from an object that is not known to have them")

    def fill(type_: Type, offset: int, name: str) -> None:
        for key, inner, at in components(type_):
            fill(inner, offset + at, f"`{key}`")
        if not components(type_) and start <= offset < start + length:
            found = trial.locate(value.value, value.type, t.const(offset))
            number, size = _number(found and trial.typed(*found), name), type_.size or 0
            memory[offset : offset + size] = (number % (1 << 8 * size)).to_bytes(size, "little")

    fill(value.type, 0, "an argument")
    return bytes(memory[start : start + length])
