"""Runs the analysis over a project: which files, in which process, and what can be reused."""

from modellint.engine.session import Cancelled, Session
from modellint.project import BadEnvironment

__all__ = ["BadEnvironment", "Cancelled", "Session"]
