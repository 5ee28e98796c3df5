"""The base classes of transformers, which are far too large to follow. Its models themselves are read as source."""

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
    External,
    Instance,
    Items,
    Machine,
    Plain,
    Seq,
    Value,
    constant,
    tuple_of,
)  # fmt: skip
from modellint.interpreter.conventions import Convention
from modellint.interpreter.described import (
    CLASS_METHODS,
    PLUMBING,
    REPLACED,
    alias,
    describe_class,
    each,
    handles,
    returns,
)
from modellint.interpreter.objects import python_or, text_key
from modellint.interpreter.python.documents import read_file
from modellint.interpreter.python.paths import locate
from modellint.interpreter.python.records import fields, initialise_dataclass, store_keywords
from modellint.interpreter.values import Unlisted
from modellint.libraries.transformers import kernels
from modellint.models.layers import LAYER, method, set_training
from modellint.models.stand_ins import stand_in

MODEL, CONFIG, OUTPUT = each("transformers", "PreTrainedModel PreTrainedConfig ModelOutput")
_DECORATORS = each(
    "transformers",
    """auto_docstring add_start_docstrings add_start_docstrings_to_model_forward add_code_sample_docstrings
    replace_return_docstrings add_end_docstrings deprecate_kwarg use_kernelized_func dynamic_rope_update
    filter_out_non_signature_kwargs replace_list_option_in_docstrings""",
)
_MIXINS = each("transformers", "GenerationMixin")
# This wraps every layer, and only to record values that the caller asked for.
_RECORDERS = each("transformers", "model_addition_debugger_context")
_OTHERS = _RECORDERS + kernels.DECORATORS + each("transformers", "is_torch_available is_torchdynamo_compiling logging")
_LAST = "|".join(name.rpartition(".")[2] for name in (MODEL, CONFIG, OUTPUT, *_DECORATORS, *_MIXINS, *_OTHERS[:-1]))
alias(r"transformers\.(?:[\w.]+\.)?PretrainedConfig", CONFIG)
alias(rf"transformers\.[\w.]+\.({_LAST})", r"transformers.\1")
alias(r"transformers\.utils\.logging", "transformers.logging")
alias(r"transformers\.logging\.get_logger", "logging.getLogger")
alias(r"transformers\.is_torchdynamo_compiling", "torch.compiler.is_compiling")
REPLACED.update((MODEL, CONFIG, OUTPUT, *_DECORATORS, *_MIXINS, *_OTHERS, "torch.compiler.is_compiling"))
PLUMBING.update(each("transformers.utils", "generic output_capturing"))
describe_class(MODEL, "torch.nn.Module")
describe_class(CONFIG)
describe_class(OUTPUT, closed=True)
describe_class(_MIXINS[0], closed=True)
returns(lambda: TRUE, "transformers.is_torch_available")
returns(Plain, *_RECORDERS)
returns(lambda: NONE, *each(MODEL, "post_init init_weights tie_weights warn_if_padding_and_no_attention_mask"))
handles(f"{MODEL}.gradient_checkpointing", is_property=True)(lambda vm, call: FALSE)
handles(f"{MODEL}.dtype", f"{MODEL}.device", is_property=True)(lambda vm, call: Plain())
_LOADING_OPTIONS = ("pretrained_model_name_or_path", "cache_dir", "revision", "token", "attn_implementation")
_CONFIG_DEFAULTS: dict[str, Value] = {
    **dict.fromkeys(("output_attentions", "output_hidden_states", "is_decoder", "add_cross_attention"), FALSE),
    **dict.fromkeys(("return_dict", "use_return_dict"), TRUE),
    "is_encoder_decoder": FALSE, "chunk_size_feed_forward": Const(0), "num_labels": Const(2), "problem_type": NONE,
    "_attn_implementation": Const("eager"),
}  # fmt: skip


@handles(*_DECORATORS, "huggingface_hub.dataclasses.strict")
def _documents(vm: Machine, call: Call) -> Value:
    first = call.get(0)
    return (
        first
        if first is not None and first.type_name() in ("builtins.function", "builtins.type")
        else External("modellint.identity")
    )


returns(lambda: External("modellint.identity"), "transformers.use_kernelized_func")  # Its argument is a function too.
CLASS_METHODS.update(each(MODEL, "from_pretrained _from_config") + each(CONFIG, "from_pretrained"))


@handles(f"{MODEL}.from_pretrained")
def _from_pretrained(vm: Machine, call: Call) -> Value:
    """Where the checkpoint's config is not in sight, that of the class stands in."""
    cls = call.args[0]
    if not isinstance(cls, Class):
        return UNKNOWN
    saved = saved_config(vm, call.arg(1, "pretrained_model_name_or_path"), call.node)
    config = call.get(None, "config") or default_config(vm, cls, call, saved) or Plain(label="config")
    if isinstance(config, Instance) and (attention := call.get(None, "attn_implementation")):
        config.store(vm, "_attn_implementation", attention, call.node)
    if saved is None and "config" not in call.kwargs:
        _stands_in(vm, config)
    model = vm.call(cls, call.node, config)
    if isinstance(model, Instance) and model.is_a(vm, LAYER):
        set_training(vm, model, FALSE)
    return model


