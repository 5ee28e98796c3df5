# ruff: noqa
from . import parts
from .first import *
from .registry import REGISTRY, build
from .second import *
