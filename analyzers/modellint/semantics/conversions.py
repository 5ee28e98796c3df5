"""The calls that hand a torch model to a tracer."""

from modellint.interpreter import UNKNOWN, Call, Dict, Machine, Seq, Value
from modellint.semantics.events import EVIDENCE, convert
from modellint.semantics.registry import handles

EVIDENCE.update(("torch.fx.symbolic_trace", "torch.jit.trace"))


@handles("torch.fx.symbolic_trace")
def _symbolic_trace(vm: Machine, call: Call) -> Value:
    concrete = call.get(1, "concrete_args")
    convert(
        vm,
        "fx",
        call.arg(0, "root"),
        call,
        "symbolic_trace",
        concrete_args=concrete.table if isinstance(concrete, Dict) else {},
    )
    return UNKNOWN


@handles("torch.jit.trace")
def _jit_trace(vm: Machine, call: Call) -> Value:
    inputs = call.arg(1, "example_inputs")
    example = Call(list(inputs.content.values) if isinstance(inputs, Seq) else [inputs], {}, call.node)
    convert(vm, "trace", call.arg(0, "func"), call, "torch.jit.trace", [example])
    return UNKNOWN
