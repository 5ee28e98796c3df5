"""What pickles or copies a model, and the objects that stand in the way."""
