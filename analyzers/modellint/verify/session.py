"""One whole verification: run, optionally fix and run again, then compare with the static findings."""

import os
import tempfile
from collections.abc import Callable
from typing import Literal, NamedTuple

from modellint.findings import Edit
from modellint.verify import process
from modellint.verify.fixing import Fixed, try_fixes
from modellint.verify.judge import judge
from modellint.verify.request import Request, VerifyError
from modellint.verify.results import Attempt, Judged, Run
from modellint.verify.static import Predictor

Fixes = Literal["none", "safe", "all"]


class Change(NamedTuple):
    path: str
    before: str
    passes: list[tuple[Edit, ...]]
    is_new: bool


class Verification(NamedTuple):
    run: Run
    """After the fixes that were kept."""
    judged: list[Judged]
    skipped: list[str]
    """Chosen targets that belong to the other framework."""
    attempts: list[Attempt]
    changes: list[Change]
    predictor: Predictor
    """Holds the texts that the findings refer to."""


def verify(
    request: Request, predictor_for: Callable[[Run], Predictor], fixes: Fixes, progress: Callable[[str], None]
) -> Verification:
    """Writes none of the user's files."""
    with tempfile.TemporaryDirectory(prefix="modellint-") as folder:
        original = os.path.join(folder, "original") if fixes != "none" else ""
        run = process.run(request, keep=original, progress=progress)
        skipped = [target for target in request.targets if target not in run.targets]
        if not run.targets:
            raise VerifyError(
                f"{request.entry.name} is a {run.framework} model, so {', '.join(skipped)} cannot run it."
            )
        predictor = predictor_for(run)
        fixed = Fixed({}, {}, {}, run, [])
        if original:
            fixed = try_fixes(
                run,
                predictor,
                lambda texts: process.run(request, texts=texts, original=original, progress=progress),
                unsafe=fixes == "all",
            )
    findings = predictor.about(fixed.run, fixed.texts)
    judged = [judge(target, fixed.run, findings) for target in fixed.run.targets]
    changes = [
        Change(path, fixed.before[path] or "", passes, fixed.before[path] is None)
        for path, passes in sorted(fixed.edits.items())
    ]
    return Verification(fixed.run, judged, skipped, fixed.attempts, changes, predictor)
