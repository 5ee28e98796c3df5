"""Replaces one operation with another of the same meaning that a tracer can record."""

import ast
from collections.abc import Sequence

from modellint.findings import Fix
from modellint.interpreter import Where
from modellint.interpreter.where import span, spanning
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import SAME, bare, operand, require, text
from modellint.models.tensors import Kind, Tensor
from modellint.syntax.nodes import callee_name, dotted
from modellint.tools.tracing.fixes.integers import is_integer, may_be_negative

_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_IN_PLACE = {ast.Add: "add_", ast.Sub: "sub_", ast.Mult: "mul_", ast.Div: "div_", ast.Pow: "pow_"}
_IN_MATH = ("sqrt", "exp", "log", "log2", "log10", "prod")
_SEQUENCE_METHODS = frozenset(dir(list) + dir(dict) + dir(str))


def size_for_len(where: Where, editor: Editor, tensor: Tensor) -> Fix:
    require(common.is_builtin(where, where.node, "len"))
    match where.node, tensor.kind:
        case ast.Call(args=[ast.Attribute(value=owner, attr="shape")]), Kind.SHAPE:
            code = f"{text(where, owner)}.ndim"
        case ast.Call(args=[ast.Call(func=ast.Attribute(value=owner, attr="size"), args=[], keywords=[])]), Kind.SHAPE:
            code = f"{text(where, owner)}.dim()"
        case ast.Call(args=[argument]), Kind.TENSOR if _is_always_tensor(where, argument, tensor):
            code = f"{operand(where, argument)}.size(0)"
        case _:
            raise NoFix
    editor.replace(where, code)
    return editor.safe(f"use `{code}` ({SAME})")


def _is_always_tensor(where: Where, node: ast.expr, tensor: Tensor) -> bool:
    """It is one in this call. Another caller, or the other side of a type test, may bring a list."""
    if not isinstance(node, ast.Name):
        return not tensor.is_guess and not isinstance(node, (ast.Attribute, ast.Subscript))
    function = common.function_of(where)
    for call in ast.walk(function):
        if isinstance(call, ast.Call) and callee_name(call) in ("isinstance", "is_tensor") and call.args:
            require(dotted(call.args[0]) != node.id)
    loops = [one.target for one in ast.walk(function) if isinstance(one, (ast.For, ast.comprehension))]
    require(all(name.id != node.id for target in loops for name in common.bound_by(target)))  # Of a list of lists.
    changes = [span(name)[0] for name in common.stores(function.body) if name.id == node.id]
    parameter = next((one for one in common.parameters_of(function) if one.arg == node.id), None)
    if parameter is None or any(change < span(node)[0] for change in changes):
        return not tensor.is_guess
    if parameter.annotation:
        return where.piece.source.index.origin(dotted(parameter.annotation)) == "torch.Tensor"
    unconditional = [s for s in function.body if not isinstance(s, ast.If) and all(span(s)[0] <= c for c in changes)]
    return any(
        isinstance(use, ast.Attribute) and getattr(use.value, "id", "") == node.id and use.attr not in _SEQUENCE_METHODS
        for use in common.walk(unconditional)
    )


def floor_division(where: Where, editor: Editor, *, only_safe: bool = False) -> Fix:
    """`int(size / 2)`, and `int(size)`. Without a subtraction, sizes give nothing negative to round the other way."""
    require(common.is_builtin(where, where.node, "int"))
    match where.node:
        case ast.Call(args=[argument], keywords=[]) if is_integer(where, argument):
            operands, code = [argument], bare(where, argument)
        case ast.Call(args=[ast.BinOp(left=left, op=ast.Div(), right=right)], keywords=[]):
            require(is_integer(where, left) and is_integer(where, right) and not may_be_negative(where, where.node))
            operands, argument, code = [left, right], where.node.args[0], f"{text(where, left)} // {text(where, right)}"
        case _:
            raise NoFix
    if not all(is_integer(where, part, always=True) for part in operands):
        require(not only_safe)
        editor.changes("a float among its operands would now give a float")
    is_bound_tightly = isinstance(common.parent(where), (ast.BinOp, ast.UnaryOp, ast.Attribute))
    editor.replace(where, f"({code})" if is_bound_tightly and isinstance(argument, (ast.BinOp, ast.UnaryOp)) else code)
    return editor.safe(f"use `{code}` ({SAME})")


