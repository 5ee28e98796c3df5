"""Give each expression its type, and refuse the Python values that have none."""

from __future__ import annotations

import ast
import builtins
from typing import TYPE_CHECKING

from modellint.interpreter import UNKNOWN, Const, External, Instance, Value, Where
from modellint.syntax import Piece
from modellint.syntax.nodes import walk
from modellint.tools.torchscript.compiler.attributes import read_attribute
from modellint.tools.torchscript.compiler.calls import compile_call
from modellint.tools.torchscript.compiler.conditions import compile_test
from modellint.tools.torchscript.compiler.containers import display, loop_items, subscript
from modellint.tools.torchscript.compiler.heap import is_data, is_module
from modellint.tools.torchscript.compiler.indexing import slice_bounds
from modellint.tools.torchscript.compiler.operators import operate
from modellint.tools.torchscript.compiler.scope import assigned_names
from modellint.tools.torchscript.compiler.terms import Poisoned, Term, Unrolled, type_of
from modellint.tools.torchscript.compiler.types import (
    ANY,
    BOOL,
    FLOAT,
    INT,
    NUMBERS,
    SLICE,
    STR,
    TENSOR,
    Type,
    list_of,
    unify,
)
from modellint.tools.tracing.lookups import is_function, is_table

if TYPE_CHECKING:
    from modellint.tools.torchscript.compiler.body import Body


def evaluate(body: Body, node: ast.expr, hinted: bool) -> Term:
    """`hinted` says that an annotation gives the type, which an empty list and `tolist()` depend on."""
    match node:
        case ast.Constant(value=value):
            return Const(value)
        case ast.Name():
            return _name(body, node)
        case ast.Attribute():
            return read_attribute(body, node)
        case ast.Call():
            return compile_call(body, node, hinted)
        case ast.Subscript():
            return subscript(body, node)
        case ast.Tuple() | ast.List() | ast.Dict():
            return display(body, node, hinted)
        case ast.BinOp(op=operator, left=left, right=right):
            return arithmetic(body, node, operator, left, right)
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number))):
            return Const(-number)
        case ast.BoolOp():
            return _as_bool(body, node)
        case ast.UnaryOp(op=ast.Not()) | ast.Compare(ops=[ast.Is() | ast.IsNot()]) if _is_test(node):
            compile_test(body, node)
            return BOOL
        case ast.UnaryOp(op=ast.USub() | ast.Invert() as sign, operand=operand):
            return operate(body, node, type(sign).__name__, [_operand(body, operand)])
        case ast.Compare():
            return _comparison(body, node)
        case ast.IfExp():
            return _conditional(body, node, hinted)
        case ast.ListComp() | ast.GeneratorExp() | ast.DictComp():
            return _comprehension(body, node)
        case ast.JoinedStr(values=parts):
            for part in parts:
                if isinstance(part, ast.FormattedValue):
                    body.evaluate(part.value)
            return STR
        case ast.Slice():
            slice_bounds(body, node)
            return SLICE
        case ast.NamedExpr(target=target, value=inner):
            body.scope.set(target.id, type_of(body.evaluate(inner)))
    return ANY


def _is_test(node: ast.expr) -> bool:
    last = node.comparators[0] if isinstance(node, ast.Compare) else ast.Constant(None)
    return isinstance(last, ast.Constant) and last.value is None


def _as_bool(body: Body, node: ast.BoolOp) -> Type:
    """Python gives one of the operands, and TorchScript gives whether that is true."""
    compile_test(body, node)
    last = body.tested_types.get(node.values[-1], BOOL)
    if last in (INT, FLOAT) and isinstance(node.op, ast.Or):
        body.reject("or-gives-bool", node, second=str(last))
        return last
    return BOOL if last in (BOOL, TENSOR) else ANY


def _name(body: Body, node: ast.Name) -> Term:
    local = body.scope.find(node.id)
    if isinstance(local, Poisoned):
        body.reject(local.reason, node, {"decided": local.where}, None, **local.words)
        body.scope.blur_everywhere(node.id)
        return ANY
    if local is not None:
        return local
    value = body.vm.evaluate_or_unknown(node)
    if body.hidden_by is not None and not (isinstance(value, External) and value.name.startswith("builtins.")):
        body.reject("hidden-globals", body.hidden_by, {"used": body.vm.where(node)}, None, name=node.id)
        body.hidden_by = None
    if value is UNKNOWN and _is_undefined(body, node.id):
        body.reject("undefined-name", node, name=node.id)
    if is_module(value) and node in body.callees:
        return body.excused(ANY)  # It stays a call into Python.
    if is_module(value) or (is_data(value) and not is_table(value)):
        is_captured = any(node.id in scope for scope in body.function.closure)
        causes = _origin(body) if is_captured else None
        body.reject("captured-value" if is_captured else "global-value", node, causes, value, name=node.id)
        return ANY
    return ANY if value is UNKNOWN or isinstance(value, Const) else value


