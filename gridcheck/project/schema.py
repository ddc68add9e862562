"""The format of `gridcheck.toml` and of profiles, which is the same."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from gridcheck.project.formula import parse_formula, parse_signature


def _formula(text: str) -> str:
    parse_formula(text)
    return text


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


class SourcesSection(Section):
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
    severity: dict[str, Literal["error", "warning"]] = {}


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


class EntrySection(Section):
    """A function whose callers add nothing. The launches in `covers` are judged only as it reaches them."""

    name: Names
    covers: Names = []
    source: str = ""


class PipelineSection(Section):
    kernel: Formula
    key: Formula | None = None
    constants: Formula | None = None
    library: Formula | None = None


class BindingSection(Section):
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
    binds: BindingSection | None = None
    pipeline: PipelineSection | None = None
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


class SavedPlan(Section):
    """Values for `gridcheck plan`, kept under a name."""

    function: str | None = None
    values: dict[str, str | bool | int] = {}
    sweep: str | None = None


class Detect(Section):
    """A profile applies to a tree that has a file matching one of `files` with all of `contains` in it."""

    files: Names
    contains: Names = []


class Config(Section):
    version: Literal[1] = 1
    profiles: Names | None = None
    detect: Detect | None = None
    sources: SourcesSection = SourcesSection()
    rules: Rules = Rules()
    ranges: dict[str, Range] = {}
    definitions: dict[Signature, Formula] = Field({}, alias="define")
    facts: list[Fact] = Field([], alias="fact")
    meanings: list[Meaning] = Field([], alias="function")
    entries: list[EntrySection] = Field([], alias="entry")
    types: list[TypeAlias] = Field([], alias="type")
    tensors: list[Tensor] = Field([], alias="tensor")
    domains: list[Domain] = Field([], alias="domain")
    model: ModelBinding | None = None
    plans: dict[str, SavedPlan] = {}
