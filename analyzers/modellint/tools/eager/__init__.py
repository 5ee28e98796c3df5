"""Calling the model as it is: sizes and dtypes that cannot work."""

from modellint.tool import Tool

TOOLS = (
    Tool(
        name="eager",
        rank=5,
        operation="calling the model as it is",
        title="The model",
        verb="called",
        frameworks=("torch", "paddle"),
        runner="modellint.tools.eager.mode:run",
        headline=True,
        verdict=False,
        ships=False,
    ),
)
