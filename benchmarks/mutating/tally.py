"""The results file, the labels, and the figures that follow from them."""

import json
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

FORMAT = 1
_COLUMNS = ("edits", "reported", "unknown", "survived", "crashed", "harmful", "caught")


@dataclass(frozen=True)
class Trial:
    """`subject` is a fixture or a function. `change` is the edited line, for the reader of the results."""

    tree: str
    subject: str
    edit: str
    operator: str
    fate: str
    detail: str
    change: str
    seconds: float

    @property
    def name(self) -> str:
        return f"{self.tree} {self.subject} {self.edit}"


@dataclass(frozen=True)
class Label:
    """`harm` is `none`, `output` (elements are left unwritten, or written out of bounds) or `other`."""

    harm: str
    kind: str


class Results:
    """One JSON object a line. Lines are only added, and of two for one name the later counts."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def add(self, kind: str, name: str, value: object) -> None:
        with self._path.open("a") as file:
            print(json.dumps({"version": FORMAT, "kind": kind, "name": name, "value": value}), file=file)

    def read(self, kind: str) -> dict[str, Any]:
        records = map(json.loads, self._path.read_text().splitlines() if self._path.exists() else ())
        return {each["name"]: each["value"] for each in records if (each["version"], each["kind"]) == (FORMAT, kind)}

    def add_trial(self, trial: Trial) -> None:
        self.add("trial", trial.name, asdict(trial))

    def trials(self) -> list[Trial]:
        return [Trial(**value) for value in self.read("trial").values()]


def read_labels(path: Path) -> dict[str, Label]:
    groups = tomllib.loads(path.read_text())["label"]
    return {name: Label(group["harm"], group["kind"]) for group in groups for name in group["edits"]}


def figures(trials: Sequence[Trial], labels: dict[str, Label]) -> Iterator[str]:
    """An edit is harmful until a label says otherwise, so a missing label can only lower the share that is caught."""
    valid = [trial for trial in trials if trial.fate != "invalid"]

    def is_harmful(trial: Trial) -> bool:
        return trial.name not in labels or labels[trial.name].harm != "none"

    def table(title: str, key: Callable[[Trial], str]) -> Iterator[str]:
        yield f"{title:<18}" + "".join(f"{column:>10}" for column in _COLUMNS)
        for row in (*sorted(set(map(key, valid))), "all"):
            own = [trial for trial in valid if row in ("all", key(trial))]
            fates = Counter(trial.fate for trial in own)
            harmful = [trial.fate == "reported" for trial in own if is_harmful(trial)]
            share = f"{sum(harmful) / len(harmful):.1%}" if harmful else "-"
            cells = (len(own), *(fates[fate] for fate in _COLUMNS[1:5]), len(harmful), share)
            yield f"{row:<18}" + "".join(f"{cell:>10}" for cell in cells)
        yield ""

    yield from table("operator", lambda trial: trial.operator)
    yield from table("tree", lambda trial: trial.tree)
    reported = [trial for trial in valid if trial.fate == "reported"]
    read = [trial for trial in reported if trial.name in labels]
    idle = [trial for trial in read if not is_harmful(trial)]
    warned = sum(trial.detail.startswith("warning") for trial in reported)
    yield f"{len(trials) - len(valid)} edits did not compile, and are left out."
    yield f"Of {len(reported)} reports, {warned} are warnings. {len(read)} are labelled, {len(idle)} as harmless."
    harms = Counter(labels[t.name].harm if t.name in labels else "?" for t in valid if t.fate == "survived")
    yield f"Survivors by harm: {', '.join(f'{count} {harm}' for harm, count in sorted(harms.items())) or 'none'}."
    listed = [*idle, *(trial for trial in valid if trial.fate != "reported")]
    for heading in sorted({_heading(trial, labels) for trial in listed}):
        own = [trial for trial in listed if _heading(trial, labels) == heading]
        yield f"\n{heading} ({len(own)})"
        yield from (f"  {trial.name}" for trial in own)


def _heading(trial: Trial, labels: dict[str, Label]) -> str:
    label = labels.get(trial.name)
    return f"{trial.fate}, " + (f"harm {label.harm}: {label.kind}" if label else "not labelled")
