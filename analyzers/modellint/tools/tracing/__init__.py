"""What several tools share. It is no tool itself."""
