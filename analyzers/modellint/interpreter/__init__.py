"""Python itself, on abstract values. It knows no framework: see `externals.Library`."""

from modellint.interpreter.choice import ABSENT, OneOf, join, join_options, may_be_absent, options, representatives
from modellint.interpreter.classes import (
    UNRESOLVED,
    Class,
    Instance,
    Super,
    attribute_or,
    build_alone,
    instantiate,
    source_method,
)
from modellint.interpreter.containers import ANY, Iterator, Seq, Slice, key_of, tuple_of, value_of
from modellint.interpreter.dicts import Dict, present
from modellint.interpreter.externals import External, SourceModule
from modellint.interpreter.facts import Fact, Observer, Unfollowed
from modellint.interpreter.functions import Bound, Descriptor, Function, Partial
from modellint.interpreter.machine import Machine, Outcome
from modellint.interpreter.values import (
    FALSE,
    NO_ITEMS,
    NONE,
    TAINTED,
    TRUE,
    UNKNOWN,
    Call,
    Const,
    Items,
    Negation,
    OutOfBudget,
    Plain,
    Raised,
    Unknown,
    Value,
    boolean,
    constant,
    unfollowed_call,
)  # fmt: skip
from modellint.interpreter.where import Condition, Conditions, Frame, Where, shorten
from modellint.interpreter.world import Namespace, World

__all__ = [
    "ABSENT", "ANY", "FALSE", "NONE", "NO_ITEMS", "TAINTED", "TRUE", "UNKNOWN", "UNRESOLVED", "Bound", "Call", "Class",
    "Condition", "Conditions", "Const", "Descriptor", "Dict", "External", "Fact", "Frame", "Function", "Instance",
    "Items", "Iterator", "Machine", "Namespace", "Negation", "Observer", "OneOf", "OutOfBudget", "Outcome", "Partial",
    "Plain", "Raised", "Seq", "Slice", "SourceModule", "Super", "Unfollowed", "Unknown", "Value", "Where", "World",
    "attribute_or", "boolean", "build_alone", "constant", "instantiate", "join", "join_options", "key_of",
    "may_be_absent", "options", "present", "representatives", "shorten", "source_method", "tuple_of", "unfollowed_call",
    "value_of",
]  # fmt: skip