def math_floor(where: Where, editor: Editor) -> Fix:
    """`int(size * 0.5)`. FX records the functions of `math`."""
    match where.node:
        case ast.Call(func=callee, args=[_], keywords=[]) if common.is_builtin(where, where.node, "int"):
            require(not may_be_negative(where, where.node))
        case _:
            raise NoFix
    editor.replace(callee, editor.name_for("math.floor"))
    return editor.safe(f"use `math.floor` ({SAME})")


def math_for_numpy(where: Where, editor: Editor, function: str, tensor: Tensor) -> Fix:
    name = function.removeprefix("numpy.")
    match where.node:
        case ast.Call(func=callee, args=[argument], keywords=[]) if name in _IN_MATH:
            require(tensor.kind is Kind.SHAPE if name == "prod" else tensor.kind is Kind.SIZE)
            require(
                not isinstance(argument, (ast.List, ast.Tuple)) and not isinstance(common.parent(where), ast.Attribute)
            )
        case _:
            raise NoFix
    editor.replace(callee, editor.name_for(f"math.{name}"))
    return editor.safe(f"use `math.{name}` ({SAME})")


def sizes_as_tuple(where: Where, editor: Editor) -> Fix:
    call = where.node
    if not isinstance(call, ast.Call) or len(call.args) < 2 or any(isinstance(a, ast.Starred) for a in call.args):
        raise NoFix
    common.surround(editor, call.args[0], call.args[-1], "(", ")")
    return editor.safe(f"pass the sizes as one tuple ({SAME})")


def narrow_for_slice(where: Where, editor: Editor) -> Fix:
    """`table[:, :n]`, where only one axis is cut."""
    node = where.node
    if not isinstance(node, ast.Subscript) or node in common.walk(common.targets_of(where.statement())):
        raise NoFix
    keys = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    dots = [index for index, key in enumerate(keys) if isinstance(key, ast.Constant) and key.value is ...]
    cut = [
        i
        for i, key in enumerate(keys)
        if i not in dots and not (isinstance(key, ast.Slice) and not any(ast.iter_child_nodes(key)))
    ]
    require(len(cut) == 1)
    match keys[cut[0]]:
        case ast.Slice(lower=None | ast.Constant(value=0), upper=ast.expr() as length, step=None):
            start = "0"
        case ast.Slice(lower=ast.expr() as lower, upper=ast.BinOp(left=left, op=ast.Add(), right=length), step=None):
            start = text(where, lower)
            require(start == text(where, left))
        case _:
            raise NoFix
    require(not isinstance(length, ast.UnaryOp))
    axis = cut[0] - len(keys) if dots and dots[0] < cut[0] else cut[0]
    editor.replace(
        where, f"{editor.name_for('torch.narrow')}({text(where, node.value)}, {axis}, {start}, {bare(where, length)})"
    )
    return editor.safe(f"use `torch.narrow` ({SAME})")


def to_for_type(where: Where, editor: Editor) -> Fix:
    match where.node:
        case ast.Call(func=ast.Attribute(attr="type") as method, args=[ast.Attribute(attr="dtype")], keywords=[]):
            editor.replace(spanning(span(method)[1] - len("type"), span(method)[1]), "to")
            return editor.safe(f"use `.to(dtype)` ({SAME})")
    raise NoFix


def drop_as_tensor(where: Where, editor: Editor, tensor: Tensor) -> Fix:
    """`torch.as_tensor` of what is a tensor already."""
    match where.node:
        case ast.Call(args=[value], keywords=keywords) if callee_name(where.node) == "as_tensor":
            require(isinstance(value, (ast.Name, ast.Call)) and not common.is_builtin(where, value, "list", "tuple"))
            require(tensor.kind is Kind.TENSOR and _is_always_tensor(where, value, tensor))
            require(not isinstance(value, ast.Name) or isinstance(where.frame.vars.get(value.id), Tensor))
            require(all(one.arg in ("dtype", "device") for one in keywords))
        case _:
            raise NoFix
    settings = ", ".join(f"{one.arg}={bare(where, one.value)}" for one in keywords)
    editor.replace(where, operand(where, value) + (f".to({settings})" if settings else ""))
    return editor.safe(f"{'use `.to`' if settings else 'use the tensor itself'} ({SAME})")


def in_place_method(where: Where, editor: Editor) -> Fix:
    statement = where.statement()
    if not isinstance(statement, ast.AugAssign) or type(statement.op) not in _IN_PLACE:
        raise NoFix
    method = _IN_PLACE[type(statement.op)]
    editor.replace(statement, f"{text(where, statement.target)}.{method}({bare(where, statement.value)})")
    return editor.safe(f"use `{method}` ({SAME})")


