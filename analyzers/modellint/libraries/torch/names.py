"""Which names TorchScript accepts, and what they return. script_torch.json is generated from the real torch."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

FUNCTIONAL = "torch.nn.functional"

# Calls into these packages never compile: they are C code, or Python far outside the subset.
PYTHON_ONLY = (
    "PIL.", "copy.", "cv2.", "datetime.", "functools.", "itertools.", "json.", "logging.", "matplotlib.", "numpy.",
    "operator.", "os.", "pandas.", "random.", "re.", "scipy.", "sklearn.", "sys.", "time.", "torch.distributions.",
    "torch.utils.checkpoint.",
)  # fmt: skip
PYTHON_ONLY_CALLS = frozenset({
    "contextlib.nullcontext", "einops.pack", "einops.rearrange", "einops.reduce", "einops.repeat", "einops.unpack",
    "einops.einsum", "torch.autograd.Variable", "torch.cuda.is_available", "torch.distributed.is_initialized",
    "torch.fx._symbolic_trace.is_fx_symbolic_tracing", "torch.fx._symbolic_trace.is_fx_tracing",
    "torch.onnx.is_in_onnx_export", "gc.collect", "torch.cuda.empty_cache", "torch.vmap",
    "torch.nn.attention.sdpa_kernel",
})  # fmt: skip
PYTHON_BUILTINS = frozenset({
    "callable", "eval", "exec", "filter", "globals", "iter", "locals", "map", "next", "open", "repr", "reversed", "set",
    "setattr", "super", "vars",
})  # fmt: skip

# Constructor parameters that a layer hands on unconverted, with their positions. `inplace` must be a bool, and each of
# the others a float.
TYPED_FIELDS: dict[str, dict[str, int]] = {
    name: {field: int(position) for field, position in (word.split("=") for word in fields.split())}
    for names, fields in (
        ("Dropout Dropout1d Dropout2d Dropout3d", "p=0 inplace=1"),
        ("AlphaDropout", "p=0"),
        ("ConstantPad1d ConstantPad2d ConstantPad3d", "value=1"),
        ("ReLU ReLU6 SELU SiLU Mish Hardswish Hardsigmoid", "inplace=0"),
        ("CELU ELU", "alpha=0 inplace=1"),
        ("Hardtanh", "min_val=0 max_val=1 inplace=2"),
        ("LeakyReLU", "negative_slope=0 inplace=1"),
        ("RReLU", "lower=0 upper=1"),
        ("Threshold", "threshold=0 value=1 inplace=2"),
        ("BatchNorm1d BatchNorm2d BatchNorm3d InstanceNorm1d InstanceNorm2d InstanceNorm3d", "eps=1 momentum=2"),
        ("LayerNorm", "eps=1"),
        ("GroupNorm", "eps=2"),
        ("LocalResponseNorm", "alpha=1 beta=2 k=3"),
        ("MultiheadAttention", "dropout=2"),
        ("TransformerEncoderLayer TransformerDecoderLayer", "dropout=3"),
        ("PairwiseDistance", "p=0 eps=1"),
        ("CosineSimilarity", "eps=1"),
        ("CosineEmbeddingLoss HingeEmbeddingLoss MarginRankingLoss", "margin=0"),
        ("TripletMarginLoss", "margin=0 p=1"),
        ("SmoothL1Loss", "beta=3"),
        ("HuberLoss", "delta=1"),
        ("CrossEntropyLoss", "label_smoothing=5"),
    )
    for name in names.split()
}


@cache
def _table() -> dict[str, Any]:
    table: dict[str, Any] = json.loads(
        files("modellint.libraries.torch").joinpath("script_torch.json").read_text("utf-8")
    )
    return table


@cache
def _names(section: str) -> frozenset[str]:
    return frozenset(f"{space}.{name}" for space, names in _table()[section].items() for name in names.split())


@cache
def _results() -> dict[str, str]:
    return {
        f"{space}.{name}": kind
        for space, kinds in _table()["results"].items()
        for kind, names in kinds.items()
        for name in names.split()
    }


def is_rejected(name: str) -> bool:
    """Whether no call of this qualified name compiles."""
    return name in _names("rejected") or name in PYTHON_ONLY_CALLS or name.startswith(PYTHON_ONLY)


def is_c_builtin(name: str) -> bool:
    return name in _names("c_builtins")


def result_kind(name: str) -> str:
    """What a function returns when its first argument is a tensor, or "" where its overloads differ."""
    return _results().get(name, "")


def tensor_fields() -> dict[str, str | None]:
    """The type of each attribute of a tensor that is no method, or None where compiled code lacks it."""
    fields: dict[str, str | None] = _table()["tensor_fields"]
    return fields


@cache
def tensor_members() -> frozenset[str]:
    return frozenset(_table()["tensor_members"].split())


@cache
def layer_members() -> frozenset[str]:
    """Every name that some stock layer has."""
    return frozenset(_table()["layer_members"].split())


def is_storable(name: str) -> bool:
    """Whether a function still compiles when it is reached through an attribute of a module."""
    space, _, last = name.rpartition(".")
    if space == FUNCTIONAL:
        return last not in _table()["not_storable"]
    return space != "torch.Tensor" and not is_rejected(name)


def short_name(name: str) -> str:
    """A qualified name as people write it."""
    return name.replace(FUNCTIONAL, "F")
