"""Turns Metal source into C++14 for `runtime/msl.h`. Lines keep their numbers, and no arithmetic is touched."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from gridcheck.runner.native.toolchain import CompileError, Toolchain

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_KERNEL = r"(?:\bkernel\b|\[\[\s*kernel\s*\]\])"
_INSTANTIATION = re.compile(
    rf"\btemplate\s*\[\[\s*host_name\s*\(((?:\s*{_STRING})+)\s*\)\s*\]\]\s*{_KERNEL}[^;]*?(\w+)\s*(<[^;()]*>)\s*;"
)
_DEFINITION = re.compile(rf"(>\s*)?{_KERNEL}\s*void\s+(\w+)\s*\(([^{{;]*)\)\s*\{{")
_ATTRIBUTE = re.compile(r"\[\[\s*(\w+)\s*(?:\(([^\]]*)\))?\s*\]\]")
_FUNCTION_CONSTANT = re.compile(r"\bconstant\s+(\w+)\s+(\w+)\s*\[\[\s*function_constant\s*\(([^\]]*)\)\s*\]\]\s*;")
_THREADGROUP_VARIABLE = r"\bthreadgroup\s+([^;()*&=\[]+?)\s+(\w+)\s*((?:\[[^\]]*\]\s*)*);"


@dataclass(frozen=True)
class Translation:
    body: str  # Everything but the instantiations.
    calls: dict[str, str]  # Kernel name -> the statement that runs one thread of it.


def preprocess(source: str, toolchain: Toolchain) -> str:
    source = re.sub(r"(?m)^[ \t]*#[ \t]*include[ \t]*<metal_\w+>.*$", "", source)
    with toolchain.workspace() as work:
        (work / "source.cpp").write_text(source, encoding="utf-8")
        text = toolchain.run(["-E", "-std=c++14", "-nostdinc", "-D__METAL_VERSION__=310", str(work / "source.cpp")])
    # Unrolling only slows the compiler here. The marks before the first real one name the temporary file.
    text = re.sub(r"(?m)^[ \t]*#[ \t]*pragma.*$", "", text)
    text = re.sub(r'(?m)^# \d+ "(?:<[^"]*|[^"]*/[^"]*)".*\n', "", text)
    return re.sub(r'(?m)^# (\d+ "[^"]*").*$', r"#line \1", text)


def translate(text: str) -> Translation:
    """Translate preprocessed source."""
    sources: dict[str, str] = {}
    calls: dict[str, str] = {}
    for definition in _DEFINITION.finditer(text):
        is_template, name, parameters = definition.groups()
        sources[name] = "".join(f", {_argument_source(*found)}" for found in _ATTRIBUTE.findall(parameters))
        if not is_template:
            calls[name] = f"gc::call(&{name}{sources[name]});"
    for literals, template, arguments in _INSTANTIATION.findall(text):
        name = "".join(literal[1:-1] for literal in re.findall(_STRING, literals))
        if name in calls or template not in sources:
            raise CompileError(f"{name} is defined twice" if name in calls else f"{template} is not a kernel")
        calls[name] = f"gc::call(&{template}{' '.join(arguments.split())}{sources[template]});"
    text = _INSTANTIATION.sub(_blank, text)

    constants = _FUNCTION_CONSTANT.findall(text)
    text = _FUNCTION_CONSTANT.sub(_blank, text)
    for kind, name, index in constants:
        text = _replace(rf"\b{name}\b", f"static_cast<{kind}>(gc::function_constant({index}))", text)
    text = _replace(_ATTRIBUTE.pattern, "", text)
    text = _replace(_THREADGROUP_VARIABLE, _threadgroup_variable, text)
    text = _replace(r"\breinterpret_cast\b", "gc::aligned_cast", text)
    text = _replace(r"\b(?:const\s+)?constant\b(?:\s+const\b)?", "const", text)
    text = _replace(r"\b(?:device|threadgroup|thread|kernel)\b", "", text)
    return Translation(text.rstrip(), calls)


def _argument_source(attribute: str, index: str) -> str:
    if attribute in ("buffer", "threadgroup"):
        return f"gc::From{attribute.title()}{{{index}}}"
    return f"gc::position().{attribute}"


def _threadgroup_variable(found: re.Match[str]) -> str:
    kind, name, extents = found.groups()
    return f'auto& {name} = gc::threadgroup_variable<{kind}{extents}>("{name}");'


def _blank(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n")


def _replace(pattern: str, replacement: str | Callable[[re.Match[str]], str], text: str) -> str:
    """Replace matches outside string literals."""

    def choose(found: re.Match[str]) -> str:
        if found[0].startswith('"'):
            return found[0]
        return replacement if isinstance(replacement, str) else replacement(found)

    return re.sub(f"{_STRING}|{pattern}", choose, text)
