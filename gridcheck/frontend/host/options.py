"""How clang is asked to parse one host file: its language, our stub headers and the tree's include paths."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gridcheck.project.includes import include_graph, library_of, vendored_library
from gridcheck.project.parsing import aliases, stand_ins
from gridcheck.project.text import read_source, text_or_nothing
from gridcheck.project.tree import SourceTree

STUBS = str(Path(__file__).resolve().parents[1] / "stubs" / "host")

# No such folder is on disk. Each system header is handed to clang as a one-line file in it that names its stub.
_SYSTEM = os.path.join(STUBS, "system")
_SYSTEM_HEADERS = {
    "c/base.h": """
        assert.h float.h inttypes.h iso646.h limits.h stdalign.h stdarg.h stddef.h stdint.h stdnoreturn.h sys/cdefs.h
        Availability.h AvailabilityMacros.h TargetConditionals.h os/availability.h""",
    "c/bool.h": "stdbool.h",
    "c/libc.h": """
        alloca.h ctype.h errno.h fenv.h locale.h math.h memory.h stdio.h stdlib.h string.h strings.h sys/errno.h
        tgmath.h time.h wchar.h wctype.h""",
    "c/atomic.h": "stdatomic.h",
    "c/minmax.h": "sys/param.h",
    "c/neon.h": "arm_acle.h arm_bf16.h arm_fp16.h arm_neon.h",
    "c/posix.h": """
        csignal dirent.h dlfcn.h execinfo.h fcntl.h getopt.h libgen.h pthread.h sched.h signal.h sys/fcntl.h sys/file.h
        sys/mman.h sys/resource.h sys/stat.h sys/time.h sys/types.h sys/uio.h sys/utsname.h sys/wait.h unistd.h""",
    "c/sockets.h": "arpa/inet.h netinet/in.h netinet/tcp.h sys/socket.h",
    "std/all.h": """
        algorithm any array atomic bit bitset cassert cctype cerrno cfenv cfloat charconv chrono cinttypes climits
        clocale cmath codecvt compare complex concepts condition_variable cstdarg cstdbool cstddef cstdint cstdio
        cstdlib cstring ctime cwchar cwctype deque exception execution expected filesystem format forward_list fstream
        functional future initializer_list iomanip ios iosfwd iostream istream iterator limits list locale map memory
        mutex new numbers numeric optional ostream print queue random ranges ratio regex semaphore set shared_mutex
        source_location span sstream stack stdexcept streambuf string string_view system_error thread tuple type_traits
        typeindex typeinfo unordered_map unordered_set utility variant vector version""",
    "apple/darwin.h": """
        Block.h CoreFoundation/CoreFoundation.h CoreGraphics/CoreGraphics.h MacTypes.h dispatch/dispatch.h
        mach-o/dyld.h mach/mach.h mach/mach_host.h mach/mach_init.h mach/mach_time.h mach/mach_vm.h mach/task.h
        mach/task_info.h mach/vm_map.h mach/vm_page_size.h mach/vm_statistics.h malloc/malloc.h os/lock.h os/log.h
        os/proc.h os/signpost.h pthread/qos.h sys/qos.h sys/sysctl.h IOKit/IOKitLib.h mach-o/getsect.h""",
    "apple/simd.h": "simd/simd.h simd/vector_types.h simd/matrix_types.h simd/vector_make.h",
    "apple/foundation.h": "Foundation/Foundation.h",
    "apple/runtime.h": "objc/message.h objc/objc.h objc/runtime.h",
    "apple/metal.h": "Metal/Metal.h MetalKit/MetalKit.h QuartzCore/QuartzCore.h",
    "apple/mps.h": """
        cblas.h Accelerate/Accelerate.h MetalPerformanceShaders/MetalPerformanceShaders.h
        MetalPerformanceShadersGraph/MetalPerformanceShadersGraph.h""",
    "third_party/gtest.h": "gmock/gmock.h gtest/gtest.h",
    "third_party/testing.h": "catch2/catch.hpp catch2/catch_approx.hpp catch2/catch_test_macros.hpp doctest/doctest.h",
}
_LIBRARY_STUBS = {"Metal/Metal.hpp": "apple/metal_cpp.h", "fmt/format.h": "third_party/fmt.h"}
_FRAMEWORK_PART = re.compile(r"(?:Metal/MTL|Foundation/NS|CoreFoundation/CF|QuartzCore/CA)\w+\.h")

_COMMON_FLAGS = (
    *("-target", "arm64-apple-macos14", "-nostdinc", "-fblocks", "-ferror-limit=0", "-Wno-everything"),
    "-fno-builtin",  # Or clang gives `std::move` and its kin no body.
    "-fno-spell-checking",  # Or an unknown name is silently read as a similar one.
    # Portable code then takes its scalar branch, which needs no intrinsics.
    *(f"-U__ARM_{feature}" for feature in ("NEON", "NEON__", "NEON_FP", "FEATURE_DOTPROD", "FEATURE_FMA")),
    *(f"-U__ARM_FEATURE_FP16_{feature}" for feature in ("SCALAR_ARITHMETIC", "VECTOR_ARITHMETIC", "FML")),
)
_CXX_FLAGS = ("-std=gnu++20", "-include", f"{STUBS}/std/all.h")
# Without ARC, both manual retain counts and bridged casts parse. Xcode's prefix headers may stand in for any import.
_OBJC_FLAGS = ("-fobjc-runtime=macosx-14.0", "-fobjc-weak", "-fobjc-exceptions", "-include", f"{STUBS}/apple/metal.h")
_LANGUAGE_FLAGS = {
    "c": ("-std=gnu17",),
    "c++": _CXX_FLAGS,
    "objective-c": ("-std=gnu17", *_OBJC_FLAGS),
    "objective-c++": (*_CXX_FLAGS, *_OBJC_FLAGS),
}
_LANGUAGES = {".c": "c", ".m": "objective-c", ".mm": "objective-c++", ".C": "c++", ".M": "objective-c++"}
_OBJC_SYNTAX = re.compile(
    r"^[ \t]*(?:@(?:interface|implementation|autoreleasepool|import)\b|#[ \t]*import\b)|\bid[ \t]*<[ \t]*MTL", re.M
)
_CONDITION = re.compile(r"#[ \t]*(?:el)?if(?:n?def)?\b([^\n]*)")
_METAL_SWITCH = re.compile(
    r"(?:\w*_)?(?:USE|HAVE|HAS|WITH|ENABLE|BUILD|BACKEND|SUPPORTS?)_METAL(?:_BACKEND)?"
    r"|(?:\w*_)?METAL_(?:ENABLED|AVAILABLE|BACKEND|SUPPORT)|_METAL_"
)
_NEGATIVE = re.compile(r"(?:^|_)(?:NO|NOT|DONT|DISABLE)_")


class Invocation(NamedTuple):
    """Clang's flags for one file, and the text that stands in for files on disk."""

    flags: list[str]
    unsaved: dict[str, str]


