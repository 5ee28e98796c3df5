"""What transformers finds by name: the Auto classes, and the functions for attention and for experts."""

import ast

from modellint.interpreter import (
    NONE,
    Call,
    Class,
    Const,
    Dict,
    External,
    Instance,
    Machine,
    Plain,
    Seq,
    SourceModule,
    Value,
    constant,
)
from modellint.interpreter.described import REPLACED, alias, each, handles
from modellint.interpreter.objects import Unread
from modellint.interpreter.provenance import chose
from modellint.interpreter.python.importing import module_named, object_named
from modellint.interpreter.registrations import UNSEARCHED
from modellint.libraries.transformers.bases import configured, saved_config
from modellint.models.events import EVIDENCE
from modellint.models.tensors import meta_of, result_of_call

_TASKS = """Model ModelForCausalLM ModelForMaskedLM ModelForSeq2SeqLM ModelForSequenceClassification
    ModelForTokenClassification ModelForQuestionAnswering ModelForMultipleChoice ModelForPreTraining
    ModelForImageClassification ModelForObjectDetection ModelForSemanticSegmentation ModelForDepthEstimation
    ModelForImageTextToText ModelForCTC ModelForSpeechSeq2Seq ModelForAudioClassification ModelForTextEncoding
    Backbone""".split()  # noqa: SIM905
CONFIG, ATTENTION, EXPERTS = each("transformers", "AutoConfig AttentionInterface ExpertsInterface")
_INTERFACES = {ATTENTION: "ALL_ATTENTION_FUNCTIONS", EXPERTS: "ALL_EXPERTS_FUNCTIONS"}
_ALL_EXPERTS = "modellint.grouped_experts"
_AUTO = [f"transformers.Auto{task}" for task in _TASKS]

_NAMES = "|".join(name.rpartition(".")[2] for name in (*_AUTO, CONFIG, *_INTERFACES))
alias(rf"transformers\.[\w.]+\.({_NAMES})", r"transformers.\1")
alias(r"transformers\.[\w.]+\.ALL_ATTENTION_FUNCTIONS", ATTENTION)
alias(r"transformers\.[\w.]+\.ALL_EXPERTS_FUNCTIONS", EXPERTS)
REPLACED.update((*_AUTO, CONFIG, *_INTERFACES))
UNSEARCHED.add("transformers")


def _registered(vm: Machine, table: str, key: object) -> Value | None:
    """What the project has registered, in the running script or in a file that it imports."""
    return vm.heap.notes.get((table, key)) or vm.world.registrations.noted(vm, (table, key), table.rpartition(".")[2])


def _register(table: str) -> None:
    @handles(f"{table}.register")
    def register(vm: Machine, call: Call) -> Value:
        key = call.arg(0, "key", "model_type", "config_class")
        vm.heap.write(vm.heap.origin, vm.heap.notes, (table, constant(key, key)), call.arg(1, "config", "model_class"))
        return NONE


def _listed(vm: Machine, module: str, table: str, model_type: Value, node: ast.AST) -> list[str]:
    """The names that one of the library's tables has for a type of model."""
    names = object_named(vm, Const(f"transformers.models.auto.{module}.{table}"), node)
    found = names.table.get(constant(model_type)) if isinstance(names, Dict) else None
    return [name for one in (found.content.values if isinstance(found, Seq) else [found]) if (name := constant(one))]


def _class(vm: Machine, model_type: Value, kind: str, name: str, node: ast.AST) -> Value | None:
    special = _listed(vm, "configuration_auto", "SPECIAL_MODEL_TYPE_TO_MODULE_NAME", model_type, node)
    folder = special[0] if special else str(constant(model_type)).replace("-", "_")
    for path in (f"transformers.models.{folder}.{kind}_{folder}", f"transformers.models.{folder}"):
        module = module_named(vm, path, node)
        if isinstance(module, SourceModule) and isinstance(found := vm.world.member(vm, module.module, name), Class):
            return chose(vm, model_type, found)
    return None


def config_class(vm: Machine, model_type: Value, node: ast.AST) -> Value | None:
    if not isinstance(constant(model_type), str):
        return None
    names = _listed(vm, "configuration_auto", "CONFIG_MAPPING_NAMES", model_type, node)
    return (
        _class(vm, model_type, "configuration", names[0], node)
        if names
        else _registered(vm, CONFIG, constant(model_type))
    )


