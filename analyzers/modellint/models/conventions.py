"""What a name usually means, for where no value tells. A finding that rests on one of these is at most a warning.

They apply to parameters, attributes and callees, which are part of an interface, and never to local variables.
"""

import re
from collections.abc import Iterable

REPORTS = re.compile(r"^(print|warn|info|debug|error|log)")
"""A function that only writes a message."""
TELLS_WRAPPERS_APART = re.compile(r"^is_\w*(parallel|wrap)", re.IGNORECASE)
SETTINGS = re.compile(r"(cfg|conf|config|args|opts?|options|self)$")
"""An object that holds options, and so is no tensor."""
LOSS = re.compile(r"loss|criterion", re.IGNORECASE)
"""A single number that needs its gradient, or what computes one."""
COUNTS = re.compile(r"count|mask|correct|length")
"""A tensor of integers or booleans."""
ATTENTION_MASK = re.compile(r"^att(ention|n)?_mask$")
ENDLESS = re.compile(r"^(count|cycle|repeat|iter)$|rand|loader")
"""A source of items that may never end, or that gives others each time."""


def suggests(convention: re.Pattern[str], names: Iterable[str]) -> bool:
    return any(map(convention.search, names))
