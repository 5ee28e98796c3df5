"""`torch.jit.script`. It compiles source rather than running it, so this is a typed walk, dead branches included.

Attributes come from the constructed model, and global names from the interpreter. A type that is not worked out is
`ANY`, which never causes a fault.

Options: `headline_only` (only lookups will be reported).
"""
