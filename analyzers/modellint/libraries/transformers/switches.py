"""The options by which transformers takes another way through a model, and so leaves out code that a tool rejects."""

import ast
from collections.abc import Callable, Sequence
from typing import NamedTuple

from modellint.interpreter import FALSE, NONE, Call, Const, Frame, Instance, Machine, Value, constant
from modellint.libraries.transformers.bases import CONFIG, MODEL
from modellint.models.layers import descendants, method


class Switch(NamedTuple):
    helps: Callable[[Sequence[Frame]], bool]
    """Given the calls between a fault and the innermost holder, innermost first."""
    holder: str
    """The class of the layers that have it."""
    code: str
    """What follows such a layer and a dot."""
    title: str
    effect: str


def _is_fused_attention(frames: Sequence[Frame]) -> bool:
    fused = [f"transformers.integrations.{kind}_attention" for kind in ("sdpa", "flash", "flex")]
    return any(frame.namespace.module.name in fused for frame in frames)


def _builds_cache(frames: Sequence[Frame]) -> bool:
    """No node can hold a cache. A decorator, which the analysis passes over, takes `use_cache` from the config."""
    holder, flag = frames[-1].receiver, frames[-1].vars.get("use_cache", FALSE)
    config = holder.attrs.get("config") if isinstance(holder, Instance) else None
    is_set = isinstance(config, Instance) and constant(config.attrs.get("use_cache")) is True
    return is_set and constant(flag, False) in (None, True)


SWITCHES = (
    Switch(
        _is_fused_attention,
        MODEL,
        'set_attn_implementation("eager")',
        "switch to transformers' eager attention",
        "outputs differ by rounding, and attention needs more memory",
    ),
    Switch(
        _builds_cache,
        MODEL,
        "config.use_cache = False",
        "switch off transformers' cache of keys and values",
        "the graph returns no cache",
    ),
)
LOOKED_UP_BY_NAME = frozenset({MODEL})
"""Under another name, a subclass of one of these would silently stop recording its hidden states."""
RETURN_RECORDS = frozenset({MODEL})
"""These return a subclass of dict whose fields are read as attributes, and which FX would turn into a plain dict."""


@method(f"{MODEL}.set_attn_implementation")
def _set_attention(vm: Machine, model: Instance, call: Call) -> Value:
    choice = call.arg(0, "attn_implementation")
    if not isinstance(choice, Const):
        vm.give_up("which attention this chooses for each part", vm.where(call.node), "Name one in a plain string.")
        return NONE
    for config in {layer.attrs.get("config"): None for layer in descendants(model)}:
        _set_everywhere(vm, config, choice, call.node)
    return NONE


def _set_everywhere(vm: Machine, config: Value | None, choice: Value, node: ast.AST) -> None:
    if (
        isinstance(config, Instance)
        and config.is_a(vm, CONFIG)
        and config.attrs.get("_attn_implementation") is not choice
    ):
        config.store(vm, "_attn_implementation", choice, node)
        for part in list(config.attrs.values()):
            _set_everywhere(vm, part, choice, node)
