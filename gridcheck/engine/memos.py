"""Judgements from the last run, reused where an edit left a launch and its kernels as they were.

Evaluating the host and lowering the kernels again is cheap next to judging them, and it shows exactly what an edit
changed, whatever macros, templates or constants it went through.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from gridcheck.checks.outcome import Judgement
from gridcheck.engine.cache import digest
from gridcheck.engine.fingerprint import Fingerprint, of_instance, of_run
from gridcheck.engine.relocation import Line, lines_in, relocated
from gridcheck.engine.snapshot import Snapshot
from gridcheck.engine.tasks import Memo
from gridcheck.frontend.metal_sources import metal_sources
from gridcheck.host.launch import Pipeline, Step
from gridcheck.host.run import HostRun
from gridcheck.ir.nodes import Location
from gridcheck.kernel.table import Kernel
from gridcheck.link.tile_rows import column_names, tables_in
from gridcheck.symbolic.values import alternatives

if TYPE_CHECKING:
    from gridcheck.checks.judge import Judge

_CONDITIONAL = re.compile(r"^[ \t]*#[ \t]*(?:el)?if.*", re.MULTILINE)
_ALIAS = re.compile(r"\b(?:typedef|using)\b[^;]*")
_READS_KERNEL_TEXT = "invalid-tile"


class Memos:
    """Serves one task. `kept` has a memo for each judgement that it asked for."""

    def __init__(self, snapshot: Snapshot, judge: Judge, earlier: Iterable[Memo]) -> None:
        self._snapshot, self._tree = snapshot, snapshot.tree
        self._library = judge.library
        self._sources = metal_sources(self._tree)
        self._earlier = {memo.key: memo for memo in earlier}
        self._runs: dict[HostRun, Fingerprint] = {}
        self.kept: dict[str, Memo] = {}

    def judgement(
        self, run: HostRun, site: Step, question: Sequence[object], judge: Callable[[], Judgement]
    ) -> Judgement:
        """`question` is plain data that says what is asked of the run about the site."""
        if run not in self._runs:
            whole = of_run(run)
            self._runs[run] = whole._replace(digest=digest(whole.digest, self._host_text(run)))
        host = self._runs[run]
        key = digest(host.digest, site.function, host.places.index(site.at), question)
        memo = self._earlier.get(key)
        memo = memo and self._updated(memo, host.places)
        if memo is None:
            with self._library.recording() as kernels:
                judgement = judge()
            memo = self._memo(key, judgement, list(kernels), host.places)
        self.kept[key] = memo
        return memo.judgement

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

    def _memo(self, key: str, judgement: Judgement, kernels: list[Kernel], places: list[Location]) -> Memo:
        code = self._code(kernels, judgement.kernel_files)
        named = lines_in(judgement, self._snapshot.names)
        host_lines, kernel_lines = self._indices(named, places), self._indices(named, code.places)
        # A line that neither side's code accounts for cannot be followed through an edit.
        fixed = {str(self._tree.root / path) for path, _ in named - host_lines.keys() - kernel_lines.keys()}
        in_text = any(kernel.unit.line for kernel in kernels)
        if in_text or any(finding.rule == _READS_KERNEL_TEXT for finding in judgement.findings):
            fixed.update(judgement.kernel_files)
        files = sorted(fixed)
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
