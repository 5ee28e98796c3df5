"""What the rules share: the ways to register them, and the reading of arguments."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

from modellint.shapes import (
    UNKNOWN,
    Axis,
    Context,
    DType,
    Expr,
    Fault,
    Layer,
    Meta,
    Predicate,
    Shape,
    Size,
    Unknowable,
    axis_of,
    eq,
    layer,
    rule,
)
from modellint.shapes.dtypes import COMPLEX, COMPLEX_OF, DTYPES, FLOATS, category, dtype_named
from modellint.shapes.table import Rule

MOST_AXES = 64
_MOST_STACKED = 1000

_Rule = TypeVar("_Rule", bound=Rule)
_NUMPY_KEYWORDS = {"axis": "dim", "keepdims": "keepdim", "x": "input", "a": "input"}
_AUTOCAST = ("bfloat16", "float16", "float32")
REQUIRED: Any = object()
"""In the row of a layer, a parameter with no default."""


def under(*owners: str) -> Callable[[str], Callable[[_Rule], _Rule]]:
    """A decorator that takes names with spaces between them. Like torch, it reads NumPy's keywords too."""

    def named(names: str) -> Callable[[_Rule], _Rule]:
        def register(implementation: _Rule) -> _Rule:
            def call(ctx: Context, /, *args: Any, **keywords: Any) -> Any:
                return implementation(ctx, *args, **{_NUMPY_KEYWORDS.get(k, k): v for k, v in keywords.items()})

            call.__wrapped__ = implementation  # type: ignore[attr-defined]
            rule(*[f"{owner}.{name}" for name in names.split() for owner in owners])(call)
            return implementation

        return register

    return named


function = under("torch")
method = under("torch.Tensor")
both = under("torch", "torch.Tensor")
functional = under("torch.nn.functional")
linalg = under("torch.linalg")
special = under("torch.special")


def stateless(names: str, forward: Rule, /, package: str = "torch.nn", **defaults: Any) -> None:
    """The row of layers that keep their constructor's arguments and pass them on to a rule by keyword."""

    class Stateless(Layer):
        buffers = ("_random_samples",)

        def __init__(self, *args: Any, **keywords: Any) -> None:
            given = defaults | dict(zip(defaults, args)) | keywords
            if any(value is REQUIRED for value in given.values()):
                raise TypeError(names)
            vars(self).update(given)

        def forward(self, ctx: Context, /, *inputs: Any, **keywords: Any) -> Any:
            return forward(ctx, *inputs, **{name: getattr(self, name) for name in defaults} | keywords)

    layer(*[f"{package}.{name}" for name in names.split()])(Stateless)


def as_size(value: object) -> Size:
    """An argument that stands for a size. One that is not known leaves the other axes known."""
    return int(value) if isinstance(value, int) else value if isinstance(value, Expr) else UNKNOWN


def as_shape(*arguments: Any) -> Shape:
    """Sizes that are given one by one, or as one sequence."""
    if len(arguments) == 1 and not isinstance(arguments[0], (int, Expr)):
        if isinstance(arguments[0], Meta) and not arguments[0].shape:
            return (UNKNOWN,)
        arguments = sequence(arguments[0])
    return tuple(map(as_size, arguments))


def sequence(value: object) -> tuple[Any, ...]:
    if not isinstance(value, (tuple, list, range)):
        raise Unknowable
    return tuple(value)


def tensor(value: object) -> Meta:
    if not isinstance(value, Meta):
        raise Unknowable
    return value


