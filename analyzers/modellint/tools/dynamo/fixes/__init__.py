"""Rewrites that keep code in the graph."""
