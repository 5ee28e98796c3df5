"""diffusers. Its models are read as source."""
