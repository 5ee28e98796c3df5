"""Changes to tests: computing both sides, accepting a Proxy, and skipping a statement while compiling."""

import ast
from typing import TypeGuard

from modellint.findings import Fix
from modellint.interpreter import Const, Instance, Where, constant
from modellint.interpreter.where import span, spanning
from modellint.lint import queries as common
from modellint.lint.attributes import self_attribute
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import SAME, bare, require, text
from modellint.models.layers import is_layer
from modellint.syntax.nodes import callee_name, dotted

_ELEMENTWISE = frozenset(
    "abs clamp clamp_min clamp_max exp gelu log neg relu sigmoid sign silu softplus sqrt square tanh zeros_like".split()  # noqa: SIM905
)

_IS_PROXY = """\
def {name}(value: {any}) -> bool:
    if {scripting}():
        return False
    else:  # TorchScript does not compile this side.
        return isinstance(value, {proxy})"""


def sides_of(where: Where) -> tuple[ast.AST, str, ast.expr, ast.expr]:
    """For a test that chooses between two expressions: the code to replace, how that begins, and the two."""
    test, statement = where.node, where.statement()
    holder, function = common.parent(where), common.function_of(where)
    following = function.body[-1] if function.body[-2:-1] == [statement] else None
    replaced: ast.AST = statement
    match holder:
        case ast.IfExp(body=yes, orelse=no) if holder.test is test:
            replaced, prefix = holder, ""
        case ast.If(body=[ast.Return(value=ast.expr() as yes)], orelse=[ast.Return(value=ast.expr() as no)]):
            prefix = "return "
        case ast.If(body=[ast.Return(value=ast.expr() as yes)], orelse=[]) if (
            isinstance(following, ast.Return) and following.value
        ):
            replaced, prefix, no = spanning(span(statement)[0], span(following)[1]), "return ", following.value
        case ast.If(body=[ast.Assign(targets=[ast.Name() as no], value=yes)], orelse=[]):
            prefix = f"{no.id} = "
        case ast.If(
            body=[ast.Assign(targets=[ast.Name(id=name)], value=yes)],
            orelse=[ast.Assign(targets=[ast.Name(id=other)], value=no)],
        ) if name == other:
            prefix = f"{name} = "
        case _:
            raise NoFix
    require((replaced is holder and isinstance(holder, ast.IfExp)) or not common.is_elif(where.at(statement)))
    return replaced, prefix, yes, no


def select_with_where(where: Where, editor: Editor) -> Fix:
    """Only when both sides are elementwise in one tensor, so that they surely have one shape."""
    test = where.node
    require(_is_scalar_test(test))
    replaced, prefix, yes, no = sides_of(where)
    shaped = _shaping(where, yes)
    require(len(shaped) == 1 and shaped == _shaping(where, no))
    arguments = ", ".join(bare(where, node) for node in (test, yes, no))
    editor.replace(replaced, f"{prefix}{editor.name_for('torch.where')}({arguments})")
    return editor.safe(f"use `torch.where` ({SAME})")


def run_both_sides(where: Where, editor: Editor) -> Fix:
    """For sides that call layers, which cannot be hidden. A test on values seldom guards a shape, as others do."""
    require(_is_scalar_test(where.node.operand if _is_negation(where.node) else where.node))
    replaced, prefix, *sides = sides_of(where)
    for node in common.walk(sides):
        require(not isinstance(node, (ast.Subscript, ast.Tuple, ast.List, ast.Dict, ast.NamedExpr, ast.Starred)))
        require(not isinstance(node, ast.Call) or _cannot_fail(where, node))
    require(not any(isinstance(side, ast.Constant) for side in sides))
    test, sides = (where.node.operand, sides[::-1]) if _is_negation(where.node) else (where.node, sides)
    body = "(condition, if_true, if_false):\n    return if_true if condition else if_false"
    name = editor.add_function("_select", body, editor.name_for("torch.fx.wrap"))
    editor.replace(replaced, f"{prefix}{name}({', '.join(bare(where, node) for node in (test, *sides))})")
    effect = "the unused side now runs too, and so can raise, draw random numbers or update running statistics"
    return editor.unsafe(f"compute both sides, and choose in `{name}` (same checkpoint keys; {effect})")


