"""numpy, and the other libraries that work on arrays."""
