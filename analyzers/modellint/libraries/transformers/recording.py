"""The table that tells transformers' `capture_outputs` what a model can record. Each model's constructor fills it."""

from modellint.interpreter import FALSE, Call, Dict, Instance, Machine, Value
from modellint.interpreter.described import REPLACED, alias, handles
from modellint.libraries.transformers.bases import MODEL

REGISTRY = "transformers._CAN_RECORD_REGISTRY"
alias(r"transformers\.[\w.]+\._CAN_RECORD_REGISTRY", REGISTRY)
REPLACED.add(REGISTRY)
handles(f"{MODEL}._output_capturing_hooks_installed", is_property=True)(lambda vm, call: FALSE)


@handles(f"{REGISTRY}.get")
def _recordable(vm: Machine, call: Call) -> Value:
    model = call.arg(0)
    found = model.lookup(vm, "_can_record_outputs") if isinstance(model, Instance) else None
    return found if isinstance(found, Dict) else Dict(vm, {})
