"""The ONNX exporters, and the files that they write."""

from modellint.tool import Tool

TOOLS = (
    Tool(
        name="onnx",
        rank=45,
        operation="torch.onnx.export, from its capture to the file",
        title="torch.onnx.export",
        verb="exported",
        calls=("torch.onnx.export", "torch.onnx.dynamo_export"),
        runner="modellint.tools.onnx.mode:run",
        assumed=False,
    ),
)
