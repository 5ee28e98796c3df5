"""Keeps a tensor where a number was taken out of it, and a count in a buffer."""

import ast

from modellint.findings import Fix
from modellint.interpreter import Value, Where, constant
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import SAME, bare, operand, require
from modellint.models.tensors import Kind, Tensor
from modellint.syntax.nodes import callee_name, dotted, occurrences
from modellint.tools.dynamo.facts import CounterAdvanced
from modellint.tools.tracing.traced_values import is_check

_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div)


def keep_tensor(where: Where, editor: Editor, tensor: Value | None) -> Fix:
    match where.node:
        case ast.Call(func=ast.Attribute(value=source, attr="item"), args=[]):
            pass
        case ast.Call(args=[source]) if common.is_builtin(where, where.node, "float"):
            require(isinstance(tensor, Tensor) and (tensor.meta.dtype or "").startswith("float"))
        case _:
            raise NoFix
    if not isinstance(tensor, Tensor) or not tensor.meta.ranked or tensor.meta.sizes or tensor.meta.dtype == "bool":
        raise NoFix
    require(_takes_tensor(where))
    has_no_gradient = (tensor.meta.dtype or "").startswith("int") or is_check(where)
    editor.replace(where, operand(where, source) + ("" if has_no_gradient else ".detach()"))
    return editor.unsafe(f"keep it a tensor ({SAME}, but for rounding)")


def _takes_tensor(where: Where) -> bool:
    """Whether all that is done with the value at this node works alike for a tensor of no dimensions."""
    match holder := common.parent(where):
        case ast.BinOp(left=left, op=operator, right=right) if isinstance(operator, _ARITHMETIC):
            other = right if left is where.node else left
            return _is_tensor(where, other) or (_is_number(where, other) and _takes_tensor(where.at(holder)))
        case ast.AugAssign(target=target, op=operator, value=value) if isinstance(operator, _ARITHMETIC):
            return value is where.node and _is_tensor(where, target)
        case ast.Compare(ops=[operator]) if not isinstance(operator, (ast.In, ast.NotIn, ast.Is, ast.IsNot)):
            return _takes_tensor(where.at(holder))
        case ast.Assign(targets=[ast.Name(id=name)]):
            body = common.function_of(where).body
            reads = [node for node in common.loads(body) if node.id == name]
            is_single = sum(node.id == name for node in common.stores(body)) == 1
            return is_single and bool(reads) and all(_takes_tensor(where.at(node)) for node in reads)
        case ast.If(body=[ast.Raise(exc=ast.Call(args=[ast.Constant()] | []))]) | ast.Assert(msg=None | ast.Constant()):
            return is_check(where)
    return False


def _is_tensor(where: Where, node: ast.AST) -> bool:
    value = where.frame.vars.get(node.id) if isinstance(node, ast.Name) else None
    return isinstance(value, Tensor) and value.kind is Kind.TENSOR


def _is_number(where: Where, node: ast.AST) -> bool:
    if isinstance(node, ast.Name):
        return type(constant(where.frame.vars.get(node.id))) in (int, float)
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)


def python_product(where: Where, editor: Editor) -> Fix:
    match where.node:
        case ast.Call(args=[ast.Call(args=[factors], keywords=[]) as inner]) if callee_name(inner) == "prod":
            require(common.is_builtin(where, where.node, "int"))
            require(editor.source.index.origin(dotted(inner.func)) == "numpy.prod")
            editor.replace(inner, f"{editor.name_for('math.prod')}({bare(where, factors)})")
            return editor.unsafe(f"use `math.prod` ({SAME}; it takes only a flat sequence)")
    raise NoFix


def count_in_buffer(fact: CounterAdvanced, editor: Editor) -> Fix:
    """Only where nothing but arithmetic reads the count, in the whole file."""
    start = fact.start
    if start is None or start.path != editor.where.path or not start.frame.name.endswith(".__init__"):
        raise NoFix
    match statement := start.statement():
        case ast.Assign(targets=[ast.Attribute(value=ast.Name(id=owner)) as first], value=ast.Constant(value=int(n))):
            pass
        case _:
            raise NoFix
    counted = common.targets_of(fact.where.statement())
    for piece in editor.source.pieces:
        for member in piece.members or [piece]:
            for node in occurrences(member.tree(), f".{fact.name}"):
                holder = common.parent(common.at_piece(start, member).at(node))
                is_sum = isinstance(holder, ast.BinOp) and isinstance(holder.op, _ARITHMETIC)
                site = common.at_piece(start, member).at(node).statement()
                require(node is first or node in counted or (is_sum and isinstance(site, (ast.Assign, ast.Return))))
    zero = f"{editor.name_for('torch.tensor')}({n})"
    editor.replace(start.at(statement), f'{owner}.register_buffer("{fact.name}", {zero}, persistent=False)')
    return editor.unsafe(f"count in a buffer ({SAME}; `{fact.name}` becomes a tensor)")
