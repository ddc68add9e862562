"""Rewrites that keep a project's meaning. Each takes and returns its files as {path: text}."""

import re
import string
from pathlib import PurePosixPath

from gridcheck.project.text import mask

# What the languages and libraries name. Everything else in a fixture is its own.
_RESERVED = re.compile(
    r"""(?:MTL|NS|CF|__|simd_|simdgroup_|mem_|dispatchThread|set[A-Z]|new[A-Z])\w* | u?int\d+_t
    | (?:bool|u?char|u?short|u?int|u?long|half|float)[234]? | auto|case|class|const|constant|constexpr|continue
    | decltype|define|delete|device|else|enum|explicit|false|for|if|inline|kernel|main|namespace|nil|nullptr|operator
    | private|public|reinterpret_cast|return|size_t|sizeof|static|static_assert|static_cast|struct|switch|template
    | threadgroup|throw|true|typedef|typename|using|void|while|id|autoreleasepool|std|metal|MIN|min|max|exp|rsqrt
    | alloc|init|release|commit|contents|length|offset|options|error|atIndex|commandBuffer|computeCommandEncoder
    | endEncoding|waitUntilCompleted|indirectBufferOffset|threadsPerThreadgroup|maxTotalThreadsPerThreadgroup
    | stringWithUTF8String|supportsFamily|threadgroup_barrier|c_str|data|end|find|push_back|rdbuf|second|size|str""",
    re.VERBOSE,
)
_TOKEN = re.compile(
    r"""(?P<kept>^\#(?:include|import|pragma).* | //.* | \b(?:std|MTL|NS)(?:::\w+)+ | \[\[\w+ | \b\d[\w.]*
    | \.[xyz]\b) | (?P<text>"(?:[^"\\\n]|\\.)*") | (?P<word>[A-Za-z_]\w*)""",
    re.VERBOSE | re.MULTILINE,
)
_CEILING = re.compile(r"\(([\w.]+(?: [*/] (?:\w+\(\w+\)|\w+))?) \+ (?:([\w.]+) - 1\) / \2\b|\d+\) / (\d+))")
CEILINGS = (
    "(({a} - 1) / {b} + 1)",
    "({a} / {b} + ({a} % {b} != 0))",
    "({a} % {b} == 0 ? {a} / {b} : {a} / {b} + 1)",
    "(({b} - 1 + {a}) / {b})",
    "(({a} + ({b} - {a} % {b}) % {b}) / {b})",
    "groups_for({a}, {b})",
    "GROUPS_FOR({a}, {b})",
)
_CEILING_HELPERS = """#pragma once
#define GROUPS_FOR(count, each) (((count) + (each) - 1) / (each))
static inline long groups_for(long count, long each) { return count / each + (count % each ? 1 : 0); }
"""
_CPP_WRAPPERS = """#pragma once
#include <Metal/Metal.hpp>
inline void submit(MTL::ComputeCommandEncoder* to, MTL::Size groups, MTL::Size each) {
  to->dispatchThreadgroups(groups, each);
}
inline void submit(MTL::ComputeCommandEncoder* to, MTL::Buffer* groups, size_t at, MTL::Size each) {
  to->dispatchThreadgroups(groups, at, each);
}
inline void submit_threads(MTL::ComputeCommandEncoder* to, MTL::Size all, MTL::Size each) {
  to->dispatchThreads(all, each);
}
inline void attach(MTL::ComputeCommandEncoder* to, MTL::Buffer* buffer, size_t at, int slot) {
  to->setBuffer(buffer, at, slot);
}
inline void choose(MTL::ComputeCommandEncoder* to, MTL::ComputePipelineState* state) {
  to->setComputePipelineState(state);
}
"""
_OBJC_WRAPPERS = """#pragma once
#import <Metal/Metal.h>
static inline void submit(id<MTLComputeCommandEncoder> to, MTLSize groups, MTLSize each) {
  [to dispatchThreadgroups:groups threadsPerThreadgroup:each];
}
static inline void attach(id<MTLComputeCommandEncoder> to, id<MTLBuffer> buffer, size_t at, size_t slot) {
  [to setBuffer:buffer offset:at atIndex:slot];
}
static inline void choose(id<MTLComputeCommandEncoder> to, id<MTLComputePipelineState> state) {
  [to setComputePipelineState:state];
}
"""
_WRAPPED = (
    (r"(\w+)->dispatchThreadgroups\(", r"submit(\1, "),
    (r"(\w+)->dispatchThreads\(", r"submit_threads(\1, "),
    (r"(\w+)->setBuffer\(", r"attach(\1, "),
    (r"(\w+)->setComputePipelineState\(", r"choose(\1, "),
    (r"\[(\w+) dispatchThreadgroups:([^;]*?)\s+threadsPerThreadgroup:([^;]*)\];", r"submit(\1, \2, \3);"),
    (r"\[(\w+) setBuffer:([^;]*) offset:([^;]*) atIndex:([^;]*)\];", r"attach(\1, \2, \3, \4);"),
    (r"\[(\w+) setComputePipelineState:([^;]*)\];", r"choose(\1, \2);"),
)


