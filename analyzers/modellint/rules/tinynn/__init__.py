"""ML83x: mistakes that are particular to TinyNN."""
