"""Rewrites that only FX needs."""
