"""Which parts of a file are evaluated, and with what arguments."""

import ast
import re
from functools import cache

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
from modellint.interpreter.python.records import fields
from modellint.libraries.transformers.bases import default_config
from modellint.models.events import EVIDENCE
from modellint.models.layers import is_layer_class
from modellint.syntax import Piece, Source

FEW = 4
STEPS_FOR_FEW = 4_000
STEPS_FOR_ANY = 400
STEPS_FOR_NEW_OPTIONS = 800
STEPS_FOR_NEW_NAMES = 1_500
_REFERENCE = re.compile(r"(?<!\w)(?<!def )")
_NO_REFERENCE_END = re.compile(r"\w|=[^=]")
_OPTION = re.compile(r"""\w+=(?:True|['"]\w+['"])""")
_CALLED = re.compile(r"\b(\w+)\(")
_DOTTED = re.compile(r"(?<![\w.])[A-Za-z_][\w.]*")
_RETURNS = re.compile(r"\breturn\b")
_SCALARS = {f"builtins.{kind.__name__}": kind for kind in (int, float, bool, str)}


def is_script(world: World, namespace: Namespace, source: Source) -> bool:
    """Whether the module's own statements build a model or call a tool."""
    return any(
        piece.kind == "other" and is_relevant(world, namespace, piece, calls_only=True) for piece in source.pieces
    )


def run_script(vm: Machine, namespace: Namespace, source: Source) -> None:
    """Run the top-level statements as `__main__`. Definitions and plain imports are still evaluated on demand."""
    variables = vm.globals[namespace.module.path] = {"__name__": Const("__main__")}
    tables = {piece for name in namespace.registries.tables for piece in source.bindings[name]}
    vm.imported.add(namespace)
    vm.run_pieces(namespace, [p for p in source.pieces if p.kind == "other" and p not in tables], variables)


def functions(source: Source) -> tuple[list[Piece], list[Piece]]:
    """The top-level functions that nothing in the file names, and the others."""
    pieces = [piece for piece in source.pieces if piece.kind == "def"]
    named = {piece for piece in pieces if _is_named(piece.name, source.skeleton)}
    return [piece for piece in pieces if piece not in named], [piece for piece in pieces if piece in named]


def _is_named(name: str, text: str) -> bool:
    """Whether the name stands whole anywhere but in its `def`, and not as a keyword argument."""
    at = -1
    while (at := text.find(name, at + 1)) >= 0:
        if _REFERENCE.match(text, at) and not _NO_REFERENCE_END.match(text, at + len(name)):
            return True
    return False


class FactoryFilter:
    """A model zoo has dozens of factories a file, which mostly differ in sizes.

    The more steps they have used, the more a function must add. One with a lambda or a target call always counts.
    """

    def __init__(self, source: Source, count: int) -> None:
        self._source = source
        self._is_small = count <= FEW
        self._named: set[str] = set()
        self.steps = 0

    def admits(self, piece: Piece) -> bool:
        text = self._source.skeleton[piece.start : piece.end]
        if (self._is_small and self.steps < STEPS_FOR_FEW) or "lambda" in text or _calls_target(text):
            return True
        if self.steps >= STEPS_FOR_NEW_NAMES and _RETURNS.search(text):
            return False  # A function that returns nothing is a script rather than a factory.
        words = set(_DOTTED.findall(text)) - {piece.name}
        named = {word for word in words if word.partition(".")[0] in self._source.bindings}
        if self.steps < STEPS_FOR_NEW_OPTIONS:
            named.update(_OPTION.findall(piece.text))
        is_admitted = self.steps < STEPS_FOR_ANY or not named <= self._named
        self._named |= named
        return is_admitted


def _calls_target(text: str) -> bool:
    return not _target_names().isdisjoint(_CALLED.findall(text))


@cache
def _target_names() -> set[str]:
    return {name.rpartition(".")[2] for name in EVIDENCE} - {"deepcopy", "create_model"}


def outermost_first(classes: list[Piece]) -> list[Piece]:
    """Classes that no other names come first, as building them builds the rest with real arguments."""
    texts = {piece.name: piece.source.skeleton[piece.start : piece.end] for piece in classes}
    named = {name for name in texts if any(name in text for owner, text in texts.items() if name not in owner)}
    return sorted(classes, key=lambda piece: (piece.name in named, -piece.start))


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
