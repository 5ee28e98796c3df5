"""The nncase compiler."""

from modellint.tool import Tool

TOOLS = (
    Tool(
        name="nncase",
        rank=92,
        operation="the nncase compiler",
        title="nncase",
        verb="compiled",
        frameworks=(),
        toolchain="nncase is the model compiler for Kendryte's chips.",
    ),
)
