"""What a function's own statements say about a number. The values of one call may not hold for the next."""

import ast
from collections.abc import Iterator

from modellint.interpreter import Const, Instance, Plain, Value, Where
from modellint.lint import queries as common
from modellint.models.tensors import Kind, Tensor
from modellint.syntax.nodes import callee_name, dotted

_WHOLE_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Mod)  # In TorchScript `int ** int` is a float.


def is_integer(where: Where, node: ast.AST, *, always: bool = False, seen: frozenset[str] = frozenset()) -> bool:
    """Whether an expression is an int, in TorchScript too. With `always`, whatever the callers and constructor get."""

    def holds(*parts: ast.AST) -> bool:
        return all(is_integer(where, part, always=always, seen=seen) for part in parts)

    match node:
        case ast.Constant(value=number):
            return type(number) is int
        case ast.BinOp(op=operator) if isinstance(operator, _WHOLE_OPERATORS):
            return holds(node.left, node.right)
        case ast.UnaryOp(op=ast.USub()):
            return holds(node.operand)
        case ast.Subscript(value=shape) if common.is_shape(shape):
            return not isinstance(node.slice, ast.Slice)
        case ast.Call(func=ast.Attribute(value=owner, attr=name)) if dotted(owner) != "math":
            return name in ("numel", "dim") or (name == "size" and bool(node.args))
        case ast.Call() if callee_name(node) in ("min", "max", "abs"):
            return holds(*node.args)
        case ast.Call():
            return callee_name(node) in ("floor", "ceil", "len", "int")
        case ast.Name(id=name):
            return name in seen or _is_integer_variable(where, name, always, seen | {name})
        case ast.Attribute(attr="ndim"):
            return True
        case ast.Attribute(value=ast.Name(id=name), attr=attribute):
            holder = where.frame.vars.get(name)
            if not isinstance(holder, Instance) or not _holds_int(holder.attrs.get(attribute)):
                return False
            store = holder.stores.get(attribute)
            return not always or (store is not None and _stores_integer(store, seen))
    return False


def _holds_int(value: Value | None) -> bool:
    return (isinstance(value, Const) and type(value.value) is int) or (isinstance(value, Plain) and value.type is int)


def _stores_integer(store: Where, seen: frozenset[str]) -> bool:
    key, statement = f"{store.piece.start}:{getattr(store.node, 'col_offset', 0)}", store.node
    if key in seen or store.frame.function is None or not isinstance(statement, (ast.Assign, ast.AnnAssign)):
        return False
    values = statement.value.elts if isinstance(statement.value, ast.Tuple) else [statement.value]
    stores = frozenset({key, *(name for name in seen if not name.isidentifier())})
    return all(value is not None and is_integer(store, value, always=True, seen=stores) for value in values)


def _is_integer_variable(where: Where, name: str, always: bool, seen: frozenset[str]) -> bool:
    value, function = where.frame.vars.get(name), common.function_of(where)
    if not _holds_int(value) and not (isinstance(value, Tensor) and value.kind in (Kind.SIZE, Kind.META)):
        return False
    for parameter in common.parameters_of(function):
        is_open = not always and parameter.annotation is None and _holds_int(value)
        if parameter.arg == name and dotted(parameter.annotation) != "int" and not is_open:
            return False
    return all(
        is_integer(where, source, always=always, seen=seen)
        if is_whole
        else common.is_shape(source) or callee_name(source) == "range" or not always
        for source, is_whole in _sources(function, name)
    )


def _sources(function: ast.FunctionDef, name: str) -> Iterator[tuple[ast.AST, bool]]:
    """What each assignment gives a variable, and whether it gets the whole of that, not an item."""
    for node in common.walk(function.body):
        value = node.iter if isinstance(node, ast.For) else getattr(node, "value", None) or node
        if isinstance(node, ast.AugAssign):
            value = ast.BinOp(node.target, node.op, node.value)
        for target in common.targets_of(node):
            pairs: list[tuple[ast.AST, ast.AST]] = [(target, value)]
            if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and len(target.elts) == len(value.elts):
                pairs = list(zip(target.elts, value.elts))
            for part, source in pairs:
                if any(bound.id == name for bound in common.bound_by(part)):
                    yield source, isinstance(part, ast.Name) and not isinstance(node, ast.For)


def may_be_negative(where: Where, node: ast.AST) -> bool:
    """Whether a subtraction or a negative number goes into a computation on sizes. `int()` then rounds upwards."""
    function, pending, seen = common.function_of(where), [node], set()
    while pending:
        match part := pending.pop():
            case ast.BinOp(op=ast.Sub()) | ast.UnaryOp(op=ast.USub()):
                return True
            case ast.Call() if callee_name(part).startswith(("log", "sin", "cos", "tan")):
                return True
            case ast.Attribute(value=ast.Name(id=name), attr=attribute):
                owner = where.frame.vars.get(name)
                if isinstance(owner, Instance) and _is_negative(owner.attrs.get(attribute)):
                    return True
            case ast.Name(id=name) if name not in seen:
                seen.add(name)
                if _is_negative(value := where.frame.vars.get(name)):
                    return True
                if not isinstance(value, Tensor) or value.kind is not Kind.TENSOR:
                    pending += [source for source, _ in _sources(function, name)]
            case ast.Subscript():
                pending.append(part.value)
            case _ if not common.is_shape(part) and callee_name(part) != "size":
                pending += ast.iter_child_nodes(part)
    return False


def _is_negative(value: Value | None) -> bool:
    return isinstance(value, Const) and isinstance(value.value, (int, float)) and value.value < 0
