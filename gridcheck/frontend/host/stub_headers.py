"""Which of our stub headers stands for each header of the system or of a well-known library."""

import os
import re
import string
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from gridcheck.project.includes import library_of

STUBS = str(Path(__file__).resolve().parents[1] / "stubs" / "host")

# No such folder is on disk. Each system header is handed to clang as a short file in it that names its stub.
SYSTEM = os.path.join(STUBS, "system")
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
    "apple/metal.h": "Metal/Metal.h",
    "apple/views.h": """
        AppKit/AppKit.h Cocoa/Cocoa.h CoreVideo/CoreVideo.h MetalKit/MetalKit.h MetalKit/MTKView.h ModelIO/ModelIO.h
        QuartzCore/CAMetalLayer.h QuartzCore/QuartzCore.h UIKit/UIKit.h""",
    "apple/mps.h": """
        cblas.h Accelerate/Accelerate.h MetalPerformanceShaders/MetalPerformanceShaders.h
        MetalPerformanceShadersGraph/MetalPerformanceShadersGraph.h""",
    "third_party/logging.h": "absl/log/absl_check.h absl/log/absl_log.h absl/log/check.h absl/log/log.h glog/logging.h",
    "third_party/gtest.h": "gmock/gmock.h gtest/gtest.h",
    "third_party/testing.h": "catch2/catch.hpp catch2/catch_approx.hpp catch2/catch_test_macros.hpp doctest/doctest.h",
}
_LIBRARY_STUBS = {"Metal/Metal.hpp": "apple/metal_cpp.h", "fmt/format.h": "third_party/fmt.h"}
_FAMILIES = {
    "apple/metal.h": re.compile(r"(?:Metal/MTL|Foundation/NS|CoreFoundation/CF|CoreGraphics/CG)\w+\.h"),
    "apple/views.h": re.compile(r"(?:QuartzCore/CA|CoreVideo/CV|MetalKit/MTK|AppKit/NS|UIKit/UI)\w+\.h"),
    "apple/simd.h": re.compile(r"simd/\w+\.h"),
    "third_party/torch.h": re.compile(r"(?:torch|ATen|c10)/[\w/]+\.h"),
    "third_party/pybind11.h": re.compile(r"(?:pybind11|nanobind)/[\w/]+\.h"),
}
_MODULE_IMPORT = re.compile(r"^[ \t]*@import[ \t]+(\w+)", re.MULTILINE)

# The names of the stubs' own parameters. A real header uses reserved ones, so a project may define these as macros.
_PARAMETERS = (*string.ascii_uppercase, "Self", "Base", "First", "Result")
_HIDE, _RESTORE = os.path.join(SYSTEM, "hide_macros"), os.path.join(SYSTEM, "restore_macros")


def forward_to(stub: str) -> str:
    return f'#include "{_HIDE}"\n#include "{STUBS}/{stub}"\n#include "{_RESTORE}"\n'


def system_files(macros: Iterable[str]) -> dict[str, str]:
    """The text of each system header. Its stub is read as if none of `macros` were defined."""
    names = dict.fromkeys((*_PARAMETERS, *macros))
    return _forwarders() | {
        _HIDE: "".join(f'#pragma push_macro("{name}")\n#undef {name}\n' for name in names),
        _RESTORE: "".join(f'#pragma pop_macro("{name}")\n' for name in names),
    }


@cache
def _forwarders() -> dict[str, str]:
    return {
        os.path.join(SYSTEM, name): forward_to(stub)
        for stub, names in _SYSTEM_HEADERS.items()
        for name in names.split()
    }


def stub_for(name: str) -> str | None:
    """Serves a library under whichever of its many header names, and whatever folder, the project asks for."""
    if library := library_of(name):
        return _LIBRARY_STUBS[library]
    return next((stub for stub, names in _FAMILIES.items() if names.fullmatch(name)), None)


def imported_modules(source: str) -> list[str]:
    """The system headers for which a source has `@import`, which needs a module cache to work."""
    headers = (os.path.join(SYSTEM, name, f"{name}.h") for name in _MODULE_IMPORT.findall(source))
    return [header for header in headers if header in _forwarders()]
