"""What names are taken to mean where the code gives no better evidence.

Only names of an API count here: those of functions, classes, attributes and parameters, never of a local variable.
"""

from __future__ import annotations

import re
from enum import Enum


class Convention(Enum):
    """Each pattern must match a whole name."""

    SETTING = r"[^a-z]*[A-Z][^a-z]*|(is_|has_|use_|enabled|_).*"
    """A name in a package that is not read is a flag or a constant, rather than a function or class."""
    CLASS = r"[A-Z].*"
    """Such a name is a class."""
    REGISTERS = r".*register.*"
    """Called at the top of a module with a string and a definition, it fills a table when the module is imported."""
    SHIPS = r"export(_model)?|(export|convert|save|to)_(\w+_)?(onnx|torchscript|tensorrt|openvino|coreml)"
    """Called on an object that is not known, this method ships a model."""
    CONFIG_PARAMETER = r"config"
    """The constructor of a transformers model gets an instance of its config class here."""
    CONFIG_SUFFIX = r"Config"
    """If the model does not name that class, it is called by the start of the model's own name and this."""

    REPORTS = r"(print|warn|info|debug|error|log).*"
    """A function that only writes a message."""
    TELLS_WRAPPERS_APART = r"(?i)_?is_\w*(parallel|wrap).*"
    """A function that tests whether a model is inside `DataParallel` or the like."""
    OPTIONS = r".*(cfg|conf|config|args|opts?|options|self)"
    """An object that holds options, and so is no tensor."""
    LOSS = r"(?i).*(loss|criterion).*"
    """A single number that needs its gradient, or what computes one."""
    COUNTS = r".*(count|mask|correct|length).*"
    """A tensor of integers or booleans."""
    ATTENTION_MASK = r"att(ention|n)?_mask"
    """The parameter that DynaBERT makes expect a pair of masks."""
    ENDLESS = r"count|cycle|repeat|iter|.*(rand|loader).*"
    """A source of items that may never end, or that gives others each time."""

    def fits(self, name: str) -> bool:
        """Of a dotted name only the last part counts."""
        return re.fullmatch(self.value, name.rpartition(".")[2]) is not None
