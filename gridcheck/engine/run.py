"""One check of a project. When nothing has changed it ends here, with nothing heavy imported."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from gridcheck.engine.cache.folder import Cache, digest, open_cache, rooted_at
from gridcheck.engine.cache.snapshot import Snapshot
from gridcheck.engine.cache.store import Store, encoded, pack
from gridcheck.project.config import Project
from gridcheck.project.listing.git import repository_root
from gridcheck.report.models import Report

if TYPE_CHECKING:
    from gridcheck.engine.pool import Progress, Workers
    from gridcheck.engine.worker import Limits
    from gridcheck.kernel.table import KernelTable

# Comparing with a revision takes two reports, and neither may push the other out.
_LATEST, _REVISION = "report", "revision"
_NOT_ANALYSED = ("rules", "plans", "model")


@dataclass(frozen=True)
class RunOptions:
    """None of these changes the report of a run that stays within its limits."""

    jobs: int | None = None
    use_cache: bool = True
    cache_dir: Path | None = None
    limits: Limits | None = None
    progress: Progress | None = None


def project_cache(project: Project, options: RunOptions) -> Cache | None:
    tree = project.tree
    # A folder with no source was named by mistake, and should be left as it is.
    if not options.use_cache or not (tree.listed or tree.python_files):
        return None
    # `repr`, because TOML has dates and JSON does not.
    settings = [
        repr([item for item in each.table.items() if item[0] not in _NOT_ANALYSED]) for each in project.settings
    ]
    place = str(tree.root.relative_to(repository_root(tree.root) or tree.root))
    chosen = project.exhaustive, project.named_tests
    with rooted_at(tree.root):
        scope = digest(place, tree.include_dirs, tree.defines, tree.kernel_defines, settings, *chosen)
    return open_cache(tree.root, options.cache_dir, scope)


def run(project: Project, snapshot: Snapshot, options: RunOptions, *, of_revision: bool = False) -> Report:
    """Every finding and launch, before any is selected or suppressed."""
    cache = project_cache(project, options)
    # Only a valid config ever reaches the cache under this key, so an unchanged run need not validate it.
    key = repr(project.config and project.config.table)
    with snapshot.in_use():
        for name in (_LATEST, _REVISION):
            if report := Store(cache, name, key, snapshot).get("", Report):
                return report

        from gridcheck.engine.session import CheckSession

        _ = project.knowledge
        session = CheckSession(project, snapshot, cache, _workers(options))
        whole = snapshot.whole()
        if cache and snapshot.is_steady():
            session.save()
            if not any(problem.interrupted for problem in session.report.problems):
                cache.save(_REVISION if of_revision else _LATEST, key, pack({"": encoded(session.report, whole)}))
        return session.report


def kernel_table(project: Project, options: RunOptions) -> KernelTable:
    """The name table alone. It shares the cache with `run`."""
    from gridcheck.engine.kernels import TableReader

    if project.config:
        project.config.require_valid()
    snapshot = Snapshot(project.tree)
    cache = project_cache(project, options)
    with snapshot.in_use():
        reader = TableReader(snapshot, cache, _workers(options))
        if cache and snapshot.is_steady():
            reader.store.save()
    return reader.table


def _workers(options: RunOptions) -> Workers:
    from gridcheck.engine.pool import Workers, default_jobs
    from gridcheck.engine.worker import Limits

    return Workers(options.jobs or default_jobs(), options.limits or Limits(), options.progress)
