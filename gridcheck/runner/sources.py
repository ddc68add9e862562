"""Metal compiles one string at run time, so a library's own includes are pasted into it first."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from gridcheck.kernel.library import KernelLibrary
from gridcheck.kernel.table import Kernel
from gridcheck.project.text import read_source

_INCLUDE = re.compile(r'\s*#\s*(?:include|import)\s*(?:"([^"]+)"|<([^>]+)>)')
_PRAGMA_ONCE = re.compile(r"\s*#\s*pragma\s+once\b")

# From the including file, the name and whether it is quoted, to the file that is meant. None leaves it to Metal.
Finder = Callable[[str, str, bool], str | None]


def inline_includes(path: Path) -> str:
    """For a file whose quoted includes are relative to it."""

    def beside(including: str, name: str, quoted: bool) -> str | None:
        return os.path.join(os.path.dirname(including), name) if quoted else None

    return _pasted(str(path), read_source(path), beside, set())


def library_source(library: KernelLibrary, kernel: Kernel) -> str:
    """The text that defines the kernel, as the analyzer read it: with the project's macros and include folders."""
    sources, unit, seen = library.sources, kernel.unit, set[str]()
    reached = [path for part in unit.parts for path in sources.files(part)]

    def found(including: str, name: str, _quoted: bool) -> str | None:
        known = (each.path for each in sources.includes.direct(including) if each.name == name and each.path)
        return next(known, None) or next((path for path in reached if path.endswith("/" + name)), None)

    macros = [(name, value or "1") for name, _, value in (each.partition("=") for each in sources.defines)]
    macros += [*unit.macros, *((name, value) for name, value in unit.features if kernel.defines.get(name))]
    lines = [f"#define {name} {value}" for name, value in dict(macros).items()]
    lines += [_pasted(part.path, sources.part_text(part), found, seen) for part in unit.parts]
    if kernel not in library.table.lookup(kernel.name):  # The host instantiates it at run time.
        lines.append(f'template [[host_name("{kernel.name}")]] [[kernel]] {kernel.declaration};')
    return "\n".join(lines) + "\n"


def _pasted(path: str, text: str, find: Finder, seen: set[str]) -> str:
    """The text with each include pasted in once, and `#line` marks that keep messages right.

    The marks hold only file names, so equal copies of a folder give equal text and share compiled code.
    """
    seen.add(os.path.realpath(path))
    name = re.sub(r'["\\\n]', "_", os.path.basename(path))
    lines = [f'#line 1 "{name}"']
    for number, line in enumerate(text.split("\n"), start=1):
        include = _INCLUDE.match(line)
        if header := include and find(path, include[1] or include[2], bool(include[1])):
            pasted = "" if os.path.realpath(header) in seen else _pasted(header, read_source(header), find, seen)
            lines += [pasted, f'#line {number + 1} "{name}"']
        else:
            lines.append("" if _PRAGMA_ONCE.match(line) else line)
    return "\n".join(lines) + "\n"
