"""Which parts of a file are evaluated, and with what arguments."""

import ast
import os

from modellint.engine.relevance import drives_framework, is_relevant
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
from modellint.interpreter.conventions import Convention
from modellint.interpreter.described import each
from modellint.interpreter.python.records import fields
from modellint.interpreter.registrations import tests_module_name
from modellint.libraries.transformers.bases import default_config
from modellint.models.annotations import Symbols, annotated_meta
from modellint.models.inputs import input_tensor
from modellint.models.layers import is_layer_class
from modellint.syntax import Piece, Source
from modellint.syntax.names import WORD
from modellint.syntax.nodes import dotted, root_name, walk

_SCALARS = {f"builtins.{kind.__name__}": kind for kind in (int, float, bool, str)}
_MAKERS = {name for own in ("torch", "paddle") for name in each(own, "randn rand randint zeros ones empty full arange")}


def is_script(world: World, namespace: Namespace, source: Source) -> bool:
    """Whether the module's own statements build a model, call a tool or make tensors, or may do so by a registry."""
    statements = [piece for piece in source.pieces if piece.kind == "other"]
    if any(is_relevant(world, namespace, piece, calls_only=True) or has_sizes(piece) for piece in statements):
        return True
    is_imported = world.project.is_file(os.path.join(os.path.dirname(source.path), "__init__.py"))
    return any(
        drives_framework(world, namespace, piece) for piece in statements if not is_imported or tests_module_name(piece)
    )


def has_sizes(piece: Piece) -> bool:
    """Whether code with no model in it has tensors of known shapes: it makes them itself, or its annotations say."""
    origin = piece.source.index.origin
    node = next(iter(piece.tree()), None) if piece.kind == "def" else None
    if isinstance(node, ast.FunctionDef) and (given := [*node.args.posonlyargs, *node.args.args]):
        kinds = [part.value for one in given for part in walk([one]) if isinstance(part, ast.Subscript)]
        return any(origin(dotted(kind)).startswith("jaxtyping.") for kind in kinds)
    return any(called and origin(name) in _MAKERS for name, called in piece.references.globals.items())


def run_script(vm: Machine, namespace: Namespace, source: Source) -> None:
    """Run the top-level statements as `__main__`. Definitions and plain imports are still evaluated on demand."""
    variables = vm.globals[namespace.module.path] = {"__name__": Const("__main__")}
    tables = {piece for name in namespace.registries.tables for piece in source.bindings[name]}
    vm.imported.add(namespace)
    vm.run_pieces(namespace, [p for p in source.pieces if p.kind == "other" and p not in tables], variables)


def functions(source: Source) -> tuple[list[Piece], list[Piece]]:
    """The top-level functions that nothing in the file names, and the others."""
    pieces = [piece for piece in source.pieces if piece.kind == "def"]
    named = _named_by(pieces, source.pieces)
    return [piece for piece in pieces if piece not in named], [piece for piece in pieces if piece in named]


def _named_by(definitions: list[Piece], others: list[Piece]) -> set[Piece]:
    """The definitions that another of these statements refers to. Only the parts that spell a name are parsed."""
    waiting = {piece.name: piece for piece in definitions}
    for other in others:
        for part in (other.members or [other]) if waiting else ():
            if names := waiting.keys() & set(WORD.findall(part.skeleton)) - {other.name}:
                for name in names.intersection(chain.partition(".")[0] for chain in part.references.globals):
                    del waiting[name]
        for base in (base for node in other.tree() for base in getattr(node, "bases", ())) if other.members else ():
            waiting.pop(root_name(base), None)
    return {piece for piece in definitions if piece.name not in waiting}


def outermost_first(classes: list[Piece]) -> list[Piece]:
    """Classes that no other names come first, as building them builds the rest with real arguments."""
    named = _named_by(classes, classes)
    return sorted(classes, key=lambda piece: (piece in named, -piece.start))


def assumed_call(vm: Machine, callee: Function | Class, node: ast.AST, depth: int = 2) -> Call:
    """Arguments for a call that the project does not make: defaults where there are any, and otherwise open values."""
    call = Call([], {}, node)
    function = source_method(vm, callee, "__init__") if isinstance(callee, Class) else callee
    if function is None:
        is_model = isinstance(callee, Class) and not fields(callee) and is_layer_class(callee)
        config = default_config(vm, callee, call) if isinstance(callee, Class) and is_model else None
        call.args += [config] if config else []
        return call
    function = _with_parameters(function)
    arguments, defaults = function.node.args, function.defaults(vm)
    positional = [*arguments.posonlyargs, *arguments.args][isinstance(callee, Class) :]
    symbols: Symbols = {}
    for parameter in [*positional, *arguments.kwonlyargs]:
        if parameter.arg in defaults:
            continue
        value = _by_annotation(vm, function, parameter, node, depth)
        if isinstance(callee, Function) and (meta := annotated_meta(function.where, parameter.annotation, symbols)):
            value = tensor = input_tensor(function.where.at(parameter), parameter.arg)
            tensor.meta = meta
        if value is None and Convention.CONFIG_PARAMETER.fits(parameter.arg) and isinstance(callee, Class):
            value = default_config(vm, callee, call)
        value = value or Plain(label=parameter.arg)
        if parameter in positional:
            call.args.append(value)
        else:
            call.kwargs[parameter.arg] = value
    if isinstance(callee, Class) and arguments.vararg is not None:
        call.rest = Plain(label=f"*{arguments.vararg.arg}")
    return call


def _with_parameters(function: Function) -> Function:
    """A wrapper that takes `*args` alone has the parameters of what it wraps."""
    seen = {function}
    while function.node.args.vararg and not function.node.args.args:
        if not isinstance(wrapped := function.attrs.get("__wrapped__"), Function) or wrapped in seen:
            break
        seen.add(function := wrapped)
    return function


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
    calls = (part.func for part in walk([function.node]) if isinstance(part, ast.Call))
    if function.name == "__init__" and is_layer_class(cls) and parameter.arg in map(dotted, calls):
        return None  # A constructor that calls it wants such a class, whatever the annotation says.
    try:
        return instantiate(vm, cls, assumed_call(vm, cls, node, depth - 1))
    except Raised:
        return None
