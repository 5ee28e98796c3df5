"""`pickle` and `deepcopy` run no `forward`: they walk all that a model holds, and so does this mode."""
