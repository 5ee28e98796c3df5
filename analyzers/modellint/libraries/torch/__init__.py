"""What the names of torch do."""
