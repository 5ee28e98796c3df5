"""Standard input, checked as if it were a file of the project."""

import os
import sys
from typing import NamedTuple

import click

from modellint.checker import Checker
from modellint.checker.documents import broken_notebook
from modellint.checker.notebook_file import BrokenNotebook
from modellint.checker.problems import UNDECODABLE
from modellint.cli.drafts import Draft
from modellint.findings import Finding, Location, Position
from modellint.syntax import DecodeError


class Input(NamedTuple):
    path: str
    data: bytes
    draft: Draft | None = None
    problem: Finding | None = None


def read_input(checker: Checker, name: str) -> Input:
    path = checker.absolute(name)
    if os.path.isdir(path):
        raise click.UsageError(f"--stdin-filename must name a file, and `{name}` is a folder.")
    data = sys.stdin.buffer.read() if sys.stdin else b""
    try:
        draft = Draft.open(path, data)
    except DecodeError as error:
        start = Position(error.row, 1)
        problem = UNDECODABLE.at(Location(path, start, start), f"This file was not checked: {error}.")
    except BrokenNotebook as error:
        problem = broken_notebook(path, error)
    else:
        draft.show_to(checker)
        return Input(path, data, draft)
    checker.set_text(path, "")
    return Input(path, data, problem=problem)
