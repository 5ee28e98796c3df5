"""What the names of six do."""
