"""Wording for the trail of a finding that the script's own order of calls causes."""

from modellint.interpreter import Where
from modellint.lint.rule import Run


def line_of(where: Where, run: Run) -> str:
    return f"{run.project.display(where.path)}:{where.location().start.row}"
