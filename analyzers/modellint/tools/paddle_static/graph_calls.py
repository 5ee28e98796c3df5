"""Described functions that behave differently on graph values."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING

from modellint.interpreter import (
    NONE,
    TAINTED,
    Call,
    Const,
    External,
    Instance,
    Items,
    Machine,
    Plain,
    Seq,
    Value,
    constant,
    join,
    tuple_of,
)  # fmt: skip
from modellint.interpreter.described import HANDLERS
from modellint.libraries.paddle.functions import operation
from modellint.libraries.paddle.layers import PADDLE_LAYER
from modellint.models.measures import first_axis
from modellint.models.operations import shaped
from modellint.models.stock_layers import STOCK, stock_name
from modellint.models.tensors import Kind, Tensor, meta_of, tensors_in
from modellint.shapes import ANY_TENSOR, UNKNOWN, Meta
from modellint.tools.paddle_static import syntax, tables
from modellint.tools.paddle_static.facts import (
    EagerOnlyUse,
    HiddenLocal,
    NeedsConversion,
    NewParameter,
    NumberUse,
    TruthUse,
    TypeTest,
)
from modellint.tools.paddle_static.sizes import FLOAT, as_size, as_tensor, has_open_length, with_kind
from modellint.tools.paddle_static.values import KNOWN, GraphSequence, MinusOne, graph_value, is_guess

if TYPE_CHECKING:
    from modellint.tools.paddle_static.mode import Static

Special = Callable[["Static", Machine, str, Call], Value | None]
SPECIAL: dict[str, Special] = {}
INDEX = Meta((), "int64")


def special(*names: str) -> Callable[[Special], Special]:
    def register(function: Special) -> Special:
        SPECIAL.update(dict.fromkeys(names, function))
        return function

    return register


def _graph_values(values: list[Value] | tuple[Value, ...]) -> list[Tensor]:
    return [value for value in values if isinstance(value, Tensor) and value.traced and not is_guess(value)]


def as_list(vm: Machine, result: Value, node: ast.AST) -> Value:
    """Several results come in a real Python list."""
    if isinstance(result, Tensor) and result.kind is Kind.PARTS:
        return Seq(vm, "list", result.iterate(vm, node, "unpack"), node)
    return result


def tensor_method(mode: Static, vm: Machine, name: str, call: Call) -> Value:
    """`.numpy()` and `.item()` give back graph values, which is why they mostly do no harm."""
    tensor = call.arg(0)
    if name in tables.PLAIN_METHODS:
        return Plain()
    result = as_list(
        vm, shaped(vm, f"paddle.Tensor.{name}", for_rule(vm, name, call), operation(vm, name, call)), call.node
    )
    if isinstance(tensor, Tensor) and isinstance(result, Tensor):
        if name == "numpy":
            mode.needs_conversion(vm, "numpy", call.node)
        with_kind(result, {"numpy": Kind.ARRAY, "item": Kind.NUMBER}.get(name, tensor.kind))
        if tensor.kind is Kind.ARRAY and "keepdims" in call.kwargs:
            vm.record(EagerOnlyUse(result.where, tensor, "keepdims"))
        if name == "item":
            check_format(vm, result)
        if name in ("numpy", "item"):
            result.meta = tensor.meta if name == "numpy" else Meta((), tensor.meta.dtype)
            result.source = (result.where, f"while converting, `.{name}()` gives a graph value")
    return result


def for_rule(vm: Machine, name: str, call: Call) -> Call:
    """The call, with each graph value as what it is to the operator: a size, or a tensor."""

    def changed(value: Value) -> Value:
        is_size = name == "arange" or (isinstance(value, Seq) and (name == "reshape" or name in tables.SIZED_BY_LIST))
        return as_size(vm, value) if is_size else value

    keywords = {keyword: changed(value) for keyword, value in call.kwargs.items()}
    first = [as_tensor(value) for value in call.args[:1] if isinstance(value, Tensor) and name != "arange"]
    return Call([*first, *map(changed, call.args[len(first) :])], keywords, call.node, call.rest, call.more)


def check_format(vm: Machine, number: Tensor) -> None:
    """For a number that is taken from a tensor inside an f-string."""
    holder = syntax.parent(number.where)
    if isinstance(holder, ast.FormattedValue) and holder.format_spec is not None:
        vm.record(NumberUse(number.where, number, "format"))


def check_sizes(vm: Machine, name: str, call: Call) -> None:
    """A -1 is a valid size only once in a `reshape`."""
    sizes = [size for value in call.values() for size in (value.content.values if isinstance(value, Seq) else [value])]
    dynamic = [size for size in sizes if isinstance(size, MinusOne)]
    inferred = len(dynamic) + sum(constant(size) == -1 for size in sizes)
    if dynamic and (name in tables.SIZED_BY_LIST or (name == "reshape" and inferred > 1)):
        vm.record(NeedsConversion(vm.where(call.node), "shape", dynamic[0].function))


@special(f"{STOCK}.forward")
def _stock_forward(mode: Static, vm: Machine, name: str, call: Call) -> Value | None:
    layer, operand = call.arg(0), call.arg(1)
    result = HANDLERS[name](vm, call)
    if not isinstance(layer, Instance) or not isinstance(result, Tensor) or result is operand:
        return result
    if isinstance(operand, Tensor) and (stock_name(layer) or "").endswith(("Linear", "Conv1D", "Conv2D", "Conv3D")):
        operand.extra, operand.meta = KNOWN, operand.meta.to(operand.meta.dtype or FLOAT)
    if isinstance(operand, Tensor) and stock_name(layer) == "paddle.nn.Flatten":
        mode.updates.viewed(vm, operand, result, call.node)
    if result.kind is Kind.PARTS:
        return tuple_of(vm, result.item(vm, Const(0), call.node), TAINTED)
    return result


@special("paddle.create_parameter", "paddle.nn.Parameter", f"{PADDLE_LAYER}.create_parameter")
def _new_parameter(mode: Static, vm: Machine, name: str, call: Call) -> Value | None:
    owner = vm.frame.receiver
    if isinstance(owner, Instance) and mode.is_new(vm, owner):
        return None  # Reported with the layer, if that is called.
    vm.record(NewParameter(vm.where(call.node), "a parameter"))
    return graph_value(vm.where(call.node), ANY_TENSOR)


@special("paddle.nn.functional.pad")
def _pad(mode: Static, vm: Machine, name: str, call: Call) -> Value | None:
    """Only the operator that is given every axis takes a graph value to pad with."""
    meta, amounts = meta_of(call.arg(0, "x")), call.arg(1, "pad")
    if isinstance(amounts, Seq) and amounts.content.exact:
        count = len(amounts.content.values)
        if count < 2 * meta.ndim if meta.ranked else count == 2 and "data_format" in call.kwargs:
            fills = _graph_values([call.arg(3, "value")])
            vm.facts += [NumberUse(vm.where(call.node), fill, "pad") for fill in fills]
    return mode.operation(vm, name, call)


@special("builtins.range")
def _range(mode: Static, vm: Machine, name: str, call: Call) -> Value | None:
    bounds = _graph_values(call.args)
    if minus_one := next((bound for bound in call.args if isinstance(bound, MinusOne)), None):
        vm.record(NeedsConversion(vm.where(call.node), "size", minus_one.function))
    if not bounds or mode.needs_conversion(vm, "range", call.node):
        if mode.dynamic is not None and not all(isinstance(bound, Const) for bound in call.args):
            mode.graph_loops.add(call.node)  # A size that was not followed may be a dynamic one.
        return None
    where = vm.where(call.node)
    counter = graph_value(where, INDEX, Kind.NUMBER, (where, "this counter is a graph value, as the range's bound is"))
    return GraphSequence(counter, bounds[0].source)


@special("builtins.enumerate")
def _enumerate(mode: Static, vm: Machine, name: str, call: Call) -> Value | None:
    rows, where = call.arg(0), vm.where(call.node)
    if isinstance(rows, GraphSequence):
        member, cause = rows.member, rows.cause
    elif isinstance(rows, Tensor) and has_open_length(rows):
        member, cause = graph_value(where, rows.meta.new(rows.meta.sizes[1:])), mode.why_dynamic(rows)
    else:
        return None
    counter = graph_value(where, INDEX, Kind.NUMBER, (where, "this counter is a graph value, as the length is"))
    return GraphSequence(tuple_of(vm, counter, member), cause)


@special("builtins.list.append")
def _append(mode: Static, vm: Machine, name: str, call: Call) -> Value | None:
    """A list that a graph loop appends to becomes a tensor array."""
    match call.node:
        case ast.Call(func=ast.Attribute(value=ast.Name(id=variable))) if (
            mode.graph_loops and variable in vm.frame.vars
        ):
            loop = syntax.loop_around(vm.where(call.node))
            if isinstance(loop, ast.For) and loop.iter in mode.certain_loops and isinstance(call.arg(1), Tensor):
                cause = vm.where(loop.iter), f"this loop makes `{variable}` a list of dynamic length"
                if not any(bound == variable for bound, _ in syntax.targets(loop.body)):
                    vm.frame.vars[variable] = GraphSequence(call.arg(1), cause)
                    return NONE
    return None


@special("builtins.len")
def _len(mode: Static, vm: Machine, name: str, call: Call) -> Value | None:
    tensor = call.arg(0)
    if not isinstance(tensor, Tensor):
        return None
    if not is_guess(tensor) and mode.needs_conversion(vm, "len", call.node):
        return Plain(int)
    return mode.size(vm, tensor, first_axis(tensor) if tensor.meta.ranked else UNKNOWN, call.node)


@special("builtins.bool")
def _bool(mode: Static, vm: Machine, name: str, call: Call) -> Value | None:
    return next((mode.to_number(vm, tensor, "bool", call.node) for tensor in _graph_values(call.args)), None)


@special("builtins.any", "builtins.all", "builtins.sorted")
def _tests_each(mode: Static, vm: Machine, name: str, call: Call) -> Value | None:
    subject = call.arg(0)
    if call.kwargs.get("key") or (isinstance(subject, Tensor) and is_guess(subject)):
        return None
    items = subject.iterate(vm, call.node, name.removeprefix("builtins."))
    tensors = _graph_values(items.values)
    if not tensors:
        return None
    vm.record(TruthUse(vm.where(call.node), tensors[0], f"`{name.removeprefix('builtins.')}()`"))
    return Seq(vm, "list", Items((join(items.values),), False)) if name.endswith("sorted") else Plain(bool)


@special("builtins.type")
def _type(mode: Static, vm: Machine, name: str, call: Call) -> Value | None:
    tensor = call.arg(0)
    if len(call.args) != 1 or not isinstance(tensor, Tensor) or tensor.kind is not Kind.TENSOR:
        return None
    test = syntax.parent(vm.where(call.node))
    if isinstance(test, ast.Compare) and syntax.peek(vm, test.comparators[0]) == External("paddle.Tensor"):
        if not syntax.only_converts(vm.where(test)):
            vm.record(TypeTest(vm.where(test), tensor, "type"))
        return External("paddle.Tensor")
    return Plain()


@special("builtins.eval")
def _eval(mode: Static, vm: Machine, name: str, call: Call) -> Value | None:
    where = vm.where(call.node)
    names = [n for n in syntax.names_in_text(call.node_of(0), constant(call.get(0))) if n in vm.frame.vars]
    moved = syntax.moved_block(where) if len(call.values()) == 1 and mode.unconverted is None else None
    if moved is not None:
        header, block, sibling = moved
        captured = {node.id for line in block for node in ast.walk(line) if isinstance(node, ast.Name)}
        captured.update(bound for bound, _ in syntax.targets(sibling))
        if hidden := next((n for n in names if n not in captured), None):
            vm.record(HiddenLocal(where, hidden, where.at(header)))
    takes_tensor = next(tensors_in(vm.frame.vars[n] for n in names), None) is not None
    return TAINTED if takes_tensor else None
