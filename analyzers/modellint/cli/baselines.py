"""`--write-baseline`."""

import functools
import os

from modellint.checker import Checker, Outcome
from modellint.checker.baseline import Baseline
from modellint.checker.verdicts import plural
from modellint.cli import CLEAN, TROUBLE, terminal, writing
from modellint.cli.options import report_failures
from modellint.cli.places import Places

DEFAULT_NAME = "modellint-baseline.json"


def write_baselines(checker: Checker, outcome: Outcome, *, quiet: bool) -> int:
    """Each project's findings go to its configured baseline, or to one in the working directory."""
    places = Places(checker)
    if outcome.analysis.failures:
        report_failures(outcome, places)
        terminal.error("The baseline was not written, because it would be incomplete.")
        return TROUBLE
    checked: dict[str | None, set[str]] = {}
    for project in outcome.projects:
        checked.setdefault(project.config.baseline, set()).update(project.reported)
    lines = functools.cache(checker.documents.lines)
    for configured, files in checked.items():
        path = configured or checker.absolute(DEFAULT_NAME)
        accepted = [
            finding
            for finding in outcome.analysis.findings
            if finding.severity != "info" and finding.location.filename in files
        ]
        before = Baseline.load(path) if os.path.exists(path) and os.path.getsize(path) else Baseline(path)
        baseline = before.updated(files, accepted, lines)
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            writing.replace(path, baseline.dump())
        except OSError as error:
            raise terminal.OutputError(f"Cannot write {path}: {error.strerror}.") from None
        if not quiet:
            name = terminal.plain(places.path(path))
            terminal.write(f"Wrote {plural(baseline.counts.total(), 'finding')} to {name}.\n")
            if not configured:
                terminal.write(
                    f'To use it, pass `--baseline {name}`, or set `baseline = "{name}"` under [tool.modellint].\n'
                )
    return CLEAN
