"""One check of a project. When nothing has changed it ends here, with nothing heavy imported."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from gridcheck.engine.cache.codec import codec
from gridcheck.engine.cache.folder import Cache, digest, open_cache
from gridcheck.engine.cache.snapshot import Snapshot
from gridcheck.frontend.metal.sources import build_files
from gridcheck.project.config import Project
from gridcheck.report.models import Report

if TYPE_CHECKING:
    from gridcheck.engine.pool import Progress, Workers
    from gridcheck.engine.worker import Limits
    from gridcheck.kernel.table import KernelTable


@dataclass(frozen=True)
class RunOptions:
    """None of these changes the report of a run that stays within its limits."""

    jobs: int | None = None
    use_cache: bool = True
    cache_dir: Path | None = None
    limits: Limits | None = None
    progress: Progress | None = None


@dataclass(frozen=True)
class _LastRun:
    """`unlisted` has the digest of each other file that was read or looked for."""

    report: Report
    kernel_sources: list[str]
    build_files: list[str]
    unlisted: dict[str, str]


def project_cache(project: Project, options: RunOptions) -> Cache | None:
    tree = project.tree
    # A folder with no source was named by mistake, and should be left as it is.
    if not options.use_cache or not (tree.host_files or tree.kernel_files or tree.headers):
        return None
    # `repr`, because TOML has dates and JSON does not.
    settings = [repr(each.table) for each in project.settings]
    scope = digest(str(tree.root), tree.include_dirs, tree.defines, tree.kernel_defines, settings)
    return open_cache(tree.root, options.cache_dir, scope)


def run(project: Project, snapshot: Snapshot, options: RunOptions) -> Report:
    """Every finding and launch, before any is selected or suppressed."""
    cache = project_cache(project, options)
    if cache and (report := _unchanged(cache, snapshot)):
        return report

    from gridcheck.engine.session import Session

    _ = project.knowledge  # Only a valid config ever reaches the cache, so an unchanged run need not validate it.
    session = Session(project, snapshot, cache, _workers(options))
    report = session.report
    if cache and snapshot.still_current():
        session.save()
        if session.repeatable:
            builds = list(build_files(str(project.tree.root), session.kernel_sources))
            others = sorted({*session.files_read(), *builds}.difference(snapshot.listed))
            last = _LastRun(report, session.kernel_sources, builds, {p: snapshot.content(p) for p in others})
            cache.save("report", snapshot.whole, codec(_LastRun).encode(last))
    return report


def kernel_table(project: Project, options: RunOptions) -> KernelTable:
    """The name table alone. It shares the cache with `run`."""
    from gridcheck.engine.kernels import TableReader

    if project.config:
        project.config.require_valid()
    snapshot = Snapshot(project.tree)
    cache = project_cache(project, options)
    reader = TableReader(snapshot, cache)
    table = reader.read(_workers(options))
    if cache and snapshot.still_current():
        reader.store.save()
    return table


def _workers(options: RunOptions) -> Workers:
    from gridcheck.engine.pool import Workers, default_jobs
    from gridcheck.engine.worker import Limits

    return Workers(options.jobs or default_jobs(), options.limits or Limits(), options.progress)


def _unchanged(cache: Cache, snapshot: Snapshot) -> Report | None:
    try:
        last: _LastRun = codec(_LastRun).decode(cache.load("report", snapshot.whole))
    except (TypeError, ValueError):
        return None
    if last.build_files != list(build_files(os.fspath(snapshot.tree.root), last.kernel_sources)):
        return None
    return last.report if all(snapshot.content(path) == known for path, known in last.unlisted.items()) else None
