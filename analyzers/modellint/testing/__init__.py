"""For test suites. Unlike the rest of the Python API, this runs the model."""

from modellint.testing.ready import assert_ready

__all__ = ["assert_ready"]
