"""Declared deployments: each is an entry that builds one model and hands it to the real calls of its targets."""
