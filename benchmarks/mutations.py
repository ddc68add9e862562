"""Makes single edits in the code of proved launches, and counts those that gridcheck reports.

    python benchmarks/mutations.py --results FILE [CHECKOUT...] [--only TREE/SUBJECT] [--again]

It edits copies of the fixtures, of metal/ and of each checkout, which goes by its folder's name. A run continues the
results file. The file quotes the edited lines, so it belongs outside the repository.
"""

import argparse
import gc
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from importlib import import_module
from pathlib import Path

from mutating.operators import Edit
from mutating.subjects import Subject, analyzer_of, launching_functions
from mutating.tally import Results, Trial, figures, read_labels
from mutating.trials import attempt, in_child, is_eligible, rank, sample

from gridcheck.engine.cache.codec import codec
from gridcheck.engine.tasks import Task
from gridcheck.kernel.table import KernelTable

HERE = Path(__file__).resolve().parent
LABELS = HERE / "mutation_labels.toml"
CHOSEN = HERE / "mutation_chosen.toml"


@dataclass(frozen=True)
class Run:
    options: argparse.Namespace
    results: Results
    scratch: Path

    def fixtures(self) -> None:
        for number, folder in enumerate(sorted((HERE.parent / "fixtures").glob("core/*/fixed"))):
            if self._is_due("fixtures", name := folder.parent.name):
                root = self._copy(folder, str(number))
                in_child(partial(self._subject, "fixtures", name, self.options.per_fixture, root, None, ()))

    def tree(self, source: Path, count: int) -> None:
        if self.options.only and not any(fnmatchcase(source.name, glob.split("/")[0]) for glob in self.options.only):
            return
        tree, root = source.name, self._copy(source, source.name)
        table = None
        for name, tasks in self._functions(tree, root):
            if self._is_due(tree, name):
                table = table or analyzer_of(root).table
                work = partial(self._subject, tree, name, count, root, table, tasks)
                if not in_child(work, self.options.seconds):
                    print(f"{tree} {name}: skipped, since its check failed or ran out of time", file=sys.stderr)

    def _functions(self, tree: str, root: Path) -> Iterator[tuple[str, list[Task]]]:
        """Those with chosen edits, then a seeded sample of the others."""
        if tree not in self.results.read("functions"):
            listed = in_child(partial(launching_functions, root))
            if not listed:
                raise SystemExit(f"found no launch in {tree}")
            self.results.add("functions", tree, [codec(Task).encode(task) for task in listed])
        functions: dict[str, list[Task]] = {}
        for stored in self.results.read("functions")[tree]:
            task = codec(Task).decode(stored)
            name = "::".join(task.name.split("::")[-2:]) if "@S@" in task.key.split("@F@")[0] else task.short_name
            functions.setdefault(name, []).append(replace(task, path=str(root / task.path)))
        order = sorted(functions, key=lambda name: (not _chosen(tree, name), rank(self.options.seed, name)))
        return ((name, functions[name]) for name in order[: self.options.functions])

    def _copy(self, source: Path, name: str) -> Path:
        ignored = shutil.ignore_patterns(".git", ".gridcheck_cache")
        return shutil.copytree(source, self.scratch / name, ignore=ignored, ignore_dangling_symlinks=True)

    def _open_trials(self, tree: str, subject: str) -> list[str]:
        """The edits that `--again` makes once more."""
        trials = (each for each in self.results.trials() if (each.tree, each.subject) == (tree, subject))
        labels = read_labels(LABELS)
        harmless = {name for name, label in labels.items() if label.harm == "none"}
        return [each.edit for each in trials if (each.fate == "reported") == (each.name in harmless)]

    def _is_due(self, tree: str, subject: str) -> bool:
        if self.options.only and not any(fnmatchcase(f"{tree}/{subject}", glob) for glob in self.options.only):
            return False
        if self.options.again:
            return bool(self._open_trials(tree, subject))
        return f"{tree} {subject}" not in self.results.read("done")

    def _subject(
        self, tree: str, name: str, count: int, root: Path, table: KernelTable | None, tasks: Sequence[Task]
    ) -> bool:
        subject = Subject(analyzer_of(root, table), tasks)
        before = subject.check()
        possible = subject.edits(before)
        trials = [each for each in self.results.trials() if each.tree == tree]
        if self.options.again:
            wanted = self._open_trials(tree, name)
            planned = [edit for edit in possible if edit.name in wanted]
        else:
            # Fixtures share code, and functions share kernels. An edit that was made elsewhere would count twice.
            elsewhere = {(each.operator, each.change) for each in trials if each.subject != name}
            fresh = [edit for edit in possible if (edit.operator, _change(edit)) not in elsewhere]
            eligible = [edit for edit in fresh if is_eligible(edit, before)]
            wanted, made = _chosen(tree, name), {each.edit for each in trials if each.subject == name}
            planned = [edit for edit in possible if edit.name in wanted]
            planned += sample([edit for edit in eligible if edit.name not in wanted], count, self.options.seed, name)
            planned = [edit for edit in planned if edit.name not in made]
        for missing in sorted(set(wanted) - {edit.name for edit in possible}):
            print(f"{tree} {name}: there is no edit {missing}", file=sys.stderr)
        gc.freeze()
        for edit in planned:
            fate, detail, seconds = attempt(subject, edit, before, self.options.seconds)
            trial = Trial(tree, name, edit.name, edit.operator, fate, detail, _change(edit), round(seconds, 1))
            self.results.add_trial(trial)
            print(f"{fate:<9}{trial.name}", file=sys.stderr)
        self.results.add("done", f"{tree} {name}", [[each.line, each.status] for each in before.launches])
        return True


