"""Reads a folder of kernels. Metal compiles one string at run time, so local includes are inlined first."""

import re
from pathlib import Path

from gridcheck.errors import GridcheckError

_LOCAL_INCLUDE = re.compile(r'\s*#\s*include\s*"([^"]+)"')
_PRAGMA_ONCE = re.compile(r"\s*#\s*pragma\s+once\b")


def read_source(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8")
    except OSError as error:
        raise GridcheckError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise GridcheckError(f"{path} is not UTF-8 text") from None


def inline_includes(path: Path, seen: set[Path] | None = None) -> str:
    """Return the file with each quoted include pasted in once, and `#line` marks that keep messages right.

    The marks hold only file names, so equal copies of a folder give equal text and share compiled code.
    """
    seen = set() if seen is None else seen
    if path.resolve() in seen:
        return ""
    seen.add(path.resolve())
    name = re.sub(r'["\\\n]', "_", path.name)
    lines = [f'#line 1 "{name}"']
    for number, line in enumerate(read_source(path).splitlines(), start=1):
        if include := _LOCAL_INCLUDE.match(line):
            lines += [inline_includes(path.parent / include[1], seen), f'#line {number + 1} "{name}"']
        else:
            lines.append("" if _PRAGMA_ONCE.match(line) else line)
    return "\n".join(lines) + "\n"
