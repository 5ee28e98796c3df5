"""`torch.jit.script`."""

from modellint.tool import Tool

TOOLS = (
    Tool(
        name="script",
        rank=20,
        operation="torch.jit.script",
        title="TorchScript",
        verb="scripted",
        calls=("torch.jit.script",),
        runner="modellint.tools.torchscript.mode:run",
        headline=True,
        deprecated=True,
    ),
)