def invocation(tree: SourceTree, path: str) -> Invocation:
    graph = include_graph(tree)
    language = _language(path)
    flags = ["-x", language, *_COMMON_FLAGS, "-include", f"{STUBS}/c/base.h", *_LANGUAGE_FLAGS[language]]
    # A quoted name finds the project's header first, and an angled one ours.
    flags.append(f"-I{_SYSTEM}")
    for directory in graph.directories(path):
        flags += ["-iquote", directory, f"-I{directory}"]

    files = (path, *graph.transitive(path))
    unsaved = _system_headers() | stand_ins(files) | aliases(tree, files)
    switches: set[str] = set()
    for file in files:
        if library := vendored_library(file):
            unsaved[file] = _forward_to(_LIBRARY_STUBS[library])
            continue
        switches.update(_metal_switches(text_or_nothing(file)))
        for include in graph.direct(file):
            if include.path is None and (stub := _stub_for_missing(include.name)):
                folder = _SYSTEM if include.angled else os.path.dirname(file)
                unsaved[os.path.join(folder, include.name)] = _forward_to(stub)
    # Later flags win, so the build and then the user can turn a switch off.
    flags += [f"-D{switch}" for switch in sorted(switches)]
    flags += [flag for flag in tree.file_flags.get(path, ()) if not flag.startswith("-I")]
    flags += [f"-D{define}" for define in tree.defines]
    return Invocation(flags, unsaved)


def _language(path: str) -> str:
    """By suffix, unless the text is Objective-C: a build can say so for any file, and a header has no language."""
    language = _LANGUAGES.get(suffix if (suffix := os.path.splitext(path)[1]) in _LANGUAGES else suffix.lower(), "c++")
    if not language.startswith("objective-") and _OBJC_SYNTAX.search(read_source(path)):
        return f"objective-{language}"
    return language


def _forward_to(stub: str) -> str:
    return f'#include "{STUBS}/{stub}"\n'


@cache
def _system_headers() -> dict[str, str]:
    return {
        os.path.join(_SYSTEM, name): _forward_to(stub)
        for stub, names in _SYSTEM_HEADERS.items()
        for name in names.split()
    }


def _stub_for_missing(name: str) -> str | None:
    """Serves a library under whichever of its many header names, and whatever folder, the project asks for."""
    if _FRAMEWORK_PART.fullmatch(name):
        return "apple/metal.h"
    library = library_of(name)
    return _LIBRARY_STUBS[library] if library else None


def _metal_switches(source: str) -> Iterator[str]:
    """Macros such as `USE_METAL`, with which a build turns on the very code that is to be checked."""
    for condition in _CONDITION.findall(source) if "METAL" in source else ():
        for name in re.findall(r"\w+", condition):
            if _METAL_SWITCH.fullmatch(name) and not _NEGATIVE.search(name):
                yield name
