"""What the nncase rules share: finding the text of an option, and the name that was probably meant."""

import ast
import difflib
from collections.abc import Iterable

from modellint.interpreter import Where
from modellint.lint.editor import NoFix
from modellint.lint.evidence import line_of
from modellint.lint.rule import Report, Run
from modellint.tools.nncase.calls import Buckets, Setting


def nncase_report(message: str, fact: Buckets, setting: Setting, run: Run, advice: str) -> Report:
    """It sits on the option at fault, or on the line that turns bucketing on when that option keeps its default."""
    causes = [
        (site, note) if site else None
        for site, note in ((fact.enable.where, "bucketing is on"), (fact.where, "compiled here"))
    ]
    where = setting.where or fact.enable.where
    return Report(message, where, causes, advice, trail=f"compiled at {line_of(fact.where, run)}")


def assigned(where: Where | None) -> ast.expr:
    """The right-hand side of an option's assignment."""
    if where is None or not isinstance(where.node, ast.Assign) or len(where.node.targets) != 1:
        raise NoFix
    return where.node.value


def entry(where: Where | None, key: object) -> tuple[ast.expr, ast.expr]:
    """The key and the value, in an option that is assigned a dict display."""
    table = assigned(where)
    for name, value in zip(table.keys, table.values) if isinstance(table, ast.Dict) else ():
        if isinstance(name, ast.Constant) and name.value == key:
            return name, value
    raise NoFix


def closest(word: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    plain = {name.lower().replace("_", ""): name for name in sorted(known)}
    matches = difflib.get_close_matches(word.lower().replace("_", ""), plain, 1, cutoff)
    return plain[matches[0]] if matches else None
