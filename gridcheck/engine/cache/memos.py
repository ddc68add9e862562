"""Judgements from the last run, reused where an edit left a launch and its kernels as they were.

Evaluating the host and lowering the kernels again is cheap next to judging them, and it shows exactly what an edit
changed, whatever macros, templates or constants it went through.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import cache, partial

from gridcheck.checks.judge import Judge, in_two_parts
from gridcheck.engine.cache.fingerprint import Fingerprint, of_instance, of_run
from gridcheck.engine.cache.folder import digest
from gridcheck.engine.cache.relocation import Line, lines_in, relocated
from gridcheck.engine.cache.snapshot import Snapshot
from gridcheck.engine.places import Placement
from gridcheck.engine.tasks import Memo
from gridcheck.frontend.metal.sources import metal_sources
from gridcheck.ir.nodes import Location
from gridcheck.kernel.table import Kernel
from gridcheck.link.names.target import Link
from gridcheck.link.names.tile_rows import column_names, tables_in
from gridcheck.proof.verdict.outcome import Judgement
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.launch import Pipeline
from gridcheck.records.run import HostRun
from gridcheck.records.specialize import specialize
from gridcheck.symbolic.values import alternatives

_CONDITIONAL = re.compile(r"^[ \t]*#[ \t]*(?:el)?if.*", re.MULTILINE)
_ALIAS = re.compile(r"\b(?:typedef|using)\b[^;]*")
_READS_KERNEL_TEXT = "invalid-tile"


class Memos:
    """Serves one task. `shape` is that of the name table. `kept` has a memo for each judgement that it asked for."""

    def __init__(self, snapshot: Snapshot, judge: Judge, shape: str, earlier: Iterable[Memo]) -> None:
        self._snapshot, self._tree, self._shape = snapshot, snapshot.tree, shape
        self._judge, self._library = judge, judge.library
        self._sources = metal_sources(self._tree)
        self._earlier = {memo.key: memo for memo in earlier}
        self._runs: dict[HostRun, Fingerprint] = {}
        self.kept: dict[str, Memo] = {}

    def judgement(self, run: HostRun, placement: Placement, rules: Collection[str]) -> Judgement:
        """What `Judge.judge` says. A new name in the table has the launch linked again, and often no more than that."""
        if run not in self._runs:
            whole = of_run(run)
            self._runs[run] = whole._replace(digest=digest(whole.digest, self._host_text(run)))
        (host, places), (site, _, launch, held) = self._runs[run], placement
        question = (host, site.function, places.index(site.at), run.launches.index(launch), held.rank, sorted(rules))
        subject = cache(lambda: self._judge.subject(*specialize(run, launch, held), site))

        def answer(key: str, judge: Callable[[Subject, Collection[str]], Judgement], names: bool) -> Memo:
            memo = self._earlier.get(key)
            if not (memo and memo.table in ("", self._shape) and (memo := self._updated(memo, places))):
                judged = subject()
                with self._library.recording() as kernels:
                    memo = self._memo(key, judge(judged, rules), kernels, places, judged.link.files)
                table = self._shape if names or judged.linked_others else ""
                memo = replace(memo, table=table, link=self._link(judged.link) if names else "")
            self.kept[key] = memo
            return memo

        first = answer(digest(question), self._judge.of_names, names=True)
        second = partial(answer, digest(question, first.link), self._judge.of_kernels, names=False)
        return in_two_parts(first.judgement, lambda: second().judgement, rules)

    def _link(self, link: Link) -> str:
        """All that the rules on kernels take from the name table."""

        def named(kernel: Kernel) -> object:
            return kernel.name, kernel.path, kernel.declaration, kernel.defines

        templates = sorted({target.kernel.template for target in link.targets})
        return digest(
            [(named(each.kernel), each.condition.rank, each.built) for each in link.targets],
            sorted(map(repr, {each.kernel.unit for each in link.targets})),
            [list(map(named, self._library.table.instances_of(template))) for template in templates],
            (link.reason, link.hint, link.domain.rank),
        )

    def _host_text(self, run: HostRun) -> list[object]:
        """What the rules take from the text around a launch: its tile tables, and the macros that it tests."""
        pipelines = (leaf for launch in run.launches for _, leaf in alternatives(launch.pipeline))
        stacks = [*(each.stack for each in run.launches), *(p.made for p in pipelines if isinstance(p, Pipeline))]
        starts = sorted({step.at.path for stack in stacks for step in stack})
        paths = sorted({path for start in starts for path in (start, *self._sources.includes.transitive(start))})
        texts = [self._sources.text(path) for path in paths]
        tables = [
            (column_names(table[0], text, texts), [row[1:] for row in table])
            for text in texts
            for table in tables_in(text)
        ]
        return [tables, [_CONDITIONAL.findall(self._sources.text(path)) for path in starts]]

    def _memo(
        self, key: str, judgement: Judgement, read: Iterable[Kernel], places: list[Location], included: set[str]
    ) -> Memo:
        kernels = list(read)
        code = self._code(kernels, judgement.kernel_files)
        named = lines_in(judgement, self._snapshot.names)
        host_lines, kernel_lines = self._indices(named, places), self._indices(named, code.places)
        # A line that neither side's code accounts for cannot be followed through an edit.
        fixed = {str(self._tree.root / path) for path, _ in named - host_lines.keys() - kernel_lines.keys()}
        in_text = any(kernel.unit.line for kernel in kernels)
        if in_text or any(finding.rule == _READS_KERNEL_TEXT for finding in judgement.findings):
            fixed.update(judgement.kernel_files)
        files = sorted(fixed | included)
        stamps = self._stamp(files), self._stamp(judgement.kernel_files)
        return Memo(key, judgement, host_lines, kernel_lines, kernels, code.digest, files, *stamps)

    def _updated(self, memo: Memo, places: list[Location]) -> Memo | None:
        """The memo with its lines where they are now, unless it no longer holds."""
        if self._stamp(memo.fixed_files) != memo.fixed_stamp:
            return None
        moved = {line: places[index].line for line, index in memo.host_lines.items()}
        files = memo.judgement.kernel_files
        if (stamp := self._stamp(files)) != memo.kernel_stamp:
            kernels = list(map(self._current, memo.kernels))
            code = self._code(kernels, files)
            if code.digest != memo.kernel_digest:
                return None
            moved |= {line: code.places[index].line for line, index in memo.kernel_lines.items()}
            memo = replace(memo, kernels=kernels, kernel_stamp=stamp)

        def now(lines: dict[Line, int]) -> dict[Line, int]:
            return {(line[0], moved.get(line, line[1])): index for line, index in lines.items()}

        judgement = relocated(memo.judgement, moved)
        return replace(memo, judgement=judgement, host_lines=now(memo.host_lines), kernel_lines=now(memo.kernel_lines))

    def _current(self, kernel: Kernel) -> Kernel:
        listed = self._library.table.lookup(kernel.name)
        return next((each for each in listed if replace(each, line=kernel.line) == kernel), kernel)

    def _code(self, kernels: list[Kernel], files: list[str]) -> Fingerprint:
        """Aliases count too, since they decide whether two spellings name one kernel."""
        prints = [of_instance(instance) for instance in self._library.instantiate(kernels)]
        aliases = [_ALIAS.findall(self._sources.text(path)) for path in files]
        return Fingerprint(digest([each.digest for each in prints], aliases), [at for p in prints for at in p.places])

    def _indices(self, lines: Collection[Line], places: list[Location]) -> dict[Line, int]:
        wanted = {Location(str(self._tree.root / path), line): (path, line) for path, line in lines}
        return {wanted[place]: index for index, place in enumerate(places) if place in wanted} if lines else {}

    def _stamp(self, files: Iterable[str]) -> str:
        return digest(list(map(self._snapshot.stamp, files)))
