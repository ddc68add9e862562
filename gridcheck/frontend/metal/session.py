"""Parses one piece of Metal source, and repairs what only clang's errors reveal."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from clang import cindex

from gridcheck.frontend.clang.precompiled import Precompiled
from gridcheck.frontend.clang.unit import METAL, Purpose, Unit
from gridcheck.frontend.metal.embedded import lay_out
from gridcheck.frontend.metal.layers import SharedStart, is_read_once, opening_include, precompiled_start
from gridcheck.frontend.metal.sources import MetalSources, Part
from gridcheck.ir.nodes import Location
from gridcheck.project.parsing import aliases
from gridcheck.project.text import mask

STUBS = str(Path(__file__).resolve().parents[1] / "stubs" / "metal")
_FLAGS = (
    METAL,
    *("-x", "c++", "-std=c++17", "-target", "arm64-apple-macos14", "-nostdinc", "-w", "-Wno-everything"),
    *("-ferror-limit=0", "-ftemplate-backtrace-limit=0", "-fmacro-backtrace-limit=0", "-fno-spell-checking"),
    *("-Xclang", "-fnative-half-type", "-Xclang", "-cl-single-precision-constant"),
    *("-idirafter", os.path.join(STUBS, "include")),
)
_ERROR_SEVERITY = 3
_COMMON_SWIZZLES = frozenset(["xy", "yx", "zw", "xz", "yz", "xyz", "xyzw", "rg", "rgb", "rgba"])
_METAL_RECORDS = ("IndirectArguments", "MTLIndirectCommand", "TessellationFactors", "MTLAccelerationStructure")
# Parts of the prelude that are parsed only if the source has one of these words.
_OPTIONAL_HEADERS = {
    "__GC_TEXTURES": ("texture", "sampler", "depth2d", "depthcube", "imageblock", "command_buffer", "function_table"),
    "__GC_TENSORS": ("extents<", "metal_tensor", "tensor_ops", "MetalPerformancePrimitives"),
    "__GC_RAYS": ("raytracing",),
    "__GC_GRAPHICS": (
        "render_command",
        "render_pipeline_state",
        "rasterization_rate",
        *_METAL_RECORDS,
        "unorm<",
        "snorm<",
        "patch_",
    ),
}
_MOST_REPAIRS = 20
_MOST_OVERLOADS = 2048
_RANK_CYCLE = 29  # a prime, so that a macro's stride rarely gives two overloads the same rank

_REDEFINED = re.compile(
    r"redefinition of|(?:class member|constructor) cannot be redeclared|differ only in their return"
)
_NOT_CONSTANT = re.compile(r"constexpr variable .* must be initialized by a constant expression")
_AMBIGUOUS_CONVERSION = re.compile(r"ambiguous conversion|conversion from .* is ambiguous")
_AMBIGUOUS_CALL = re.compile(r"call to .* is ambiguous")
_TAKES_FLOAT = re.compile(r"\w+\s*\((?![^)]*(?:half|bfloat))[^)]*\bfloat\b")
_TO_BFLOAT = re.compile(r"\boperator\s+\w*(?:bfloat|bf16)", re.IGNORECASE)
_UNDECLARED = re.compile(
    r"(?:undeclared identifier|unknown type name|no (?:member|type|template) named|undeclared template|"
    r"(?:call to function|undefined template|incomplete type)) '(?:const )?(\w+)"
)
_NO_MATCH = re.compile(r"no matching (?:member )?function for call to '(\w+)'")
_MISCOUNTED = re.compile(r"not viable: requires .* (?:was|were) provided")
_MACRO_NAME = re.compile(r"[A-Z][A-Z_\d]*")
_SHARED_VECTOR = re.compile(r"(?:vector|matrix|simd)_[a-z]+\d(?:x\d)?|simd")
_UNKNOWN_MACRO = re.compile(r"a type specifier is required|expected ")


@dataclass(frozen=True)
class Error:
    """One of clang's errors. `notes` holds its instantiation and macro backtraces."""

    at: Location
    column: int
    message: str
    notes: tuple["Error", ...] = ()

    @property
    def failed_assert(self) -> bool:
        return self.message.startswith(("static assertion failed", "static_assert failed"))

    @property
    def miscounts_arguments(self) -> bool:
        """A call that no function of the project takes, for the number of its arguments. No stub can cause that."""
        candidates = [note for note in self.notes if note.message.startswith("candidate")]
        own = all(_MISCOUNTED.search(note.message) and not note.at.path.startswith(STUBS) for note in candidates)
        called = _NO_MATCH.match(self.message)
        return bool(called and candidates and own and not _in_library(called[1]))


