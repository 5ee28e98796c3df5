"""Rewrites that only export needs."""
