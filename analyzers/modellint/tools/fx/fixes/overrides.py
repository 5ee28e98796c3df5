"""Copies one method of an installed layer into the user's script, and puts the copy in its place."""

import ast
import os
import re
from pathlib import Path

from modellint.findings import Fix
from modellint.interpreter import Frame
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix, snake_case
from modellint.lint.queries import SAME, require
from modellint.models.layers import is_layer
from modellint.project.modules import Module
from modellint.syntax.nodes import dotted

_NEEDS_ITS_HOME = (ast.Global, ast.Nonlocal)


def is_method(frame: Frame) -> bool:
    """Whether it runs a method that stands in the body of a layer's top-level class."""
    function, holder = frame.function, frame.piece.parent
    is_member = function is not None and holder is not None and function.node in frame.piece.tree()
    return is_member and holder is not None and holder.parent is None and is_layer(frame.receiver)


def override(editor: Editor, frame: Frame) -> Fix:
    """`editor` is at the call of the tracer."""
    from modellint.syntax.detaching import as_function

    piece, module, node = frame.piece, frame.namespace.module, frame.piece.tree()[0]
    if not isinstance(node, ast.FunctionDef) or piece.parent is None or not node.args.args:
        raise NoFix
    cls, (distribution, version) = piece.parent.name, _release(module)
    _require_portable(node)
    name = editor.fresh(f"_{snake_case(cls)}_{node.name.strip('_')}")
    if (code := as_function(piece.text, name, cls, node.args.args[0].arg)) is None:
        raise NoFix
    copy = ast.parse(code).body[0]
    assert isinstance(copy, ast.FunctionDef)
    outside = {one.id for one in common.loads([*copy.decorator_list, copy.args])}
    require(outside.isdisjoint(piece.parent.bindings))
    used = outside | ({one.id for one in common.loads(copy.body)} - common.locals_of(copy))
    _import_globals(editor, frame, sorted({cls, *used}))

    top = common.top_level(editor.where.piece)
    if not any(_checks_version(node, distribution) for one in editor.source.pieces for node in one.tree()):
        problem = f"Code in this file was copied from {distribution} {version}: review it."
        test = f'{editor.name_for("importlib.metadata.version")}("{distribution}") != "{version}"'
        editor.add_top_level(f'if {test}:\n    raise RuntimeError("{problem}")', top)
    origin = (
        f"# Adapted for FX from {distribution} {version}, whose licence applies:\n# {module.name}.{cls}.{node.name}"
    )
    editor.add_top_level(f"{origin}\n{code}", top)
    editor.insert_before(editor.where.statement(), f"{cls}.{node.name} = {name}")
    effect = f"the copy serves every `{cls}` in the process, and the script then needs {distribution} {version}"
    return editor.unsafe(f"override `{cls}.{node.name}` with a copy in this file, to be fixed here ({SAME}; {effect})")


def _release(module: Module) -> tuple[str, str]:
    """The name and version of the distribution that installed a module."""
    from importlib import metadata

    top = Path(module.project.top_of(module))
    file = os.path.relpath(module.path, top.parent).replace(os.sep, "/")
    for name in (top.stem, None):
        for found in metadata.distributions(path=[str(top.parent)], name=name):
            if name or f"\n{file}," in f"\n{found.read_text('RECORD')}":
                release = found.name or "", found.version or ""
                require(all(re.fullmatch(r"[\w.+!-]+", part) for part in release))
                return release
    raise NoFix


def _require_portable(function: ast.FunctionDef) -> None:
    for node in ast.walk(function):
        name = getattr(node, "attr", None) or getattr(node, "id", "")
        require(not isinstance(node, _NEEDS_ITS_HOME) and not (isinstance(node, ast.ImportFrom) and node.level))
        require(name not in ("__class__", "__name__", "__file__", "globals") or isinstance(node, ast.Attribute))
        require(not name.startswith("__") or name.endswith("__"))  # Python renames these inside a class.
    require(
        not any(dotted(one).endswith(("property", "staticmethod", "classmethod")) for one in function.decorator_list)
    )


def _import_globals(editor: Editor, frame: Frame, names: list[str]) -> None:
    """Each from where the library's own file has it. That file itself is sure to offer all the others."""
    home, source = frame.namespace.module.name, frame.piece.source
    own = []
    for name in names:
        origin = source.index.origin(name)
        if name not in source.bindings:
            require(name not in editor.source.bindings and not source.index.stars)
        elif origin and not origin.startswith(".") and editor.source.index.origin(name) == origin:
            continue
        elif origin == name and name not in editor.source.bindings:
            editor.name_for(name)
        else:
            own.append(name)
    editor.import_from(home, own)


def _checks_version(statement: ast.AST, distribution: str) -> bool:
    match statement:
        case ast.If(test=ast.Compare(left=ast.Call(func=function, args=[ast.Constant(value=name)]))):
            return name == distribution and dotted(function).endswith("version")
    return False
