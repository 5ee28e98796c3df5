"""PaddleNLP: its pretrained layers, `export_model`, and `Trainer.compress`."""

import ast

from modellint.interpreter import (
    NONE,
    UNKNOWN,
    Call,
    Class,
    Condition,
    Const,
    Dict,
    External,
    Instance,
    Machine,
    Plain,
    Value,
    Where,
    constant,
    instantiate,
    options,
    source_method,
)  # fmt: skip
from modellint.interpreter.conventions import Convention
from modellint.interpreter.described import CLASS_METHODS, REPLACED, alias, describe_class, handles
from modellint.interpreter.objects import Opaque
from modellint.libraries.paddle.layers import PADDLE_LAYER
from modellint.models.copies import reach
from modellint.models.events import EVIDENCE, ScriptFact
from modellint.models.layers import is_layer, method, set_training
from modellint.models.tensors import Tensor
from modellint.tools.paddle_static.saving import save
from modellint.tools.paddle_static.specs import given
from modellint.tools.paddle_static.static_functions import converts_whole_graph, to_static

PRETRAINED, TRAINER = "paddlenlp.transformers.PretrainedModel", "paddlenlp.trainer.Trainer"
EXPORT_MODEL = "paddlenlp.transformers.export_model"
AUTO = "paddlenlp.transformers.AutoModel"
STOCK = "paddlenlp.transformers.<model>"
"""Any of its models, where the package is not installed. Where it is, they are read as source."""
_MODELS = r"paddlenlp\.transformers\.(?:[a-z_0-9]+\.)*"
_MODEL_NAME = r"(?:Model|For[A-Z]\w*)"

REPLACED.update((PRETRAINED, AUTO, TRAINER, EXPORT_MODEL))
alias(r"paddlenlp\.transformers\.model_utils\.PretrainedModel", PRETRAINED)
alias(rf"{_MODELS}AutoModel\w*", AUTO)
alias(rf"{_MODELS}(?!Pretrained|Auto)(?:[A-Z]\w*?{_MODEL_NAME}|UIE[MX]?)", STOCK)
alias(r"paddlenlp\.transformers\.export\.export_model", EXPORT_MODEL)
alias(r"paddlenlp\.trainer\.trainer\.Trainer", TRAINER)
describe_class(PRETRAINED, PADDLE_LAYER)
describe_class(STOCK, PRETRAINED)
describe_class(AUTO, PRETRAINED)
describe_class(TRAINER)
CLASS_METHODS.add(f"{PRETRAINED}.from_pretrained")
EVIDENCE.update((EXPORT_MODEL, TRAINER))


class PlainMask(ScriptFact):
    """A `custom_evaluate` passes an attention mask that is no list. `where` is that argument."""

    compress: Where


@handles(*(f"{name}.from_pretrained" for name in (PRETRAINED, AUTO, STOCK)))
def _from_pretrained(vm: Machine, call: Call) -> Value:
    cls = call.get(0)
    if isinstance(cls, Class):
        return instantiate(vm, cls, Call([call.get(None, "config") or _config(vm, cls, call)], {}, call.node))
    return Instance(vm, External(PRETRAINED), call.node)


def _config(vm: Machine, cls: Class, call: Call) -> Value:
    """A class lists the settings of the checkpoints that come with PaddleNLP. Those of any other are open."""
    kind, listed = cls.lookup(vm, "config_class"), cls.lookup(vm, "pretrained_init_configuration")
    name = constant(call.get(1, "pretrained_model_name_or_path"))
    settings = listed.table.get(name) if isinstance(listed, Dict) and not call.more else None
    if not isinstance(kind, Class) or not isinstance(settings, Dict):
        return Plain(label="config")
    keywords = {str(key): value for key, value in settings.table.items()} | call.kwargs
    return kind.call(vm, Call([], keywords, call.node))


@method(f"{PRETRAINED}.__init__")
def _initialise(vm: Machine, model: Instance, call: Call) -> Value:
    model.store(vm, "config", call.get(0, "config") or Plain(label="config"), call.node)
    return NONE


@handles(EXPORT_MODEL)
def _export_model(vm: Machine, call: Call) -> Value:
    model, spec = call.arg(0, "model"), given(call.get(1, "input_spec"))
    for layer, _ in options(model):
        if is_layer(layer):
            set_training(vm, layer, Const(False))
    if constant(call.get(3, "model_format")) != "onnx":
        to_static(vm, model, spec, converts_whole_graph(vm, None), call, "export_model")
    return save(vm, model, UNKNOWN, spec, call, "export_model")


@method(f"{TRAINER}.__init__")
def _trainer(vm: Machine, trainer: Instance, call: Call) -> Value:
    trainer.store(vm, "model", call.arg(0, "model"), call.node)
    trainer.store(vm, "args", call.get(2, "args") or Plain(), call.node)
    return NONE


class _Pruned(Plain):
    """The model as `custom_evaluate` gets it: DynaBERT has made its encoder expect `[mask, head_mask]`."""

    __slots__ = ("compress", "position")

    def __init__(self, position: int | None, compress: Where) -> None:
        super().__init__()
        self.position = position
        self.compress = compress

    def call(self, vm: Machine, call: Call) -> Value:
        mask = call.get(self.position, "attention_mask")
        if isinstance(mask, Tensor) or (isinstance(mask, Plain) and mask.type is None):
            where = vm.where(call.node_of(self.position, "attention_mask"))
            vm.record(PlainMask(where, "to-static", self.compress))
        return Plain()


def _strategy(vm: Machine, arguments: Value, node: ast.AST) -> str | None:
    assigned = constant(arguments.attribute(vm, "strategy", node))
    if assigned is None and isinstance(arguments, Opaque):
        assigned = constant(arguments.made_by.get(None, "strategy"))
    return assigned if isinstance(assigned, str) else None


def _mask_position(vm: Machine, model: Value) -> int | None:
    forward = source_method(vm, model, "forward") if is_layer(model) else None
    names = [parameter.arg for parameter in forward.node.args.args[1:]] if forward else []
    return next((index for index, name in enumerate(names) if Convention.ATTENTION_MASK.fits(name)), None)


@method(f"{TRAINER}.compress")
def _compress(vm: Machine, trainer: Instance, call: Call) -> Value:
    """Only DynaBERT copies the model and calls `custom_evaluate` on patched layers."""
    model, where = trainer.attrs.get("model", UNKNOWN), vm.where(call.node)
    strategy = _strategy(vm, trainer.attrs.get("args", UNKNOWN), call.node)
    if strategy is not None and "dynabert" not in strategy:
        return NONE
    before = vm.conditions
    if strategy is None:
        vm.conditions += (Condition(where, Plain(bool), True, "the strategy includes dynabert"),)
    try:
        reach(vm, "deepcopy", [model], call, "trainer.compress")
        evaluate = call.get(0, "custom_evaluate") or NONE
        if evaluate is not NONE:
            vm.call(evaluate, call.node, trainer, _Pruned(_mask_position(vm, model), where), Plain(label="data_loader"))
    finally:
        vm.conditions = before
    return NONE