def spread(value: object, count: int) -> Shape:
    """A setting such as a stride, for each of `count` axes."""
    values = value if isinstance(value, (tuple, list)) else [value]
    if len(values) not in (1, count):
        raise Unknowable
    return tuple(map(as_size, values)) * (count // len(values))


def as_dtype(value: object, default: DType = None) -> DType:
    """A `dtype` argument. Python's own types stand for the widest of their kind."""
    if value is None:
        return default
    if isinstance(value, type):
        return {bool: "bool", int: "int64", float: "float64", complex: "complex128"}.get(value)
    return dtype_named(value) if isinstance(value, str) else None


def parameter(*sizes: object, dtype: object = None) -> Meta:
    return Meta([as_size(size) for size in sizes], as_dtype(dtype, "float32"))


def fresh(input: Meta) -> Meta:
    """A new tensor of the same shape and dtype."""
    return input if input.strides == () else input.with_strides(None)


def resized(input: Meta, axis: int, *sizes: Size) -> Meta:
    """With these sizes in the place of one axis, which may count from the end of an unknown rank."""
    if axis < 0:
        return input.with_last(-axis, (*sizes, *[input.size(after) for after in range(axis + 1, 0)]))
    return input.new((*input.shape[:axis], *sizes, *input.shape[axis + 1 :]))


def stacked(count: int) -> range:
    """The numbers of the layers inside a stock one. Too many to list leave its shapes unknown."""
    if count > _MOST_STACKED:
        raise Unknowable
    return range(count)


def one_axis(ctx: Context, dim: object, input: Meta, extra: int = 0) -> int:
    """`dim` from the front, or left as it is if it counts from the end of an unknown rank."""
    if not isinstance(dim, int) or (dim < -MOST_AXES and not input.ranked):
        raise Unknowable
    return dim if dim < 0 and not input.ranked else ctx.axis(dim, input, extra)


def several_axes(ctx: Context, dims: object, input: Meta) -> list[int]:
    axes = [one_axis(ctx, dim, input) for dim in (dims if isinstance(dims, (tuple, list, range)) else [dims])]
    if len(set(axes)) < len(axes):
        ctx.fail(Fault.RANK, f"the axes {dims} of a tensor of shape {{0}} name one axis twice", input)
    return axes


def check_axis(ctx: Context, dim: object, input: Meta) -> None:
    """For an operator whose result does not depend on the axis."""
    if input.ranked and isinstance(dim, int):
        ctx.axis(dim, input)


def length(input: Meta, axis: int) -> Size:
    """The size of an axis. Most operators take a tensor with no axes as one of length 1."""
    return input.size(axis) if input.sizes or not input.ranked else 1


def need(
    ctx: Context, predicate: Predicate, fault: Fault, message: str, *sides: Axis | Meta, raises: str = "RuntimeError"
) -> None:
    """`ctx.require`, with the class of the exception."""
    if not ctx.holds(predicate):
        ctx.fail(fault, message, *sides, raises=raises)


def need_rank(
    ctx: Context, input: Meta, low: int, high: int | None = None, what: str = "the input", raises: str = "RuntimeError"
) -> None:
    """It must have from `low` to `high` axes."""
    rank = len(input.sizes)
    if (input.ranked and rank < low) or (high is not None and rank > high):
        count = f"at least {low}" if high is None else " or ".join(map(str, range(low, high + 1)))
        axes = "axis" if (high or low) == 1 else "axes"
        ctx.fail(Fault.RANK, f"{what} has shape {{0}}, but must have {count} {axes}", input, raises=raises)


def same_shape(ctx: Context, first: Meta, second: Meta, message: str, raises: str = "RuntimeError") -> None:
    if first.ranked and second.ranked and first.ndim != second.ndim:
        ctx.fail(Fault.RANK, message, first, second, raises=raises)
    for mine, theirs in zip(first.sizes[::-1], second.sizes[::-1]):
        need(ctx, eq(mine, theirs), Fault.SIZES, message, first, second, raises=raises)


def need_width(ctx: Context, input: Meta, axis: int, needed: Axis, unit: str) -> None:
    ctx.same(axis_of(input, axis), needed, Fault.WIDTH, f"the input has {{0}} {unit}, but {{1}} are expected")


def guarded(ctx: Context, predicate: Predicate) -> bool | None:
    """A question that torch asks of the inputs' sizes, but does without where tensor values would decide."""
    if isinstance(predicate, bool):
        return predicate
    if predicate.data_dependent or predicate.imprecise:
        return ctx.facts.prove(predicate)
    try:
        return ctx.branch(predicate)
    except Unknowable:
        return None


def fixed(ctx: Context, *sizes: object) -> None:
    """torch takes these as plain numbers, which fixes them in a captured graph."""
    for size in sizes:
        if isinstance(size, Expr):
            with suppress(Unknowable):
                ctx.specialise(size)


def is_integral(dtype: DType) -> bool:
    """Whether it is known to be an integer or a boolean."""
    return dtype in DTYPES and category(dtype) < 2


def floated(ctx: Context, dtype: DType) -> DType:
    return ctx.default_dtype if is_integral(dtype) else dtype


def real_of(dtype: DType) -> DType:
    return FLOATS[1 + COMPLEX.index(dtype)] if dtype in COMPLEX else dtype


def complex_of(dtype: DType) -> DType:
    return COMPLEX_OF.get(dtype or "", dtype)


def need_floats(ctx: Context, input: Meta, what: str = "the input") -> None:
    if is_integral(input.dtype):
        ctx.fail(Fault.DTYPE, f"{what} is {input.dtype}, but must be floating point", input)


def need_dtype(ctx: Context, input: Meta, allowed: Iterable[str], what: str, raises: str = "RuntimeError") -> None:
    if input.dtype is not None and input.dtype not in allowed:
        ctx.fail(Fault.DTYPE, f"{what} is {input.dtype}, but must be {' or '.join(allowed)}", input, raises=raises)


def shared_dtype(
    ctx: Context, first: Meta, second: Meta, names: tuple[str, str] = ("the input", "the weight")
) -> DType:
    """The dtype of a kernel that does not promote. Floats that autocast would bring together are no error."""
    if first.dtype is None or second.dtype is None or first.dtype == second.dtype:
        return first.dtype or second.dtype
    if first.dtype not in _AUTOCAST or second.dtype not in _AUTOCAST:
        ctx.fail(Fault.DTYPE, f"{names[0]} is {first.dtype}, but {names[1]} is {second.dtype}", first, second)
    return None
