"""New tensors, and the same tensor with another dtype or on another device."""

from __future__ import annotations

import math
from functools import reduce
from typing import Any

from modellint.shapes import (
    UNKNOWN,
    Context,
    DType,
    Expr,
    Fault,
    Meta,
    Shape,
    Size,
    Test,
    Unknowable,
    ceil_divide,
    ge,
    is_known,
    rule,
    unknown_like,
)
from modellint.shapes.dtypes import DTYPES, dtype_named, promote
from modellint.shapes.operators.broadcasting import broadcast_into, dtype_of_number, result_type
from modellint.shapes.operators.common import (
    as_dtype,
    as_shape,
    as_size,
    both,
    fixed,
    fresh,
    function,
    functional,
    method,
    need_dtype,
    need_rank,
    sequence,
    tensor,
)
from modellint.shapes.table import Rule

_TYPES = {
    "Float": "float32", "Double": "float64", "Half": "float16", "BFloat16": "bfloat16", "Long": "int64", "Int": "int32",
    "Short": "int16", "Char": "int8", "Byte": "uint8", "Bool": "bool",
}  # fmt: skip


def made(ctx: Context, shape: Shape, dtype: DType) -> Meta:
    result = Meta(shape, dtype)
    for size in shape:
        if is_known(size):
            ctx.require(ge(size, 0), Fault.RANGE, "a tensor cannot have the shape {0}, with a negative size", result)
    return result


@function("zeros ones empty rand randn")
def filled(ctx: Context, *sizes: Any, size: Any = None, dtype: object = None, **keywords: object) -> Meta:
    if keywords.get("out") is not None:
        raise Unknowable
    return made(ctx, as_shape(*sizes) if size is None else as_shape(size), as_dtype(dtype, ctx.default_dtype))


@method("new_zeros new_ones new_empty")
def new_filled(ctx: Context, input: Meta, *sizes: Any, size: Any = None, dtype: object = None, **_: object) -> Meta:
    return filled(ctx, *sizes, size=size).to(as_dtype(dtype, input.dtype))


@function("full")
def full(ctx: Context, size: Any, fill_value: object, *, dtype: object = None, **_: object) -> Meta:
    return made(ctx, as_shape(size), as_dtype(dtype, dtype_of_number(ctx, fill_value)))


@method("new_full")
def new_full(ctx: Context, input: Meta, size: Any, fill_value: object, *, dtype: object = None, **_: object) -> Meta:
    return made(ctx, as_shape(size), as_dtype(dtype, input.dtype))


@function("zeros_like ones_like empty_like full_like rand_like randn_like randint_like")
def like(ctx: Context, input: Meta, *_: object, dtype: object = None, **keywords: object) -> Meta:
    result = fresh(tensor(input)).to(as_dtype(dtype, input.dtype))
    return result.with_strides(None) if "memory_format" in keywords else result


@function("randint")
def randint(ctx: Context, *args: Any, size: Any = None, dtype: object = None, **_: object) -> Meta:
    return made(ctx, as_shape(args[-1] if size is None else size), as_dtype(dtype, "int64"))


@function("randperm")
def randperm(ctx: Context, n: Size, *, dtype: object = None, **_: object) -> Meta:
    return made(ctx, (as_size(n),), as_dtype(dtype, "int64"))


@function("arange")
def arange(ctx: Context, *args: Any, dtype: object = None, **keywords: Any) -> Meta:
    names = ("end",) if len(args) == 1 and "end" not in keywords else ("start", "end", "step")
    given = {"start": 0, "step": 1} | dict(zip(names, args)) | keywords
    start, end, step = numbers = given["start"], given["end"], given["step"]
    kinds = {number.dtype if isinstance(number, Meta) else dtype_of_number(ctx, number) for number in numbers}
    inferred = None if None in kinds else "int64" if kinds <= set(DTYPES[:6]) else ctx.default_dtype
    return Meta((_steps(ctx, start, end, step),), as_dtype(dtype, inferred))


