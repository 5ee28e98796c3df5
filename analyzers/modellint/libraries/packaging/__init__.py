"""Version numbers, as code compares them to choose a way."""
