"""`torch.export`."""

from modellint.tool import Tool

TOOLS = (
    Tool(
        name="export",
        rank=40,
        operation="torch.export and the dynamo ONNX exporter",
        title="torch.export",
        verb="exported",
        calls=("torch.export.export", "torch.export.export_for_training"),
        runner="modellint.tools.export.mode:run",
    ),
)