def _chosen(tree: str, subject: str) -> list[str]:
    return list(tomllib.loads(CHOSEN.read_text()).get(tree, {}).get(subject, ()))


def _change(edit: Edit) -> str:
    text, (start, end) = edit.stretch.text, edit.span
    before, after = text[text.rfind("\n", 0, start) + 1 : start], text[end:].partition("\n")[0]
    return " ".join(f"{before}«{text[start:end]} → {edit.text}»{after}".split())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkouts", nargs="*", type=Path, metavar="CHECKOUT")
    parser.add_argument("--results", type=Path, required=True, metavar="FILE")
    parser.add_argument("--only", action="append", metavar="GLOB", help="as in mlx/qmm or 'fixtures/moe-*'")
    parser.add_argument("--again", action="store_true", help="repeat the edits whose fate does not fit their label")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--per-fixture", type=int, default=14, metavar="N", help="edits in each fixture")
    parser.add_argument("--per-family", type=int, default=13, metavar="N", help="edits in each function of metal/")
    parser.add_argument("--per-function", type=int, default=3, metavar="N", help="edits in each of a checkout")
    parser.add_argument("--functions", type=int, default=20, metavar="N", help="functions of each checkout")
    parser.add_argument("--seconds", type=int, default=90, metavar="N", help="processor time for one check")
    options = parser.parse_args()
    for checkout in options.checkouts:
        if not checkout.is_dir():
            parser.error(f"{checkout} is not a folder")
    for module in ("gridcheck.checks.judge", "gridcheck.frontend.metal.probe", "gridcheck.frontend.metal.scan"):
        import_module(module)  # Once, rather than in each fork.
    results = Results(options.results)
    with tempfile.TemporaryDirectory() as scratch:
        run = Run(options, results, Path(scratch).resolve())
        run.fixtures()
        run.tree(HERE.parent / "metal", options.per_family)
        for checkout in options.checkouts:
            run.tree(checkout.resolve(), options.per_function)
    print(*figures(results.trials(), read_labels(LABELS)), sep="\n")


if __name__ == "__main__":
    main()
