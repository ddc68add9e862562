"""The `[model]` section of a config: which host value takes what from each layer of a model file."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from gridcheck.errors import GridcheckError, suggest
from gridcheck.planner.gguf import MAX_LAYERS, GgufTensor, Header
from gridcheck.planner.settings import Setting

_TENSOR = re.compile(r"(.+)\.(?:type|shape\[([0-7])\])")
_METADATA = "metadata."
_FORMS = "TENSOR.type, TENSOR.shape[AXIS], metadata.KEY or a number"


@dataclass(frozen=True)
class Layer:
    """`absent` names a bound tensor that the layer lacks, as a dense layer lacks experts."""

    number: int
    values: dict[str, Setting]
    absent: str | None = None


def bind_layers(header: Header, bindings: Mapping[str, str | int], file: str) -> list[Layer]:
    layers = header.layers()
    if not layers:
        raise GridcheckError(f"{file} has no layers: none of its {len(header.tensors):,} tensors is named blk.N.NAME")
    if len(layers) > MAX_LAYERS:
        raise GridcheckError(f"{file} has {len(layers):,} layers, above the limit of {MAX_LAYERS:,}")
    names = sorted({name.removesuffix(".weight") for tensors in layers.values() for name in tensors})
    for name, source in bindings.items():
        tensor = _TENSOR.fullmatch(str(source))
        if isinstance(source, int) or source.startswith(_METADATA):
            continue
        if tensor is None:
            raise GridcheckError(f"[model] cannot bind {name} to {source!r}: write {_FORMS}")
        if tensor[1].removesuffix(".weight") not in names:
            advice = suggest(tensor[1], names[:64])
            raise GridcheckError(f"[model] binds {name} to `{tensor[1]}`, which no layer of {file} has; {advice}")
    return [_layer(header, number, tensors, bindings, file) for number, tensors in layers.items()]


def _layer(
    header: Header, number: int, tensors: dict[str, GgufTensor], bindings: Mapping[str, str | int], file: str
) -> Layer:
    values: dict[str, Setting] = {}
    for name, source in bindings.items():
        if isinstance(source, int):
            values[name] = source
        elif source.startswith(_METADATA):
            values[name] = _metadatum(header, source.removeprefix(_METADATA), number, file)
        elif match := _TENSOR.fullmatch(source):
            tensor = tensors.get(match[1]) or tensors.get(f"{match[1]}.weight")
            if tensor is None:
                return Layer(number, {}, match[1])
            # As in ggml, a dimension that a tensor does not list is 1.
            values[name] = tensor.type if match[2] is None else (*tensor.shape, *[1] * 8)[int(match[2])]
    return Layer(number, values)


def _metadatum(header: Header, key: str, layer: int, file: str) -> int:
    own = f"{header.architecture}."
    if key not in header.metadata and own + key not in header.metadata:
        keys = [each.removeprefix(own) for each in header.metadata][:64]
        raise GridcheckError(f"{file} has no metadata `{key}`" + (f"; {suggest(key, keys)}" if keys else ""))
    value = header.metadata.get(key, header.metadata.get(own + key))
    if isinstance(value, tuple) and layer < len(value):
        value = value[layer]
    if not isinstance(value, int):
        raise GridcheckError(f"the metadata `{key}` of {file} is not a whole number for layer {layer}")
    return int(value)
