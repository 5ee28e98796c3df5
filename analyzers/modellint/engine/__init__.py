"""Runs the analysis over a project: which files, in which process, and what can be reused."""

from modellint.engine.records import Cancelled
from modellint.engine.session import Session
from modellint.project import BadEnvironment

__all__ = ["BadEnvironment", "Cancelled", "Session"]