def _steps(ctx: Context, *numbers: Any) -> Size:
    if any(isinstance(number, Meta) for number in numbers):
        return ctx.data_size()
    start, end, step = (int(n) if isinstance(n, float) and n.is_integer() else n for n in numbers)
    if not all(isinstance(number, (int, float, Expr)) for number in numbers) or step == 0:
        return UNKNOWN
    if isinstance(start, float) or isinstance(end, float) or isinstance(step, float):
        symbolic = [number for number in numbers if isinstance(number, Expr)]
        if symbolic or not math.isfinite(count := (end - start) / step):
            return unknown_like(*symbolic)
        return max(math.ceil(count), 0)
    span, step = (start - end, -step) if isinstance(step, int) and step < 0 else (end - start, step)
    if is_known(span):
        ctx.require(ge(span, 0), Fault.RANGE, f"a range cannot lead from {start} to {end} with this step")
    return ceil_divide(span, step)


@function("linspace logspace")
def linspace(
    ctx: Context, start: object, end: object, steps: Size, *_: object, dtype: object = None, **__: Any
) -> Meta:
    fixed(ctx, steps)
    return made(ctx, (as_size(steps),), as_dtype(dtype, ctx.default_dtype))


@function("eye")
def eye(ctx: Context, n: Size, m: Size | None = None, *, dtype: object = None, **_: object) -> Meta:
    return made(ctx, (as_size(n), as_size(n if m is None else m)), as_dtype(dtype, ctx.default_dtype))


@function("hann_window hamming_window blackman_window bartlett_window kaiser_window")
def window(ctx: Context, window_length: Size, *_: object, dtype: object = None, **__: object) -> Meta:
    fixed(ctx, window_length)
    return made(ctx, (as_size(window_length),), as_dtype(dtype, ctx.default_dtype))


@function("tril_indices triu_indices")
def triangle_indices(ctx: Context, *sizes: object, dtype: object = None, **_: object) -> Meta:
    fixed(ctx, *sizes)
    return Meta((2, UNKNOWN), as_dtype(dtype, "int64"))


def of_data(ctx: Context, data: object) -> Meta:
    """The tensor that nested lists of numbers make."""
    if isinstance(data, Meta):
        return data
    if isinstance(data, (int, float, complex, Expr, Test)):
        return Meta((), dtype_of_number(ctx, data))
    rows = [
        Meta((), row.dtype) if isinstance(row, Meta) and row.numel == 1 else of_data(ctx, row) for row in sequence(data)
    ]
    if not rows:
        return Meta((0,), ctx.default_dtype)
    if any(row.shape != rows[0].shape for row in rows):
        raise Unknowable
    return Meta((len(rows), *rows[0].shape), reduce(promote, {row.dtype for row in rows}))


@function("tensor as_tensor asarray")
def from_data(ctx: Context, data: object, dtype: object = None, *_: object, **__: object) -> Meta:
    try:
        found = fresh(of_data(ctx, data))
    except Unknowable:
        found = Meta((), None, None, UNKNOWN)
    return found.to(as_dtype(dtype, found.dtype))


function("scalar_tensor")(lambda ctx, s, dtype=None, **_: Meta((), as_dtype(dtype, ctx.default_dtype)))
method("new_tensor")(lambda ctx, input, data, dtype=None, **_: from_data(ctx, data).to(as_dtype(dtype, input.dtype)))


def _legacy(ctx: Context, *args: Any, **_: object) -> Meta:
    """`torch.Tensor(2, 3)` takes sizes, and `torch.Tensor([2, 3])` data."""
    if len(args) == 1 and not isinstance(args[0], (int, Expr)):
        if isinstance(args[0], tuple) and all(isinstance(item, (int, Expr)) for item in args[0]):
            return Meta((), None, None, UNKNOWN)  # A torch.Size gives sizes, and a plain tuple data.
        return from_data(ctx, args[0])
    return made(ctx, as_shape(*args or (0,)), None)


def _constructor(dtype: DType) -> Rule:
    return lambda ctx, *args, **_: _legacy(ctx, *args).to(dtype or ctx.default_dtype)


def _cast(dtype: DType) -> Rule:
    return lambda ctx, input, **keywords: to(ctx, input, dtype, **keywords)


def converted(input: Meta, dtype: DType) -> Meta:
    return input if dtype is not None and dtype == input.dtype else fresh(input).to(dtype)


