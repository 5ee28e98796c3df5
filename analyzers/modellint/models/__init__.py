"""Tensors, layers and hooks: what torch and Paddle have in common."""
