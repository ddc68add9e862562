"""One line for each finding, in the form that editors read from compilers."""

import os
from pathlib import Path

from gridcheck.report import wording
from gridcheck.report.models import Report


def as_concise(report: Report, root: Path) -> str:
    """Paths start from the working directory, which is where an editor looks for them."""

    def line(path: str, number: int, column: int, text: str) -> str:
        return wording.inert(f"{os.path.relpath(root / path)}:{number}:{column}: {text}") + "\n"

    fatal = (line(each.path, each.line, 1, f"error: {each.message}") for each in report.problems if each.fatal)
    findings = (line(f.path, f.line, f.column, f"{f.severity}: {f.message} [{f.rule}]") for f in report.findings)
    return "".join((*fatal, *findings))
