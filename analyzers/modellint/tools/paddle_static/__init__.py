"""Paddle's conversion: the source of `forward` is rewritten, then run once on graph values."""

from modellint.tool import Tool

TOOLS = (
    Tool(
        name="to-static",
        rank=80,
        operation="paddle.jit.to_static, paddle.jit.save",
        title="Paddle's conversion",
        verb="converted",
        calls=("paddle.jit.save", "paddle.onnx.export"),
        runner="modellint.tools.paddle_static.conversion:run",
        frameworks=("paddle",),
    ),
)
