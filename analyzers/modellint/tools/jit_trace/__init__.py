"""`torch.jit.trace`."""

from modellint.tool import Tool

TOOLS = (
    Tool(
        name="trace",
        rank=30,
        operation="torch.jit.trace and the legacy ONNX exporter",
        title="jit.trace",
        verb="traced",
        calls=("torch.jit.trace", "torch.jit.trace_module"),
        runner="modellint.tools.jit_trace.mode:run",
        deprecated=True,
    ),
)
