"""The `sarif` format, version 2.1.0, for code scanning services."""

import functools
import inspect
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from modellint import __version__
from modellint.checker.documents import is_notebook
from modellint.checker.edits import changes_of
from modellint.cli.formats.fingerprints import LineHashes
from modellint.cli.formats.records import Record, dump
from modellint.cli.places import Places
from modellint.cli.terminal import without_controls
from modellint.findings import Analysis, FileChange, Finding, Location, Position
from modellint.project.paths import is_inside, relative

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LEVELS = {"error": "error", "warning": "warning", "info": "note"}
_BASE = "SRCROOT"
_LONGEST_DESCRIPTION = 1024


def render(analysis: Analysis, places: Places) -> str:
    rules = sorted({(finding.code, finding.name) for finding in analysis.findings})
    failures = [
        {"level": "error", "message": _message(f"Internal error in {places.path(filename)}: {message}")}
        for filename, message in analysis.failures
    ]
    gaps = [
        {"level": "warning", "message": _message(f"{gap.message} {gap.advice}")}
        | ({"locations": [_location(gap.location, places)]} if gap.location else {})
        for gap in analysis.coverage.gaps
    ]
    hashes = functools.cache(lambda filename: LineHashes(places.text(filename)))
    results = [
        _result(found, rules.index((found.code, found.name)), places, hashes(found.location.filename))
        for found in analysis.findings
    ]
    run = {
        "tool": {"driver": {"name": "modellint", "version": __version__, "rules": _rules(rules)}},
        "invocations": [{"executionSuccessful": not failures, "toolExecutionNotifications": [*failures, *gaps]}],
        "originalUriBaseIds": {_BASE: {"uri": Path(places.repository).as_uri().removesuffix("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "newlineSequences": ["\r\n", "\n", "\r"],
        "results": results,
    }
    return dump({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rules(used: Sequence[tuple[str, str]]) -> list[Record]:
    if not used:
        return []
    from modellint.rules import catalogue

    texts = {rule.code: inspect.getdoc(rule) or "" for rule in catalogue()}
    records: list[Record] = []
    for code, name in used:
        text = texts.get(code) or name
        summary = {"text": text.partition("\n")[0]}
        opening = " ".join(text.partition("\n#")[0].partition("\n```")[0].split())
        descriptions = {"shortDescription": summary, "fullDescription": {"text": opening[:_LONGEST_DESCRIPTION]}}
        records.append({"id": code, "name": name, **descriptions, "help": {**summary, "markdown": text}})
    return records


def _result(finding: Finding, index: int, places: Places, hashes: LineHashes) -> Record:
    place = places.of(finding.location)
    where = f"Cell {place.cell}, line {place.start.row}: " if place.cell else ""
    result: Record = {
        "ruleId": finding.code,
        "ruleIndex": index,
        "level": _LEVELS[finding.severity],
        "message": _message(where + finding.message),
        "locations": [_location(finding.location, places)],
        "partialFingerprints": {"primaryLocationLineHash": hashes.of(finding.location.start.row)},
        "relatedLocations": [
            {"id": number, **_location(related.location, places), "message": _message(related.message)}
            for number, related in enumerate(finding.related, 1)
        ],
        "properties": {"targets": finding.targets, "silent": finding.silent},
    }
    changes = [change for change in changes_of(finding) if change.edits]
    if finding.fix and changes and not any(is_notebook(change.filename) for change in changes):
        artifacts = [_change(change, places) for change in changes]
        properties = {"applicability": finding.fix.applicability}
        result["fixes"] = [
            {"description": _message(finding.fix.message), "artifactChanges": artifacts, "properties": properties}
        ]
    return result


def _change(change: FileChange, places: Places) -> Record:
    """SARIF has no word for creating a file. That is an insertion into an empty one."""
    replacements = [
        {"deletedRegion": _region(edit.start, edit.end), "insertedContent": {"text": edit.content}}
        for edit in change.edits
    ]
    return {"artifactLocation": _artifact(change.filename, places), "replacements": replacements}


def _message(text: str) -> Record:
    """In SARIF, braces are placeholders and `[text](target)` is a link."""
    text = without_controls(text).replace("{", "{{").replace("}", "}}")
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text}


def _location(location: Location, places: Places) -> Record:
    place = places.of(location)
    physical: Record = {"artifactLocation": _artifact(place.filename, places)}
    if place.cell is None:
        return {"physicalLocation": {**physical, "region": _region(place.start, place.end)}}
    # A region counts in the file, which for a notebook is JSON.
    in_cell = {"cell": place.cell, **_region(place.start, place.end)}
    return {"physicalLocation": {**physical, "region": {"startLine": 1}}, "properties": in_cell}


def _artifact(filename: str, places: Places) -> Record:
    if not is_inside(filename, places.repository):
        return {"uri": Path(filename).as_uri()}
    return {"uri": quote(os.fsencode(relative(filename, places.repository))), "uriBaseId": _BASE}


def _region(start: Position, end: Position) -> Record:
    return {"startLine": start.row, "startColumn": start.column, "endLine": end.row, "endColumn": end.column}
