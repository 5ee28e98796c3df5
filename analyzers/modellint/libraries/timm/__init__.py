"""The parts of timm that are described rather than read."""
