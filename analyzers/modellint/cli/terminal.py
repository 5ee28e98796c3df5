"""Everything that reaches a terminal or a CI log goes through here, so that the user's text stays text."""

import io
import os
import re
import sys
import unicodedata
from typing import TextIO

import click

_UNSAFE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LOG_COMMAND = re.compile(r"^(\s*):(?=:)|(##(?:vso|teamcity)?)(?=\[)")
_STYLES = {
    "error": ("red", True),
    "warning": ("yellow", True),
    "info": ("blue", True),
    "good": ("green", False),
    "removed": ("red", False),
    "accent": ("cyan", False),
    "strong": (None, True),
}


class OutputError(Exception):
    """The output could not be written."""


def without_controls(text: str) -> str:
    """Control characters, line ends and right-to-left overrides become visible escapes."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def plain(text: str) -> str:
    """One harmless line: no terminal escape, and no `::command` or `##[command]` for a CI runner."""
    return _LOG_COMMAND.sub(lambda match: match[0] + "\\", without_controls(text))


def screen_width(text: str) -> int:
    """In terminal cells."""
    if text.isascii():
        return len(text)
    visible = (character for character in text if unicodedata.category(character) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in visible)


class Style:
    """Colours text that has been through `plain`, or leaves it alone."""

    def __init__(self, enabled: bool) -> None:
        self.enabled = enabled

    def __call__(self, text: str, role: str) -> str:
        if not (self.enabled and text and role):
            return text
        if role == "dim":
            return click.style(text, dim=True)
        colour, bold = _STYLES[role]
        return click.style(text, fg=colour, bold=bold or None)


def is_interactive(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def style_for(stream: TextIO | None, choice: str = "auto") -> Style:
    if choice != "auto":
        return Style(choice == "always")
    if os.environ.get("NO_COLOR"):
        return Style(False)
    return Style(os.environ.get("FORCE_COLOR", "0") not in ("", "0") or is_interactive(stream))


def prepare_streams() -> None:
    """A character that the console's encoding lacks must not end the run."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def write(content: str | bytes, *, err: bool = False) -> None:
    """A reader that has gone, as after `| head`, is no error, and does not change the exit status."""
    stream = sys.stderr if err else sys.stdout
    if stream is None:
        return
    try:
        # click turns on escape codes for old Windows consoles.
        click.echo(content, stream if os.name != "nt" else None, nl=False, err=err, color=True)
    except OSError as failure:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(failure, BrokenPipeError) and not err:
            raise OutputError(f"Cannot write the output: {failure.strerror}.") from None


def _say(label: str, role: str, message: str) -> None:
    context = click.get_current_context(silent=True)
    style = style_for(sys.stderr, context.params.get("color", "auto") if context else "auto")
    write(f"{style(label + ':', role)} {plain(message)}\n", err=True)


def error(message: str) -> None:
    _say("error", "error", message)


def warning(message: str) -> None:
    _say("warning", "warning", message)


def note(message: str) -> None:
    _say("note", "info", message)
