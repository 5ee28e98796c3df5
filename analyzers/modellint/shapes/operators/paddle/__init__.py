"""Paddle's functions and layers, most of them as rows that lead to torch's rules."""

from modellint.shapes.operators.paddle import functions, layers, windows

__all__ = ["functions", "layers", "windows"]
