"""TinyNN."""

from modellint.tool import Tool

TOOLS = (
    Tool(
        name="tinynn",
        rank=90,
        operation="TinyNN's tracer and quantizers",
        title="TinyNN",
        verb="traced",
        runner="modellint.tools.tinynn.mode:run",
        headline=True,
        distribution="TinyNeuralNetwork",
        toolchain="TinyNN is Alibaba's toolkit for pruning and quantizing torch models, and converting them to TFLite.",
    ),
)
