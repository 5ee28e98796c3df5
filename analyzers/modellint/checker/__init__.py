"""What the command line and the editor both call: configuration, discovery, analysis and filters in one step."""

from modellint.checker.core import Checker, Outcome
from modellint.checker.edits import apply_fixes
from modellint.checker.notebook import Notebook
from modellint.checker.suppressions import suppress_edit
from modellint.checker.verdicts import coverage_text, describe, verdict_text

__all__ = [
    "Checker",
    "Notebook",
    "Outcome",
    "apply_fixes",
    "coverage_text",
    "describe",
    "suppress_edit",
    "verdict_text",
]
