"""Repairs of the call of an exporter."""

import ast

from modellint.findings import Fix
from modellint.interpreter import Where
from modellint.interpreter.where import span, spanning
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import integer, operand, require, text


def _entries(where: Where) -> dict[object, tuple[ast.expr, ast.expr]]:
    if not isinstance(literal := where.node, ast.Dict):
        raise NoFix
    entries = {k.value: (k, value) for k, value in zip(literal.keys, literal.values) if isinstance(k, ast.Constant)}
    require(len(entries) == len(literal.keys))
    return dict(entries.items())


def _call(where: Where) -> ast.Call:
    """Not one that a library makes on the user's behalf."""
    if not isinstance(call := where.node, ast.Call) or not call.args or isinstance(call.args[0], ast.Starred):
        raise NoFix
    require(isinstance(call.func, ast.Attribute) and call.func.attr == "export")
    return call


def rename_key(where: Where, editor: Editor, old: str, new: str) -> Fix:
    require(new.isidentifier())
    editor.replace(_entries(where)[old][0], f'"{new}"')
    return editor.unsafe(f"use the key `{new}` (that input of the file becomes dynamic)")


def in_order(where: Where, editor: Editor, names: list[str]) -> Fix:
    entries = {name: f"{text(where, key)}: {text(where, value)}" for name, (key, value) in _entries(where).items()}
    require(all(str(name).isidentifier() for name in names))
    inputs = [entries.pop(name, f'"{name}": {{}}') for name in names]
    editor.replace(where, f"{{{', '.join([*inputs, *entries.values()])}}}")
    return editor.unsafe("list the inputs in order (other axes of the file become dynamic)")


def without_keywords(where: Where, editor: Editor, names: list[str]) -> Fix:
    call = _call(where)
    parts = sorted([*call.args, *(keyword.value for keyword in call.keywords)], key=span)
    doomed = [keyword.value for keyword in call.keywords if keyword.arg in names]
    require(len(doomed) == len(names))
    for value in doomed:
        editor.replace(spanning(span(parts[parts.index(value) - 1])[1], span(value)[1]), "")
    return editor.unsafe("leave out what the exporter no longer takes (an older torch may need it)")


def with_opset(where: Where, editor: Editor, opset: int) -> Fix:
    given = [keyword.value for keyword in _call(where).keywords if keyword.arg == "opset_version"]
    require(given and integer(given[0]) is not None)
    editor.replace(where.at(given[0]), str(opset))
    return editor.unsafe(f"export to opset {opset} (whatever runs the file must support it)")


def in_eval_mode(where: Where, editor: Editor) -> Fix:
    model = _call(where).args[0]
    editor.replace(where.at(model), f"{operand(where, model)}.eval()")
    return editor.unsafe("export it in eval mode (the model stays in that mode afterwards)")
