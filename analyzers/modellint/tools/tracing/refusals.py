"""A call of a tool that raises before, or without, running the model."""

from __future__ import annotations

from collections.abc import Sequence

from modellint.findings import Fix
from modellint.interpreter import Where
from modellint.lint.editor import Editor
from modellint.lint.queries import Rewrite, first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.models.events import ScriptFact


class Refusal(ScriptFact):
    message: str
    advice: str = ""
    causes: Sequence[tuple[Where, str] | None] = ()
    rewrite: Rewrite | None = None
    possible: bool = False


class RefusalRule(Rule[Refusal]):
    silent = False

    def check(self, fact: Refusal, run: Run) -> Report | None:
        return Report(fact.message, causes=fact.causes, advice=fact.advice, silent=self.silent, possible=fact.possible)

    def fix(self, fact: Refusal, run: Run, editor: Editor) -> Fix | None:
        return first_fix(fact.where, editor, fact.rewrite) if fact.rewrite else None