@handles(f"{CONFIG}.from_pretrained")
def _config_from_file(vm: Machine, call: Call) -> Value:
    saved = saved_config(vm, call.arg(0, "pretrained_model_name_or_path"), call.node)
    cls = saved and config_class(vm, saved.table.get("model_type", NONE), call.node)
    return configured(vm, cls, saved, call) if cls else Plain(label="config")


@handles(f"{CONFIG}.for_model")
def _config_by_type(vm: Machine, call: Call) -> Value:
    cls = config_class(vm, call.arg(0, "model_type"), call.node)
    return cls.call(vm, call.with_args(call.args[1:])) if cls else Plain(label="config")


def _model_class(vm: Machine, auto: str, config: Value, node: ast.AST) -> Value | None:
    if not isinstance(config, Instance):
        return None
    task = auto.removeprefix("transformers.Auto").replace("Backbone", "ModelForBackbone")
    words = "".join(f"_{c}" if c.isupper() and not p.isupper() else c for p, c in zip("A" + task, task))
    table = f"{words.upper().replace('SEQ2_SEQ_LM', 'SEQ_TO_SEQ_CAUSAL_LM').replace('SEQ2_', 'SEQ_2_')}_MAPPING_NAMES"
    model_type = config.lookup(vm, "model_type") or config.attribute(vm, "model_type", node) or NONE
    names = _listed(vm, "modeling_auto", table.replace("PRE_TRAINING", "PRETRAINING"), model_type, node)
    if not names:
        return _registered(vm, auto, config.cls)
    return _class(vm, model_type, "modeling", names[0], node) or _beside(vm, config, names[0], node)


def _beside(vm: Machine, config: Instance, name: str, node: ast.AST) -> Value | None:
    """A part of a model has a type of its own, and lives in the folder of the whole."""
    home = config.cls.where.frame.namespace.module.name if isinstance(config.cls, Class) else ""
    found = object_named(vm, Const(f"{home.replace('.configuration_', '.modeling_')}.{name}"), node)
    return found if isinstance(found, Class) else None


def _describe_auto(auto: str) -> None:
    _register(auto)
    EVIDENCE.update(each(auto, "from_config from_pretrained"))

    @handles(f"{auto}.from_config")
    def from_config(vm: Machine, call: Call) -> Value:
        cls = _model_class(vm, auto, config := call.arg(0, "config"), call.node)
        return vm.call(cls, call.node, config) if cls else Unread(f"{auto}.from_config", call, vm.where(call.node))

    @handles(f"{auto}.from_pretrained")
    def from_pretrained(vm: Machine, call: Call) -> Value:
        config = call.get(None, "config") or _config_from_file(vm, call)
        if (cls := _model_class(vm, auto, config, call.node)) is None:
            return Unread(f"{auto}.from_pretrained", call, vm.where(call.node))
        return vm.attribute(cls, "from_pretrained", call.node).call(vm, Call([], {"config": config}, call.node))


def _describe_interface(interface: str) -> None:
    _register(interface)

    @handles(f"{interface}.get_interface", f"{interface}.get")
    def get(vm: Machine, call: Call) -> Value:
        """Of the library's own functions only those in plain torch are followed. The others call compiled kernels."""
        name = constant(call.get(0), "")
        if name in (None, "eager"):
            return call.arg(1, "default")
        if (interface, name) == (ATTENTION, "sdpa"):
            path = "transformers.integrations.sdpa_attention.sdpa_attention_forward"
            return object_named(vm, Const(path), call.node) or Plain()
        if interface == EXPERTS and name in ("auto", "grouped_mm", "batched_mm"):
            if getattr(vm.observer, "knows_sizes", True):
                return External(_ALL_EXPERTS)
            # It branches on sizes and devices, which matters only to a tool that does not know them.
            return (
                object_named(vm, Const(f"transformers.integrations.moe.{name}_experts_forward"), call.node) or Plain()
            )
        return _registered(vm, interface, name) or Plain()

    handles(f"{interface}.__class_getitem__")(lambda vm, call: get(vm, call.with_args(call.args[1:])))


@handles(_ALL_EXPERTS)
def _all_experts(vm: Machine, call: Call) -> Value:
    """One product for all the experts, with no branch and no size that depends on the routing."""
    result = result_of_call(vm, call)
    result.meta = meta_of(call.get(1, "hidden_states")).with_strides(None)
    return result


_register(CONFIG)
for _name in _AUTO:
    _describe_auto(_name)
for _name in _INTERFACES:
    _describe_interface(_name)
