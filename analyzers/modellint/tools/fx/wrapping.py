"""Which names `torch.fx.wrap` hides from FX. It patches the globals of the file that calls it, and no other."""

import ast

from modellint.interpreter import Call, External, Frame, Function, Machine, Namespace
from modellint.syntax.nodes import dotted

_WRAP = External("torch.fx.wrap")


def is_wrapped(vm: Machine, call: Call, function: Function | None) -> bool:
    callee = call.node.func if isinstance(call.node, ast.Call) else None
    if isinstance(callee, ast.Name):
        name = callee.id
        if name in vm.frame.vars and function is not None and vm.frame.piece.uses(function.name):
            name = function.name  # The variable was given the global, which is patched while tracing.
        return name in _wrapped_names(vm, vm.frame.namespace) and name not in vm.frame.vars
    if isinstance(callee, ast.Attribute) and function is not None and function.owner is None:
        return callee.attr == function.name and callee.attr in _wrapped_names(vm, function.where.frame.namespace)
    return False


def may_return_none(function: Function) -> bool:
    """By its annotation. FX never runs it, and so neither does the analysis."""
    annotation = getattr(function.node, "returns", None)
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        try:
            annotation = ast.parse(annotation.value.strip(), mode="eval").body
        except (SyntaxError, ValueError):
            return False
    return annotation is not None and not isinstance(annotation, ast.Constant) and _allows_none(annotation)


def _allows_none(annotation: ast.expr) -> bool:
    match annotation:
        case ast.BinOp(left=left, right=right):
            return _allows_none(left) or _allows_none(right)
        case ast.Subscript(value=kind, slice=ast.Tuple(elts=members)) if dotted(kind).endswith("Union"):
            return any(map(_allows_none, members))
        case ast.Subscript(value=kind):
            return dotted(kind).endswith("Optional")
    return isinstance(annotation, ast.Constant) and annotation.value is None


def _wrapped_names(vm: Machine, namespace: Namespace) -> frozenset[str]:
    names = namespace.notes.get("fx.wrap")
    if not isinstance(names, frozenset):
        names = namespace.notes["fx.wrap"] = frozenset(_scan(vm, namespace))
    return names


def _scan(vm: Machine, namespace: Namespace) -> set[str]:
    source = namespace.module.source
    names: set[str] = set()
    if source is None or "wrap" not in source.text:
        return names
    frame = vm.frame
    try:
        for piece in source.pieces:
            if piece.kind in ("def", "other") and "wrap" in piece.text and (piece.decorators or not piece.name):
                vm.frame = Frame(namespace, piece, {})
                for statement in piece.tree():
                    names |= _wrapped_by(vm, statement)
    finally:
        vm.frame = frame
    return names


def _wrapped_by(vm: Machine, statement: ast.stmt) -> set[str]:
    def is_wrap(node: ast.expr) -> bool:
        return isinstance(node, (ast.Name, ast.Attribute)) and vm.evaluate_or_unknown(node) == _WRAP

    names = set()
    for node in ast.walk(statement):
        match node:
            case ast.FunctionDef(name=name, decorator_list=decorators) if any(map(is_wrap, decorators)):
                names.add(name)
            case ast.Call(func=callee, args=[ast.Constant(value=str(name)) | ast.Name(id=name)]) if is_wrap(callee):
                names.add(name)
    return names
