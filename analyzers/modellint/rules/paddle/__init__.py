"""ML7: what stops `paddle.jit.to_static` and `paddle.jit.save`."""
