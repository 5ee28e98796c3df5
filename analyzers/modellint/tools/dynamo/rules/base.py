"""What the rules about graph breaks share: one wording, and the released code where a break is an error."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

from modellint.findings import Fix
from modellint.interpreter import Where
from modellint.interpreter.python.wrappers import Wrapped
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import Rewrite, first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.models.layers import is_layer
from modellint.models.tensors import Tensor
from modellint.tools.dynamo.facts import CAPTURED_BY, Break, Cause, CompileOptions
from modellint.tools.dynamo.fixes.settings import capture_values
from modellint.tools.dynamo.tracer import is_assumption
from modellint.tools.tracing.traced_values import whole_test


class BreakRule(Rule[Break]):
    targets = ("compile",)
    fact = Break
    causes: ClassVar[tuple[Cause, ...]]

    def rewrites(self, fact: Break) -> list[Rewrite]:
        return []

    def check(self, fact: Break, run: Run) -> Report | None:
        reason, fullgraph = fact.reason, run.given(CompileOptions).fullgraph
        if reason.cause not in self.causes:
            return None
        where = whole_test(fact.where) if reason.code in ("ML401", "ML402") else fact.where
        doubts = [one.describe() for one in fact.where.conditions if one.subject.runtime and is_assumption(one)]
        only_if = f" Only if {doubts[-1]}." if doubts else ""
        is_counted = fact.splits and reason.cause is not Cause.ASKED and not (fullgraph and run.real)
        is_counted &= fact.behind is None or reason.cause is Cause.COMPREHENSION
        report: Callable[..., Report] = partial(
            Report, where=where, advice=reason.advice, possible=bool(doubts), is_break=is_counted
        )
        if (fact.stops and fullgraph) or (fact.raises and not fullgraph):
            message = f"torch.compile stops here: {reason.why}.{only_if}"
            return report(
                message, causes=[_origin(fact)], code=reason.code, is_break=is_counted and not run.real, apart=True
            )
        if not fact.splits or reason.cause is Cause.ASKED or (fullgraph and run.real):
            return None
        message, causes = _breaking(fact, run.real)
        if tests := [one for one in fact.where.conditions if one.subject.runtime]:
            only_if = f" Only if {tests[-1].describe()}."
        return report(
            message + only_if,
            causes=[*causes, _origin(fact)],
            silent=True,
            possible=True,
            info=fact.behind is not None or not run.real,
            apart=True,
        )

    def fix(self, fact: Break, run: Run, editor: Editor) -> Fix | None:
        if fix := first_fix(fact.where, editor, *self.rewrites(fact)):
            return fix
        if fact.reason.cause not in CAPTURED_BY or not run.real:
            raise NoFix
        return capture_values(run, editor)


def _breaking(fact: Break, is_real: bool) -> tuple[str, list[tuple[Where, str]]]:
    why = fact.reason.why
    if fact.behind is not None:
        earlier = [(fact.behind.where, "the break that leaves it uncompiled")]
        if fact.reason.cause is Cause.COMPREHENSION:
            return f"torch.compile breaks the graph here too: {why}.", earlier
        name = _name(fact.where)
        return f"torch.compile will break the graph here once an earlier break no longer costs {name}: {why}.", earlier
    opening = "torch.compile breaks" if is_real else "Without `fullgraph=True`, torch.compile breaks"
    if not fact.losses:
        return f"{opening} the graph here: {why}. This line runs in Python, between two smaller graphs.", []
    names = " and ".join(dict.fromkeys(_name(loss.where) for loss in fact.losses[:2]))
    cost = f"It cannot resume {fact.losses[0].obstacle}, so the rest of {names} runs uncompiled."
    lost = [(loss.where, f"it cannot resume {loss.obstacle}") for loss in fact.losses]
    return f"{opening} the graph here: {why}. {cost}", lost


def _name(where: Where) -> str:
    return f"`{where.frame.name.replace('.<locals>', '')}`"


def _origin(fact: Break) -> tuple[Where, str] | None:
    subject = fact.subject
    if isinstance(subject, Tensor):
        return subject.source if fact.reason.cause in (Cause.BRANCH, Cause.CHECK) else None
    if isinstance(subject, Wrapped):
        return subject.where, "wrapped here"
    return (subject.where, "made here") if is_layer(subject) else None


def at_limit(limit: int, fullgraph: bool) -> str:
    return f"After {limit} times torch.compile {'raises' if fullgraph else 'gives up, and runs it uncompiled'}."
