"""Read the failures in a log: as Python, IPython, pytest and rich print them, with the frames that compilers quote."""

import re
from dataclasses import dataclass, field

from modellint.explain.logs import streams

_MOST_FAILURES = 20
_MOST_LINES = 60
"""Of one message. The log goes on after it, and nothing marks its end."""

_PATH = r"(?P<path>(?:[A-Za-z]:)?[^\s:\"(][^:\"]*\.py)"
_FRAMES = tuple(
    map(
        re.compile,
        (
            r'\s*File "(?P<path>[^"]+)", line (?P<row>\d+)',
            r"(?:File )?(?P<path>Cell In ?\[[\d ]*\])(?:, line |:)(?P<row>\d+)",
            r"(?P<path>Input In \[\d+\]|<ipython-input-[\w-]+>),? in ",
            rf"(?:File )?{_PATH}:(?P<row>\d+)(?:,? in |: in |$)",
            rf"{_PATH} in [\w.<> :]+\(",
        ),
    )
)
_RECORDED = re.compile(rf"{_PATH}\((?P<row>\d+)\): ")
"""Where `torch.jit.trace` recorded the operator that failed. These come innermost first."""
_PYTEST_END = re.compile(rf"{_PATH}:(?P<row>\d+):(?: \w+)?$")
_MARKED = re.compile(r"\s*(?:-*>|❱) *(?P<row>\d+) (?P<source>.*)")
_LISTED = re.compile(r"\s+\d+(?: |$)")
_WARNING = re.compile(rf"{_PATH}:(?P<row>\d+): (?P<kind>\w*Warning): (?P<message>.*)")
_ERROR = re.compile(r"(?:E +)?(?:[\w<>]+\.)*(?P<kind>[A-Z]\w*)(?::(?P<message>.*))?$")
_ERROR_NAME = re.compile(r"(?:Error|Exception|Unsupported|Interrupt)$")
_START = re.compile(r"(?<!Original )Traceback \(most recent call last\)|^_{3,} \S.* _{3,}$")
_CHAINED = ("The above exception was the direct cause", "During handling of the above exception")


@dataclass
class Frame:
    path: str
    row: int
    source: str = ""
    """The line as the log shows it, if it does."""
    is_quoted: bool = False
    """It is part of the message."""


@dataclass
class Raised:
    """One exception of a chain."""

    kind: str = ""
    lines: list[str] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    """Outermost first."""

    @property
    def text(self) -> str:
        return "\n".join([f"{self.kind}:" * bool(self.kind), *self.lines]).strip()

    @property
    def headline(self) -> str:
        """On one line. Paddle and TorchScript put a whole traceback before the real error."""
        if not self.kind:
            return "".join(self.lines[-1:]).strip()[:300] or "A traceback without its error"
        inner = [line.strip() for line in self.lines[1:] if _is_error(line.strip()) and ": " in line]
        first = next((line.strip() for line in self.lines if line.strip()), "")
        is_wrapped = first.startswith(("In transformed code", "The following operation failed", "Caught "))
        return (inner[0] if inner and is_wrapped else ": ".join(filter(None, (self.kind, first))))[:300]


Failure = list[Raised]
"""A chain of exceptions, the first cause first."""


def failures(log: str) -> list[Failure]:
    """The last first. Without any exception: the warnings, and then the log's end, as the text of an error."""
    texts = streams(log)
    found = [failure for lines in reversed(texts) for failure in _Reader(lines).read()][::-1]
    lines = [line for lines in texts for line in lines if line.strip()]
    if found or not lines:
        return found[:_MOST_FAILURES]
    return [*([warning] for warning in _warnings(lines)[:_MOST_FAILURES]), [Raised("", lines[-_MOST_LINES:])]]


def _warnings(lines: list[str]) -> list[Raised]:
    found = ((_WARNING.match(line), after) for line, after in zip(lines, [*lines[1:], ""]) if "Warning: " in line)
    return [
        Raised(match["kind"], [match["message"]], [Frame(match["path"], int(match["row"]), _indented(after))])
        for match, after in found
        if match
    ]


def _indented(line: str) -> str:
    return line.strip() if line[:1].isspace() else ""


def _is_error(line: str) -> bool:
    return bool((match := _ERROR.match(line)) and _ERROR_NAME.search(match["kind"]))


class _Reader:
    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._failures: list[Failure] = [[Raised()]]
        self._frame: Frame | None = None
        """The one whose source may still follow."""
        self._callers_at: int | None = None
        """Once frames come innermost first, where each is inserted."""
        self._is_chained = False
        self._pointed = ""
        """pytest shows the line first, and then says where it is."""

    def read(self) -> list[Failure]:
        before = ""
        for line in self._lines:
            self._line(line, before)
            before = line
        chains = ([one for one in chain if one.kind or one.frames] for chain in self._failures)
        return [chain for chain in chains if chain]

    @property
    def _raised(self) -> Raised:
        return self._failures[-1][-1]

    def _line(self, line: str, before: str) -> None:
        if line.strip().startswith(_CHAINED):
            self._failures[-1].append(Raised())
            self._is_chained, self._frame, self._callers_at = True, None, None
        elif _START.search(line):
            if not self._is_chained:
                self._failures.append([Raised()])
            self._is_chained, self._frame, self._callers_at = False, None, None
        elif not self._place(line, before) and not self._source(line, before):
            self._text(line)

    def _place(self, line: str, before: str) -> bool:
        frames = self._raised.frames
        if line.startswith("> "):
            self._pointed = line[1:].strip()
        elif self._pointed and (match := _PYTEST_END.match(line)):
            frames.append(Frame(match["path"], int(match["row"]), self._pointed))
            self._pointed = ""
        elif match := _RECORDED.match(line) or next(filter(None, (form.match(line) for form in _FRAMES)), None):
            if self._callers_at is None and (match.re is _RECORDED or "is being compiled since" in before):
                self._callers_at = len(frames) - (match.re is not _RECORDED and bool(frames))
            row = int(match.groupdict().get("row") or 0)
            self._frame = Frame(match["path"], row, is_quoted=bool(self._raised.kind))
            frames.insert(len(frames) if self._callers_at is None else self._callers_at, self._frame)
        else:
            return False
        return True

    def _source(self, line: str, before: str) -> bool:
        frame = self._frame
        if frame is None or _is_error(line.strip()):
            return False
        if line.endswith("<--- HERE"):
            frame.source, self._frame = before.strip(), None
        elif match := _MARKED.match(line):
            frame.row, frame.source = int(match["row"]), match["source"].strip("│ \t")
        elif line[:1].isspace() and _FRAMES[0].match(before) and ", in " not in before:
            pass  # TorchScript starts some lines above the one that it means.
        elif not frame.source and not _LISTED.match(line) and any(form.match(before) for form in _FRAMES):
            frame.source = _indented(line)
            return bool(frame.source) or not line
        return not line or line[0].isspace() or bool(_MARKED.match(line))

    def _text(self, line: str) -> None:
        raised, self._frame = self._raised, None
        match = None if raised.kind else _ERROR.match(line.strip())
        if match and (_ERROR_NAME.search(match["kind"]) or (raised.frames and line == line.lstrip())):
            raised.kind, self._is_chained = match["kind"], False
            raised.lines.append((match["message"] or "").strip())
        elif raised.kind and len(raised.lines) < _MOST_LINES:
            raised.lines.append(line)
