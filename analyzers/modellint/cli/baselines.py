"""`--write-baseline`."""

import functools
import os

from modellint.checker import Checker, Outcome
from modellint.checker.baseline import Baseline
from modellint.checker.discovery import Project
from modellint.checker.verdicts import plural
from modellint.cli import CLEAN, TROUBLE, terminal, writing
from modellint.cli.options import report_failures
from modellint.cli.places import Places
from modellint.project.paths import relative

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
            terminal.write(
                f"Wrote {plural(baseline.counts.total(), 'finding')} to {terminal.plain(places.path(path))}.\n"
            )
        for project in outcome.projects:
            if project.config.baseline == configured and project.config.file.baseline != path:
                terminal.warning(_not_in_use(path, project, places))
                break
    return CLEAN


def warn_of_unused_baseline(checker: Checker, outcome: Outcome) -> None:
    """A baseline hides findings only when it is asked for, so say when one was written and then forgotten."""
    if all(finding.severity == "info" for finding in outcome.analysis.findings):
        return
    for project in outcome.projects:
        for folder in (checker.cwd, project.home.root) if not project.config.baseline else ():
            if os.path.isfile(path := os.path.join(folder, DEFAULT_NAME)):
                terminal.warning(_not_in_use(path, project, Places(checker)))
                return


def _not_in_use(path: str, project: Project, places: Places) -> str:
    file = project.config.path or os.path.join(project.home.root, "pyproject.toml")
    table = "under [tool.modellint] in" if os.path.basename(file) == "pyproject.toml" else "in"
    name, key = places.path(path), f'baseline = "{relative(path, os.path.dirname(file))}"'
    return (
        f"`check` does not use {name} until you pass `--baseline {name}`, or set `{key}` {table} {places.path(file)}."
    )
