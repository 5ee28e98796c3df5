"""Paddle and PaddleNLP."""