@dataclass(frozen=True)
class Parsed:
    unit: Unit
    errors: tuple[Error, ...]
    tail_line: int  # the line of `MetalSession.main` on which the caller's own text starts
    beneath: Precompiled | None = None

    def declaration(self, index: int, column: int) -> Any:
        """The declaration whose name is at that column, on line `index` of the caller's own text."""
        tu = self.unit.tu
        return cindex.Cursor.from_location(tu, tu.get_location(tu.spelling, (self.tail_line + index, column)))


class _Base(NamedTuple):
    precompiled: Precompiled | None
    flags: list[str]
    tail_line: int


def _read_error(diagnostic: Any, notes: bool = True) -> Error:
    location = diagnostic.location
    at = Location(os.path.normpath(location.file.name) if location.file else "", location.line)
    children = tuple(_read_error(child, False) for child in diagnostic.children) if notes else ()
    return Error(at, location.column, diagnostic.spelling, children)


def _errors(unit: Unit) -> tuple[Error, ...]:
    return tuple(_read_error(found) for found in unit.tu.diagnostics if found.severity >= _ERROR_SEVERITY)


class MetalSession:
    """The last of `parts` holds the kernels. The others come before it, as when a host joins sources at run time.

    Repairs accumulate, so only the first parse pays for them.
    """

    def __init__(self, sources: MetalSources, parts: Sequence[Part], macros: Mapping[str, str]) -> None:
        self.sources = sources
        self.parts = list(parts)
        self.main = parts[-1].path + ".gridcheck"
        self.texts: dict[str, str] = {}
        self.originals: dict[str, str] = {}
        self.consulted: set[str] = set()
        self.numbers: dict[tuple[str, str], int | None] = {}  # constant expressions by namespace and text
        self._macros = {name: value or "1" for name, _, value in (d.partition("=") for d in sources.defines)}
        if version := sources.language_version:
            self._macros.setdefault("__METAL_VERSION__", version)
        for name, setting in sources.overridden(tuple(parts)).items():
            self.consulted.update(setting.files)
            if setting.value is not None:
                self._macros[name] = setting.value
        self._macros.update(macros)
        self._chosen: dict[str, str] = {}  # the folder for each name that several headers share
        self._swizzles = set(_COMMON_SWIZZLES)
        self._optional: set[str] = set()
        self._using_metal = False
        self._simd = False
        self._ranked = False
        self._newest: tuple[Part, frozenset[str]] | None = None
        self._tried: set[object] = set()
        self._base: _Base | None = None
        self._flawless = True
        self._load_parts()

    @property
    def files(self) -> tuple[str, ...]:
        """Every file on whose content the result depends."""
        return tuple(sorted({*map(self.real_path, self.texts), *self.consulted}))

    @staticmethod
    def real_path(path: str) -> str:
        return path.partition(".gridcheck")[0] if re.search(r"\.gridcheck\d*$", path) else path

    def place(self, error: Error) -> Location:
        """Where to show an error: the first place on its backtrace that is in the project."""
        for at in (error.at, *(note.at for note in error.notes)):
            if at.path and at.path != self.main and not at.path.startswith(STUBS):
                return Location(self.real_path(at.path), at.line)
        own = self.parts[-1]
        return Location(own.path, self.sources.snippet(own).line if own.line else 1)

    def parse(self, tail: str = "", *, listing: bool = False, asserts: bool = True) -> Parsed:
        """Parses the parts followed by `tail`. With `listing`, each explicit instantiation is kept as a string."""
        if tail and asserts and (quick := self._parse_on_top(tail)) and not quick.errors:
            return quick
        return self._parse_repaired(tail, listing, asserts)

    def provide(self, names: Iterable[str]) -> bool:
        """Looks for what declares these, as if the parts used them. Says whether anything was found."""
        before = list(self.parts), dict(self._macros)
        uses = (f"enum {{ __gc_use{index} = sizeof({name}) }};" for index, name in enumerate(names))
        self._parse_repaired(_lines(uses), False, True)
        return (self.parts, self._macros) != before

    def parse_unrepaired(self, tail: str) -> Parsed:
        """For a `tail` whose errors are its own, and must not change how the parts are read."""
        return self._parse_on_top(tail) or self._parse_once(tail, False, True)

    def _parse_repaired(self, tail: str, listing: bool, asserts: bool, purpose: Purpose = Purpose.READ) -> Parsed:
        for _ in range(_MOST_REPAIRS):
            parsed = self._parse_once(tail, listing, asserts, purpose)
            if not self._repair(parsed):
                return parsed
            self._base = None
        return self._parse_once(tail, listing, asserts, purpose)

    def _parse_on_top(self, tail: str) -> Parsed | None:
        """Parses only `tail`, on top of the precompiled parts. None unless they are free of errors."""
        base = self._alone()
        if base.precompiled is None:
            return None
        # The lines of the head are left blank, so that the tail's are the same either way.
        main = self.main + "0"
        unit = base.precompiled.parse(main, base.flags, {main: "\n" * (base.tail_line - 1) + tail})
        if unit is None:
            self._base = base._replace(precompiled=None)
            return None
        return Parsed(unit, _errors(unit), base.tail_line)

    def _alone(self) -> _Base:
        """The parts with nothing after them."""
        if self._base is None:
            parsed = self._parse_repaired("", False, True, Purpose.SAVE)
            precompiled = None if parsed.errors else Precompiled.of(parsed.unit, parsed.beneath)
            self._base = _Base(precompiled, self._flags(), parsed.tail_line)
        return self._base

    def _parse_once(self, tail: str, listing: bool, asserts: bool, purpose: Purpose = Purpose.READ) -> Parsed:
        prelude, settings, includes = self._head(listing, asserts)
        head = prelude + settings + includes
        plain = self._flawless and not self._aliases
        if asserts and not tail and plain and (layered := self._parse_layered(listing, purpose)):
            return layered
        unit = self._unit(head + tail, purpose)
        errors = _errors(unit)
        self._flawless &= not errors
        return Parsed(unit, errors, head.count("\n") + 1)

    def _unit(self, text: str, purpose: Purpose) -> Unit:
        return Unit(self.main, self._flags(), {**self.texts, **self._aliases, self.main: text}, purpose)

    def _parse_layered(self, listing: bool, purpose: Purpose) -> Parsed | None:
        """None if nothing is precompiled yet, or if there are errors, whose notes a plain parse words best."""
        prelude, settings, includes = self._head(listing, True)
        flags = self._flags()
        layers = [SharedStart(os.path.join(STUBS, "prelude.gridcheck"), prelude, _FLAGS)]
        if header := self._opening_header():
            texts = tuple((path, self.texts[path]) for path in self._files_of(Part(header)))
            text = f'{settings}#include "{header}"\n'
            layers.append(SharedStart(os.path.join(STUBS, "header.gridcheck"), text, tuple(flags), texts))
        beneath, count = precompiled_start(layers)
        if beneath is None:
            return None
        done, rest = (prelude, settings + includes) if count == 1 else (prelude + settings, includes)
        text = "\n" * done.count("\n") + rest
        unit = beneath.parse(self.main, flags, {**self.texts, self.main: text}, purpose)
        return Parsed(unit, (), text.count("\n") + 1, beneath) if unit and not _errors(unit) else None

    def _opening_header(self) -> str | None:
        """The header that is read first of all, if reading it once more changes nothing."""
        first = self.parts[0]
        name = None if first.line else opening_include(self.texts[first.path])
        found = (item.path for item in self.sources.includes.direct(first.path) if item.name == name)
        header = None if name is None or name in self._chosen else next(found, None)
        loaded = header and all(path in self.texts for path in self._files_of(Part(header)))
        return header if header and loaded and is_read_once(self.texts[header]) else None

    def _files_of(self, part: Part) -> tuple[str, ...]:
        return self.sources.files(part, self._chosen)

    def _flags(self) -> list[str]:
        roots = [file for part in self.parts for file in (part.path, *self._files_of(part)[:1])]
        directories = list(self._chosen.values())
        directories += [directory for root in roots for directory in self.sources.includes.directories(root)]
        for part in self.parts:
            if part.line:
                for name in re.findall(r'#\s*include\s*"([^"]+)"', self.sources.part_text(part)):
                    directories += [f.removesuffix(name) for f in self._files_of(part) if f.endswith("/" + name)]
        return [*_FLAGS, *(f"-I{directory}" for directory in dict.fromkeys(directories))]

    def _head(self, listing: bool, asserts: bool) -> tuple[str, str, str]:
        """The main file up to the tail: the prelude, the project's settings, and the parts."""
        swizzles = " ".join(f"declare({name}, {len(name)})" for name in sorted(self._swizzles))
        prelude = [f"#define __GC_SWIZZLES(declare) {swizzles}"]
        prelude += [f"#define {name}" for name in sorted(self._optional | ({"__GC_LIST"} if listing else set()))]
        # The prelude reads the language version. A project's own macros must not reach it.
        defines = [f"#define {name} {value}" for name, value in self._macros.items()]
        prelude += [define for define in defines if define.startswith("#define __")]
        prelude.append(f'#include "{STUBS}/prelude/prelude.h"')
        prelude += [f'#include "{STUBS}/include/simd/simd.h"'] * self._simd
        settings = [define for define in defines if not define.startswith("#define __")]
        if self._ranked:
            settings += _overload_macros()
        if not asserts:
            settings.append("#define static_assert(...)")
        if self._using_metal:
            settings.append("using namespace metal;")
        return _lines(prelude), _lines(settings), _lines(f'#include "{path}"' for path in dict.fromkeys(self._paths))

    def _load_parts(self) -> None:
        self._paths: list[str] = []
        own = self.parts[-1]
        strings: dict[str, list[Part]] = {}
        for part in self.parts:
            path = part.path
            # A string that must come first, but is written later in the same file, cannot keep its place in it.
            if part.line and path == own.path and part.line > own.line:
                path += f".gridcheck{abs(part.line)}"
            if part.line:
                strings.setdefault(path, []).append(part)
            self._paths.append(path)
            for file in self._files_of(part):
                if file not in self.texts:
                    self._load(file, self.sources.text(file))
        if own.line:
            self._paths = [path for path in self._paths if path != own.path] + [own.path]
        for path, parts in strings.items():
            text = lay_out([self.sources.snippet(part) for part in parts])
            if self.originals.get(path) != text:
                self._load(path, text)
        self._aliases = aliases(self.sources.tree, self.texts)

    def _load(self, path: str, text: str) -> None:
        self.originals[path] = text
        self.texts[path], swizzles = self.sources.rewritten(text)
        self._swizzles |= swizzles
        self._optional |= {name for name, words in _OPTIONAL_HEADERS.items() if any(word in text for word in words)}

    def _repair(self, parsed: Parsed) -> bool:
        """Whether anything changed that is worth another parse."""
        if self._load_unseen(parsed):
            return True
        errors = [error for error in parsed.errors if not error.failed_assert]
        if not errors:
            self._newest = None
            return False
        return self._choose_header(errors) or self._add_provider(errors) or self._edit(errors)

    def _load_unseen(self, parsed: Parsed) -> bool:
        """Rewrites files that the textual include graph missed, such as one that a macro names."""
        included = set(parsed.unit.includes) - set(map(os.path.normpath, self._aliases))
        others = [path for path in sorted(included - self.texts.keys()) if not path.startswith(STUBS)]
        known = {os.path.realpath(path) for path in self.texts} if others else set()
        unseen = [path for path in others if os.path.realpath(path) not in known]
        for path in unseen:
            for file in self._files_of(Part(path)):
                if file not in self.texts:
                    self._load(file, self.sources.text(file))
        return bool(unseen)

    def _choose_header(self, errors: Sequence[Error]) -> bool:
        """Of several headers that an include could mean, takes the one that parses best. The build's `-I` is unseen."""
        broken = {error.at.path for error in errors}
        for name, directories in self.sources.ambiguous_includes(list(self.texts), broken, self._chosen):
            counts = {}
            for directory in directories:
                self._chosen[name] = directory
                self._reload()
                # The wrong one gives thousands of errors, which take longer to read than to find.
                unit = self._unit("".join(self._head(False, False)), Purpose.READ)
                counts[directory] = sum(found.severity >= _ERROR_SEVERITY for found in unit.tu.diagnostics)
            self._chosen[name] = min(directories, key=counts.__getitem__)
            self._reload()
            return True
        return False

    def _reload(self) -> None:
        self.texts, self.originals = {}, {}
        self._load_parts()

    def _line(self, at: Location) -> str:
        lines = self.texts.get(at.path, "").split("\n", at.line)
        return lines[at.line - 1] if 0 < at.line <= len(lines) else ""

    def _undeclared(self, errors: Iterable[Error]) -> Iterator[tuple[str, str]]:
        """Each name that an error may be missing, with the file that needs it."""
        for error in errors:
            if found := _UNDECLARED.search(error.message):
                yield found[1], error.at.path
            elif _UNKNOWN_MACRO.match(error.message):
                for name in re.findall(r"\b[A-Z][A-Z_\d]+\b|^\s*\w+(?=\()", mask(self._line(error.at))):
                    yield name.strip(), error.at.path

    def _add_provider(self, errors: Sequence[Error]) -> bool:
        """Puts a piece that declares missing names before the piece that needs them."""
        needed = dict(reversed(list(self._undeclared(errors[:200]))))
        if self._withdraw_if_useless(needed):
            return True
        if not needed:
            return False
        if not self._simd and any(map(_SHARED_VECTOR.fullmatch, needed)):
            self._simd = True  # <metal_stdlib> brings these in too, but they are slow to parse
            return True
        plain = not self._using_metal and not any("using namespace metal" in text for text in self.originals.values())
        if plain and any(map(_in_library, needed)):
            self._using_metal = True
            return True
        for name in list(needed):
            setting = self.sources.setting(name) if _MACRO_NAME.fullmatch(name) else None
            if setting:
                # The host or the build defines this macro, so another file's definition would be a wrong guess.
                del needed[name]
                self.consulted.update(setting.files)
                if setting.value is not None and name not in self._macros:
                    self._macros[name] = setting.value
                    return True
        own = self.parts[-1]
        loaded = {Part(path) for path in self.texts} | set(self.parts)
        providers = [found for found in self.sources.providers(needed, own.path) if found[0] not in self._tried]
        settled = {name for part, names in providers if part in loaded for name in names}
        self.consulted.update(part.path for part, _ in providers)
        for part, names in providers:
            if part not in loaded and names - settled and own.path not in self._files_of(part):
                self._newest = part, names - settled
                users = {needed[name] for name in names}
                places = (i for i, p in enumerate(self.parts) if users & {p.path, *self._files_of(p)})
                self.parts.insert(next(places, len(self.parts) - 1), part)
                self._load_parts()
                return True
        return self._reorder(needed, providers)

    def _withdraw_if_useless(self, needed: Mapping[str, str]) -> bool:
        """Takes back the newest provider if all that it promised is still missing."""
        newest, self._newest = self._newest, None
        if newest is None or not newest[1] <= needed.keys():
            return False
        self._tried.add(newest[0])
        self.parts.remove(newest[0])
        self._reload()
        return True

    def _reorder(self, needed: Mapping[str, str], providers: Sequence[tuple[Part, frozenset[str]]]) -> bool:
        """Moves a piece before an earlier one that turns out to need it."""
        for part, names in providers:
            if part in self.parts[:-1]:
                for index, earlier in enumerate(self.parts[: self.parts.index(part)]):
                    uses = any(needed[name] in (earlier.path, *self._files_of(earlier)) for name in names)
                    if uses and (part, earlier) not in self._tried:
                        self._tried.add((part, earlier))
                        self.parts.remove(part)
                        self.parts.insert(index, part)
                        self._load_parts()
                        return True
        return False

    def _edit(self, errors: Iterable[Error]) -> bool:
        edits: set[tuple[str, int, int, int, str]] = set()
        for error in errors:
            written = [note for note in error.notes if note.message.startswith("expanded from macro")]
            own = written[: next((i for i, n in enumerate(error.notes) if n not in written), len(written))]
            place = own[-1] if own else error
            line = self._line(place.at)
            column = len(line.encode()[: place.column - 1].decode(errors="ignore"))
            if _REDEFINED.search(error.message):
                name = re.search(r"[\w:<>]*::$|$", line[:column])
                start = name.start() if name else column
                is_function = re.match(r"(?:operator\b[^(]*|\w+(?:\s*##\s*\w+)*(?:<[^()]*>)?\s*)\(", line[column:])
                if is_function and not line[:start].endswith("__GC_OVERLOAD "):
                    self._ranked = True
                    edits.add((*place.at, start, start, "__GC_OVERLOAD "))
            elif _AMBIGUOUS_CONVERSION.search(error.message):
                edits.update(self._explicit_conversions(error))
            elif _AMBIGUOUS_CALL.match(error.message):
                edits.update(self._prefer_float(error))
            elif _NOT_CONSTANT.match(error.message) and (start := line.rfind("constexpr", 0, column)) >= 0:
                edits.add((*place.at, start, start + len("constexpr"), "const"))
        for path, number, start, end, replacement in sorted(edits, reverse=True):
            lines = self.texts[path].split("\n")
            lines[number - 1] = lines[number - 1][:start] + replacement + lines[number - 1][end:]
            self.texts[path] = "\n".join(lines)
        return bool(edits)

    def _prefer_float(self, error: Error) -> Iterator[tuple[str, int, int, int, str]]:
        """Metal widens a half or a bfloat to float, and never turns one into the other. C++ sees a tie."""
        for note in error.notes:
            line = self._line(note.at)
            if (
                note.message == "candidate function"
                and _TAKES_FLOAT.match(line, note.column - 1)
                and "__GC_" not in line
            ):
                yield *note.at, note.column - 1, note.column - 1, "__GC_RANK "

    def _explicit_conversions(self, error: Error) -> Iterator[tuple[str, int, int, int, str]]:
        """In Metal a bfloat does not become a half by itself, so a conversion to bfloat is no candidate for one."""
        for note in error.notes:
            line = self._line(note.at)
            if (found := _TO_BFLOAT.search(line)) and "explicit" not in line and note.message.startswith("candidate"):
                yield *note.at, found.start(), found.start(), "explicit "


def _lines(lines: Iterable[str]) -> str:
    return "".join(line + "\n" for line in lines)


def _overload_macros() -> Iterator[str]:
    """Defines `__GC_OVERLOAD`, whose every use has another rank, even when one macro holds them all."""
    yield "#define __GC_OVERLOAD __GC_JOIN(__GC_TIE, __COUNTER__)"
    for use in range(_MOST_OVERLOADS):
        ranks = " __GC_RANK" * (use + 1) if use < _RANK_CYCLE else f" __GC_TIE{use % _RANK_CYCLE}"
        yield f"#define __GC_TIE{use}{ranks}"


def _in_library(name: str) -> bool:
    """Roughly, whether `name` is in namespace metal. The prelude pastes many names together from their stems."""
    stem = re.sub(r"^(?:simd|quad|atomic)_|_[vt]$|_explicit$|[234]x[234]$", "", name)
    return not _library_words().isdisjoint((name, stem, "_" + stem))


@cache
def _library_words() -> frozenset[str]:
    texts = (path.read_text(encoding="utf-8") for path in Path(STUBS, "prelude").iterdir())
    return frozenset(word for text in texts for word in re.findall(r"\w{3,}", mask(text)))