def renamed(files, random):
    """Gives each identifier a meaningless name. The strings that name a kernel follow it."""
    everything = "\n".join(files.values())
    kernels = sorted(set(re.findall(r"kernel(?:\]\])? void (\w+)", everything)), key=len, reverse=True)
    names = {}

    def fresh(word):
        return names.setdefault(word, "".join(random.choices(string.ascii_lowercase, k=9)))

    def rename(token):
        if token["text"] and "." not in token[0]:
            return re.sub("|".join(kernels), lambda name: fresh(name[0]), token[0])
        line = token.string[token.string.rfind("\n", 0, token.start()) + 1 : token.start()]
        is_like_a_swizzle = token[0] in ("x", "y", "z") and line.startswith("struct")
        return (
            fresh(token[0]) if token["word"] and not (_RESERVED.fullmatch(token[0]) or is_like_a_swizzle) else token[0]
        )

    return {path: _TOKEN.sub(rename, text) for path, text in files.items()}


def wrapped(files):
    """Reaches the encoder only through functions in a new header."""
    result = dict(files)
    for path, text in files.items():
        for call, wrapper in _WRAPPED:
            result[path] = re.sub(call, wrapper, result[path])
        if result[path] != text:
            _include(result, path, "wrappers.h", _OBJC_WRAPPERS if path.endswith((".m", ".mm")) else _CPP_WRAPPERS)
    return result


def moved_to_headers(files, random):
    """Cuts each source between two declarations, or at its end, and includes the first part from a header."""
    result = dict(files)
    for path, text in files.items():
        if path.endswith((".cpp", ".m", ".mm", ".metal")):
            code = mask(text)
            ends = [end.end() for end in re.finditer(r"(?m)^\}.*\n", code)]
            cuts = [at for at in ends if code.count("{", 0, at) == code.count("}", 0, at)]
            cut = random.choice([*cuts[-1:], len(text)])
            header = PurePosixPath(path.replace(".", "_") + ".h")
            result[str(header)], result[path] = text[:cut], f'#include "{header.name}"\n{text[cut:]}'
    return result


def has_ceiling(files):
    return any(_CEILING.search(text) for path, text in files.items() if not path.endswith(".metal"))


def respelled(files, spelling):
    """Writes each of the host's ceiling divisions in another way."""
    result = dict(files)
    for path, text in files.items():
        if not path.endswith(".metal") and _CEILING.search(text):
            result[path] = _CEILING.sub(lambda old: spelling.format(a=f"({old[1]})", b=old[2] or old[3]), text)
            _include(result, path, "rounding.h", _CEILING_HELPERS)
    return result


def _include(files, path, name, header):
    files[str(PurePosixPath(path).with_name(name))] = header
    files[path] = f'#include "{name}"\n{files[path]}'
