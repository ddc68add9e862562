"""Finds launches in languages that we do not read, so that a report can say what it leaves out."""

import os
import re
from collections.abc import Iterator

from gridcheck.project.text import line_of, mask, text_or_nothing

LANGUAGES = {
    ".swift": "Swift",
    ".py": "Python",
    ".rs": "Rust",
    ".go": "Go",
    ".zig": "Zig",
    ".jl": "Julia",
    ".kt": "Kotlin",
    ".cs": "C#",
}
# Metal's own calls as bindings spell them, and the way in which Metal.jl takes a custom kernel.
_LAUNCH = re.compile(r"\.[Dd]ispatch_?[Tt]hread(?:s|_?[Gg]roups)\w*\s*\(|@metal\s")
_HASH_COMMENT_OR_LITERAL = re.compile(
    r'''""".*?"""|\'\'\'.*?\'\'\'|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|#[^\n]*''', re.S
)


def launches_in(path: str) -> Iterator[tuple[int, str]]:
    """The line and the language of each."""
    text, language = text_or_nothing(path), LANGUAGES[os.path.splitext(path)[1].lower()]
    if _LAUNCH.search(text):
        hashed = language in ("Python", "Julia")
        code = _HASH_COMMENT_OR_LITERAL.sub(lambda match: "\n" * match[0].count("\n"), text) if hashed else mask(text)
        yield from ((line_of(code, match.start()), language) for match in _LAUNCH.finditer(code))
