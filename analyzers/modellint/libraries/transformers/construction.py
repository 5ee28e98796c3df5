"""What the base classes work out when a config or a model is made: sub-configs, and which attention to use."""

import ast

from modellint.interpreter import (
    ANY,
    NONE,
    TRUE,
    UNKNOWN,
    Call,
    Class,
    Const,
    Dict,
    Instance,
    Machine,
    Plain,
    Value,
    constant,
)
from modellint.libraries.transformers.auto import config_class
from modellint.libraries.transformers.bases import CONFIG, MODEL
from modellint.models.layers import is_layer, method

_ATTENTION, _EXPERTS = "_attn_implementation", "_experts_implementation"
_HOLDERS = ("embeddings", "model", "language_model")


@method(f"{CONFIG}.__post_init__")
def _complete(vm: Machine, config: Instance, call: Call) -> Value:
    specifications = config.lookup(vm, "sub_configs_defaults")
    for name, specification in specifications.table.items() if isinstance(specifications, Dict) else ():
        given = config.attrs.get(str(name), NONE)
        if name != "backbone_config" and (made := _sub_config(vm, specification, given, call.node)):
            config.store(vm, str(name), made, call.node)
    rope = config.attrs.get("rope_parameters")
    if rope is NONE or isinstance(rope, Dict):  # What it lacks is filled in from other settings.
        table = {**(rope.table if isinstance(rope, Dict) else {}), ANY: Plain()}
        if constant(table.get("rope_type") or table.get("type") or Const("default")) == "default":
            table["rope_type"] = config.lookup(vm, "default_rope_type") or Const("default")
        config.store(vm, "rope_parameters", Dict(vm, table), call.node)
    return NONE


def _sub_config(vm: Machine, specification: Value, given: Value, node: ast.AST) -> Value | None:
    settings = specification.attrs if isinstance(specification, Instance) else {"config_class": specification}
    if given is NONE and not constant(settings.get("optional")):
        given = settings.get("init_kwargs", NONE)
    if not isinstance(given, Dict) or not given.exact:
        return None
    cls: Value | None = settings.get("config_class")
    if not isinstance(cls, Class):
        cls = config_class(vm, given.table.get("model_type") or settings.get("model_type", NONE), node)
    return cls and cls.call(vm, Call([], {str(key): value for key, value in given.table.items()}, node))


@method(f"{MODEL}.__init__")
def _model(vm: Machine, model: Instance, call: Call) -> Value:
    config = call.arg(0, "config")
    model.store(vm, "config", config, call.node)
    if isinstance(config, Instance):
        attention = "sdpa" if model.lookup(vm, "_supports_sdpa") is TRUE else "eager"
        for name, default in ((_ATTENTION, attention), (_EXPERTS, _default_experts(vm))):
            chosen = (config.attrs.get(key) for key in (name, name.removeprefix("_")))
            if value := next((one for one in chosen if one and constant(one, True) is not None), None):
                _choose(vm, config, name, value, call.node)
            else:
                config.store(vm, name, Const(default), call.node)
    return NONE


def _default_experts(vm: Machine) -> str:
    """Later releases choose anew at each call."""
    project = vm.world.project
    module = project.resolve(vm.frame.namespace.module, "transformers.integrations.moe")
    return "auto" if module and module.source and "auto_experts_forward" in module.source.bindings else "grouped_mm"


def _choose(vm: Machine, config: Instance, name: str, value: Value, node: ast.AST) -> None:
    """A choice that the user made holds for the sub-configs too."""
    config.store(vm, name, value, node)
    for part in list(config.attrs.values()):
        if isinstance(part, Instance) and part.is_a(vm, CONFIG) and name not in part.attrs:
            _choose(vm, part, name, value, node)


@method(f"{MODEL}.get_input_embeddings")
def _input_embeddings(vm: Machine, model: Instance, call: Call) -> Value:
    name = constant(model.lookup(vm, "_input_embed_layer"), "embed_tokens")
    holders = [model, *filter(is_layer, map(model.attrs.get, _HOLDERS))]
    if found := next((holder.attrs[name] for holder in holders if name in holder.attrs), None):
        return found
    inner = next((holder for holder in reversed(holders[1:]) if holder.is_a(vm, MODEL)), None)
    return (inner and inner.invoke(vm, "get_input_embeddings", [], call.node)) or UNKNOWN
