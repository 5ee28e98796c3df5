"""ML84x: mistakes in a script that exports with Paddle or PaddleNLP."""
