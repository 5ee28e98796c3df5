"""The parts of transformers that are described rather than read."""
