"""What the names of each library do. The frameworks themselves are never read or imported."""
