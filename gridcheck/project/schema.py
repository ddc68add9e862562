"""The format of `gridcheck.toml` and of profiles, which is the same."""

from __future__ import annotations

import ast
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

_FORMULA_NODES = (
    *(ast.Expression, ast.Constant, ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.keyword, ast.Load),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Mod, ast.UnaryOp, ast.USub, ast.Not),
    *(ast.BoolOp, ast.And, ast.Or, ast.IfExp, ast.Dict, ast.List, ast.Tuple),
    *(ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn),
)
_MAX_FORMULA = 4000


def parse_formula(text: str) -> ast.expr:
    """Formulas are spelled like Python expressions. They are interpreted, never executed."""
    if len(text) > _MAX_FORMULA:
        raise ValueError(f"a formula may have {_MAX_FORMULA} characters at most")
    try:
        tree = ast.parse(" ".join(text.split()), mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        hint = "; write `and`, `or`, `not` and `a.b`" if any(s in text for s in ("&&", "||", "->", "!")) else ""
        raise ValueError(f"cannot read the formula {text!r}{hint}") from error
    for node in ast.walk(tree):
        constant = isinstance(node, ast.Constant) and not isinstance(node.value, int | str)
        if constant or not isinstance(node, _FORMULA_NODES):
            raise ValueError(f"the formula {text!r} uses {type(node).__name__}, which formulas do not have")
    return tree.body


def _formula(text: str) -> str:
    parse_formula(text)
    return text


def parse_signature(text: str) -> tuple[str, list[str]]:
    call = parse_formula(text)
    names = [call.func, *call.args] if isinstance(call, ast.Call) and not call.keywords else [call, None]
    if not all(isinstance(name, ast.Name) for name in names):
        raise ValueError(f"{text!r} is not of the form name(a, b)")
    name, *parameters = (name.id for name in names if isinstance(name, ast.Name))
    return name, parameters


def _signature(text: str) -> str:
    parse_signature(text)
    return text


def _ordered(bounds: list[int]) -> list[int]:
    if len(bounds) != 2 or bounds[0] > bounds[1]:
        raise ValueError("a range is [lowest, highest]")
    return bounds


Formula = Annotated[str, AfterValidator(_formula)]
Signature = Annotated[str, AfterValidator(_signature)]
Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Formulas = Annotated[list[Formula], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Range = Annotated[list[int], AfterValidator(_ordered)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Sources(Section):
    """Globs and folders are relative to the file that holds them."""

    include: Names = []
    exclude: Names = []
    tests: Names = []
    include_dirs: Names = []
    defines: Names = []
    kernel_defines: Names = []


class Rules(Section):
    select: Names = []
    ignore: Names = []


class Fact(Section):
    """Something true of every launch made within one of `functions`, in terms of its parameters and locals.

    With `of`, it is true of each tensor `t` of that type that a launch binds. `when` narrows either kind.
    """

    name: str
    functions: Names = ["*"]
    of: Names = []
    when: Formula | None = None
    holds: Formulas
    source: str = ""


class Entry(Section):
    """A function whose callers add nothing. The launches in `covers` are judged only as it reaches them."""

    name: Names
    covers: Names = []
    source: str = ""


class Pipeline(Section):
    kernel: Formula
    key: Formula | None = None
    constants: Formula | None = None
    library: Formula | None = None


class Binding(Section):
    index: Formula
    buffer: Formula
    offset: Formula = "0"


class Meaning(Section):
    """What a call does, in place of its body. With nothing but a name, the call has no effect on launches."""

    name: Names
    parameters: Names | None = None
    returns: Formula | None = None
    opaque: bool = False
    assigns: dict[str, Formula] = {}
    ensures: Formulas = []
    always: Formulas = []
    binds: Binding | None = None
    pipeline: Pipeline | None = None
    source: str = ""

    @model_validator(mode="after")
    def _one_result(self) -> Meaning:
        if self.returns is not None and self.pipeline is not None:
            raise ValueError("give `returns` or `pipeline`, not both")
        return self


class TypeAlias(Section):
    name: Names
    acts_as: Literal["std::vector", "std::map", "std::string"]


class Tensor(Section):
    """The shape of a tensor `t` whose memory a meaning names as `buffer(t)`, within one of `functions`."""

    type: Names
    functions: Names = ["*"]
    elements: Formula | None = None
    extents: Formulas = []
    strides: Formulas = []
    source: str = ""


class Domain(Section):
    """Values that code out of view restricts to the combinations that have kernels."""

    name: str
    values: Names
    functions: Names = ["*"]
    peers: dict[str, str] = {}  # a name's prefix, and that of other kernels whose combinations count too
    source: str = ""


class ModelBinding(Section):
    """Host values for each layer of a model file."""

    function: str | None = None
    values: dict[str, str | int] = {}


class Detect(Section):
    """A profile applies to a tree that has a file matching one of `files` with all of `contains` in it."""

    files: Names
    contains: Names = []


class Config(Section):
    version: Literal[1] = 1
    profiles: Names | None = None
    detect: Detect | None = None
    sources: Sources = Sources()
    rules: Rules = Rules()
    ranges: dict[str, Range] = {}
    definitions: dict[Signature, Formula] = Field({}, alias="define")
    facts: list[Fact] = Field([], alias="fact")
    meanings: list[Meaning] = Field([], alias="function")
    entries: list[Entry] = Field([], alias="entry")
    types: list[TypeAlias] = Field([], alias="type")
    tensors: list[Tensor] = Field([], alias="tensor")
    domains: list[Domain] = Field([], alias="domain")
    model: ModelBinding | None = None
