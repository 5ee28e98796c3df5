"""What the base classes work out when a config or a model is made: sub-configs, and which attention to use."""

import ast
from collections.abc import Hashable

from modellint.interpreter import (
    ANY,
    FALSE,
    NONE,
    TRUE,
    UNKNOWN,
    Call,
    Class,
    Const,
    Dict,
    Function,
    Instance,
    Machine,
    Plain,
    Value,
    constant,
)
from modellint.interpreter.described import Handler, handles
from modellint.interpreter.python.importing import object_named
from modellint.libraries.transformers.auto import config_class
from modellint.libraries.transformers.bases import CONFIG, MODEL
from modellint.models.layers import is_layer, method

_ATTENTION, _EXPERTS = "_attn_implementation", "_experts_implementation"
_HOLDERS = ("embeddings", "model", "language_model")
_DECODERS = ["decoder", "generator", "text_config"]
_ROPE_MIXIN = "transformers.modeling_rope_utils.RotaryEmbeddingConfigMixin"
_ROPE_METHODS = ("convert_rope_params_to_dict", "standardize_rope_params", "nested_rope_parameter_keys")
_ROPE_SETTINGS = ("default_theta", "default_rope_type", "ignore_keys_at_rope_validation")


@method(f"{CONFIG}.__post_init__")
def _complete(vm: Machine, config: Instance, call: Call) -> Value:
    specifications = config.lookup(vm, "sub_configs_defaults")
    for name, specification in specifications.table.items() if isinstance(specifications, Dict) else ():
        given = config.attrs.get(str(name), NONE)
        if name != "backbone_config" and (made := _sub_config(vm, specification, given, call.node)):
            config.store(vm, str(name), made, call.node)
    if "rope_parameters" in config.attrs:
        convert = vm.attribute(config, "convert_rope_params_to_dict", call.node)
        convert.call(vm, Call([], call.kwargs, call.node))
    return NONE


def _from_rope_mixin(name: str) -> Handler:
    """This base of all configs is small enough to follow. It decides the sizes of rotary embeddings."""

    def member(vm: Machine, call: Call) -> Value:
        mixin = object_named(vm, Const(_ROPE_MIXIN), call.node)
        found = mixin.lookup(vm, name) if isinstance(mixin, Class) else None
        if found is None and name in _ROPE_METHODS:
            call.arg(0).set_attribute(vm, "rope_parameters", Dict(vm, {ANY: Plain()}), call.node)
        return found.call(vm, call) if isinstance(found, Function) else found or Plain()

    return member


for _name in (*_ROPE_METHODS, *_ROPE_SETTINGS):
    handles(f"{CONFIG}.{_name}", is_property=_name in _ROPE_SETTINGS)(_from_rope_mixin(_name))


@method(f"{CONFIG}.get_text_config")
def _text_config(vm: Machine, config: Instance, call: Call) -> Value:
    encoder, decoder = (bool(constant(call.get(*place))) for place in ((1, "encoder"), (0, "decoder")))
    names = ["text_encoder"] * (encoder or not decoder) + _DECODERS * (decoder or not encoder)
    found = next((config.attrs[name] for name in names if config.attrs.get(name, NONE) is not NONE), None)
    is_renamed = encoder != decoder and constant(config.attrs.get("is_encoder_decoder", FALSE), True)
    return found or (Plain(label="config") if is_renamed or ANY in config.attrs else config)


@method(f"{CONFIG}.to_dict")
def _to_dict(vm: Machine, config: Instance, call: Call) -> Value:
    table: dict[Hashable, Value] = {"model_type": config.lookup(vm, "model_type") or Const("")}
    for name, value in config.attrs.items():
        if isinstance(value, Instance) and value is not config and value.is_a(vm, CONFIG):
            value = value.invoke(vm, "to_dict", [], call.node) or UNKNOWN
        if name not in (_ATTENTION, _EXPERTS):
            table[name] = value
    return Dict(vm, table)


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
