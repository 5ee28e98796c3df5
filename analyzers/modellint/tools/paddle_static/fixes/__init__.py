"""The source changes behind the fixes."""
