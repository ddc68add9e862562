"""The page that describes each rule."""

import re
from functools import cache

from gridcheck.data import data_folder
from gridcheck.errors import GridcheckError, suggest
from gridcheck.report.notices import NOTICES
from gridcheck.report.rules import RULES

NAMES = (*RULES, *NOTICES)


def require_rule(name: str, where: str = "") -> str:
    if name not in NAMES:
        raise GridcheckError(f"{where}there is no rule `{name}`; {suggest(name, NAMES)}")
    return name


@cache
def page(rule: str) -> str:
    """Markdown: a heading, a paragraph that sums the rule up, and the rest."""
    if rule in NOTICES:
        return f"# {rule}\n\n{NOTICES[rule]}\n"
    path = data_folder("rules") / f"{require_rule(rule)}.md"
    try:
        return path.read_text(encoding="utf-8")
    except OSError as error:
        raise GridcheckError(f"this installation is incomplete: cannot read {path}") from error


def description(rule: str) -> str:
    """The page's first paragraph, on one line."""
    paragraphs = (part for part in page(rule).split("\n\n") if part.strip() and not part.startswith("#"))
    return " ".join(next(paragraphs, rule).split())


def summary(rule: str) -> str:
    return re.split(r"(?<=\.) (?=[A-Z`])", description(rule))[0]
