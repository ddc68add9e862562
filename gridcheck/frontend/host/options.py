"""How clang is asked to parse one host file: its language, our stub headers and the tree's include paths."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gridcheck.frontend.build_files import build_files, build_macros, host_macros
from gridcheck.frontend.host.instantiations import with_instantiations_used
from gridcheck.frontend.host.stub_headers import STUBS, SYSTEM, forward_to, imported_modules, stub_for, system_files
from gridcheck.project.includes import include_graph, vendored_library
from gridcheck.project.parsing import aliases, stand_ins
from gridcheck.project.reads import question
from gridcheck.project.text import read_source, text_or_nothing
from gridcheck.project.tree import SourceTree, TreeView

_COMMON_FLAGS = (
    *("-target", "arm64-apple-macos14", "-nostdinc", "-fblocks", "-ferror-limit=0", "-Wno-everything"),
    "-fno-builtin",  # Or clang gives `std::move` and its kin no body.
    "-fno-spell-checking",  # Or an unknown name is silently read as a similar one.
    # Portable code then takes its scalar branch, which needs no intrinsics.
    *(f"-U__ARM_{feature}" for feature in ("NEON", "NEON__", "NEON_FP", "FEATURE_DOTPROD", "FEATURE_FMA")),
    *(f"-U__ARM_FEATURE_FP16_{feature}" for feature in ("SCALAR_ARITHMETIC", "VECTOR_ARITHMETIC", "FML")),
)
# Without ARC, both manual retain counts and bridged casts parse.
_OBJC_FLAGS = ("-fobjc-runtime=macosx-14.0", "-fobjc-weak", "-fobjc-exceptions")
PRELUDE, SETTINGS = os.path.join(STUBS, "prelude.h"), os.path.join(STUBS, "settings.h")
_LANGUAGES = {".c": "c", ".m": "objective-c", ".mm": "objective-c++", ".C": "c++", ".M": "objective-c++"}
_OBJC_SYNTAX = re.compile(
    r"^[ \t]*(?:@(?:interface|implementation|autoreleasepool|import)\b|#[ \t]*import\b)|\bid[ \t]*<[ \t]*MTL", re.M
)
_CONDITION = re.compile(r"#[ \t]*(?:el)?if(?:n?def)?\b([^\n]*)")
_METAL_SWITCH = re.compile(
    r"(?:\w*_)?(?:USE|HAVE|HAS|WITH|ENABLE|BUILD|BACKEND|SUPPORTS?)_METAL(?:_BACKEND)?"
    r"|(?:\w*_)?METAL_(?:ENABLED|AVAILABLE|BACKEND|SUPPORT)|_METAL_"
)
_METAL_CPP = "Metal/Metal.hpp"
_OWN_ENCODER = re.compile(r"\b(?:class|struct)\s+ComputeCommandEncoder\s*[:{]")
_NEGATIVE = re.compile(r"(?:^|_)(?:NO|NOT|DONT|DISABLE)_")


class ParseCommand(NamedTuple):
    """How to parse one file. `unsaved` has the text that stands in for files on disk.

    The project's macros are in a header of their own, since as flags they would come before the stubs and change them.
    """

    language: str
    folders: tuple[str, ...]
    unsaved: dict[str, str]

    @property
    def is_cxx(self) -> bool:
        return self.language.endswith("c++")

    @property
    def is_objc(self) -> bool:
        return self.language.startswith("objective-")

    @property
    def settings(self) -> str:
        return self.unsaved[SETTINGS]

    def flags(self, *first: str) -> list[str]:
        """With the headers that are read before the file. A quoted name is the project's first, an angled one ours."""
        return [
            *("-x", self.language, "-std=gnu++20" if self.is_cxx else "-std=gnu17", *_COMMON_FLAGS),
            *(_OBJC_FLAGS if self.is_objc else ()),
            f"-I{SYSTEM}",
            *(flag for folder in self.folders for flag in ("-iquote", folder, f"-I{folder}")),
            *(flag for header in first for flag in ("-include", header)),
        ]


class BuildDefaults(TreeView):
    @question
    def flags(self, folder: str) -> tuple[str, ...]:
        """What the build files above a folder define for its sources, where `compile_commands.json` does not say."""
        files = build_files(str(self.tree.root), [os.path.join(folder, "")])
        return tuple(f"-D{name}={value}" for name, value in host_macros(build_macros(files)).items())