def _is_undefined(body: Body, name: str) -> bool:
    """Whether nothing in the file can bind it. Python notices that only on a line that runs."""
    source = body.function.where.piece.source
    if (
        name in assigned_names(body.node.body)
        or body.function.closure
        or source.index.stars
        or source.bindings.get(name)
        or hasattr(builtins, name)
    ):
        return False
    writers = [*source.index.users("globals"), *source.index.users("exec"), *source.index.users(name)]
    return not name.startswith("__") and not any(
        piece.uses("globals") or piece.uses("exec") or _binds(piece, name) for piece in writers
    )


def _binds(piece: Piece, name: str) -> bool:
    return any(isinstance(node, ast.Global) and name in node.names for node in walk(piece.tree()))


def _origin(body: Body) -> dict[str, Where]:
    """Where the function being compiled was defined, and where its caller's module stored it."""
    caller = body.vm.frame.caller
    holder = caller.receiver if caller else None
    causes = {"defined": body.function.where}
    for name, value in holder.attrs.items() if isinstance(holder, Instance) else ():
        if value is body.function and isinstance(holder, Instance) and name in holder.stores:
            causes["stored"] = holder.stores[name]
    return causes


def _operand(body: Body, node: ast.expr) -> tuple[Type, ast.expr]:
    return type_of(body.value(node)), node


def arithmetic(body: Body, node: ast.AST, operator: ast.operator, left_node: ast.expr, right_node: ast.expr) -> Type:
    operands = [_operand(body, left_node), _operand(body, right_node)]
    left, right = operands[0][0], operands[1][0]
    if isinstance(operator, ast.Mod) and left == STR:
        return STR
    if left.kind == right.kind == "tuple" and isinstance(operator, ast.Add):
        return Type("tuple", left.items + right.items)
    return operate(body, node, type(operator).__name__, operands)


def _comparison(body: Body, node: ast.Compare) -> Type:
    nodes = [node.left, *node.comparators]
    terms, results = [body.value(operand) for operand in nodes], []
    for index, sign in enumerate(node.ops):
        left, right = terms[index : index + 2]
        operands = [(type_of(term), at) for term, at in zip((left, right), nodes[index:])]
        if isinstance(sign, (ast.In, ast.NotIn)):
            if is_table(right):
                body.reject("global-value", nodes[index + 1], name=body.vm.where(nodes[index + 1]).text)
            operate(body, node, "In", operands[::-1])
            results.append(BOOL)
        elif isinstance(sign, (ast.Is, ast.IsNot)):
            results.append(BOOL)
        elif isinstance(sign, (ast.Eq, ast.NotEq)) and _rejects_equality(body, node, left, right):
            results.append(ANY)
        else:
            results.append(operate(body, node, type(sign).__name__, operands))
    return results[0] if len(results) == 1 else BOOL


def _rejects_equality(body: Body, node: ast.Compare, left: Term, right: Term) -> bool:
    if is_function(left) and isinstance(left, Value):
        body.reject("function-tested", node.left, body.stored_at(node.left), left)
    elif isinstance(node.left, ast.Call) and body.external_name(node.left.func) == "builtins.type":
        body.reject("python-builtin", node.left, name="type")
    elif isinstance(right, Const) and right.value is None and is_module(left):
        body.reject("compared-with-none", node)
    elif type_of(right) == STR and type_of(left) in (TENSOR, *NUMBERS):
        words = {"name": body.vm.where(node.left).text, "given": str(type_of(left))}
        body.reject("compared-with-text", node, body.stored_at(node.left), None, **words)
    else:
        return False
    return True


def _conditional(body: Body, node: ast.IfExp, hinted: bool) -> Term:
    test = compile_test(body, node.test)
    if test.kind == "unknown":
        return ANY
    terms = []
    for holds, side, way in ((True, node.body, test), (False, node.orelse, test.negated())):
        if way.kind != "false":
            with body.assuming(way, UNKNOWN, holds, node.test):
                body.scope.blocks.append(dict(way.if_true))
                terms.append(body.evaluate(side, hinted=hinted))
                body.scope.blocks.pop()
    if len(terms) == 1:
        return terms[0]
    first, second = map(type_of, terms)
    if test.kind == "setup":
        return first if first == second else ANY
    if all(is_function(term) or is_module(term) for term in terms):
        body.reject("callable-chosen", node)
        return ANY
    joined = unify(first, second)
    if joined is None and not hinted:
        fact = body.reject("expression-types", node, first=str(first), second=str(second))
        fact.flag = fact.flag or test.flag
    return joined or ANY


def _comprehension(body: Body, node: ast.ListComp | ast.GeneratorExp | ast.DictComp) -> Type:
    if len(node.generators) > 1 or node.generators[0].ifs:
        return ANY  # Already refused.
    clause = node.generators[0]
    items = loop_items(body, body.evaluate(clause.iter), clause.iter)
    results = set()
    for item in dict.fromkeys(items.items) if isinstance(items, Unrolled) else [items]:
        with body.own_scope():
            body.bind(clause.target, item)
            parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
            results.add(tuple(type_of(body.evaluate(part)) for part in parts))
    only = results.pop() if len(results) == 1 else (ANY, ANY)
    return Type("dict", only) if isinstance(node, ast.DictComp) else list_of(only[0])
