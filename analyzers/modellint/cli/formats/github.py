"""The `github` format: one workflow command for each finding, which GitHub Actions shows as an annotation."""

import os
from collections.abc import Sequence

from modellint.cli.places import Places
from modellint.cli.terminal import plain, without_controls
from modellint.config.patterns import is_inside
from modellint.findings import Finding

_LEVELS = {"error": "error", "warning": "warning", "info": "notice"}


def render(findings: Sequence[Finding], places: Places) -> str:
    return "".join(_command(finding, places) for finding in findings)


def _command(finding: Finding, places: Places) -> str:
    place = places.of(finding.location)
    properties: dict[str, object] = {
        "title": f"modellint ({finding.code} {finding.name})",
        "file": _from_workspace(place.filename, places),
    }
    # The rows of a cell mean nothing in the .ipynb file, and GitHub refuses columns on a span of several rows.
    if place.cell is None:
        properties |= {"line": place.start.row, "endLine": place.end.row}
        if place.start.row == place.end.row:
            properties |= {"col": place.start.column, "endColumn": place.end.column}
    targets = f" [{', '.join(finding.targets)}]" if finding.targets else ""
    lines = [f"{places.label(finding.location)}: {finding.code}{targets} {finding.message}", finding.trail]
    lines.append(f"fix: {finding.fix.message}" if finding.fix else finding.advice and f"help: {finding.advice}")
    message = "%0A".join(plain(line).replace("%", "%25") for line in lines if line)
    listed = ",".join(f"{key}={_property(str(value))}" for key, value in properties.items())
    return f"::{_LEVELS[finding.severity]} {listed}::{message}\n"


def _from_workspace(filename: str, places: Places) -> str:
    """Annotations attach by the path from the top of the checkout, whichever folder the step runs in."""
    workspace = os.environ.get("GITHUB_WORKSPACE")
    inside = workspace and is_inside(filename, workspace)
    return (os.path.relpath(filename, workspace) if inside else places.path(filename)).replace(os.sep, "/")


def _property(value: str) -> str:
    for character in "%\r\n:,":
        value = value.replace(character, f"%{ord(character):02X}")
    return without_controls(value)