def invocation(tree: SourceTree, path: str) -> ParseCommand:
    graph, language = include_graph(tree), _language(path)
    files = (path, *graph.transitive(path))
    unsaved = stand_ins(files) | aliases(tree, files)
    if language.endswith("c++") and (rewritten := with_instantiations_used(text_or_nothing(path))):
        unsaved[path] = rewritten
    switches: set[str] = set()
    modules: list[str] = []
    for file in files:
        if library := vendored_library(file):
            unsaved[file] = forward_to(stub_for(library) or "")
            continue
        switches.update(_metal_switches(text_or_nothing(file)))
        modules += imported_modules(text_or_nothing(file))
        for include in graph.direct(file):
            if include.path is None and (stub := stub_for(include.name)):
                # Clang looks beside the includer by the path that it reached it by, which may have a `..` in it.
                beside = not include.angled and include.name.startswith("..")
                folder = os.path.dirname(file) if beside else SYSTEM
                unsaved[os.path.normpath(os.path.join(folder, include.name))] = forward_to(stub)
    if language.endswith("c++") and _lacks_metal_cpp(files, unsaved):
        modules.append(os.path.join(SYSTEM, _METAL_CPP))
        unsaved[modules[-1]] = forward_to(stub_for(_METAL_CPP) or "")
    # Later flags win, so the build and then the user can turn a switch off.
    built = tree.file_flags.get(path) or BuildDefaults.of(tree).flags(os.path.dirname(path))
    flags = [*(f"-D{switch}" for switch in sorted(switches)), *built]
    macros = _macros([*flags, *(f"-D{define}" for define in tree.defines)])
    names = [head.partition("(")[0] for head in macros]
    lines = [f'#include "{header}"' for header in dict.fromkeys(modules)]
    for name, (head, value) in zip(names, macros.items(), strict=True):
        lines += [f"#undef {name}", "" if value is None else f"#define {head} {value}"]
    unsaved |= {PRELUDE: _prelude(language), SETTINGS: "".join(line + "\n" for line in lines)}
    return ParseCommand(language, graph.directories(path), system_files(names) | unsaved)


def _lacks_metal_cpp(files: Iterable[str], unsaved: dict[str, str]) -> bool:
    """A file that launches through metal-cpp gets it from a prefix header or an absent one, if from none in view."""
    texts = [text_or_nothing(file) for file in files]
    served = forward_to(stub_for(_METAL_CPP) or "") in unsaved.values()
    launches = any("->dispatchThread" in text and "MTL::" in text for text in texts)
    return launches and not served and not any(_OWN_ENCODER.search(text) for text in texts)


def _macros(flags: Iterable[str]) -> dict[str, str | None]:
    """What `-D` and `-U` flags leave each macro as."""
    macros: dict[str, str | None] = {}
    for flag in flags:
        head, equals, value = flag[2:].partition("=")
        if flag.startswith(("-D", "-U")):
            macros[head] = None if flag[1] == "U" else value.partition("\n")[0] if equals else "1"
    return macros


def _prelude(language: str) -> str:
    """Xcode's prefix headers may stand in for any import of Foundation or Metal."""
    stubs = ["c/base.h", *["std/all.h"] * language.endswith("c++"), *["apple/metal.h"] * language.startswith("obj")]
    return "".join(f'#include "{STUBS}/{stub}"\n' for stub in stubs)


def _language(path: str) -> str:
    """By suffix, unless the text is Objective-C: a build can say so for any file, and a header has no language."""
    language = _LANGUAGES.get(suffix if (suffix := os.path.splitext(path)[1]) in _LANGUAGES else suffix.lower(), "c++")
    if not language.startswith("objective-") and _OBJC_SYNTAX.search(read_source(path)):
        return f"objective-{language}"
    return language


def _metal_switches(source: str) -> Iterator[str]:
    """Macros such as `USE_METAL`, with which a build turns on the very code that is to be checked."""
    for condition in _CONDITION.findall(source) if "METAL" in source else ():
        for name in re.findall(r"\w+", condition):
            if _METAL_SWITCH.fullmatch(name) and not _NEGATIVE.search(name):
                yield name
