"""A record of accepted findings, so that only new ones fail a run. docs/adoption.md describes the format."""

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from modellint.config import ConfigError
from modellint.config.files import read_text
from modellint.findings import Finding
from modellint.project.paths import relative
from modellint.text.lexer import Lexer
from modellint.text.lines import Lines

VERSION = 1


class Key(NamedTuple):
    """A finding without its line number."""

    path: str
    rule: str
    symbol: str
    code: str

    def comparable(self) -> "Key":
        """The same after a formatter has changed spaces, quotes and trailing commas."""
        return self._replace(code=re.sub(r",(?=[)\]}])", "", re.sub(r"[\s\\]+", "", self.code)).replace("'", '"'))


def code_of(finding: Finding, lines: Lines) -> str:
    """The flagged code on one line, without comments. Of a whole block, only its header."""
    text = lines.text[lines.offset(finding.location.start) : lines.offset(finding.location.end)]
    first = Lexer(text).logical_line(0)
    text = text[: first.end]
    for start, end in reversed(first.comments):
        text = text[:start] + text[end:]
    return " ".join(text.split())


class Baseline:
    def __init__(self, path: str, counts: Counter[Key] | None = None) -> None:
        self.path = path
        self.counts = counts or Counter()
        self._allowed: Counter[Key] = Counter()
        for key, count in self.counts.items():
            self._allowed[key.comparable()] += count

    @classmethod
    def load(cls, path: str) -> "Baseline":
        if not os.path.exists(path):
            raise ConfigError(f"The baseline {path} does not exist. Create it with `modellint check --write-baseline`.")
        try:
            document = json.loads(read_text(path))
        except (ValueError, RecursionError) as error:
            raise ConfigError(f"{path}: The baseline is not valid JSON ({error}).") from None
        if not isinstance(document, dict) or "version" not in document or "findings" not in document:
            raise ConfigError(f"{path}: This is not a modellint baseline.")
        if document["version"] != VERSION:
            found = document["version"]
            raise ConfigError(
                f"{path}: The baseline has version {found!r}, and this modellint reads version {VERSION}."
            )
        counts: Counter[Key] = Counter()
        entries = document["findings"]
        for entry in entries if isinstance(entries, list) else [entries]:
            if not _is_entry(entry):
                raise ConfigError(f"{path}: The baseline has a malformed entry: {json.dumps(entry)[:200]}")
            counts[Key(*(entry[field] for field in Key._fields))] += entry["count"]
        return cls(path, counts)

    def _relative(self, path: str) -> str:
        return relative(path, os.path.dirname(self.path))

    def key(self, finding: Finding, lines: Lines) -> Key:
        return Key(self._relative(finding.location.filename), finding.code, finding.symbol, code_of(finding, lines))

    def new(self, findings: Iterable[Finding], lines: Lines) -> list[Finding]:
        """Those findings of one file that the baseline does not hold. Of identical ones, the last are new."""
        seen: Counter[Key] = Counter()
        fresh = []
        # A failing finding takes its entry before an `info` with the same key can.
        for finding in sorted(findings, key=lambda finding: finding.severity == "info"):
            key = self.key(finding, lines).comparable()
            seen[key] += 1
            if seen[key] > self._allowed[key]:
                fresh.append(finding)
        return fresh

    def updated(
        self, checked: Collection[str], findings: Iterable[Finding], lines: Callable[[str], Lines]
    ) -> "Baseline":
        """With the entries of the checked files replaced. Other files keep theirs for as long as they exist."""
        folder, replaced = os.path.dirname(self.path), set(map(self._relative, checked))
        counts = Counter(self.key(finding, lines(finding.location.filename)) for finding in findings)
        for key, count in self.counts.items():
            if key.path not in replaced and os.path.lexists(os.path.join(folder, key.path)):
                counts[key] += count
        return Baseline(self.path, counts)

    def dump(self) -> bytes:
        """One sorted entry a line, so that changes are easy to review and merge."""
        entries = [{**key._asdict(), "count": count} for key, count in sorted(self.counts.items())]
        body = ",".join("\n    " + json.dumps(entry, ensure_ascii=False) for entry in entries)
        return f'{{\n  "version": {VERSION},\n  "findings": [{body}\n  ]\n}}\n'.encode("utf-8", "backslashreplace")


def _is_entry(entry: Any) -> bool:
    return (
        isinstance(entry, dict)
        and all(isinstance(entry.get(field), str) for field in Key._fields)
        and isinstance(entry.get("count"), int)
    )
