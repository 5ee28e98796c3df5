"""The state of one evaluation, and how it takes several ways at once."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from modellint.interpreter import errands, operators, statements
from modellint.interpreter.choice import join_options
from modellint.interpreter.exceptions import Attempt, Escape
from modellint.interpreter.expressions import EVALUATE
from modellint.interpreter.facts import Fact, Observer, Overgrown, Unfinished, Unfollowed
from modellint.interpreter.functions import Definition, Function
from modellint.interpreter.heap import Changes, Heap
from modellint.interpreter.limits import EXACT_ADVICE
from modellint.interpreter.summaries import Summaries
from modellint.interpreter.values import (
    NONE,
    UNKNOWN,
    Call,
    Const,
    Negation,
    OutOfBudget,
    Plain,
    Raised,
    Value,
    usual_truth,
)
from modellint.interpreter.where import Condition, Conditions, Frame, Variables, Where, shorten, spanning

if TYPE_CHECKING:
    from modellint.findings import Location
    from modellint.interpreter.classes import Class, Instance
    from modellint.interpreter.world import Namespace, World
    from modellint.project import Module
    from modellint.syntax import Piece

SCRIPT_DEPTH = 3
_SANDBOXED = (
    "errand", "observer", "facts", "frame",
    "conditions", "scopes", "symbolic_run", "guarded", "attempt", "depth", "detours",
    "has_skipped", "handover",
)  # fmt: skip
_APPROXIMATE = "approximate"
Way = tuple[Conditions, Callable[[], Any]]


class Outcome(NamedTuple):
    """How one way ended. `result` is a value for an expression and a flow for statements."""

    conditions: Conditions
    result: Any
    variables: Variables
    changes: Changes


class Machine:
    def __init__(self, world: World, frame: Frame, budget: int, observer: Observer) -> None:
        self.world = world
        world.running = self
        self.library = world.library
        self.limits = world.limits
        self.frame = frame
        self.observer = observer
        self.heap = Heap(world.borrowers)
        self.summaries = Summaries(self)
        self.facts: list[Fact] = []
        self.conditions: Conditions = ()
        self.scopes: tuple[str, ...] = ()
        self.globals: dict[str, Variables] = {}
        """Module variables that this evaluation set, by path. They hide the shared ones."""
        self.instances: list[Instance] = []
        self.imported: set[Namespace] = set()
        self.called: set[Function] = set()
        self.imports: list[tuple[Module, Where]] = []
        """The import statements that ran, which leaves out the plain top-level ones."""
        self.owner: Class | None = None
        """The class whose body is running."""
        self.wanted: str | None = None
        """The one name that a top-level import statement is being run for."""
        self.is_registering = False
        """Whether a statement is being run only to see what it puts into a registry."""
        self.chosen: dict[Value, Location] = {}
        """The classes and functions that a config has named, each with the latest place that did."""
        self.symbolic_run = False
        """Whether a tool is running a model."""
        self.guarded = 0
        """How many `try` blocks with handlers are open."""
        self.attempt: Attempt | None = None
        self.handling: Raised | None = None
        """What a bare `raise` raises again."""
        self._built: dict[object, Value] = {}
        self.depth = 0
        self.nesting = 0
        """How many calls of objects are open."""
        self.steps = 0
        self.has_skipped = False
        """Whether a way was left out, so that what the others computed is not all that can be."""
        self.errand: errands.Errand | None = None
        self.handover: int | None = None
        """The step at which a call is left to the entry of its own function."""
        self.aimless = sys.maxsize
        """The step by which it must have found a model or a tool. See `errands`."""
        self.detours = 0
        """Steps spent on other ways than the first."""
        self.budget = budget
        self.checkpoint = min(self.limits.summarise_after, budget)

    def where(self, node: ast.AST) -> Where:
        return Where(self.frame, node, self.conditions, self.scopes)

    def running(self) -> Where:
        """The function that is running, or else the top-level statement."""
        return self.where(self.frame.function.node if self.frame.function else spanning(0, 0)).heading()

    def record(self, fact: Fact) -> None:
        self.facts.append(fact)

    def give_up(self, what: str, where: Where, advice: str = "") -> None:
        """Record a gap. `what` completes "could not follow ...", and `advice` says what the user can do about it."""
        self.record(Unfollowed(where, what, advice))

    def stopped(self, error: Raised | OutOfBudget, where: Where) -> None:
        """Record the gap that this leaves. `where` is the code that was being run."""
        if isinstance(error, OutOfBudget):
            what, advice, where = (
                "the code from here on, as the limit of steps was reached",
                EXACT_ADVICE,
                error.where or where,
            )
        else:
            where = error.where or where
            what = f"the code after `{shorten(where.text)}`, which raises {error.name} with the values in sight"
            advice = "Build and call the model in a script, with arguments that get past this line."
        self.record(Unfinished(where, what, advice))

    def inherit(self, gaps: Sequence[Unfollowed]) -> None:
        """A result that was kept is used again, and with it what was not followed in working it out."""
        self.facts += [replace(gap, reader=self.frame) for gap in gaps]

    def gaps_since(self, position: int) -> list[Unfollowed]:
        """Each once, however often it was met."""
        gaps = [fact for fact in self.facts[position:] if isinstance(fact, Unfollowed)]
        return list({(gap.where.node, gap.where.frame.receiver, gap.what): gap for gap in gaps}.values())

    @contextmanager
    def sandbox(self, observer: Observer, budget: int | None = None, symbolic: bool = True) -> Iterator[list[Fact]]:
        """Run code under another observer, and leave the evaluation as it was. Yields the facts recorded inside."""
        saved = {name: getattr(self, name) for name in _SANDBOXED}
        results, instances, mark, left = (
            self.summaries.results,
            len(self.instances),
            self.heap.mark(),
            self.budget - self.steps,
        )
        self.observer, self.facts, self.summaries.results = observer, [], {}
        self.symbolic_run |= symbolic
        self.guarded = self.detours = 0
        self.errand = self.handover = None
        floor, self.heap.floor, self.attempt = self.heap.floor, mark.number, None
        if budget is not None:
            self.allow(budget)
        try:
            yield self.facts
        finally:
            self.heap.rewind(mark)
            self.heap.floor = floor
            del self.instances[instances:]
            vars(self).update(saved)
            self.summaries.results = results
            if budget is not None:
                self.allow(left)

    @contextmanager
    def approximately(self, applies: bool = True) -> Iterator[None]:
        """Inside, things run that only stand for the real ones, or in an order that is not theirs. No size holds."""
        scopes = self.scopes
        self.scopes += (_APPROXIMATE,) * applies
        try:
            yield
        finally:
            self.scopes = scopes

    @property
    def is_approximate(self) -> bool:
        return self.has_skipped or _APPROXIMATE in self.scopes

    def allow(self, steps: int) -> None:
        """Grant a new budget."""
        self.budget = self.steps + steps
        self.checkpoint = self.budget if self.summaries.active else min(self.limits.summarise_after, self.budget)

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps >= self.checkpoint:
            if self.steps >= self.budget:
                raise OutOfBudget(self.running())
            self.summaries.active = True
            self.checkpoint = self.budget
            if self.errand is not None and not self.symbolic_run:
                self.checkpoint = min(self.budget, self.errand.deadline)
                if self.steps >= self.errand.deadline:
                    raise errands.Overdue

    def evaluate(self, node: ast.AST) -> Value:
        return EVALUATE[type(node)](self, node)

    def evaluate_or_unknown(self, node: ast.AST) -> Value:
        try:
            return self.evaluate(node)
        except Raised:
            return UNKNOWN

    def execute(self, body: Sequence[ast.stmt]) -> statements.Flow:
        return statements.run_block(self, body)

    def branch(self, ways: Sequence[Way]) -> statements.Flow:
        return statements.branch(self, ways)

    def run_pieces(self, namespace: Namespace, pieces: list[Piece], variables: Variables) -> None:
        """Top-level statements, each whether or not those before it raise."""
        frame = self.frame
        try:
            for piece in pieces:
                self.frame = Frame(namespace, piece, variables)
                try:
                    self.execute(piece.tree())
                except Raised as error:
                    self.stopped(error, self.running())
        finally:
            self.frame = frame

    def run_registrations(self, namespace: Namespace) -> None:
        """Once for each module whose code runs, as importing it would."""
        if namespace.registries.calls and namespace not in self.imported:
            self.imported.add(namespace)
            self.run_pieces(namespace, namespace.registries.calls, {})

    def run_body(self, node: Definition) -> Value:
        if 1 < self.depth <= SCRIPT_DEPTH and self.handover is None and errands.has_own_entry(self):
            return errands.hand_over(self, lambda: self.run_body(node))
        is_late = self.steps > self.limits.errands_after or self.detours > 2 * self.limits.detours
        if is_late and not self.symbolic_run and self.heap.home is None:
            return errands.run(self, lambda: self._run_body(node))
        return self._run_body(node)

    def _run_body(self, node: Definition) -> Value:
        frame, entered, steps = self.frame, len(self.conditions), self.steps
        if isinstance(node, ast.Lambda):
            self.spend()
            return self.evaluate(node.body)
        try:
            if statements.run_block(self, node.body) != statements.RETURN:
                frame.returns.append((NONE, self.where(node)))
        except Raised as error:
            if not frame.returns and not errands.is_passed_over(self, frame, steps, entered):
                raise
            if not frame.returns:
                self.stopped(error, self.running())
        self.observer.leave(self, frame)
        if len(frame.returns) == 1:
            return frame.returns[0][0]
        returned = [(value, where.conditions[entered:]) for value, where in frame.returns]
        return join_options(sorted(returned, key=lambda one: _is_unusual(one[1])))

    def call(self, callee: Value, node: ast.AST, *args: Value, **kwargs: Value) -> Value:
        return callee.call(self, Call(list(args), kwargs, node))

    def attribute(self, owner: Value, name: str, node: ast.AST) -> Value:
        return owner.attribute(self, name, node) or self.impossible("AttributeError", node)

    def operate(self, operator: str, left: Value, right: Value | None, node: ast.AST) -> Value:
        return operators.operate(self, operator, left, right, node)

    def built_from(self, how: str, parts: Sequence[Value], type: type | None = str) -> Value:
        """A value that is not known, but is the same object whenever it is built alike, as a file's path is."""
        if UNKNOWN in parts or any(part.symbolic() for part in parts):
            return Plain(type)
        key = (how, *[part.value if isinstance(part, Const) else part for part in parts])
        return self._built.setdefault(key, Plain(type))

    def impossible(self, error: str, node: ast.AST) -> Value:
        """An operation that cannot succeed. It ends a path that is only assumed; elsewhere we must have erred."""
        if self.guarded or self.conditions:
            raise Raised(error, self.where(node))
        return UNKNOWN

    def expects(self, error: str) -> bool:
        """Whether the running code is trying something out, as in `try: iter(size)` with `except TypeError:`."""
        attempt = self.attempt
        return attempt is not None and attempt.variables is self.frame.vars and attempt.tries_out(error)

    def fails(self, error: str, node: ast.AST) -> None:
        """An operation on a value that may only stand for the real one. It raises if the code expects that."""
        if self.expects(error):
            raise Raised(error, self.where(node))

    def assume(self, subject: Value, holds: bool, node: ast.AST) -> Conditions:
        where = self.where(node)
        if isinstance(subject, Negation):
            note = Condition(where, subject, holds).describe()
            return (Condition(where, subject.subject, not holds, note),)
        return (Condition(where, subject, holds),)

    def allows(self, conditions: Conditions) -> bool:
        """Whether these can hold on the current path."""
        for mine in self.conditions:
            for other in conditions:
                if mine.subject is other.subject and mine.holds != other.holds and mine.subject is not UNKNOWN:
                    return False
        return True

    def explore(self, ways: Sequence[Way], *, every: bool = False) -> list[Outcome]:
        """Run each way from the same state, which is left as it was. Raises if they all do."""
        variables, conditions = self.frame.vars, self.conditions
        before = variables.copy()
        outcomes: list[Outcome] = []
        error: Raised | None = None
        escapes: list[Escape] = []
        start = self.steps
        for extra, run in sorted(ways, key=lambda way: _is_unusual(way[0])):
            if outcomes and not every and self._is_overgrown(self.steps - start):
                break
            mark, steps, detours, is_detour = self.heap.mark(), self.steps, self.detours, bool(outcomes)
            self.conditions = conditions + extra
            try:
                result = run()
                outcomes.append(Outcome(extra, result, variables.copy(), self.heap.rewind(mark)))
            except Raised as raised:
                error, changes = raised, self.heap.rewind(mark)
                if self.attempt is not None:
                    escapes.append(Escape(raised, self.conditions, self.attempt.variables.copy(), changes))
            finally:
                if is_detour:
                    self.detours = detours + self.steps - steps
                self.conditions = conditions
                variables.clear()
                variables.update(before)
        if self.attempt is not None:
            self.attempt.escapes.extend(escapes if outcomes else escapes[:-1])
        if error is not None and not outcomes:
            raise error
        return outcomes

    def is_in_model(self, frame: Frame | None) -> bool:
        """Whether a layer is being built or run, rather than the code around it."""
        while frame is not None and not self.symbolic_run:
            is_special = frame.function is not None and frame.function.name in ("__init__", "forward")
            if is_special and errands.is_layer(self, frame.receiver):
                return True
            frame = frame.caller
        return self.symbolic_run

    def _is_overgrown(self, spent: int) -> bool:
        """Open options multiply. Past a limit only the first way is taken, except in the script's own logic.

        Around a model, ways are taken until one is long: an early `return` must not hide the call that ships it.
        """
        is_affordable = self.detours < 5 * self.limits.detours
        if self.detours < self.limits.detours or (
            self.depth <= SCRIPT_DEPTH and not self.symbolic_run and not self.frame.receiver and is_affordable
        ):
            return False
        is_recursive = self.frame.caller is not None and self.frame.caller.function is self.frame.function
        is_short = not spent if self.is_in_model(self.frame) else spent < self.limits.short_way
        if is_short and not is_recursive and not self.symbolic_run:
            return False
        self.has_skipped = True
        last = self.facts[-1] if self.facts else None
        if not isinstance(last, Overgrown) or last.where.frame.receiver is not self.frame.receiver:
            advice = "Build the model in a script with the arguments that you use, or run with `--exact`."
            self.record(Overgrown(self.running(), "every combination of the options that are left open", advice))
        return True

    def settle(self, outcomes: list[Outcome], continuing: list[Outcome]) -> None:
        """Join the heaps of all outcomes, and the variables of those that go on."""
        if any(outcome.changes for outcome in outcomes):
            self.heap.apply([(outcome.changes, outcome.conditions) for outcome in outcomes])
        variables = self.frame.vars
        if len(continuing) == 1:
            variables.update(continuing[0].variables)
            return
        changed = {n: None for o in continuing for n, value in o.variables.items() if variables.get(n) is not value}
        for name in changed:
            variables[name] = join_options(
                [(o.variables[name], o.conditions) for o in continuing if name in o.variables]
            )

    def choose(
        self, ways: Sequence[Way], subject: Value | None = None, node: ast.AST | None = None, *, every: bool = False
    ) -> Value:
        """The value of an expression that may go any of these ways. With `every`, no shortcut leaves one out."""
        outcomes = self.explore(ways, every=every)
        if subject is not None and node is not None:
            self.observer.joined(self, subject, node, outcomes)
        self.settle(outcomes, outcomes)
        return join_options([(outcome.result, outcome.conditions) for outcome in outcomes])


def _is_unusual(conditions: Conditions) -> bool:
    return any(usual_truth(condition.subject) is (not condition.holds) for condition in conditions)
