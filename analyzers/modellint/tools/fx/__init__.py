"""`torch.fx`, and the quantization that is built on it."""

from modellint.tool import Tool

TOOLS = (
    Tool(
        name="fx",
        rank=10,
        operation="symbolic_trace, prepare_fx, prepare_qat_fx, MQBench's prepare_by_platform",
        title="FX",
        verb="traced",
        calls=("torch.fx.symbolic_trace",),
        runner="modellint.tools.fx.runner:run",
        repairer="modellint.tools.fx.fixes.installed:repair",
        resorts="modellint.tools.fx.fixes.resorts:around",
        headline=True,
    ),
)
