"""Finds a kernel in Metal source that a host puts together at run time."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from gridcheck.frontend.metal.declaration import parse_declaration, unquote
from gridcheck.frontend.metal.embedded import KERNEL
from gridcheck.ir.nodes import Location
from gridcheck.kernel.library import KernelLibrary
from gridcheck.kernel.table import Kernel
from gridcheck.link.names.spelling import DECLARED, UNKNOWN
from gridcheck.project.text import mask
from gridcheck.symbolic.text import Text, all_parts

_HOST_NAME = re.compile(
    r'\btemplate\s*+\[\[[^\];"]*?\bhost_name\s*+\(((?:\s*+"[^"\n]*+")++)\s*+\)[^\];]*+\]\]([^;{]*+);'
)
_DECORATION = re.compile(r"\[\[.*?\]\]|\bkernel\b", re.DOTALL)
_DEFINE = re.compile(rf"(?:^|{UNKNOWN})[ \t]*+#[ \t]*+define[ \t]++(\w++(?:\([^)]*+\))?)([^\n]*+)", re.MULTILINE)
_MOST_PARSES = 24


class Instantiated(NamedTuple):
    """The host instantiates a template from elsewhere. `kernel` is None if there is no such template."""

    template: str
    kernel: Kernel | None
    precompiled: Kernel | None
    guessed: bool


class Defined(NamedTuple):
    kernels: list[Kernel]


class Absent(NamedTuple):
    defined: tuple[str, ...]


class Unread(NamedTuple):
    reason: str


Found = Instantiated | Defined | Absent | Unread


def _is_open(text: str) -> bool:
    return UNKNOWN in text or DECLARED in text


def is_in_view(source: Text) -> bool:
    """Whether any of the source that matters is known. If not, it is taken for files that the name table has read."""
    texts = (part for part in all_parts(source) if isinstance(part, str))
    return any(word in text for text in texts for word in ("host_name", "kernel", "#define"))


class _RunTimeSource:
    def __init__(self, text: str) -> None:
        self.text = text
        found = list(_HOST_NAME.finditer(text))
        self.declarations = {unquote(match[1]): match[2] for match in found}
        # Unknown text before the first instantiation is taken for the headers that declare the templates.
        self.sealed = bool(found) and UNKNOWN not in text[found[0].start() :] and text.count("host_name") == len(found)

    @cached_property
    def functions(self) -> set[str]:
        return {match[1] for match in KERNEL.finditer(mask(self.text)) if match[1]} if "{" in self.text else set()


class Builder:
    """Serves one launch, and limits how many different sources clang must read for it."""

    def __init__(self, library: KernelLibrary) -> None:
        self._library = library
        self._sources: dict[str, _RunTimeSource] = {}
        self._parses: set[object] = set()
        self.files: set[str] = set()  # what the assembled sources include

    def find(self, text: str, name: str, at: Location) -> Found:
        """`text` has UNKNOWN where the host's text is not known, and `at` is where the host asks for the name."""
        if text not in self._sources:
            self._sources[text] = _RunTimeSource(text)
        source, listed = self._sources[text], self._library.table.lookup(name)
        embedded = [kernel for kernel in listed if kernel.unit.line and self._own_texts(kernel)[-1] in text]
        if embedded and (embedded[0].template in source.functions or name not in source.declarations):
            return self._with_macros(embedded, text)
        if name in source.declarations:
            return self._instantiated(source, name, [kernel for kernel in listed if kernel not in embedded], at)
        if name in source.functions or not (UNKNOWN in text or re.search(r'#\s*include\s*"', text)):
            return self._assembled(text, name, at)
        if any(map(_is_open, source.declarations)) and all(kernel.arguments for kernel in listed):
            return Unread("the names in the run-time source are not known in full")
        if source.sealed and all(kernel.arguments for kernel in listed):
            return Absent(tuple(source.declarations))
        return (
            self._with_macros(listed, text) if listed else Unread(f"the run-time source of {name} is not known in full")
        )

    def _instantiated(self, source: _RunTimeSource, name: str, listed: list[Kernel], at: Location) -> Found:
        written = " ".join(_DECORATION.sub(" ", source.declarations[name]).split())
        declaration = parse_declaration(written)
        template = declaration.name.rpartition("::")[2] if declaration else ""
        twin = next((kernel for kernel in listed if kernel.template == template), listed[0] if listed else None)
        arguments = list(declaration.arguments or ()) if declaration else []
        if twin is not None and _is_open(written):
            types = [is_type for _, is_type, _ in self._library.template_parameters(twin)]
            rows = zip(arguments, self._library.all_arguments(twin), types, strict=False)
            for index, (argument, precompiled, is_type) in enumerate(list(rows)):
                if _is_open(argument) and (is_type or UNKNOWN not in argument):
                    arguments[index] = precompiled
        if declaration is None or _is_open("".join(arguments)) or _is_open(written.partition("<")[0]):
            return Unread(f"the template arguments of {name} are not known in full")
        kernel = self._library.declare(name, declaration.name, arguments, twin)
        if template in source.functions and not (kernel and self._own_texts(kernel)[-1] in source.text):
            return self._assembled(source.text, name, at)
        made = self._with_macros([kernel], source.text) if kernel else Defined([])
        if isinstance(made, Unread):
            return made
        return Instantiated(declaration.name, next(iter(made.kernels), None), twin, UNKNOWN in written)

    def _own_texts(self, kernel: Kernel) -> list[str]:
        return [self._library.sources.part_text(part).strip() for part in kernel.unit.parts]

    def _with_macros(self, kernels: list[Kernel], text: str) -> Defined | Unread:
        """The kernels as they are with the macros that the text defines around their own source."""
        if "define" not in text:
            return Defined(kernels)
        for own in self._own_texts(kernels[0]):
            text = text.replace(own, "\n")
        macros = tuple((name, value.strip()) for name, value in _DEFINE.findall(mask(text, strings=False)))
        if open_macro := next((name for name, value in macros if _is_open(value)), None):
            return Unread(f"the value that the host gives the macro {open_macro} is not known")
        if not macros:
            return Defined(kernels)
        if not self._may_parse(macros):
            return Unread(f"{kernels[0].name} is built with more than {_MOST_PARSES} sets of macros")
        names = dict(macros).keys()
        fitting = [k for k in kernels if all(on == (macro in names) for macro, on in k.defines.items())] or kernels
        return Defined([replace(k, unit=replace(k.unit, macros=macros), defines={}) for k in fitting])

    def _assembled(self, text: str, name: str, at: Location) -> Defined | Absent | Unread:
        known = text.lstrip(UNKNOWN + " \n")
        if _is_open(known):
            return Unread(f"the run-time source of {name} is not known in full")
        if not self._may_parse(known):
            return Unread(f"the launch builds more than {_MOST_PARSES} different sources at run time")
        table = self._library.assemble(known, at)
        self.files.update(table.files)
        if kernels := [kernel for kernel in table.kernels if kernel.name == name]:
            return Defined(kernels)
        if problem := next((problem for problem in table.problems if problem.fatal), None):
            return Unread(f"the run-time source of {name} does not parse: {problem.message}")
        return Absent(tuple(kernel.name for kernel in table.kernels))

    def _may_parse(self, key: object) -> bool:
        if len(self._parses) < _MOST_PARSES:
            self._parses.add(key)
        return key in self._parses