rule("torch.Tensor")(_constructor(None))
method("new")(lambda ctx, input, *args, **_: _legacy(ctx, *args).to(input.dtype))
for _name, _dtype in _TYPES.items():
    rule(f"torch.{_name}Tensor", f"torch.cuda.{_name}Tensor")(_constructor(_dtype))
    method(_name.lower())(_cast(_dtype))
method("cfloat")(_cast("complex64"))
method("cdouble")(_cast("complex128"))
method("type_as")(lambda ctx, input, other: converted(input, other.dtype if isinstance(other, Meta) else None))


@method("to")
def to(ctx: Context, input: Meta, *args: object, **keywords: object) -> Meta:
    dtype = input.dtype
    for argument in (*args[:2], keywords.get("dtype"), keywords.get("other")):
        if isinstance(argument, Meta):
            dtype = argument.dtype
        elif isinstance(argument, str):
            dtype = dtype_named(argument) or (None if argument.startswith(("float", "uint", "q")) else dtype)
        elif argument is not None and not isinstance(argument, int):
            dtype = as_dtype(argument)
    result = converted(input, dtype)
    return result.with_strides(None) if "memory_format" in keywords else result


@method("type")
def type_(ctx: Context, input: Meta, dtype: object = None, *_: object, **__: object) -> Meta:
    if dtype is None:
        raise Unknowable
    if isinstance(dtype, str) and dtype.endswith("Tensor"):
        return converted(input, _TYPES.get(dtype.rpartition(".")[2].removesuffix("Tensor")))
    return converted(input, as_dtype(dtype))


@method("cpu data detach_ requires_grad_ share_memory_ zero_ fill_ fill_diagonal_ normal_ uniform_ random_ bernoulli_")
@method("exponential_ log_normal_ cauchy_ geometric_")
@both("detach resolve_conj")
def itself(ctx: Context, input: Meta, *_: object, **__: object) -> Meta:
    return tensor(input)


method("cuda xpu pin_memory")(like)
both("clone")(like)
for _name in "uniform normal trunc_normal constant ones zeros eye dirac orthogonal sparse".split():  # noqa: SIM905
    rule(f"torch.nn.init.{_name}_")(lambda ctx, tensor, *_, **__: itself(ctx, tensor))
for _name in ("xavier_uniform", "xavier_normal", "kaiming_uniform", "kaiming_normal"):
    rule(f"torch.nn.init.{_name}_")(lambda ctx, tensor, *_, **__: itself(ctx, tensor))


@method("copy_")
def copy_(ctx: Context, input: Meta, other: object, non_blocking: bool = False) -> Meta:
    broadcast_into(ctx, other, input, "the source")
    return input


@functional("one_hot")
def one_hot(ctx: Context, tensor: Meta, num_classes: Size = -1) -> Meta:
    need_dtype(ctx, tensor, ("int64",), "the index")
    fixed(ctx, num_classes)
    classes = ctx.data_size(1) if as_size(num_classes) == -1 else as_size(num_classes)
    return tensor.with_last(0, (classes,)).to("int64")


@both("multinomial")
def multinomial(ctx: Context, input: Meta, num_samples: Size, replacement: bool = False, **_: object) -> Meta:
    need_rank(ctx, input, 1, 2)
    return input.with_last(1, (as_size(num_samples),)).to("int64")


@function("meshgrid")
def meshgrid(ctx: Context, *tensors: Any, indexing: str | None = None) -> tuple[Meta, ...]:
    if len(tensors) == 1 and not isinstance(tensors[0], Meta):
        tensors = sequence(tensors[0])
    for each in tensors:
        need_rank(ctx, tensor(each), 0, 1)
    sizes = [each.numel for each in tensors]
    if indexing == "xy":
        sizes[:2] = sizes[1::-1]
    return tuple(Meta(sizes, each.dtype, None) for each in tensors)


@function("cartesian_prod")
def cartesian_prod(ctx: Context, *tensors: Meta) -> Meta:
    count = meshgrid(ctx, *tensors)[0].numel
    return Meta((count, len(tensors)) if len(tensors) > 1 else (count,), result_type(ctx, *tensors))
