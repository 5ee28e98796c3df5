"""Unite the entries of a project into findings and verdicts."""

from collections.abc import Collection, Sequence

from modellint.engine.results import FileResult
from modellint.findings import Analysis
from modellint.settings import Settings


def merge(results: Sequence[FileResult], reported: Collection[str], settings: Settings) -> Analysis:
    return Analysis()
