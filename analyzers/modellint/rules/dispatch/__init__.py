"""ML1: activations that are chosen or captured in ways that a tool cannot follow."""
