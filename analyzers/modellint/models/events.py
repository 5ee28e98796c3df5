"""A target call: the moment a model is handed to a tool."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, TypeVar

from modellint.interpreter import (
    NONE,
    Call,
    Dict,
    Fact,
    Instance,
    Machine,
    OneOf,
    Seq,
    Unfollowed,
    Value,
    Where,
)
from modellint.models.initialisers import Initialisers
from modellint.models.mode import Mode
from modellint.settings import Settings

EVIDENCE: set[str] = set()
"""Qualified names that make the code around them worth evaluating: target calls, and tools' own classes."""


@dataclass(frozen=True)
class Options:
    """How a tool is called. Each tool has a subclass for its own settings."""

    method: str = "forward"
    concrete_args: dict[Any, Value] = field(default_factory=dict)
    """Arguments of the root that are fixed rather than followed, by name."""
    via: str = ""
    """Another target, which the tool runs as its first step. What breaks that one breaks both."""


Given = TypeVar("Given", bound=Options)


class PlainRun(NamedTuple):
    """What a run with no tool met. A tool that runs on real tensors may see from it that it has nothing to find."""

    called: dict[str, bool]
    """The described functions, each with whether it was ever looked up before the run began."""
    gaps: list[Unfollowed]


@dataclass(eq=False)
class Conversion:
    target: str
    model: Value
    """The root: usually a layer, but a function or any object is possible."""
    where: Where
    """The real call, or else where the root was made."""
    tool: str = ""
    """The function called, such as `prepare_qat_fx`. Empty when the call is only assumed."""
    examples: list[Call] = field(default_factory=list)
    """The inputs given to the tool, then any others that the model or the result is seen to get."""
    options: Options = field(default_factory=Options)
    settings: Settings = field(default_factory=Settings)
    alone: bool = False
    """Whether only the root's own `forward` matters, as each child has a turn of its own."""
    later: list[str] = field(default_factory=list)
    """Methods called on the result afterwards, such as `eval` or `state_dict`. Rules see the final list."""
    earlier: list[tuple[Where, str]] = field(default_factory=list)
    """The calls that prepared this one, such as `to_static` before `jit.save`, each with what to say of it."""
    plain: PlainRun | None = None
    """Of the same model on the same inputs, if one has been made and came to its end."""
    facts: list[Fact] = field(default_factory=list)
    mode: Mode | None = None
    """The mode that ran, with what it saw. None when this target is not being checked."""

    @property
    def real(self) -> bool:
        return bool(self.tool)

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.options.via, self.target) if self.options.via else (self.target,)

    def given(self, kind: type[Given]) -> Given:
        """The options of the call, or the tool's defaults."""
        return self.options if isinstance(self.options, kind) else kind()


class ScriptFact(Fact):
    """A fact of the script itself, recorded with `vm.record` while no tool is running a model."""

    target: str
    serves: str = field(default="", kw_only=True)
    """The target that runs `target` as its first step, and so breaks too."""
    concerns_model: ClassVar[bool] = True
    """Whether it counts towards the verdict of the script's model."""


Ending = Callable[[Machine], None]
ENDINGS: list[Ending] = []


def at_end(ending: Ending) -> Ending:
    """It runs once an entry has, for a tool that waits for a call which may never come."""
    ENDINGS.append(ending)
    return ending


class Eager(Mode):
    """The mode of an entry. It passes target calls on to whoever runs the tools."""

    follows_sizes = False
    settings = Settings()

    def __init__(self, run: Callable[[Machine, Conversion], None] | None = None) -> None:
        self.run = run
        self.conversions: list[Conversion] = []
        self.calls: dict[Instance, list[Call]] = {}
        """The arguments with which the script calls each model directly."""
        self.listeners: dict[Instance, Callable[[Machine, Call], None]] = {}
        """What a tool does before each call of a layer that it has changed in place."""
        self.kept: dict[type, Any] = {}
        """Each tool's own record of the entry."""
        self.initialisers: Initialisers | None = None
        """Set for an entry that may leave out weight initialisation."""

    def skips(self, vm: Machine, callee: Value, call: Call) -> bool:
        return self.initialisers is not None and self.initialisers.skips(vm, callee, call)

    def call_layer(self, vm: Machine, layer: Instance, call: Call) -> Value | None:
        if layer in self.listeners:
            self.listeners[layer](vm, call)
        if not isinstance(vm.frame.receiver, Instance):
            self.calls.setdefault(layer, []).append(call)
        return None


def convert(
    vm: Machine,
    target: str,
    model: Value,
    call: Call,
    tool: str,
    examples: list[Call] | None = None,
    options: Options | None = None,
) -> Conversion:
    """Run a tool on a model as it is now. The heap is left as it was, so apply lasting effects afterwards."""
    if isinstance(model, OneOf):
        conversions: list[Conversion] = []

        def convert_one(option: Value) -> Value:
            conversions.append(convert(vm, target, option, call, tool, examples, options))
            return option

        model.each(vm, convert_one)
        for other in conversions[1:]:
            other.later, other.examples = conversions[0].later, conversions[0].examples
        return conversions[0]
    conversion = Conversion(target, model, vm.where(call.node), tool, examples or [], options or Options())
    mode = vm.observer
    if isinstance(mode, Eager) and mode.run is not None:
        mode.conversions.append(conversion)
        mode.run(vm, conversion)
    return conversion


def example(inputs: Value | None, call: Call, keywords: Value | None = None) -> Call:
    """The call that a tool makes of its example inputs."""
    if isinstance(inputs, Seq) and inputs.content.exact:
        arguments = list(inputs.content.values)
    else:
        arguments = [] if inputs is None or inputs is NONE else [inputs]
    table = keywords.table if isinstance(keywords, Dict) else {}
    return Call(arguments, {str(name): value for name, value in table.items()}, call.node)
