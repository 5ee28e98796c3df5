"""`pickle` and `deepcopy` run no `forward`: they walk all that a model holds, and so does this tool."""

from modellint.tool import Tool

TOOLS = (
    Tool(
        name="pickle",
        rank=70,
        operation="pickle, torch.save(model), spawned workers",
        title="pickle",
        verb="pickled",
        runner="modellint.tools.copying.walk:run",
        frameworks=("torch", "paddle"),
        headline=True,
        ships=False,
    ),
    Tool(
        name="deepcopy",
        rank=71,
        operation="copy.deepcopy, EMA and teacher copies",
        title="deepcopy",
        verb="copied",
        runner="modellint.tools.copying.walk:run",
        frameworks=("torch", "paddle"),
        headline=True,
        ships=False,
    ),
)
