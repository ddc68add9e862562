"""Checks a config against its schema, and words each refusal for the person who wrote the file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from gridcheck.errors import GridcheckError, suggest
from gridcheck.project.schema import Config

_EXPECTED = {
    "list_type": "a list",
    "string_type": "a string",
    "int_type": "a whole number",
    "bool_type": "true or false",
    "dict_type": "a table",
    "model_type": "a table",
}


def validate(table: dict[str, Any], path: Path) -> Config:
    try:
        return Config.model_validate(table)
    except ValidationError as error:
        # A misspelt key also makes the right one missing, and the misspelling is the cause.
        first, *others = sorted(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
        more = f" (and {len(others)} more)" if others else ""
        raise GridcheckError(f"{path}: {_describe(first)}{more}") from None


def _describe(details: ErrorDetails) -> str:
    location, kind, value = details["loc"], details["type"], details["input"]
    key = _spell(location)
    if kind == "extra_forbidden":
        return f"unknown key `{key}`; {suggest(str(location[-1]), _keys(_model_at(location[:-1])))}"
    if kind == "missing":
        return f"`{key}` is missing"
    if kind == "literal_error" and isinstance(value, str) and value.isdecimal():
        return f"`{key}` cannot be the string {value!r}; write a number without quotes"
    if kind == "literal_error":
        choices = [str(choice) for choice in _leaves(_annotation_at(location)) if isinstance(choice, int | str)]
        return f"`{key}` cannot be {value!r}; {suggest(str(value), choices)}"
    if kind == "list_type" and isinstance(value, dict):
        return f"`{key}` may be given many times, so write [[{key}]] with two brackets"
    if kind in _EXPECTED:
        return f"`{key}` must be {_EXPECTED[kind]}, not {value!r}"
    return f"`{key}`: {details['msg'].removeprefix('Value error, ')}"


def _spell(location: Sequence[int | str]) -> str:
    """Entries of a list count from 1, as a person counts them."""
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")


def _leaves(annotation: object) -> list[object]:
    arguments = get_args(annotation)
    return [leaf for argument in arguments for leaf in _leaves(argument)] if arguments else [annotation]


def _keys(model: type[BaseModel] | None) -> dict[str, object]:
    return {field.alias or name: field.annotation for name, field in model.model_fields.items()} if model else {}


def _annotation_at(location: Sequence[int | str]) -> object:
    if not location:
        return Config
    outer = _annotation_at(location[:-1])
    if isinstance(location[-1], int):
        return outer
    if get_origin(outer) is dict:
        return get_args(outer)[1]
    return _keys(_model_at(location[:-1])).get(location[-1])


def _model_at(location: Sequence[int | str]) -> type[BaseModel] | None:
    leaves = _leaves(_annotation_at(location))
    return next((leaf for leaf in leaves if isinstance(leaf, type) and issubclass(leaf, BaseModel)), None)
