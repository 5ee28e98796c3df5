"""`torch.jit.script` compiles source rather than running it, so this is a typed walk, dead branches included."""
