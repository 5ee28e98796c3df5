"""One file a feature. Each has a `register(server)` that adds its handlers."""
