"""Repairs of the call of export, and of what is done with its result."""

import ast

from modellint.findings import Fix
from modellint.interpreter import Dict, Value, Where
from modellint.interpreter.where import span, spanning
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import bare, require, text
from modellint.syntax.nodes import callee_name
from modellint.tools.tracing.dynamic import DynamicAxis

_MAKERS = ("randn", "rand", "ones", "zeros", "empty", "full", "randint")


def as_tuple(where: Where, editor: Editor, is_list: bool) -> Fix:
    node, holder = where.node, common.parent(where)
    require(isinstance(holder, (ast.Call, ast.keyword)) and not isinstance(node, ast.Starred))
    if isinstance(node, ast.List):
        items = [text(where, item) for item in node.elts]
        editor.replace(where, f"({', '.join(items)}{',' * (len(items) == 1)})")
    else:
        editor.replace(where, f"tuple({bare(where, node)})" if is_list else f"({bare(where, node)},)")
    return editor.safe("pass the examples as a tuple")


def match_keys(where: Where, editor: Editor, shapes: Value, names: list[str]) -> Fix:
    """Rename the one wrong key, or add those that are missing."""
    literal = shapes.where if isinstance(shapes, Dict) else None
    if literal is None or not isinstance(shapes, Dict) or not isinstance(literal.node, ast.Dict):
        raise NoFix
    keys = {key.value: key for key in literal.node.keys if isinstance(key, ast.Constant)}
    require(len(keys) == len(literal.node.keys) and keys.keys() == shapes.table.keys())
    wrong, missing = [key for key in keys if key not in names], [name for name in names if name not in keys]
    if len(wrong) == len(missing) == 1:
        editor.replace(literal.at(keys[wrong[0]]), f'"{missing[0]}"')
        return editor.unsafe(f"use the key `{missing[0]}` (anything else that reads this dict sees the new key)")
    require(not wrong)
    end = span(literal.node.values[-1])[1]
    editor.replace(literal.at(spanning(end, end)), "".join(f', "{name}": None' for name in missing))
    return editor.unsafe("declare the other inputs static (their sizes are then fixed)")


def dim_for_name(where: Where, editor: Editor, name: str) -> Fix:
    values = [value for node in ast.walk(where.node) if isinstance(node, ast.Dict) for value in node.values]
    strings = [value for value in values if isinstance(value, ast.Constant) and value.value == name]
    require(strings and name.isidentifier())
    for string in strings:
        editor.replace(string, f"{editor.name_for('torch.export.Dim')}({text(where, string)})")
    return editor.safe("use a `Dim` of that name")


def larger_example(where: Where, editor: Editor, declared: DynamicAxis, size: int) -> Fix:
    made = declared.example.where
    if not isinstance(made.node, ast.Call) or callee_name(made.node) not in _MAKERS or not made.node.args:
        raise NoFix
    listed = [argument for argument in made.node.args if isinstance(argument, (ast.Tuple, ast.List))]
    sizes = listed[0].elts if listed else made.node.args
    require(len(sizes) == declared.example.meta.ndim and common.integer(sizes[declared.axis]) == declared.size)
    editor.replace(made.at(sizes[declared.axis]), str(size))
    return editor.unsafe(f"give the example size {size} there (other uses of it get the new size too)")


def use_export(where: Where, editor: Editor, module: bool) -> Fix:
    if not isinstance(call := where.node, ast.Call) or not isinstance(call.func, ast.Attribute):
        raise NoFix
    require(len(call.args) <= 3 and all(keyword.arg != "f" for keyword in call.keywords))
    editor.replace(call.func, editor.name_for("torch.export.export"))
    if module:
        editor.replace(spanning(span(call)[1], span(call)[1]), ".module()")
    return editor.unsafe("call `torch.export.export` (in a torch before 2.6 that gives another graph)")


def through_module(where: Where, editor: Editor) -> Fix:
    if not isinstance(where.node, ast.Call):
        raise NoFix
    end = span(where.node.func)[1]
    editor.replace(spanning(end, end), ".module()")
    return editor.safe("call the program's module")


def without_module(where: Where, editor: Editor) -> Fix:
    match where.node:
        case ast.Call(func=ast.Attribute(value=program, attr="module"), args=[]):
            editor.replace(where, text(where, program))
            return editor.safe("save the program itself")
    raise NoFix


def drop_mode_change(where: Where, editor: Editor) -> Fix:
    call, *outer = where.enclosing()
    if not isinstance(where.node, ast.Attribute) or not isinstance(call, ast.Call) or call.func is not where.node:
        raise NoFix
    if isinstance(outer[0], ast.Expr) and isinstance(where.node.value, ast.Name):
        blocks = [getattr(outer[1], field, []) for field in ("body", "orelse", "finalbody")] if outer[1:] else []
        require([outer[0]] not in blocks)
        editor.remove(outer[0])
    else:
        editor.replace(spanning(span(where.node.value)[1], span(call)[1]), "")
    return editor.unsafe("leave out `eval()` (the module keeps the mode that the model had when it was exported)")
