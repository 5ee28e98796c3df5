"""Configuration files and the options that override them. The editor and the command line share this resolver."""

from modellint.config.errors import ConfigError
from modellint.config.options import Config, Options
from modellint.config.resolver import Resolver

__all__ = ["Config", "ConfigError", "Options", "Resolver"]
