"""`# modellint: ignore[name]` and `# modellint: file-ignore[name]` comments."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from modellint.checker.problems import INVALID_SUPPRESSION, UNUSED_SUPPRESSION
from modellint.config.selectors import SUPPRESSION_RULES, rules_matching, specificity, unknown_rule
from modellint.findings import Edit, Finding, Fix, Location
from modellint.text.lexer import LogicalLine, logical_lines
from modellint.text.lines import Lines

MARKER = "modellint"
_DIRECTIVE = re.compile(r"#[ \t]*modellint[ \t]*:[ \t]*(?P<verb>[\w-]*)(?:[ \t]*\[(?P<rules>[^\]#]*)(?P<closed>\])?)?")
_FILE_VERBS = ("file-ignore", "ignore-file")
_USAGE = "Write `# modellint: ignore[rule-name]`, or `# modellint: file-ignore[rule-name]` for a whole file."
EVERY_RULE = "ALL"


class Directive(NamedTuple):
    start: int
    end: int
    """After the closing bracket."""
    stop: int
    """After any reason that follows: at the next comment, or the end of the line."""
    brackets: tuple[int, int] | None
    """The span between them."""
    selectors: tuple[str, ...]
    """Empty when it is malformed."""
    rows: range
    """It covers findings that start in these rows..."""
    touching: int
    """...and end in this row or later."""
    whole_file: bool

    def covers(self, finding: Finding) -> bool:
        return finding.location.start.row in self.rows and finding.location.end.row >= self.touching


class Suppressions:
    """The directives of one file."""

    def __init__(self, path: str, text: str) -> None:
        self._path = path
        self._lines = Lines(text)
        self._logical = list(logical_lines(text))
        self.directives = [directive for index in range(len(self._logical)) for directive in self._parse(index)]

    def apply(
        self, findings: Sequence[Finding], was_checked: Callable[[str], bool]
    ) -> tuple[list[Finding], list[Finding]]:
        """The findings that no comment hides, and findings about the comments themselves.

        A selector that hides nothing is reported only if `was_checked` says that its rules had their chance.
        """
        used: set[tuple[int, str]] = set()
        kept = [finding for finding in findings if not self._hides(finding, used)]
        complaints = [
            complaint
            for directive in self.directives
            for complaint in self._complaints(directive, used, was_checked)
            if not self._hides(complaint, used)
        ]
        return kept, complaints

    def _hides(self, finding: Finding, used: set[tuple[int, str]]) -> bool:
        hits = {
            (directive.start, selector)
            for directive in self.directives
            if directive.covers(finding)
            for selector in directive.selectors
            if specificity(selector, finding.code, finding.name)
            # A blanket comment must not hide the report that it is unused.
            and (finding.name not in SUPPRESSION_RULES or selector.upper() != EVERY_RULE)
        }
        used |= hits
        return bool(hits)

    def _complaints(
        self, directive: Directive, used: set[tuple[int, str]], was_checked: Callable[[str], bool]
    ) -> Iterator[Finding]:
        place = Location(self._path, self._lines.position(directive.start), self._lines.position(directive.end))
        if not directive.selectors:
            yield INVALID_SUPPRESSION.at(place, f"This comment suppresses nothing. {_USAGE}")
        if unknown := [selector for selector in directive.selectors if not rules_matching(selector)]:
            yield INVALID_SUPPRESSION.at(place, " ".join(map(unknown_rule, unknown)))
        unused = [
            selector
            for selector in directive.selectors
            if selector not in unknown and (directive.start, selector) not in used and was_checked(selector)
        ]
        if unused:
            what = "nothing is" if directive.brackets is None else f"no {' or '.join(f'`{s}`' for s in unused)} is"
            message = (
                f"This suppression is unused: {what} reported {'in this file' if directive.whole_file else 'here'}."
            )
            fix = Fix("safe", "remove it (only a comment changes)", (self._removal(directive, unused),))
            yield UNUSED_SUPPRESSION.at(place, message, fix=fix)

    def _removal(self, directive: Directive, unused: list[str]) -> Edit:
        lines, start, end = self._lines, directive.start, directive.stop
        rest = [selector for selector in directive.selectors if selector not in unused]
        if rest and directive.brackets:
            return Edit(", ".join(rest), *map(lines.position, directive.brackets))
        if not lines.text.startswith("#", end):
            row = lines.position(start).row
            code = lines.text[lines.start(row) : start].rstrip(" \t")
            start, end = lines.start(row) + len(code), end if code else lines.start(row + 1)
        return Edit("", lines.position(start), lines.position(end))

    def _parse(self, index: int) -> Iterator[Directive]:
        text = self._lines.text
        for start, end in self._logical[index].comments:
            for match in _DIRECTIVE.finditer(text, start, end):
                whole_file = match["verb"] in _FILE_VERBS
                following = text.find("#", match.end(), end)
                rows, touching = (range(len(self._lines) + 1), 0) if whole_file else self._reach(index, start)
                brackets = None if match["rules"] is None else match.span("rules")
                stop = end if following < 0 else following
                selectors = _selectors(match, text[match.end() : stop])
                yield Directive(match.start(), match.end(), stop, brackets, selectors, rows, touching, whole_file)

    def _reach(self, index: int, comment: int) -> tuple[range, int]:
        """The rows that a comment speaks for."""
        line, row = self._logical[index], self._lines.position(comment).row
        rows = self._rows(line)
        if not self._code(row) and len(rows) == 1:
            return range(row, self._end_of_next_statement(index)), 0
        while not self._code(row) and row < rows[-1]:
            row += 1
        return (rows, 0) if row in (rows[0], rows[-1]) else (range(rows[0], row + 1), row)

    def _end_of_next_statement(self, index: int) -> int:
        for line in self._logical[index:]:
            rows = self._rows(line)
            if (code := self._code(rows[0])) and not code.startswith("@"):
                return rows.stop
        return len(self._lines) + 1

    def _code(self, row: int) -> str:
        line = self._lines.line(row).strip()
        return "" if line.startswith("#") else line

    def _rows(self, line: LogicalLine) -> range:
        return range(self._lines.position(line.start).row, self._lines.position(line.breaks[-1]).row + 1)

    def edit_for(self, finding: Finding) -> Edit:
        lines = self._lines
        start = lines.offset(finding.location.start)
        breaks = next((line.breaks for line in self._logical if start < line.end), [len(lines.text)])
        within = (at for at in breaks if at >= start and lines.position(at).row <= finding.location.end.row)
        end = lines.position(next(within, breaks[-1]))
        for directive in self.directives:
            here = lines.position(directive.start).row == end.row and not directive.whole_file
            if here and directive.brackets and directive.selectors:
                content = ", ".join((*directive.selectors, finding.name))
                return Edit(content, *map(lines.position, directive.brackets))
        trimmed = end._replace(column=len(lines.line(end.row).rstrip(" \t")) + 1)
        return Edit(f"  # modellint: ignore[{finding.name}]", trimmed, end)


def _selectors(match: re.Match[str], reason: str) -> tuple[str, ...]:
    if match["verb"] not in ("ignore", *_FILE_VERBS):
        return ()
    if match["rules"] is None:
        # `ignore=ML301` and `ignore(ML301)` were meant to be narrow, so they must not hide everything.
        return () if re.match(r"\s*(?:[=:(]|ML[\dD])", reason) else (EVERY_RULE,)
    return tuple(dict.fromkeys(re.findall(r"[^\s,]+", match["rules"]))) if match["closed"] else ()


def suppress_edit(text: str, finding: Finding) -> Edit:
    """The edit that suppresses a finding on its line. It joins a suppression that is already there."""
    return Suppressions(finding.location.filename, text).edit_for(finding)
