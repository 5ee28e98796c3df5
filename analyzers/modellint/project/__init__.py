"""Find modules across a project and its installed packages, without running any of them."""

from modellint.project.environment import BadEnvironment, Environment, find_environment
from modellint.project.files import MAX_FILE_BYTES, Files, Unusable
from modellint.project.modules import Module, Project, checked_packages

__all__ = [
    "MAX_FILE_BYTES",
    "BadEnvironment",
    "Environment",
    "Files",
    "Module",
    "Project",
    "Unusable",
    "checked_packages",
    "find_environment",
]
