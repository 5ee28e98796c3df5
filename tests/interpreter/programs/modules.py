"""Imports, import cycles, registries and module-level state."""

# ruff: noqa
import toolbox
import toolbox.parts.leaf
import toolbox.parts.leaf as aliased
from toolbox import build, first as renamed
from toolbox.first import *

TABLE = {"a": 1}
TABLE["b"] = 2
TABLE.update(c=3)
for key in ("d", "e"):
    TABLE[key] = len(TABLE)

SIZE = 1
BEFORE = SIZE + 1
SIZE = 10

try:
    from math import sqrt as root
except ImportError:
    root = None

if SIZE > 5:

    def chosen():
        return "large"
else:

    def chosen():
        return "small"


def known_imports():
    return toolbox.parts.leaf.VALUE, aliased.VALUE, renamed.HIDDEN, first_only(), SHARED


def known_the_last_star_import_wins():
    return toolbox.SHARED


def covered_a_star_import_respects_all():
    return isinstance(toolbox.ping, str)


def known_import_cycle():
    return ping(3), toolbox.pong(2)


def known_registry():
    return build("small"), sorted(toolbox.REGISTRY)


def known_module_statements():
    return TABLE, SIZE, chosen(), root(4)


def covered_a_module_variable_keeps_the_value_of_its_time():
    return BEFORE


def known_changing_a_table_and_a_module():
    TABLE["z"] = 0
    renamed.HIDDEN = "changed"
    return len(TABLE), toolbox.first.HIDDEN


def open_registry_key(a):
    return build("small" if a else "large")
