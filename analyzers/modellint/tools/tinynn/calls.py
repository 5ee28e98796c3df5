"""TinyNN's entry points, and the functions of torch that its tracer gets wrong."""

from modellint.interpreter import UNKNOWN, Call, Instance, Machine, Seq, Value
from modellint.interpreter.described import PACKAGES, SCOPES, describe_class, each, handles
from modellint.libraries.torch.names import FUNCTIONAL, is_c_builtin
from modellint.models.events import EVIDENCE, convert
from modellint.models.layers import method

PATCHED = "import_patcher"
"""The scope in which TinyNN has replaced torch's functions with its own wrappers."""
QUANTIZERS = each("tinynn.graph.quantization.quantizer", "QATQuantizer PostQuantizer BF16Quantizer DynamicQuantizer")
PRUNERS = [
    "tinynn.prune.oneshot_pruner.OneShotChannelPruner", "tinynn.prune.identity_pruner.IdentityChannelPruner",
    "tinynn.prune.admm_pruner.ADMMPruner", "tinynn.prune.netadapt_pruner.NetAdaptPruner",
    *each("tinynn.prune", "OneShotChannelPruner IdentityChannelPruner ADMMPruner NetAdaptPruner"),
]  # fmt: skip

BUILTIN_SINCE = {f"{FUNCTIONAL}.gelu": (1, 12), f"{FUNCTIONAL}.hardshrink": (1, 12)}
"""These are written in Python in torch 1.10, and builtins in 1.13."""

PACKAGES.add("tinynn")
SCOPES["tinynn.graph.tracer.import_patcher"] = PATCHED
EVIDENCE.update(("tinynn.graph.tracer.trace", *QUANTIZERS, *PRUNERS))


def is_mistranslated(name: str) -> bool:
    """TinyNN leaves the in-place functions out of the code that it writes. In-place methods are kept."""
    return name.endswith("_") and not name.startswith("torch.Tensor.") and is_c_builtin(name)


def _trace(vm: Machine, call: Call, tool: str) -> Value:
    model, given = call.arg(0, "model", "module"), call.arg(1, "dummy_input")
    example = Call(list(given.content.values) if isinstance(given, Seq) else [given], {}, call.node)
    convert(vm, "tinynn", model, call, tool, [example])
    return UNKNOWN


handles("tinynn.graph.tracer.trace")(lambda vm, call: _trace(vm, call, "TinyNN's trace"))

for _name in (*QUANTIZERS, *PRUNERS):
    describe_class(_name)


@method(*[f"{name}.__init__" for name in (*QUANTIZERS, *PRUNERS)])
def _initialise(vm: Machine, tool: Instance, call: Call) -> None:
    """A quantizer traces later, in `quantize`, but the model as it is now is what it gets. A dynamic one never does."""
    if tool.class_name != "DynamicQuantizer":
        _trace(vm, call, tool.class_name)