handles(f"{MODEL}._from_config")(lambda vm, call: vm.call(call.args[0], call.node, call.arg(1, "config")))


@handles(f"{CONFIG}.from_pretrained")
def _config_from_pretrained(vm: Machine, call: Call) -> Value:
    saved = saved_config(vm, call.arg(1, "pretrained_model_name_or_path"), call.node)
    config = configured(vm, call.args[0], saved, call)
    if saved is None:
        _stands_in(vm, config)
    return config


def _stands_in(vm: Machine, config: Value) -> None:
    """The checkpoint's sizes, and those of its parts, may be any others."""
    settings = list(config.attrs.values()) if isinstance(config, Instance) else []
    settings += [value for part in settings if isinstance(part, Instance) for value in part.attrs.values()]
    stand_in(vm, [size for one in settings for size in (one.content.values if isinstance(one, Seq) else [one])])


def saved_config(vm: Machine, folder: Value, node: ast.AST) -> Dict | None:
    """The `config.json` of a checkpoint that lies in the project."""
    name = constant(folder)
    path = (
        locate(vm, Const(name if name.endswith(".json") else f"{name}/config.json")) if isinstance(name, str) else None
    )
    found = path and read_file(vm, path, "json", node, lambda one: one.value(vm))
    return found if isinstance(found, Dict) else None


def configured(vm: Machine, cls: Value, saved: Dict | None, call: Call) -> Value:
    """The keywords of the call take the place of saved settings."""
    keywords = {str(key): value for key, value in saved.table.items()} if saved else {}
    keywords |= {name: value for name, value in call.kwargs.items() if name not in _LOADING_OPTIONS}
    if isinstance(labels := keywords.get("id2label"), Dict):
        keywords.setdefault("num_labels", labels.length(vm, call.node))
    if attention := call.get(None, "attn_implementation"):
        keywords["_attn_implementation"] = attention
    return cls.call(vm, Call([], keywords, call.node))


def default_config(vm: Machine, cls: Class, call: Call, saved: Dict | None = None) -> Value | None:
    """By convention a module's config class is named like it, and imported there."""
    config = cls.lookup(vm, "config_class")
    namespace = cls.where.frame.namespace
    if not isinstance(config, Class) and namespace.module.source is not None:
        names = (cls.name[:end] + Convention.CONFIG_SUFFIX.value for end in range(len(cls.name), -1, -1))
        name = next((name for name in names if name in namespace.module.source.bindings), None)
        config = vm.world.lookup(namespace, name) if name else None
    is_config = isinstance(config, Class) and CONFIG in config.described
    return (
        configured(vm, config, saved, call if saved else Call([], {}, call.node))
        if isinstance(config, Class) and is_config
        else None
    )


@handles(f"{CONFIG}.__init__")
def _config(vm: Machine, call: Call) -> Value:
    config = call.arg(0)
    if isinstance(config, Instance) and not config.attrs and fields(config.cls):
        return initialise_dataclass(vm, call)
    return store_keywords(vm, call)


@method(f"{CONFIG}.__getattr__")
def _config_attribute(vm: Machine, config: Instance, call: Call) -> Value:
    name = text_key(call.arg(0))
    name = python_or(config.lookup(vm, "attribute_map"), {}).get(name, name)
    return config.attrs.get(name) or _CONFIG_DEFAULTS.get(name) or Unlisted(label=f"config.{name}")


def _present(output: Instance) -> dict[str, Value]:
    return {name: value for name, value in output.attrs.items() if constant(value, True) is not None and name != ANY}


handles(f"{OUTPUT}.__init__")(store_keywords)
method(f"{OUTPUT}.to_tuple")(lambda vm, output, call: tuple_of(vm, *_present(output).values()))
method(f"{OUTPUT}.__setitem__")(
    lambda vm, output, call: output.store(vm, text_key(call.arg(0)), call.arg(1), call.node)
)


def _as_dict(name: str) -> None:
    @method(f"{OUTPUT}.{name}")
    def read(vm: Machine, output: Instance, call: Call) -> Value:
        table: dict[Hashable, Value] = {key: value for key, value in output.attrs.items() if value is not NONE}
        return vm.attribute(Dict(vm, table), name, call.node).call(vm, call)


for _name in ("items", "keys", "values", "get"):
    _as_dict(_name)


@method(f"{OUTPUT}.__getitem__")
def _output_item(vm: Machine, output: Instance, call: Call) -> Value:
    key = call.arg(0)
    if isinstance(constant(key), str):
        return Dict(vm, dict(output.attrs.items())).item(vm, key, call.node)
    return Seq(vm, "tuple", Items(tuple(_present(output).values()))).item(vm, key, call.node)
