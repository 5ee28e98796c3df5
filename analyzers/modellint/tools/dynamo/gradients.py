"""With gradients on, Dynamo traces the `backward` of an `autograd.Function` together with its `forward`."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from modellint.interpreter import Call, Class, External, Instance, Machine, Raised, Seq, Value, boolean, tuple_of
from modellint.libraries.torch.functions import CONTEXT, FUNCTION
from modellint.models.tensors import Origin, Tensor, tensors_in
from modellint.tools.dynamo.facts import Cause, Reason

if TYPE_CHECKING:
    from modellint.tools.dynamo.tracer import Tracer

APPLY = f"{FUNCTION}.apply"
_TRACED = "with gradients on it traces `backward` too"
_OLD_NAME = Reason(Cause.CALL, f"{_TRACED}, and does not know `saved_variables`", "use `saved_tensors`")
_RAISES = Reason(Cause.CALL, f"{_TRACED}, which raises", "call the model under `torch.no_grad()`")
_MISSING = _RAISES._replace(why=f"{_TRACED}, which this class lacks")


class _Context(Instance):
    __slots__ = ("tracer",)
    tracer: Tracer

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name == "saved_variables":
            self.tracer.refuse(vm, _OLD_NAME, node)
        return super().attribute(vm, "saved_tensors" if name == "saved_variables" else name, node)


def applied(tracer: Tracer, vm: Machine, call: Call) -> Value | None:
    """None where only `forward` is traced."""
    cls, args = call.arg(0), call.args[1:]
    needs_grad = [isinstance(one, Tensor) and one.grad for one in args]
    if not any(needs_grad) or "no_grad" in vm.scopes or not isinstance(cls, Class):
        return None
    if not any(isinstance(base, Class) and base.own(vm, "backward") for base in cls.mro):
        if not any(isinstance(base, Class) and base.own(vm, "vjp") for base in cls.mro):
            tracer.refuse(vm, _MISSING, call.node)
        return None
    context = _Context(vm, External(CONTEXT), call.node)
    context.tracer = tracer
    context.attrs["needs_input_grad"] = tuple_of(vm, *map(boolean, needs_grad))
    forward = vm.attribute(cls, "forward", call.node)
    if cls.has_attribute(vm, "setup_context", call.node):
        result = forward.call(vm, call.with_args(args))
        vm.call(vm.attribute(cls, "setup_context", call.node), call.node, context, tuple_of(vm, *args), result)
    else:
        result = forward.call(vm, call.with_args([context, *args]))
    outputs = result.content.values if isinstance(result, Seq) else (result,)
    if len(gradients := [one.fresh() for one in tensors_in(outputs, 0)]) == len(outputs):
        for gradient in gradients:
            gradient.origin, gradient.grad, gradient.role = Origin.INPUT, False, ""
            gradient.source = (vm.where(call.node), _TRACED)
        try:
            vm.call(vm.attribute(cls, "backward", call.node), call.node, context, *gradients)
        except Raised as error:
            if error.where is not None and isinstance(error.where.node, ast.Raise):
                tracer.refuse(vm, _RAISES, call.node)
    return result
