"""Which release of a package some code was copied from."""

import ast
import os
import re
from pathlib import Path

from modellint.project.modules import Module
from modellint.syntax import Source
from modellint.syntax.nodes import dotted

_CHECK = """\
if metadata.version("{0}") != "{1}":
    raise RuntimeError("This file was written for {0} {1}: review it.")"""


def release(module: Module) -> tuple[str, str] | None:
    """The name and version of the distribution that installed a module."""
    from importlib import metadata

    top = Path(module.project.top_of(module))
    file = os.path.relpath(module.path, top.parent).replace(os.sep, "/")
    for name in (top.stem, None):
        for found in metadata.distributions(path=[str(top.parent)], name=name):
            if name or f"\n{file}," in f"\n{found.read_text('RECORD')}":
                parts = found.name or "", found.version or ""
                return parts if all(re.fullmatch(r"[\w.+!-]+", part) for part in parts) else None
    return None


def version_check(module: Module) -> str:
    """A statement that refuses any other release. Empty if that is not known."""
    return _CHECK.format(*found) if (found := release(module)) else ""


def checked_version(source: Source, distribution: str) -> object:
    """The one that the file insists on, or None."""
    for statement in (node for piece in source.pieces if piece.kind == "other" for node in piece.tree()):
        match statement:
            case ast.If(ast.Compare(ast.Call(function, [ast.Constant(name)]), _, [ast.Constant(version)])):
                if name == distribution and dotted(function).endswith("version"):
                    return version
    return None
