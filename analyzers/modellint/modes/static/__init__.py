"""Paddle's conversion: the source of `forward` is rewritten, then run once on graph values."""
