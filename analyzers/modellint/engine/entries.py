"""Which parts of a file are evaluated, and with what arguments."""

import ast
import re
from collections import Counter

from modellint.engine.relevance import is_relevant
from modellint.interpreter import (
    Call,
    Class,
    Const,
    External,
    Frame,
    Function,
    Machine,
    Namespace,
    Plain,
    Raised,
    Value,
    World,
    instantiate,
    source_method,
)  # fmt: skip
from modellint.semantics.layers import is_layer_class
from modellint.semantics.python.records import fields
from modellint.semantics.transformers_bases import default_config
from modellint.syntax import Piece, Source

MOST_FACTORIES = 12
"""In a file with more, a factory is evaluated only if it has a word or flag that no earlier one had."""
_WORD = re.compile(r"[A-Za-z_]\w*")
_FEATURE = re.compile(r"""[A-Za-z_]\w*(?:=(?:True|False|None|0\b|['"]\w*['"]))?""")
_SCALARS = {f"builtins.{kind.__name__}": kind for kind in (int, float, bool, str)}


def is_script(world: World, namespace: Namespace, source: Source) -> bool:
    """Whether the module's own statements build a model or call a tool."""
    return any(
        piece.kind == "other" and is_relevant(world, namespace, piece, calls_only=True) for piece in source.pieces
    )


def run_script(vm: Machine, namespace: Namespace, source: Source) -> None:
    """Run the top-level statements as `__main__`. Definitions and plain imports are still evaluated on demand."""
    variables = vm.globals[namespace.module.path] = {"__name__": Const("__main__")}
    tables = {
        piece for name, pieces in source.bindings.items() if namespace.registries.is_table(name) for piece in pieces
    }
    for piece in source.pieces:
        if piece.kind == "other" and piece not in tables:
            vm.frame = Frame(namespace, piece, variables)
            try:
                vm.execute(piece.tree())
            except Raised:
                continue


def functions(world: World, namespace: Namespace, source: Source, every: bool) -> tuple[list[Piece], list[Piece]]:
    """The relevant top-level functions: those that nothing in the file names, and the others."""
    pieces = [piece for piece in source.pieces if piece.kind == "def"]
    if not pieces:
        return [], []
    counts = Counter(_WORD.findall(source.skeleton))
    unnamed = [piece for piece in pieces if counts[piece.name] == 1]
    if len(unnamed) > MOST_FACTORIES and not every:
        unnamed = _distinct(unnamed)
    named = [piece for piece in pieces if counts[piece.name] > 1]
    return [piece for piece in unnamed if is_relevant(world, namespace, piece)], named


def _distinct(pieces: list[Piece]) -> list[Piece]:
    seen: set[str] = set()
    kept = []
    for piece in pieces:
        features = set(_FEATURE.findall(piece.code.replace(piece.name, "")))
        if not features <= seen:
            kept.append(piece)
            seen |= features
    return kept


def assumed_call(vm: Machine, callee: Function | Class, node: ast.AST, depth: int = 2) -> Call:
    """Arguments for a call that the project does not make: defaults where there are any, and otherwise open values."""
    call = Call([], {}, node)
    function = source_method(vm, callee, "__init__") if isinstance(callee, Class) else callee
    if function is None:
        is_model = isinstance(callee, Class) and not fields(callee) and is_layer_class(callee)
        config = default_config(vm, callee, call) if isinstance(callee, Class) and is_model else None
        call.args += [config] if config else []
        return call
    arguments, defaults = function.node.args, function.defaults(vm)
    positional = [*arguments.posonlyargs, *arguments.args][isinstance(callee, Class) :]
    for parameter in [*positional, *arguments.kwonlyargs]:
        if parameter.arg in defaults:
            continue
        value = _by_annotation(vm, function, parameter, node, depth)
        if value is None and parameter.arg == "config" and isinstance(callee, Class):
            value = default_config(vm, callee, call)
        value = value or Plain(label=parameter.arg)
        if parameter in positional:
            call.args.append(value)
        else:
            call.kwargs[parameter.arg] = value
    if isinstance(callee, Class) and arguments.vararg is not None:
        call.rest = Plain(label=arguments.vararg.arg)
    return call


def _by_annotation(vm: Machine, function: Function, parameter: ast.arg, node: ast.AST, depth: int) -> Value | None:
    annotation = parameter.annotation
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        annotation = ast.copy_location(ast.Name(annotation.value), annotation)
    if not isinstance(annotation, (ast.Name, ast.Attribute)):
        return None
    frame, vm.frame = vm.frame, Frame(function.where.frame.namespace, function.where.piece, {})
    try:
        cls = vm.evaluate_or_unknown(annotation)
    finally:
        vm.frame = frame
    if isinstance(cls, External) and cls.name in _SCALARS:
        return Plain(_SCALARS[cls.name], parameter.arg)
    if not isinstance(cls, Class) or not depth or "enum.Enum" in cls.described:
        return None
    try:
        return instantiate(vm, cls, assumed_call(vm, cls, node, depth - 1))
    except Raised:
        return None
