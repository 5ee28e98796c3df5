"""The comments that would suppress findings. Placing one reads the whole file, so it is done only on request."""

import os
from collections.abc import Sequence

from modellint.checker import Checker
from modellint.checker.suppressions import Suppressions
from modellint_server.analysis.checkers import give
from modellint_server.analysis.messages import Change, Problem, Situation
from modellint_server.analysis.placing import Placer


def suppressions(situation: Situation, uri: str, problems: Sequence[Problem]) -> dict[tuple[Change, ...], Problem]:
    """One for each rule and line. It analyses nothing and shares no state, so any thread may call it."""
    # A comment would not mend a problem with the input, such as a half-typed line.
    problems = [problem for problem in problems if not problem.is_about_input and not problem.is_kept]
    buffer = situation.buffer_of(uri)
    if buffer is None or not problems:
        return {}
    checker = Checker(cwd=os.path.dirname(buffer.path))
    give(checker, buffer)
    comments, placer = Suppressions(buffer.path, checker.documents.text(buffer.path)), Placer(checker, situation)
    placed = [(placer.changes(buffer.path, [comments.edit_for(problem.finding)]), problem) for problem in problems]
    return {changes: problem for changes, problem in placed if changes}
