"""Finds the user's lines: those behind an exception, those that ran, and those that stored an attribute."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import Any

QUOTED_FRAME = re.compile(r'(?:File "|function: )([^"\n]+?)(?:", line |:)(\d+)')
INSTALLED = re.compile(r"[/\\](?:site|dist)-packages[/\\]([^/\\]+)")
FRAMEWORKS = ("torch", "paddle", "numpy")
RUNNER = os.path.dirname(os.path.realpath(__file__))
STANDARD_LIBRARY = os.path.realpath(sysconfig.get_path("stdlib"))
LONGEST_MESSAGE = 400
UNSAVED: set[str] = set()
"""Files whose text comes from a fix, and that need not exist."""


@functools.cache
def model_file(filename: str) -> str | None:
    """The real path of a file of model code. None for the framework, Python itself and generated code."""
    path = os.path.realpath(filename)
    if not path.endswith(".py") or not (os.path.isfile(path) or path in UNSAVED) or path.startswith(RUNNER + os.sep):
        return None
    if installed := INSTALLED.search(path):
        return None if installed[1] in FRAMEWORKS else path
    generated = f"{os.sep}to_static_tmp{os.sep}" in path
    return None if generated or path.startswith(STANDARD_LIBRARY + os.sep) else path


def model_lines(frames: Iterable[tuple[str, int | None]]) -> list[tuple[str, int]]:
    return list(dict.fromkeys((path, row) for name, row in frames if row and (path := model_file(name))))


def fault(error: BaseException) -> dict[str, Any]:
    """An exception as plain data, its lines innermost first. Compilers quote theirs in the message."""
    frames: list[tuple[str, int | None]] = []
    chain: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and link not in chain:
        chain.append(link)
        frames[:0] = [(frame.f_code.co_filename, row) for frame, row in traceback.walk_tb(link.__traceback__)][::-1]
        link = link.__cause__
    text = str(error)
    quoted = [(name, int(row)) for name, row in QUOTED_FRAME.findall(text)]
    # TorchScript's compiler lists the innermost frame first; the other tools list it last.
    frames[:0] = quoted if "is being compiled since" in text else quoted[::-1]
    return {"message": f"{type(error).__name__}: {_gist(text)}".rstrip(": "), "lines": model_lines(frames)}


def _gist(text: str) -> str:
    """The first paragraph, or the last line where a tool has put a whole traceback first."""
    text = text.strip()
    if text.startswith(("In transformed code", "The following operation failed")):
        raised = re.findall(r"^\s*[\w.]+(?:Error|Exception): (.*)", text, re.MULTILINE)
        text = raised[-1] if raised else text.splitlines()[-1]
    text = " ".join(re.split(r'\n\s*\n|\n\s*File "|\n\s*Hint:', text)[0].split()).rstrip(":")
    return text if len(text) <= LONGEST_MESSAGE else text[:LONGEST_MESSAGE] + "..."


class Watch:
    """Records what model code does while it runs eagerly."""

    def __init__(self) -> None:
        self.lines: dict[str, set[int]] = {}
        self.called: set[int] = set()
        """The ids of the modules whose forward ran."""
        self.stores: dict[int, dict[str, list[tuple[str, int]]]] = {}
        """For the id of each module, the lines that set each attribute, oldest attribute first."""

    @contextlib.contextmanager
    def on(self) -> Iterator[Watch]:
        previous = sys.gettrace()
        sys.settrace(self._call)
        try:
            yield self
        finally:
            sys.settrace(previous)

    def _call(self, frame: FrameType, event: str, argument: object) -> Any:
        name = frame.f_code.co_name
        if name == "forward":
            self.called.add(id(frame.f_locals.get("self")))
        elif name == "__setattr__" or (name.startswith("register_") and name.endswith("hook")):
            attribute = str(frame.f_locals.get("name")) if name == "__setattr__" else "hooks"
            stack = [(caller.f_code.co_filename, row) for caller, row in traceback.walk_stack(frame.f_back)]
            stored = self.stores.setdefault(id(frame.f_locals.get("self")), {})
            stored[attribute] = model_lines(stack) + stored.pop(attribute, [])
        return self._line if model_file(frame.f_code.co_filename) else None

    def _line(self, frame: FrameType, event: str, argument: object) -> Any:
        if event == "line":
            self.lines.setdefault(model_file(frame.f_code.co_filename) or "", set()).add(frame.f_lineno)
        return self._line
