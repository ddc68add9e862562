"""Judgements from the last run, reused where an edit left a launch and its kernels as they were.

Evaluating the host and lowering the kernels again is cheap next to judging them, and it shows exactly what an edit
changed, whatever macros, templates or constants it went through.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial

from gridcheck import budget
from gridcheck.checks.judge import Judge, in_two_parts
from gridcheck.engine.cache.fingerprint import Fingerprint, of_instance, of_run
from gridcheck.engine.cache.folder import digest
from gridcheck.engine.cache.relocation import Line, lines_in, relocated
from gridcheck.engine.cache.snapshot import ReadSet, Snapshot
from gridcheck.engine.cache.store import StoredResult, decoded, encoded
from gridcheck.engine.places import Placement
from gridcheck.ir.nodes import Location
from gridcheck.kernel.table import Kernel
from gridcheck.link.names.target import Link
from gridcheck.project.reads import Reads, note
from gridcheck.proof.verdict.outcome import Judgement
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.run import HostRun
from gridcheck.records.specialize import specialize


@dataclass(frozen=True)
class Memo:
    """A judgement, which took `steps` of the budget that was `left`, or else ran out in the stage `exhausted`.

    The `lines` give, for each line that it names, an index into the places of the host's or the kernels' fingerprint.
    It holds while what its rules read is unchanged, `kernels` lower to the same `code` and, if `table` is set, the name
    table has that shape. A judgement of names has the digest of its `link`, which is in the key of that of the kernels.
    """

    judgement: Judgement
    steps: int
    kernels: list[Kernel]
    table: str
    link: str
    exhausted: str
    left: float
    code: str = ""
    host_lines: dict[tuple[str, int], int] = field(default_factory=dict)
    kernel_lines: dict[tuple[str, int], int] = field(default_factory=dict)

    def fits(self, left: float) -> bool:
        """Whether the same work, started with this much of the budget, would end as this did."""
        return left == self.left if self.exhausted else self.steps <= left


class Memos:
    """Serves one task. `shape` is that of the name table. `kept` has a memo for each judgement that it asked for.

    A memo's key is the digest of the evaluation and the question. Its evidence is what its rules read, and then what
    lowering its kernels read.
    """

    def __init__(self, snapshot: Snapshot, judge: Judge, shape: str, earlier: Mapping[str, StoredResult]) -> None:
        self._snapshot, self._tree, self._shape = snapshot, snapshot.tree, shape
        self._judge, self._library = judge, judge.library
        self._earlier = earlier
        self._runs: dict[HostRun, Fingerprint] = {}
        self.kept: dict[str, StoredResult] = {}

    def judgement(self, run: HostRun, placement: Placement, rules: Collection[str]) -> Judgement:
        """What `Judge.judge` says. A new name in the table has the launch linked again, and often no more than that."""
        if run not in self._runs:
            self._runs[run] = of_run(run)
        (host, places), (site, _, launch, held) = self._runs[run], placement
        places = places if site.at in places else [*places, site.at]
        question = (host, site.function, places.index(site.at), run.launches.index(launch), held.rank, sorted(rules))
        subject = cache(lambda: self._judge.subject(*specialize(run, launch, held), site))

        def answer(key: str, judge: Callable[[Subject, Collection[str]], Judgement], names: bool) -> Memo:
            account = budget.current()
            memo = self._recalled(key, places, account.left)
            if memo:
                with budget.stage(memo.exhausted):
                    budget.spend(memo.steps)
                return memo
            if not names:  # Linking belongs to the names, whose memo has paid for it and vouches for it.
                with budget.allowance("linking the kernel's name"):
                    subject()
            before, left, reads = account.spent, account.left, Reads()

            def keep(judgement: Judgement, link: str = "", exhausted: str = "") -> Memo:
                table = self._shape if names or subject().linked_others else ""
                memo = Memo(judgement, account.spent - before, list(kernels), table, link, exhausted, left)
                return self._keep(key, memo, reads, places, exact=names)

            try:
                with reads, self._library.recording() as kernels:
                    judgement = judge(subject(), rules)
            except budget.OutOfBudget as error:
                keep(Judgement([], {}), exhausted=error.stage)
                raise
            return keep(judgement, self._link(subject().link) if names else "")

        first = answer(digest(question), self._judge.of_names, names=True)
        second = partial(answer, digest(question, first.link), self._judge.of_kernels, names=False)
        return in_two_parts(first.judgement, lambda: second().judgement, rules)

    def _link(self, link: Link) -> str:
        """All that the rules on kernels take from the name table."""

        def named(kernel: Kernel) -> object:
            return kernel.name, kernel.path, kernel.declaration, kernel.scope, kernel.defines, kernel.attributes

        templates = sorted({target.kernel.template for target in link.targets})
        return digest(
            [(named(each.kernel), each.condition.rank, each.built) for each in link.targets],
            sorted(map(repr, {each.kernel.unit for each in link.targets})),
            [list(map(named, self._library.table.instances_of(template))) for template in templates],
            (link.reason, link.hint, link.domain.rank),
        )

    def _keep(self, key: str, memo: Memo, reads: Reads, places: list[Location], exact: bool) -> Memo:
        """`exact` work may have lowered kernels for ends that their fingerprint does not cover."""
        code, lowering = self._code(memo.kernels)
        named = lines_in(memo.judgement, [self._tree.relative(path) for path in self._snapshot.files])
        host_lines, kernel_lines = self._indices(named, places), self._indices(named, code.places)
        with reads:
            # A line that neither side's code accounts for cannot be followed through an edit.
            for path, _ in named - host_lines.keys() - kernel_lines.keys():
                self._snapshot.disk.content(os.path.normpath(self._tree.root / path))
        # Nor can a kernel that is known by its line in a host file.
        exact = exact or any(kernel.unit.line for kernel in memo.kernels)
        memo = replace(memo, host_lines=host_lines, kernel_lines=kernel_lines, code=code.digest)
        self.kept[key] = encoded(memo, self._snapshot.evidence(reads.all(lowering=exact)), lowering)
        return memo

    def _recalled(self, key: str, places: list[Location], left: float) -> Memo | None:
        """The memo with its lines where they are now, unless it no longer holds."""
        entry = self._earlier.get(key)
        memo = entry and decoded(entry, Memo)
        if not (entry and memo and memo.table in ("", self._shape) and memo.fits(left)):
            return None
        own, lowering = entry.evidence
        if not self._snapshot.holds(own):
            return None
        moved = {line: places[index].line for line, index in memo.host_lines.items()}
        if not self._snapshot.holds(lowering):
            memo = replace(memo, kernels=list(map(self._current, memo.kernels)))
            code, lowering = self._code(memo.kernels)
            if code.digest != memo.code:
                return None
            moved |= {line: code.places[index].line for line, index in memo.kernel_lines.items()}

        def now(lines: dict[Line, int]) -> dict[Line, int]:
            return {(line[0], moved.get(line, line[1])): index for line, index in lines.items()}

        judgement = relocated(memo.judgement, moved)
        memo = replace(memo, judgement=judgement, host_lines=now(memo.host_lines), kernel_lines=now(memo.kernel_lines))
        note(*own.reads, *lowering.reads)
        self.kept[key] = encoded(memo, own, lowering)
        return memo

    def _current(self, kernel: Kernel) -> Kernel:
        listed = self._library.table.lookup(kernel.name)
        return next((each for each in listed if replace(each, line=kernel.line) == kernel), kernel)

    def _code(self, kernels: list[Kernel]) -> tuple[Fingerprint, ReadSet]:
        with Reads() as reads:
            prints = [of_instance(instance) for instance in self._library.instantiate(kernels)]
        whole = Fingerprint(digest([each.digest for each in prints]), [at for each in prints for at in each.places])
        return whole, self._snapshot.evidence(reads.all())

    def _indices(self, lines: Collection[Line], places: list[Location]) -> dict[Line, int]:
        wanted = {Location(str(self._tree.root / path), line): (path, line) for path, line in lines}
        return {wanted[place]: index for index, place in enumerate(places) if place in wanted} if lines else {}
