"""What PPQ is given beside the model."""

from dataclasses import dataclass

from modellint.models.events import Options
from modellint.tools.onnx.twins import ReusedTwin


@dataclass(frozen=True)
class PpqOptions(Options):
    twins: tuple[ReusedTwin, ...] | None = None
    """As the ONNX export left them. Without an export in sight, the TorchScript exporter is assumed."""
