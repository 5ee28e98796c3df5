"""Lines and tokens of Python text. Nothing here parses, so a run from the cache can afford to import it."""