def out_of_place(where: Where, editor: Editor) -> Fix:
    """`total += value`, `total.add_(value)` as a statement, or `zeros(...).scatter_(...)`."""
    effect = "same checkpoint keys; another name for the old tensor no longer sees the change, and the dtype may widen"
    match where.node, where.statement():
        case ast.AugAssign(target=ast.Name(id=name), op=operator, value=value), _ if type(operator) in _SIGNS:
            code = f"{name} = {name} {_SIGNS[type(operator)]} {operand(where, value)}"
            editor.replace(where.node, code)
        case ast.Call(func=ast.Attribute(value=ast.Call() | ast.Name() as tensor, attr=method) as callee), statement:
            if isinstance(tensor, ast.Name):
                require(isinstance(statement, ast.Expr) and statement.value is where.node)
                common.surround(editor, tensor, tensor, f"{tensor.id} = ", "")
            editor.replace(spanning(span(callee)[1] - 1, span(callee)[1]), "")
            return editor.unsafe(f"use `{method[:-1]}` ({effect})")
        case _:
            raise NoFix
    return editor.unsafe(f"make a new tensor ({effect})")


def detach_for_data(where: Where, editor: Editor) -> Fix:
    """Autograd notices a write through `detach()`, and not one through `.data`, so those are left alone."""
    holder, statement = common.parent(where), where.statement()
    require(not (isinstance(holder, ast.Attribute) and holder.attr.endswith("_")))
    require(isinstance(holder, (ast.BinOp, ast.Return, ast.Compare, ast.Call, ast.Attribute)))
    require(
        isinstance(statement, (ast.Assign, ast.Return)) and where.node not in common.walk(common.targets_of(statement))
    )
    end = span(where.node)[1]
    editor.replace(spanning(end - len("data"), end), "detach()")
    return editor.safe(f"use `detach()` ({SAME})")


def without_validation(where: Where, editor: Editor) -> Fix:
    call = where.node
    if not isinstance(call, ast.Call) or any(keyword.arg in (None, "validate_args") for keyword in call.keywords):
        raise NoFix
    end = max(span(argument)[1] for argument in (*call.args, *(keyword.value for keyword in call.keywords)))
    editor.replace(spanning(end, end), ", validate_args=False")
    return editor.unsafe(f"pass `validate_args=False` ({SAME}; a bad argument no longer raises)")


def keep_tensor(where: Where, editor: Editor) -> Fix:
    """`.item()` or `float()`, when the number goes only into arithmetic."""
    match where.node:
        case ast.Call(func=ast.Attribute(value=tensor, attr="item"), args=[]):
            pass
        case ast.Call(args=[tensor]) if common.is_builtin(where, where.node, "float"):
            pass
        case _:
            raise NoFix
    uses: Sequence[ast.AST] = [where.node]
    match where.statement():
        case ast.Assign(targets=[ast.Name(id=name)], value=value) if value is where.node:
            uses = [use for use in common.loads(common.function_of(where).body) if use.id == name]
    require(all(isinstance(common.parent(where.at(use)), ast.BinOp) for use in uses))
    require(not any(_needs_number(holder) for use in uses for holder in where.at(use).enclosing()))
    editor.replace(where, f"{operand(where, tensor)}.detach()")
    return editor.unsafe("keep it a tensor (same checkpoint keys; the arithmetic now has the tensor's precision)")


def _needs_number(node: ast.AST) -> bool:
    return isinstance(node, (ast.List, ast.Tuple, ast.Slice, ast.keyword, ast.JoinedStr))


def draw_on_device(where: Where, editor: Editor) -> Fix:
    """A traced `device` makes FX record `torch.rand(...)`."""
    call = where.node
    if not isinstance(call, ast.Call) or not call.args or call.keywords:
        raise NoFix
    function = where.piece.source.index.origin(dotted(call.func))
    require(function in ("torch.rand", "torch.randn", "torch.randint", "torch.randperm"))
    require(isinstance(common.parent(where), ast.BinOp) and not isinstance(where.statement(), (ast.If, ast.While)))
    values = [(name.id, where.frame.vars.get(name.id)) for name in common.loads([where.statement()])]
    traced = [
        name for name, value in values if isinstance(value, Tensor) and value.traced and value.kind is Kind.TENSOR
    ]
    require(traced)
    end = span(call.args[-1])[1]
    editor.replace(spanning(end, end), f", device={traced[0]}.device")
    return editor.unsafe(f"draw on `{traced[0]}.device` (same checkpoint keys; on a GPU the seed gives other values)")
