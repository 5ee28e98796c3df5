"""A half-typed line takes its whole method out of the analysis. Keep what was known until the method parses again."""

from collections.abc import Iterator, Mapping

from modellint.engine.carrying import Shift
from modellint_server.analysis.messages import Buffer, Lens, Problem, Report, Situation, Span


class Keeper:
    """Sees each report in turn. What vanishes together with a new syntax error is kept until that error is mended."""

    def __init__(self) -> None:
        self._buffers: dict[str, Buffer] = {}
        self._report = Report()
        self._standing_errors: dict[str, int] = {}
        """How many syntax errors each buffer had before the typing. With more, it is half typed."""

    def forget(self) -> None:
        """After a change to the settings or to closed files, which may have made anything untrue."""
        self._report = self._report._replace(problems={}, lenses={})

    def completed(self, report: Report, situation: Situation) -> Report:
        before, now = self._buffers, {buffer.path: buffer for buffer in situation.buffers}
        errors = {path: report.syntax_errors.get(path, 0) for path in now}
        self._standing_errors = {
            path: min(count, self._standing_errors.get(path, count)) for path, count in errors.items()
        }
        half_typed = {path for path in now if errors[path] > self._standing_errors[path]}
        if half_typed:
            edited = {path for path in {*before, *now} if before.get(path) != now.get(path)}
            just_broken = any(errors[path] > self._report.syntax_errors.get(path, 0) for path in edited & half_typed)
            # An edit to another file may be the reason why something is gone there.
            paths = now.keys() & before.keys() if edited <= half_typed else half_typed
            shifts = {uri: shift for path in paths for uri, shift in _shifts(before[path], now[path])}
            report = _with_earlier(report, self._report, shifts, just_broken)
        self._buffers, self._report = now, report
        return report


def _shifts(before: Buffer, now: Buffer) -> Iterator[tuple[str, Shift]]:
    texts = dict(before.parts)
    return ((uri, Shift.between(texts[uri], text)) for uri, text in now.parts if uri in texts)


def _with_earlier(report: Report, earlier: Report, shifts: Mapping[str, Shift], just_broken: bool) -> Report:
    def stays(item: Problem | Lens) -> bool:
        return (just_broken or item.is_kept) and not _touches(shifts[item.span.uri], item.span)

    problems, lenses = dict(report.problems), dict(report.lenses)
    for uri in shifts:
        fresh = problems.get(uri, [])
        places = {(problem.finding.code, problem.span) for problem in fresh}
        kept = [_kept(old, shifts) for old in earlier.problems.get(uri, []) if stays(old) and not old.is_about_input]
        problems[uri] = fresh + [problem for problem in kept if (problem.finding.code, problem.span) not in places]

        by_span = {lens.span: lens for lens in lenses.get(uri, [])}
        for old in filter(stays, earlier.lenses.get(uri, [])):
            span = _moved(old.span, shifts)
            if span not in by_span or by_span[span].title != old.title:
                by_span[span] = Lens(span, old.title, is_kept=True)
        lenses[uri] = list(by_span.values())
    return report._replace(problems=problems, lenses=lenses)


def _kept(problem: Problem, shifts: Mapping[str, Shift]) -> Problem:
    """Without its fix, whose edits may no longer fit."""
    related = tuple((_moved(span, shifts), message) for span, message in problem.related)
    finding = problem.finding._replace(fix=None)
    return problem._replace(finding=finding, span=_moved(problem.span, shifts), related=related, fix=(), is_kept=True)


def _touches(shift: Shift, span: Span) -> bool:
    """A shift counts rows from 1, and a span counts lines from 0."""
    return span.start[0] < shift.last and span.end[0] + 1 >= shift.first


def _moved(span: Span, shifts: Mapping[str, Shift]) -> Span:
    shift = shifts.get(span.uri)
    if shift is None:
        return span
    start, end = ((line + shift.by if line >= shift.last else line, column) for line, column in (span.start, span.end))
    return Span(span.uri, start, end)
