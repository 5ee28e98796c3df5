"""ML2: method swaps, hooks and other members that a tracer does not see or keep."""
