"""The shell of a self-contained page, and markup that is escaped unless it was built here."""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gridcheck.report.wording import visible
from gridcheck.version import __version__

# Should escaping ever fail, the browser still runs no script and fetches nothing.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"


@dataclass(frozen=True)
class Markup:
    """HTML that is safe as it stands. A plain string is always text."""

    source: str


Content = Markup | str | int | None | Iterable["Content"]


def _render(content: Content) -> str:
    if isinstance(content, Markup):
        return content.source
    if isinstance(content, str | int):
        return html.escape(visible(str(content))).replace("##", "#&#35;")
    return "" if content is None else "".join(map(_render, content))


def tag(name: str, *children: Content, **attributes: str | float | bool | None) -> Markup:
    """`class_` stands for `class`, and `aria_label` for `aria-label`. An attribute of None or False is left out."""
    written = "".join(
        f" {key.rstrip('_').replace('_', '-')}" + ("" if value is True else f'="{_attribute(value)}"')
        for key, value in attributes.items()
        if value is not None and value is not False
    )
    return Markup(f"<{name}{written}>{_render(children)}</{name}>")


def _attribute(value: str | float) -> str:
    return _render(value) if isinstance(value, str) else str(round(value, 2))


def badge(word: str) -> Markup:
    """A verdict or a severity, in its colour."""
    return tag("span", word, class_=f"badge {word}")


def table(headings: Sequence[str], rows: Iterable[Sequence[Content]]) -> Markup:
    head = tag("thead", tag("tr", (tag("th", heading, scope="col") for heading in headings)))
    body = tag("tbody", (tag("tr", (tag("td", cell) for cell in row)) for row in rows))
    return tag("div", tag("table", head, body), class_="scroll")


def section(title: str, *content: Content) -> Markup:
    return tag("section", tag("h2", title), content, id=title.lower().replace(" ", "-"))


def page(title: str, subtitle: str, *content: Content) -> str:
    """A whole document. It follows the reader's light or dark setting."""
    style = Path(__file__).with_name("html_page.css").read_text(encoding="utf-8")
    head = Markup(
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}"><style>\n{style}</style>'
    )
    header = tag("header", tag("h1", title), tag("p", subtitle, class_="quiet"))
    body = tag("body", header, tag("main", content), tag("footer", f"gridcheck {__version__}", class_="quiet"))
    document = tag("html", tag("head", head, tag("title", title)), body, lang="en")
    return f"<!doctype html>\n{document.source}\n".encode("ascii", "xmlcharrefreplace").decode()
