"""transformers' `Trainer` compiles its model when its arguments say so."""

from modellint.interpreter import NONE, TRUE, Call, Instance, Machine, Plain, Value, constant
from modellint.interpreter.described import REPLACED, alias, describe_class, each
from modellint.libraries.entry_points.rows import keeps_arguments, stand_in
from modellint.models.events import EVIDENCE
from modellint.models.layers import is_layer, method, set_training
from modellint.tools.dynamo.calls import Request, compile_model

TRAINERS = each("transformers", "Trainer Seq2SeqTrainer")
ARGUMENTS = each("transformers", "TrainingArguments Seq2SeqTrainingArguments")
_SWITCHES = ("torch_compile", "torch_compile_backend", "torch_compile_mode")

alias(r"transformers\.[\w.]+\.((?:Seq2Seq)?(?:Trainer|TrainingArguments))", r"transformers.\1")
REPLACED.update(TRAINERS)
EVIDENCE.update(TRAINERS)
for _name in ARGUMENTS:
    keeps_arguments(_name, "*, " + ", ".join(f"{switch}=None" for switch in _SWITCHES))
for _name in TRAINERS:
    describe_class(_name)


@method(*[f"{name}.__init__" for name in TRAINERS])
def _trainer(vm: Machine, trainer: Instance, call: Call) -> Value:
    trainer.store(vm, "model", call.arg(0, "model"), call.node)
    trainer.store(vm, "args", call.get(1, "args") or NONE, call.node)
    return NONE


@method(*[f"{name}.train" for name in TRAINERS])
def _train(vm: Machine, trainer: Instance, call: Call) -> Value:
    model, arguments = trainer.attrs.get("model"), trainer.attrs.get("args")
    if is_layer(model):
        set_training(vm, model, TRUE)
        if isinstance(arguments, Instance) and any(constant(arguments.attrs.get(name)) for name in _SWITCHES):
            compile_model(vm, model, call, Request(vm.where(stand_in(call.node)), "Trainer.train", {}))
    return Plain()
