from dataclasses import dataclass


@dataclass
class SpotterConfig:
    mel_bins: int = 40
    width: int = 64
    depth: int = 3
    keywords: int = 12
    activation: str = "gelu"
