"""PPQ and its fork esp-ppq."""

from modellint.interpreter import UNKNOWN, Call, Machine, OneOf, Value
from modellint.interpreter.described import PACKAGES, alias, handles
from modellint.models.events import EVIDENCE, convert, example
from modellint.tools.onnx.calls import export_onnx, uses_dynamo
from modellint.tools.onnx.files import OnnxModel, read, write
from modellint.tools.ppq.options import PpqOptions

_NAMES = (
    "quantize_onnx_model", "quantize_torch_model", "quantize_native_model", "load_onnx_graph",
    "load_torch_model", "dump_torch_to_onnx", "format_graph", "dispatch_graph", "TorchExecutor",
)  # fmt: skip
PACKAGES.update(("ppq", "esp_ppq"))
alias(rf"(?:esp_)?ppq\.(?:\w+\.)*({'|'.join(_NAMES)})", r"ppq.\1")
EVIDENCE.update(f"ppq.{name}" for name in _NAMES)


def _execute(vm: Machine, graph: Value, call: Call, tool: str) -> Value:
    """PPQ starts to run a graph."""
    if isinstance(graph, OneOf):
        return graph.each(vm, lambda one: _execute(vm, one, call, tool))
    if isinstance(graph, OnnxModel) and graph.source is not None:
        convert(vm, "ppq", graph.source, call, tool, options=PpqOptions(twins=graph.twins))
    return UNKNOWN


def _export(vm: Machine, call: Call, tool: str) -> Value:
    """PPQ leaves the choice of exporter to torch."""
    inputs = example(call.get(None, "inputs", "sample"), call)
    return export_onnx(vm, call.with_args(call.args[:1]), inputs, uses_dynamo(vm, None), tool=tool)


@handles("ppq.quantize_onnx_model")
def _quantize_file(vm: Machine, call: Call) -> Value:
    return _execute(vm, read(vm, call.arg(0, "onnx_import_file"), call.node), call, "quantize_onnx_model")


@handles("ppq.quantize_torch_model")
def _quantize_module(vm: Machine, call: Call) -> Value:
    return _execute(vm, _export(vm, call, "quantize_torch_model"), call, "quantize_torch_model")


@handles("ppq.dump_torch_to_onnx")
def _dump(vm: Machine, call: Call) -> Value:
    write(vm, call.get(1, "onnx_export_file"), _export(vm, call, "dump_torch_to_onnx"))
    return UNKNOWN


@handles("ppq.format_graph")
def _format(vm: Machine, call: Call) -> Value:
    """A second formatting splits the shared parameters that the first one made."""
    if isinstance(graph := call.arg(0, "graph"), OnnxModel):
        graph.forget(vm)
    return graph


handles("ppq.quantize_native_model")(lambda vm, call: _execute(vm, call.arg(0, "model"), call, "quantize_native_model"))
handles("ppq.TorchExecutor")(lambda vm, call: _execute(vm, call.arg(0, "graph"), call, "TorchExecutor"))
handles("ppq.load_onnx_graph")(lambda vm, call: read(vm, call.arg(0, "onnx_import_file"), call.node))
handles("ppq.load_torch_model")(lambda vm, call: _export(vm, call, "load_torch_model"))
handles("ppq.dispatch_graph")(lambda vm, call: call.arg(0, "graph"))
