"""What the tracing rules ask about a traced value and the code around it."""

import ast

from modellint.interpreter import (
    TAINTED,
    Where,
)
from modellint.interpreter.conventions import Convention
from modellint.lint.rule import Run
from modellint.models.inputs import varying_axes
from modellint.models.measures import first_axis
from modellint.models.tensors import Kind, Origin, Tensor
from modellint.shapes.scalars import symbols_of
from modellint.syntax.nodes import dotted
from modellint.tools.tracing.capture import CaptureOptions
from modellint.tools.tracing.dynamic import SMALLEST, DynamicAxis


def why_traced(tensor: Tensor) -> tuple[Where, str] | None:
    return tensor.source


def is_root_argument(tensor: Tensor) -> bool:
    """Whether it is traced only because it is an argument of the root: a flag, a list, `*args`."""
    return tensor.kind in (Kind.ARGUMENT, Kind.PARTS) and bool(
        tensor.source and isinstance(tensor.source[1], RootArgument)
    )


def describe(tensor: Tensor) -> str:
    """What the value is, as the object of "depends on"."""
    if tensor.kind is Kind.ARGUMENT or tensor.extra is TAINTED:
        return "an argument of the root"
    if tensor.ragged and tensor.kind in (Kind.SHAPE, Kind.SIZE):
        return "a size that tensor values decide"
    if tensor.kind is Kind.META:
        return "a tensor's rank, dtype or device"
    return "tensor values" if tensor.holds_data else "a tensor's shape"


def needs_values(tensor: Tensor) -> bool:
    """Whether a tool that knows every shape still cannot tell this value."""
    return tensor.ragged or (tensor.holds_data and tensor.origin not in (Origin.CONSTANT, Origin.UNKNOWN, Origin.SHAPE))


def varies_with_input(tensor: Tensor) -> bool:
    """Whether another input of the same shape can give another value."""
    return tensor.holds_data and (tensor.ragged or tensor.origin >= Origin.RANDOM)


def shape_may_change(tensor: Tensor, run: Run, axis: int | None = None) -> bool:
    """Whether a differing or dynamic shape is in sight for this size, or for this axis of a tensor."""
    dynamic = run.given(CaptureOptions).dynamic
    size = tensor.value if axis is None else first_axis(tensor)
    symbols = symbols_of(size)
    if not dynamic.exact or any(isinstance(symbol.origin, DynamicAxis) for symbol in symbols):
        return True
    is_known = size is not None and not any(symbol.imprecise for symbol in symbols)
    axes = {one.axis for one in dynamic.axes if not is_known or one.size is None or one.size < SMALLEST}
    axes |= varying_axes(run.conversion.examples) if run.conversion else set()
    axis = tensor.axis if axis is None else axis
    return bool(axes) and (axis is None or axis in axes)


def whole_test(where: Where) -> Where:
    """The test of the `if`, `while`, `assert` or conditional expression that this operand is part of."""
    node = where.node
    for parent in where.enclosing():
        if not isinstance(parent, (ast.BoolOp, ast.UnaryOp)):
            break
        node = parent
    return where.at(node)


def is_check(where: Where) -> bool:
    """Whether this test only asserts something, or guards a `raise`."""
    test = whole_test(where)
    owner = next(iter(test.enclosing()), None)
    if isinstance(owner, ast.If) and owner.test is test.node:
        return not owner.orelse and isinstance(owner.body[-1], ast.Raise)
    return isinstance(owner, ast.Assert)


def only_reports(where: Where) -> bool:
    """Whether this test guards nothing but messages."""
    statement = where.statement()
    if not isinstance(statement, ast.If):
        return False
    calls = [
        line.value.func
        for line in (*statement.body, *statement.orelse)
        if isinstance(line, ast.Expr) and isinstance(line.value, ast.Call)
    ]
    is_quiet = all(Convention.REPORTS.fits(getattr(callee, "attr", None) or dotted(callee)) for callee in calls)
    return is_quiet and len(calls) == len(statement.body) + len(statement.orelse)


def changes_nothing(where: Where) -> bool:
    """Whether the result is the same on both sides of this test: they are alike, or they only check and report."""
    test = whole_test(where)
    holder = next(iter(test.enclosing()), None)
    if not isinstance(holder, (ast.If, ast.IfExp)) or holder.test is not test.node:
        return False
    sides = [holder.body, holder.orelse] if isinstance(holder, ast.If) else [[holder.body], [holder.orelse]]
    first, second = ([ast.dump(line) for line in side if not _is_idle(line)] for side in sides)
    return first == second


def _is_idle(line: ast.AST) -> bool:
    match line:
        case ast.Expr(value=ast.Call(func=callee)):
            return Convention.REPORTS.fits(getattr(callee, "attr", None) or dotted(callee))
    return isinstance(line, (ast.Pass, ast.Assert))


class RootArgument(str):
    """The reason why a value is traced, when that is only its being an argument of the root."""

    __slots__ = ()

    @classmethod
    def saying(cls, detail: str) -> "RootArgument":
        return cls(f"FX makes a Proxy of every argument of the root, {detail}")
