"""The static findings about the model that really ran, and about no other in its files."""

import ast
import os
import warnings
from collections.abc import Mapping
from pathlib import Path

from modellint.checker import Checker
from modellint.config import Options
from modellint.config.resolver import installed_in
from modellint.findings import Finding, Location
from modellint.project.paths import lineage
from modellint.verify.results import Run


class Predictor:
    def __init__(self, run: Run, options: Options, *, isolated: bool, config_file: str | None) -> None:
        self.files = own_files(run)
        roots = (run.root,) if run.root_file in self.files and not run.call else ()
        options = options._replace(targets=tuple(run.targets), models=None if options.only else roots)
        self.checker = Checker(options, isolated=isolated, config_file=config_file, cache=False, use_baseline=False)
        self.failures: list[str] = []
        """Internal errors of the analysis."""

    def text(self, path: str) -> str:
        return self.checker.documents.text(path)

    def findings(self, texts: Mapping[str, str]) -> list[Finding]:
        """With these texts in place of the files."""
        self.files = sorted({*self.files, *texts})
        for path in self.files:
            self.checker.set_text(path, texts.get(path))
        analysis = self.checker.check([path for path in self.files if path in texts or os.path.exists(path)])
        self.failures = [f"{failure.filename}: {failure.message}" for failure in analysis.failures]
        return [finding for finding in analysis.findings if finding.targets]

    def about(self, run: Run, texts: Mapping[str, str]) -> list[Finding]:
        """The findings in definitions that this run used, which leaves out other models and scripts."""
        findings = self.findings(texts)
        if run.call:
            return [finding for finding in findings if _is_of_call(finding, run)]
        idle = {path: _idle_rows(self.text(path), run.ran.get(path, set())) for path in self.files}

        def used(place: Location) -> bool:
            return place.filename in idle and place.start.row not in idle[place.filename]

        return [finding for finding in findings if used(finding.location) or _is_compiled_only(finding, run)]


def own_files(run: Run) -> list[str]:
    """The files that ran, without installed packages other than the one that was named."""
    entry = run.entry_file or ""
    site = installed_in(entry)
    package = os.path.join(site, os.path.relpath(entry, site).split(os.sep)[0], "") if site else None
    paths = {*run.ran, entry, run.root_file or ""} - {""}
    targets = {folder for folder in _beside(paths, entry) if _holds_distributions(folder)}
    own = {path for path in paths if not installed_in(path) and targets.isdisjoint(lineage(path))}
    return sorted(p for p in paths if p == entry or p in own or (package and p.startswith(package)))


def _beside(paths: set[str], model: str) -> set[str]:
    """The folders above these files that hold neither the model nor the working directory."""
    above = {folder for path in paths for folder in lineage(os.path.dirname(path))}
    return above.difference(lineage(os.path.realpath(os.getcwd())), lineage(model) if model else ())


def _holds_distributions(folder: str) -> bool:
    """As one that `pip install --target` has filled. Its packages are not the user's to fix."""
    return any(Path(folder).glob("*.dist-info"))


def _is_of_call(finding: Finding, run: Run) -> bool:
    places = (finding.location, *(related.location for related in finding.related))
    return any(
        path == os.path.realpath(place.filename) and place.start.row <= row <= place.end.row
        for place in places
        for path, row in run.call
    )


def _is_compiled_only(finding: Finding, run: Run) -> bool:
    """TorchScript also compiles functions that never run. The call chain shows whether they are this model's."""
    callers = (related.location for related in finding.related)
    return "script" in finding.targets and any(c.start.row in run.ran.get(c.filename, ()) for c in callers)


def _idle_rows(text: str, ran: set[int]) -> set[int]:
    """The rows of top-level classes and functions in which nothing ran."""
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError):  # The user's Python may be newer than this one.
        return set()
    definitions = [node for node in statements if isinstance(node, (ast.ClassDef, ast.FunctionDef))]
    spans = [range(node.lineno, (node.end_lineno or node.lineno) + 1) for node in definitions]
    return {row for span in spans if ran.isdisjoint(span) for row in span}
