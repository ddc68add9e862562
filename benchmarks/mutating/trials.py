"""Chooses the edits of one subject, makes each, and says what became of it."""

import hashlib
import os
import pickle
import signal
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

from gridcheck.report.models import Finding, LaunchResult, Report
from gridcheck.report.rules import CORE_RULES
from mutating.operators import TARGETED_RULE, Edit
from mutating.subjects import Subject

Fate = Literal["reported", "unknown", "survived", "invalid", "crashed"]
_Result = TypeVar("_Result")


def in_child(work: Callable[[], _Result], seconds: int = 0) -> _Result | None:
    """Runs `work` in a fork, which starts with all that was parsed and leaves nothing behind. None if it fails."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            signal.setitimer(signal.ITIMER_PROF, seconds)
            with open(writing, "wb") as pipe:
                pickle.dump(work(), pipe)
        except Exception:
            traceback.print_exc(-3)
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    return pickle.loads(answer) if answer else None


def rank(seed: int, name: str) -> bytes:
    """An order in which nothing moves when other items come or go."""
    return hashlib.sha256(f"{seed} {name}".encode()).digest()


def launches_of(edit: Edit, report: Report) -> list[LaunchResult]:
    """The launches that the edited code serves. A line of the launching function serves the launch after it."""
    served = [each for each in report.launches if not edit.stretch.launches or each.line in edit.stretch.launches]
    inside = [each for each in served if each.path == edit.stretch.path and edit.line <= each.line <= edit.stretch.last]
    return [each for each in inside if each.line == min(other.line for other in inside)] or served


def is_eligible(edit: Edit, report: Report) -> bool:
    verdicts = {launch.checks.get(TARGETED_RULE[edit.operator]) for launch in launches_of(edit, report)}
    return "proved" in verdicts and verdicts <= {"proved", "n/a"}


def sample(candidates: list[Edit], count: int, seed: int, salt: str) -> list[Edit]:
    """One edit of each operator before a second of any, so that the commonest do not crowd out the rest."""
    seen: Counter[str] = Counter()
    order = []
    for edit in sorted(candidates, key=lambda edit: rank(seed, salt + edit.name)):
        seen[edit.operator] += 1
        order.append(((seen[edit.operator], rank(seed, salt + edit.operator)), edit))
    return [edit for _, edit in sorted(order, key=lambda pair: pair[0])[:count]]


@contextmanager
def _made(edit: Edit, root: Path) -> Iterator[None]:
    """Clang may have the original mapped into memory, so it is moved aside rather than overwritten."""
    path, aside = root / edit.stretch.path, root.parent / "original"
    path.rename(aside)
    try:
        path.write_text(edit.applied())
        yield
    finally:
        aside.replace(path)


def attempt(subject: Subject, edit: Edit, before: Report, seconds: int) -> tuple[Fate, str, float]:
    """The fate, the finding or reason behind it, and the processor time."""

    def work() -> tuple[Fate, str, float]:
        edited = subject.after(edit)
        after = edited.check()
        broken = set(edited.analyzer.table.problems) - set(subject.analyzer.table.problems)
        return *_fate(before, after, [problem.message for problem in broken]), time.process_time()

    with _made(edit, subject.analyzer.tree.root):
        return in_child(work, seconds) or ("crashed", "the check raised an error or ran out of time", 0.0)


def _fate(before: Report, after: Report, kernel_errors: list[str]) -> tuple[Fate, str]:
    def identity(finding: Finding) -> object:
        return finding.rule, finding.severity, finding.path, finding.line

    known = set(map(identity, before.findings))
    # No operator makes an offset wrap, so such a finding would be luck.
    relevant = (each for each in after.findings if each.rule != "index-overflow")
    if new := sorted((each for each in relevant if identity(each) not in known), key=lambda each: each.severity):
        witness = ", ".join(f"{name} = {value}" for name, value in new[0].witness.items())
        return "reported", f"{new[0].severity}[{new[0].rule}]: {new[0].message} ({witness})"
    if errors := [*kernel_errors, *(each.message for each in after.problems if each not in before.problems)]:
        return "invalid", errors[0]
    if lost := _proofs(before) - _proofs(after):
        lines = {line for _, line, _ in lost}
        reasons = (each.reason for each in after.launches if each.line in lines and each.reason)
        return "unknown", next(reasons, f"no longer proved: {min(lost)[2]}")
    return "survived", ""


def _proofs(report: Report) -> Counter[tuple[str, int, str]]:
    """Each core rule that holds, on each launch."""
    return Counter(
        (launch.path, launch.line, rule)
        for launch in report.launches
        for rule in CORE_RULES
        if launch.checks.get(rule) in ("proved", "n/a")
    )
