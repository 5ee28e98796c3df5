"""PPQ and its fork esp-ppq."""

from modellint.tool import Tool

TOOLS = (
    Tool(
        name="ppq",
        rank=91,
        operation="PPQ and esp-ppq",
        title="PPQ",
        verb="quantized",
        runner="modellint.tools.ppq.mode:run",
        toolchain="PPQ is a quantizer for ONNX models.",
    ),
)
