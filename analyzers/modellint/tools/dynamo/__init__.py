"""`torch.compile`."""

from modellint.tool import Tool

TOOLS = (
    Tool(
        name="compile",
        rank=60,
        operation="torch.compile",
        title="torch.compile",
        verb="compiled",
        calls=("torch.compile",),
        runner="modellint.tools.dynamo.mode:run",
    ),
)
