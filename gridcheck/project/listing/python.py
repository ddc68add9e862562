"""What the text of a Python file shows without a parse."""

import re
from collections.abc import Iterator

SUFFIX = ".py"
_COMMENT_OR_LITERAL = re.compile(
    r"""#[^\n]*|(?P<quote>\"\"\"|''')(?:[^\\]|\\.)*?(?P=quote)|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'""", re.S
)
_METAL_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.S)


def is_python(path: str) -> bool:
    return path.lower().endswith(SUFFIX)


def python_comments(text: str) -> Iterator[tuple[int, int]]:
    """The span of each comment. A string of several lines may be a kernel's source, so Metal's comments in it count."""
    for match in _COMMENT_OR_LITERAL.finditer(text):
        if match[0][0] == "#":
            yield match.span()
        elif match["quote"]:
            yield from (inner.span() for inner in _METAL_COMMENT.finditer(text, match.start(), match.end() - 3))


def python_code(text: str) -> str:
    """The text without comments and strings. Its lines do not move."""
    return _COMMENT_OR_LITERAL.sub(lambda match: "\n" * match[0].count("\n"), text)
