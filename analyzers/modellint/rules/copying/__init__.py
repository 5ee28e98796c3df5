"""ML3: what a model holds that cannot be pickled or deep-copied."""
