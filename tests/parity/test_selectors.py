"""Every name that the `metal` back end uses exists in pyobjc-framework-Metal.

The wheel is only read, so any platform will do. Where it is not installed, PYOBJC_METAL_WHEELS names a folder with it:

    pip download --no-deps --only-binary :all: --platform macosx_11_0_universal2 -d FOLDER pyobjc-framework-Metal
"""

import ast
import os
import re
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from parity.fake_metal import CONSTANTS

from gridcheck.runner import metal as gpu

SOURCE = Path(gpu.__file__).read_text()
# Methods of classes, whose signatures PyObjC takes from the running system. The wheel lists those of protocols.
CLASS_METHODS = {
    "respondsToSelector:",
    "setConstantValue:type:atIndex:",
    "setLanguageVersion:",
    "setMathFloatingPointFunctions:",
    "setMathMode:",
    "localizedDescription",
}
CLASSES = {"MTLCompileOptions", "MTLFunctionConstantValues"}


@pytest.fixture(scope="module")
def wheel():
    """The files of the Metal package, by name."""
    if folder := os.environ.get("PYOBJC_METAL_WHEELS"):
        with zipfile.ZipFile(max(Path(folder).glob("pyobjc_framework_[Mm]etal-*.whl"))) as archive:
            return {name: archive.read(name) for name in archive.namelist() if name.startswith("Metal/")}
    try:
        files = metadata.files("pyobjc-framework-Metal")
    except metadata.PackageNotFoundError:
        pytest.skip("neither pyobjc-framework-Metal nor PYOBJC_METAL_WHEELS is there")
    return {str(file): file.read_binary() for file in files if file.suffix in (".py", ".so")}


@pytest.fixture(scope="module")
def described(wheel):
    """Selector -> the source text of its metadata."""
    text = wheel["Metal/_metadata.py"].decode()
    return dict(re.findall(r'\br\(\s*b"\w+",\s*b"([\w:]+)",(.*?)\)\n(?=    r\(|finally)', text, re.DOTALL))


def messages():
    """Each Objective-C message in the back end, with the number of arguments that it is sent."""
    for node in ast.walk(ast.parse(SOURCE)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            name = node.func.attr
            is_message = re.match(r"[a-z]+[A-Z]|GPU", name) or name in ("commit", "contents", "error", "name", "status")
            if is_message:
                yield name.replace("_", ":"), len(node.args)


def test_each_message_has_one_argument_per_colon():
    sent = set(messages())
    assert len(sent) > 30
    assert [(selector, count) for selector, count in sent if selector.count(":") != count] == []


def test_selectors_exist(described):
    assert {selector for selector, _ in messages()} - set(described) <= CLASS_METHODS


def test_pointer_arguments_are_passed_as_the_metadata_says(described):
    for selector, _ in messages():
        if selector.endswith("error:"):
            assert '"type_modifier": b"o"' in described[selector], selector
    assert "c_array_length_in_arg" in described["setBytes:length:atIndex:"]
    assert "c_array_of_variable_length" in described["contents"]


def test_constants_and_functions_exist(wheel):
    text = wheel["Metal/_metadata.py"].decode()
    enums = {name: int(value) for name, value in re.findall(r"\$(\w+)@(-?\d+)(?=\$)", text)}
    used = set(re.findall(r"_metal\.(MTL\w+)", SOURCE)) | set(gpu.DATA_TYPES.values())
    assert {name: enums[name] for name in used & set(enums)} == CONSTANTS
    inline_functions = b"".join(data for name, data in wheel.items() if "_inlines" in name)
    for name in used - set(enums) - CLASSES:
        assert f'"{name}"' in text or name.encode() in inline_functions, name
