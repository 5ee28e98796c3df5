"""ML4: what makes a tracer fail."""
