"""PyYAML, and the small libraries that turn its data into objects."""
