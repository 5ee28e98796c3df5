"""`modellint verify`: runs a model for real, and sets the results beside the static findings."""
