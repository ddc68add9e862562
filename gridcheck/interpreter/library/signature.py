"""What a model is, and what it is made from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from gridcheck.interpreter.flow import Value
from gridcheck.interpreter.gpu import Gpu
from gridcheck.interpreter.layout import layout_of
from gridcheck.ir.nodes import Function
from gridcheck.ir.types import ReferenceType, Type

# Takes the address of the object, and the arguments. What is declared as a reference is an address.
Model = Callable[[Gpu, Value, list[Value]], Value]


@dataclass(frozen=True)
class Signature:
    """One call of a library function. `owner` and `types` are those of its object and its arguments."""

    function: Function
    owner: Type | None
    types: tuple[Type, ...]

    @property
    def name(self) -> str:
        return self.function.short_name.removeprefix("__metal_").removeprefix("__builtin_")

    @property
    def result(self) -> Type:
        return self.function.result

    def operand(self, m: Gpu, arguments: list[Value], index: int) -> Value:
        """An argument's value, however it is passed."""
        declared = self.function.parameter_types
        if index < len(declared) and isinstance(declared[index], ReferenceType):
            return m.load(arguments[index], layout_of(self.types[index]))
        return arguments[index]


Maker = Callable[[Signature], Model | None]


def items(value: Value) -> list[Value]:
    return value if type(value) is list else [value]
