"""The part of Dynamo's mode that records breaks, and knows which numbers and sizes the graph cannot see."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from modellint.interpreter import Condition, Machine, Unfollowed, Value, Where
from modellint.models.events import Conversion
from modellint.models.mode import Mode
from modellint.models.tensors import Kind, Tensor
from modellint.shapes import Symbol
from modellint.tools.dynamo.facts import CAPTURED_BY, Break, Cause, CompileOptions, Reason
from modellint.tools.dynamo.frames import Frames
from modellint.tools.dynamo.switches import ERROR_ON_BREAK, switch

STRANDED = Reason(
    Cause.COMPREHENSION,
    "this comprehension is compiled on its own, and Dynamo cannot take over its iterator",
    "mend the break that leaves it uncompiled",
)


class Tracer(Mode):
    """One run serves both ways of compiling: it captures numbers and sizes, and notes where a plain call would not."""

    follows_sizes = False

    def __init__(self, vm: Machine, conversion: Conversion) -> None:
        self.conversion = conversion
        self.options = conversion.given(CompileOptions)
        self.frames = Frames(conversion.where.frame)
        self.breaks: list[Break] = []
        self.hides_guards = False
        """Whether capturing numbers or sizes might make it stop somewhere that is not recorded."""
        self.muted = 0
        """How many open calls run as they are, such as those of a function that is allowed in the graph."""
        self._outside = len(vm.conditions)
        self._captured: dict[ast.AST, Where] = {}
        self._live: set[ast.AST] = set()
        """The captures that a plain call has made since its last break, which turns all numbers concrete."""

    def refuse(self, vm: Machine, reason: Reason, node: ast.AST, subject: Value | None = None) -> None:
        """It breaks the graph however it is compiled."""
        self._record(vm, Break(vm.where(node), reason, True, True, subject=subject))

    def capture(
        self, vm: Machine, reason: Reason, node: ast.AST, subject: Value | None = None, fails: bool = False
    ) -> None:
        """It breaks the graph unless a switch, or `fullgraph=True`, captures it. With `fails`, that is no help."""
        self._captured[node] = vm.where(node)
        if switch(vm, CAPTURED_BY[reason.cause]) and not fails:
            self._live.add(node)
        else:
            self._record(vm, Break(vm.where(node), reason, True, fails, subject=subject))

    def guard(
        self, vm: Machine, reason: Reason, node: ast.AST, symbols: Iterable[Symbol], subject: Value | None = None
    ) -> None:
        """Python needs a value that was captured. After a break it is an ordinary one."""
        origins = [symbol.origin for symbol in symbols if isinstance(symbol.origin, Where)]
        splits = any(origin.node in self._live for origin in origins) if origins else bool(self._live)
        if origins or any(capture.frame is vm.frame for capture in self._captured.values()):
            self._record(vm, Break(vm.where(node), reason, splits, True, subject=subject))
        else:
            self.doubt(vm, node)

    def doubt(self, vm: Machine, node: ast.AST) -> None:
        """Python may need a value that was captured."""
        self.hides_guards = True
        if self._captured and not self.muted and (self.options.fullgraph or self._live):
            vm.give_up("whether tensor values decide this", vm.where(node))

    def can_capture(self) -> bool:
        """Whether turning the capture switches on would only remove breaks."""
        if self.hides_guards or any(isinstance(fact, Unfollowed) for fact in self.conversion.facts):
            return False
        return not any(fact.stops and (not fact.splits or fact.reason.cause in CAPTURED_BY) for fact in self.breaks)

    def stranded(self, vm: Machine, where: Where, cause: Break) -> None:
        if where.location().start.row == cause.where.location().start.row and where.piece is cause.where.piece:
            return
        self.breaks.append(Break(where, STRANDED, True, False, behind=cause))
        vm.record(self.breaks[-1])

    def _record(self, vm: Machine, fact: Break) -> None:
        if self.muted:
            return
        where = fact.where
        is_open = any(map(is_assumption, where.conditions[self._outside :]))
        if is_open and not vm.world.project.is_editable(where.path):
            # Deep in a package, an open condition is more often our imprecision than the user's choice.
            self.hides_guards = True
            vm.give_up("whether a line that breaks the graph runs", where)
            return
        fact.raises = fact.splits and bool(switch(vm, ERROR_ON_BREAK))
        comprehensions = self.frames.broke(fact) if fact.splits else []
        if fact.splits:
            self._live.clear()
        if fact.behind is None or fact.behind.where.node is not where.node or fact.stops:
            self.breaks.append(fact)
            vm.record(fact)
        for comprehension in comprehensions:
            self.stranded(vm, comprehension, fact)


def is_assumption(condition: Condition) -> bool:
    """Whether it is open for want of knowledge, rather than because tensor values decide it."""
    subject = condition.subject
    return not (isinstance(subject, Tensor) and subject.holds_data and subject.kind is not Kind.PARTS)
