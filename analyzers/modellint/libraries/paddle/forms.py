"""The dtype of a Paddle tensor and which of its axes are dynamic, carried through common operations.

Anything not listed gives an unknown form, about which no rule speaks.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from modellint.interpreter import NONE, TRUE, Call, Const, External, Instance, Plain, Seq, Slice, Value, constant
from modellint.interpreter.objects import python_or
from modellint.interpreter.operators import COMPARISONS
from modellint.libraries.paddle.layers import ELEMENTWISE_LAYERS
from modellint.models.stock_layers import stock_name
from modellint.models.tensors import Tensor

Axes = tuple[bool, ...]
"""For each axis, whether its length is left open until run time."""
FLOAT = "float32"


class Form(NamedTuple):
    dtype: str | None = None
    axes: Axes | None = None


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DTYPES = words("bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128")
FLOAT_MAPS = words(
    """exp log log2 log10 log1p sqrt rsqrt sin cos tanh sigmoid erf softmax log_softmax relu relu6 gelu silu swish elu
    selu mish leaky_relu hardswish hardsigmoid softplus dropout normalize"""
)
"""These keep the shape, and are taken to work on floats."""
MAPS = words("abs neg square sign clip clone detach cpu cuda contiguous numpy assign flip roll tril triu")
TESTS = words("isnan isinf isfinite logical_not")
PAIRS = words("add subtract multiply maximum minimum")
PAIR_TESTS = words("equal not_equal less_than less_equal greater_than greater_equal logical_and logical_or logical_xor")
REDUCTIONS = {
    **dict.fromkeys(words("sum max min prod amax amin"), ""),
    **dict.fromkeys(words("mean std var logsumexp"), FLOAT),
    **dict.fromkeys(words("argmax argmin count_nonzero"), "int64"),
    **dict.fromkeys(words("any all"), "bool"),
}
"""With the result's dtype, where that is not the operand's."""
FILLED = words("zeros ones empty full rand randn uniform")
_LITERALS = {bool: "bool", int: "int64", float: FLOAT}


def form_of(value: Value | None) -> Form:
    if isinstance(value, Tensor):
        return value.extra if isinstance(value.extra, Form) else Form()
    kind = type(value.value) if isinstance(value, Const) else value.type if isinstance(value, Plain) else None
    return Form(None, ()) if kind in _LITERALS else Form()


def dtype_named(value: Value | None, default: str | None = None) -> str | None:
    if value is None or value is NONE:
        return default
    name = value.name.rpartition(".")[2] if isinstance(value, External) else constant(value)
    return name if name in DTYPES else None


def sizes_given(shape: Value | None, left_open: bool = False) -> Axes | None:
    """The axes that a `shape` argument asks for. `left_open` is what -1 and None mean."""
    if not isinstance(shape, Seq) or not shape.content.exact:
        return None
    return tuple(
        left_open if constant(size, 0) in (-1, None) else isinstance(size, Tensor) for size in shape.content.values
    )


def broadcast(first: Axes | None, second: Axes | None) -> Axes | None:
    if first is None or second is None:
        return None
    rank = max(len(first), len(second))
    return tuple(
        a or b for a, b in zip((False,) * (rank - len(first)) + first, (False,) * (rank - len(second)) + second)
    )


def of_operator(operator: str, tensor: Tensor, other: Value | None) -> Form:
    mine, theirs = form_of(tensor), form_of(other)
    if other is None:
        return mine
    if operator == "MatMult":
        return _product(mine, theirs)
    axes = broadcast(mine.axes, theirs.axes)
    if operator in COMPARISONS:
        return Form("bool", axes)
    if isinstance(other, Tensor):
        agreed = mine.dtype == theirs.dtype and (operator != "Div" or mine.dtype == FLOAT)
        return Form(mine.dtype if agreed else None, axes)
    keeps = mine.dtype == FLOAT or (type(constant(other)) is int and operator != "Div" and mine.dtype != "bool")
    return Form(mine.dtype if keeps and theirs.axes == () else None, axes)


def of_index(tensor: Tensor, key: Value) -> Form:
    dtype, axes = form_of(tensor)
    parts = list(key.content.values) if isinstance(key, Seq) and key.kind == "tuple" else [key]
    if axes is None:
        return Form(dtype)
    rest, result = list(axes), []
    for position, part in enumerate(parts):
        index = form_of(part)
        if part is NONE:
            result.append(False)
        elif constant(part) is Ellipsis:
            count = max(len(rest) - sum(later is not NONE for later in parts[position + 1 :]), 0)
            result, rest = result + rest[:count], rest[count:]
        elif rest and isinstance(part, Slice):
            whole = rest.pop(0)
            result.append(whole or any(isinstance(bound, Tensor) for bound in part.parts))
        elif index.dtype == "bool" and index.axes:
            result, rest = [*result, True], rest[len(index.axes) :]
        elif rest and index.axes == ():
            rest.pop(0)
        else:
            return Form(dtype)
    return Form(dtype, (*result, *rest))


def of_layer(layer: Instance, operand: Value) -> Form:
    name = stock_name(layer) or ""
    dtype, axes = form_of(operand)
    if name.endswith(".Identity"):
        return Form(dtype, axes)
    if name in ELEMENTWISE_LAYERS or "Norm" in name or name.endswith(("PReLU", "EncoderLayer", "Encoder", "Attention")):
        return Form(FLOAT, axes)
    if name.endswith(".Embedding"):
        return Form(FLOAT, None if axes is None else (*axes, False))
    if name.endswith((".Linear", "LSTM", "GRU", "SimpleRNN")):
        return Form(FLOAT, (*axes[:-1], False) if axes else None)
    if "Conv" in name or "Pool" in name:
        if not axes or "data_format" in layer.attrs:
            return Form(FLOAT)
        spatial = [dynamic and "Adaptive" not in name for dynamic in axes[2:]]
        return Form(FLOAT, (axes[0], False, *spatial))
    return Form()


def of_call(name: str, call: Call) -> Form:
    """The result of a function or tensor method, by its last name."""
    first = form_of(call.get(0, "x"))
    if name in FLOAT_MAPS:
        return Form(first.dtype if (first.dtype or "").startswith("float") else FLOAT, first.axes)
    if name in MAPS:
        return first
    if name in TESTS:
        return Form("bool", first.axes)
    if name in PAIRS or name in PAIR_TESTS:
        second = form_of(call.get(1, "y"))
        agreed = first.dtype if first.dtype == second.dtype else None
        return Form(agreed if name in PAIRS else "bool", broadcast(first.axes, second.axes))
    if name in REDUCTIONS:
        return _reduced(name, first, call)
    if name in FILLED:
        fill = call.get(1, "fill_value") if name == "full" else Const(0.0)
        dtype = dtype_named(
            call.get(2 if name == "full" else 1, "dtype"), FLOAT if type(constant(fill)) is float else None
        )
        return Form(dtype, sizes_given(call.get(0, "shape")))
    if name.endswith("_like"):
        return Form(dtype_named(call.get(2 if name == "full_like" else 1, "dtype"), first.dtype), first.axes)
    return _OTHERS[name](first, call) if name in _OTHERS else Form()


def _positions(value: Value | None, rank: int) -> list[int] | None:
    given = python_or(value)
    numbers = [given] if isinstance(given, int) else given
    if isinstance(numbers, (list, tuple)) and all(isinstance(n, int) and -rank <= n < rank for n in numbers):
        return [number % rank for number in numbers]
    return None


def _reduced(name: str, first: Form, call: Call) -> Form:
    dtype = REDUCTIONS[name] or first.dtype
    if dtype == FLOAT and (first.dtype or "").startswith("float"):
        dtype = first.dtype
    if name == "sum" and dtype in ("bool", "int32"):
        dtype = "int64"
    if len(call.args) > 2:
        return Form()
    dtype, axis = dtype_named(call.get(None, "dtype"), dtype), call.get(1, "axis", "dim") or NONE
    keeps = call.get(None, "keepdim")
    if axis is NONE:
        return Form(dtype, None if keeps else ())
    if not first.axes or (gone := _positions(axis, len(first.axes))) is None or not isinstance(keeps or NONE, Const):
        return Form(dtype)
    kept = [dynamic and i not in gone for i, dynamic in enumerate(first.axes) if keeps is TRUE or i not in gone]
    return Form(dtype, tuple(kept))


def _product(left: Form, right: Form) -> Form:
    known = left.axes and right.axes and min(len(left.axes), len(right.axes)) > 1
    batch = broadcast(left.axes and left.axes[:-2], right.axes and right.axes[:-2]) or ()
    return Form(left.dtype or right.dtype, (*batch, left.axes[-2], right.axes[-1]) if known else None)  # type: ignore[index]


def _literal(first: Form, call: Call) -> Form:
    data, rank = python_or(call.get(0, "data")), 0
    while isinstance(data, (list, tuple)) and data:
        data, rank = max(data, key=lambda item: isinstance(item, float)), rank + 1
    if type(data) in _LITERALS:
        first = Form(_LITERALS[type(data)], (False,) * rank)
    return Form(dtype_named(call.get(1, "dtype"), first.dtype), first.axes)


def _reshaped(first: Form, call: Call) -> Form:
    """Paddle works out a -1 only when every other size is fixed or copied with a 0."""
    shape = call.get(1, "shape")
    named = sizes_given(shape)
    if named is None or not isinstance(shape, Seq):
        return Form(first.dtype)
    old = first.axes or ()
    sizes = [constant(size) for size in shape.content.values]
    axes = [old[i] if sizes[i] == 0 and i < len(old) else dynamic for i, dynamic in enumerate(named)]
    return Form(
        first.dtype,
        tuple((any(named) or sum(old) > sum(axes)) if size == -1 else axis for size, axis in zip(sizes, axes)),
    )


def _transposed(first: Form, call: Call) -> Form:
    axes = first.axes or ()
    order = _positions(call.get(1, "perm"), len(axes))
    return Form(first.dtype, tuple(axes[i] for i in order) if order and len(order) == len(axes) else None)


def _flattened(first: Form, call: Call) -> Form:
    axes = first.axes or ()
    start = _positions(call.get(1, "start_axis") or Const(0), len(axes))
    stop = _positions(call.get(2, "stop_axis") or Const(-1), len(axes))
    if not start or not stop:
        return Form(first.dtype)
    return Form(first.dtype, (*axes[: start[0]], any(axes[start[0] : stop[0] + 1]), *axes[stop[0] + 1 :]))


def _inserted(form: Form, axis: Value | None) -> Form:
    places = None if form.axes is None else _positions(axis, len(form.axes) + 1)
    if form.axes is None or places is None or len(places) != 1:
        return Form(form.dtype)
    return Form(form.dtype, (*form.axes[: places[0]], False, *form.axes[places[0] :]))


def _common(call: Call) -> Form:
    """The form that all the tensors of a list argument share."""
    parts = call.get(0, "x")
    forms: Sequence[Form] = [form_of(part) for part in parts.content.values] if isinstance(parts, Seq) else []
    exact = isinstance(parts, Seq) and parts.content.exact and len({form.axes for form in forms}) == 1
    return Form(forms[0].dtype, forms[0].axes if exact else None) if forms else Form()


def _counted(first: Form, call: Call) -> Form:
    whole = len(call.args) < 4 and all(type(constant(bound)) is int for bound in call.args)
    dynamic = any(isinstance(bound, Tensor) for bound in call.values())
    return Form(dtype_named(call.get(3, "dtype"), "int64" if whole and call.args else None), (dynamic,))


_OTHERS: dict[str, Callable[[Form, Call], Form]] = {
    "astype": lambda first, call: Form(dtype_named(call.get(1, "dtype")), first.axes),
    "cast": lambda first, call: Form(dtype_named(call.get(1, "dtype")), first.axes),
    "to_tensor": _literal,
    "arange": _counted,
    "reshape": _reshaped,
    "transpose": _transposed,
    "flatten": _flattened,
    "unsqueeze": lambda first, call: _inserted(first, call.get(1, "axis")),
    "squeeze": lambda first, call: Form(first.dtype),
    "concat": lambda first, call: _common(call),
    "stack": lambda first, call: _inserted(_common(call), call.get(1, "axis") or Const(0)),
    "matmul": lambda first, call: (
        _product(first, form_of(call.get(1))) if len(call.values()) == 2 else Form(first.dtype)
    ),
    "argsort": lambda first, call: Form("int64", first.axes),
    "randint": lambda first, call: Form(dtype_named(call.get(3, "dtype"), "int64"), sizes_given(call.get(2, "shape"))),
    "nonzero": lambda first, call: Form("int64", (True, False) if len(call.values()) == 1 else None),
    "masked_select": lambda first, call: Form(first.dtype, (True,)),
    "numel": lambda first, call: Form("int64", ()),
    "shape": lambda first, call: Form(None, (False,)),
    "item": lambda first, call: Form(first.dtype, ()),
}
