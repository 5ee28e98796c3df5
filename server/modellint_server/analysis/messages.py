"""What the server and its analysis process say to each other. A job holds all its input, so a crash loses nothing."""

import pickle
import struct
from collections.abc import Mapping
from typing import NamedTuple

from modellint.findings import Coverage, Finding, TensorShape
from modellint_server.preferences import Preferences
from modellint_server.text import Point

HEADER = struct.Struct("!Q")
GAP = "unknown"
"""In place of a rule's code, for a place that could not be followed."""


def frame(message: object) -> bytes:
    body = pickle.dumps(message)
    return HEADER.pack(len(body)) + body


class Part(NamedTuple):
    uri: str
    text: str


class Buffer(NamedTuple):
    """An open file, which has one part, or a notebook, which has one for each Python cell."""

    path: str
    parts: tuple[Part, ...]
    is_notebook: bool


class Situation(NamedTuple):
    buffers: tuple[Buffer, ...]
    folders: Mapping[str, Preferences]
    preferences: Preferences
    """For files outside every workspace folder."""
    encoding: str
    trusted: bool

    def buffer_of(self, uri: str) -> Buffer | None:
        return next((buffer for buffer in self.buffers if any(part.uri == uri for part in buffer.parts)), None)

    def preferences_of(self, folder: str | None) -> Preferences:
        return self.folders[folder] if folder else self.preferences


class CheckOpen(NamedTuple):
    situation: Situation
    verdicts: bool
    """Whether it asks for verdicts and shapes, rather than findings."""
    rescan: bool
    """Whether files may have been created or deleted since the last job."""
    provisional: bool
    """Whether to keep the earlier evidence of closed files, where bringing it up to date would be slow."""


class CheckWorkspace(NamedTuple):
    situation: Situation


class FixAll(NamedTuple):
    situation: Situation
    uri: str


class Explain(NamedTuple):
    situation: Situation
    log: str


class Cancel(NamedTuple):
    """Drop the running job. It is answered with `Dropped`, unless it has just finished."""


Job = CheckOpen | CheckWorkspace | FixAll | Explain


class Span(NamedTuple):
    uri: str
    start: Point
    end: Point


class Change(NamedTuple):
    span: Span
    text: str
    creates: bool = False
    """Whether the file must be made first."""


class RulePage(NamedTuple):
    uri: str
    """Empty when the page could not be written."""
    why: str


class Problem(NamedTuple):
    """A finding in the editor's terms."""

    finding: Finding
    span: Span
    related: tuple[tuple[Span, str], ...]
    fix: tuple[Change, ...]
    page: RulePage
    is_kept: bool = False
    """Whether it dates from before a half-typed line."""

    @property
    def is_about_input(self) -> bool:
        return self.finding.code.startswith(("ML9", GAP))


class Lens(NamedTuple):
    span: Span
    title: str
    is_kept: bool = False


class Shaped(NamedTuple):
    """A name that holds a tensor, with each shape that it has there."""

    span: Span
    name: str
    tensors: tuple[TensorShape, ...]
    is_hinted: bool


class Explained(NamedTuple):
    error: str = ""
    problems: tuple[Problem, ...] = ()
    """The likeliest first."""
    rules: tuple[tuple[str, str, RulePage], ...] = ()
    """Without problems: the code, name and page of each rule that matches."""
    note: str = ""


class Report(NamedTuple):
    problems: Mapping[str, list[Problem]] = {}
    lenses: Mapping[str, list[Lens]] = {}
    changes: tuple[Change, ...] = ()
    """The answer to `FixAll`."""
    explained: Explained = Explained()
    """The answer to `Explain`."""
    errors: tuple[str, ...] = ()
    """For the user: a bad configuration, or an internal error."""
    is_provisional: bool = False
    syntax_errors: Mapping[str, int] = {}
    """How many there are, by path."""
    gaps: Mapping[str, list[Problem]] = {}
    """What could not be followed. Under `fail-on-unknown` these are among the problems instead."""
    coverage: Coverage = Coverage()
    shapes: Mapping[str, list[Shaped]] = {}


class Progress(NamedTuple):
    folder: str
    done: int
    total: int


class Dropped(NamedTuple):
    pass