def _is_negation(test: ast.AST) -> TypeGuard[ast.UnaryOp]:
    return isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not)


def _cannot_fail(where: Where, call: ast.Call) -> bool:
    """A child layer, or an operation that takes any values and changes nothing in place."""
    owner, name = where.frame.receiver, self_attribute(call.func)
    if name and isinstance(owner, Instance):
        return is_layer(layer := owner.attrs.get(name)) and not constant(layer.attrs.get("inplace"))
    return callee_name(call) in (*_ELEMENTWISE, "where", "unsqueeze") and not call.keywords


def _is_scalar_test(test: ast.AST) -> bool:
    match test:
        case ast.Compare(left=left, ops=[ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE() | ast.Eq() | ast.NotEq()]):
            right = test.comparators[0]
            return _is_reduction(left) and (
                _is_reduction(right) or not any(isinstance(n, ast.Name) and n.id != "self" for n in ast.walk(right))
            )
    return _is_reduction(test) and callee_name(test) in ("any", "all")


def _is_reduction(node: ast.AST) -> bool:
    is_bare_method = isinstance(node, ast.Call) and not node.args and not node.keywords
    return is_bare_method and callee_name(node) in common.REDUCTIONS


def _shaping(where: Where, node: ast.AST) -> set[str]:
    """The variables that decide an expression's shape."""
    match node:
        case ast.Constant(value=int() | float()):
            return set()
        case ast.Name(id=name):
            return set() if isinstance(where.frame.vars.get(name), Const) else {name}
        case ast.UnaryOp(op=ast.USub()):
            return _shaping(where, node.operand)
        case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult() | ast.Div() | ast.Pow()):
            return _shaping(where, node.left) | _shaping(where, node.right)
        case ast.Call() if _is_reduction(node):
            return set()
        case ast.Call(func=ast.Attribute(value=owner, attr=name), args=arguments) if name in _ELEMENTWISE:
            require(dotted(owner) != "self")
            is_function = where.piece.source.index.origin(dotted(owner)) in ("torch", "torch.nn.functional")
            operands = arguments if is_function else [owner, *arguments]
            return set().union(*(_shaping(where, operand) for operand in operands))
    raise NoFix


def accept_proxy(where: Where, editor: Editor) -> Fix:
    proxy = editor.name_for("torch.fx.Proxy")
    match where.node:
        case ast.Call(func=callee, args=[subject, kind]) if dotted(callee).endswith("jit.isinstance"):
            require(dotted(kind).rpartition(".")[2] == "Tensor" and dotted(subject))
            code = _IS_PROXY.format(
                name="{name}",
                any=editor.name_for("typing.Any"),
                proxy=proxy,
                scripting=editor.name_for("torch.jit.is_scripting"),
            )
            either = f"{editor.add_shared('_is_proxy', code)}({text(where, subject)}) or {text(where, where.node)}"
            editor.replace(where, either if isinstance(common.parent(where), ast.If) else f"({either})")
            return editor.unsafe(f"accept a Proxy too ({SAME}; TorchScript no longer learns the type from this test)")
        case ast.Call(args=[_, classes]) if common.is_builtin(where, where.node, "isinstance"):
            listed = classes.elts if isinstance(classes, ast.Tuple) else [classes]
            require(any(dotted(item).rpartition(".")[2] == "Tensor" for item in listed))
            editor.replace(classes, f"({', '.join([*(text(where, item) for item in listed), proxy])})")
        case ast.Call(args=[subject]) if callee_name(where.node) == "is_tensor":
            editor.replace(where, f"isinstance({text(where, subject)}, ({editor.name_for('torch.Tensor')}, {proxy}))")
        case _:
            raise NoFix
    return editor.unsafe(f"accept a Proxy too ({SAME}; TorchScript cannot compile the new test)")


def skip_while_compiling(where: Where, editor: Editor) -> Fix:
    statement = where.statement()
    require(isinstance(statement, ast.Expr) and statement.value is where.node)
    editor.require_own_line(statement)
    editor.replace(
        statement, f"if not {editor.name_for('torch.compiler.is_compiling')}():\n    {text(where, statement)}"
    )
    return editor.safe(f"skip it while compiling ({SAME}; needs torch 2.3)")
