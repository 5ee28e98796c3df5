"""Static checks for PyTorch and Paddle model code."""

__version__ = "0.1.0"
